"""One look at an HTML response, shared by everything that detects."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pageset.heuristics.json_walk import fragments
from pageset.model.received import Received

_DATA_NAME = re.compile(rb"data-[a-z0-9_-]{1,60}(?=\s*=)")
URL_ATTRIBUTE = re.compile(
    r"data-(?:[\w-]*[-_])?(?:\w*url|uri|src|source|href|endpoint|ajax|api|load|remote|include|fetch|fragment)"
    r"(?:-value)?"
)
_OTHER_DATA = frozenset({"data-method", "data-turbo-method", "data-post", "data-init", "data-on-load"})
# Asking for every marker costs a pass each, so a marker is asked for only if its text is in the page.
_SELECTORS = {
    "hx-": ",".join(
        f"[{prefix}hx-{verb}]"
        for prefix in ("", "data-")
        for verb in ("get", "post", "put", "patch", "delete", "action")
    ),
    "turbo-frame": "turbo-frame[src]",
    "up-defer": "[up-defer]",
    "include-fragment": "include-fragment[src]",
    "<amp-": "amp-list[src],amp-state[src]",
    "wire:": r"[wire\:init]",
    "x-data": "[x-data],[x-effect],[x-intersect],[x-intersect\\.once],[x-text*='fetch('],[x-html*='fetch(']",
    "x-init": "[x-init]",
    "@click": r"[\@click],[\@click\.prevent]",
    "onclick": "[onclick]",
    "onload": "body[onload]",
}
_MAX_NAMES = 80
_MAX_EMBEDDED = 20
_DEEPEST = 80


class Markup:
    def __init__(self, tree: LexborHTMLParser, text: str):
        self.tree = tree
        #: Bytes are put in lower case, and searched, several times as fast as text that is not ASCII.
        self.lowered = text.encode(errors="replace").lower()

    def has(self, needle: str) -> bool:
        return needle.encode() in self.lowered

    @cached_property
    def marked(self) -> list[tuple[LexborNode, dict[str, str | None]]]:
        """Scripts, links and every element that may mark an interface, in document order."""
        found = map(bytes.decode, set(_DATA_NAME.findall(self.lowered)))
        names = sorted(name for name in found if name in _OTHER_DATA or URL_ATTRIBUTE.fullmatch(name))
        selectors = ["script", "link", *(f"[{name}]" for name in names[:_MAX_NAMES])]
        selectors += [selector for needle, selector in _SELECTORS.items() if self.has(needle)]
        nodes = {node.mem_id: node for node in self.tree.css(",".join(selectors))}
        return [(node, node.attributes) for node in nodes.values()]


def ancestry(node: LexborNode | None) -> Iterator[LexborNode]:
    """An element and those around it, from the inside out."""
    for _ in range(_DEEPEST):
        if node is None or not node.is_element_node:
            return
        yield node
        node = node.parent


def boxes_around(node: LexborNode) -> list[LexborNode]:
    """The elements between a node and the body, from the inside out."""
    return [each for each in ancestry(node.parent) if each.tag not in ("body", "html")]


def form_of(node: LexborNode) -> LexborNode | None:
    """The form in which an element lies, unless that only wraps the whole page, as some programs' does."""
    return next((each for each in ancestry(node) if each.tag == "form" and not each.css_first("h1")), None)


def json_object(text: str) -> dict[str, Any] | None:
    """The object in an attribute, whose braces may be left out."""
    try:
        value = json.loads(text if text.lstrip().startswith("{") else f"{{{text}}}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def markup_of(response: Received) -> Markup | None:
    """The HTML of a page or fragment, also one inside JSON; None if there is none."""
    return response.once(_markup, holds_tree=True)


def _markup(response: Received) -> Markup | None:
    if response.is_json:
        html = "".join(islice(fragments(response.data), _MAX_EMBEDDED))
        return Markup(LexborHTMLParser(html), html) if html else None
    return Markup(response.tree, response.text) if not response.is_binary and "<" in response.text else None
