"""Small sites for the example recipes."""
