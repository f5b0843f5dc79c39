"""The reader of each layout of a stored crawl. It is learned when it is first needed, and then stored."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from pageset.heuristics.shapes import url_shape
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import UsageError
from pageset.model.examples import Example
from pageset.model.identity import canonical, digest
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.layout import BROWSER
from pageset.model.outline import ITEM
from pageset.model.page_set import PRESENT
from pageset.store import table_rows
from pageset.store.table_rows import Derived, Head
from pageset.tables.cards import Card
from pageset.tables.columns import VERSION
from pageset.tables.examples import Among, shown_by
from pageset.tables.extraction import CELLS, GOODS, PRODUCT, TEXT, Stored
from pageset.tables.page import Page
from pageset.tables.reader import Reader, Shown, restored_places, shown_value
from pageset.tables.styles import Styles, styles_in
from pageset.tables.teaching import RENDERED_SAMPLES, SAMPLES, fills_of, learned, still_holds
from pageset.tables.values import plain

_SCHEMA = """
CREATE TABLE heads (layout TEXT, hash TEXT, is_rendered INTEGER, head TEXT, identity TEXT, url TEXT);
CREATE INDEX heads_by_identity ON heads (identity, length(url), url);
CREATE INDEX heads_by_layout ON heads (layout, hash);
CREATE TABLE cards (key TEXT PRIMARY KEY, prices TEXT) WITHOUT ROWID;
CREATE TABLE readers (layout TEXT PRIMARY KEY, reader TEXT);
"""
_LAYOUTS_IN_MEMORY, _READERS_TRIED = 16, 4


def is_item(head: Head) -> bool | None:
    """An item's other URLs and its variants' pages are read as it is, though they are not counted."""
    return True if head.counted or head.role == ITEM else None if head.counted is None else False


def layout_of(head: Head) -> str:
    """Where no layout was judged, as with --no-detect, the URL's shape stands for it."""
    return head.layout if head.layout != PAGE else url_shape(head.final_url or head.url)


def _key(head: Head) -> str:
    return dumps([layout_of(head), is_item(head)])


class _Layout(NamedTuple):
    #: The sets whose URLs have the lowest hashes, which are a spread of pages and the same on each night.
    samples: list[Head]
    rendered: list[Head]
    all_rendered: bool
    stamp: str


class Readers:
    """What grows with the crawl lies in `scratch`, so that memory stays flat."""

    def __init__(
        self,
        connection: sa.Connection,
        scratch: sqlite3.Connection,
        crawl: CrawlRecord,
        warn: Callable[[str], None],
    ) -> None:
        self._connection, self._db, self._crawl, self._warn = connection, scratch, crawl, warn
        has_recipe = crawl.options.recipe_text is not None
        self._claimed = frozenset(name for name in crawl.state.handler_names if name != PAGE or has_recipe)
        self._layout = lru_cache(4 * _LAYOUTS_IN_MEMORY)(self._sampled)
        self._reader = lru_cache(_LAYOUTS_IN_MEMORY)(self._made)
        self._examples = [Example(*each) for each in crawl.options.examples]
        self._shown: dict[str, Head] = {}
        #: What is to go into the store.
        self.unsaved: list[Derived] = []
        #: Why an example gave no column, by its name, once `examples` has been read.
        self.unmet: dict[str, UsageError] = {}
        #: How many sets there are of each layout and role, and whether they are counted as items.
        self.sizes: Counter[tuple[str, str | None, bool | None]] = Counter()
        wanted = {canonical(each.url): each.url for each in self._examples}
        scratch.executescript(_SCHEMA)
        # The samples do not depend on what is selected, so neither does a row.
        with closing(table_rows.heads(connection, crawl.crawl_id, PRESENT)) as heads:
            for head in heads:
                row = (
                    _key(head),
                    digest(8, head.url),
                    head.ran == BROWSER,
                    dumps(head),
                    head.identity,
                    head.url,
                )
                scratch.execute("INSERT INTO heads VALUES (?, ?, ?, ?, ?, ?)", row)
                self.sizes[layout_of(head), head.role, head.counted] += 1
                for url in filter(None, (head.url, head.final_url)) if wanted else ():
                    self._shown |= {wanted[key]: head} if (key := canonical(url)) in wanted else {}

    def add_cards(self, derived: Iterable[tuple[Head, dict[str, Card]]]) -> None:
        """Where two cards under one key differ, as those of two products of one name do, neither is a witness."""
        query = """INSERT INTO cards VALUES (?, ?)
            ON CONFLICT (key) DO UPDATE SET prices = NULL WHERE prices != excluded.prices"""
        for _, made in derived:
            self._db.executemany(query, ((dumps(key), dumps(prices)) for key, prices in made.items()))
        self._layout.cache_clear()

    def card_of(self, urls: Iterable[str], name: str = "") -> Card | None:
        """The prices on the card that leads to one of these URLs, or bears this name."""
        query = "SELECT prices FROM cards WHERE key = ? AND prices IS NOT NULL"
        keys = filter(None, (*urls, plain(name)))
        found = (self._db.execute(query, (dumps(key),)).fetchone() for key in keys)
        return next((json.loads(each[0]) for each in found if each), None)

    def url_of(self, head: Head) -> str:
        """The shortest URL of the item that a set shows, which is that of a thread's first page."""
        query = "SELECT url FROM heads WHERE identity = ? ORDER BY length(url), url LIMIT 1"
        found = self._db.execute(query, (head.identity,)).fetchone() if head.counted else None
        return str(found[0]) if found else head.url

    def _lowest(self, key: str, most: int, rendered: bool | None = None) -> list[Head]:
        other = None if rendered is None else not rendered
        query = "SELECT head FROM heads WHERE layout = ? AND is_rendered IS NOT ? ORDER BY hash LIMIT ?"
        return [Head(*json.loads(each)) for (each,) in self._db.execute(query, (key, other, most))]

    def _sampled(self, key: str) -> _Layout:
        rendered, all_rendered = self._lowest(key, RENDERED_SAMPLES, True), not self._lowest(key, 1, False)
        samples = list(dict.fromkeys([*self._lowest(key, SAMPLES), *rendered]))
        sets = [(head.set_id, head.stored_ns, self.card_of([head.url])) for head in samples]
        given = [VERSION, sorted(self._claimed), self._crawl.options.currency, all_rendered]
        return _Layout(samples, rendered, all_rendered, digest(16, dumps([given, sets])))

    def stored(self, heads: Sequence[Head], rendered: Sequence[Head] | None = None) -> list[Stored]:
        ids = [head.set_id for head in heads]
        pages, data = table_rows.pages(self._connection, ids), table_rows.data(self._connection, ids)
        with_dom = [head.set_id for head in (heads if rendered is None else rendered) if head.ran == BROWSER]
        doms = table_rows.doms(self._connection, with_dom)
        return [
            Stored(
                head.final_url or head.url,
                data[head.set_id] or "{}",
                pages.get(head.set_id),
                doms.get(head.set_id),
                self._claimed,
                is_item(head),
                head.ran == BROWSER and self._layout(_key(head)).all_rendered,
                self.card_of([head.url]),
            )
            for head in heads
        ]

    def _opened(self, heads: Sequence[Head]) -> list[Page]:
        """As they are read for their rows."""
        opened = ((each, each.opened(Styles())) for each in self.stored(heads))
        return [page if each.all_rendered and page.is_drawn else page.served for each, page in opened]

    def _page_of(self, url: str) -> Head:
        """The set at a URL. The crawl may have fetched that page by another of its URLs."""
        head = self._shown.get(url) or table_rows.head_at(self._connection, self._crawl.crawl_id, url)
        if head is None:
            raise UsageError(f"--example: this crawl has no page {url}; take a URL from its table")
        return head

    @cached_property
    def examples(self) -> dict[str, Shown]:
        """A column that an earlier crawl learned stays while it gives values, since its page may have changed."""
        found, main = {}, self._largest() if self._examples else []
        for name in dict.fromkeys(each.name for each in self._examples):
            given = [each for each in self._examples if each.name == name]
            if all(each.places for each in given):
                found[name] = tuple(map(restored_places, json.loads(given[0].places)))
                if main and not any(shown_value(found[name], e) for h in main for e in self._opened([h])):
                    self._warn(
                        f"the pages no longer have {name} at {found[name][0][0]}; give a new --example"
                    )
                continue
            try:
                found[name] = self.learn_example(name)
            except UsageError as error:
                self.unmet[name] = error
        return found

    def learn_example(self, name: str, among: Among = bool) -> Shown:
        """Raises UsageError."""
        given = [each for each in self._examples if each.name == name]
        heads = [self._page_of(each.url) for each in given]
        examples = list(zip(self._opened(heads), (each.text for each in given), strict=True))
        return shown_by(name, examples, self._opened(self._layout(_key(heads[0])).samples), self._warn, among)

    def _largest(self) -> list[Head]:
        query = "SELECT layout FROM heads GROUP BY layout ORDER BY layout LIKE '%true]' DESC, count(*) DESC"
        return self._layout(found[0]).samples if (found := self._db.execute(query).fetchone()) else []

    def stamp(self, head: Head, part: str) -> str:
        """It stands for all that a set's rows are made from."""
        layout = self._layout(_key(head)) if part in (PRODUCT, GOODS, TEXT) or head.ran == BROWSER else None
        card = self.card_of([head.url]) if part in (PRODUCT, GOODS) else None
        own = [VERSION, head.stored_ns, is_item(head), card, layout and layout.stamp]
        return digest(16, dumps([*own, sorted(self._claimed), self.examples]))

    def reader(self, head: Head, part: str) -> Reader:
        """As much of the layout's reader as that part of a set needs."""
        if part == TEXT or (part in (PRODUCT, GOODS) and is_item(head) is not False):
            return self._reader(_key(head), part == TEXT)
        return Reader(
            examples=self.examples if part == CELLS else {}, given_currency=self._crawl.options.currency
        )

    def of_layout(self, name: str) -> tuple[Reader, Iterator[Page]] | None:
        """The reader of a layout of items, and a wide spread of its pages."""
        for key in (dumps([name, True]), dumps([name, None])):
            if heads := self._lowest(key, 10 * SAMPLES):
                return self._reader(key, False), (page for head in heads for page in self._opened([head]))
        return None

    def _made(self, key: str, for_text: bool) -> Reader:
        layout, crawl_id, part = self._layout(key), self._crawl.crawl_id, f"reader {key}"[:200]
        if for_text:
            return Reader(fills=fills_of([each.opened(Styles()) for each in self.stored(layout.rendered)]))
        (stored,) = self._db.execute("SELECT max(reader) FROM readers WHERE layout = ?", (key,)).fetchone()
        if not (
            stored := stored
            or table_rows.cached(self._connection, part, {crawl_id: layout.stamp}).get(crawl_id)
        ):
            # A layout's name may have changed overnight.
            earlier = table_rows.kept(self._connection, self._crawl.options.since, part, _READERS_TRIED)
            stored = self._learned(layout, filter(None, map(Reader.restored, earlier))).stored()
            self._db.execute("INSERT INTO readers VALUES (?, ?)", (key, stored))
            self.unsaved.append(Derived(crawl_id, part, layout.stamp, stored))
        return replace(Reader.restored(stored) or Reader(), examples=self.examples)

    def _learned(self, layout: _Layout, earlier: Iterable[Reader]) -> Reader:
        def card_of(page: Page, name: str) -> Card | None:
            return self.card_of([page.url], name)

        stored = self.stored(layout.samples, layout.rendered)
        reader = Reader(given_currency=self._crawl.options.currency)
        # A page that trips the rules is reported when its own rows are made.
        with suppress(Exception):
            for old in (
                each for each in earlier if each.features and each.given_currency == reader.given_currency
            ):
                if still_holds(old, [each.opened(old.styles) for each in stored], card_of):
                    return old
            first = next((each for each in stored if each.dom), stored[0]).opened(reader.styles)
            reader.styles.update(styles_in(first.dom or first.html))
            return learned(
                reader, [each.opened(reader.styles) for each in stored], card_of, bool(stored[0].is_item)
            )
        return reader
