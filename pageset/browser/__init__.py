"""Plays a page in Lightpanda or Chromium. The browser has no network: the page's set answers each request."""
