"""Further pages of an interface's list."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from pageset.discover.markup import NOT_JSON, json_of, markup_of
from pageset.discover.names import CURSOR_KEYS, OFFSET_KEYS, PAGE_KEYS, list_key
from pageset.discover.scripted import Memo, memo_of
from pageset.discover.verdicts import judged, skip
from pageset.discover.words import split_url, squeezed
from pageset.model.requests import DetectedCall
from pageset.model.response import Response
from pageset.model.urls import canonical, resolve, with_params

NEXT_URLS = (
    "next",
    "nexturl",
    "nextpageurl",
    "nextlink",
    "odatanextlink",
    "nexthref",
    "nextpage",
    "nexturi",
    "more",
)
PAGE_COUNTS = (
    *(
        "totalpages",
        "totalpage",
        "pagecount",
        "maxpage",
        "maxpages",
        "lastpage",
        "pages",
        "numpages",
        "nbpages",
    ),
    *("pagetotal", "pagescount", "numberofpages", "xwptotalpages", "xtotalpages"),
)
ROW_COUNTS = (
    *("total", "totalcount", "totalresults", "totalitems", "totalelements", "totalrecords", "totalhits"),
    *("totalnum", "totalrows", "recordstotal", "numfound", "xtotalcount", "xwptotal", "count"),
)
SIZES = ("pagesize", "perpage", "limit", "size", "pagelimit", "rows", "hitsperpage", "take", "itemsperpage")
CURRENT = ("page", "currentpage", "pageno", "pagenum", "pagenumber", "pageindex")
MORE = ("hasmore", "hasnext", "hasnextpage", "hasmorepages", "more", "moreavailable")
LAST = ("islast", "islastpage", "last", "isend")
# The field of a reply that holds a cursor, and the parameter that usually takes it.
CURSORS = {
    "nextcursor": "cursor",
    "endcursor": "after",
    "nextpagetoken": "pageToken",
    "nexttoken": "nextToken",
    "continuationtoken": "continuationToken",
    "continuation": "continuation",
    "after": "after",
    "cursor": "cursor",
    "next": "cursor",
}
_TELLING = frozenset((*NEXT_URLS, *PAGE_COUNTS, *ROW_COUNTS, *MORE, *LAST, *CURSORS, "links", "nextoffset"))
_LINK_HEADER = re.compile(r"""<([^>]*)>[^,<]*?\brel\s*=\s*"?(?:[^",;]*\s)?next\b""", re.IGNORECASE)
_IS_REFERENCE = re.compile(r"https?://|\.{0,2}/|\?|[\w./-]+\?\w+=")


class _Listing:
    """What a reply says about its list."""

    def __init__(self, reply: Response):
        self.url = reply.job.url
        self.rows: list[Any] | None = None
        self.fields: dict[str, Any] = {}
        level = [json_of(reply)]
        for _ in range(5):
            inner = []
            for value in level:
                if isinstance(value, list) and len(value) >= len(self.rows or ()):
                    self.rows = value
                elif isinstance(value, dict):
                    for name, member in list(value.items())[:200]:
                        self.fields.setdefault(squeezed(name), member)
                        inner += [member] * isinstance(member, dict | list)
            level = inner
        for name, text in reply._header_pairs:
            if name[:2] in ("x-", "X-"):
                self.fields.setdefault(squeezed(name), text)
        self.params = {squeezed(name): (name, value) for name, value in split_url(self.url)[2]}

    def number(self, names: tuple[str, ...]) -> int | None:
        return next((n for name in names if (n := _whole(self.fields.get(name))) is not None), None)

    def param(self, keys: frozenset[str] | tuple[str, ...]) -> tuple[str, int] | None:
        """The numeric parameter of the request that has one of these names; `p` only for want of a better."""
        found = [(name, _whole(value)) for key, (name, value) in self.params.items() if key in keys]
        return max(((name, n) for name, n in found if n is not None), key=lambda p: len(p[0]), default=None)

    @property
    def more(self) -> bool | None:
        for names, meaning in ((MORE, True), (LAST, False)):
            for name in names:
                if type(flag := self.fields.get(name)) is bool or (
                    flag in (0, 1) and name.startswith(("has", "is"))
                ):
                    return bool(flag) is meaning
        return None


def _whole(value: Any) -> int | None:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 12:
        return int(value)
    return value if type(value) is int and 0 <= value < 10**12 else None


def _with(url: str, name: str, value: object) -> str:
    """The URL with one parameter changed, and the rest as written. No name stands for /page/N in the path."""
    if not name:
        return re.sub(r"(?<=/page/)\d+", str(value), url, count=1)
    head, _, query = url.partition("?")
    pairs = query.split("&")
    for index, pair in enumerate(pairs):
        if unquote(key := pair.partition("=")[0]) == name:
            pairs[index] = f"{key}={quote(str(value), safe='', errors='replace')}"
            return f"{head}?{'&'.join(pairs)}"
    return with_params(url, {name: str(value).encode(errors="replace").decode()})


def _stated_next(reply: Response, listing: _Listing) -> str | None:
    headers = ",".join(value for name, value in reply._header_pairs if name.lower() == "link")
    if headers and (found := _LINK_HEADER.search(headers)):
        return resolve(reply.url, found[1])
    links = listing.fields.get("links")
    stated = [listing.fields.get(name) for name in NEXT_URLS]
    stated += (
        [x for x in links if isinstance(x, dict) and x.get("rel") == "next"] if type(links) is list else []
    )
    for value in stated:
        value = value.get("href") or value.get("url") if isinstance(value, dict) else value
        if isinstance(value, str) and _IS_REFERENCE.match(value):
            url = resolve(reply.url, value)
            # The "next" of a single product or article is another page of the site.
            if url and (listing.rows is not None or list_key(url)[:2] == list_key(listing.url)[:2]):
                return url
    if markup := markup_of(reply):
        for anchor in markup.tree.css("a[href][rel~=next],a[href][class*=next],[class*=next]>a[href]"):
            url = reply.page._resolve(href := anchor.attributes["href"] or "")
            url = resolve(reply.url, href) if href.startswith("?") else url
            if url and list_key(url)[:2] == list_key(listing.url)[:2]:
                return url
    return None


def _counted(listing: _Listing) -> tuple[str, range] | None:
    """The parameter that counts pages or rows, and its values for the rest of a list of known length."""
    rows, total = len(listing.rows or ()), listing.number(ROW_COUNTS)
    asked = listing.param(SIZES)
    size = listing.number(SIZES) or rows or (asked[1] if asked else 0)
    if page := _page(listing):
        pages = listing.number(PAGE_COUNTS)
        if pages is None and total is not None and size and (total > rows or not listing.more):
            pages = -(-total // size)
        if pages is not None:
            counts_from_zero = page[1] == 0 and listing.number(("lastpage",)) is None
            return page[0], range(page[1] + 1, pages + (not counts_from_zero))
    elif (offset := listing.param(OFFSET_KEYS)) and total is not None and size:
        return offset[0], range(offset[1] + size, total, size)
    return None


def _page(listing: _Listing) -> tuple[str, int] | None:
    if found := re.search(r"/page/(\d{1,9})(?=$|[/?])", listing.url):
        return "", int(found[1])
    page = listing.param(PAGE_KEYS)
    # ?p=5012 may well be a product.
    return None if page and page[0] == "p" and page[1] > 1 and listing.number(CURRENT) != page[1] else page


def _stepped(listing: _Listing) -> str | None:
    """The next page by a cursor or a count, where the reply says that there is one."""
    url = listing.url
    taken = next((name for key, (name, _) in listing.params.items() if key in CURSOR_KEYS), None)
    page, offset = _page(listing), listing.param(OFFSET_KEYS)
    if (number := listing.number(("nextpage", "next") if page else ("nextpage",))) and not taken:
        return _with(url, page[0] if page else "page", number)
    if number := listing.number(("nextoffset",)):
        return _with(url, offset[0] if offset else "offset", number)
    for field, usual in CURSORS.items():
        if field in listing.fields and listing.rows is not None:
            cursor = listing.fields[field]
            if not cursor:
                return None
            if type(cursor) in (str, int):
                return _with(url, taken or usual, cursor)
    if listing.more and page:
        return _with(url, page[0], page[1] + 1)
    total, start = listing.number(ROW_COUNTS) or 0, offset[1] if offset else listing.number(("offset",))
    if listing.rows and start is not None and (listing.more or start + len(listing.rows) < total):
        return _with(url, offset[0] if offset else "offset", start + len(listing.rows))
    current = listing.number(CURRENT)
    size = listing.number(SIZES) or len(listing.rows or ())
    if current is not None and not page:
        pages = listing.number(PAGE_COUNTS) or (-(-total // size) if size else 0)
        return _with(url, "page", current + 1) if listing.more or max(current, 1) < pages else None
    return None


def is_later_page(url: str, current: str) -> bool:
    if list_key(url) != list_key(current) or canonical(url, call=True) == canonical(current, call=True):
        return False
    counts = PAGE_KEYS | OFFSET_KEYS
    new, old = ([_whole(v) for n, v in split_url(u)[2] if squeezed(n) in counts] for u in (url, current))
    return not (new and old) or (new[0] or 0) > (old[0] or 0)


def _repeats(reply: Response, listing: _Listing) -> bool:
    before = reply.parent
    if before is None or before.parent is None:
        return False
    return before.body == reply.body or bool(listing.rows and listing.rows == _Listing(before).rows)


def _history(reply: Response) -> Memo:
    """A plugin's call brings no memo, so its place in the list is counted along its parents."""
    memo = memo_of(reply)
    if not memo.seen:
        line: list[Response] = [reply]
        while (
            (before := line[-1].parent)
            and before.parent
            and list_key(before.job.url) == list_key(reply.job.url)
        ):
            line.append(before)
        seen = {canonical(one.job.url, call=True): turn for turn, one in enumerate(reversed(line), 1)}
        return replace(memo, turn=len(line), seen=seen)
    return memo


def next_pages(
    reply: Response, cap: int, offered: Callable[[], Iterator[DetectedCall]]
) -> list[DetectedCall]:
    """`offered` gives the later pages that the page's own scripts or the reply's tags ask for."""
    if memo_of(reply).named_at_once:
        return []
    listing = _Listing(reply)
    is_silent = _TELLING.isdisjoint(listing.fields) and not reply._header("link")
    if (is_silent and not markup_of(reply) and next(offered(), None) is None) or listing.more is False:
        return []
    stated = _stated_next(reply, listing)
    counted = _counted(listing) if listing.rows != [] else None
    rest = [_with(listing.url, counted[0], value) for value in counted[1][:cap]] if counted else []
    at_once = bool(counted) and (not stated or [canonical(stated)] == [canonical(url) for url in rest[:1]])
    own = None if at_once or stated or listing.rows == [] else next(offered(), None)
    if not at_once:
        url = stated or (
            own.url if own else _stepped(listing) if listing.rows != [] or listing.more else None
        )
        rest = [url] if url else []
    memo, made_as = _history(reply) if rest else Memo(), own or reply.job.call
    calls = []
    for turn, url in enumerate(rest, memo.turn + 1):
        headers = made_as.headers if made_as else None
        call = judged(reply.page, url, "paging", method=reply.job.method, headers=headers)
        if call is None:
            break
        call.generated = getattr(made_as, "generated", ())
        call.expects_json = json_of(reply) is not NOT_JSON
        continuation = own.memo.continuation if own and own.memo else memo.continuation
        call.memo = Memo(continuation, turn, memo.seen, at_once)
        if memo.seen.setdefault(canonical(url, call=True), turn) < turn:
            skip(call, "paging_repeat", "the list leads back to an earlier page")
        elif memo.turn > 1 and not at_once and _repeats(reply, listing):
            skip(call, "paging_repeat", "the last page repeated the one before it")
        elif turn > cap:
            skip(call, "paging_cap", f"the list has more than {cap} pages (--max-paging)")
        calls.append(call)
        if call.skipped:
            break
    return calls
