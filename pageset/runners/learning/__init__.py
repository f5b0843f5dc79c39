"""Runs `learn`, `verify` and `recipe`: it gets the loads that `pageset.learn` studies, and tries the result."""
