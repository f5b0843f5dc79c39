"""The processes that run sets."""
