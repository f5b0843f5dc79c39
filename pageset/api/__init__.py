"""pageset from Python."""

from pageset.api.crawling import acrawl, astream, crawl, open_crawl, stream
from pageset.api.stored import Crawl

__all__ = ["Crawl", "acrawl", "astream", "crawl", "open_crawl", "stream"]
