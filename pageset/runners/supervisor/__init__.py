"""The process that owns a run: it writes the store, paces hosts and hands sets to workers."""
