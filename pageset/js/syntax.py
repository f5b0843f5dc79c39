"""Parsing with tree-sitter, and the literals of the tree as Python values."""

from __future__ import annotations

import json
import re
import time
from typing import Any

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from pageset.js.values import tidy

PARSE_SECONDS = 5.0
# The clock is looked at after each piece.
_PIECE = 512
NOT_DATA: Any = object()
FUNCTIONS = frozenset(
    {
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    }
)
_LANGUAGE = Language(tree_sitter_javascript.language())
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.DOTALL)
_SHORT_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_MINIFIED_BOOLEANS = {b"!0": True, b"!1": False}


def parse(source: bytes) -> Node | None:
    """The root of the tree, or None if that takes too long, as a few kilobytes of broken code can."""
    if len(source) <= _PIECE:
        return Parser(_LANGUAGE).parse(source).root_node
    cut, deadline = False, time.thread_time() + PARSE_SECONDS

    def read(offset: int, _: object) -> bytes:
        nonlocal cut
        cut = cut or time.thread_time() > deadline
        return b"" if cut else source[offset : offset + _PIECE]

    tree = Parser(_LANGUAGE).parse(read)
    # That tree would call `read` for each node's text. Parsing from it again reuses its nodes.
    return None if cut else Parser(_LANGUAGE).parse(source, tree).root_node


def kind_name(kind: int) -> str | None:
    return _LANGUAGE.node_kind_for_id(kind)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra] if node else []


def has_token(node: Node, token: str) -> bool:
    return any(child.type == token for child in node.children)


def is_async(function: Node) -> bool:
    if function.type == "method_definition":
        return has_token(function, "async")
    return (first := function.child(0)) is not None and first.type == "async"


def unescape(text: str) -> str:
    if "\\" not in text:
        return text

    def one(found: re.Match[str]) -> str:
        if found[4] is None:
            return chr(min(int(found[1] or found[2] or found[3], 16), 0x10FFFF))
        return "" if found[4] in ("\n", "\r\n", "\r") else _SHORT_ESCAPES.get(found[4], found[4])

    # The round trip joins surrogate pairs.
    return _ESCAPE.sub(one, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def number_of(text: str) -> float:
    text = text.replace("_", "").removesuffix("n")
    try:
        return tidy(int(text, 0))
    except (ValueError, OverflowError):
        return tidy(float(text)) if text[:2].lower() not in ("0x", "0o", "0b") else float("inf")


def key_of(node: Node) -> str:
    """The name of a property that is not computed."""
    return unescape(text_of(node)[1:-1]) if node.type == "string" else text_of(node)


def json_data(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return NOT_DATA


def data_of(node: Node, depth: int = 0) -> Any:
    """The value of a literal made of data alone, else NOT_DATA."""
    kind = node.type
    if kind == "string":
        return unescape(text_of(node)[1:-1])
    if kind == "number":
        return number_of(text_of(node))
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if kind == "template_string":
        plain = all(part.type != "template_substitution" for part in node.named_children)
        return unescape(text_of(node)[1:-1]) if plain else NOT_DATA
    if kind == "unary_expression" and node.end_byte - node.start_byte < 24:
        text = node.text or b""
        if text[:1] == b"-" and node.children[-1].type == "number":
            return -number_of(text_of(node.children[-1]))
        return _MINIFIED_BOOLEANS.get(text, NOT_DATA)
    if kind not in ("object", "array") or depth > 60:
        return NOT_DATA
    if depth == 0 and (value := json_data(text_of(node))) is not NOT_DATA:
        return value
    found: dict[Any, Any] = {}
    for index, child in enumerate(parts(node)):
        key: Any = index
        if kind == "object":
            pair = parts(child)
            if child.type != "pair" or len(pair) != 2 or pair[0].type == "computed_property_name":
                return NOT_DATA
            key, child = key_of(pair[0]), pair[1]
        found[key] = data_of(child, depth + 1)
        if found[key] is NOT_DATA:
            return NOT_DATA
    return found if kind == "object" else list(found.values())
