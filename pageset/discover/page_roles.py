"""Tells a home page, a listing and an item apart, and finds a listing's further pages."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pageset.discover.markup import markup_of
from pageset.discover.shapes import PRODUCT_WORDS, url_shape
from pageset.discover.words import split_extension, split_url, word_set, words
from pageset.model.identity import canonical
from pageset.model.received import Received
from pageset.model.urls import without_anchor

_PAGE = "page|paged|pg|pagina|seite|strona|sida|side|sayfa|stranka|pagenum|pagenumber|pageno|currentpage"
_PAGE_NUMBER = re.compile(
    rf"/(?:{_PAGE})[/_-]?(\d{{1,6}})(?=/|\.html?|\?|$)|(?<=[?&])(?:{_PAGE}|page_n\w+|offset|start|p)=(\d{{1,6}})(?:&|$)",
    re.IGNORECASE,
)
_HREFS = re.compile(rb"""href\s*=\s*["']?([^"'>]*)""")
_MAY_PAGE = re.compile(rf"[/?&;](?:{_PAGE}|offset|start|p)\w*[/_=-]?\d".encode())
_SAYS_NEXT = re.compile(rb"rel=.?next")
_HOME = re.compile(
    r"(?:[a-z]{2}(?:[-_][a-z]{2})?/?)?(?:(?:index|default|home)(?:\.\w+)?)?(?:/?#)?", re.IGNORECASE
)
_LISTS = word_set(
    """c cat category categories collection collections catalog catalogue search list browse tag brand
    kategorie categorie categoria rayon seccion section department"""
)
_SAYS_ITEM = re.compile(r"""og:type["'] content=["'](?:product|article)""")
_SITE_WIDE = "nav a[href], body > header a[href], footer a[href], aside a[href], [role=navigation] a[href]"
_FEWEST_ITEMS = 3


def _numbered(url: str) -> tuple[str, int]:
    """A URL without its page number, and how far it is from the first page."""
    found = _PAGE_NUMBER.search(url)
    # ?p=5012 at the root is a post.
    if found is None or (found[0][:2].lower() == "p=" and not split_url(url)[1]):
        return url, 0
    rest = (url[: found.start()] + url[found.end() :]).rstrip("?&")
    counts_rows = found[0].lower().startswith(("offset", "start"))
    return rest, int(found[1] or found[2]) - (not counts_rows)


def first_page_of(url: str) -> str:
    return _numbered(url)[0]


def _same_list(url: str, other: str) -> bool:
    one, two = (re.sub(r"(?:/|/index\.html?|\.html?)(?=\?|$)", "", canonical(each)) for each in (url, other))
    return one == two


def is_page_of(url: str, page_url: str) -> bool:
    """Whether a URL is another page of the same list, earlier or later."""
    return _same_list(first_page_of(url), first_page_of(page_url))


def further_pages(response: Received, page_url: str) -> list[str]:
    """The later pages of the list at `page_url` that some markup links to."""
    markup = markup_of(response)
    if markup is None:
        return []
    if not (_SAYS_NEXT.search(markup.lowered) or _MAY_PAGE.search(b" ".join(_HREFS.findall(markup.lowered)))):
        return []
    first, own = _numbered(page_url)
    found = []
    for node in markup.tree.css("a[href], link[rel=next]"):
        href, is_next = node.attrs.get("href") or "", "next" in (node.attrs.get("rel") or "").split()
        if (is_next or _PAGE_NUMBER.search(href)) and (url := response.page.resolve(href)):
            base, number = _numbered(url := without_anchor(url))
            # The "next" of an article is another article.
            is_cursor = (
                is_next and "?" in url and _same_list(url.partition("?")[0], page_url.partition("?")[0])
            )
            if (number > own and _same_list(base, first)) or (is_cursor and split_url(url)[1] and not number):
                found.append(url)
    return list(dict.fromkeys(found))


def is_home(url: str) -> bool:
    _, segments, pairs = split_url(url)
    is_plain = not pairs or "?" not in url_shape(url)
    return is_plain and _HOME.fullmatch("/".join(segments)) is not None


def _says_list(url: str) -> bool:
    return any(_LISTS.intersection(words(split_extension(part)[0])[-1:]) for part in split_url(url)[1][:2])


def is_item(page: Received) -> bool:
    """Whether a page evidently shows one thing."""
    folders = split_url(first_page_of(page.url))[1][:-1]
    return not PRODUCT_WORDS.isdisjoint(map(str.lower, folders)) or _SAYS_ITEM.search(page.text) is not None


def listed_shapes(views: Iterable[Received], urls: Sequence[str], *, has_more: bool) -> list[str]:
    """The shapes of the items, if the page that links to `urls` is a listing. `views` are its HTML and its DOM."""
    page, *_ = views = list(views)
    around = {view.resolve(node.attrs["href"] or "") for view in views for node in view.tree.css(_SITE_WIDE)}
    own = url_shape(first_page_of(page.url))
    counts = Counter(url_shape(url) for url in set(urls) - around if not is_page_of(url, page.url))
    like_itself = counts.pop(own, 0)
    items = {shape: count for shape, count in counts.items() if "{" in shape and not _says_list(f"//{shape}")}
    most = max(items.values(), default=0)
    if _says_list(page.url):
        is_listing = most > 0
    else:
        has_siblings = any(url_shape(url) == own and not is_page_of(url, page.url) for url in urls)
        is_listing = (has_more or has_siblings) and most >= max(_FEWEST_ITEMS, like_itself + 1)
    return sorted(shape for shape, count in items.items() if is_listing and 3 * count >= most)
