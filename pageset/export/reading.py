"""Finds the records of a selection in the store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from pageset.export.columns import Shape
from pageset.export.diff import changed_sets
from pageset.export.records import interface_rows, rows_place
from pageset.export.selection import Selection, require
from pageset.export.table import Table
from pageset.heuristics.money import checked_currency
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import UsageError
from pageset.model.examples import merged
from pageset.model.jsontext import dumps
from pageset.model.page_set import FINISHED, GONE, PageSet
from pageset.store import crawls, layouts, sets, tallies
from pageset.store.database import Database

Warn = Callable[[str], None]


class Voice(NamedTuple):
    say: Warn
    warn: Warn
    #: It is told why a table lacks rows that the site has. By default that is a warning.
    short: Warn | None = None


class Records(NamedTuple):
    """What an export holds, one by one and in columns. Either can be read more than once."""

    name: str
    records: Callable[[], Iterator[dict[str, Any]]]
    table: Callable[[], Table]
    #: Says what there is to say once they are written.
    conclude: Callable[[], None]


def detected_in(crawl: CrawlRecord) -> set[str]:
    return set(crawl.state.interface_names.values()) - set(crawl.state.handler_names)


def require_kind(connection: Any, crawl_id: str, kind: str | None, layout: str | None = None) -> None:
    if layout is not None:
        require("layout", layout, [tally.name for tally in layouts.tallies(connection, crawl_id)])
    if kind is not None:
        require("page kind", kind, tallies.kinds(connection, crawl_id))


def _of_sets(
    database: Database,
    connection: Any,
    crawl: CrawlRecord,
    selection: Selection,
    earlier: str | None,
    warn: Warn,
    stack: ExitStack,
) -> Records:
    interface, state = selection.interface, crawl.state
    detected = detected_in(crawl)
    require(
        "interface", interface, ["page", *detected, *(name for name in state.handler_names if name != "page")]
    )
    is_wanted = None
    if earlier:
        from pageset.export.table_diff import changes_in_pages

        in_pages = changes_in_pages(database, connection, crawls.find_by_id(connection, earlier), crawl, warn)
        is_wanted = changed_sets(connection, earlier, crawl.crawl_id, {each.url for each in in_pages})

    def page_sets() -> Iterator[PageSet]:
        stream = sets.stream(
            connection,
            crawl.crawl_id,
            statuses=selection.statuses or FINISHED,
            kind=selection.kind,
            layout=selection.layout,
            url_part=selection.url,
            with_jobs=selection.jobs,
            with_links=selection.links,
            partial_rows=selection.partial_rows,
        )
        # A reader that leaves early must not leave a cursor to outlive its connection.
        return islice(stack.enter_context(closing(stream)), selection.most_sets)

    where = None
    if interface and (interface in detected or selection.rows):
        where = rows_place(page_sets(), interface, selection.rows)
    failed = 0

    def records() -> Iterator[dict[str, Any]]:
        nonlocal failed
        failed = 0
        for page_set in filter(is_wanted, page_sets()):
            if interface is None:
                yield page_set.to_dict()
            else:
                lacks = any(error["interface"] in (interface, "page") for error in page_set.errors)
                failed += lacks and page_set.status != GONE
                yield from interface_rows(page_set, interface, where, selection.columns)

    def table() -> Table:
        return Table(records, chosen=selection.columns, interface=interface, detected=detected, warn=warn)

    def conclude() -> None:
        if failed:
            warn(
                f"{failed:,} {'set lacks' if failed == 1 else 'sets lack'} some or all rows of {interface}; "
                "`pageset tree --status partial,failed` lists them"
            )

    return Records(interface or "sets", records, table, conclude)


def _of_tables(
    database: Database,
    connection: Any,
    crawl: CrawlRecord,
    selection: Selection,
    names: Sequence[str],
    earlier: str | None,
    voice: Voice,
    stack: ExitStack,
) -> list[Records]:
    from pageset.export.derived import Fullness, shape_of, sheet_of
    from pageset.export.table_diff import changed_rows

    sheet = stack.enter_context(
        sheet_of(database, connection, crawl, names, voice.warn, short=voice.short, only=selection)
    )
    old = None
    if earlier:
        before = sheet.alike(crawls.find_by_id(connection, earlier))
        only = Selection(layout=selection.layout if "items" in names else None)
        old = stack.enter_context(sheet_of(database, connection, before, names, lambda _: None, only=only))

    def of(name: str) -> Records:
        fullness = Fullness(name, sheet.columns(name))

        def records() -> Iterator[dict[str, Any]]:
            return fullness.counted(changed_rows(name, old, sheet) if old else sheet.rows(name))

        def table() -> Table:
            return Table(
                records, chosen=selection.columns, shape=shape_of(sheet.columns(name)), warn=voice.warn
            )

        def conclude() -> None:
            if line := fullness.line():
                voice.say(line)
            elif not old and len(names) == 1:
                voice.warn(f"no set of this crawl gave a row of {name}")

        return Records(name, records, table, conclude)

    return [of(name) for name in names]


def _of_changes(
    database: Database, connection: Any, crawl: CrawlRecord, table: str | None, warn: Warn
) -> Records:
    from pageset.export.table_diff import set_diff, table_diff

    before = crawls.baseline(connection, crawl)
    if before is None:
        raise UsageError("there is no earlier crawl to compare with")

    def records() -> Iterator[dict[str, Any]]:
        if table is None:
            yield from (each._asdict() for each in set_diff(database, connection, before, crawl, warn))
            return
        for each in table_diff(database, connection, before, crawl, table, warn):
            cells = {k: v for k, v in each._asdict().items() if k != "variant" or table == "variants"}
            yield {"change": each.change, "name": each.name} | cells

    def in_columns() -> Table:
        shape = Shape({"dict"})
        for record in records():
            # An old and a new value are a cell each, whatever they hold.
            shape.see({k: dumps(v) if isinstance(v, dict | list) else v for k, v in record.items()})
        return Table(records, shape=shape, warn=warn)

    return Records("changes", records, in_columns, lambda: None)


def _narrowed(found: Records, selection: Selection, stack: ExitStack) -> Records:
    from pageset.export.grid import Grid

    table = found.table()
    grid = stack.enter_context(closing(Grid()))
    rows = (([column.read(record) for column in table.columns], record) for record in found.records())
    grid.fill([column.name for column in table.columns], rows)
    records = partial(grid.records, grid.find(selection.search, selection.sort))
    return found._replace(records=records, table=lambda: table.of(records))


@contextmanager
def selected(
    database: Database, crawl: CrawlRecord, selection: Selection, voice: Voice, tables: Sequence[str] = ()
) -> Iterator[list[Records]]:
    """What is selected, from one snapshot. `tables` stand for a selection that names nothing."""
    selection.check()
    examples = merged(crawl.options.examples, selection.examples)
    options = crawl.options.changed(examples=examples, currency=checked_currency(selection.currency))
    crawl = replace(crawl, options=options)
    with database.reading() as connection, ExitStack() as stack:
        require_kind(connection, crawl.crawl_id, selection.kind, selection.layout)
        earlier = None
        if selection.changed:
            before = crawls.baseline(connection, crawl)
            if before is None:
                voice.say("There is no earlier crawl to compare with, so all is new")
            else:
                voice.say(f"Compared with crawl {before.crawl_id} of {before.created_at}")
            earlier = before.crawl_id if before else None
        if selection.diff:
            found = [_of_changes(database, connection, crawl, selection.table, voice.warn)]
        elif selection.table or (tables and selection.is_open):
            names = [selection.table] if selection.table else tables
            found = _of_tables(database, connection, crawl, selection, names, earlier, voice, stack)
        else:
            found = [_of_sets(database, connection, crawl, selection, earlier, voice.warn, stack)]
        if selection.search or selection.sort:
            found = [_narrowed(each, selection, stack) for each in found]
        yield found
    for each in found:
        each.conclude()
