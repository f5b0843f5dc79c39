"""Pure functions from a response to its calls and links."""
