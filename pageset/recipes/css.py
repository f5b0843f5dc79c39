"""CSS selectors with parsel's meaning, run on the page's selectolax tree wherever that gives the same."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NAME = r"[A-Za-z_][\w-]*"
_SIMPLE = rf"""[.#]{_NAME}|\[{_NAME}(?:[~^$*|]?=(?:{_NAME}|"[^"\\]+"|'[^'\\]+'))?\]"""
_POSITION = r":(?:first|last)-child|:nth-(?:child|of-type)\(\d+\)"
_QUALIFIER = rf"(?:{_SIMPLE}|{_POSITION}|:not\((?:{_SIMPLE})\))"
_COMPOUND = rf"(?:(?:{_NAME}|\*){_QUALIFIER}*|{_QUALIFIER}+)"
_STEP = re.compile(rf"\s*(>?)\s*({_COMPOUND})")
_PLAIN = re.compile(
    rf"(?P<elements>{_COMPOUND}(?:(?:\s*>\s*|\s+){_COMPOUND})*)?"
    rf"(?:(?P<space>\s*)::text|::attr\((?P<attribute>[a-z_][a-z0-9_-]*)\))?"
)
# An HTML5 parser adds <tbody> and hides what is in <template>; parsel's does neither.
_OTHER_TREE = re.compile(r"(?<!tbody)(?<!thead)>tr\b|(?<![\w.#-])template\b|\*::")


class PlainCss:
    """Tags, classes, ids, attributes and positions, joined by spaces or `>`, then `::text` or `::attr()`."""

    def __init__(self, shape: re.Match[str]) -> None:
        self._elements = shape["elements"]
        self._steps: list[tuple[str, str]] = _STEP.findall(self._elements or "")
        self._attribute = shape["attribute"]
        self._text = shape["space"] is not None
        self._deep = bool(shape["space"]) or not self._elements

    @classmethod
    def compile(cls, query: str) -> "PlainCss | None":
        """None for a selector that needs parsel."""
        shape = _PLAIN.fullmatch(query.strip())
        return cls(shape) if shape and not _OTHER_TREE.search(re.sub(r"\s*>\s*", ">", query)) else None

    def select(self, root: LexborHTMLParser | LexborNode) -> Iterable[LexborNode | str]:
        if not self._elements:
            nodes = [root] if self._text and isinstance(root, LexborNode) else root.css("*")
        else:
            nodes = root.css(self._elements)
            if nodes and len(self._steps) > 1 and isinstance(root, LexborNode):
                inside = self._matched_within(root)
                nodes = [node for node in nodes if node.mem_id in inside]
        if name := self._attribute:
            return (node.attrs.get(name) or "" for node in nodes if name in node.attrs)
        return self._texts(nodes) if self._text else nodes

    def _matched_within(self, root: LexborNode) -> set[int]:
        """selectolax lets `div a` use a div above the row; parsel looks only inside it."""
        found = {node.mem_id: node for node in root.css(self._steps[0][1])}
        for child_only, compound in self._steps[1:]:
            found = {
                node.mem_id: node
                for key, above in found.items()
                for node in above.css(compound)
                if node.mem_id != key and (not child_only or (node.parent and node.parent.mem_id == key))
            }
        return set(found)

    def _texts(self, nodes: list[LexborNode]) -> Iterator[str]:
        """Text nodes in document order, each once, also where one match holds another."""
        matched = {node.mem_id for node in nodes}
        visited: set[int] = set()
        for top in nodes:
            if top.mem_id in visited:
                continue
            for node in top.traverse(include_text=True):
                if not node.is_text_node:
                    visited.add(node.mem_id)
                elif self._deep or (node.parent and node.parent.mem_id in matched):
                    yield node.text_content or ""
