"""One export, from the store to a file or stream."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pageset.export import text
from pageset.export.files import binary_output, format_for, text_output
from pageset.export.records import interface_rows, rows_path
from pageset.export.table import Table
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import UsageError
from pageset.model.page_set import FINISHED, PageSet
from pageset.store import layouts, sets, tallies
from pageset.store.database import Database


def names_of(given: str | Sequence[str] | None) -> list[str]:
    """A list, or one text with commas."""
    names = map(str.strip, given.split(",")) if isinstance(given, str) else given or ()
    return [name for name in names if name]


def statuses_of(given: str | Sequence[str] | None, known: Sequence[str] = FINISHED) -> list[str]:
    names = [
        name.strip()
        for each in ([given] if isinstance(given, str) else given or ())
        for name in each.split(",")
    ]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"there is no status {unknown[0]!r} here; use {', '.join(known)}")
    return names


@dataclass(frozen=True, slots=True)
class Selection:
    statuses: Sequence[str] = ()
    kind: str | None = None
    interface: str | None = None
    columns: Sequence[str] = ()
    jobs: bool = False
    links: bool = False
    layout: str | None = None
    partial_rows: bool = False
    #: Begin a CSV file with the mark by which Excel knows UTF-8.
    bom: bool = False


def _require(what: str, name: str | None, known: Sequence[str]) -> None:
    if name is not None and name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f'did you mean "{close[0]}"?' if close else f"it has {', '.join(sorted(known)) or 'none'}"
        raise UsageError(f'this crawl has no {what} "{name}"; {hint}')


def require_kind(connection: Any, crawl_id: str, kind: str | None, layout: str | None = None) -> None:
    if layout is not None:
        _require("layout", layout, [tally.name for tally in layouts.tallies(connection, crawl_id)])
    if kind is not None:
        _require("page kind", kind, tallies.kinds(connection, crawl_id))


def export(
    database: Database,
    crawl: CrawlRecord,
    selection: Selection,
    path: Path | None,
    format: str | None = None,
    warn: Callable[[str], None] = lambda _: None,
    *,
    into: BinaryIO | None = None,
) -> int:
    """Gives the number of records written. With no `path` they go `into` a stream, or to standard output."""
    format = format_for(path, format)
    if path and path.resolve() == database.path:
        raise UsageError(f"{path} is the database itself")
    if selection.bom and format != "csv":
        raise UsageError(f"--bom is for CSV, not for {format}")
    if selection.interface and (selection.jobs or selection.links):
        raise UsageError("--jobs and --links belong to whole sets, so they do not go with --interface")
    interface, state = selection.interface, crawl.state
    detected = set(state.interface_names.values()) - set(state.handler_names)
    _require(
        "interface", interface, ["page", *detected, *(name for name in state.handler_names if name != "page")]
    )
    with database.reading() as connection, ExitStack() as streams:
        require_kind(connection, crawl.crawl_id, selection.kind, selection.layout)

        def page_sets() -> Iterator[PageSet]:
            stream = sets.stream(
                connection,
                crawl.crawl_id,
                statuses=selection.statuses or FINISHED,
                kind=selection.kind,
                layout=selection.layout,
                with_jobs=selection.jobs,
                with_links=selection.links,
                partial_rows=selection.partial_rows,
            )
            # A reader that leaves early must not leave a cursor to outlive its connection.
            return streams.enter_context(closing(stream))

        where = rows_path(page_sets(), interface) if interface and interface in detected else None
        failed = 0

        def records() -> Iterator[dict[str, Any]]:
            nonlocal failed
            failed = 0
            for page_set in page_sets():
                if interface is None:
                    yield page_set.to_dict()
                else:
                    failed += any(error["interface"] in (interface, "page") for error in page_set.errors)
                    yield from interface_rows(page_set, interface, where)

        def table() -> Table:
            return Table(records, chosen=selection.columns, interface=interface, detected=detected, warn=warn)

        count = _write(format, path or into, records, table, selection, warn)
    if failed:
        warn(
            f"{failed:,} sets lack some or all rows of {interface}; `pageset tree --status partial,failed` lists them"
        )
    return count


def _write(
    format: str,
    path: Path | BinaryIO | None,
    records: Callable[[], Iterator[dict[str, Any]]],
    make_table: Callable[[], Table],
    selection: Selection,
    warn: Callable[[str], None],
) -> int:
    if format == "parquet":
        from pageset.export.parquet import write_parquet

        with binary_output(path) as binary:
            if binary.isatty():
                raise UsageError("Parquet is not for a terminal; give -o FILE")
            return write_parquet(make_table(), binary, of_sets=selection.interface is None)
    with text_output(path) as out:
        write = text.write_jsonl if format == "jsonl" else text.write_json
        if format != "csv" and not selection.columns:
            return write(records(), out)
        table = make_table()
        names = [column.name for column in table.columns]
        if format == "csv":
            out.write("\ufeff" * selection.bom)
            return text.write_csv(names or ["url"], table.rows(), out, warn)
        return write((dict(zip(names, row, strict=True)) for row in table.rows()), out)
