"""A crawl's tables, with each row once. They lie in a scratch database, so memory stays flat."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from pageset.export.goods import Goods, Row
from pageset.model.crawl import CrawlRecord
from pageset.model.identity import digest
from pageset.model.jsontext import dumps
from pageset.model.options import PRODUCT_TABLES, Options
from pageset.model.page_set import COMPLETE
from pageset.store.table_rows import Head
from pageset.tables.columns import TABLES
from pageset.tables.dates import DateOrder
from pageset.tables.item_columns import Item, ItemColumn, columns_of, example_column
from pageset.tables.values import plain

#: The tables whose rows belong to products.

# `key` is the same for a row on another night. `mark` is the same for its repeats in this crawl.
_SCHEMA = """
CREATE TABLE rows (name TEXT, mark TEXT, key TEXT, rank INTEGER, is_whole INTEGER, row TEXT, UNIQUE (name, mark));
CREATE INDEX rows_by_key ON rows (name, key);
"""


class Sheet:
    def __init__(self, options: Options) -> None:
        # A database without a name is a file that SQLite removes by itself.
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._dates = DateOrder()
        self._options = options
        self._examples = list(dict.fromkeys(each[1] for each in options.examples))
        self._items: dict[str, ItemColumn] = {}
        self._items_name = "items"
        self._has_threads = False
        self.goods = Goods(self._db, self._examples)

    def close(self) -> None:
        self._db.close()

    def alike(self, crawl: CrawlRecord) -> CrawlRecord:
        """Another crawl, set to be read with this sheet's examples and currency, so that the two compare."""
        changes = {"examples": self._options.examples, "currency": self._options.currency}
        return replace(crawl, options=crawl.options.changed(**changes))

    def _add(self, name: str, mark: Any, key: Any, head: Any, row: Row, rank: int = 0) -> None:
        """Of a row's repeats, the first with the highest rank stays."""
        self._db.execute(
            """INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (name, mark) DO UPDATE
            SET (key, rank, is_whole, row) = (excluded.key, excluded.rank, excluded.is_whole, excluded.row)
            WHERE excluded.rank > rank""",
            (name, digest(24, dumps(mark)), dumps(key), rank, head.status == COMPLETE, dumps(row)),
        )

    def add_pages(self, derived: Iterable[tuple[Any, Row]]) -> None:
        for head, made in derived:
            self._dates.see(made.get("date"), made.get("language"))
            self._add("pages", head.set_id, head.url, head, made | {"url": head.url, "layout": head.layout})

    def add_comments(self, derived: Iterable[tuple[Head, Row]], url_of: Callable[[Head], str]) -> None:
        """Those of items come first. A comment that also has a page of its own, or is in a list, is its item's."""
        for head, made in derived:
            seen: Counter[str] = Counter()
            url = url_of(head)
            # The rows of a list of threads have authors and dates too.
            is_index = self._has_threads and head.lists and not head.counted and not made.get("isBelow")
            self._has_threads |= bool(head.counted and made.get("comments"))
            for comment in () if is_index else made.get("comments", ()):
                self._dates.see(comment["date"], made["language"])
                words = plain(comment["text"] or "")
                query = "SELECT 1 FROM rows WHERE name = 'said' AND key = ?"
                if not head.counted and self._db.execute(query, (dumps(words),)).fetchone():
                    continue
                if head.counted is not None:
                    self._add("said", words, words, head, {})
                # Short words from one person on one day may well be said twice, or in two threads.
                seen[said := dumps([words, comment["author"], (comment["date"] or "")[:10]])] += 1
                key = [url, comment["id"] or [said, seen[said]]]
                self._add(
                    "comments", [said, seen[said], head.identity or url], key, head, comment | {"url": url}
                )

    def add_items(self, derived: Iterable[tuple[Head, Row]], url_of: Callable[[Head], str]) -> None:
        for head, made in derived:
            if made:
                url = made["home"] if head.counted and made["isOwnHome"] else head.url
                row = made | {"url": url, "fetchedAt": head.fetched_at}
                rank = (
                    4 * (head.status == COMPLETE)
                    + 2 * (url_of(head) == head.url)
                    + (made["home"] == head.url)
                )
                self._add("items", head.identity or url, url, head, row, rank)
        self._settle_items()

    def add_lists(self, derived: Iterable[tuple[Any, Row]]) -> bool:
        """Takes the rows of the list that has most to say over all pages. False if there is none."""
        sizes: Counter[str] = Counter()
        for head, made in derived:
            for kind, rows in made.get("lists", {}).items():
                seen: Counter[str] = Counter()
                for cells in rows:
                    seen[text := dumps(cells)] += 1
                    row = {
                        "url": head.url,
                        "cells": cells,
                        "language": made["language"],
                        "fetchedAt": head.fetched_at,
                    }
                    before = self._db.total_changes
                    self._add(f"list {kind}", [text, seen[text]], None, head, row)
                    is_new = self._db.total_changes > before and len(rows) > 2
                    sizes[f"list {kind}"] += (
                        is_new
                        * sum(10 + min(len(str(each)), 100) for each in cells.values())
                        * (1 + kind.startswith("table "))
                    )
        for self._items_name, _ in (+sizes).most_common(1):
            self._settle_items()
            self._key_by_first_unique_column()
        return bool(+sizes)

    def _stored(self, name: str) -> Iterator[Row]:
        query = "SELECT row FROM rows WHERE name = ? ORDER BY rowid"
        return (json.loads(row) for (row,) in self._db.execute(query, (name,)))

    def _settle_items(self) -> None:
        name = self._items_name
        cells = (
            Item(row["url"], row["cells"], row["language"], row["fetchedAt"]) for row in self._stored(name)
        )
        given = {
            each: example_column(row.get("examples", {}).get(each) for row in self._stored(name))
            for each in self._examples
        }
        self._items = given | columns_of(cells, ["url", *given])

    def _key_by_first_unique_column(self) -> None:
        """A list's rows have no URLs. Their link, or else another cell, tells them from night to night."""
        name, query = self._items_name, "SELECT rowid, row FROM rows WHERE name = ?"
        keys = sorted((column.key for column in self._items.values()), key=lambda key: "link" not in key)
        for key in (*keys, None):
            for rowid, row in self._db.execute(query, (name,)):
                cells = json.loads(row)["cells"]
                self._db.execute(
                    "UPDATE rows SET key = ? WHERE rowid = ?",
                    (dumps(cells.get(key) if key else cells), rowid),
                )
            if self._db.execute(
                "SELECT count(*) = count(DISTINCT key) FROM rows WHERE name = ?", (name,)
            ).fetchone()[0]:
                return

    def columns(self, table: str) -> dict[str, str]:
        """Each column's type, by its name."""
        if table == "items":
            return TABLES[table] | {name: column.kind for name, column in self._items.items()}
        return TABLES[table] | (self.goods.more_columns if table == "products" else {})

    def _finished(self, table: str, row: Row) -> Row:
        if table != "items":
            return {
                name: self._dates.settled(row.get(name)) if name == "date" else row.get(name)
                for name in TABLES[table]
            }
        cells = row["cells"] | {f"\t{name}": value for name, value in row.get("examples", {}).items()}
        values = {name: cells.get(column.key or f"\t{name}") for name, column in self._items.items()}
        return {"url": row["url"]} | {
            n: None if v is None else self._items[n].read(v) for n, v in values.items()
        }

    def _name(self, table: str) -> str:
        return self._items_name if table == "items" else table

    def rows(self, table: str) -> Iterator[Row]:
        if table in PRODUCT_TABLES:
            return self.goods.rows(table)
        return (self._finished(table, row) for row in self._stored(self._name(table)))

    def paired_with(self, table: str, other: "Sheet") -> Iterator[tuple[Row, Row | None, bool]]:
        """Each row, the same one in the other sheet, and whether their sets are complete."""
        query = "SELECT key, is_whole, row FROM rows WHERE name = ?"
        for key, is_whole, row in self._db.execute(f"{query} ORDER BY rowid", (self._name(table),)):
            found = other._db.execute(f"{query} AND key = ?", (other._name(table), key)).fetchone()
            partner = found and other._finished(table, json.loads(found[2]))
            yield self._finished(table, json.loads(row)), partner, bool(is_whole and (not found or found[1]))
