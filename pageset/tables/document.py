"""The visible part of a page or a fragment: its heading, the texts around that, and what each lies in."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.money import GAP
from pageset.heuristics.words import words
from pageset.tables import words as known
from pageset.tables.clues import Clue
from pageset.tables.styles import HIDDEN, STRUCK, Styles
from pageset.tables.values import plain, text_of

_UNSEEN = ["script", "style", "template", "svg", "iframe", "textarea"]
_FRAME_TAGS = frozenset({"nav", "footer", "header", "dialog"})
_FRAME_NAMES = frozenset(
    {"footer", "menu", "navbar", "megamenu", "minicart", "topbar", "newsletter", "cookie"}
)
# In these, "hidden", "list" and "size" do not mean what they do alone.
_STYLE_NAMES = re.compile(
    r"\S+:\S+|(?:overflow|visually|aria)-?hidden|hidden-\w+|\blist-(?!price)\w+|size-(?:\d|mini|sm|base|med|l|x|ex)\w*"
    r"|\bhas-[\w-]*(?:color|size)\b|\btext-(?:\w\w-)?(?:left|right|center|start|end|muted)\b"
)
_SELECTABLE = re.compile(r"[#.][A-Za-z_][\w-]*", re.ASCII)
_SHADOW_ROOT = re.compile(r"<template(?=[^<>]*\sshadowroot)")
_FULL_PRICE = re.compile(r"full[-_]?price", re.IGNORECASE)
_STRUCK_TAGS = frozenset({"del", "s", "strike"})
_HIDING_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")
_NAMING = (
    "class",
    "id",
    "itemprop",
    "data-testid",
    "data-test",
    "data-test-id",
    "data-qa",
    "data-price-type",
)
_TEXTS_BEFORE, _TEXTS_AFTER, _TEXTS_WITHOUT_HEADING = 40, 350, 1500


class Setting(NamedTuple):
    """What an element lies in, below the nearest element that also holds the heading."""

    #: The words in the names of the element, its parent and so on, nearest first.
    names: tuple[frozenset[str], ...] = ()
    hidden: bool = False
    struck: bool = False
    #: In the menus, the header or the footer.
    in_frame: bool = False
    #: Among other products.
    elsewhere: bool = False

    def named(self, names: frozenset[str], levels: int) -> bool:
        return any(not names.isdisjoint(each) for each in self.names[:levels])


class Text(NamedTuple):
    #: How many texts it lies after the heading; below zero, before it.
    distance: int
    text: str
    element: LexborNode


@lru_cache(maxsize=8192)
def _name_words(names: str) -> frozenset[str]:
    return frozenset(words(_FULL_PRICE.sub("old price", _STYLE_NAMES.sub("", names))))


def names_of(element: LexborNode) -> frozenset[str]:
    return _name_words(" ".join(filter(None, map(element.attributes.get, _NAMING))))


def naming(element: LexborNode) -> str:
    """The words of its class, id and data attributes, in order."""
    named = (value for key, value in element.attributes.items() if key in _NAMING or key.startswith("data-"))
    return " ".join(word for value in named if value and len(value) < 200 for word in words(value))


def line(element: LexborNode) -> str:
    return " ".join(element.text().split())


def text_at(element: LexborNode) -> str | None:
    """Its text on one line, with a space between its blocks."""
    first = element.child
    is_plain = first is None or (first.is_text_node and first.next is None and "<" not in first.text())
    return text_of(element.text() if is_plain else f"<p>{element.inner_html}</p>")


def label(element: LexborNode) -> str:
    """A short selector for the element, such as `span.price`. Names with ids in them are left out."""
    attributes = element.attributes
    return _label(element.tag or "", attributes.get("id") or "", attributes.get("class") or "")


@lru_cache(maxsize=8192)
def _label(tag: str, id: str, classes: str) -> str:
    names = (f"#{id}", *(f".{name}" for name in classes.split()))
    plain_names = (name for name in names if _SELECTABLE.fullmatch(name) and not re.search("[0-9]{2}", name))
    return (tag if _SELECTABLE.fullmatch(f".{tag}") else "*") + next(plain_names, "")


def position(element: LexborNode) -> int:
    """Its place among the siblings with its tag, from 1."""
    count, other = 1, element.prev
    while other is not None:
        count, other = count + (other.tag == element.tag), other.prev
    return count


def selector_of(element: LexborNode) -> str:
    """A short selector whose first match is this element."""
    steps: list[str] = []
    for node in ancestry(element):
        own = label(node)
        for step in (own, f"{own}:nth-of-type({position(node)})") if position(node) > 1 else (own,):
            first = element.parser.css_first(selector := " > ".join([step, *steps]))
            if first is not None and first.mem_id == element.mem_id:
                return selector
        steps.insert(0, step)
    return " > ".join(steps)


def paths_to(document: "Document", element: LexborNode) -> list[str]:
    """Selectors that lead down from the nearest block with the heading, and so miss the like in a card further off."""
    chain = list(ancestry(element))
    top = next((index for index, each in enumerate(chain) if document.holds_heading(each)), 0)
    chain = chain[top::-1] if top else chain[1::-1]
    names = [label(each) for each in chain]
    counted = [f"{label(each)}:nth-of-type({position(each)})" for each in chain[1:]]
    return [" > ".join(names), " > ".join([names[0], *counted])]


def parsed_fragment(html: str) -> LexborHTMLParser:
    # Outside a table the parser drops the tags of rows.
    return LexborHTMLParser(f"<table>{html}</table>" if re.match(r"\s*<t(?:r|body)\b", html) else html)


def texts_in(node: LexborNode) -> Iterator[tuple[str, LexborNode]]:
    for each in [node] if node.is_text_node else node.traverse(include_text=True):
        if (text := each.text_content) and (text := text.strip()) and (parent := each.parent):
            yield text, parent


class Document:
    """`whole` is false for a fragment. `styles` are those of the page's layout."""

    def __init__(
        self,
        html: str,
        origin: str,
        url: str,
        titles: Sequence[str] = (),
        *,
        whole: bool = True,
        styles: Styles | None = None,
    ):
        self.origin, self.url, self.whole = origin, url, whole
        self._titles = [plain(title) for title in titles]
        html = _SHADOW_ROOT.sub("<span", html) if "shadowroot" in html else html
        self.tree = LexborHTMLParser(html) if whole else parsed_fragment(html)
        self.tree.strip_tags(_UNSEEN, recursive=True)
        for each in reversed(self.tree.css("noscript")):
            # An app may serve its whole content there. A short one only asks for scripts, or repeats a picture.
            if len(each.text().strip()) < 400:
                each.decompose()
        self._settings: dict[int, Setting] = {}
        #: What has been read of its posts, which several tables ask for.
        self.posts: dict[Any, list[dict[str, Any]]] = {}
        self._styles = styles or Styles()
        self._matches: dict[str, set[int]] = {}

    def place(self, element: LexborNode) -> str:
        return f"{self.origin} {label(element)}"

    def clue(self, field: str, value: Any, element: LexborNode, weight: float) -> Clue:
        return Clue(field, value, self.place(element), weight, element)

    @cached_property
    def text(self) -> str:
        """All the text, with a gap between elements."""
        body = self.tree.body
        return re.sub(f"{GAP}{GAP}+", GAP, body.text(separator=GAP, strip=True)) if body else ""

    @cached_property
    def subject(self) -> str:
        """The page's titles and heading, for comparing."""
        return " ".join([*self._titles, plain(line(self.heading)) if self.heading else ""])

    def similarity(self, text: str) -> float:
        """How well a text does as the page's title, from 0 to 1."""
        own = set(plain(text).split())
        best = 0.0
        for title in self._titles if own else ():
            shared = len(own.intersection(theirs := title.split()))
            # A title ends with the shop's name, which a logo's heading would match as well as any.
            leads = theirs[:1] and theirs[0] in own
            best = max(best, 0.5 * shared / len(own) + 0.3 * shared / max(len(theirs), 1) + 0.2 * bool(leads))
        return best

    @cached_property
    def heading(self) -> LexborNode | None:
        """The element that names what the page is about."""
        if not self.whole:
            return None
        best: tuple[float, LexborNode | None] = (0.0, None)
        for selector, bonus in (("h1", 0.3), ("h2,h3,[itemprop=name],[class*=title],[class*=name]", -0.45)):
            for element in self.tree.css(selector)[:80]:
                if 1 < len(text := line(element)) < 300:
                    linked = element.css_first("a[href]") or any(
                        a.tag == "a" for a in islice(ancestry(element.parent), 2)
                    )
                    score = self.similarity(text) + bonus - 0.25 * bool(linked)
                    best = max(best, (score, element), key=lambda each: each[0])
            if best[0] > 0.55:
                break
        return best[1]

    @cached_property
    def around_heading(self) -> list[LexborNode]:
        """The heading and its ancestors."""
        return list(ancestry(self.heading))

    def holds_heading(self, element: LexborNode) -> bool:
        return element.mem_id in self._around_ids or element.tag == "body"

    @cached_property
    def _around_ids(self) -> frozenset[int]:
        return frozenset(each.mem_id for each in self.around_heading)

    @cached_property
    def texts(self) -> list[Text]:
        """The texts near the heading, in the page's order."""
        if self.heading is None:
            found = islice(texts_in(self.tree.body), _TEXTS_WITHOUT_HEADING) if self.tree.body else ()
            return [Text(min(index, 60), *each) for index, each in enumerate(found)]
        before = list(islice(self._beside(forward=False), _TEXTS_BEFORE))[::-1]
        after = islice(self._beside(forward=True), _TEXTS_AFTER)
        return [
            *(Text(index - len(before), *each) for index, each in enumerate(before)),
            *(Text(0, *each) for each in texts_in(self.heading)),
            *(Text(index, *each) for index, each in enumerate(after, 1)),
        ]

    def _beside(self, *, forward: bool) -> Iterator[tuple[str, LexborNode]]:
        for start in self.around_heading:
            if start.tag == "body":
                return
            node = start.next if forward else start.prev
            while node is not None:
                if node.tag not in _FRAME_TAGS or forward:
                    found = (each for each in texts_in(node) if each[1].tag != "option")
                    yield from found if forward else reversed(list(found))
                node = node.next if forward else node.prev

    def setting(self, element: LexborNode) -> Setting:
        unknown = []
        node: LexborNode | None = element
        while node and node.mem_id not in self._settings and node.mem_id not in self._around_ids:
            if node.tag == "body" or not node.is_element_node:
                break
            unknown.append(node)
            node = node.parent
        found = self._settings.get(node.mem_id, Setting()) if node else Setting()
        for each in reversed(unknown):
            found = self._settings[each.mem_id] = _within(found, each, self._styles.of(each, self._matches))
        return found

    def is_aside(self, element: LexborNode) -> bool:
        return self.setting(element).in_frame or self.setting(element).elsewhere

    def is_own(self, element: LexborNode) -> bool:
        """Whether the element belongs to what the page is about."""
        setting = self.setting(element)
        return not (setting.in_frame or setting.elsewhere or self.in_card(element))

    def in_card(self, element: LexborNode) -> bool:
        """Whether the element lies in one of several like blocks that each lead to another page."""
        for node in islice(ancestry(element), 8):
            if node.mem_id in self._around_ids or node.tag == "body":
                return False
            if (target := self.target(node)) is None:
                continue
            if node.tag == "a":
                return True
            kind = label(node).partition("#")[0]
            for step in ("next", "prev"):
                other = getattr(node, step)
                while other is not None and not other.is_element_node:
                    other = getattr(other, step)
                if other is None or label(other).partition("#")[0] != kind:
                    continue
                if self.target(other) not in (None, target) and _shape(other) == _shape(node):
                    return True
        return False

    def target(self, element: LexborNode) -> str | None:
        """The other page that the element's first link leads to."""
        link = element if element.tag == "a" else element.css_first("a[href]")
        href = (link.attributes.get("href") or "") if link else ""
        return (
            href
            if href and not href.startswith(("#", "javascript:")) and not self.url.endswith(href)
            else None
        )


def _shape(element: LexborNode) -> tuple[str | None, bool]:
    """Cards begin alike, and all or none have a picture. The columns and rows of a grid seldom do."""
    link = element.css_first("a[href]")
    return label(link.parent) + label(link) if link and link.parent else None, element.css_first(
        "img"
    ) is not None


def _within(outer: Setting, element: LexborNode, styled: set[str]) -> Setting:
    attributes, names = element.attributes, names_of(element)
    style = attributes.get("style") or ""
    hides = "hidden" in attributes or not names.isdisjoint(known.HIDDEN_NAMES) or _HIDING_STYLE.search(style)
    is_inner = element.tag in ("header", "footer") and element.parent and element.parent.tag == "article"
    return Setting(
        (names, *outer.names[:5]),
        outer.hidden or bool(hides) or HIDDEN in styled,
        outer.struck
        or STRUCK in styled
        or element.tag in _STRUCK_TAGS
        or "line-through" in style
        or any("strike" in a for a in attributes),
        outer.in_frame or (element.tag in _FRAME_TAGS and not is_inner) or not names.isdisjoint(_FRAME_NAMES),
        outer.elsewhere or (not names.isdisjoint(known.OTHER_PRODUCT_NAMES) and "price" not in names),
    )
