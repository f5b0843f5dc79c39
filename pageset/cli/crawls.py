from typing import Annotated

from typer import Option

from pageset.cli import flags


def crawls(
    limit: Annotated[int, Option(min=1, metavar="N", help="The most to list.")] = 1000,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """List the crawls, newest first.

    Example: pageset crawls --json
    """
    from pageset.cli.terminal import out, plain, print_json, print_table, say, status_text, table
    from pageset.export.overview import crawl_overview
    from pageset.model.page_set import SET_STATUSES
    from pageset.store.crawls import newest
    from pageset.store.database import Database

    with Database(db) as database, database.reading() as connection:
        listed = [crawl_overview(database, connection, crawl) for crawl in newest(connection, limit=limit)]
    if as_json:
        print_json(listed)
    elif not listed:
        say("No crawls yet; start one with `pageset crawl URL`")
    else:
        used = tuple(status for status in SET_STATUSES if any(crawl["sets"][status] for crawl in listed))
        rows = table("id", "name", "started", "status", *used, "first seed", numbers=used)
        rows.columns[0].no_wrap = True
        for crawl in listed:
            counts = [status_text(status, f"{crawl['sets'][status]:,}") for status in used]
            head = (
                crawl["crawlId"],
                plain(crawl["name"] or ""),
                crawl["createdAt"],
                status_text(crawl["status"]),
            )
            rows.add_row(*head, *counts, plain(crawl["firstSeed"]))
        print_table(out, rows)
