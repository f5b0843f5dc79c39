"""Who runs a page set: this process, supervised worker processes, or a fleet."""
