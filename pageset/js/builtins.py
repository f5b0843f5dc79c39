"""The standard library of the language: Object, JSON, Math, Date and the like."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from tree_sitter import Node

from pageset.js.arrays import ARRAY_METHODS, ITERATOR, Collection
from pageset.js.machine import Machine
from pageset.js.operators import primitive, type_of, unary
from pageset.js.promises import promise_class
from pageset.js.strings import STRING_METHODS, Pattern
from pageset.js.urls import url_globals
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Derived,
    Getter,
    Native,
    Obj,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_unknown,
    leading_number,
    natives,
    tidy,
    to_number,
    to_text,
    unknown_from,
)

_MAX_DEPTH = 40


def to_data(m: Machine, value: Value, holes: bool, path: tuple[Obj, ...] = ()) -> Value:
    """A value as JSON data, or UNDEFINED. Unknown parts become holes, or else are left out."""
    m.spend()
    if is_unknown(value):
        return m.text(value) if holes else UNDEFINED
    if not isinstance(value, Obj):
        return UNDEFINED if is_absent(value) else value
    if type(value) not in (Obj, Arr) or value in path or len(path) > _MAX_DEPTH:
        return UNDEFINED
    if isinstance(value, Arr) and value.known is not None:
        items = [to_data(m, item, holes, (*path, value)) for item in value.known]
        return m.tape.apply(lambda *found: [None if is_absent(item) else item for item in found], *items)
    names = list(value.props)

    def merge(source: Any, *members: Any) -> Any:
        changes = dict(zip(names, members, strict=True))
        if isinstance(source, list):
            merged = [changes.get(str(index), item) for index, item in enumerate(source)]
            return [None if is_absent(item) else item for item in merged]
        return {name: item for name, item in ((source or {}) | changes).items() if not is_absent(item)}

    if value.source is not None and not names:
        return value.source
    members = [to_data(m, member, holes, (*path, value)) for member in value.props.values()]
    return m.tape.apply(merge, value.source, *members)


def _stringify(m: Machine, this: Value, args: Args) -> Value:
    data = to_data(m, args.at(0), holes=True)
    if type(args.at(0)) is Unknown or is_absent(data):
        return unknown_from(args.at(0))
    return m.lift(lambda value: json.dumps(value, ensure_ascii=False, separators=(",", ":")), data)


def pure(function: Callable[..., Any]) -> Native:
    def call(m: Machine, this: Value, args: Args) -> Value:
        given = [primitive(m, arg) for arg in args]
        if any(type(arg) is Unknown or is_unknown(arg) for arg in given):
            return unknown_from(*given)
        return m.lift(function, *given)

    return Native(call)


def _is_tried(node: Node | None) -> bool:
    while node and node.type != "try_statement":
        node = node.parent
    return node is not None


def parse_json(m: Machine, this: Value, args: Args) -> Value:
    for key, reply in m.awaited.items():
        # Inside a `try`, parsing is often a test of whether the reply is JSON.
        if reply is args.at(0) and not _is_tried(m.site):
            m.expect_json(key)
    return m.call(pure(json.loads), this, args[:1])


def _numeric(function: Callable[..., float]) -> Native:
    return pure(lambda *args: tidy(function(*map(to_number, args))))


def _parse_int(value: Any, base: int = 10) -> float:
    digits = re.match(r"[+-]?[0-9a-zA-Z]+" if base > 10 else r"[+-]?\d+", to_text(value).strip())
    return tidy(int(digits[0], base or 10)) if digits else math.nan


def entries(m: Machine, value: Value) -> list[tuple[Value, Value]]:
    if isinstance(value, Obj):
        names = value.names(m)
        m.spend(len(names))
        return [(name, m.member(value, name)) for name in names]
    return (
        [(unknown_from(value).hole(), unknown_from(value))]
        if type(value) is Unknown and not value.absent
        else []
    )


def assign(m: Machine, this: Value, args: Args) -> Value:
    target = args.at(0)
    if isinstance(target, Obj):
        for source in args[1:]:
            for name, value in entries(m, source):
                target.set(m, name, value)
    return target


def _define(m: Machine, this: Value, args: Args) -> Value:
    target, name, descriptor = args.at(0), m.key(args.at(1)), args.at(2)
    if isinstance(target, Obj) and isinstance(descriptor, Obj) and name and target is not m.window:
        getter, value = descriptor.get(m, "get"), descriptor.get(m, "value")
        if is_function(getter) or not is_absent(value):
            target.set(m, name, Getter(getter) if is_function(getter) else value)
    return target


def _from_entries(m: Machine, this: Value, args: Args) -> Value:
    pairs = m.elements(args.at(0))
    return Obj({m.key(m.member(pair, "0")) or UNKNOWN.hole(): m.member(pair, "1") for pair in pairs})


def _set_prototype(m: Machine, this: Value, args: Args) -> Value:
    target, link = args.at(0), args.at(1)
    while isinstance(link, Obj) and link is not target:
        link = link.proto
    if isinstance(target, Obj) and isinstance(args.at(1), Obj) and link is not target:
        target.proto = args.at(1)
    return target


def _has_own(m: Machine, this: Value, args: Args) -> Value:
    name = m.key(args.at(0))
    if name is None or not isinstance(this, Obj):
        return UNKNOWN
    return name in this.props or (this.source is not None and not is_absent(this.get(m, name)))


def _class_tag(m: Machine, this: Value, args: Args) -> Value:
    kind = "array" if isinstance(this, Arr) else "null" if this is None else type_of(this)
    return f"[object {getattr(this, 'CLASS', kind.title())}]" if type(kind) is str else UNKNOWN


def _array_from(m: Machine, this: Value, args: Args) -> Value:
    source = args.at(0)
    length = m.tape.pin(source.get(m, "length")) if type(source) is Obj else None
    items = Arr([UNDEFINED] * min(length, Arr.MAX_ITEMS) if type(length) is int else m.elements(source))
    return m.call(ARRAY_METHODS["map"], items, args[1:]) if len(args) > 1 else items


def is_array(m: Machine, this: Value, args: Args) -> Value:
    value = args.at(0)
    return value if type(value) is Unknown and not value.absent else isinstance(value, Arr)


def now(m: Machine, *_: object) -> Derived:
    return m.tape.generate(lambda page: page.clock())


def chance(m: Machine, *_: object) -> Derived:
    return m.tape.generate(lambda page: page.chance())


class Date(Obj):
    CLASS = "Date"

    def __init__(self, milliseconds: Value):
        def iso(time: int) -> str:
            return datetime.fromtimestamp(time / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"

        time = Native(lambda *_: milliseconds)
        super().__init__({"getTime": time, "valueOf": time})
        self.props["toISOString"] = Native(lambda m, *_: m.lift(iso, milliseconds))

    def get(self, m: Machine, key: str) -> Value:
        return self.props.get(key, Unknown(key))


def _bind(m: Machine, function: Value, bound: Args) -> Value:
    return Native(lambda m, _, args: m.call(function, bound.at(0), [*bound[1:], *args]))


def _first(m: Machine, this: Value, args: Args) -> Value:
    return args.at(0)


FUNCTION_METHODS = natives(
    call=lambda m, function, args: m.call(function, args.at(0), args[1:]),
    apply=lambda m, function, args: m.call(function, args.at(0), m.elements(args.at(1))),
    bind=_bind,
)
OBJECT_METHODS = natives(hasOwnProperty=_has_own, toString=lambda m, this, _: m.text(this))


def _object_class() -> Native:
    return Native(
        lambda m, _, args: args.at(0) if isinstance(args.at(0), Obj) else Obj(),
        natives(
            assign=assign,
            create=lambda m, _, args: Obj(proto=args.at(0) if isinstance(args.at(0), Obj) else None),
            defineProperty=_define,
            entries=lambda m, _, args: Arr(Arr(pair) for pair in entries(m, args.at(0))),
            freeze=_first,
            fromEntries=_from_entries,
            getPrototypeOf=lambda m, _, args: getattr(args.at(0), "proto", None) or UNKNOWN,
            getOwnPropertySymbols=lambda *_: Arr(),
            hasOwn=lambda m, _, args: _has_own(m, args.at(0), Args(args[1:])),
            keys=lambda m, _, args: Arr(name for name, _ in entries(m, args.at(0))),
            seal=_first,
            setPrototypeOf=_set_prototype,
            values=lambda m, _, args: Arr(value for _, value in entries(m, args.at(0))),
        )
        | {"name": "Object", "prototype": Obj(natives(hasOwnProperty=_has_own, toString=_class_tag))},
    )


def language_globals() -> dict[str, Value]:
    numbers = {
        "parseInt": pure(_parse_int),
        "parseFloat": pure(lambda value: leading_number(to_text(value))),
        "isNaN": pure(lambda value: math.isnan(to_number(value))),
        "isFinite": pure(lambda value: math.isfinite(to_number(value))),
    }
    rounding: dict[str, Callable[..., float]] = {
        "abs": abs,
        "ceil": math.ceil,
        "floor": math.floor,
        "max": lambda *values: max(values),
        "min": lambda *values: min(values),
        "pow": math.pow,
        "round": lambda value: math.floor(value + 0.5),
        "trunc": math.trunc,
    }
    arrays = natives(isArray=is_array, of=lambda m, _, args: Arr(args)) | {"from": Native(_array_from)}
    return {
        **url_globals(),
        **numbers,
        "Array": Native(
            lambda m, _, args: Arr(args if len(args) > 1 else ()),
            arrays | {"name": "Array", "prototype": Obj(dict(ARRAY_METHODS))},
        ),
        "Boolean": Native(lambda m, _, args: unary(m, "!", unary(m, "!", args.at(0)))),
        "Date": Native(
            lambda m, _, args: Date(UNKNOWN if args else now(m)), {"now": Native(now), "name": "Date"}
        ),
        "Function": Native(
            lambda *_: UNKNOWN, {"name": "Function", "prototype": Obj(dict(FUNCTION_METHODS))}
        ),
        "JSON": Obj({"parse": Native(parse_json), "stringify": Native(_stringify)}),
        "Map": Native(lambda m, _, args: Collection(m, True, args.at(0))),
        "Math": Native(_first, {name: _numeric(f) for name, f in rounding.items()} | natives(random=chance)),
        "NaN": math.nan,
        "Number": Native(_numeric(lambda value: value).call, dict(numbers)),
        "Object": _object_class(),
        "Promise": promise_class(),
        "RegExp": Native(
            lambda m, _, args: Pattern(m.text(args.at(0)), m.key(args.at(1) if args[1:] else "") or "")
        ),
        "Set": Native(lambda m, _, args: Collection(m, False, args.at(0))),
        "String": Native(lambda m, _, args: m.text(args.at(0)), {"prototype": Obj(dict(STRING_METHODS))}),
        "Symbol": Native(lambda *_: UNKNOWN, {"iterator": ITERATOR}),
        "WeakMap": Native(lambda m, _, args: Collection(m, True, args.at(0))),
        "atob": pure(lambda text: base64.b64decode(text + "==").decode("latin-1")),
        "btoa": pure(lambda text: base64.b64encode(to_text(text).encode("latin-1")).decode()),
        "structuredClone": Native(lambda m, _, args: m.lift(lambda data: data, to_data(m, args.at(0), True))),
    }
