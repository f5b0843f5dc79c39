from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pageset.cli import flags
from pageset.model.errors import NotFound

if TYPE_CHECKING:
    import sqlalchemy as sa

    from pageset.export.diff import Change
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
        Path | None, Option("-o", "--output", metavar="FILE", help="Write to this file.")
    ] = None,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """Show pages added, gone and changed between two crawls.

    With no arguments it compares the latest crawl to the one of its name before it.

    Example: pageset diff nightly -o changes.csv
    """
    from pageset.cli.terminal import counted, say
    from pageset.export import text
    from pageset.export.diff import Change, diff
    from pageset.export.files import format_for, text_output
    from pageset.store.database import Database

    format = format_for(output, "json" if as_json else format, _FORMATS[1:] if output else _FORMATS)
    pages: Counter[str] = Counter()
    with Database(db) as database, database.reading() as connection:
        before, after = _pair(connection, old, new)

        def changes() -> Iterator[Change]:
            last: dict[str, str] = {}
            for change in diff(connection, before.crawl_id, after.crawl_id):
                pages[change.change] += last.get(change.change) != change.key
                last[change.change] = change.key
                yield change

        if format == "table":
            _print_table(changes())
        else:
            with text_output(output) as out:
                if format == "csv":
                    text.write_csv(Change._fields, changes(), out)
                else:
                    write = text.write_json if format == "json" else text.write_jsonl
                    write((change._asdict() for change in changes()), out)
    tally = ", ".join(f"{pages[change]:,} {change}" for change in ("gone", "changed", "unknown"))
    say(f"From crawl {before.crawl_id} to {after.crawl_id}: {counted(pages['added'], 'page')} added, {tally}")


def _pair(
    connection: "sa.Connection", old: str | None, new: str | None
) -> tuple["CrawlRecord", "CrawlRecord"]:
    from pageset.store import crawls

    if new is not None and new != old:
        return crawls.find(connection, old), crawls.find(connection, new)
    latest = crawls.find(connection, old)
    if before := crawls.previous(connection, latest):
        return before, latest
    named = f'named "{latest.name}" ' if latest.name else ""
    raise NotFound(f"there is no crawl {named}before {latest.crawl_id} to compare it with")


def _print_table(changes: Iterator["Change"]) -> None:
    from pageset.cli.terminal import out, plain, print_table, status_text, table
    from pageset.model.jsontext import dumps

    def cell(value: object) -> str:
        text = dumps(value)
        return text if len(text) <= _CELL_WIDTH else f"{text[: _CELL_WIDTH - 1]}…"

    rows = table("change", "url", "field", "old", "new")
    for change in changes:
        values = (cell(change.old), cell(change.new)) if change.change == "changed" else ("", "")
        rows.add_row(status_text(change.change), *map(plain, (change.url, change.field or "", *values)))
    if rows.rows:
        print_table(out, rows)
