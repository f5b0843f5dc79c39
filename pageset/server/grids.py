"""The tables that clients are looking at. Each is made in a thread, and made anew when its crawl has changed."""

import asyncio
import contextlib
import dataclasses
import threading
import time
from collections import OrderedDict
from concurrent.futures import Future
from typing import NamedTuple

from pageset.export.grid import Grid
from pageset.export.reading import Voice, selected
from pageset.export.selection import Selection
from pageset.model.crawl import CrawlRecord
from pageset.store.database import Database

_KEPT = 8
_PATIENCE_SECONDS = 1
# The first sets of a large crawl are shown while the rest is read.
_FIRST_SETS, _GROWTH = 200, 8


class Made(NamedTuple):
    grid: Grid
    warnings: list[str]
    #: The state of the crawl that it shows. None if it holds only the first sets.
    stamp: object


class _Entry:
    def __init__(self) -> None:
        self.made: Made | None = None
        self.making: Future[None] | None = None
        self.not_before = 0.0
        self.is_wanted = True


class Grids:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: OrderedDict[tuple[str, Selection], _Entry] = OrderedDict()

    def forget(self, crawl_id: str) -> None:
        for key in [key for key in self._entries if key[0] == crawl_id]:
            self._entries.pop(key).is_wanted = False

    def _one(self, crawl: CrawlRecord, selection: Selection, stamp: object) -> Made:
        warnings: list[str] = []
        with selected(self._database, crawl, selection, Voice(lambda _: None, warnings.append)) as (found,):
            grid = Grid(found.table().columns, found.records())
        return Made(grid, warnings[:20], stamp)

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
