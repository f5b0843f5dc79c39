"""Promises. One is worked out when something waits for it, and remembers which replies it comes after."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pageset.js.machine import LOAD, UNKNOWN_TRIGGER, Machine, Moment
from pageset.js.values import (
    NO_KEYS,
    UNKNOWN,
    Args,
    Arr,
    Keys,
    Native,
    Obj,
    Value,
    is_function,
    natives,
    unknown_from,
)

#: How far callbacks are followed past replies that have not come. It ends a chain that calls itself.
MAX_UNANSWERED = 4


class Promise(Obj):
    CLASS = "Promise"

    def __init__(self, work: Callable[[], Value] | None = None):
        super().__init__(proto=_PROTOTYPE)
        self.work = work
        self.settled = False
        self.value: Value = UNKNOWN
        self.moment = Moment()
        #: What jQuery passes to callbacks after the value.
        self.extra_args: list[Value] = []
        self.spreads = False
        self.waiting: list[Callable[[], object]] = []

    @classmethod
    def of(cls, m: Machine, value: Value, after: Keys = NO_KEYS) -> Promise:
        promise = cls()
        promise.settle(m, value, after)
        return promise

    def settle(self, m: Machine, value: Value, after: Keys = NO_KEYS) -> None:
        if not self.settled:
            self.settled, self.value = True, value
            self.moment = replace(m.moment, after=m.moment.after | after)
            for task in self.waiting:
                m.later(task)


def too_far(m: Machine) -> bool:
    return max((len(key) for key in m.moment.after), default=0) > MAX_UNANSWERED + len(m.answered)


def awaited(m: Machine, value: Value) -> Value:
    while isinstance(value, Promise):
        m.spend()
        if work := value.work:
            value.work, waiting = None, m.moment
            value.settle(m, work())
            m.moment = waiting
        while not value.settled and m.run_next_task():
            pass
        if not value.settled:  # it waits for something that does not happen at load
            m.moment = replace(m.moment, trigger=UNKNOWN_TRIGGER)
        elif value.moment.trigger != LOAD:
            m.moment = replace(m.moment, trigger=value.moment.trigger)
        m.come_after(value.moment.after)
        value = value.value
    return value


def _chain(m: Machine, this: Value, callback: Value, passes_on: bool) -> Value:
    if not isinstance(this, Promise) or not is_function(callback):
        return this
    moment = m.moment

    def work() -> Value:
        m.moment = moment
        value = awaited(m, this)
        if too_far(m):
            return unknown_from(value)
        spread = isinstance(value, Arr) and this.spreads
        result = m.call(callback, UNKNOWN, value.items(m) if spread else [value, *this.extra_args])
        return value if passes_on else result

    chained = Promise(work)
    if passes_on:
        chained.extra_args, chained.spreads = this.extra_args, this.spreads
    m.later(lambda: _run_when_ready(m, this, chained))
    return chained


def _run_when_ready(m: Machine, source: Promise, chained: Promise) -> None:
    if source.settled:
        _work_out(m, chained)
    else:
        source.waiting.append(lambda: _work_out(m, chained))


def _work_out(m: Machine, promise: Promise) -> None:
    if work := promise.work:
        promise.work = None
        promise.settle(m, work())


def all_of(m: Machine, values: list[Value], wrap: Callable[[Value], Value] = lambda value: value) -> Promise:
    promise = Promise(lambda: Arr(wrap(awaited(m, value)) for value in values))
    m.later(lambda: _work_out(m, promise))
    return promise


def _listed(m: Machine, value: Value) -> list[Value]:
    return list(value.items(m)) if isinstance(value, Arr) else [value]


def _construct(m: Machine, this: Value, args: Args) -> Value:
    promise = Promise()
    resolve = Native(lambda m, _, given: promise.settle(m, given.at(0)))
    m.call(args.at(0), UNKNOWN, [resolve, Native(lambda *_: UNKNOWN)])
    return promise


def _then(m: Machine, this: Value, args: Args) -> Value:
    return _chain(m, this, args.at(0), passes_on=False)


def _watch(m: Machine, this: Value, args: Args) -> Value:
    return _chain(m, this, args.at(0), passes_on=True)


def _same(m: Machine, this: Value, args: Args) -> Value:
    return this


def _resolve(m: Machine, this: Value, args: Args) -> Value:
    if isinstance(this, Promise):
        this.settle(m, args.at(0))
    return this


# Failure callbacks are left alone: what they request is no part of a page that loads well.
_PROTOTYPE = Obj(
    natives(then=_then, pipe=_then, done=_watch, always=_watch, success=_watch, resolve=_resolve)
    | natives(catch=_same, fail=_same, error=_same, promise=_same, abort=_same, reject=_same)
    | {"finally": Native(_watch)}
)


def promise_class() -> Native:
    statics = natives(
        resolve=lambda m, _, args: Promise.of(m, args.at(0)),
        reject=lambda m, _, args: Promise(),
        all=lambda m, _, args: all_of(m, _listed(m, args.at(0))),
        allSettled=lambda m, _, args: all_of(
            m, _listed(m, args.at(0)), lambda value: Obj({"status": "fulfilled", "value": value})
        ),
        race=lambda m, _, args: Promise.of(m, m.member(args.at(0), "0")),
        any=lambda m, _, args: Promise.of(m, m.member(args.at(0), "0")),
    )
    return Native(_construct, statics | {"name": "Promise"})
