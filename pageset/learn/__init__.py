"""Watches a browser on a few pages, writes a recipe that makes the same calls, and checks it."""
