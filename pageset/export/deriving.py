"""Each set's rows, from the store's cache or else made on all cores."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing, suppress
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.heuristics.shapes import url_shape
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import StoreError
from pageset.model.identity import digest
from pageset.model.job import PAGE
from pageset.model.layout import BROWSER
from pageset.model.page_set import PRESENT
from pageset.store import table_rows
from pageset.store.bulk import chunks
from pageset.store.database import Database
from pageset.store.table_rows import Derived
from pageset.tables.columns import VERSION
from pageset.tables.extraction import TEXT, Stored, profile_of, rows_of_each
from pageset.tables.profile import LEAST_SAMPLES, SAMPLES, Profile

_SETS_A_TASK = 20
_SETS_A_WRITE = 500
# Further processes take this long to start, so a small export is done without them.
_SECONDS_ALONE = 0.5
_IDLE_SECONDS = 10


def _layout_of(head: Any) -> str:
    """Where no layout was judged, as with --no-detect, the URL's shape stands for it."""
    if head.layout != PAGE:
        return str(head.layout)
    return url_shape(head.final_url or head.url)


class _Batch(NamedTuple):
    heads: Sequence[Any]
    stamps: dict[str, str]
    made: dict[str, str]
    #: The sets that the cache lacks, and the making of their rows.
    wanted: Sequence[Any]
    task: "Future[list[str | Exception]]"


class Deriving:
    def __init__(
        self,
        database: Database,
        connection: sa.Connection,
        crawl: CrawlRecord,
        part: str,
        warn: Callable[[str], None],
    ) -> None:
        self._connection, self._crawl, self._part, self._warn = connection, crawl, part, warn
        has_recipe = crawl.options.recipe_text is not None
        self._claimed = frozenset(name for name in crawl.state.handler_names if name != PAGE or has_recipe)
        self._database = database
        self._made_by = f"{VERSION} {sorted(self._claimed)}"
        self._unsaved: list[Derived] = []
        self._samples: dict[str, list[Any]] = defaultdict(list)
        self._profiles: dict[str, Profile] = {}
        self._stack = ExitStack()
        self._pool: Executor | None = None
        self._cores = 1
        self._spent = 0.0

    def _stored(self, heads: Sequence[Any]) -> list[Stored]:
        pages = table_rows.pages(self._connection, [head.set_id for head in heads])
        data = table_rows.data(self._connection, [head.set_id for head in heads])
        doms = table_rows.doms(self._connection, [head.set_id for head in heads if head.ran == BROWSER])
        return [
            Stored(
                head.final_url or head.url,
                data[head.set_id] or "{}",
                pages.get(head.set_id),
                doms.get(head.set_id),
                self._claimed,
            )
            for head in heads
        ]

    def _profile(self, layout: str) -> Profile:
        if len(samples := self._samples.get(layout, [])) < LEAST_SAMPLES:
            return Profile()
        if layout not in self._profiles:
            self._profiles[layout] = profile_of(self._stored(samples))
        return self._profiles[layout]

    def _start(self, heads: Sequence[Any]) -> "Future[list[str | Exception]]":
        work = list(
            zip(self._stored(heads), (self._profile(_layout_of(head)) for head in heads), strict=True)
        )
        if work and self._pool is None and self._spent > _SECONDS_ALONE:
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

    def _stamp(self, head: Any) -> str:
        samples = self._samples.get(_layout_of(head), ()) if self._part != TEXT else ()
        return digest(16, self._made_by, *(f"{each.set_id} {each.stored_ns}" for each in (head, *samples)))

    def _begin(self, heads: Sequence[Any]) -> _Batch:
        stamps = {head.set_id: self._stamp(head) for head in heads if head.status in PRESENT}
        made = table_rows.cached(self._connection, self._part, stamps)
        wanted = [head for head in heads if head.set_id in stamps and head.set_id not in made]
        return _Batch(heads, stamps, made, wanted, self._start(wanted))

    def _finish(self, batch: _Batch) -> Iterator[tuple[Any, dict[str, Any]]]:
        for head, rows in zip(batch.wanted, batch.task.result(), strict=True):
            if isinstance(rows, Exception):
                self._warn(f"{head.url} gives no rows, by a fault in pageset: {rows!r}")
            else:
                batch.made[head.set_id] = rows
                self._unsaved.append(Derived(head.set_id, self._part, batch.stamps[head.set_id], rows))
        if len(self._unsaved) >= _SETS_A_WRITE:
            self._save()
        for head in batch.heads:
            yield head, json.loads(batch.made.get(head.set_id, "{}"))

    def _save(self) -> None:
        rows, self._unsaved = self._unsaved, []
        if rows:
            # Leave to read a database is enough for an export.
            with suppress(StoreError), self._database.writing() as connection:
                table_rows.cache(connection, self._crawl.crawl_id, rows)

    def _take_samples(self, heads: Iterable[Any]) -> None:
        for head in heads:
            samples = self._samples[_layout_of(head)]
            # What only the browser shows is taken from a rendered set, if the layout has one.
            if len(samples) < SAMPLES or (head.ran == BROWSER and all(s.ran != BROWSER for s in samples)):
                samples.append(head)

    def rows(
        self, statuses: Sequence[str], keep: Callable[[Any], bool], most: int | None
    ) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Each set's head with what was made of it, in the order of an export."""
        connection, crawl_id = self._connection, self._crawl.crawl_id
        if self._part != TEXT:
            # The samples do not depend on what is selected, so neither does a row.
            with closing(table_rows.heads(connection, crawl_id, PRESENT)) as heads:
                self._take_samples(islice(heads, most))
        running: deque[_Batch] = deque()
        with self._stack, closing(table_rows.heads(connection, crawl_id, statuses)) as heads:
            self._stack.callback(self._save)
            for some in chunks(islice(filter(keep, heads), most), _SETS_A_TASK):
                running.append(self._begin(some))
                if len(running) > 2 * self._cores:
                    yield from self._finish(running.popleft())
            while running:
                yield from self._finish(running.popleft())
