"""The page's own data: what its head says, its structured data, and the state that it carries inline."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborNode

from pageset.model.devalue import unflattened
from pageset.model.flight import pushed
from pageset.model.received import Received
from pageset.model.response import Response

_MAX_ITEM_DEPTH = 12
_LONGEST_MENDED = 200_000
_CDATA = re.compile(r"(?://|/\*)?[ \t]*(?:<!\[CDATA\[|\]\]>(?=[\s*/]*$))(?:[ \t]*\*/)?")
_URL_PROPERTIES = {"a": "href", "area": "href", "link": "href", "object": "data"} | dict.fromkeys(
    ("audio", "embed", "iframe", "img", "source", "track", "video"), "src"
)
_VALUE_PROPERTIES = {"data": "value", "meter": "value", "time": "datetime"}
_OPEN_GRAPH = ("og:", "product:", "article:", "book:", "music:", "video:", "profile:")


def page_data(reply: Received | Response, *, with_state: bool = True) -> dict[str, Any]:
    head: dict[str, str] = {}
    graph: dict[str, Any] = {}
    linked: list[Any] = []
    state: dict[str, Any] = {}
    items: list[LexborNode] = []
    for node in reply.tree.css("title,meta,link,base,script,[itemscope]"):
        tag, attributes = node.tag, node.attributes
        if "itemscope" in attributes and "itemprop" not in attributes:
            items += [node] * (not items or items[-1].mem_id != node.mem_id)
        if tag == "title" and node.parent and node.parent.tag != "svg":
            head.setdefault("title", " ".join(node.text().split()))
        elif tag == "meta" and (content := (attributes.get("content") or "").strip()):
            name = (attributes.get("property") or attributes.get("name") or "").lower()
            if name == "description":
                head.setdefault(name, content)
            elif name.startswith(_OPEN_GRAPH):
                _add_property(graph, name.removeprefix("og:"), content)
        elif tag == "base" or (tag == "link" and (attributes.get("rel") or "").lower() == "canonical"):
            head.setdefault(tag, attributes.get("href") or "")
        elif tag == "script":
            _read_json_script(node, attributes, linked, state)
    base = _absolute(reply.url, head.get("base", ""))
    data: dict[str, Any] = {
        "title": head.get("title"),
        "description": head.get("description"),
        "canonical": head.get("link") and _absolute(base, head["link"]),
        "openGraph": graph,
        "jsonLd": linked,
        "microdata": [_item(node, base) for node in items],
    }
    if with_state:
        assigned = {name: value for name, value in reply.js().items() if value not in (None, [], {})}
        data["state"] = assigned | state
        data["flight"] = "__next_f" in reply.text and pushed(node.text() for node in reply.tree.css("script"))
    return {key: value for key, value in data.items() if value}


def _absolute(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference.strip())
    except ValueError:
        return reference


def _json(text: str) -> Any:
    text = text.strip().removeprefix("<!--").removesuffix("-->").strip().removesuffix(";")
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _mended(text: str) -> Any:
    """JSON-LD as templates mangle it: in CDATA, escaped as HTML, with comments, stray commas or stray quotes."""
    from json_repair import repair_json

    text = _CDATA.sub("", text).strip()
    text = text if '"' in text else html.unescape(text)
    if (value := _json(text)) or len(text) > _LONGEST_MENDED:
        return value
    try:
        value = repair_json(text, return_objects=True, skip_json_loads=True)
    except (ValueError, RecursionError):
        return None
    found = value if isinstance(value, list) else [value]
    return [one for one in found if isinstance(one, dict) and any(key.startswith("@") for key in one)]


def _add_property(graph: dict[str, Any], name: str, content: str) -> None:
    """The first of a name stays a string. If there are several, the plural has them all: `image` and `images`."""
    first = graph.setdefault(name, content)
    if first != content and not name.startswith(("image:", "video:", "audio:")):
        several = graph.setdefault(f"{name}s", [first])
        if isinstance(several, list) and content not in several:
            several.append(content)


def _read_json_script(
    node: LexborNode, attributes: dict[str, str | None], linked: list[Any], state: dict[str, Any]
) -> None:
    kind = (attributes.get("type") or "").partition(";")[0].strip().lower()
    if not kind.endswith("json"):
        return
    if not (value := _json(node.text()) or (kind == "application/ld+json" and _mended(node.text()))):
        return
    if kind == "application/ld+json":
        linked += value if isinstance(value, list) else [value]
    elif "data-sveltekit-fetched" in attributes and isinstance(value, dict):
        state[attributes.get("data-url") or "sveltekit"] = _json(str(value.get("body"))) or value.get("body")
    else:
        named = attributes.get("id") or next(
            (name for name in attributes if name.startswith("data-")), "json"
        )
        value = unflattened(value) if named == "__NUXT_DATA__" or "data-nuxt-data" in attributes else value
        state[named if named not in state else f"{named}_{len(state) + 1}"] = value


def _properties(item: LexborNode) -> Iterator[LexborNode]:
    """The elements that are properties of this item, and not of one inside it."""
    stack = list(item.iter())[::-1]
    while stack:
        node = stack.pop()
        attributes = node.attributes if node.is_element_node else {}
        if attributes.get("itemprop"):
            yield node
        if "itemscope" not in attributes:
            stack += list(node.iter())[::-1]


def _item(item: LexborNode, base: str, depth: int = 0) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for node in _properties(item) if depth < _MAX_ITEM_DEPTH else ():
        attributes, tag = node.attributes, node.tag or ""
        value: Any
        if "itemscope" in attributes:
            value = _item(node, base, depth + 1)
        elif "content" in attributes:
            value = attributes["content"] or ""
        elif tag in _URL_PROPERTIES:
            value = _absolute(base, attributes.get(_URL_PROPERTIES[tag]) or "")
        else:
            value = attributes.get(_VALUE_PROPERTIES.get(tag, "")) or " ".join(node.text().split())
        # Each further name would copy a nested item whole.
        for name in (attributes["itemprop"] or "").split()[: 1 if isinstance(value, dict) else None]:
            values.setdefault(name, []).append(value)
    kind = {"@type": item.attributes["itemtype"]} if item.attributes.get("itemtype") else {}
    return kind | {name: found[0] if len(found) == 1 else found for name, found in values.items()}
