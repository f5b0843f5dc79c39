"""`pageset serve`: an HTTP API, a web page, and Redis in and out."""
