"""One crawl over many machines. Procrastinate delivers batches of sets, and notices workers that stall."""
