"""Page sets as files and streams, and the difference between two crawls."""
