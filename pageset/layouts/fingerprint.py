"""Tells which template made a page. Its structure decides, and its URL helps."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pageset.heuristics.lists import first_page_of, is_home
from pageset.heuristics.shapes import PRODUCT_WORDS, url_shape
from pageset.heuristics.shells import is_shell
from pageset.heuristics.volatile import lasting_names
from pageset.heuristics.words import words
from pageset.layouts.reading import Reading
from pageset.model.identity import digest
from pageset.model.layout import Layout
from pageset.model.received import Received

_TAGS = re.compile(r"<([a-z][\w-]*)([^<>]{0,600})>")
_NAMES = re.compile(r""" (?:class|id)="([^"]*)"| (data-[\w-]+|hx-\w+|itemprop="\w+")""")
_LOCALE = re.compile(r"^(?!dp)[a-z]{2}(?:[-_][a-z]{2})?(?=[/?]|$)", re.IGNORECASE)
_SPELLED_OUT = {"p": "product", "dp": "product", "c": "category"}
#: Features that no similarity outweighs.
_HOME, _SHELL, _SELLS, _LISTS = "=home", "=shell", "=sells", "=lists"
#: A search by price and a basket in the frame are enough for this, so it makes no page like one that shows a price.
_UNPRICED = "=unpriced"
#: Cards are most of its text, or hardly any. A forum draws its list of topics much like a topic.
_ROWS, _PROSE = "=rows", "=prose"
# Below this many features, pages look alike for want of anything to differ in.
_TELLING = 12
#: Such a page is what its scripts make of it.
_SCRIPTS = "scripts "


class Fingerprint(NamedTuple):
    #: The shape of the page's URL, which starts with its host.
    pattern: str
    #: What to call its layout, should that be new.
    name: str
    structure: frozenset[str]


@lru_cache(maxsize=8192)
def _features(tag: str, attributes: str) -> tuple[str, ...]:
    names = (name for found in _NAMES.findall(attributes) for name in lasting_names("".join(found)))
    return (tag, *(f"{tag}.{name}" for name in names))


def name_for(pattern: str, *, sells: bool = False, lists: bool = False) -> str:
    """`shop.example/catalogue/{id}` is "product" if its pages sell, and else "catalogue"."""
    path = re.sub(r"\{\w+\}|\.\w+(?=\?|$)|\w+=\{id\}|\w+=", " ", _LOCALE.sub("", pattern.partition("/")[2]))
    found = [_SPELLED_OUT.get(word, word) for word in words(path) if word.isascii() and word != "index"]
    if sells:
        return next((word for word in found if word in PRODUCT_WORDS), "product")
    if lists:
        return "category" if "category" in found else (found or ["listing"])[-1]
    return "_".join(dict.fromkeys(found[-2:])) or "page"


def fingerprint_of(page: Received, reading: Reading) -> Fingerprint:
    url = first_page_of(page.url)
    pattern = url_shape(url)
    # A department may be called /home.
    if is_home(url) and (pattern.endswith("/") or reading.total is None):
        return Fingerprint(pattern.partition("/")[0] + "/", "home", frozenset([_HOME]))
    structure = {feature for found in set(_TAGS.findall(reading.html)) for feature in _features(*found)}
    sells = bool(reading.sells) and not reading.lists
    flags = {_SHELL: is_shell(page.text), _SELLS: sells, _LISTS: reading.total is not None}
    flags[_UNPRICED] = sells and reading.is_unpriced
    share = reading.parts.listed_share
    if not (reading.sells or reading.parts.priced_cards or reading.total is not None):
        flags |= {_ROWS: share >= 0.5, _PROSE: 0 < share < 0.15}
    structure.update(flag for flag, is_set in flags.items() if is_set)
    if len(structure) < _TELLING - 1 and (
        scripts := re.findall(r"<script[^>]*? src=[\"']?([^\"'?> ]+)", page.text)
    ):
        structure.add(_SCRIPTS + digest(8, *sorted(scripts)))
    return Fingerprint(pattern, name_for(pattern, sells=sells, lists=reading.lists), frozenset(structure))


def _route(pattern: str) -> str:
    return re.sub(r"&?\w+=\{id\}", "", pattern.partition("?")[2])


def _folders_differ(one: str, other: str) -> bool:
    """Whether two shapes differ in more than a first folder that may be a category's name."""
    first, second = (pattern.split("/")[1:] for pattern in (one, other))
    named = {*first[:1], *second[:1]}
    return first[1:] != second[1:] or len(first) < 2 or not PRODUCT_WORDS.isdisjoint(named)


def similarity(page: Fingerprint, layout: Layout) -> float:
    """How alike a page is to a layout's first; 0 if it is too far off to be of it."""
    own, theirs = page.structure, frozenset(layout.structure)
    either, is_same_shape = own | theirs, page.pattern == layout.pattern
    is_other_kind = {_SELLS, _LISTS} <= either and not (is_same_shape and _route(page.pattern))
    if is_other_kind or _HOME in own ^ theirs or {_ROWS, _PROSE} <= either:
        return 0
    # An app's shell is the same on every route, so there the URL is all that tells pages apart.
    if not is_same_shape and (_SHELL in either or _route(page.pattern) != _route(layout.pattern)):
        return 0
    score = (len(own & theirs) + 2) / (len(either) + 2)
    shared = own & theirs - {_SELLS if _UNPRICED in own ^ theirs else ""}
    if is_same_shape and _route(page.pattern):
        return 1
    if is_same_shape:
        # Directly under the root, any page may stand beside any other.
        is_telling = not page.pattern.partition("/")[2].startswith("{slug}") or _SELLS in shared
        return score + 0.2 if score >= (0.3 if is_telling else 0.55) else 0
    if min(len(own), len(theirs)) < _TELLING:
        is_apart = _folders_differ(page.pattern, layout.pattern) or any(
            each.startswith(_SCRIPTS) for each in own ^ theirs
        )
        return score if score >= 0.8 and not is_apart else 0
    return score if score >= (0.55 if shared & {_SELLS, _LISTS} else 0.7) else 0


def closest(page: Fingerprint, layouts: Iterable[Layout]) -> Layout | None:
    best = max(layouts, key=lambda layout: similarity(page, layout), default=None)
    return best if best and similarity(page, best) else None
