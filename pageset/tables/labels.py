"""The values that a page labels: the rows of a table of two columns, a definition list, "Label: value"."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.tables.document import Document, line, text_at, texts_in
from pageset.tables.repeats import INLINE, children, kind_of
from pageset.tables.values import text_of

_LONGEST_LABEL, _LONGEST_VALUE = 50, 600
_WITH_COLON = re.compile(r"([^\W\d][^:：]{0,39}?)\s*[:：](?!//|\d\d\b)\s*(.*)", re.DOTALL)
_CONTROLS = "select,input,button,table,dl"


class Labelled(NamedTuple):
    label: str
    value: str
    #: It holds the value, and may hold the label too.
    element: LexborNode
    #: It is one of the rows of a table or of a list.
    is_row: bool


def _pair(label: str, value: str | None, element: LexborNode, is_row: bool) -> Iterator[Labelled]:
    label = label.strip(" :：\u200e\u200f")
    if (
        value
        and len(label) <= _LONGEST_LABEL
        and len(value) <= _LONGEST_VALUE
        and re.search(r"[^\W\d]", label)
    ):
        yield Labelled(label, value, element, is_row)


def _in_rows(root: LexborNode) -> Iterator[Labelled]:
    for element in root.css("tr,dt")[:400]:
        if element.tag == "dt":
            values, node = [], element.next
            while node is not None and node.tag != "dt":
                values += [node] * (node.tag == "dd")
                node = node.next
            if values and not values[0].css_first(_CONTROLS):
                text = ", ".join(filter(None, map(text_at, values)))
                yield from _pair(line(element), text, values[0], True)
            continue
        cells = children(element)
        tags = [cell.tag for cell in cells]
        table = next((each for each in ancestry(element.parent) if each.tag == "table"), element)
        if len(tags) > 1 and set(tags) == {"th"} and len(rows := table.css("tr")) == 2:
            # A table of one row has its labels above it.
            for name, cell in zip(cells, children(rows[1]), strict=False):
                yield from _pair(line(name), text_at(cell), cell, True)
        elif tags in (["td", "td"], ["th", "td"], ["th", "td"] * 2) and not element.css_first(_CONTROLS):
            for name, cell in zip(cells[::2], cells[1::2], strict=True):
                yield from _pair(line(name), text_at(cell), cell, True)


def _in_pairs(root: LexborNode) -> Iterator[Labelled]:
    """The rows of a list that each hold two elements, of which the second is named as a value."""
    for value in root.css("li > [class*=value]:nth-child(2):last-child")[:200]:
        if value.parent and not value.parent.css_first(_CONTROLS):
            yield from _pair(line(children(value.parent)[0]), text_at(value), value, True)


def _after(start: LexborNode) -> tuple[str, LexborNode] | None:
    """What follows a label up to the end of its line, or else in the next block."""
    for node in (start, *islice(ancestry(start.parent), 2)):
        parts: list[LexborNode] = []
        while (node := node.next) is not None:  # type: ignore[assignment]
            text = node.text().strip() if node.is_element_node or node.is_text_node else ""
            is_inline = node.is_text_node or node.tag in INLINE
            if parts and (not is_inline or node.tag == "br" or _WITH_COLON.fullmatch(text)):
                break
            if not (text or parts) and node.is_element_node and (picture := node.css_first("img[alt]")):
                # As a brand's logo.
                return picture.attributes["alt"] or "", node
            if text or (parts and node.is_text_node):
                parts.append(node)
                if not is_inline:
                    break
        if parts:
            holder = parts[0] if parts[0].is_element_node and len(parts) < 3 else parts[0].parent
            if holder is None or (parts[0].is_element_node and parts[0].css_first(_CONTROLS)):
                return None
            return text_of(f"<p>{''.join(part.html or '' for part in parts)}</p>") or "", holder
    return None


def _is_listed(element: LexborNode) -> bool:
    """Whether the element, or the line that it lies in, is a list's item or has a sibling of its kind."""
    row = next((each for each in ancestry(element) if each.tag not in INLINE), element)
    siblings = children(row.parent) if row.parent else ()
    return row.tag == "li" or sum(kind_of(each) == kind_of(row) for each in siblings) > 1


def _in_text(root: LexborNode) -> Iterator[Labelled]:
    for node in islice(root.traverse(include_text=True), 20_000):
        text = node.text_content
        if not text or not (element := node.parent) or len(text) > 400 or not (text := text.strip()):
            continue
        found = _WITH_COLON.fullmatch(text) if ":" in text or "：" in text else None
        if found and len(found[1].split()) <= 5 and element.tag not in ("dt", "th", "option", "title"):
            if found[2]:
                yield from _pair(
                    " ".join(found[1].split()), " ".join(found[2].split()), element, _is_listed(element)
                )
            elif after := _after(node):
                yield from _pair(" ".join(found[1].split()), *after, _is_listed(element))
        elif len(text) <= _LONGEST_LABEL and element.tag not in ("dt", "th", "td", "a", "option"):
            # A label without a colon is known by its name, and by a value beside it and nothing else.
            is_label = element.tag == "label" or re.search(
                r"label|\bkey\b|-key", element.attributes.get("class") or ""
            )
            row = element.parent
            parts = (
                list(islice(texts_in(row), 6)) if is_label and row and not row.css_first(_CONTROLS) else []
            )
            after = _after(node) if 1 < len(parts) < 6 and parts[0][0] == text else None
            # Above values with labels of their own, it only names their group.
            if row and after and not _WITH_COLON.fullmatch(after[0]):
                yield from _pair(text, *after, _is_listed(row))


def labelled_in(document: Document, roots: Sequence[LexborNode] | None = None) -> list[Labelled]:
    """Those that belong to what the page is about or, given `roots`, all in those elements."""
    tops = list(filter(None, [document.tree.body])) if roots is None else roots
    found: dict[tuple[str, str], Labelled] = {}
    for each in (each for search in (_in_rows, _in_text, _in_pairs) for top in tops for each in search(top)):
        if each[:2] not in found and (roots or document.is_own(_holder(each.element))):
            found[each.label, each.value] = each
    return list(found.values())


def _holder(element: LexborNode) -> LexborNode:
    """A value may be a link, as a brand is, and a row of such values is no row of cards."""
    holder = element.parent or element if element.tag == "a" else element
    is_cell = holder.tag in ("li", "td", "dd", "span") and len(line(holder)) < 100
    return holder.parent or holder if is_cell else holder
