"""Evaluate scripts once, and reuse the outcome on other pages.

Every operation on a value that came from the page is written to a tape. Whatever the evaluator decided from
such a value (a branch, a property name, a type) is written as a check. Another page replays the tape alone,
and gets the same outcome as a full evaluation provided that every check holds.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pageset.js.values import UNKNOWN, Derived, Unknown

MAX_TEXT = 3_000_000
MAX_TRACES = 48
MAX_KEYS = 128
_ANYTHING = object()
_FAILURES = (
    TypeError,
    ValueError,
    ArithmeticError,
    LookupError,
    AttributeError,
    RecursionError,
    TimeoutError,
)

Notes = TypeVar("Notes")
Slots = dict[int, Any]


@dataclass(slots=True)
class _Step:
    slot: int
    function: Callable[..., Any]
    args: tuple[Any, ...]
    generated: bool
    kind: type | None = None
    expected: Any = _ANYTHING


def _attempt(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    try:
        value = function(*args)
    except _FAILURES:
        return UNKNOWN
    return UNKNOWN if type(value) is str and len(value) > MAX_TEXT else value


class Tape:
    def __init__(self, page: object):
        self.page = Derived(page, 0)
        self.steps: list[_Step] = []

    def apply(self, function: Callable[..., Any], *args: Any, fixed_type: bool = False) -> Any:
        """Call a pure function. With `fixed_type` nothing is checked, so an unused result costs nothing."""
        derived = [arg for arg in args if type(arg) is Derived]
        if not derived:
            return _attempt(function, args)
        value = _attempt(function, [arg.value if type(arg) is Derived else arg for arg in args])
        generated = any(arg.generated for arg in derived)
        step = _Step(len(self.steps) + 1, function, args, generated)
        self.steps.append(step)
        if value is None or isinstance(value, bool | Unknown):
            if generated:
                return UNKNOWN  # a decision by clock or chance could go either way
            step.kind, step.expected = type(value), value
            return value
        if not fixed_type:
            step.kind = type(value)
        return Derived(value, step.slot, generated)

    def generate(self, function: Callable[[Any], Any]) -> Derived:
        """A clock or random value, drawn afresh on each replay."""
        value: Derived = self.apply(function, self.page, fixed_type=True)
        value.generated = self.steps[-1].generated = True
        return value

    def steady(self, function: Callable[[Any], Any], value: Derived) -> Derived:
        """For a function that takes the clock or random part out of a value."""
        result: Derived = self.apply(function, value, fixed_type=True)
        result.generated = self.steps[-1].generated = False
        return result

    def pin(self, value: Any) -> Any:
        """The value itself, on which the outcome now depends."""
        if type(value) is not Derived:
            return value
        if not value.generated:
            self.steps[value.slot - 1].expected = value.value
        return value.value


class Trace(Generic[Notes]):
    """The steps of a tape that lead to a check or an output, and `notes` that hold whenever they do."""

    def __init__(self, tape: Tape, outputs: list[Any], notes: Notes):
        self.outputs = outputs
        self.notes = notes
        needed = {value.slot for value in outputs if type(value) is Derived}
        self._steps: list[_Step] = []
        for step in reversed(tape.steps):
            if step.slot in needed or step.kind or step.expected is not _ANYTHING:
                needed.update(arg.slot for arg in step.args if type(arg) is Derived)
                self._steps.append(step)
        self._steps.reverse()
        self._generating = [step for step in self._steps if step.generated]

    def forget_page(self) -> Slots:
        """The values on the recorded page, which is then let go."""
        slots = {}
        for value in (*self.outputs, *(arg for step in self._steps for arg in step.args)):
            if type(value) is Derived and value.slot not in slots:
                slots[value.slot], value.value = value.value, None
        return slots

    def replay(self, page: object) -> Slots | None:
        """The values on another page, or None if a check fails there."""
        slots = {0: page}
        for step in self._steps:
            value = _attempt(step.function, [slots[a.slot] if type(a) is Derived else a for a in step.args])
            if step.kind and type(value) is not step.kind and {type(value), step.kind} != {int, float}:
                return None
            if step.expected is not _ANYTHING and value != step.expected:
                return None
            slots[step.slot] = value
        return slots

    def redraw(self, slots: Slots, page: object) -> Slots:
        """The same values, but with the clock and random values of `page`."""
        slots = {**slots, 0: page}
        for step in self._generating:
            args = [slots[a.slot] if type(a) is Derived else a for a in step.args]
            slots[step.slot] = _attempt(step.function, args)
        return slots

    def results(self, slots: Slots) -> list[Any]:
        return [slots[value.slot] if type(value) is Derived else value for value in self.outputs]


class Traces(Generic[Notes]):
    """Recent traces, by the scripts that they came from."""

    def __init__(self) -> None:
        self._by_key: dict[Hashable, list[Trace[Notes]]] = {}
        self.recorded = 0

    def run(
        self, key: Hashable, page: object, record: Callable[[], Trace[Notes]]
    ) -> tuple[Slots, Trace[Notes]]:
        traces = self._by_key[key] = self._by_key.pop(key, [])
        for index, trace in enumerate(traces):
            if (slots := trace.replay(page)) is not None:
                traces.insert(0, traces.pop(index))
                return slots, trace
        trace = record()
        self.recorded += 1
        traces[:] = [trace, *traces[: MAX_TRACES - 1]]
        if len(self._by_key) > MAX_KEYS:
            del self._by_key[next(iter(self._by_key))]
        return trace.forget_page(), trace
