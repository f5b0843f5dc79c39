"""Records that can be searched and sorted. They lie in a scratch database, so memory stays flat."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pageset.export.table import Column
from pageset.model.errors import UsageError
from pageset.model.jsontext import as_text, dumps, storable
from pageset.model.urls import readable

Record = dict[str, Any]

_UNSEARCHED = ("jobId", "parentJobId", "rootJobId", "fetchedAt", "sources")
_SORTED_BY = 100


def _sort_key(value: Any) -> Any:
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    return storable(as_text(value)[:_SORTED_BY].casefold())


class Grid:
    def __init__(self, columns: Sequence[Column], records: Iterable[Record]) -> None:
        self.columns = columns
        #: How many records there are, and how many have a value in each column.
        self.size, self.filled = 0, [0] * len(columns)
        self._lock = threading.Lock()
        # A database without a name is a file that SQLite removes by itself.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            "CREATE TABLE records (record TEXT); CREATE TABLE cells (keys TEXT, words TEXT)"
        )
        try:
            for record in records:
                self._add(record)
        except BaseException:
            self.close()
            raise

    def _add(self, record: Record) -> None:
        cells = [column.read(record) for column in self.columns]
        self.size += 1
        self.filled = [count + (cell is not None) for count, cell in zip(self.filled, cells, strict=True)]
        words = "\n".join(
            readable(as_text(cell)) if column.name == "url" else as_text(cell)
            for column, cell in zip(self.columns, cells, strict=True)
            if cell is not None and column.name not in _UNSEARCHED
        )
        self._db.execute("INSERT INTO records VALUES (?)", (dumps(record),))
        self._db.execute(
            "INSERT INTO cells VALUES (?, ?)", (dumps([*map(_sort_key, cells)]), storable(words.casefold()))
        )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def find(self, search: str, sort: str) -> list[int]:
        """The records that hold all the words, in the order of a column, or with `-` before its name in reverse."""
        words = [storable(word) for word in readable(search).casefold().split()[:20]]
        query = " AND ".join(["SELECT rowid FROM cells WHERE 1", *["instr(words, ?)"] * len(words)])
        order = ""
        if sort and self.size:
            names = [column.name for column in self.columns]
            if (name := sort if sort in names else sort.removeprefix("-")) not in names:
                raise UsageError(f'there is no column "{name}" to sort by')
            order = f"json_extract(keys, '$[{names.index(name)}]') {'ASC' if name == sort else 'DESC'} NULLS LAST, "
        with self._lock:
            return [row for (row,) in self._db.execute(f"{query} ORDER BY {order}rowid", words)]

    def records(self, found: Iterable[int]) -> Iterator[Record]:
        for row in found:
            with self._lock:
                (text,) = self._db.execute("SELECT record FROM records WHERE rowid = ?", (row,)).fetchone()
            yield json.loads(text)
