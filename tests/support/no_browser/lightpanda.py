"""Stands before the installed package, which has the browser beside it."""
