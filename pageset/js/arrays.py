"""Methods of arrays, and Map and Set."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from pageset.js.machine import Machine
from pageset.js.operators import equal
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Native,
    Obj,
    Value,
    is_absent,
    is_text,
    is_unknown,
    natives,
    peek,
    unknown_from,
)

_Method = Callable[[Machine, list[Value], Args], Value]


def _each(m: Machine, items: list[Value], args: Args) -> Iterator[tuple[Value, Value]]:
    whole = Arr(items)
    for index, item in enumerate(list(items)):
        yield item, m.call(args.at(0), args.at(1), [item, index, whole])


def _position(m: Machine, verdicts: Iterator[Value]) -> Value:
    """The index of the first true verdict, or -1; unknown if a verdict before it is."""
    for index, verdict in enumerate(verdicts):
        m.spend()
        truth = m.truth(verdict)
        if truth is not False:
            return index if truth else unknown_from(verdict)
    return -1


def _find_index(m: Machine, items: list[Value], args: Args) -> Value:
    return _position(m, (verdict for _, verdict in _each(m, items, args)))


def _index_of(m: Machine, items: list[Value], args: Args) -> Value:
    return _position(m, (equal(m, item, args.at(0)) for item in items))


def _found(index: Value) -> Value:
    return index if is_unknown(index) else index >= 0


def _find(m: Machine, items: list[Value], args: Args) -> Value:
    index = _find_index(m, items, args)
    return index if is_unknown(index) else items[index] if 0 <= index < len(items) else UNDEFINED


def _filter(m: Machine, items: list[Value], args: Args) -> Value:
    verdicts = [(item, verdict, m.truth(verdict)) for item, verdict in _each(m, items, args)]
    return Arr(item if truth else unknown_from(item, v) for item, v, truth in verdicts if truth is not False)


def _every(m: Machine, items: list[Value], args: Args) -> Value:
    truths = [m.truth(verdict) for _, verdict in _each(m, items, args)]
    return UNKNOWN if None in truths else all(truths)


def _reduce(m: Machine, items: list[Value], args: Args) -> Value:
    total, *rest = [*args[1:2], *items] or [UNDEFINED]
    for index, item in enumerate(rest, len(items) - len(rest)):
        total = m.call(args.at(0), UNDEFINED, [total, item, index])
    return total


def flatten(m: Machine, values: list[Value]) -> Arr:
    items = [item for value in values for item in (value.items(m) if isinstance(value, Arr) else [value])]
    m.spend(len(items) // 8)
    return Arr(items)


def _bounds(m: Machine, args: Args) -> list[int] | None:
    given = [m.tape.pin(arg) for arg in args[:2] if not is_absent(arg)]
    return given if all(type(bound) is int for bound in given) else None


def _slice(m: Machine, items: list[Value], args: Args) -> Value:
    bounds = _bounds(m, args)
    return UNKNOWN if bounds is None else Arr(items[slice(*[*bounds, None, None][:2])])


def _splice(m: Machine, items: list[Value], args: Args) -> Value:
    if not (bounds := _bounds(m, args)):
        return UNKNOWN
    start = bounds[0] if bounds[0] >= 0 else max(len(items) + bounds[0], 0)
    span = slice(start, start + bounds[1] if len(bounds) > 1 else None)
    removed, items[span] = items[span], args[2:]
    return Arr(removed)


def _insert(m: Machine, items: list[Value], args: Args, at: int) -> Value:
    # Under an unknown condition the item may be missing. Text would then be a guess.
    items[at:at] = [unknown_from(arg) if m.in_doubt and not isinstance(arg, Obj) else arg for arg in args]
    return len(items)


def _sort(m: Machine, items: list[Value], args: Args) -> Value:
    if not args and all(is_text(item) and not is_unknown(item) for item in items):
        items.sort(key=m.tape.pin)
    elif len(items) > 1:
        items[:] = [item if isinstance(item, Obj) else unknown_from(item) for item in items]
    return Arr(items)


def _reverse(m: Machine, items: list[Value], args: Args) -> Value:
    items.reverse()
    return Arr(items)


def _join(m: Machine, items: list[Value], args: Args) -> Value:
    return m.join(m.text(args.at(0)) if args else ",", ["" if item is None else item for item in items])


_METHODS: dict[str, _Method] = {
    "at": lambda m, items, args: (
        items[i] if (i := peek(args.at(0))) in range(-len(items), len(items)) else UNKNOWN
    ),
    "concat": lambda m, items, args: flatten(m, [Arr(items), *args]),
    "entries": lambda m, items, args: Arr(Arr(pair) for pair in enumerate(items)),
    "every": _every,
    "filter": _filter,
    "find": _find,
    "findIndex": _find_index,
    "flat": lambda m, items, args: flatten(m, items),
    "flatMap": lambda m, items, args: flatten(m, [result for _, result in _each(m, items, args)]),
    "forEach": lambda m, items, args: Arr(result for _, result in _each(m, items, args)),
    "includes": lambda m, items, args: _found(_index_of(m, items, args)),
    "indexOf": _index_of,
    "join": _join,
    "map": lambda m, items, args: Arr(result for _, result in _each(m, items, args)),
    "pop": lambda m, items, args: items.pop() if items else UNDEFINED,
    "push": lambda m, items, args: _insert(m, items, args, len(items)),
    "reduce": _reduce,
    "reverse": _reverse,
    "shift": lambda m, items, args: items.pop(0) if items else UNDEFINED,
    "slice": _slice,
    "some": lambda m, items, args: _found(_find_index(m, items, args)),
    "sort": _sort,
    "splice": _splice,
    "unshift": lambda m, items, args: _insert(m, items, args, 0),
    "values": lambda m, items, args: Arr(items),
}


def _on_items(method: _Method) -> Native:
    def call(m: Machine, this: Value, args: Args) -> Value:
        items = this.items(m) if isinstance(this, Arr) else [] if m.is_nullish(this) else [unknown_from(this)]
        m.spend(len(items) // 8)
        return method(m, items, args)

    return Native(call)


ARRAY_METHODS = {name: _on_items(method) for name, method in _METHODS.items()}


#: Symbols are names that no script would use. Transpiled loops and destructuring go through this one.
ITERATOR = "@@iterator"


def _iterate(m: Machine, this: Value, args: Args) -> Value:
    iterator = Arr(m.elements(this))

    def step(m: Machine, this: Value, args: Args) -> Value:
        left = iterator.items(m)
        return Obj({"done": not left, "value": left.pop(0) if left else UNDEFINED})

    iterator.props |= {"next": Native(step), ITERATOR: Native(lambda *_: iterator)}
    return iterator


ARRAY_METHODS[ITERATOR] = Native(_iterate)


class Collection(Obj):
    """A Map or a Set."""

    def __init__(self, m: Machine, is_map: bool, initial: Value):
        super().__init__(
            natives(
                get=lambda m, _, args: self._pairs.get(self._identity(m, args.at(0)), Args()).at(1),
                has=lambda m, _, args: self._identity(m, args.at(0)) in self._pairs,
                set=self._put,
                add=self._put,
                delete=lambda m, _, args: bool(self._pairs.pop(self._identity(m, args.at(0)), None)),
                keys=lambda m, *_: Arr(pair.at(0) for pair in self._pairs.values()),
                values=lambda m, *_: Arr(pair[-1] for pair in self._pairs.values()),
                entries=lambda m, *_: Arr(self.entries(m)),
                forEach=lambda m, _, args: Arr(
                    m.call(args.at(0), UNDEFINED, [pair[-1], pair[0]]) for pair in list(self._pairs.values())
                ),
            )
        )
        self._is_map = is_map
        self._pairs: dict[object, Args] = {}
        for item in m.elements(initial):
            self._put(m, self, Args(m.elements(item) if is_map else [item]))

    def _identity(self, m: Machine, key: Value) -> object:
        # Comparing with the keys held, and not pinning the value, keeps a cache keyed by URL replayable.
        m.spend(len(self._pairs))
        return next((at for at, pair in self._pairs.items() if equal(m, pair.at(0), key) is True), object())

    def _put(self, m: Machine, this: Value, args: Args) -> Value:
        self._pairs[self._identity(m, args.at(0))] = Args([args.at(0), *args[1:2]])
        return self

    def get(self, m: Machine, key: str) -> Value:
        return len(self._pairs) if key == "size" else super().get(m, key)

    def entries(self, m: Machine) -> list[Value]:
        return [Arr(pair) if self._is_map else pair[0] for pair in self._pairs.values()]
