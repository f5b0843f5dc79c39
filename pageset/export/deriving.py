"""Each set's rows, made on all cores."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing
from typing import Any

import sqlalchemy as sa

from pageset.discover.shapes import url_shape
from pageset.model.crawl import CrawlRecord
from pageset.model.job import PAGE
from pageset.model.page_set import PRESENT
from pageset.store import table_rows
from pageset.store.bulk import chunks
from pageset.tables.extraction import GOODS, Stored, profile_of, rows_of_each
from pageset.tables.profile import LEAST_SAMPLES, SAMPLES, Profile

_SETS_A_TASK = 20
# Further processes take this long to start, so a small export is done without them.
_SECONDS_ALONE = 0.5
_IDLE_SECONDS = 10


def _layout_of(head: Any) -> str:
    return f"{head.kind} {url_shape(head.final_url or head.url)}"


class Deriving:
    def __init__(
        self, connection: sa.Connection, crawl: CrawlRecord, part: str, warn: Callable[[str], None]
    ) -> None:
        self._connection, self._crawl, self._part, self._warn = connection, crawl, part, warn
        has_recipe = crawl.options.recipe_text is not None
        self._claimed = frozenset(name for name in crawl.state.handler_names if name != PAGE or has_recipe)
        self._samples: dict[str, list[str]] = defaultdict(list)
        self._profiles: dict[str, Profile] = {}
        self._stack = ExitStack()
        self._pool: Executor | None = None
        self._cores = 1
        self._spent = 0.0

    def _stored(self, heads: Sequence[Any]) -> list[Stored]:
        pages = table_rows.pages(self._connection, [head.set_id for head in heads])
        return [
            Stored(
                head.final_url or head.url,
                head.data or "{}",
                pages.get(head.set_id),
                None,
                self._claimed,
            )
            for head in heads
        ]

    def _profile(self, layout: str) -> Profile:
        if len(samples := self._samples.get(layout, [])) < LEAST_SAMPLES:
            return Profile()
        if layout not in self._profiles:
            self._profiles[layout] = profile_of(self._stored(table_rows.with_data(self._connection, samples)))
        return self._profiles[layout]

    def _start(self, heads: Sequence[Any]) -> "Future[list[str | Exception]]":
        work = list(
            zip(self._stored(heads), (self._profile(_layout_of(head)) for head in heads), strict=True)
        )
        if self._pool is None and self._spent > _SECONDS_ALONE:
            # Its workers are fresh interpreters that never import the user's main module.
            import loky

            self._cores = loky.cpu_count()
            if self._cores > 1:
                self._pool = self._stack.enter_context(
                    loky.ProcessPoolExecutor(self._cores, timeout=_IDLE_SECONDS)
                )
        if self._pool and work:
            return self._pool.submit(rows_of_each, work, self._part)
        began = time.monotonic()
        done: Future[list[str | Exception]] = Future()
        done.set_result(rows_of_each(work, self._part))
        self._spent += time.monotonic() - began
        return done

    def _finish(
        self, heads: Sequence[Any], wanted: Sequence[Any], task: "Future[list[str | Exception]]"
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        made = {}
        for head, rows in zip(wanted, task.result(), strict=True):
            if isinstance(rows, Exception):
                self._warn(f"{head.url} gives no rows, by a fault in pageset: {rows!r}")
            else:
                made[head.set_id] = rows
        for head in heads:
            yield head, json.loads(made.get(head.set_id, "{}"))

    def rows(
        self, statuses: Sequence[str], keep: Callable[[Any], bool]
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Each set's head with what was made of it, in the order of an export."""
        connection, crawl_id = self._connection, self._crawl.crawl_id
        if self._part == GOODS:
            # The samples do not depend on what is selected, so neither does a row.
            for head in table_rows.heads(connection, crawl_id, PRESENT):
                if len(samples := self._samples[_layout_of(head)]) < SAMPLES:
                    samples.append(head.set_id)
        running: deque[Any] = deque()
        with self._stack, closing(table_rows.heads(connection, crawl_id, statuses, with_data=True)) as heads:
            for some in chunks(filter(keep, heads), _SETS_A_TASK):
                wanted = [head for head in some if head.status in PRESENT]
                running.append((some, wanted, self._start(wanted)))
                if len(running) > 2 * self._cores:
                    yield from self._finish(*running.popleft())
            while running:
                yield from self._finish(*running.popleft())
