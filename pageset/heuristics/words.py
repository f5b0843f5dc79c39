"""Splitting names and URLs into words."""

import re
from functools import lru_cache
from urllib.parse import unquote

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\x00-\x7f]+")
_URL = re.compile(r"(?:[a-zA-Z]+:)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?", re.DOTALL)
_NUMBER = re.compile(r"(?<=[/=_,-])[1-9]\d*|(?<=[a-zA-Z])\d{5,}")
_ROUTE = re.compile(r"[a-z_]+(?:/[a-z_.]+)+")
_EXTENSION = re.compile(r"\.([a-zA-Z][a-zA-Z0-9]{0,5})$")


def word_list(text: str) -> list[str]:
    return text.split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PAGE_KEYS = word_set(
    """page p pg pn pageno pagenum pagenumber pageindex pageidx currentpage curpage paged pagenr"""
)
OFFSET_KEYS = word_set("offset start skip from startindex pageoffset")
CURSOR_KEYS = word_set(
    """cursor after nextcursor pagecursor pageafter pagetoken nexttoken nextpagetoken continuation next
    continuationtoken startingafter scrollid marker lastid maxid"""
)
PAGING_KEYS = PAGE_KEYS | OFFSET_KEYS | CURSOR_KEYS


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """`addToCart2` and `add_to-cart.2` both give add, to, cart, 2."""
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=8192)
def squeezed(name: str) -> str:
    """`next_page`, `nextPage` and `NEXT-PAGE` are one name."""
    return "".join(words(name))


def without_numbers(url: str) -> str:
    """The URL with 1 for each id, so that a verdict on its words can be cached. Hosts and versions stay."""
    at = url.find("/", 8)
    return url[:at] + _NUMBER.sub("1", url[at:]) if at > 0 else url


@lru_cache(maxsize=1024)
def split_url(url: str) -> tuple[str, list[str], list[tuple[str, str]]]:
    """Host, path segments and query pairs, decoded. A `#/…` route counts as more path."""
    found = _URL.match(url)
    host, path, query, fragment = found.groups("") if found else ("", "", "", "")
    if fragment.startswith(("/", "!")):
        route, _, query = fragment.lstrip("!").partition("?")
        path = f"{path}/#/{route}"
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    segments = [unquote(segment) for segment in path.split("/") if segment]
    return host, segments, [(unquote(name), unquote(value)) for name, _, value in pairs]


def leading_route(pairs: list[tuple[str, str]]) -> str | None:
    """The name of a first parameter that has the form of a route, as in `?rt=product/category`."""
    return pairs[0][0] if pairs and _ROUTE.fullmatch(pairs[0][1]) else None


def split_extension(segment: str) -> tuple[str, str]:
    found = _EXTENSION.search(segment)
    return (segment[: found.start()], found[1].lower()) if found else (segment, "")
