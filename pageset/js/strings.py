"""Methods of strings and numbers, and regular expressions."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any

import regex

from pageset.js.machine import Machine
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Native,
    Obj,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_index,
    is_text,
    is_unknown,
    natives,
    to_text,
    unknown_from,
)

_MATCH_SECONDS = 0.05
_MAX_LENGTH = 100_000
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


@lru_cache(maxsize=512)
def _compiled(source: str, flags: str) -> regex.Pattern[str]:
    # The engine unrolls counted repeats when it compiles, before any timeout applies.
    if len(source) > 2_000 or math.prod(int(n) + 1 for n in re.findall(r"\{(\d+)", source)) > 20_000:
        raise ValueError(source)
    options = "".join(flag for flag in flags if flag in "ims")
    try:
        return regex.compile(f"(?a{options}){source.replace('[^]', '(?s:.)')}")
    except regex.error as error:
        raise ValueError(source) from error


def _exec(source: str, flags: str, text: str) -> Any:
    found = _compiled(source, flags).search(text, timeout=_MATCH_SECONDS)
    return found and [found[0], *found.groups()]


def _find_all(source: str, flags: str, text: str) -> list[regex.Match[str]]:
    return list(_compiled(source, flags).finditer(text, timeout=_MATCH_SECONDS))


class Pattern(Obj):
    CLASS = "RegExp"

    def __init__(self, source: Value, flags: str):
        super().__init__({"source": source, **natives(exec=self._exec, test=self._test)})
        self.pattern, self.flags = source, flags
        self._turn = 0

    def _exec(self, m: Machine, this: Value, args: Args) -> Value:
        text = m.text(args.at(0))
        if is_unknown(text):
            return unknown_from(text)
        if "g" not in self.flags:
            return _with_groups(m, self, text)

        def nth(source: str, text: str, turn: int) -> Any:
            found = _find_all(source, self.flags, text)
            return [found[turn][0], *found[turn].groups()] if turn < len(found) else None

        result = m.lift(nth, self.pattern, text, self._turn)
        self._turn = 0 if result is None else self._turn + 1
        return result

    def _test(self, m: Machine, this: Value, args: Args) -> Value:
        if is_absent(args.at(0)):
            return False
        if type(args.at(0)) is Unknown:
            return unknown_from(args.at(0))
        return m.lift(lambda *given: bool(_exec(*given)), self.pattern, self.flags, m.text(args.at(0)))


def _with_groups(m: Machine, pattern: Pattern, text: Value) -> Value:
    found = m.lift(_exec, pattern.pattern, pattern.flags, text)
    if isinstance(found, Arr) and type(pattern.pattern) is str and "(?<" in pattern.pattern:
        numbers = _compiled(pattern.pattern, pattern.flags).groupindex
        found.props["groups"] = Obj({name: found.get(m, str(number)) for name, number in numbers.items()})
    return found


def _substitute(source: str, flags: str, text: str, template: str) -> str:
    def expand(found: regex.Match[str]) -> str:
        groups = {"$": "$", "&": found[0], **{str(i): g or "" for i, g in enumerate(found.groups(), 1)}}
        return re.sub(r"\$([$&1-9])", lambda mark: groups.get(mark[1], mark[0]), template)

    if len(text) * len(template) > 20 * _MAX_LENGTH:
        raise ValueError(template)
    return _compiled(source, flags).sub(expand, text, count=int("g" not in flags), timeout=_MATCH_SECONDS)


def _replace(m: Machine, this: Value, args: Args, everywhere: bool = False) -> Value:
    old, new = args.at(0), args.at(1)
    if not isinstance(old, Pattern):
        old = Pattern(m.lift(re.escape, m.text(old)), "g" if everywhere else "")
    if is_unknown(old.pattern):
        return unknown_from(this, old.pattern)
    if not is_function(new):
        result = m.lift(_substitute, old.pattern, old.flags, this, m.text(new))
    else:
        flags = old.flags

        def cut(source: str, text: str) -> list[Any]:
            """Text and matches, by turns."""
            pieces: list[Any] = []
            at = 0
            for found in _find_all(source, flags, text)[: None if "g" in flags else 1]:
                pieces += [text[at : found.start()], [found[0], *found.groups()]]
                at = found.end()
            return [*pieces, text[at:]]

        pieces = m.lift(cut, old.pattern, this)
        items = pieces.items(m) if isinstance(pieces, Arr) else [UNKNOWN]
        result = m.join("", [m.call(new, UNDEFINED, p.items(m)) if isinstance(p, Arr) else p for p in items])
    return unknown_from(this) if is_unknown(this) and not is_unknown(result) else result


def _match(m: Machine, this: Value, args: Args) -> Value:
    pattern = args.at(0) if isinstance(args.at(0), Pattern) else Pattern(m.text(args.at(0)), "")
    if is_unknown(this) or is_unknown(pattern.pattern):
        return unknown_from(this)
    if "g" in pattern.flags:
        return m.lift(lambda *a: [f[0] for f in _find_all(*a)] or None, pattern.pattern, pattern.flags, this)
    return _with_groups(m, pattern, this)


def _split(m: Machine, this: Value, args: Args) -> Value:
    by, limit = args.at(0), None if is_absent(args.at(1)) else args.at(1)
    if is_unknown(this):
        return unknown_from(this)
    if isinstance(by, Pattern):
        return m.lift(
            lambda p, flags, s, n: _compiled(p, flags).split(s, timeout=_MATCH_SECONDS)[:n],
            *(by.pattern, by.flags, this, limit),
        )
    return m.lift(lambda s, glue, n: (s.split(glue) if glue else list(s))[:n], this, m.text(by), limit)


def _radix(value: Any, base: int = 10) -> str:
    if base == 10 or not isinstance(value, int | float):
        return to_text(value)
    if not 2 <= base <= 36:
        raise ValueError(base)
    whole, fraction, digits = int(abs(value)), abs(value) % 1, ""
    while whole:
        whole, digit = divmod(whole, base)
        digits = _DIGITS[digit] + digits
    digits = "-" * (value < 0) + (digits or "0") + "." * bool(fraction)
    for _ in range(11 if fraction else 0):
        place, fraction = divmod(fraction * base, 1)
        digits += _DIGITS[int(place)]
    return digits


def _padding(text: str, width: int, fill: str = " ") -> str:
    missing = max(min(width, _MAX_LENGTH) - len(text), 0)
    return (fill[:missing] * (missing // len(fill) + 1))[:missing]


def _substring(text: str, start: int = 0, end: int | None = None) -> str:
    low, high = sorted((max(start, 0), len(text) if end is None else max(end, 0)))
    return text[low:high]


_PURE: dict[str, Callable[..., Any]] = {
    "at": lambda s, i=0: s[i],
    "charAt": lambda s, i=0: s[i] if 0 <= i < len(s) else "",
    "charCodeAt": lambda s, i=0: ord(s[i]),
    "endsWith": lambda s, tail: s.endswith(tail),
    "includes": lambda s, part: to_text(part) in s,
    "indexOf": lambda s, part, start=0: s.find(to_text(part), start),
    "lastIndexOf": lambda s, part: s.rfind(part),
    "padEnd": lambda s, *how: s + _padding(s, *how),
    "padStart": lambda s, *how: _padding(s, *how) + s,
    "repeat": lambda s, n: s * n if len(s) * n < _MAX_LENGTH else UNKNOWN,
    "slice": lambda s, start=0, end=None: s[start:end],
    "startsWith": lambda s, head, start=0: s.startswith(head, start),
    "substr": lambda s, start=0, length=None: s[start:][:length],
    "substring": _substring,
    "toFixed": lambda n, places=0: str(Decimal(n).quantize(Decimal(10) ** -places, ROUND_HALF_UP)),
    "toLowerCase": str.lower,
    "toString": _radix,
    "toUpperCase": str.upper,
    "trim": str.strip,
    "trimEnd": str.rstrip,
    "trimStart": str.lstrip,
    "valueOf": lambda value: value,
}
# URL builders ask these of a URL that has a hole, and the hole rarely changes the answer.
_SAFE_WITH_HOLES = ("includes", "indexOf", "startsWith", "toString", "trim", "valueOf")


def _pure(name: str) -> Native:
    def call(m: Machine, this: Value, args: Args) -> Value:
        given = [arg for arg in args if not is_absent(arg)]
        holes = is_unknown(this) and (name not in _SAFE_WITH_HOLES or not is_text(this))
        if holes or any(is_unknown(arg) or isinstance(arg, Obj) for arg in given):
            return unknown_from(this, *given)
        return m.lift(_PURE[name], this, *given)

    return Native(call)


STRING_METHODS = {name: _pure(name) for name in _PURE} | natives(
    concat=lambda m, this, args: m.join("", [this, *args]),
    match=_match,
    replace=_replace,
    replaceAll=lambda m, this, args: _replace(m, this, args, everywhere=True),
    split=_split,
)


def string_member(m: Machine, target: Value, key: str) -> Value:
    if key in STRING_METHODS:
        return STRING_METHODS[key]
    if is_unknown(target):
        return unknown_from(target)
    if is_text(target) and key == "length":
        return m.lift(len, target)
    if is_text(target) and is_index(key):
        return m.lift(lambda text: text[int(key)] if int(key) < len(text) else UNDEFINED, target)
    return Unknown(key, absent=True)
