"""A place in a set where a value stands, said so that it holds for the other pages of the layout."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.json_walk import Path, leaves, value_at
from pageset.heuristics.money import price_of
from pageset.tables.document import Document, label, selector_of, text_at, texts_in
from pageset.tables.page import Page
from pageset.tables.values import text_of

#: The kinds of place, from the one that best follows a value that moves. A position is a selector that counts siblings.
LABEL, NAMED, JSON, SHAPE, AFTER, POSITION = KINDS = "label", "named", "json", "shape", "after", "position"
_ATTRIBUTES = re.compile(r"content|title|datetime|value|href|src|alt|data-[\w-]+")
_NUMBER = r"\d(?:[\d.,]*\d)?"
_MOST = 12

#: For a text or a number on the page: the patterns and scales that make the wanted value of it.
Fit = Callable[[Any], list[tuple[str, int]]]


class Place(NamedTuple):
    """`Place("data.offer", JSON, ("kp",), scale=2)` is the key `kp` of the reply `offer`, in hundredths."""

    #: `html` for the page, `data.NAME` for a reply, or a part of the page's data such as `jsonLd`.
    origin: str
    kind: str
    #: A label, a CSS selector, or a path into JSON. For AFTER, the text before the value and the value's tag.
    where: Any
    attribute: str = ""
    #: Its first group is the value. Of several elements, the first that it fits is taken.
    pattern: str = ""
    scale: int = 0
    #: For a label, the selector of the block that it counts in.
    within: str = ""

    def __str__(self) -> str:
        if self.kind == JSON:
            where = ".".join(f"[{s[0]}={s[1]}]" if isinstance(s, tuple) else str(s) for s in self.where)
        else:
            where = {LABEL: f'"{self.where}"', AFTER: f'after "{self.where[0]}"'}.get(self.kind, self.where)
        return f"{self.origin} {self.within} {where}".replace("  ", " ") + (
            f"::attr({self.attribute})" if self.attribute else ""
        )

    def elements(self, page: Page) -> Iterator[LexborNode]:
        if document := page.document_of(self.origin):
            found = _after(document, *self.where) if self.kind == AFTER else document.tree.css(self.where)
            is_exact = self.attribute or self.kind == POSITION
            yield from (
                e for e in found if self._is_within(e) and (is_exact or not document.setting(e).elsewhere)
            )

    def _is_within(self, element: LexborNode) -> bool:
        return not self.within or any(label(each) == self.within for each in ancestry(element.parent))

    def _found(self, page: Page) -> Iterable[Any]:
        if self.kind == JSON:
            return (value_at(value, self.where) for origin, value in json_in(page) if origin == self.origin)
        if self.kind == LABEL:
            pairs = page.labelled(self.origin) if page.document_of(self.origin) else ()
            return (
                each.value for each in pairs if each.label == self.where and self._is_within(each.element)
            )
        return (
            e.attributes.get(self.attribute) if self.attribute else text_at(e) for e in self.elements(page)
        )

    def values(self, page: Page, *, objects: bool = False) -> Iterator[Any]:
        for value in self._found(page):
            if self.pattern and isinstance(value, str):
                value = (found := re.search(self.pattern, text_of(value) or "")) and found[1]
            if value not in (None, "") and (objects or not isinstance(value, dict)):
                yield (price_of(value) or 0) / 10**self.scale if self.scale else value

    def read(self, page: Page, *, objects: bool = False) -> Any:
        return next(self.values(page, objects=objects), None)


def json_in(page: Page) -> Iterator[tuple[str, Any]]:
    yield from ((f"data.{name}", reply) for name, reply in page.replies())
    yield from (
        (key, page.described[key])
        for key in ("jsonLd", "microdata", "state", "flight")
        if key in page.described
    )


def _after(document: Document, before: str, tag: str) -> Iterator[LexborNode]:
    texts = texts_in(document.tree.body) if document.tree.body else iter(())
    for text, _ in texts:
        if text == before and (following := next(texts, None)):
            yield from islice((each for each in ancestry(following[1]) if each.tag == tag), 1)


def by_names(path: Path, root: Any) -> Path:
    """A row of a list is found by its name where it has one, since its index may differ from page to page."""
    steps: list[Any] = []
    for depth, step in enumerate(path):
        row = value_at(root, path[: depth + 1])
        keys = (
            ("@type", "name", "label", "key", "code")
            if isinstance(step, int) and isinstance(row, dict)
            else ()
        )
        key = next(
            (key for key in keys if isinstance(row.get(key), str) and (key,) != path[depth + 1 :]), None
        )
        steps.append((key, row[key]) if key else step)
    return tuple(steps)


def _selectors(document: Document, element: LexborNode) -> Iterator[tuple[str, str]]:
    """Those that find this element alone by names, those that find it among others, and its position."""
    own, marks = label(element), element.attributes
    named = [
        f'[{key}="{marks[key]}"]' for key in ("itemprop", "data-testid", "name", "property") if marks.get(key)
    ]
    named = [each for each in named if re.fullmatch(r'\[[\w-]+="[\w :.-]+"\]', each)] + [own] * (
        own != element.tag
    )
    above = [label(each) for each in islice(ancestry(element.parent), 5) if label(each) != each.tag][:3]
    icon = element.css_first("i[class]")
    classes = (icon.attributes.get("class") or "").split() if icon else []
    marked = [f"{own}:has(> i.{name})" for name in classes if re.fullmatch(r"[a-z][\w-]*", name)]
    for selector in (*named, *marked, *(f"{each} {own}" for each in above), own):
        if len(found := document.tree.css(selector)) == 1:
            yield NAMED, selector
        elif found:
            yield SHAPE, selector
    yield POSITION, selector_of(element)


def _at(
    page: Page, origin: str, element: LexborNode, fits: list[tuple[str, int]], fit: Fit
) -> Iterator[Place]:
    document = page.documents[origin]
    near = {each.mem_id for each in islice(ancestry(element), 4)}
    blocks = ["", *islice((label(each) for each in ancestry(element.parent) if label(each) != each.tag), 2)]
    for pair in page.labelled(origin):
        if pair.element.mem_id in near or (pair.element.parent or element).mem_id == element.mem_id:
            yield from (Place(origin, LABEL, pair.label, "", *e, b) for e in fit(pair.value) for b in blocks)
    for kind, selector in _selectors(document, element):
        # Among like elements, only a pattern with words of its own can tell the right one.
        usable = (
            each for each in fits if kind != SHAPE or re.search(r"(?<!\\)[^\W\d]|[$£€%]\B", each[0][:-1])
        )
        yield from (Place(origin, kind, selector, "", *each) for each in usable)
    inside, before = {each.mem_id for each in element.traverse()}, ""
    for text, parent in texts_in(document.tree.body or element):
        if parent.mem_id in inside:
            break
        before = text
    if len(before) < 40 and re.search(r"[^\W\d]", before):
        yield from (Place(origin, AFTER, (before, element.tag), "", *e, b) for e in fits for b in blocks)


def places_of(page: Page, fit: Fit) -> Iterator[list[Place]]:
    """For each spot in the set that holds a value, the ways to say where that is."""
    for origin, root in json_in(page):
        found = ((path, fits) for path, value in leaves(root) if (fits := fit(value)))
        for path, fits in islice(found, _MOST):
            paths = dict.fromkeys((by_names(path, root), path))
            yield [Place(origin, JSON, each, "", *how) for each in paths for how in fits]
    for origin, document in page.documents.items():
        elements = [each for each in (document.tree.root or document.tree).css("*") if each.tag != "title"]
        holders = [
            e
            for e in elements
            if e.text(deep=False).strip() or (len(e.text()) < 2000 and e.child is not None)
        ]
        fitting = [(each, fits) for each in holders if (fits := fit(text_at(each) or ""))]
        outer = {each.mem_id for element, _ in fitting for each in ancestry(element.parent)}
        own = (
            each for each in fitting if each[0].mem_id not in outer and each[0].tag not in ("html", "head")
        )
        for element, fits in sorted(own, key=lambda each: not document.is_own(each[0]))[:_MOST]:
            yield list(_at(page, origin, element, fits, fit))
        marked = (
            (element, key, fits)
            for element in elements
            for key, value in element.attributes.items()
            if value and _ATTRIBUTES.fullmatch(key) and (fits := fit(value))
        )
        for element, key, fits in islice(marked, _MOST):
            selectors = [(NAMED, f"[{key}]")] * key.startswith("data-") + list(_selectors(document, element))
            yield [
                Place(origin, kind, each, key, *how)
                for kind, each in selectors
                if kind != SHAPE
                for how in fits
            ]


def _loosely(text: str) -> str:
    """A pattern for this text with any numbers, and with or without a plural."""
    pattern = _NUMBER.join(map(re.escape, re.split(_NUMBER, text))).replace("\\ ", " ")
    return (
        re.sub(r"(?<=[a-z]{3})(?<!s)s?\b", "s?", pattern)
        if re.search(r"\d", text) or len(text) < 20
        else pattern
    )


def patterns_for(wanted: str, text: str) -> list[str]:
    """The patterns that cut `wanted` out of `text` and may cut its like out of another, the safest first."""
    edges = r"(?<![^\W\x80-\U0010ffff])(?<!\d[.,])", r"(?![^\W\x80-\U0010ffff]|[.,]\d)"
    if not (found := re.search(re.escape(wanted).join(edges), text)):
        return []
    before, after = text[: found.start()], text[found.end() :]
    has_figures = re.search(r"\d", wanted) and len(re.sub(r"[\d\W]", "", wanted)) <= 8
    cores = [_loosely(wanted)] * bool(has_figures) + [".+?"]
    if not before and not after:
        return ["", *(f"^({core})$" for core in cores[:-1])]
    lefts = [f"^{_loosely(before)}"] * (len(before) < 40) + [
        _loosely(each[0]) for pattern in (r"\S+\s*$", r"[^\w\s]\s*$") if (each := re.search(pattern, before))
    ]
    rights = [f"{_loosely(after)}$"] * (len(after) < 40) + [
        _loosely(each[0]) for pattern in (r"\s*\S+", r"\s*[^\w\s]") if (each := re.match(pattern, after))
    ]
    # A value may also stand alone, where this one had an addition.
    rights += [f"(?:{rights[-1]}|$)"] * bool(after and rights and not re.match(r"\s*\w", after))
    tried = sorted(
        (f"{left}({core}){right}" for core in cores for left in lefts for right in rights), key=len
    )
    for core in cores[:-1]:
        tried += [*(f"({core}){right}" for right in rights), *(f"{left}({core})" for left in lefts)]
        # A number alone could be any number, unless it has a unit or no word stands beside it.
        tried += [f"({core})"] * bool(
            re.search(r"[^\d.,]", wanted) or not re.search(r"[^\W\d]", before + after)
        )
    return [each for each in dict.fromkeys(tried) if (cut := re.search(each, text)) and cut[1] == wanted]
