"""The places in a page's tags and scripts that hold values, each with its selector."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pageset.heuristics.json_walk import PLAIN_KEY, expression, keys_of, last_key
from pageset.model.devalue import unflattened
from pageset.model.errors import BadReply
from pageset.model.jsontext import JsonPath, flatten, parse_payload
from pageset.model.received import Received

_WORD = re.compile(r"[A-Za-z_][A-Za-z_-]*")
# A plain word in one of these names a part of the layout, which is the same on every page.
_LAYOUT = ("id", "class", "name", "for", "rel", "type", "role", "slot", "property", "itemprop", "data-testid")
ID_NAME = re.compile(r"id$|sku|slug|handle|code|key|token|csrf|nonce|product|item|asin", re.IGNORECASE)
_SETTING = re.compile(
    r"p|pn|n|v|(?:page|per)_?(?:no|num|number|size|index|page)?|size|limit|count|offset|start|ver(?:sion)?|"
    r"sort\w*|order|type|format|score|qty|quantity",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Origin:
    """A place that holds a value: a selector on the page or on its URL."""

    value: str
    name: str
    selector: dict[str, Any] | None = None
    #: Part of the page's own URL, so it surely differs between pages.
    in_url: bool = False


def _leaves(value: Any) -> Iterator[tuple[JsonPath, str]]:
    """Every string and integer in a JSON value whose path can be written plainly."""
    for path, leaf in flatten(value):
        if type(leaf) in (str, int) and leaf != "" and all(map(PLAIN_KEY.fullmatch, map(str, keys_of(path)))):
            yield path, str(leaf)


def element_selector(response: Received, node: Any, attribute: str, own: str = "") -> str | None:
    """A selector free of this page's own ids, and of the path step `own`, whose first match is `node`."""
    attributes, tag = node.attributes, node.tag
    # The parser takes any bytes for a name, and a selector does not.
    if not all(re.fullmatch(r"[a-z][a-z0-9_-]*", name) for name in (tag, attribute)):
        return None
    choices = [f"#{name}" for name in [attributes.get("id")] if name and _WORD.fullmatch(name)]
    choices += [
        f'{tag}[{key}="{text}"]'
        for key in ("name", "property", "itemprop", "rel", *["type"] * (tag == "link"))
        if (text := attributes.get(key)) and re.fullmatch(r"[A-Za-z:_/+-]+", text)
    ]
    classes = [name for name in (attributes.get("class") or "").split() if _WORD.fullmatch(name)]
    choices += [f"{tag}.{name}[{attribute}]" for name in classes]
    value = attributes.get(attribute) or ""
    if folder := re.match(r"[A-Za-z_./-]+[/?]", value.partition(own)[0] if own else value):
        choices.insert(
            len(choices) if choices[:1] and choices[0][0] == "#" else 0, f'{tag}[{attribute}^="{folder[0]}"]'
        )
    for choice in [*choices, f"{tag}[{attribute}]"]:
        if (first := response.tree.css_first(choice)) and first.mem_id == node.mem_id:
            return choice
    return None


def _tag_origins(page: Received, wanted: str) -> Iterator[Origin]:
    """Attributes and texts that hold some part of `wanted`, and all that JSON in attributes holds."""
    for node in page.tree.css("*"):
        if not _WORD.fullmatch(node.tag or ""):
            continue
        for attribute, text in node.attributes.items():
            if not text or not _WORD.fullmatch(attribute) or (attribute in _LAYOUT and _WORD.fullmatch(text)):
                continue
            if text.lstrip("./") in wanted and (css := element_selector(page, node, attribute)):
                label = node.attributes.get("name") or node.attributes.get("id") or attribute
                name = label if attribute in ("content", "value") else attribute.removeprefix("data-")
                yield Origin(text, name, {"css": f"{css}::attr({attribute})"})
            if text[0] == "{" and (css := element_selector(page, node, attribute)):
                yield from _json_origins(text, f"{css}::attr({attribute})")
        naming = next((key for key in ("id", "itemprop", "class") if node.attributes.get(key)), None)
        if naming and node.tag != "script":
            text = node.text(deep=False).strip()
            if text and text in wanted and (css := element_selector(page, node, naming)):
                name = (node.attributes[naming] or "").strip().partition(" ")[0]
                yield Origin(text, name, {"css": f"{css.removesuffix('[class]')}::text"})


def json_blocks(page: Received) -> Iterator[tuple[JsonPath, Any, dict[str, Any]]]:
    """Each value in the page's JSON scripts, with its path and its selector."""
    for node in page.tree.css("script[type*=json]"):
        if css := element_selector(page, node, "type"):
            with suppress(BadReply):
                for path, value, picking in _picks(parse_payload(node.text()), is_nuxts(node)):
                    yield path, value, {"css": f"{css}::text", "then": {"json": picking}}


def is_nuxts(script: Any) -> bool:
    return script.attributes.get("id") == "__NUXT_DATA__" or "data-nuxt-data" in script.attributes


def _picks(data: Any, is_flattened: bool) -> Iterator[tuple[JsonPath, Any, str]]:
    for path, value in flatten(unflattened(data) if is_flattened else data):
        if not is_flattened:
            yield path, value, expression(path)
        elif len(path) > 2 and path[0] == "data":
            yield path, value, f"devalue(@).{expression(path)}"
            # The key of a page's own data often holds its id.
            yield path, value, f"values(devalue(@).data)[*]{expression(('_', *path[2:]))[1:]} | [0]"
        elif path and isinstance(path[0], str):
            yield path, value, f"devalue(@).{expression(path)}"


def _json_origins(text: str, css: str) -> Iterator[Origin]:
    with suppress(BadReply):
        for path, value in _leaves(parse_payload(text)):
            yield Origin(value, last_key(path), {"css": css, "then": {"json": expression(path)}})


def page_origins(page: Received, urls: list[str]) -> list[Origin]:
    """Where the page holds values, the most trustworthy first. `urls` are those to be explained."""
    scripts = [Origin(text, last_key(path), {"js": expression(path)}) for path, text in _leaves(page.js())]
    tags = _tag_origins(page, " ".join([*urls, *map(unquote, urls)]))
    blocks = [
        Origin(str(value), last_key(path), selector)
        for path, value, selector in json_blocks(page)
        if type(value) in (str, int) and value != ""
    ]
    return [*scripts, *tags, *blocks]


def alike(one: str, other: str) -> bool:
    one, other = (re.sub(r"[\W_]|s$", "", name.lower()) for name in (one, other))
    return len(min(one, other, key=len)) > 1 and (one in other or other in one)


def best_origin(value: str, label: str, origins: list[Origin]) -> Origin | None:
    """Where `value`, sent under the name `label`, came from. None if it is more likely a constant."""
    equal = [origin for origin in origins if origin.value == value]
    if _SETTING.fullmatch(label) and len(value) < 4:
        return None
    if named := [origin for origin in equal if alike(origin.name, label) and origin.name != value]:
        return max(named, key=lambda origin: len(origin.name) > 2)
    if likely := [origin for origin in equal if origin.in_url or ID_NAME.search(origin.name)]:
        return likely[0]
    return equal[0] if equal and len(value) > 3 and re.search(r"\d", value) else None
