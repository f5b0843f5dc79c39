"""Records that can be searched and sorted. They lie in a database of their own, so memory stays flat."""

import json
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from price_parser import Price

from pageset.model.errors import UsageError
from pageset.model.jsontext import as_text, dumps, storable
from pageset.model.urls import readable

Record = dict[str, Any]

_UNSEARCHED = ("jobId", "parentJobId", "rootJobId", "fetchedAt", "sources")
_SORTED_BY = 60
_ACCENTS = re.compile("[\u0300-\u036f]")
# A number with at most a currency beside it, such as "£1,193.48" or "12,50 zł".
_AMOUNT = re.compile(r"(-?)(?:[A-Z]{0,3}[$€£¥₹₽₩₺]|[A-Z]{3} )?\s?\d[\d.,'’\s]{,20}(?:[^\d\s]{1,3}\.?)?")
_TABLES = "records (record TEXT)", "sort_keys (keys TEXT)", "search_texts (words TEXT)", "facts (facts TEXT)"


def _folded(text: str) -> str:
    """Without case and accents."""
    return (
        text.lower()
        if text.isascii()
        else storable(_ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold())
    )


def _sort_key(value: Any) -> Any:
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    text = as_text(value)[:_SORTED_BY]
    if (found := _AMOUNT.fullmatch(text)) and (amount := Price.fromstring(text).amount_float) is not None:
        return -amount if found[1] else amount
    return _folded(text)


def _words(name: str, value: Any) -> str:
    if type(value) in (int, float) and abs(value) < 10**15:
        # As it may be typed from a price tag.
        return f"{value} {value:.2f} {value:,.2f} {f'{value:.2f}'.replace('.', ',')}"
    return readable(as_text(value)) if name == "url" else as_text(value)


class Grid:
    def __init__(self, path: Path | None = None) -> None:
        """An empty grid, or the one that was copied to `path`."""
        self._lock = threading.Lock()
        # A database without a name is a file that SQLite removes by itself.
        self._db = sqlite3.connect(path or "", check_same_thread=False)
        self._db.executescript("".join(f"CREATE TABLE IF NOT EXISTS {table};" for table in _TABLES))
        (facts,) = self._db.execute("SELECT facts FROM facts").fetchone() or ["[[], 0, [], []]"]
        self.names: list[str]
        self.warnings: list[str]
        #: How many records there are, and how many have a value in each column.
        self.size: int
        self.filled: list[int]
        self.names, self.size, self.filled, self.warnings = json.loads(facts)

    def fill(self, names: Sequence[str], rows: Iterable[tuple[Sequence[Any], Record]]) -> None:
        """Each row has its cells, and the record that `records` is to give for it."""
        self.names, self.filled = list(names), [0] * len(names)
        for cells, record in rows:
            self.size += 1
            self.filled = [count + (cell is not None) for count, cell in zip(self.filled, cells, strict=True)]
            named = zip(names, cells, strict=True)
            words = (
                _words(name, cell) for name, cell in named if cell is not None and name not in _UNSEARCHED
            )
            self._db.execute("INSERT INTO records VALUES (?)", (dumps(record),))
            self._db.execute("INSERT INTO sort_keys VALUES (?)", (dumps([*map(_sort_key, cells)]),))
            self._db.execute("INSERT INTO search_texts VALUES (?)", (_folded("\n".join(words)),))

    def save(self, warnings: Sequence[str]) -> None:
        self.warnings = list(warnings)
        self._db.execute(
            "INSERT INTO facts VALUES (?)", (dumps([self.names, self.size, self.filled, warnings]),)
        )
        self._db.commit()

    def copy_to(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def find(self, search: str, sort: str) -> Sequence[int]:
        """The records that hold all the words, in the order of a column, or with `-` before its name in reverse."""
        words = _folded(readable(search)).split()[:20]
        query = " AND ".join(["SELECT rowid FROM search_texts WHERE 1", *["instr(words, ?)"] * len(words)])
        if sort and self.size:
            if (name := sort if sort in self.names else sort.removeprefix("-")) not in self.names:
                raise UsageError(f'there is no column "{name}" to sort by')
            order = f"json_extract(keys, '$[{self.names.index(name)}]') {'ASC' if name == sort else 'DESC'} NULLS LAST"
            query = f"SELECT rowid FROM sort_keys {f'WHERE rowid IN ({query})' * bool(words)} ORDER BY {order}, rowid"
        elif not words:
            return range(1, self.size + 1)
        with self._lock:
            return [row for (row,) in self._db.execute(query, words)]

    def records(self, found: Iterable[int]) -> Iterator[Record]:
        for row in found:
            with self._lock:
                (text,) = self._db.execute("SELECT record FROM records WHERE rowid = ?", (row,)).fetchone()
            yield json.loads(text)
