"""A crawl's tables, with each product and review once. They lie in a scratch database, so memory stays flat."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from pageset.model.jsontext import dumps
from pageset.model.layout import BROWSER
from pageset.model.page_set import COMPLETE
from pageset.tables.columns import TABLES
from pageset.tables.values import plain

Row = dict[str, Any]

_SCHEMA = """
CREATE TABLE products (id INTEGER PRIMARY KEY, url TEXT, rank INTEGER, row TEXT, variants TEXT, keys TEXT, ran TEXT);
CREATE INDEX products_by_url ON products (url);
CREATE TABLE keys (key TEXT PRIMARY KEY, product INTEGER) WITHOUT ROWID;
CREATE TABLE reviews (product INTEGER, key TEXT, row TEXT, UNIQUE (product, key));
CREATE TABLE strays (address TEXT, reviews TEXT, job_id TEXT);
CREATE TABLE pages (url TEXT, row TEXT);
CREATE INDEX pages_by_url ON pages (url);
"""


def _in_order(table: str, row: Row) -> Row:
    return {name: row.get(name) for name in TABLES[table]}


class Sheet:
    def __init__(self) -> None:
        # A database without a name is a file that SQLite removes by itself.
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def _product_with(self, keys: Iterable[str]) -> Any:
        query = "SELECT id, rank FROM products JOIN keys ON id = product WHERE key = ?"
        return next(filter(None, (self._db.execute(query, (dumps(key),)).fetchone() for key in keys)), None)

    def add_goods(self, derived: Iterable[tuple[Any, Row]]) -> None:
        for head, made in derived:
            # A page of reviews may well repeat the product's name and price.
            if "reviewed" in made and (owner := self._product_with([made["reviewed"]])):
                self._add_reviews(owner[0], made["reviews"], head.set_id)
            elif "product" in made:
                self._add_reviews(self._add_product(head, made), made["reviews"], head.set_id)
            elif made:
                stray = (dumps(made["reviewed"]), dumps(made["reviews"]), head.set_id)
                self._db.execute("INSERT INTO strays VALUES (?, ?, ?)", stray)
        query = "SELECT product, reviews, job_id FROM strays JOIN keys ON key = address ORDER BY strays.rowid"
        for product, reviews, job_id in self._db.execute(query):
            self._add_reviews(product, json.loads(reviews), job_id)

    def _add_product(self, head: Any, made: Row) -> int:
        """Of a product's sets, a complete one gives its row, and then the one at its canonical URL."""
        own = {"url": head.url, "status": head.status, "fetchedAt": head.fetched_at, "jobId": head.set_id}
        rank = 2 * (head.status == COMPLETE) + made["isHome"]
        product, best = self._product_with(made["keys"]) or (None, -1)
        if rank > best:
            texts = map(dumps, (_in_order("products", made["product"] | own), made["variants"], made["keys"]))
            added = self._db.execute(
                "REPLACE INTO products VALUES (?, ?, ?, ?, ?, ?, ?)",
                (product, head.url, rank, *texts, head.ran),
            )
            product = added.lastrowid
        keys = [(dumps(key), product) for key in (*made["keys"], made["address"])]
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", keys)
        return int(product or 0)

    def _add_reviews(self, product: int, reviews: list[Row], job_id: str) -> None:
        seen: dict[str, int] = {}
        for review in reviews:
            # Within its set each is there once already, however alike two are.
            words = dumps([plain(review["text"] or ""), review["author"]])
            seen[words] = seen.get(words, 0) + 1
            values = (product, f"{words}{seen[words]}", dumps(review | {"jobId": job_id}))
            self._db.execute("INSERT OR IGNORE INTO reviews VALUES (?, ?, ?)", values)

    def add_pages(self, derived: Iterable[tuple[Any, Row]]) -> None:
        for head, made in derived:
            row = _in_order("pages", made | {"url": head.url, "layout": head.layout})
            self._db.execute("INSERT INTO pages VALUES (?, ?)", (head.url, dumps(row)))

    def rows(self, table: str) -> Iterator[Row]:
        if table == "pages":
            yield from (
                json.loads(row) for (row,) in self._db.execute("SELECT row FROM pages ORDER BY rowid")
            )
            return
        for (product,) in self._db.execute("SELECT id FROM products ORDER BY id"):
            yield from self.rows_of(table, product)

    def rows_of(self, table: str, product: int) -> list[Row]:
        text, variants = self._db.execute(
            "SELECT row, variants FROM products WHERE id = ?", (product,)
        ).fetchone()
        row = json.loads(text)
        if table == "products":
            return [row]
        if table == "variants":
            listed = json.loads(variants)
        else:
            found = self._db.execute("SELECT row FROM reviews WHERE product = ? ORDER BY rowid", (product,))
            listed = [json.loads(review) for (review,) in found]
        return [_in_order(table, each | {"url": row["url"], "product": row["name"]}) for each in listed]

    def was_rendered(self, product: int) -> bool:
        (ran,) = self._db.execute("SELECT ran FROM products WHERE id = ?", (product,)).fetchone()
        return bool(ran == BROWSER)

    def paired_with(self, other: "Sheet") -> Iterator[tuple[int, int | None]]:
        """Each product, and the same one in the other sheet: at its URL or, failing that, at another."""
        for product, url, keys in self._db.execute("SELECT id, url, keys FROM products ORDER BY id"):
            found = other._db.execute("SELECT id FROM products WHERE url = ?", (url,)).fetchone()
            found = found or other._product_with(json.loads(keys))
            yield product, found and found[0]

    def pages_at(self, url: str) -> list[Row]:
        return [json.loads(row) for (row,) in self._db.execute("SELECT row FROM pages WHERE url = ?", (url,))]
