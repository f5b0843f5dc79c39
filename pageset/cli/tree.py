from typing import Annotated, Any

from typer import Argument, Option

from pageset.cli import flags


def tree(
    node: Annotated[
        str | None, Argument(metavar="[ID|URL]", help="A crawl, or a set by its URL or the start of its id.")
    ] = None,
    crawl: flags.CrawlOption = None,
    depth: Annotated[int | None, Option(min=1, metavar="N", help="Show sets down to this level.")] = None,
    status: Annotated[
        list[str] | None,
        Option(metavar="S", help="Show only these, such as partial,failed, and the way to them."),
    ] = None,
    jobs: Annotated[bool, Option("--jobs", help="Show the jobs of every set.")] = False,
    limit: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most sets to show. [default: 200; 10000 with --json]"),
    ] = None,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """Show page sets within page sets, or one set's jobs.

    Example: pageset tree --status partial,failed
    """
    from pageset.cli.drawing import draw_sets
    from pageset.cli.terminal import print_json, say
    from pageset.export import overview
    from pageset.export.selection import statuses_of
    from pageset.model.errors import NotFound, PagesetError
    from pageset.model.page_set import SET_STATUSES
    from pageset.store import crawls, sets, trees
    from pageset.store.database import Database

    statuses = statuses_of(status, SET_STATUSES)
    bounds: dict[str, Any] = {"max_depth": depth, "limit": limit or (10_000 if as_json else 200)}
    with Database(db) as database, database.reading() as connection:
        top = None
        try:
            record = crawls.find(connection, node or crawl)
        except NotFound:
            if node is None:
                raise
            top, _ = trees.find(connection, node, crawl)
            record = crawls.find_by_id(connection, top.crawl_id)
        if statuses:
            root = overview.filtered_tree(connection, record.crawl_id, top, statuses, **bounds)
        else:
            root = overview.set_tree(connection, record.crawl_id, top, **bounds)
        entries = list(root["children"]) if jobs or top else []
        for entry in entries if jobs else ():
            entries += entry["children"]
        loaded = sets.by_id(connection, [entry["jobId"] for entry in entries], with_jobs=True)
        own_jobs = {page_set.job_id: page_set.to_dict()["jobs"] for page_set in loaded}
        for entry in entries:
            entry["jobs"] = own_jobs[entry["jobId"]]
        described = overview.crawl_overview(database, connection, record)
    if as_json:
        try:
            print_json(described | root)
        except RecursionError:
            raise PagesetError(
                "this tree is too deep for JSON; give --depth, or start from a lower set"
            ) from None
    elif root["children"]:
        draw_sets(described, root)
    else:
        say(f"Crawl {record.crawl_id} has no such sets")
