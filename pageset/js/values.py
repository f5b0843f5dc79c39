"""The values of the evaluator. Strings, numbers, booleans and null are Python's own."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node

    from pageset.js.machine import Machine
    from pageset.js.source import Unit

Value = Any
#: Names a request across evaluations: its parent's key, then its rank among that parent's requests.
RequestKey = tuple[int, ...]
Keys = frozenset[RequestKey]
NO_KEYS: Keys = frozenset()

# An unknown part of a string lives inside the string, between noncharacters, so it survives concatenation.
HOLE_START = "\ufdd0"
HOLE = re.compile("\ufdd0([^\ufdd0-\ufdd2]*)\ufdd1([0-9. ]*)\ufdd2")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


# Not frozen, which would make it three times as slow to build.
@dataclass(slots=True, unsafe_hash=True)
class Unknown:
    """A value that reading cannot tell. An `absent` one is JavaScript's undefined, with a name."""

    name: str = "value"
    absent: bool = False
    replies: Keys = NO_KEYS

    def hole(self) -> str:
        keys = " ".join(".".join(map(str, key)) for key in sorted(self.replies))
        return f"\ufdd0{self.name[:40]}\ufdd1{keys}\ufdd2"


UNKNOWN = Unknown()
UNDEFINED = Unknown("undefined", absent=True)


@dataclass(slots=True, eq=False)
class Derived:
    """A value that depends on the page, with the slot of the tape step that computes it again."""

    value: Any
    slot: int
    generated: bool = False


class Args(list[Value]):
    def at(self, index: int) -> Value:
        return self[index] if index < len(self) else UNDEFINED


@dataclass(slots=True, eq=False)
class Scope:
    names: dict[str, Value] = field(default_factory=dict)
    parent: Scope | None = None

    def holder(self, name: str) -> dict[str, Value]:
        """The variables that declare `name`, else the globals."""
        scope = self
        while name not in scope.names and scope.parent:
            scope = scope.parent
        return scope.names


@dataclass(slots=True)
class Getter:
    function: Value


class Obj:
    """An object. With a `source`, its members are read from that JSON value when first asked for."""

    def __init__(self, props: dict[str, Value] | None = None, proto: Obj | None = None, source: Any = None):
        self.props = props if props is not None else {}
        self.proto = proto
        self.source = source

    def get(self, m: Machine, key: str) -> Value:
        if key in self.props:
            return self.props[key]
        if self.source is not None:
            found = m.lift(_member, self.source, key)
            if not is_absent(found):
                self.props[key] = found
                return found
        return self.proto.get(m, key) if self.proto else Unknown(key, absent=True)

    def set(self, m: Machine, key: str, value: Value) -> None:
        m.write(self.props, key, value)

    def names(self, m: Machine) -> list[str]:
        own = m.tape.pin(m.tape.apply(tuple, self.source)) if self.source is not None else ()
        return list(dict.fromkeys([*own, *self.props])) if isinstance(own, tuple) else list(self.props)

    def is_null(self, m: Machine) -> bool:
        return False

    def text(self, m: Machine) -> Value:
        return UNKNOWN.hole()


class Arr(Obj):
    MAX_ITEMS = 300

    def __init__(self, items: Iterable[Value] = (), source: Any = None):
        super().__init__(source=source)
        self.known = list(items) if source is None else None

    def items(self, m: Machine) -> list[Value]:
        if self.known is None:
            count = m.tape.pin(m.tape.apply(lambda rows: min(len(rows), self.MAX_ITEMS + 1), self.source))
            is_counted = type(count) is int
            self.known = [self.item(m, at) for at in range(min(count, self.MAX_ITEMS) if is_counted else 0)]
            if not is_counted or count > self.MAX_ITEMS:
                self.known.append(Unknown("rest"))
        return self.known

    def item(self, m: Machine, index: int) -> Value:
        return super().get(m, str(index))

    def get(self, m: Machine, key: str) -> Value:
        if key == "length":
            return m.lift(len, self.source) if self.known is None else len(self.known)
        if not is_index(key):
            return self.props.get(key, Unknown(key, absent=True))
        if self.known is None:
            return self.item(m, int(key))
        return self.known[int(key)] if int(key) < len(self.known) else UNDEFINED

    def set(self, m: Machine, key: str, value: Value) -> None:
        if is_index(key) and int(key) < len(self.items(m)) + 1000:
            items = self.items(m)
            m.spend(max(0, int(key) - len(items)))
            items.extend([UNDEFINED] * (int(key) + 1 - len(items)))
            items[int(key)] = value
        elif key == "length" and type(value) is int:
            del self.items(m)[value:]
        else:
            super().set(m, key, value)

    def names(self, m: Machine) -> list[str]:
        return [str(index) for index in range(len(self.items(m)))]

    def text(self, m: Machine) -> Value:
        return m.join(",", self.items(m))


class Func(Obj):
    """A function or class of the script. A `model` stands in for it once it is recognised as a library."""

    def __init__(self, node: Node | None, scope: Scope, unit: Unit):
        super().__init__()
        self.node = node
        self.scope = scope
        self.unit = unit
        self.fields: list[tuple[str, Node | None]] = []
        self.model: Obj | None = None

    def get(self, m: Machine, key: str) -> Value:
        if self.model:
            return self.model.get(m, key)
        if key == "prototype" and key not in self.props:
            self.props[key] = Obj({"constructor": self})
        return super().get(m, key)

    def set(self, m: Machine, key: str, value: Value) -> None:
        if key == "isAxiosError":  # only axios itself, bundled into the site's script, assigns this
            self.model = m.models.get("axios")
        super().set(m, key, value)


NativeCall = Callable[["Machine", Value, Args], Value]


class Native(Obj):
    """A function of the browser or of a library, modelled in Python. Polyfills cannot replace its members."""

    def __init__(self, call: NativeCall, props: dict[str, Value] | None = None):
        super().__init__(props)
        self.call = call

    def get(self, m: Machine, key: str) -> Value:
        return self.props.get(key, Unknown(key))

    def set(self, m: Machine, key: str, value: Value) -> None:
        if not isinstance(self.props.get(key), Native):
            super().set(m, key, value)


def natives(**calls: NativeCall) -> dict[str, Value]:
    return {name: Native(call) for name, call in calls.items()}


def _member(data: Any, key: str) -> Any:
    if isinstance(data, dict):
        return data.get(key, UNDEFINED)
    return data[int(key)] if int(key) < len(data) else UNDEFINED


def is_index(key: str) -> bool:
    return key.isascii() and key.isdigit() and len(key) < 10


def peek(value: Value) -> Any:
    """The value on this page. Only its type, and whether it has holes, hold on other pages too."""
    return value.value if type(value) is Derived else value


def is_absent(value: Value) -> bool:
    return type(value) is Unknown and value.absent


def is_function(value: Value) -> bool:
    return isinstance(value, Func | Native)


def is_text(value: Value) -> bool:
    return type(value) is str or (type(value) is Derived and type(value.value) is str)


def is_unknown(value: Value) -> bool:
    if type(value) is Unknown:
        return not value.absent
    return is_text(value) and HOLE_START in peek(value)


def replies_in(*values: Value) -> Keys:
    """The requests whose replies would fill the unknown parts of these values."""
    found: set[RequestKey] = set()
    for value in map(peek, values):
        if type(value) is Unknown:
            found |= value.replies
        elif type(value) is str and HOLE_START in value:
            for _, keys in HOLE.findall(value):
                found.update(tuple(int(n) for n in key.split(".") if n) for key in keys.split())
    return frozenset(found)


def unknown_from(*values: Value) -> Unknown:
    name = next((value.name for value in values if type(value) is Unknown), "value")
    return Unknown(name, replies=replies_in(*values))


def tidy(number: float) -> float:
    """Whole numbers are ints, so that they print as JavaScript prints them."""
    if isinstance(number, int):
        return number if abs(number) < 10**21 else float(number)
    return int(number) if number.is_integer() and abs(number) < 1e21 else number


def to_text(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) is bool:
        return "true" if value else "false"
    if isinstance(value, int | float) and math.isfinite(value):
        return str(tidy(value))
    # Nobody means to ask for /item/null or /item/NaN, so those are holes too.
    return (value if type(value) is Unknown else UNKNOWN).hole()


def to_number(value: Any) -> float:
    if isinstance(value, int | float):
        return value + 0
    if value is None or (type(value) is str and not value.strip()):
        return 0
    if type(value) is str and _NUMBER.fullmatch(value.strip()):
        return leading_number(value)
    return math.nan


def leading_number(text: str) -> float:
    found = _NUMBER.match(text.strip())
    if not found:
        return math.nan
    return tidy(int(found[0]) if found[0].isdigit() else float(found[0]))
