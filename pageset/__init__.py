"""Crawl sites that load their data through async interfaces, and keep each page with its replies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pageset.api import Crawl, acrawl, astream, crawl, open_crawl, stream
    from pageset.model.errors import PagesetError
    from pageset.model.handler import Handler
    from pageset.model.page_set import PageSet
    from pageset.model.requests import Call, Link
    from pageset.model.response import Response

__all__ = [
    "Call",
    "Crawl",
    "Handler",
    "Link",
    "PageSet",
    "PagesetError",
    "Response",
    "acrawl",
    "astream",
    "crawl",
    "open_crawl",
    "stream",
]

# Names load on first use, so that `pageset --help` and a plugin's import pay for nothing else.
_HOMES = {
    "Call": "model.requests",
    "Crawl": "api",
    "Handler": "model.handler",
    "Link": "model.requests",
    "PageSet": "model.page_set",
    "PagesetError": "model.errors",
    "Response": "model.response",
    "acrawl": "api",
    "astream": "api",
    "crawl": "api",
    "open_crawl": "api",
    "stream": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'pageset' has no attribute {name!r}")
        return getattr(import_module(f"pageset.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
