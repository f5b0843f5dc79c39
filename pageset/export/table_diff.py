"""What differs between the tables of two crawls. What a partial set lacks is unknown, never a change."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.export.derived import sheet_of
from pageset.export.diff import Change, diff
from pageset.export.items import unmatched
from pageset.export.noise import Visits
from pageset.export.sheet import Row, Sheet
from pageset.model.crawl import CrawlRecord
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
        if source.startswith("dom ")
        and served["sources"].get(column) != source.replace("dom", "html", 1)
        and not (column in ("price", "availability") and served[column] is not None)
    }


def _product_changes(table: str, old: Sheet, before: int, new: Sheet, after: int) -> Iterator[CellChange]:
    (was,), (now,) = old.rows_of("products", before), new.rows_of("products", after)
    visits, url = Visits(was["fetchedAt"], now["fetchedAt"]), now["url"]
    # Where a call failed, a value from another place is likely the placeholder that the call replaces.
    is_sure = was["status"] == now["status"] == COMPLETE
    unseen = set(BOOKKEEPING)
    if table == "products" and old.was_rendered(before) != new.was_rendered(after):
        unseen |= _only_rendered(was, now) if old.was_rendered(before) else _only_rendered(now, was)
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
            earlier = olds[name][column]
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


def table_diff(
    database: Database,
    connection: sa.Connection,
    before: CrawlRecord,
    after: CrawlRecord,
    table: str,
    warn: Callable[[str], None],
) -> Iterator[CellChange]:
    """For `products` or `variants`."""
    pages = diff(connection, before, after, fields=False)
    in_doubt = {change.url for change in pages if change.change == "unknown"}
    with (
        sheet_of(database, connection, before, [table], warn) as old,
        sheet_of(database, connection, after, [table], warn) as new,
    ):
        for sheet, other, crawl, change in ((new, old, before, "added"), (old, new, after, "gone")):
            # A partial set may have lost all that made it a product's.
            partial = {head.url for head in table_rows.heads(connection, crawl.crawl_id, [PARTIAL])}
            for product, partner in sheet.paired_with(other):
                if partner is None:
                    for row in sheet.rows_of(table, product):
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
                    yield from _product_changes(table, old, partner, new, product)


def changes_in_pages(
    database: Database,
    connection: sa.Connection,
    before: CrawlRecord,
    after: CrawlRecord,
    warn: Callable[[str], None],
) -> Iterator[Change]:
    """What changed of the products' values that stand in a page's own HTML, and so in no set's `data`."""
    with (
        sheet_of(database, connection, before, ["products"], warn) as old,
        sheet_of(database, connection, after, ["products"], warn) as new,
    ):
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


def changed_rows(table: str, old: Sheet, new: Sheet) -> Iterator[Row]:
    """The rows that are new, or that differ from the older crawl's."""

    def read(row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in (*BOOKKEEPING, "product")}

    if table == "pages":
        yield from (row for row in new.rows(table) if read(row) not in map(read, old.pages_at(row["url"])))
        return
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
