from typing import Annotated

from typer import Argument, Option

from pageset.cli import flags
from pageset.model.errors import UsageError


def delete(
    chosen: Annotated[
        list[str] | None, Argument(metavar="[CRAWL]...", help="Ids, or names for the latest of each.")
    ] = None,
    keep: Annotated[
        int | None, Option(min=1, metavar="N", help="Delete all but the latest N crawls of each name.")
    ] = None,
    db: flags.Db = flags.DEFAULT_DB,
) -> None:
    """Delete crawls with all that they stored.

    Example: pageset delete --keep 30
    """
    from collections import Counter

    from pageset.cli.terminal import say
    from pageset.store import crawls, deleting
    from pageset.store.database import Database

    if bool(chosen) == (keep is not None):
        raise UsageError("name the crawls to delete, or give --keep N")
    with Database(db) as database:
        # What an interrupted delete left.
        deleting.purge(database)
        with database.reading() as connection:
            doomed = [crawls.find(connection, reference) for reference in chosen or ()]
            seen: Counter[str | None] = Counter()
            for crawl in crawls.newest(connection) if keep else ():
                seen[crawl.name] += 1
                if keep and seen[crawl.name] > keep:
                    doomed.append(crawl)
        for crawl in doomed:
            deleting.forget(database, crawl.crawl_id)
            say(f"Deleted crawl {crawl.crawl_id} of {crawl.created_at}")
            deleting.purge(database)
        if not doomed:
            say("Nothing to delete")
