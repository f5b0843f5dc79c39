from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pageset.cli import flags
from pageset.model.errors import NotFound, UsageError
from pageset.tables.columns import COMPARED

if TYPE_CHECKING:
    import sqlalchemy as sa

    from pageset.model.crawl import CrawlRecord

_FORMATS = ("table", "json", "jsonl", "csv")
_CELL_WIDTH = 80


def diff(
    old: Annotated[
        str | None, Argument(metavar="[OLD]", help="A crawl; alone, the latest two of that name.")
    ] = None,
    new: Annotated[str | None, Argument(metavar="[NEW]", help="A later crawl.")] = None,
    format: Annotated[
        str | None, Option("--format", metavar="table|json|jsonl|csv", help="[default: table, or by -o]")
    ] = None,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="FILE", help="Write to this file or s3:// URL.")
    ] = None,
    table: Annotated[
        str | None,
        Option("--table", metavar="|".join(COMPARED), help="Compare this table, column by column."),
    ] = None,
    items: Annotated[
        bool, Option("--items", help="Compare lists by their items, wherever those stand.")
    ] = False,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """Show pages added, gone and changed between two crawls.

    With no arguments it compares the latest crawl to the last good one of its name.

    Example: pageset diff nightly -o changes.csv
    """
    from pageset.cli.terminal import counted, say, warn
    from pageset.export import text
    from pageset.export.diff import Change
    from pageset.export.files import format_for, target_of, text_output
    from pageset.export.reading import detected_in
    from pageset.export.table_diff import CellChange, set_diff, table_diff
    from pageset.store.database import Database

    if table not in (None, *COMPARED):
        raise UsageError(
            f"diff compares the tables {', '.join(COMPARED)}; for {table}, use `export --table --changed`"
        )
    if table and items:
        raise UsageError("give --table or --items, not both")
    target = target_of(output) if output else None
    format = format_for(target, "json" if as_json else format, _FORMATS[1:] if output else _FORMATS)
    pages: Counter[str] = Counter()
    with Database(db) as database, database.reading() as connection:
        before, after = _pair(connection, old, new)
        found: Iterator[Any]
        names: tuple[str, ...]
        if table:
            found = table_diff(database, connection, before, after, table, warn)
            names = CellChange._fields[: -1 if table == "variants" else -2]
        else:
            paged = detected_in(before) | detected_in(after) if items else None
            found, names = set_diff(database, connection, before, after, warn, paged), Change._fields

        def changes() -> Iterator[dict[str, Any]]:
            last: dict[str, object] = {}
            change: Any
            for change in found:
                # An item that came or went is a change to its page.
                verdict = (
                    "changed" if items and change.field and change.change != "unknown" else change.change
                )
                subject = (change.url, change.variant) if table else change.key
                pages[verdict] += last.get(verdict) != subject
                last[verdict] = subject
                yield dict(zip(names, change, strict=False))

        if format == "table":
            _print_table([name for name in names if name != "key"], changes())
        else:
            with text_output(target) as out:
                text.write_as(format, names, changes(), out)
    tally = ", ".join(f"{pages[change]:,} {change}" for change in ("gone", "changed", "unknown"))
    added = counted(pages["added"], (table or "pages").removesuffix("s"))
    say(f"From crawl {before.crawl_id} of {before.created_at} to {after.crawl_id}: {added} added, {tally}")


def _pair(
    connection: "sa.Connection", old: str | None, new: str | None
) -> tuple["CrawlRecord", "CrawlRecord"]:
    from pageset.store import crawls

    if new is not None and new != old:
        return crawls.find(connection, old), crawls.find(connection, new)
    latest = crawls.find(connection, old)
    if before := crawls.baseline(connection, latest):
        return before, latest
    named = f'named "{latest.name}" ' if latest.name else ""
    raise NotFound(f"there is no crawl {named}before {latest.crawl_id} to compare it with")


def _print_table(names: list[str], changes: Iterator[dict[str, Any]]) -> None:
    from pageset.cli.terminal import out, plain, print_table, status_text, table
    from pageset.model.jsontext import dumps

    def cell(value: object) -> str:
        text = dumps(value)
        return text if len(text) <= _CELL_WIDTH else f"{text[: _CELL_WIDTH - 1]}…"

    rows = table(*names)
    for change in changes:
        for side in ("old", "new"):
            change[side] = (
                cell(change[side]) if change[side] is not None or change["change"] == "changed" else ""
            )
        rows.add_row(status_text(change["change"]), *(plain(change[name] or "") for name in names[1:]))
    if rows.rows:
        print_table(out, rows)
