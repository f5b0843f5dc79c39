import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pageset.cli import flags
from pageset.model.errors import NotFound, UsageError

if TYPE_CHECKING:
    from pageset.model.page_set import PageSet
    from pageset.model.records import ResponseRecord


def show(
    node: Annotated[
        str, Argument(metavar="ID|URL", help="A set or a job, by its URL or the start of its id.")
    ],
    raw: Annotated[
        bool, Option("--raw", help="Print the stored body of that page or job, and nothing else.")
    ] = False,
    rendered: Annotated[
        bool, Option("--rendered", help="Print the page's DOM as the browser left it, and nothing else.")
    ] = False,
    interface: Annotated[
        str | None, Option(metavar="NAME", help="Only this interface's data, or with --raw its first reply.")
    ] = None,
    crawl: flags.CrawlOption = None,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """Show one page set: its data, jobs and errors.

    Example: pageset show https://shop.example/item/1.html --interface price --raw
    """
    from pageset.cli.terminal import print_json
    from pageset.store import layouts, sets, trees
    from pageset.store.database import Database

    if rendered and (raw or interface or as_json):
        raise UsageError(
            "--rendered prints a page's DOM, so it goes with neither --raw, --interface nor --json"
        )
    with Database(db) as database, database.reading() as connection:
        found, job_id = trees.find(connection, node, crawl)
        if rendered:
            _print_dom(layouts.dom_of(connection, found.set_id), found.url)
            return
        (page_set,) = sets.by_id(connection, [found.set_id], with_jobs=True)
        if interface is not None:
            of_it = [job.job_id for job in page_set.jobs or () if job.interface == interface]
            if not (of_it if raw else interface in page_set.data):
                raise NotFound(
                    f'this set has no interface "{interface}"; it has {", ".join(page_set.data) or "none"}'
                )
            job_id = of_it[0] if of_it else job_id
        response = sets.response_of(connection, found.set_id, job_id) if raw else None
    if raw and response is None:
        raise NotFound(f"no response is stored for job {job_id}; `pageset show {node}` says why")
    if response:
        _print_body(response)
    elif interface is not None:
        print_json(page_set.data[interface])
    elif as_json:
        print_json(page_set.to_dict())
    else:
        _describe(page_set)


def _print_dom(dom: str | None, url: str) -> None:
    from pageset.export.text import printable

    if dom is None:
        raise NotFound(f"no browser has rendered {url}; a crawl with --render always stores each page's DOM")
    if sys.stdout.isatty():
        print(printable(dom))
    else:
        sys.stdout.buffer.write(dom.encode())


def _print_body(response: "ResponseRecord") -> None:
    import json

    from pageset.export.text import printable
    from pageset.model.compression import decompress

    body = decompress(response.body)
    if sys.stdout.isatty():
        from pageset.model.received import Received

        text = Received(response.url, body=body, headers=json.loads(response.headers)).text
        print(printable(text.replace("\r\n", "\n")))
    else:
        sys.stdout.buffer.write(body)


def _describe(page_set: "PageSet") -> None:
    from pageset.cli.drawing import draw, job_branches
    from pageset.cli.terminal import out, plain, pretty, print_table, status_text, table
    from pageset.model.jsontext import dumps

    exported = page_set.to_dict()
    facts = table("", "")
    facts.show_header = False
    for name, value in exported.items():
        repeats_url = name == "finalUrl" and value == page_set.url
        if value and name not in ("data", "errors", "jobs") and not repeats_url:
            text = (
                status_text(value)
                if name == "status"
                else plain(dumps(value) if name == "context" else value)
            )
            facts.add_row(plain(name, "bold"), text)
    print_table(out, facts)
    if page_set.data:
        out.print("\ndata", style="bold")
        out.print(pretty(page_set.data), soft_wrap=True)
    if page_set.jobs:
        out.print("\njobs", style="bold")
        draw(job_branches(exported["jobs"], page_set.url))
    if page_set.errors:
        out.print("\nerrors", style="bold")
    for error in page_set.errors:
        line = f"{error['interface']} ({error['code']}): {error['message']} — {error['url']}"
        out.print(plain(line, "red"), soft_wrap=True)
