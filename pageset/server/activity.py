"""Counts since the server started, for `/metrics`, and their last minutes, for the chart."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pageset.model.clock import timestamp
from pageset.model.errors import StoreError
from pageset.model.page_set import FAILED
from pageset.runners.supervisor.progress import Progress
from pageset.store import server_tables, tallies

_SECONDS_KEPT = 300
_LATELY_SECONDS = 3

#: A count's subject and its label, such as ("sets", "partial").
Counts = Counter[tuple[str, str]]


def _counts(progress: Progress) -> Counts:
    counts: Counts = Counter({("requests", ""): progress.requests})
    for status, number in progress.sets.items():
        counts["sets", status] = number
    for by_status in progress.jobs.values():
        for status, number in by_status.items():
            counts["jobs", status] += number
    return counts


class Activity:
    def __init__(self) -> None:
        #: Of runs that have ended, and of whatever is no run.
        self.counted: Counts = Counter()
        self.samples: deque[dict[str, float]] = deque(maxlen=_SECONDS_KEPT)
        self._marks: dict[str, int] = {}
        self._watched: dict[int, Progress] = {}

    @contextmanager
    def watching(self, progress: Progress) -> Iterator[None]:
        self._watched[id(progress)] = progress
        try:
            yield
        finally:
            self.counted += _counts(self._watched.pop(id(progress)))

    def totals(self) -> Counts:
        return sum(map(_counts, self._watched.values()), self.counted.copy())

    def _elsewhere(self, connection: Any) -> tuple[int, ...]:
        """The sets, requests and errors that the command line's crawls have stored since the last look."""
        lately, found = time.time() - _LATELY_SECONDS, [(0, 0, 0)]
        marks = {
            each: tallies.last_stored(connection, each)
            for each in server_tables.run_elsewhere(connection, timestamp(lately))
        }
        for crawl_id, mark in marks.items():
            after = self._marks.get(crawl_id) or int(lately * 1e9)
            found.append(tallies.work_between(connection, crawl_id, after, mark))
        self._marks = marks
        return tuple(map(sum, zip(*found, strict=True)))

    async def sample(self, read: Callable[..., Awaitable[Any]]) -> None:
        before, then = self.totals(), time.monotonic()
        while True:
            await asyncio.sleep(1)
            others = (0, 0, 0)
            with suppress(StoreError):
                others = await read(self._elsewhere)
            totals, now = self.totals(), time.monotonic()
            new = totals - before
            counts = {
                "sets": sum(number for (subject, _), number in new.items() if subject == "sets"),
                "requests": new["requests", ""],
                "errors": new["jobs", FAILED],
            }
            rates = {
                name: round((counts[name] + other) / (now - then), 1)
                for name, other in zip(counts, others, strict=True)
            }
            self.samples.append({"time": round(time.time(), 1), **rates})
            before, then = totals, now
