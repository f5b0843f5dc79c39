"""Each set's rows, from the store's cache or else made on all cores."""

import json
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing, suppress
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.export.readers import Readers
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import StoreError
from pageset.model.outline import LISTING
from pageset.model.page_set import PRESENT
from pageset.store import table_rows
from pageset.store.bulk import chunks
from pageset.store.database import Database
from pageset.store.table_rows import Derived, Head
from pageset.tables.extraction import CARDS, rows_of_each

_SETS_A_TASK = 20
_SETS_A_WRITE = 500
# Further processes take this long to start, so a small export is done without them.
_SECONDS_ALONE = 1.0
_IDLE_SECONDS = 10


class _Batch(NamedTuple):
    heads: Sequence[Head]
    stamps: dict[str, str]
    made: dict[str, str]
    #: The sets that the cache lacks, and the making of their rows.
    wanted: Sequence[Head]
    task: "Future[list[str | Exception]]"


def _end_with(parent: int) -> None:
    """A helper would otherwise outlive an export that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Deriving(ExitStack):
    """`short` is told of each set whose rows could not be made."""

    def __init__(
        self,
        database: Database,
        connection: sa.Connection,
        crawl: CrawlRecord,
        warn: Callable[[str], None],
        short: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._database, self._connection, self._crawl_id = database, connection, crawl.crawl_id
        # A database without a name is a file that SQLite removes by itself.
        self.readers = Readers(connection, self.enter_context(closing(sqlite3.connect(""))), crawl, warn)
        self._short, self._unsaved = short, self.readers.unsaved
        self._pool: Executor | None = None
        self._cores = 1
        self._spent = 0.0
        self.callback(self.finish)

    def finish(self) -> None:
        self._save()
        if self._pool:
            self._pool.shutdown()

    def _start(self, heads: Sequence[Head], part: str) -> "Future[list[str | Exception]]":
        readers = (self.readers.reader(head, part) for head in heads)
        work = list(zip(self.readers.stored(heads), readers, strict=True))
        if work and self._pool is None and self._spent > _SECONDS_ALONE:
            # Its workers are fresh interpreters that never import the user's main module.
            import loky

            self._cores = loky.cpu_count()
            if self._cores > 1:
                watching = {"initializer": _end_with, "initargs": (os.getpid(),)}
                self._pool = loky.ProcessPoolExecutor(self._cores, timeout=_IDLE_SECONDS, **watching)
        if self._pool and work:
            return self._pool.submit(rows_of_each, work, part)
        began = time.monotonic()
        done: Future[list[str | Exception]] = Future()
        done.set_result(rows_of_each(work, part))
        self._spent += time.monotonic() - began
        return done

    def _begin(self, heads: Sequence[Head], part: str) -> _Batch:
        stamps = {head.set_id: self.readers.stamp(head, part) for head in heads if head.status in PRESENT}
        made = table_rows.cached(self._connection, part, stamps)
        wanted = [head for head in heads if head.set_id in stamps and head.set_id not in made]
        return _Batch(heads, stamps, made, wanted, self._start(wanted, part))

    def _finish(self, batch: _Batch, part: str) -> Iterator[tuple[Head, dict[str, Any]]]:
        for head, rows in zip(batch.wanted, batch.task.result(), strict=True):
            if isinstance(rows, Exception):
                self._short(f"{head.url} gives no rows, by a fault in pageset: {rows!r}")
            else:
                batch.made[head.set_id] = rows
                self._unsaved.append(Derived(head.set_id, part, batch.stamps[head.set_id], rows))
        if len(self._unsaved) >= _SETS_A_WRITE:
            self._save()
        for head in batch.heads:
            yield head, json.loads(batch.made.get(head.set_id, "{}"))

    def _save(self) -> None:
        rows, self._unsaved[:] = list(self._unsaved), []
        if rows:
            # Leave to read a database is enough for an export.
            with suppress(StoreError), self._database.writing() as connection:
                table_rows.cache(connection, self._crawl_id, rows)

    def read_cards(self, most: int | None = None) -> None:
        """They teach the readers of products, and check their rows."""
        self.readers.add_cards(self.rows(CARDS, PRESENT, lambda head: head.role == LISTING, most))

    def rows(
        self, part: str, statuses: Sequence[str], keep: Callable[[Head], bool], most: int | None
    ) -> Iterator[tuple[Head, dict[str, Any]]]:
        """Each set's head with what was made of it, in the order of an export."""
        running: deque[_Batch] = deque()
        with closing(table_rows.heads(self._connection, self._crawl_id, statuses)) as heads:
            for some in chunks(islice(filter(keep, heads), most), _SETS_A_TASK):
                running.append(self._begin(some, part))
                if len(running) > 2 * self._cores:
                    yield from self._finish(running.popleft(), part)
            while running:
                yield from self._finish(running.popleft(), part)
