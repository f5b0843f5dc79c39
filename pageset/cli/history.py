from typing import Annotated

from typer import Argument, Option

from pageset.cli import flags


def history(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A crawl's name or id. [default: the latest]")
    ] = None,
    url: Annotated[str, Option("--url", metavar="URL", help="Only the product at this URL.")] = "",
    format: Annotated[
        str | None, Option("--format", metavar="csv|json|jsonl", help="[default: csv, or by -o]")
    ] = None,
    output: flags.Output = None,
    db: flags.Db = flags.DEFAULT_DB,
) -> None:
    """Write each product's price and availability over the kept crawls of a name.

    Example: pageset history nightly -o prices.csv
    """
    from pageset.cli.terminal import counted, say, warn
    from pageset.export import text
    from pageset.export.files import format_for, target_of, text_output
    from pageset.export.history import COLUMNS, history, kin_of
    from pageset.store import crawls
    from pageset.store.database import Database

    target = target_of(output) if output else None
    format = format_for(target, format, ("csv", "json", "jsonl"))
    with Database(db) as database:
        with database.reading() as connection:
            crawl = crawls.find(connection, name)
        with text_output(target) as out:
            count = text.write_as(format, COLUMNS, history(database, crawl, warn, url), out)
        say(f"{counted(count, 'row')} from {counted(len(kin_of(database, crawl)), 'crawl')}")
