"""One request done well: transport, retries, pace, scope, robots.txt, proxies and sessions."""
