"""What htmx sends with an element's request: its headers and its parameters."""

import re
from typing import Any

from selectolax.lexbor import LexborNode, SelectolaxError

from pageset.discover.markup import ancestry, json_object
from pageset.js import form_fields
from pageset.model.jsontext import as_text, dumps

_CONTROLS = ("a", "button", "form", "input", "select", "option", "textarea")


def _own(node: LexborNode, name: str) -> str | None:
    spellings = (f"hx-{name}", f"data-hx-{name}", f"hx-{name}:inherited")
    return next((value for key in spellings if (value := node.attributes.get(key))), None)


def _nearest(node: LexborNode, name: str) -> tuple[str, LexborNode] | None:
    """An inherited attribute, and the element that has it."""
    for holder in ancestry(node):
        if holder is not node and {"*", name, f"hx-{name}"} & set((_own(holder, "disinherit") or "").split()):
            break
        if value := _own(holder, name):
            return None if value == "unset" else (value, holder)
    return None


def _merged(node: LexborNode, name: str) -> dict[str, Any] | None:
    """hx-vals and hx-headers add up from every ancestor, whatever hx-disinherit says. None if they are code."""
    found: dict[str, Any] = {}
    for value in filter(None, (_own(holder, name) for holder in ancestry(node))):
        if value == "unset":
            break
        if (given := json_object(value)) is None:
            return None
        found = given | found
    return found


def _select(node: LexborNode, selector: str, holder: LexborNode) -> list[LexborNode] | None:
    """The elements that an extended selector names. None if only a browser can find them."""
    word, _, rest = selector.strip().partition(" ")
    try:
        if word == "this":
            return [holder]
        if word == "find":
            return [hit for hit in node.css(rest) if hit.mem_id != node.mem_id][:1]
        if word == "closest":
            matching = {hit.mem_id for hit in node.parser.css(rest)}
            return [above for above in ancestry(node) if above.mem_id in matching][:1]
        return None if word in ("next", "previous") else node.parser.css(selector)
    except SelectolaxError:
        return None


def is_disabled(node: LexborNode) -> bool:
    marks = ("hx-disable", "data-hx-disable", "hx-ignore")
    return any(mark in holder.attributes for holder in ancestry(node) for mark in marks)


def headers_of(node: LexborNode, page_url: str) -> dict[str, str]:
    targets = _select(node, *named) if (named := _nearest(node, "target")) else [node]
    headers = {
        "HX-Request": "true",
        "HX-Current-URL": page_url,
        "HX-Trigger": node.attributes.get("id"),
        "HX-Trigger-Name": node.attributes.get("name"),
        "HX-Target": targets[0].attributes.get("id") if targets else None,
    }
    given = {name: as_text(value) for name, value in (_merged(node, "headers") or {}).items()}
    return {name: value for name, value in headers.items() if value} | given


def _as_fields(name: str, value: Any) -> list[tuple[str, str]]:
    items = value if isinstance(value, list) else [value]
    return [(name, dumps(item) if isinstance(item, dict) else as_text(item)) for item in items]


def params_of(node: LexborNode) -> list[tuple[str, str]] | None:
    """None if they are worked out in the browser."""
    included = _select(node, *named) if (named := _nearest(node, "include")) else []
    values = _merged(node, "vals")
    if included is None or values is None:
        return None
    holders = {each.mem_id: each for each in [*([node] if node.tag in _CONTROLS else []), *included]}
    pairs = [(name, value) for name, value in form_fields(tuple(holders.values())) if name not in values]
    pairs += [pair for name, value in values.items() for pair in _as_fields(name, value)]
    wanted = (_nearest(node, "params") or ("*",))[0].strip()
    listed = re.split(r"\s*,\s*", wanted.removeprefix("not ").strip())
    if wanted in ("*", "none"):
        return pairs if wanted == "*" else []
    return [pair for pair in pairs if (pair[0] in listed) != wanted.startswith("not ")]
