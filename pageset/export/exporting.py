"""One export, from the store to a file or stream."""

from pathlib import Path
from typing import Any, BinaryIO, TextIO

from pageset.export import text
from pageset.export.files import Target, binary_output, format_for, text_output
from pageset.export.reading import Records, Voice, Warn, selected
from pageset.export.selection import Selection
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import UsageError
from pageset.store.database import Database


def export(
    database: Database,
    crawl: CrawlRecord,
    selection: Selection,
    path: Target | None,
    format: str | None = None,
    warn: Warn = lambda _: None,
    *,
    into: BinaryIO | None = None,
    say: Warn = lambda _: None,
    short: Warn | None = None,
) -> int:
    """Gives the number of records written. With no `path` they go `into` a stream, or to standard output.

    `short` is told why a table lacks rows that the site has. An empty table never replaces a file.
    """
    format = format_for(path, format)
    if isinstance(path, Path) and path.resolve() == database.path:
        raise UsageError(f"{path} is the database itself")
    if selection.bom and format != "csv":
        raise UsageError(f"--bom is for CSV, not for {format}")
    sheets = ("products", "reviews", "pages") if format == "xlsx" else ()
    with selected(database, crawl, selection, Voice(say, warn, short), sheets) as found:
        is_table = (selection.table or (sheets and selection.is_open)) and not (
            selection.changed or selection.diff
        )
        if (
            is_table
            and path
            and _exists(path)
            and not any(any(True for _ in each.records()) for each in found)
        ):
            (short or warn)(f"there are no rows, so {path} is left as it was")
            return 0
        if format in ("parquet", "xlsx"):
            with binary_output(path or into) as binary:
                if binary.isatty():
                    raise UsageError(
                        f"{'Excel' if sheets else 'Parquet'} is not for a terminal; give -o FILE"
                    )
                return _write_binary(format, found, binary, selection, warn)
        with text_output(path or into) as out:
            return _write_text(format, found[0], out, selection, warn)


def _exists(path: Target) -> bool:
    """A bucket is not asked, so nothing empty is written to one."""
    return not isinstance(path, Path) or path.is_file()


def as_arrow(database: Database, crawl: CrawlRecord, selection: Selection, warn: Warn) -> Any:
    from pageset.export import parquet

    with selected(database, crawl, selection, Voice(lambda _: None, warn)) as (found,):
        return parquet.as_arrow(found.table(), own_times=selection.interface is None)


def _write_binary(format: str, found: list[Records], out: BinaryIO, selection: Selection, warn: Warn) -> int:
    if format == "xlsx":
        from pageset.export.excel import write_workbook

        return write_workbook([(each.name, each.table()) for each in found], out, warn)
    from pageset.export.parquet import write_parquet

    return write_parquet(found[0].table(), out, own_times=selection.interface is None)


def _write_text(format: str, found: Records, out: TextIO, selection: Selection, warn: Warn) -> int:
    write = text.write_jsonl if format == "jsonl" else text.write_json
    if format != "csv" and not selection.columns:
        return write(found.records(), out)
    table = found.table()
    names = [column.name for column in table.columns]
    if format == "csv":
        out.write("\ufeff" * selection.bom)
        return text.write_csv(names or ["url"], table.rows(), out, warn)
    return write((dict(zip(names, row, strict=True)) for row in table.rows()), out)
