"""What a URL says of its page: a home page, a further page of a list, a view of one, or a date."""

import re
from functools import lru_cache

from pageset.heuristics.shapes import PRODUCT_WORDS, item_key, url_shape
from pageset.heuristics.words import split_url
from pageset.model.identity import canonical

_PAGE = "page|paged|pg|pagina|seite|strona|sida|side|sayfa|stranka|pagenum|pagenumber|pageno|currentpage"
PAGE_NUMBER = re.compile(
    rf"/(?:{_PAGE})[/_-]?(\d{{1,6}})(?=/|\.html?|\?|$)|(?<=[?&])(?:{_PAGE}|page_n\w+|offset|start|p)=(\d{{1,6}})(?:&|$)",
    re.IGNORECASE,
)
MAY_PAGE = re.compile(rf"[/?&;](?:{_PAGE}|offset|start|p)\w*[/_=-]?\d".encode())
_DATE = re.compile(
    r"[/=](?:19|2\d)\d\d(?:[/-][01]?\d(?:[/-][0-3]?\d)?)?/?(?:[?&#]|$)|[?&](?:year|month|day|week|date)=",
    re.IGNORECASE,
)
_REVIEWS_BY_ID = re.compile(r"/(?:product_?)?review\w*\.\w+\?product\w*id=\d", re.IGNORECASE)
_HOME = re.compile(
    r"(?:[a-z]{2}(?:[-_][a-z]{2})?/?)?(?:(?:index|default|home)(?:\.\w+)?)?(?:/?#)?", re.IGNORECASE
)


@lru_cache(maxsize=4096)
def numbered(url: str) -> tuple[str, int]:
    """A URL without its page number, and how far it is from the first page."""
    found = PAGE_NUMBER.search(url)
    # ?p=5012 at the root is a post.
    if found is None or (found[0][:2].lower() == "p=" and not split_url(url)[1]):
        return url, 0
    rest = (url[: found.start()] + url[found.end() :]).rstrip("?&")
    counts_rows = found[0].lower().startswith(("offset", "start"))
    return rest, int(found[1] or found[2]) - (not counts_rows)


def first_page_of(url: str) -> str:
    return numbered(url)[0]


def list_shape(url: str) -> str:
    """A URL's shape, which is the same for all pages of a list."""
    return url_shape(first_page_of(url))


@lru_cache(maxsize=4096)
def _without_ending(url: str) -> str:
    return re.sub(r"(?:/|/index\.html?|\.html?)(?=\?|$)", "", canonical(url))


def same_list(url: str, other: str) -> bool:
    return _without_ending(url) == _without_ending(other)


def is_page_of(url: str, page_url: str) -> bool:
    """Whether a URL is another page of the same list, earlier or later."""
    return same_list(first_page_of(url), first_page_of(page_url))


def parameters_of(url: str) -> frozenset[str]:
    """The names in a URL's query, without its page number."""
    return frozenset(name.partition("[")[0] for name, _ in split_url(first_page_of(url))[2])


def is_view_of(url: str, page_url: str, *, from_view: bool = False) -> bool:
    """Whether a URL is the page's own with a further parameter, as `?sort=price` is.

    On a page that is a view itself, another value of such a parameter is one too.
    """
    if "?" not in url:
        return False
    first, own = first_page_of(url), first_page_of(page_url)
    if not same_list(first.partition("?")[0], own.partition("?")[0]) or url_shape(first) != url_shape(own):
        return False
    pairs, own_pairs = set(split_url(first)[2]), set(split_url(own)[2])
    if from_view:
        return len(own_pairs - pairs) <= 1 and pairs != own_pairs and item_key(first) == item_key(own)
    return pairs > own_pairs


def is_part_of(url: str, page_url: str) -> bool:
    """Whether a URL lies below a page's, as `/kettle/reviews/` does, or `?path=20_26` below `?path=20`."""
    own = first_page_of(page_url).removesuffix(".html").rstrip("/")
    return bool(split_url(own)[1]) and url.startswith(f"{own}_" if "?" in own else f"{own}/")


def names_reviews(url: str) -> bool:
    """Whether a URL asks for one product's reviews, as `/product_reviews.php?products_id=2` does."""
    return _REVIEWS_BY_ID.search(url) is not None


def is_dated(url: str) -> bool:
    """Whether a URL ends in a month or a day, as those of a calendar do."""
    found = _DATE.search(url)
    return found is not None and not found[0].strip("/=?&#").isdigit()


def is_home(url: str) -> bool:
    _, segments, pairs = split_url(url)
    is_plain = not pairs or url_shape(url) == url_shape(url.partition("?")[0])
    return is_plain and _HOME.fullmatch("/".join(segments)) is not None


def names_product(url: str) -> bool:
    return not PRODUCT_WORDS.isdisjoint(map(str.lower, split_url(first_page_of(url))[1][:-1]))
