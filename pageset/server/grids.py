"""The tables that clients are looking at. Each is made in a thread, and made anew when its crawl has changed."""

import asyncio
import contextlib
import dataclasses
import os
import sqlite3
import threading
import time
from collections import OrderedDict
from concurrent.futures import Future
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pageset.export.grid import Grid
from pageset.export.reading import Voice, selected
from pageset.export.selection import Selection
from pageset.model.crawl import RUNNING, CrawlRecord
from pageset.model.identity import digest
from pageset.store.database import Database
from pageset.tables.columns import VERSION

_KEPT, _FILES_KEPT = 8, 16
_LEAST_ROWS_KEPT = 1000
_PATIENCE_SECONDS = 1
# The first sets of a large crawl are shown while the rest is read.
_FIRST_SETS, _GROWTH = 200, 8


class Made(NamedTuple):
    grid: Grid
    #: The state of the crawl that it shows. None if it holds only the first sets.
    stamp: object


class _Entry:
    def __init__(self) -> None:
        self.made: Made | None = None
        self.making: Future[None] | None = None
        self.not_before = 0.0
        self.is_wanted = True


class Grids:
    def __init__(self, database: Database, folder: Path) -> None:
        """The tables of large crawls are kept in `folder`, so that they are there at once after a restart."""
        self._database, self._folder = database, folder
        self._entries: OrderedDict[tuple[str, Selection], _Entry] = OrderedDict()

    def forget(self, crawl_id: str) -> None:
        for key in [key for key in self._entries if key[0] == crawl_id]:
            self._entries.pop(key).is_wanted = False
        for file in self._folder.glob(f"{crawl_id}-*"):
            file.unlink(missing_ok=True)

    def _file(self, crawl: CrawlRecord, selection: Selection, stamp: object) -> Path:
        made_by = digest(12, version("pageset"), str(VERSION), repr(stamp), repr(crawl.options.currency))
        return self._folder / f"{crawl.crawl_id}-{digest(12, repr(selection))}-{made_by}.db"

    def _kept(self, crawl: CrawlRecord, selection: Selection, stamp: object) -> Made | None:
        with contextlib.suppress(sqlite3.Error):
            if (file := self._file(crawl, selection, stamp)).exists() and (grid := Grid(file)).names:
                return Made(grid, stamp)
        return None

    def _keep(self, grid: Grid, file: Path) -> None:
        """It takes the place of older states of the same table, and of the tables least lately made."""
        with contextlib.suppress(OSError, sqlite3.Error):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            files = sorted(self._folder.iterdir(), key=os.path.getmtime)
            for old in [*files[:-_FILES_KEPT], *self._folder.glob(f"{file.name.rpartition('-')[0]}-*")]:
                old.unlink(missing_ok=True)
            grid.copy_to(draft := file.with_suffix(".part"))
            draft.replace(file)

    def _one(self, crawl: CrawlRecord, selection: Selection, stamp: object) -> Made:
        warnings: list[str] = []
        with selected(self._database, crawl, selection, Voice(lambda _: None, warnings.append)) as (found,):
            columns, grid = found.table().columns, Grid()
            rows = (([column.read(record) for column in columns], record) for record in found.records())
            shown = (
                (cells, {"cells": cells, "jobId": row.get("jobId"), "url": row["url"]}) for cells, row in rows
            )
            grid.fill([column.name for column in columns], shown)
        grid.save(warnings[:20])
        if stamp is not None and crawl.status != RUNNING and grid.size >= _LEAST_ROWS_KEPT:
            self._keep(grid, self._file(crawl, selection, stamp))
        return Made(grid, stamp)

    def _make(
        self, entry: _Entry, crawl: CrawlRecord, selection: Selection, stamp: object, sets: int
    ) -> None:
        assert entry.making
        began, most = time.monotonic(), _FIRST_SETS
        try:
            while entry.made is None or entry.made.stamp is None:
                if 2 * most > sets or selection.diff or not entry.is_wanted:
                    break
                entry.made = self._one(crawl, dataclasses.replace(selection, most_sets=most), None)
                most *= _GROWTH
            if entry.is_wanted:
                entry.made = self._one(crawl, selection, stamp)
            # A running crawl needs this process too.
            entry.not_before = time.monotonic() + 2 * (time.monotonic() - began)
            entry.making.set_result(None)
        except Exception as error:
            entry.making.set_exception(error)

    async def get(
        self,
        crawl: CrawlRecord,
        selection: Selection,
        stamp: object,
        sets: int,
        *,
        is_running: bool,
        wait: bool,
    ) -> Made | None:
        """Unless it may `wait`, it soon gives what there is: an older table, a part of one, or none."""
        key = (crawl.crawl_id, selection)
        entry = self._entries.setdefault(key, _Entry())
        self._entries.move_to_end(key)
        if len(self._entries) > _KEPT:
            self._entries.popitem(last=False)[1].is_wanted = False
        is_own = False
        entry.made = entry.made or self._kept(crawl, selection, stamp)
        while not (is_own or (entry.made and entry.made.stamp == stamp)):
            if entry.making is None:
                if is_running and not wait and time.monotonic() < entry.not_before:
                    break
                entry.making, is_own = Future(), True
                entry.making.set_running_or_notify_cancel()
                work = (entry, crawl, selection, stamp, 0 if wait else sets)
                threading.Thread(target=self._make, args=work, name="pageset table", daemon=True).start()
            making = entry.making
            if not making.done():
                with contextlib.suppress(Exception):
                    patience = None if wait else _PATIENCE_SECONDS if is_own else 0
                    await asyncio.wait_for(asyncio.wrap_future(making), patience)
            if not making.done():
                break
            if entry.making is making:
                entry.making = None
            making.result()
        return entry.made
