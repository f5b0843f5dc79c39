"""Scripts, parsed once each.

Inline scripts of one site usually differ in their literals alone. Those share one Script, whose `slots` are
the literals seen to vary, so that one trace serves them all and a new one is rarely even parsed.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import LRUCache, cached
from tree_sitter import Node

from pageset.js.bundles import IN_COMPONENTS, Bundled, bundled_in, unread_framework
from pageset.js.inline_data import MARK, as_json, with_data, without_data
from pageset.js.syntax import NOT_DATA, PARSE_SECONDS, data_of, json_data, key_of, parse, parts

MAX_BYTES = 2_000_000
# A tree takes some forty times its source, and data about ten times.
_SOURCE_KEPT = 1_000_000
_DATA_KEPT = 3_000_000
_LEAST_WEIGHT = 1000
_LONG = 4000
_LEAST_BUNDLE = 30_000
_MAX_FAMILY_NODES = 30_000
_LITERALS = frozenset({"string", "number", "object", "array", "template_string", "true", "false", "null"})
_MARK = MARK.encode()
_serials = itertools.count()


@dataclass(eq=False)
class Script:
    root: Node | None
    problem: str | None = None
    #: The index among a page's values, by the byte range of each varying literal.
    slots: dict[tuple[int, int], int] = field(default_factory=dict)
    bundled: Bundled = field(default_factory=Bundled)
    #: What tells it from other scripts, also after it has left the cache and been parsed again.
    serial: Hashable = field(default_factory=lambda: next(_serials))
    #: Where the grammar took `await(…)` for a call of a function named await.
    awaits: set[int] = field(default_factory=set)
    hoisted: dict[int, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Unit:
    """A script as one page uses it. `position` finds its slot values among the page's."""

    script: Script
    name: str
    url: str | None = None
    position: int = 0


def fingerprint(text: str) -> Hashable:
    """Stands for a text in a key, which then does not keep it in memory."""
    return len(text), hash(text)


def _weight(script: Script) -> int:
    return _LEAST_WEIGHT + (script.root.end_byte if script.root else 0)


@cached(LRUCache(MAX_BYTES + _SOURCE_KEPT, _weight), fingerprint, threading.Lock())
def parsed(text: str) -> Script:
    script = _parsed(text.encode(errors="replace"))
    script.serial = fingerprint(text)
    return script


def _parsed(source: bytes) -> Script:
    if len(source) > MAX_BYTES:
        return Script(None, f"it is larger than {MAX_BYTES // 1_000_000} MB")
    if len(source) > _LEAST_BUNDLE and (framework := unread_framework(source)):
        return Script(None, IN_COMPONENTS.format(framework))
    root = parse(source)
    if root is None:
        return Script(None, f"parsing it took more than {PARSE_SECONDS:g} s")
    return Script(root, bundled=bundled_in(root, source))


@cached(LRUCache(1000), fingerprint, threading.Lock())
def imports(text: str) -> tuple[str, ...]:
    """What a module imports statically."""
    if "import" not in text and "export" not in text:
        return ()
    statements = (n for n in parts(parsed(text).root) if n.type in ("import_statement", "export_statement"))
    return tuple(key_of(source) for n in statements if (source := n.child_by_field_name("source")))


@dataclass(eq=False)
class _Family:
    """Scripts that are the same outside their literals."""

    shape: tuple[bytes, ...]
    first: Script
    source: bytes
    spans: list[tuple[int, int]]
    script: Script
    varying: list[int] = field(default_factory=list)
    between: list[str] = field(default_factory=list)

    def admit(self, literals: list[bytes]) -> None:
        differing = {
            index
            for index, (start, end) in enumerate(self.spans)
            if self.source[start:end] != literals[index] or _MARK in literals[index]
        }
        if differing <= set(self.varying):
            return
        self.varying = sorted({*self.varying, *differing})
        spans = [self.spans[index] for index in self.varying]
        slots = {span: index for index, span in enumerate(spans)}
        self.script = Script(self.first.root, slots=slots, bundled=self.first.bundled)
        self.between = [piece.decode() for piece in _around(self.source, spans)]

    def match(self, text: str) -> list[Any] | None:
        """The slot values of `text`, found without parsing it."""
        head, *middle, tail = self.between
        if not (text.startswith(head) and text.endswith(tail)):
            return None
        at, stop, pieces = len(head), len(text) - len(tail), []
        for piece in middle:
            end = text.find(piece, at, stop)
            if end < 0:
                return None
            pieces.append(text[at:end])
            at = end + len(piece)
        values = [_literal(piece) for piece in (*pieces, text[at:stop])]
        return None if any(value is NOT_DATA for value in values) else values


def _around(source: bytes, spans: list[tuple[int, int]]) -> list[bytes]:
    edges = [0, *itertools.chain.from_iterable(spans), len(source)]
    return [source[edges[index] : edges[index + 1]] for index in range(0, len(edges), 2)]


def read_literal(text: str) -> Any:
    """The value of an expression made of data alone, else None."""
    return None if (value := _literal(text, MAX_BYTES)) is NOT_DATA else value


def _literal(text: str, longest: int = 20_000) -> Any:
    if (value := json_data(text)) is not NOT_DATA or len(text) > longest:
        return value
    root = parse(f"[{text}]".encode(errors="replace"))
    if root is None or root.has_error or root.child_count != 1:
        return NOT_DATA
    values = data_of(root.children[0].children[0], depth=1)
    return values[0] if isinstance(values, list) and len(values) == 1 else NOT_DATA


def _literals(root: Node) -> list[tuple[tuple[int, int], Any]] | None:
    """The outermost literals in value position, in order; None for a script too large to be a template."""
    found: list[tuple[tuple[int, int], Any]] = []
    stack = [root]
    for _ in range(_MAX_FAMILY_NODES):
        if not stack:
            return found
        node = stack.pop()
        kind = node.type
        if kind in _LITERALS and (value := data_of(node)) is not NOT_DATA:
            found.append((node.byte_range, value))
        elif kind not in ("import_statement", "export_clause", "object_pattern"):
            children = node.named_children
            keyed = kind in ("pair", "method_definition", "field_definition")
            stack.extend(reversed(children[1:] if keyed else children))
    return None


_families: LRUCache[tuple[bytes, ...], _Family] = LRUCache(_SOURCE_KEPT, lambda family: _weight(family.first))
# Those of them that have slots.
_templates: WeakKeyDictionary[_Family, None] = WeakKeyDictionary()
_recent: LRUCache[Hashable, tuple[Script, list[Any], int]] = LRUCache(_DATA_KEPT, lambda found: found[2])
_seen: LRUCache[Hashable, bool] = LRUCache(1000)
_lock = threading.Lock()


def inline(text: str) -> tuple[Script, list[Any]]:
    """The Script of an inline script, and the values of its slots."""
    with _lock:
        if found := _recent.get(key := fingerprint(text)):
            return found[:2]
        code, data = without_data(text)
        if len(code.encode(errors="replace")) > MAX_BYTES:
            code, data = without_data(as_json(text))
        script, values = _in_family(code)
        if data:
            values = [with_data(value, data) for value in values]
        if data:
            # What looked like data stands in a string or a comment.
            script, values = _in_family(text)
        weight = _LEAST_WEIGHT + len(text) + 3 * (0 if script.slots else _weight(script))
        with suppress(ValueError):
            _recent[key] = script, values, weight
        return script, values


def _may_have_kin(text: str) -> bool:
    """Finding a long script's literals costs more than parsing it, so that waits until a like one has come."""
    if len(text) < _LONG or MARK in text:
        return True
    likeness = text[:12], text.count("function"), text.count("return")
    is_known, _seen[likeness] = likeness in _seen, True
    return is_known


def _in_family(text: str) -> tuple[Script, list[Any]]:
    for family in _templates if len(text) <= MAX_BYTES else ():
        if text.startswith(family.between[0]) and (values := family.match(text)) is not None:
            _families.get(family.shape)  # It stays the longer.
            return family.script, values
    script = parsed(text)
    literals = _literals(script.root) if script.root and _may_have_kin(text) else None
    if not literals:
        return script, []
    source, spans = text.encode(errors="replace"), [span for span, _ in literals]
    shape = tuple(_around(source, spans))
    family = _families.get(shape) or _Family(shape, script, source, spans, script)
    with suppress(ValueError):
        _families[shape] = family
    family.admit([source[start:end] for start, end in spans])
    if family.varying:
        _templates[family] = None
    return family.script, [literals[index][1] for index in family.varying]
