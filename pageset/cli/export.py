from typing import Annotated

from typer import Option

from pageset.cli import flags


def export(
    crawl: flags.CrawlOption = None,
    format: Annotated[
        str | None,
        Option("--format", metavar="jsonl|json|csv|parquet|xlsx", help="[default: jsonl, or by -o]"),
    ] = None,
    table: flags.Table = None,
    examples: flags.Examples = None,
    currency: flags.Currency = None,
    kind: Annotated[str | None, Option(metavar="K", help="Only sets of this page kind.")] = None,
    layout: Annotated[str | None, Option(metavar="NAME", help="Only sets of this layout.")] = None,
    interface: Annotated[
        str | None, Option(metavar="NAME", help="A record for each row of this interface, not for each set.")
    ] = None,
    rows: Annotated[
        str | None,
        Option(
            metavar="auto|PATH|CSS",
            help="With --interface: the list in its JSON, or the element in its HTML.",
        ),
    ] = None,
    changed: flags.Changed = False,
    status: Annotated[
        list[str] | None, Option(metavar="S", help="Only these, such as complete,partial.")
    ] = None,
    columns: Annotated[
        str | None, Option(metavar="A,B", help="Only these, in this order, such as url,price.amount.")
    ] = None,
    jobs: Annotated[bool, Option("--jobs", help="Add each set's jobs.")] = False,
    links: Annotated[bool, Option("--links", help="Add every link to each set.")] = False,
    partial_rows: Annotated[
        bool, Option("--partial-rows", help="For a list that failed half-way, the rows that came, not null.")
    ] = False,
    bom: Annotated[bool, Option("--bom", help="Mark a CSV file as UTF-8, for Excel.")] = False,
    output: flags.Output = None,
    db: flags.Db = flags.DEFAULT_DB,
) -> None:
    """Write a crawl's page sets, or a table of them, to stdout or a file.

    Example: pageset export --table products -o products.csv
    """
    from pageset.cli.output import Output
    from pageset.cli.terminal import counted, warn
    from pageset.export.selection import Selection, names_of, statuses_of
    from pageset.model.examples import examples_of
    from pageset.model.page_set import QUEUED
    from pageset.store import crawls, tallies
    from pageset.store.database import Database

    names = names_of(columns)
    selection = Selection(
        statuses_of(status),
        kind,
        interface,
        names,
        jobs,
        links,
        layout=layout,
        table=table,
        rows=rows,
        changed=changed,
        partial_rows=partial_rows,
        bom=bom,
        examples=examples_of(examples or ()),
        currency=currency,
    )
    wanted = Output.checked(selection, output, format)
    with Database(db) as database:
        with database.reading() as connection:
            record = crawls.find(connection, crawl)
            queued = tallies.sets_by_status(connection, record.crawl_id).get(QUEUED)
        wanted.write(database, record)
    if queued:
        warn(f"Left out: {counted(queued, 'queued set')}")
