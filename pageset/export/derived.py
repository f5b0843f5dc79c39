"""The tables of a stored crawl."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import sqlalchemy as sa

from pageset.export.columns import Shape
from pageset.export.deriving import Deriving
from pageset.export.goods import Row
from pageset.export.readers import Readers, is_item, layout_of
from pageset.export.selection import Selection
from pageset.export.sheet import Sheet
from pageset.model.crawl import RUNNING, CrawlRecord
from pageset.model.errors import StoreError
from pageset.model.jsontext import dumps
from pageset.model.options import PRODUCT_TABLES
from pageset.model.outline import ITEM, LISTING
from pageset.model.page_set import FINISHED
from pageset.store import crawls
from pageset.store.database import Database
from pageset.store.table_rows import Head
from pageset.tables import extraction
from pageset.tables.columns import BOOKKEEPING

Warn = Callable[[str], None]
Derive = Callable[[str, Callable[[Head], bool]], Iterator[tuple[Head, Row]]]

_KINDS = {
    "text": "str",
    "number": "float",
    "integer": "int",
    "boolean": "bool",
    "texts": "list",
    "object": "dict",
}


def _examples(
    database: Database, crawl: CrawlRecord, readers: Readers, only: Selection, short: Warn | None
) -> list[list[str]]:
    """Those that gave a column. They are stored with the places that they taught, which later crawls take over."""
    shown = readers.examples
    for name, error in readers.unmet.items():
        # One that was given to the crawl must not keep its other columns from being exported.
        if any(each.name == name for each in only.examples):
            raise error
        if short:
            short(str(error))
    kept = [[*each[:3], dumps(shown[each[1]]) if each[1] in shown else ""] for each in crawl.options.examples]
    if only.examples or (kept != crawl.options.examples and crawl.status != RUNNING):
        with suppress(StoreError), database.writing() as connection:
            options = crawls.find_by_id(connection, crawl.crawl_id).options
            crawls.change(connection, crawl.crawl_id, options=dumps(replace(options, examples=kept)))
    return [each for each in kept if each[3]]


def _add_items(sheet: Sheet, derive: Derive, readers: Readers, chosen: str | None) -> None:
    """A row for each item that the crawl counts, else for each page of the main layout or each row of a list."""
    sizes = {key: size for key, size in readers.sizes.items() if chosen in (None, key[0])}
    if not chosen and any(counted for _, _, counted in sizes):
        sheet.add_items(derive(extraction.CELLS, lambda head: bool(head.counted)), readers.url_of)
        return
    name, role, _ = max(
        sizes, key=lambda key: (key[1] == ITEM, key[1] == LISTING, sizes[key]), default=("", None, None)
    )
    are_many = role != LISTING and sum(size for key, size in sizes.items() if key[0] == name) > 2
    if (
        role == ITEM
        or (are_many and (chosen or role is None))
        or not sheet.add_lists(derive(extraction.LISTS, lambda _: True))
    ):
        sheet.add_items(derive(extraction.CELLS, lambda head: layout_of(head) == name), readers.url_of)


@contextmanager
def sheet_of(
    database: Database,
    connection: sa.Connection,
    crawl: CrawlRecord,
    tables: Sequence[str],
    warn: Warn,
    *,
    short: Warn | None = None,
    only: Selection | None = None,
) -> Iterator[Sheet]:
    """`short` is told why a table lacks rows that the site has."""
    only, short = only or Selection(), short or warn
    with Deriving(database, connection, crawl, warn, short) as deriving:
        readers = deriving.readers
        examples = _examples(
            database, crawl, readers, only, short if {"items", "products"} & {*tables} else None
        )
        sheet = deriving.enter_context(closing(Sheet(replace(crawl.options, examples=examples))))

        def derive(part: str, keep: Callable[[Head], bool]) -> Iterator[tuple[Head, Row]]:
            def is_chosen(head: Head) -> bool:
                return only.kind in (None, head.kind) and only.layout in (None, head.layout) and keep(head)

            return deriving.rows(part, only.statuses or FINISHED, is_chosen, only.most_sets)

        if not set(tables).isdisjoint(PRODUCT_TABLES):
            deriving.read_cards(only.most_sets)
            whole, goods = bool({"variants", "reviews"} & {*tables}), sheet.goods
            part = extraction.GOODS if whole else extraction.PRODUCT
            goods.add(derive(part, lambda head: whole or is_item(head) is not False), readers.card_of)
            goods.disputed.tell(warn, "products" in tables)
            goods.unread.tell(short, any(goods.rows("products")))
            goods.unopened.tell(short, "variants" in tables and crawl.options.table == "products")
            goods.lacking.tell(short, "reviews" in tables and not only.most_sets)
        if "pages" in tables:
            sheet.add_pages(derive(extraction.TEXT, lambda _: True))
        if "comments" in tables:
            sheet.add_comments(derive(extraction.COMMENTS, lambda head: bool(head.counted)), readers.url_of)
            sheet.add_comments(derive(extraction.COMMENTS, lambda head: not head.counted), readers.url_of)
        if "items" in tables:
            _add_items(sheet, derive, readers, only.layout)
        deriving.finish()
        yield sheet


def shape_of(columns: dict[str, str]) -> Shape:
    """A column has its type even where no row has a value."""
    shapes = {
        name: Shape(
            {_KINDS[kind]}, items=Shape({"str"}) if kind == "texts" else None, opaque=kind == "object"
        )
        for name, kind in columns.items()
    }
    return Shape({"dict"}, shapes)


class Fullness:
    """Counts the values in each column of the rows that pass through."""

    def __init__(self, table: str, columns: Iterable[str]) -> None:
        self._table, self._columns, self._rows = table, columns, 0
        self._filled: Counter[str] = Counter()

    def counted(self, rows: Iterable[Row]) -> Iterator[Row]:
        self._rows, self._filled = 0, Counter()
        for row in rows:
            self._rows += 1
            self._filled.update(name for name, value in row.items() if value is not None)
            yield row

    def line(self) -> str | None:
        if not self._rows:
            return None
        names = [name for name in self._columns if name not in BOOKKEEPING]
        # Only all is 100%, and only none is 0%.
        shares = (max(100 * self._filled[name] // self._rows, bool(self._filled[name])) for name in names)
        return f"Filled in {self._table}: " + ", ".join(
            f"{n} {share:d}%" for n, share in zip(names, shares, strict=True)
        )
