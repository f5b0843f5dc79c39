"""The state of one evaluation: its budget, its queues, and what it does with values it cannot know."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from tree_sitter import Node

from pageset.js.source import Unit
from pageset.js.tape import Tape
from pageset.js.values import (
    HOLE,
    NO_KEYS,
    UNDEFINED,
    Arr,
    Derived,
    Func,
    Keys,
    Obj,
    RequestKey,
    Scope,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_text,
    is_unknown,
    peek,
    to_text,
    unknown_from,
)

LOAD = "load"
#: The trigger of a callback that was handed to code which was not read.
UNKNOWN_TRIGGER = "unknown"
TOTAL_STEPS = 85_000
TASK_STEPS = 60_000
HANDLER_STEPS = 4_000
ALL_HANDLERS_STEPS = 25_000
SECONDS = 5.0
MAX_REQUESTS = 500


class Exhausted(Exception):
    """A task went past its steps or the evaluation past its time."""


@dataclass(frozen=True, slots=True)
class Moment:
    """When code runs: on which event, after which replies, inside which timers."""

    trigger: str = LOAD
    after: Keys = NO_KEYS
    timers: tuple[int, ...] = ()


@dataclass(slots=True)
class Sent:
    key: RequestKey
    method: Value
    url: Value
    headers: dict[str, Value]
    moment: Moment
    source: str
    is_fetch: bool = False


@dataclass(slots=True)
class Jump:
    kind: str
    value: Value = UNDEFINED


class Machine:
    #: Runs the script at a URL, if it has been fetched.
    load_script: Callable[[Value], None] = staticmethod(lambda url: None)

    def __init__(self, page: object, answered: Keys = NO_KEYS):
        self.tape = Tape(page)
        self.answered = answered
        self.window = Obj()
        self.globals = Scope(self.window.props)
        self.models: dict[str, Obj] = {}
        self.listeners: dict[str, list[Value]] = {}
        self.fired: set[str] = set()
        self.moment = Moment()
        self.unit: Unit
        self.site: Node | None = None
        #: The call that gave the running wrapper its arguments, which says more than the wrapper's own line.
        self.caller: tuple[Unit, Node] | None = None
        self.sent: list[Sent] = []
        #: The requests whose replies are certainly read as JSON.
        self.read_as_json: set[RequestKey] = set()
        self.awaited: dict[RequestKey, Unknown] = {}
        self.problems: dict[str, str] = {}
        #: Values that the current function may have returned early, under conditions that are unknown.
        self.maybe_returned: list[Value] = []
        self.maybe_left = 0
        self.steps = 0
        self._stop = TASK_STEPS
        #: The count of steps at which the limits are next looked at.
        self._next_look = 0
        self._said_spent = False
        self._deadline = time.thread_time() + SECONDS
        self._journal: dict[tuple[int, str], tuple[dict[str, Value], Value]] | None = None
        self._ranks: Counter[RequestKey] = Counter()
        self._tasks: deque[tuple[Callable[[], object], Moment, Unit]] = deque()
        self._handlers: deque[tuple[Callable[[], object], Moment, Unit]] = deque()

    def call(self, function: Value, this: Value, args: Iterable[Value] = ()) -> Value:
        raise NotImplementedError

    def construct(self, function: Value, args: Iterable[Value] = (), this: Obj | None = None) -> Value:
        raise NotImplementedError

    def member(self, target: Value, key: str) -> Value:
        raise NotImplementedError

    def elements(self, value: Value) -> list[Value]:
        raise NotImplementedError

    @property
    def in_doubt(self) -> bool:
        """Whether the current code runs under a condition that is unknown."""
        return self._journal is not None

    def come_after(self, keys: Keys) -> None:
        self.moment = replace(self.moment, after=self.moment.after | keys)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps <= self._next_look:
            return
        self._next_look = min(self.steps + 128, self._stop)
        if self.steps > self._stop:
            if self.steps > TOTAL_STEPS:
                raise Exhausted(f"the page's scripts take more than {TOTAL_STEPS:,} steps in all")
            raise Exhausted(f"it takes more than {TASK_STEPS:,} steps")
        if time.thread_time() > self._deadline:
            raise Exhausted(f"reading the page's scripts took more than {SECONDS:g} s")

    def lift(self, function: Callable[..., Any], *args: Value) -> Value:
        """Apply a pure function to plain values, and give its result as a script's value."""
        result = self.tape.apply(function, *args)
        value = peek(result)
        if type(value) is dict:
            return Obj(source=result)
        if type(value) is list:
            return Arr(source=result)
        if type(value) is str and len(value) > 500:
            self.spend(len(value) // 500)
        return result

    def text(self, value: Value) -> Value:
        if isinstance(value, Obj):
            self.spend()
            custom = value.get(self, "toString")
            if not isinstance(custom, Func):
                return value.text(self)
            value = self.call(custom, value)
        return value if is_text(value) else self.lift(to_text, value)

    def key(self, value: Value) -> str | None:
        """A value as a property name; None if it is unknown."""
        text = "undefined" if is_absent(value) else self.text(value)
        return None if is_unknown(text) else str(self.tape.pin(text))

    def join(self, separator: Value, values: Iterable[Value]) -> Value:
        texts = [self.text(value) for value in values]
        self.spend(len(texts) + sum(len(str(peek(t))) + len(str(peek(separator))) for t in texts) // 500)
        return self.lift(lambda glue, *pieces: glue.join(map(to_text, pieces)), separator, *texts)

    def is_nullish(self, value: Value) -> bool:
        return value is None or is_absent(value) or (isinstance(value, Obj) and value.is_null(self))

    def truth(self, value: Value) -> bool | None:
        if isinstance(value, Obj):
            return not value.is_null(self)
        if is_unknown(value):
            return True if is_text(value) and HOLE.sub("", peek(value)) else None
        if type(value) is not Derived:
            return not is_absent(value) and bool(value) and value == value
        if value.generated:
            return True
        found = self.tape.apply(lambda v: bool(v) and v == v, value)
        return found if type(found) is bool else None

    def write(self, names: dict[str, Value], key: str, value: Value) -> None:
        if self._journal is not None:
            self._journal.setdefault((id(names), key), (names, names.get(key, UNDEFINED)))
        names[key] = value

    def either(self, first: Value, second: Value, name: str | None = None) -> Value:
        """What is known of a value that is one of two."""
        if first is second or (type(first) in (str, int, bool) and first == second):
            return first
        if isinstance(first, Obj) != isinstance(second, Obj):
            return first if isinstance(first, Obj) else second
        if is_function(first) and is_function(second):  # feature tests pick between equivalents
            return first
        unknown = unknown_from(first, second)
        return replace(unknown, name=name) if name else unknown

    def fork(self, *branches: Callable[[], Value]) -> list[Value]:
        """Run each way of an unknown condition from the same state. What they disagree on becomes unknown."""
        outer, results, outcomes = self._journal, [], []
        touched: dict[tuple[int, str], tuple[dict[str, Value], Value]] = {}
        try:
            for branch in branches:
                journal = self._journal = {}
                results.append(branch())
                outcomes.append({at: names.get(at[1], UNDEFINED) for at, (names, _) in journal.items()})
                for (_, key), (names, old) in journal.items():
                    names[key] = old
                touched.update(journal)
        finally:
            self._journal = outer
        self.spend(len(touched))
        staying = [o for o, r in zip(outcomes, results, strict=True) if type(r) is not Jump] or outcomes
        for at, (names, old) in touched.items():
            # Where the other way leaves it undefined, only the way that defines it can use it.
            ways = outcomes if is_absent(old) else staying
            values = [value for way in ways if not is_absent(value := way.get(at, old))] or [old]
            self.write(names, at[1], self.either(values[0], values[-1], at[1]))
        return results

    def later(self, task: Callable[[], object], moment: Moment | None = None) -> None:
        moment = moment or self.moment
        (self._tasks if moment.trigger == LOAD else self._handlers).append((task, moment, self.unit))

    def on_event(self, trigger: str, function: Value, this: Value, args: Iterable[Value] = ()) -> None:
        """Queue a callback. Only what is registered at load can run at load."""
        if is_function(function):
            moment = self.moment if trigger == LOAD else Moment(trigger)
            self.later(lambda: self.call(function, this, args), moment)

    def attempt(self, task: Callable[[], object], moment: Moment, unit: Unit) -> None:
        """Run one script or callback. Its failure costs nothing else."""
        self.moment, self.unit, self._journal, self.caller = moment, unit, None, None
        self._stop = min(self.steps + (TASK_STEPS if moment.trigger == LOAD else HANDLER_STEPS), TOTAL_STEPS)
        self._next_look = 0
        try:
            task()
        except Exception as error:  # whatever a script holds, the crawl goes on
            reason = str(error) if isinstance(error, Exhausted) else f"it could not be read: {error!r}"
            if isinstance(error, RecursionError):
                reason = "it is nested too deeply"
            self.moment, self.unit = moment, unit
            self.report(reason)

    def report(self, problem: str) -> None:
        """Note that load-time code was cut short. The end of the page's budget is noted once."""
        if self.moment.trigger == LOAD and not self._said_spent:
            self._said_spent = self.steps > TOTAL_STEPS
            self.problems.setdefault(self.unit.url or self.unit.name, problem)

    def run_next_task(self) -> bool:
        """Run a queued task in the middle of the current one, which waits for it."""
        queue = self._tasks if self.moment.trigger == LOAD else self._handlers
        if not queue:
            return False
        waiting = self.moment, self.unit
        task, self.moment, self.unit = queue.popleft()
        try:
            task()
        finally:
            self.moment, self.unit = waiting
        return True

    def drain_load(self) -> None:
        """Finish loading, and forget the event handlers."""
        while self._tasks:
            self.attempt(*self._tasks.popleft())
        self._handlers.clear()

    def drain(self) -> None:
        """Load-time tasks go first, so that no event handler changes what they see."""
        while self._tasks:
            self.attempt(*self._tasks.popleft())
        stop = min(self.steps + ALL_HANDLERS_STEPS, TOTAL_STEPS)
        while self._tasks or (self._handlers and self.steps < stop):
            self.attempt(*(self._tasks or self._handlers).popleft())

    def send(self, method: Value, url: Value, headers: dict[str, Value]) -> RequestKey:
        if len(self.sent) >= MAX_REQUESTS:
            raise Exhausted(f"it makes more than {MAX_REQUESTS} requests")
        parent = max(self.moment.after, key=lambda key: (len(key), key), default=())
        key = (*parent, self._ranks[parent])
        self._ranks[parent] += 1
        line = self.site.start_point.row + 1 if self.site else 1
        texts = {name: self.text(value) for name, value in headers.items() if not self.is_nullish(value)}
        source = f"{self.unit.name}, line {line}"
        if self.caller and (self.caller[0].name, self.caller[1].start_point.row + 1) != (
            self.unit.name,
            line,
        ):
            script = "" if self.caller[0].name == self.unit.name else f"{self.caller[0].name}, "
            source += f", called from {script}line {self.caller[1].start_point.row + 1}"
        self.sent.append(Sent(key, self.text(method), self.text(url), texts, self.moment, source))
        return key

    def expect_json(self, key: RequestKey) -> None:
        """Note that a reply is read as JSON, unless that hangs on a condition that is unknown."""
        if not (self.in_doubt or self.maybe_left or self.maybe_returned):
            self.read_as_json.add(key)

    def reply(self, key: RequestKey, form: str) -> Value:
        """A request's reply as "text" or as "data", unknown until it has come."""
        if key not in self.answered:
            return self.awaited.setdefault(key, Unknown("reply", replies=frozenset({key})))
        return self.lift(lambda page: getattr(page.replies[key], form), self.tape.page)
