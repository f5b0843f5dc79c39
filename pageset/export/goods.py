"""A crawl's products, each once, with their variants and reviews, and checked against their witnesses."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pageset.heuristics.shapes import item_key
from pageset.heuristics.words import squeezed
from pageset.model.jsontext import dumps
from pageset.model.page_set import COMPLETE, PRESENT
from pageset.tables.cards import Card
from pageset.tables.columns import FIELDS, TABLES
from pageset.tables.dates import DateOrder
from pageset.tables.item_columns import ItemColumn, example_column
from pageset.tables.values import plain

Row = dict[str, Any]
CardOf = Callable[[Iterable[str], str], Card | None]

_SCHEMA = """
CREATE TABLE products (id INTEGER PRIMARY KEY, url TEXT, home TEXT, rank INTEGER, made TEXT);
CREATE INDEX products_by_url ON products (url);
CREATE INDEX products_by_home ON products (home);
CREATE TABLE keys (key TEXT PRIMARY KEY, product INTEGER) WITHOUT ROWID;
CREATE TABLE reviews (product INTEGER, key TEXT, row TEXT, size INTEGER, UNIQUE (product, key));
CREATE TABLE strays (keys TEXT, reviews TEXT, job_id TEXT);
CREATE TABLE offers (url TEXT PRIMARY KEY, product INTEGER, row TEXT) WITHOUT ROWID;
"""
# A list may cut short a review that another page has whole, so its start tells it, and the longer text is kept.
_REVIEW_START = 100
_ADD_REVIEW = """INSERT INTO reviews VALUES (?, ?, ?, ?)
ON CONFLICT (product, key) DO UPDATE SET row = excluded.row, size = excluded.size WHERE excluded.size > size"""


class Goods:
    """Takes each set's head with what `extraction.goods_of` made of it, and joins the sets that show one product.

    `head.counted` says whether the crawl counted the set as an item, and is None if it could not tell. In `made`,
    `home` is the canonical URL, and `reviewed` the product that a page of reviews is about.
    """

    def __init__(self, db: sqlite3.Connection, examples: Iterable[str]) -> None:
        self._db = db
        self._db.executescript(_SCHEMA)
        self._dates = DateOrder()
        self._added = [name for name in examples if squeezed(name) not in map(squeezed, FIELDS)]
        self._has_surcharges = False
        self._more: dict[str, ItemColumn] = {}
        self.disputed = Tally("the cards of {count:,} products show other prices than their pages: {first}")
        self.lacking = Tally("{total:,} reviews that {count:,} products declare are missing: {first}")
        self.unread = Tally("{count:,} of the site's items give no product, such as {first}")
        self.unopened = Tally(
            "{count:,} variants have pages that only `crawl --table variants` opens: {first}"
        )

    @property
    def more_columns(self) -> dict[str, str]:
        return {name: column.kind for name, column in self._more.items()}

    def _product_with(self, keys: Iterable[str]) -> Any:
        query = "SELECT id, rank FROM products JOIN keys ON id = product WHERE key = ?"
        return next(filter(None, (self._db.execute(query, (dumps(key),)).fetchone() for key in keys)), None)

    def add(self, derived: Iterable[tuple[Any, Row]], card_of: CardOf) -> None:
        for head, made in derived:
            for review in made.get("reviews", ()):
                self._dates.see(review["date"], made["language"])
            product = None
            # A page of reviews may well repeat the product's name and price.
            is_below = "reviewed" in made and (
                "?" in made["reviewed"] or self._product_with([made["reviewed"]])
            )
            if "product" in made and head.counted is not False and not is_below:
                self._add_reviews(product := self._add_product(head, made), made["reviews"], head.set_id)
            elif head.counted and head.status in PRESENT and "reviewed" not in made and not is_below:
                self.unread.add(head.url)
            elif made.get("reviews"):
                keys = [made["reviewed"]] if "reviewed" in made else made["keys"]
                self._db.execute(
                    "INSERT INTO strays VALUES (?, ?, ?)", (*map(dumps, (keys, made["reviews"])), head.set_id)
                )
            if "product" in made:
                offer = {key: made["product"][key] for key in ("name", *TABLES["variants"]) if key in FIELDS}
                self._db.execute(
                    "REPLACE INTO offers VALUES (?, ?, ?)", (dumps(head.url), product, dumps(offer))
                )
        for keys, reviews, job_id in self._db.execute("SELECT * FROM strays"):
            if owner := self._product_with(json.loads(keys)):
                self._add_reviews(owner[0], json.loads(reviews), job_id)
        for (product,) in self._db.execute("SELECT id FROM products ORDER BY id").fetchall():
            self._settle(product, card_of)
        self._more = {
            name: example_column(self._made(id)["product"].get(name) for id in self._ids())
            for name in self._added
        }

    def _add_product(self, head: Any, made: Row) -> int:
        """A product's own page gives its row: a complete one if it can, and then the one at its canonical URL."""
        made["product"] |= {
            "url": head.url,
            "status": head.status,
            "fetchedAt": head.fetched_at,
            "jobId": head.set_id,
        }
        rank = 2 * (head.status == COMPLETE) + (made["home"] == (head.final_url or head.url))
        rank += 4 * ("reviewed" not in made)
        keys = made["keys"]
        if head.counted:
            # A shop may list two products that look alike, and then its crawl has counted both.
            by_url, by_canonical, by_values, *translations = keys
            by_values += f" {item_key(made['home'])}"
            keys = [f"identity {head.identity}", by_url, by_canonical, by_values, *translations]
        product, best = self._product_with(keys) or (None, -1)
        if rank > best:
            home = made["home"] if head.counted and made["isOwnHome"] else head.url
            values = (product, head.url, dumps(home), rank, dumps(made | {"reviews": None}))
            product = self._db.execute("REPLACE INTO products VALUES (?, ?, ?, ?, ?)", values).lastrowid
        known = [(dumps(key), product) for key in (*keys, *made["keys"], *made["addresses"])]
        self._db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", known)
        return int(product or 0)

    def _add_reviews(self, product: int, reviews: list[Row], job_id: str) -> None:
        seen: dict[str, int] = {}
        for review in reviews:
            # Within its set each is there once already, however alike two are.
            text = review["text"] or ""
            words = dumps([plain(text)[:_REVIEW_START], review["author"]])
            seen[words] = seen.get(words, 0) + 1
            row, size = dumps(review | {"jobId": job_id}), len(plain(text)) - text.endswith(("...", "…"))
            self._db.execute(_ADD_REVIEW, (product, f"{words}{seen[words]}", row, size))

    def _made(self, product: int) -> Row:
        found = self._db.execute("SELECT made FROM products WHERE id = ?", (product,)).fetchone()
        return json.loads(found[0]) if found else {}

    def _ids(self) -> Iterator[int]:
        return (product for (product,) in self._db.execute("SELECT id FROM products ORDER BY id"))

    def _settle(self, product: int, card_of: CardOf) -> None:
        """What needs all sets: the canonical URL, variants with pages of their own, and the witnesses."""
        if not (made := self._made(product)):
            return
        row = made["product"]
        self._has_surcharges |= any(each.get("isSurcharged") for each in made["variants"])
        card = card_of([row["url"], made["home"]], row["name"] or "")
        query = (
            "SELECT min(home), count(*) FROM products WHERE home = (SELECT home FROM products WHERE id = ?)"
        )
        home, sharing = self._db.execute(query, (product,)).fetchone()
        row["url"] = json.loads(home) if sharing == 1 else row["url"]
        if not any(each["sku"] or each["price"] for each in made["variants"]):
            made["variants"] = (
                list(self._own_pages(product, row, made["variantLinks"], card_of)) or made["variants"]
            )
        if card and row["price"] is not None and set(card).isdisjoint(made["fairPrices"]):
            fitting = {price: source for price, source in made["otherPrices"] if price in card}
            if len(fitting) == 1:
                former = row["regularPrice"]
                row["price"], row["sources"]["price"] = fitting.popitem()
                row["regularPrice"] = former if former and former > row["price"] else None
                row["sources"] = {
                    name: source for name, source in row["sources"].items() if row[name] is not None
                }
            else:
                self.disputed.add(f"{row['url']} has {row['price']:g}, and its card {card[0]:g}")
        (count,) = self._db.execute("SELECT count(*) FROM reviews WHERE product = ?", (product,)).fetchone()
        if count < (made["declared"] or 0):
            self.lacking.add(f"{row['url']} has {count} of {made['declared']}", made["declared"] - count)
        self._db.execute(
            "UPDATE products SET made = ?, url = ? WHERE id = ?", (dumps(made), row["url"], product)
        )

    def _own_pages(self, product: int, row: Row, links: dict[str, str], card_of: CardOf) -> Iterator[Row]:
        """A linked page that has a card of its own, or a name of its own, stays a product."""
        for url, choice in links.items():
            found = self._db.execute(
                "SELECT product, row FROM offers WHERE url = ?", (dumps(url),)
            ).fetchone()
            other, offer = (found[0], json.loads(found[1])) if found else (None, {})
            if other not in (None, product):
                if card_of([url], "") or not (offer["name"] or "").startswith(row["name"]):
                    continue
                self._db.execute("DELETE FROM products WHERE id = ?", (other,))
            if found:
                yield offer | {"options": {"name": choice}}
            elif not card_of([url], ""):
                self.unopened.add(url)

    def rows(self, table: str) -> Iterator[Row]:
        return (row for product in self._ids() for row in self.rows_of(table, product))

    def rows_of(self, table: str, product: int) -> list[Row]:
        made = self._made(product)
        row = made["product"]
        if table == "products":
            more = {
                name: None if row.get(name) is None else each.read(row[name])
                for name, each in self._more.items()
            }
            return [{name: row.get(name) for name in TABLES[table]} | more]
        # Where the shop's menus name their surcharges, one that names none has the product's price.
        same = {key: row[key] for key in ("price", "currency") if self._has_surcharges}
        listed = [
            e | same if e.get("isSurcharged") is False and not e["price"] else e for e in made["variants"]
        ]
        if table == "reviews":
            found = self._db.execute("SELECT row FROM reviews WHERE product = ? ORDER BY rowid", (product,))
            listed = [
                each | {"date": self._dates.settled(each["date"])}
                for each in (json.loads(r) for (r,) in found)
            ]
        whole = (each | {"url": row["url"], "product": row["name"]} for each in listed)
        return [{name: each.get(name) for name in TABLES[table]} for each in whole]

    def paired_with(self, other: "Goods") -> Iterator[tuple[int, int | None]]:
        """Each product, and the same one among the others: at its URL or, failing that, at another."""
        for product, url, made in self._db.execute("SELECT id, url, made FROM products ORDER BY id"):
            found = other._db.execute("SELECT id FROM products WHERE url = ?", (url,)).fetchone()
            found = found or other._product_with(json.loads(made)["keys"])
            yield product, found and found[0]


@dataclass
class Tally:
    """How many products have some fault, how much it comes to, and the first of them."""

    message: str
    count: int = 0
    total: int = 0
    first: str = ""

    def add(self, example: str, amount: int = 1) -> None:
        self.count, self.total, self.first = self.count + 1, self.total + amount, self.first or example

    def tell(self, say: Callable[[str], None], is_wanted: object) -> None:
        if self.count and is_wanted:
            say(self.message.format(**vars(self)))
