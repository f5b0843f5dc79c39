"""Links to other pages: anchors, URLs in JSON, and bare ids of the kind that the page's own URL holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from pageset.discover.markup import Markup, form_of
from pageset.discover.names import list_key
from pageset.discover.verdicts import UNFILLED, is_asset
from pageset.heuristics.gate import judge_link
from pageset.heuristics.shapes import PRODUCT_WORDS, is_id_key, url_shape
from pageset.heuristics.words import split_extension, split_url, without_numbers, word_set, words
from pageset.model.outline import ACTIONS
from pageset.model.received import Received
from pageset.model.urls import origin_of, without_anchor

_ENDPOINT = re.compile(
    r"//api\.|/(?:api|ajax|graphql|wp-json|rest|cdn-cgi|xmlrpc\.php|wp-admin|feed)(?:/|$|\?)"
    r"|\.(?:jsonp?|js|xml|rss|atom|txt|oembed|ics)(?:$|\?)",
    re.IGNORECASE,
)
#: A manual has pages about an API.
_MANUAL = re.compile(
    r"/(?:docs?|documentation|manual|reference|guides?)/(?:[^?]*/)?api(?:/[^.?]*)?$|\.html?$"
)
_NOT_PAGE_FIELDS = word_set(
    """image images img imgs photo photos pic pics picture thumb thumbnail icon logo avatar src srcset
    video media cover banner poster api endpoint self next prev previous first last schema context type
    action"""
)
_URL_FIELDS = word_set("url href link permalink uri path")
_PRODUCT_IDS = word_set("sku asin pid ware product item goods prod article variant")
# What a list of other things of the page's own kind is called.
_KINDRED = word_set(
    """related similar recommend recommended recommendation recommendations recs also alternatives
    accessories variants siblings upsell upsells crosssell suggestions products goods skus bundle
    together"""
)
_OTHER_KINDS = word_set(
    """review reviews comment comments seller sellers user users author authors question questions answers
    store stores shop brand brands category categories image images tags order orders coupon coupons
    offers"""
)
# Names of a list that do not say what is in it.
_CONTAINERS = word_set(
    """data list lists item items result results row rows record records entry entries edges nodes hits docs
    content contents value values elements objects cards tiles payload response body info array id ids"""
)
_FIXED_SEGMENT = re.compile(r"(?<=/)[A-Za-z0-9_-]+(?=/)")
_COUNTED = re.compile(r"\((\d{1,6})\)\s*$")
_MAX_NEEDLES = 8
_MAX_CACHED = 20_000
_MAX_VALUES = 100_000


@lru_cache(maxsize=16384)
def as_page(url: str | None) -> str | None:
    """The URL without its anchor, if it may be a page."""
    if url is None or is_asset(url) or UNFILLED.search(url):
        return None
    served = url.partition("#")[0]
    return None if _ENDPOINT.search(served) and not _MANUAL.search(served) else without_anchor(url)


def page_link(url: str | None, *, listed: bool = False) -> str | None:
    """The same, if the gate lets it be opened."""
    url = as_page(url)
    return url if url and _is_opened(without_numbers(url), listed) else None


@lru_cache(maxsize=16384)
def _is_opened(url: str, listed: bool) -> bool:
    return judge_link(url, listed=listed).goes


@lru_cache(maxsize=16)
def _anchor_selector(shapes: frozenset[str] | None, *, areas: bool) -> str:
    """A whole path leads to `/item/{id}` only if it spells out `item`, which spares a look at most anchors."""
    needles = sorted({max(_FIXED_SEGMENT.findall(shape), key=len, default="") for shape in shapes or ()})
    test = "[href]"
    if 0 < len(needles) <= _MAX_NEEDLES and all(needles):
        spelled = ",".join(f'[href*="{needle}"]' for needle in (*needles, "%"))
        test = f'[href]:is({spelled},:not([href^="/"],[href^="http://"],[href^="https://"]))'
    return f"a{test},area{test}" if areas else f"a{test}"


class Anchor(NamedTuple):
    url: str
    #: Why it is not opened.
    refusal: str = ""
    label_count: int | None = None


def href_of(node: LexborNode, page: Received) -> str | None:
    """The page to which an anchor leads."""
    href = (node.attrs.get("href") or "").strip()
    is_link = href and (href[0] != "#" or href.startswith(("#/", "#!"))) and "download" not in node.attrs
    return as_page(page.resolve(href)) if is_link else None


def _is_value_of_form(node: LexborNode) -> bool:
    """In a form that switches the currency, `<a href="EUR">` holds a value for a script to post."""
    form = form_of(node) if (node.attrs.get("href") or "").isalnum() else None
    return form is not None and (form.attrs.get("method") or "").lower() == "post"


class Anchors:
    """Most anchors are on every page of a site, so the verdict on each is kept, by its HTML."""

    def __init__(self) -> None:
        self._by_origin: dict[str, dict[str | None, Anchor]] = {}

    def of(self, markup: Markup, page: Received, only: frozenset[str] | None) -> list[Anchor]:
        """One for each URL. With `only`, anchors that cannot lead to a page of one of those shapes may be left out."""
        origin = origin_of(page.resolve("") or page.url)
        if origin not in self._by_origin and len(self._by_origin) > 50:
            self._by_origin.clear()
        known = self._by_origin.setdefault(origin, {})
        if len(known) > _MAX_CACHED:
            known.clear()
        found: dict[str, Anchor] = {}
        for node in markup.tree.css(_anchor_selector(only, areas=markup.has("<area"))):
            anchor = known.get(html := node.html) or self._judge(node, html, page, known)
            # "Buy now" on a list often leads to the product's page, which its title links to as well.
            if anchor.url and (anchor.url not in found or found[anchor.url].refusal or anchor.label_count):
                found[anchor.url] = anchor
        return list(found.values())

    def _judge(
        self, node: LexborNode, html: str | None, page: Received, known: dict[str | None, Anchor]
    ) -> Anchor:
        anchor = Anchor("")
        if url := href_of(node, page):
            label = node.text()
            count = _COUNTED.search(label[-20:])
            goes = judge_link(url, node.attributes, label).goes and not _is_value_of_form(node)
            refusal = "" if goes else ACTIONS
            anchor = Anchor(url, refusal, int(count[1]) if count else None)
        if (node.attrs.get("href") or "").startswith(("/", "http://", "https://")) and len(html or "") < 1000:
            known[html] = anchor
        return anchor


@dataclass(frozen=True, slots=True)
class _IdPlace:
    """Where a page's URL holds its id."""

    before: str
    own: str
    after: str
    nouns: frozenset[str]

    def url(self, value: Any) -> str | None:
        text = str(value) if type(value) in (str, int) else ""
        if self.own.isdigit():
            fits = text.isascii() and text.isdigit() and text != "0" and abs(len(text) - len(self.own)) <= 4
        else:
            fits = (
                bool(re.fullmatch(r"[\w-]{1,120}", text))
                and not text.isdigit()
                and _form(text) == _form(self.own)
            )
        return self.before + quote(text) + self.after if fits and text != self.own else None


def _form(text: str) -> bool:
    """Whether an id is a code, such as B07FW264WL, and not a slug."""
    return text == text.upper()


@lru_cache(maxsize=256)
def _id_place(page_url: str) -> _IdPlace | None:
    """None where the URL has more than one varying part, since the others could only be guessed."""
    _, segments, pairs = split_url(page_url)
    nouns = {
        word.removesuffix("s") for segment in segments for word in words(split_extension(segment)[0])[:1]
    }
    shape = url_shape(page_url)
    if "?" in shape and shape.endswith("={id}"):
        name, own = next((n, v) for n, v in pairs if f"{n}={{id}}" in shape and is_id_key(n))
        before, found, after = page_url.partition(f"{name}={own}")
        return (
            _IdPlace(f"{before}{name}=", own, after, frozenset({*nouns, *words(name)} - {"id"}))
            if found
            else None
        )
    if shape.count("{") != 1 or shape.count("/") != len(segments):
        return None
    own = split_extension(segments[next(i for i, part in enumerate(shape.split("/")[1:]) if "{" in part)])[0]
    own = prefixed[1] if (prefixed := re.fullmatch(r"[a-z]+[-_]?(\d+)", own)) else own
    before, found, after = (page_url if "#" in page_url else page_url.partition("?")[0]).rpartition(own)
    return _IdPlace(before, own, after, frozenset(nouns - set(words(own)))) if found else None


class _JsonLinks:
    def __init__(self, reply: Received, place: _IdPlace | None):
        self._page, self._place = reply.page, place
        self._budget = _MAX_VALUES
        _, segments, pairs = split_url(reply.job.url)
        self.topic = [w for part in (*segments[-2:], *(v for _, v in pairs)) for w in words(part)]
        # The name under which the page's own id was sent is the site's word for that kind of id.
        self._sent_as = {_noun(name) for name, value in pairs if place and value == place.own} - {""}
        self._nouns = set(place.nouns) if place else set()
        if self._sent_as & _PRODUCT_IDS or self._nouns & (PRODUCT_WORDS | {"good"}) or not self._nouns:
            self._nouns |= _PRODUCT_IDS - {"variant"}

    def _rank(self, name: str, context: list[str]) -> int:
        """How evidently a field holds an id of the page's kind; 0 if it does not."""
        found, noun = words(name), _noun(name)
        if noun in self._sent_as and (is_id_key(name.removesuffix("s")) or len(found) == 1):
            return 4
        if noun in self._nouns and (found[-1] in ("id", "ids") or noun in ("sku", "asin", "pid")):
            return 2
        if noun not in ("", "slug", "handle") and not _KINDRED.issuperset(found[:1]):
            return 0
        for word in reversed([*context, *found]):
            if word in _KINDRED or (word.removesuffix("s") in self._nouns and word != "items"):
                return 3 if noun in ("slug", "handle") else 1
            if word in _OTHER_KINDS:
                break
        return 0

    def _names_other_kind(self, name: str) -> bool:
        """Whether a list's name says that it holds something else: `companies`, `relatedCompanies`."""
        found = [word for word in words(name) if word not in _CONTAINERS and not word.isdigit()]
        ours = [word in _KINDRED or word.removesuffix("s") in self._nouns for word in found]
        return bool(found) and not (ours[-1] if found[-1].endswith("s") else any(ours))

    def walk(self, value: Any, context: list[str], name: str = "") -> Iterator[str]:
        self._budget -= 1
        if self._budget < 0 or len(context) > 60:
            return
        if isinstance(value, list):
            is_ids = self._place and value and not isinstance(value[0], dict) and self._rank(name, context)
            is_other = self._names_other_kind(name)
            for item in value:
                if is_ids and self._place and (url := self._place.url(item)):
                    yield url
                elif is_other and isinstance(item, dict):
                    # What stands above this list says nothing of its rows' ids.
                    yield from self._row(item, [""] * (len(context) + 1))
                else:
                    yield from self.walk(item, context, name)
        elif isinstance(value, dict):
            yield from self._row(value, [*context, *(words(name) or [""])])
        elif isinstance(value, str) and (url := self._url(name, value)):
            yield url

    def _url(self, name: str, text: str) -> str | None:
        found = words(name)
        is_url = text.startswith(("/", "http://", "https://")) or (
            found and found[-1] in _URL_FIELDS and re.match(r"[\w.-]+(?:/|\?|\.html?$)", text)
        )
        if not is_url or " " in text or text == "/" or not _NOT_PAGE_FIELDS.isdisjoint(found):
            return None
        return self._page.resolve(text)

    def _row(self, row: dict[str, Any], context: list[str]) -> Iterator[str]:
        has_url, best, by_id = False, 0, None
        for name, value in row.items():
            if isinstance(value, dict | list):
                if _NOT_PAGE_FIELDS.isdisjoint(words(name)):
                    yield from self.walk(value, context, name)
            elif (
                isinstance(value, str) and ("/" in value or "." in value) and (url := self._url(name, value))
            ):
                has_url = has_url or not is_asset(url)
                yield url
            elif self._place and _ID_FIELD(name) and (rank := self._rank(name, context)) > best:
                if str(value) == self._place.own:
                    best, by_id = rank, None
                elif url := self._place.url(value):
                    best, by_id = rank, url
        if by_id and not has_url:
            yield by_id


@lru_cache(maxsize=4096)
def _noun(name: str) -> str:
    """`relatedProductIds` gives product, and `id` nothing."""
    found = [word for word in words(name) if word not in ("id", "ids", "no", "code")]
    return found[-1].removesuffix("s") if found else ""


_ID_FIELD = lru_cache(maxsize=4096)(is_id_key)


def json_urls(reply: Received, data: Any, *, bare_ids: bool) -> list[str]:
    finder = _JsonLinks(reply, _id_place(reply.page.url) if bare_ids else None)
    found = dict.fromkeys(map(page_link, finder.walk(data, finder.topic)))
    return [url for url in found if url]


def is_same_list(url: str, reply: Received) -> bool:
    """A pager in a reply leads to more of the interface, not to a page."""
    return url.partition("?")[0] == reply.job.url.partition("?")[0] and list_key(url) == list_key(
        reply.job.url
    )
