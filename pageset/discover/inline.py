"""Lists in a page's own state that hold fewer rows than they declare."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pageset.discover.listing import ROW_COUNTS, Listing
from pageset.discover.paging import is_later_page
from pageset.heuristics.words import squeezed
from pageset.model.received import Received

_MAX_DEPTH = 12
_IS_PAGED = re.compile(r"[?&/](?:page|offset)[=/]\d")
_NAMES_A_PAGE = ("slug", "handle", "url", "href", "path", "sku", "id")
_COUNTS = frozenset((*ROW_COUNTS, "meta", "pagination", "paging"))


class InlineList(NamedTuple):
    place: str
    rows: int
    total: int


def _blocks(value: Any, place: str, depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object with a list and a count in it. The rows of long lists are things of their own."""
    if isinstance(value, dict):
        inner = [(key, item) for key, item in value.items() if isinstance(item, dict | list)]
        if any(type(item) is list for _, item in inner) and not _COUNTS.isdisjoint(map(squeezed, value)):
            yield place, value
    else:
        inner = [(key, item) for key, item in enumerate(value[:8]) if isinstance(item, dict | list)]
    for key, item in inner if depth < _MAX_DEPTH else ():
        yield from _blocks(item, f"{place}.{key}", depth + 1)


def _tail(url: Any) -> str:
    return re.split("[/=]", str(url).partition("#")[0].rstrip("/"))[-1].removesuffix(".html")


def _is_navigation(page: Received, rows: list[Any]) -> bool:
    """The rest of a list of other pages, or of one with a pager, is reached by links."""
    hrefs = [node.attributes.get("href") or "" for node in page.tree.css("a[href],link[rel=next]")]
    urls = {url for href in hrefs if not href.startswith("#") and (url := page.resolve(href))} - {page.url}
    if _IS_PAGED.search(page.url) or any(is_later_page(url, page.url) for url in urls):
        return True
    tails = set(map(_tail, urls)) - {"", _tail(page.url)}
    records = [row.get("node", row) if isinstance(row, dict) else None for row in rows[:5]]
    return all(
        isinstance(row, dict) and any(_tail(row[key]) in tails for key in _NAMES_A_PAGE if key in row)
        for row in records
    )


def inline_lists(page: Received, state: dict[str, Any]) -> Iterator[InlineList]:
    for place, block in _blocks(state, "state"):
        listing = Listing(block)
        rows, total = listing.rows, listing.sure_total()
        if rows and total is not None and len(rows) < total and not _is_navigation(page, rows):
            yield InlineList(".".join([place, *map(str, listing.rows_path or ())]), len(rows), total)
