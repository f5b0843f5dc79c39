"""React's flight format, in which Next.js sends `__next_f` and RSC replies: rows that refer to each other."""

import base64
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from typing import Any

_MAX_DEPTH = 100
# A row that is named many times is copied, so a short payload could grow without end.
_MAX_GROWTH = 5
_PUSH = re.compile(r"__next_f\.push\(\s*(?=\[\s*[13]\s*,)")
# Text and binary rows give their length in bytes, and have no line end.
_ROW = re.compile(rb"([0-9a-f]*):(?:([TAOoUSsLlGgMmV])([0-9a-f]+),)?")
_REFERENCE = re.compile(r"\$[L@QW]?([0-9a-f]+)((?::[^:]*)*)")
_ELEMENT_PARTS = {"type": 1, "key": 2, "props": 3}
_LOOKS = frozenset({"className", "style"})


def _rows(payload: bytes) -> dict[str, tuple[bool, Any]]:
    """Each row of data, and whether it is plain text. Modules, hints and errors are left out."""
    rows: dict[str, tuple[bool, Any]] = {}
    at = 0
    while row := _ROW.match(payload, at):
        name, start = row[1].decode(), row.end()
        if row[2]:
            at = min(start + int(row[3], 16), len(payload))
            if row[2] == b"T":
                rows[name] = True, payload[start:at].decode(errors="replace")
            continue
        at = payload.find(b"\n", start) + 1 or len(payload)
        if name and not payload[start : start + 1].isupper():
            try:
                rows[name] = False, json.loads(payload[start:at])
            except (ValueError, RecursionError):
                continue
    return rows


class _Payload:
    def __init__(self, payload: bytes) -> None:
        self.rows = _rows(payload)
        self.used: set[str] = set()
        self._left = _MAX_GROWTH * len(payload) + 10_000

    def row(self, name: str, path: list[str], above: tuple[str, ...], depth: int) -> Any:
        place = ":".join([name, *path])
        if name not in self.rows or place in above:
            return None
        self.used.add(name)
        is_text, found = self.rows[name]
        if is_text:
            self._spend(len(found) // 10)
            return found
        for index, step in enumerate(path):
            if isinstance(found, str) and (onward := _REFERENCE.fullmatch(found)):
                rest = [*onward[2].split(":")[1:], *path[index:]]
                return self.row(onward[1], rest, (*above, place), depth + 1) if depth < _MAX_DEPTH else None
            if isinstance(found, list):
                position = int(step) if step.isdecimal() else _ELEMENT_PARTS.get(step, len(found))
                found = found[position] if position < len(found) else None
            else:
                found = found.get(step) if isinstance(found, dict) else None
        return self._value(found, (*above, place), depth + 1)

    def _spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise ValueError("the payload grows without end")

    def _value(self, value: Any, above: tuple[str, ...], depth: int) -> Any:
        self._spend(1 + len(value) // 10 if isinstance(value, str) else 1)
        if depth > _MAX_DEPTH:
            return None
        if isinstance(value, str):
            return self._marked(value, above, depth) if value.startswith("$") else value
        if isinstance(value, dict):
            return {key: self._value(item, above, depth + 1) for key, item in value.items()}
        if not isinstance(value, list):
            return value
        if len(value) > 3 and value[0] == "$" and isinstance(value[3], dict):
            tag = {"tag": value[1]} if isinstance(value[1], str) and not value[1].startswith("$") else {}
            props = ((k, self._value(v, above, depth + 1)) for k, v in value[3].items() if k not in _LOOKS)
            return tag | {key: item for key, item in props if item is not None}
        return [self._value(item, above, depth + 1) for item in value]

    def _marked(self, text: str, above: tuple[str, ...], depth: int) -> Any:
        """What JSON lacks becomes null: undefined, NaN, symbols and functions."""
        if reference := _REFERENCE.fullmatch(text):
            return self.row(reference[1], reference[2].split(":")[1:], above, depth)
        if text.startswith("$n"):
            return int(text[2:])
        return text[1:] if text.startswith("$$") else text[2:] if text.startswith("$D") else None


def decoded(payload: bytes) -> dict[str, Any]:
    """The rows that no other holds, by id, with references filled in. An element is its `tag` and its props."""
    flight = _Payload(payload)
    found = {}
    try:
        # A row's id is lower than those of the rows that it names, whichever was sent first.
        for name in sorted(flight.rows, key=lambda name: int(name or "0", 16)):
            if name not in flight.used and (value := flight.row(name, [], (), 0)) is not None:
                found[name] = value
    except (ValueError, RecursionError):
        return {}
    return found


def pushed(scripts: Iterable[str]) -> dict[str, Any]:
    """What a page's inline scripts push to `__next_f`. A row may be cut anywhere between two pushes."""
    parts: list[tuple[int, str]] = []
    for script in scripts:
        for push in _PUSH.finditer(script):
            with suppress(ValueError, RecursionError):
                kind, text = json.JSONDecoder().raw_decode(script, push.end())[0][:2]
                parts.append((kind, str(text)))
    payload = b""
    # What is not valid UTF-8 by itself comes as base64, in a push of kind 3.
    for kind, run in groupby(parts, key=lambda part: part[0]):
        texts = [text for _, text in run]
        with suppress(ValueError):
            whole = "".join(texts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            payload += whole.encode() if kind == 1 else b"".join(map(base64.b64decode, texts))
    return decoded(payload)
