"""What differs between the tables of two crawls. What a partial set lacks is unknown, never a change."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.export.derived import sheet_of
from pageset.export.diff import Change, diff
from pageset.export.goods import Goods, Row
from pageset.export.items import unmatched
from pageset.export.noise import Visits
from pageset.export.sheet import Sheet
from pageset.model.crawl import CrawlRecord
from pageset.model.options import PRODUCT_TABLES
from pageset.model.page_set import COMPLETE, PARTIAL
from pageset.store import table_rows
from pageset.store.database import Database
from pageset.tables.columns import BOOKKEEPING


class CellChange(NamedTuple):
    #: "added", "gone", "changed" or "unknown".
    change: str
    url: str
    column: str | None = None
    old: Any = None
    new: Any = None
    #: A variant's SKU, or else its options.
    variant: str | None = None
    #: The product's.
    name: str | None = None


def _variant(row: Row) -> str | None:
    if "options" not in row:
        return None
    return row["sku"] or ", ".join(f"{name}: {value}" for name, value in row["options"].items())


def _only_rendered(rendered: Row, served: Row) -> set[str]:
    """The columns in which two rows may differ just because only one of their pages ran in the browser."""
    return {
        column
        for column, source in rendered["sources"].items()
        if re.match("(?:layout )?dom ", source)
        and not re.match("(?:layout )?dom ", served["sources"].get(column, ""))
        and not (column in ("price", "availability") and served.get(column) is not None)
    }


def _product_changes(table: str, old: Goods, before: int, new: Goods, after: int) -> Iterator[CellChange]:
    (was,), (now,) = old.rows_of("products", before), new.rows_of("products", after)
    visits, url = Visits(was["fetchedAt"], now["fetchedAt"]), now["url"]
    # Where a call failed, a value from another place is likely the placeholder that the call replaces.
    is_sure = was["status"] == now["status"] == COMPLETE
    unseen = set(BOOKKEEPING)
    if table == "products":
        unseen |= _only_rendered(was, now) | _only_rendered(now, was)
    olds, news = (
        {_variant(row): row for row in side}
        for side in (old.rows_of(table, before), new.rows_of(table, after))
    )
    for name in olds | news:
        if name not in olds or name not in news:
            yield CellChange(
                "unknown" if not is_sure else "added" if name in news else "gone",
                url,
                variant=name,
                name=now["name"],
            )
            continue
        for column, value in news[name].items():
            earlier = olds[name].get(column)
            if column not in unseen and visits.differ(earlier, value, column):
                same_place = None not in (earlier, value) and was["sources"].get(column) == now[
                    "sources"
                ].get(column)
                yield CellChange(
                    "changed" if is_sure or same_place else "unknown",
                    url,
                    column,
                    earlier,
                    value,
                    name,
                    now["name"],
                )


def _cell_changes(was: Row, now: Row, is_sure: bool) -> Iterator[CellChange]:
    """For a row of a table that is not about products. A column that only one crawl has is no change."""
    for column, value in now.items():
        if column in was and column not in ("url", "layout") and was[column] != value:
            verdict = "changed" if is_sure or None not in (was[column], value) else "unknown"
            yield CellChange(verdict, now["url"], column, was[column], value)


def _row_changes(
    table: str, sheet: Sheet, other: Sheet, change: str, doubtful: set[str]
) -> Iterator[CellChange]:
    for row, partner, is_sure in sheet.paired_with(table, other):
        if partner is None:
            column = "text" if table == "comments" else next(iter([*row][1:]), None)
            values = (None, row.get(column or "")) if change == "added" else (row.get(column or ""), None)
            yield CellChange("unknown" if row["url"] in doubtful else change, row["url"], column, *values)
        elif change == "added":
            yield from _cell_changes(partner, row, is_sure)


def table_diff(
    database: Database,
    connection: sa.Connection,
    before: CrawlRecord,
    after: CrawlRecord,
    table: str,
    warn: Callable[[str], None],
) -> Iterator[CellChange]:
    pages = diff(connection, before, after, fields=False)
    in_doubt = {change.url for change in pages if change.change == "unknown"}
    with (
        sheet_of(database, connection, after, [table], warn) as new,
        sheet_of(database, connection, new.alike(before), [table], warn) as old,
    ):
        for sheet, other, crawl, change in ((new, old, before, "added"), (old, new, after, "gone")):
            # A partial set may have lost all that made it a product's.
            partial = {head.url for head in table_rows.heads(connection, crawl.crawl_id, [PARTIAL])}
            if table not in PRODUCT_TABLES:
                yield from _row_changes(table, sheet, other, change, in_doubt | partial)
                continue
            for product, partner in sheet.goods.paired_with(other.goods):
                if partner is None:
                    for row in sheet.goods.rows_of(table, product):
                        was, now = (None, row["price"]) if sheet is new else (row["price"], None)
                        verdict = "unknown" if row["url"] in in_doubt or row["url"] in partial else change
                        yield CellChange(
                            verdict,
                            row["url"],
                            "price",
                            was,
                            now,
                            _variant(row),
                            row.get("name") or row.get("product"),
                        )
                elif sheet is new:
                    yield from _product_changes(table, old.goods, partner, new.goods, product)


def changes_in_pages(
    database: Database,
    connection: sa.Connection,
    before: CrawlRecord,
    after: CrawlRecord,
    warn: Callable[[str], None],
) -> Iterator[Change]:
    """What changed of the products' values that stand in a page's own HTML, and so in no set's `data`."""
    with (
        sheet_of(database, connection, after, ["products"], warn) as later,
        sheet_of(database, connection, later.alike(before), ["products"], warn) as earlier,
    ):
        old, new = earlier.goods, later.goods
        for product, partner in new.paired_with(old):
            for each in _product_changes("products", old, partner, new, product) if partner else ():
                rows = (*old.rows_of("products", partner or 0), *new.rows_of("products", product))
                places = {str(row["sources"].get(each.column)).partition(" ")[0] for row in rows}
                if each.change == "changed" and not places.isdisjoint(("html", "dom")):
                    yield Change("changed", each.url, each.url, f"products.{each.column}", each.old, each.new)


def set_diff(
    database: Database,
    connection: sa.Connection,
    before: CrawlRecord,
    after: CrawlRecord,
    warn: Callable[[str], None],
    paged: Collection[str] | None = None,
) -> Iterator[Change]:
    """The changes of whole sets."""
    yield from diff(connection, before, after, paged=paged)
    yield from changes_in_pages(database, connection, before, after, warn)


def changed_rows(table: str, before: Sheet, after: Sheet) -> Iterator[Row]:
    """The rows that are new, or that differ from the older crawl's."""

    def read(row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in (*BOOKKEEPING, "product")}

    if table not in PRODUCT_TABLES:
        pairs = after.paired_with(table, before)
        yield from (
            row for row, was, is_sure in pairs if was is None or any(_cell_changes(was, row, is_sure))
        )
        return
    old, new = before.goods, after.goods
    for product, partner in new.paired_with(old):
        rows = new.rows_of(table, product)
        if partner is None:
            yield from rows
        elif table == "reviews":
            _, added = unmatched(
                [*map(read, old.rows_of(table, partner))], [*map(read, rows)], Visits(None, None)
            )
            for row in rows:
                if read(row) in added:
                    added.remove(read(row))
                    yield row
        else:
            # A complete set also brings what the older one failed to get.
            is_whole = new.rows_of("products", product)[0]["status"] == COMPLETE
            changes = _product_changes(table, old, partner, new, product)
            changed = {each.variant for each in changes if is_whole or each.change != "unknown"}
            yield from (row for row in rows if _variant(row) in changed)
