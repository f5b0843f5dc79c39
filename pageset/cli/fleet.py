"""`pageset worker`, `workers` and `stop`."""

import platform
from pathlib import Path
from typing import Annotated

from typer import Option

from pageset.cli import flags
from pageset.model.errors import UsageError


def worker(
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="[default: host name and process id]")
    ] = None,
    sets: Annotated[int, Option(min=1, metavar="N", help="Page sets to hold at once.")] = 256,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes. [default: as many as help]")
    ] = None,
    handlers: flags.Plugins = None,
    var: flags.Variables = None,
    header: flags.Headers = None,
    cookies: flags.Cookies = None,
    curl: flags.Curl = None,
    files: flags.Files = None,
    auth: flags.Auth = None,
    bearer: flags.Bearer = None,
    proxy: flags.Proxies = None,
    proxy_file: flags.ProxyFile = None,
    transport: flags.Transport = None,
    ca_file: flags.CaFile = None,
    browser: flags.Browser = None,
    db: flags.Db = flags.DEFAULT_DB,
    log: flags.Log = None,
) -> None:
    """Join the fleet of a Postgres database and run its crawls.

    Plugins and secrets do not travel with a crawl, so give each worker its own.

    Example: pageset worker --db postgresql://pageset@db.example/crawls
    """
    if platform.system() == "Windows":
        # No event loop there serves both psycopg and child processes.
        raise UsageError("`pageset worker` does not run on Windows; use WSL or a Linux container")

    from pageset.cli.running import on_signals, start_log
    from pageset.cli.terminal import say
    from pageset.model.options import Options
    from pageset.runners import loop
    from pageset.runners.fleet import tasks
    from pageset.runners.fleet.node import Node
    from pageset.runners.launch import Launch
    from pageset.store.database import Database

    launch = Launch(
        {"workers": workers, "ca_file": ca_file, "files": files},
        handlers=[*map(Path, handlers or ())],
        cookies=cookies,
        curl=curl,
    )
    launch.headers, launch.auth, launch.bearer = flags.parse_headers(header), auth, bearer
    launch.proxies, launch.proxy_file, launch.browser = proxy or [], proxy_file, browser
    launch.transport, launch.variables = transport, flags.parse_variables(var)
    launch.prepare(launch.options(Options()))
    tasks.require_postgres(db)
    if log:
        start_log(log)

    async def serve(database: Database) -> None:
        node = Node(database, launch, name, sets, say)
        say(f"Worker {node.name} is ready for crawls in {database.label}")
        with on_signals(node.stop):
            await node.serve()

    with Database(db, create=True) as database:
        loop.run(serve(database))


def workers(db: flags.Db = flags.DEFAULT_DB, as_json: flags.Json = False) -> None:
    """List the fleet's workers and what each is doing.

    Example: pageset workers --db postgresql://pageset@db.example/crawls
    """
    from pageset.cli.terminal import out, plain, print_json, print_table, say, status_text, table
    from pageset.export.overview import fleet_overview
    from pageset.store.database import Database

    with Database(db) as database, database.reading() as connection:
        members = fleet_overview(connection)
    if as_json:
        print_json(members)
    elif not members:
        say("No worker is running; `pageset worker --db postgresql://…` starts one")
    else:
        rows = table("name", "state", "last seen", "doing")
        for member in members:
            state = status_text("running", "alive") if member["alive"] else status_text("failed", "silent")
            rows.add_row(plain(member["name"]), state, member["lastSeen"], plain(member["doing"]))
        print_table(out, rows)


def stop(crawl: flags.CrawlArgument = None, db: flags.Db = flags.DEFAULT_DB) -> None:
    """Stop a crawl that the fleet is running.

    Example: pageset stop nightly --db postgresql://pageset@db.example/crawls
    """
    from pageset.cli.terminal import command_line, say
    from pageset.model.crawl import INTERRUPTED
    from pageset.model.errors import PagesetError
    from pageset.store import crawls, fleet
    from pageset.store.database import Database

    with Database(db) as database, database.writing() as connection:
        crawl_id = crawls.find(connection, crawl).crawl_id
        if not fleet.halt(connection, crawl_id, INTERRUPTED):
            raise PagesetError(f"no fleet is running crawl {crawl_id}; Ctrl-C stops a local one")
    say(f"Stopped crawl {crawl_id}. To go on: {command_line(f'resume {crawl_id} --fleet', database)}")
