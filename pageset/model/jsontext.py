"""JSON in and out: lenient with what sites send, exact and valid in what pageset writes."""

import dataclasses
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import accumulate
from typing import Any

import orjson

from pageset.model.errors import BadReply

JsonPath = tuple[str | int, ...]
MAX_NESTING = 200

_GUARD = re.compile(r"\s*(?:\)\]\}'\s*,?|(?:while\s*\(1\)|for\s*\(;;\))\s*;|/\*\*/)?\s*")
# `cb(`, `a.b[0](`, `try{cb(`, `typeof cb === 'function' && cb(`
_CALLBACK = re.compile(
    r"""(?:try\s*\{\s*)?(?:[\w$. ='"]{1,200}&&\s*)?[A-Za-z_$][\w$.\[\]'"]{0,200}\s*\(\s*"""
)
_CALLBACK_END = re.compile(r"\s*\)[\s;]*(?:\}\s*catch\s*\(\w*\)\s*\{\s*\}[\s;]*)?")
_LAST_CALLBACK_END = re.compile(rf"(?<=[\]}}]){_CALLBACK_END.pattern}\Z")
_NOT_BRACKETS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[^"\[\]{}]+', re.DOTALL)
_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}
_decoder = json.JSONDecoder(strict=False)


def _start(text: str) -> tuple[int, bool]:
    guard = _GUARD.match(text)
    start = guard.end() if guard else 0
    callback = _CALLBACK.match(text, start)
    return (callback.end(), True) if callback else (start, False)


def _literal(text: str, start: int) -> Any:
    """JSONP is run as a script, so its argument need not be JSON: `show({price: '9.50'})`."""
    from pageset.js import read_literal

    end = _LAST_CALLBACK_END.search(text, max(start, len(text) - 200))
    return read_literal(text[start : end.start()]) if end else None


def parse_payload(text: str, max_nesting: int = MAX_NESTING) -> Any:
    """The value in a JSON body, also inside a JSONP callback or behind an anti-hijacking prefix."""
    start, padded = _start(text)
    if text.startswith(("[", "{"), start) and text.count("[") + text.count("{") > max_nesting:
        depths = accumulate(map(_STEP.__getitem__, _NOT_BRACKETS.sub("", text[start:])))
        if max(depths, default=0) > max_nesting:
            raise BadReply("too_deep", f"JSON is nested deeper than {max_nesting} levels (--max-nesting)")
    try:
        value, end = _decoder.raw_decode(text, start)
        if not _CALLBACK_END.fullmatch(text, end) if padded else text[end:].strip():
            raise ValueError("more text follows the value")
    except RecursionError:
        raise BadReply("too_deep", "JSON is nested deeper than Python can read") from None
    except ValueError as error:
        if padded and text.startswith(("[", "{"), start) and (literal := _literal(text, start)) is not None:
            return literal
        begins = f"it begins {text.strip()[:60]!r}" if text.strip() else "it is empty"
        raise BadReply("bad_reply", f"the reply is not JSON ({error}); {begins}") from None
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else _finite(_plain(value))


def dumps(value: Any) -> str:
    """Valid JSON that both databases accept: NaN and infinities become null, integers stay exact."""
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS).decode()
    except TypeError:
        # orjson refuses integers past 64 bits and lone surrogates; the standard library does not.
        return json.dumps(_finite(value), separators=(",", ":"))


def storable(text: str) -> str:
    """`text` without the NULs and lone surrogates that a database's text column refuses."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ",".join(as_text(item) for item in value if item is not None)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return dumps(value)


def flatten(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Every scalar and empty container of a JSON value."""
    if value and isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(item, (*path, step))
    else:
        yield path, value


def dig(value: Any, path: Sequence[str]) -> Any:
    """The value at `path`, or None. A name applied to a list picks from each of its rows."""
    for step in path:
        if isinstance(value, Mapping):
            value = value.get(step)
        elif not isinstance(value, list):
            return None
        elif step.isdecimal():
            value = value[int(step)] if len(step) < 20 and int(step) < len(value) else None
        else:
            picked = (dig(row, [step]) for row in value)
            value = [item for one in picked for item in (one if isinstance(one, list) else [one])]
            value = [item for item in value if item is not None]
    return value
