"""Read values and requests out of JavaScript, without running it."""

from pageset.js.state import read_globals, read_value

__all__ = ["read_globals", "read_value"]
