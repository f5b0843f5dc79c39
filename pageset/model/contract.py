"""The one contract by which handlers reach the cascade: a recipe's, the built-in ones and plugins."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, Literal, Protocol

from pageset.model.job import PAGE
from pageset.model.received import Received
from pageset.model.requests import Found, PlannedCall


class Batch(Protocol):
    """Lets the calls of many sets go out as one request. Calls arrive here with absolute URLs."""

    size: int

    def group(self, call: PlannedCall) -> Hashable:
        """Equal for calls that may travel together."""

    def merge(self, calls: Sequence[PlannedCall]) -> PlannedCall: ...

    def split(self, call: PlannedCall, reply: Received) -> bytes:
        """One call's part of the whole reply, as UTF-8 JSON. Raises JobError if it has none."""


class SetHandler:
    """Knows one interface of a set. It keeps state by `Received.once`, never on itself.

    As each reply arrives the cascade calls `check` and then `follow` of its handler, and then `discover` of
    every handler that is `after` its interface. Whatever they yield belongs to the handler that yielded it.
    Any method may raise JobError to fail the interface under a code of its own. What is not explained here
    means what it does on the public `Handler`. The defaults are a recipe's.
    """

    name = ""
    match: str | re.Pattern[str] | None = None
    after = PAGE
    many = False
    required = True
    priority: float = 0
    shared: bool | None = None
    hosts: Sequence[str] = ()
    #: Requests a second for this interface alone.
    rate: float | None = None
    batch: Batch | None = None
    #: The keys of its records, which the summary watches for coming back empty.
    fields: Sequence[str] = ()
    #: Those that decide whether calls are made, and so may well be empty.
    optional: Collection[str] = ()

    #: Which of the methods below it has code for, so that the cascade need not call the others.
    methods: Collection[str] = ()
    #: How `handle` is run: awaited with no timer, as it never waits; or timed, on the loop or in a thread.
    runs: Literal["at once", "loop", "thread"] = "at once"
    is_built_in = False
    #: A recipe promises it: it has a value in every set, is watched for being empty, and drops repeated pages.
    is_declared = True
    #: It tells a reply that is an error, and a list that is short, in a way of its own.
    judges_replies = judges_lists = False

    def __init_subclass__(cls) -> None:
        optional = ("accepts", "discover", "check", "conclude")
        cls.methods = {name for name in optional if getattr(cls, name) is not getattr(SetHandler, name)}

    def accepts(self, reply: Received) -> bool:
        return reply.job.made_by == self.name

    def discover(self, response: Received) -> Iterable[Found]:
        return ()

    def check(self, reply: Received) -> str | None:
        return None

    def follow(self, reply: Received) -> Iterable[Found]:
        return ()

    def handle(self, reply: Received) -> Any:
        """Gives an awaitable, unless it `runs` in a thread."""
        raise NotImplementedError

    def conclude(self, page: Received) -> Iterable[Found]:
        """Called, in the kind's order, whenever nothing of the set is in flight.

        A round stops at the first handler that adds a call to be made, so a handler here sees all that those
        before it will ever get. It is the place for calls that need several interfaces, and to report with
        `PlannedCall(skipped=…, missing=True)` a call whose values never came; `missing` makes the interface
        null and, if it is required, the set partial. URLs resolve against the page.
        """
        return ()

    def lighten(self, reply: Received) -> bool:
        """In a long list, let go of a reply's parsed elements. True if `handle` will not need its body either."""
        return False

    def combine(self, page: Received, values: list[Any]) -> Any:
        """The interface's value, from what `handle` gave for each reply, in paging order. There may be none."""
        if self.many:
            return [row for rows in values for row in rows]
        return values[0] if values else None
