"""What running sets need from whoever runs them: somewhere to put records, and things done once per crawl."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, Protocol, TypeVar

from pageset.model.job import CHOICES, PAGE
from pageset.model.layout import Decision, Layout, Question
from pageset.model.records import Assignment, Record

T = TypeVar("T")

#: The interfaces of the page's own job, of its options, and of the notes on scripts, links and detection.
RESERVED_NAMES = (PAGE, CHOICES, "script", "link", "detection")

#: Gives a value and the seconds for which it holds.
Compute = Callable[[], Awaitable[tuple[T, float]]]


class RunnerPort(Protocol):
    def record(self, record: Record) -> None: ...

    async def once(self, key: str, compute: Compute[T], *, stored: bool = False) -> T:
        """The value under `key`, computed by one worker for all. `stored` looks among stored resources first."""

    async def name_interface(self, candidates: Sequence[str]) -> str: ...

    async def ask_layout(self, question: Question) -> tuple[Layout, Decision]:
        """Waits for as long as the answer would be to wait."""

    async def load_samples(self, set_ids: Sequence[str]) -> list[Assignment]: ...


def choose_name(chosen: dict[str, str], reserved: Collection[str], candidates: Sequence[str]) -> str:
    """The first free name for an interface, whose last candidate is its identity."""
    identity = candidates[-1]
    if identity not in chosen:
        taken = {*RESERVED_NAMES, *reserved, *chosen.values()}
        chosen[identity] = next((name for name in candidates if name not in taken), f"{identity}_")
    return chosen[identity]


class LocalPort:
    """For a few sets that are looked at and not stored."""

    def __init__(
        self, handler_names: Collection[str], names: dict[str, str], load_stored: Callable[[str], Any]
    ) -> None:
        self.records: list[Record] = []
        self._reserved = handler_names
        self._names = names
        self._load_stored = load_stored
        self._values: dict[str, tuple[float, asyncio.Future[tuple[Any, float]]]] = {}

    def record(self, record: Record) -> None:
        self.records.append(record)

    async def once(self, key: str, compute: Compute[T], *, stored: bool = False) -> T:
        if stored and (record := self._load_stored(key)):
            return record  # type: ignore[no-any-return]
        began, known = self._values.get(key, (0.0, None))
        if known is None or (known.done() and began + known.result()[1] < time.monotonic()):
            known = asyncio.ensure_future(compute())
            self._values[key] = (time.monotonic(), known)
        value: T = (await known)[0]
        return value

    async def name_interface(self, candidates: Sequence[str]) -> str:
        return choose_name(self._names, self._reserved, candidates)

    async def ask_layout(self, question: Question) -> tuple[Layout, Decision]:
        """Nothing is learned from so few pages."""
        return Layout(
            question.name, question.pattern, sorted(question.structure)
        ), "render" if question.can_render else "lacking"

    async def load_samples(self, set_ids: Sequence[str]) -> list[Assignment]:
        return []
