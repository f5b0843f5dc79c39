"""JavaScript's operators, over values that may be unknown."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from pageset.js.machine import Machine
from pageset.js.values import (
    UNDEFINED,
    Arr,
    Func,
    Native,
    Obj,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_text,
    is_unknown,
    peek,
    tidy,
    to_number,
    unknown_from,
)


def _int32(number: float) -> int:
    return (int(number) + 2**31) % 2**32 - 2**31 if math.isfinite(number) else 0


_ARITHMETIC: dict[str, Callable[[Any, Any], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "**": math.pow,
    "&": lambda a, b: _int32(a) & _int32(b),
    "|": lambda a, b: _int32(a) | _int32(b),
    "^": lambda a, b: _int32(a) ^ _int32(b),
    "<<": lambda a, b: _int32(_int32(a) << (_int32(b) & 31)),
    ">>": lambda a, b: _int32(a) >> (_int32(b) & 31),
    ">>>": lambda a, b: _int32(a) % 2**32 >> (_int32(b) & 31),
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean"}


def _compare(name: str, a: Any, b: Any) -> Any:
    both_text = type(a) is str and type(b) is str
    return _ORDER[name](a, b) if both_text else _ORDER[name](to_number(a), to_number(b))


def _same(strict: bool, a: Any, b: Any) -> Any:
    if _TYPES.get(type(a)) == _TYPES.get(type(b)):
        return a == b
    return not strict and to_number(a) == to_number(b)


def equal(m: Machine, a: Value, b: Value, strict: bool = True) -> Value:
    if is_unknown(a) or is_unknown(b):
        if (is_text(a) and m.is_nullish(b)) or (is_text(b) and m.is_nullish(a)):
            return False
        return unknown_from(a, b)
    if m.is_nullish(a) or m.is_nullish(b):
        return m.is_nullish(a) and m.is_nullish(b) and not (strict and is_absent(a) != is_absent(b))
    if isinstance(a, Obj) or isinstance(b, Obj):
        return a is b
    return m.lift(_same, strict, a, b)


def _instance_of(m: Machine, value: Value, kind: Value) -> Value:
    if is_unknown(value) or not isinstance(kind, Obj):
        return unknown_from(value)
    if isinstance(kind, Func):
        wanted, link = kind.get(m, "prototype"), value
        while isinstance(link, Obj):
            if (link := link.proto) is wanted:
                return True
        return False
    name = kind.props.get("name")
    if name == "Function":
        return is_function(value)
    if name == "Array":
        return isinstance(value, Arr)
    return isinstance(value, Obj) and name in ("Object", getattr(value, "CLASS", ""))


def binary(m: Machine, name: str, a: Value, b: Value) -> Value:
    if name in ("==", "===", "!=", "!=="):
        same = equal(m, a, b, strict=len(name) == 3)
        return not same if type(same) is bool and name[0] == "!" else same
    if name == "instanceof":
        return _instance_of(m, a, b)
    if name == "in":
        key = m.key(a)
        return not is_absent(m.member(b, key)) if key and isinstance(b, Obj) else unknown_from(a, b)
    if name == "+" and any(is_text(side) or isinstance(side, Obj) for side in (a, b)):
        return m.lift(operator.add, m.text(a), m.text(b))
    a, b = primitive(m, a), primitive(m, b)
    if is_unknown(a) or is_unknown(b):
        return unknown_from(a, b)
    if name in _ORDER:
        return m.lift(_compare, name, a, b)
    return m.lift(lambda x, y: tidy(_ARITHMETIC[name](to_number(x), to_number(y))), a, b)


def primitive(m: Machine, value: Value) -> Value:
    if not isinstance(value, Obj):
        return value
    value_of = value.get(m, "valueOf")
    return m.call(value_of, value) if isinstance(value_of, Native) else m.text(value)


def type_of(value: Value) -> Value:
    if type(value) is Unknown:
        return "undefined" if value.absent else value
    return "function" if is_function(value) else _TYPES.get(type(peek(value)), "object")


def unary(m: Machine, name: str, value: Value) -> Value:
    if name == "void":
        return UNDEFINED
    if name == "typeof":
        return type_of(value)
    if name == "!":
        truth = m.truth(value)
        return unknown_from(value) if truth is None else not truth
    if name == "~":
        return binary(m, "^", value, -1)
    return binary(m, "*", value, -1 if name == "-" else 1)
