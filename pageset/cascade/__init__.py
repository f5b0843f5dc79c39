"""Running one page set: its cascade of calls, the chain of handlers, and where handlers come from."""
