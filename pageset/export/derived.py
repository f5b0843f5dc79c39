"""The tables `products`, `variants`, `reviews` and `pages` of a stored crawl."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import sqlalchemy as sa

from pageset.export.columns import Shape
from pageset.export.deriving import Deriving
from pageset.export.sheet import Row, Sheet
from pageset.model.crawl import CrawlRecord
from pageset.model.page_set import FINISHED
from pageset.store.database import Database
from pageset.tables.columns import BOOKKEEPING, TABLES
from pageset.tables.extraction import GOODS, PRODUCT, TEXT

_KINDS = {"text": "str", "number": "float", "integer": "int", "texts": "list", "object": "dict"}


@contextmanager
def sheet_of(
    database: Database,
    connection: sa.Connection,
    crawl: CrawlRecord,
    tables: Sequence[str],
    warn: Callable[[str], None],
    *,
    statuses: Sequence[str] = (),
    kind: str | None = None,
    layout: str | None = None,
    most_sets: int | None = None,
) -> Iterator[Sheet]:
    def derived(part: str) -> Iterator[tuple[Any, Row]]:
        deriving = Deriving(database, connection, crawl, part, warn)
        return deriving.rows(
            statuses or FINISHED,
            lambda head: kind in (None, head.kind) and layout in (None, head.layout),
            most_sets,
        )

    with closing(Sheet()) as sheet:
        if set(tables) - {"pages"}:
            sheet.add_goods(derived(PRODUCT if list(tables) == ["products"] else GOODS))
        if "pages" in tables:
            sheet.add_pages(derived(TEXT))
        yield sheet


def shape_of(table: str) -> Shape:
    """A column has its type even where no row has a value."""
    columns = {
        name: Shape(
            {_KINDS[kind]}, items=Shape({"str"}) if kind == "texts" else None, opaque=kind == "object"
        )
        for name, kind in TABLES[table].items()
    }
    return Shape({"dict"}, columns)


class Fullness:
    """Counts the values in each column of the rows that pass through."""

    def __init__(self, table: str) -> None:
        self._table, self._rows = table, 0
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
        names = [name for name in TABLES[self._table] if name not in BOOKKEEPING]
        # Only all is 100%, and only none is 0%.
        shares = (max(100 * self._filled[name] // self._rows, bool(self._filled[name])) for name in names)
        return f"Filled in {self._table}: " + ", ".join(
            f"{n} {share:d}%" for n, share in zip(names, shares, strict=True)
        )
