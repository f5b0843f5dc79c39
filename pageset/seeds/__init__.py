"""Seeds as users give them: URLs, patterns, files and sitemaps."""
