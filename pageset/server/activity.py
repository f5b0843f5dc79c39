"""Counts since the server started, for `/metrics`, and their last minutes, for the chart."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from pageset.model.page_set import FAILED
from pageset.runners.progress import Progress

_SECONDS_KEPT = 300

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

    async def sample(self) -> None:
        before, then = self.totals(), time.monotonic()
        while True:
            await asyncio.sleep(1)
            totals, now = self.totals(), time.monotonic()
            new = totals - before
            counts = {
                "sets": sum(number for (subject, _), number in new.items() if subject == "sets"),
                "requests": new["requests", ""],
                "errors": new["jobs", FAILED],
            }
            rates = {name: round(number / (now - then), 1) for name, number in counts.items()}
            self.samples.append({"time": round(time.time(), 1), **rates})
            before, then = totals, now
