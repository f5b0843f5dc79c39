"""What `crawl`, `resume`, `retry` and `reparse` have in common: signals, progress, log, summary and output."""

import asyncio
import contextlib
import gc
import logging
import signal
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import typer

from pageset.model.errors import PagesetError, UsageError
from pageset.runners import loop
from pageset.runners.launch import Launch
from pageset.runners.starting import local_pool
from pageset.runners.supervisor.pool import Pool

if TYPE_CHECKING:
    from pageset.cli.output import Output
    from pageset.runners.supervisor.local_run import CrawlRun
    from pageset.store.database import Database

Start = Callable[[Pool, Callable[[], "Database"]], "CrawlRun"]
#: The values of -o, --table and --changed.
Exporting = tuple[str | None, str | None, bool]


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        from pageset.model.jsontext import dumps

        event = getattr(record, "pageset", None) or {"event": "notice", "message": record.getMessage()}
        return dumps({"time": datetime.fromtimestamp(record.created, UTC), **event})


def start_log(target: str) -> None:
    try:
        handler = logging.StreamHandler() if target == "-" else logging.FileHandler(target, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"--log {target}: {error.strerror}") from None
    handler.setFormatter(_JsonLines())
    logging.getLogger("pageset").addHandler(handler)
    logging.getLogger("pageset").setLevel(logging.INFO)


@contextlib.contextmanager
def on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C and SIGTERM ask for an orderly stop. A second Ctrl-C ends the process at once, which is safe too."""
    running = asyncio.get_running_loop()

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        running.call_soon_threadsafe(stop)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_to_end(
    launch: Launch, start: Start, *, db: str, create: bool, output: Exporting, log: str | None
) -> None:
    wanted = None
    if any(output):
        from pageset.cli.output import Output

        wanted = Output.after_run(*output)
    if launch.fleet:
        from pageset.runners.fleet.tasks import require_postgres

        require_postgres(db)
    if log:
        start_log(log)
    with contextlib.ExitStack() as stack:
        opened: list[Database] = []

        def open_database() -> "Database":
            from pageset.store.database import Database

            opened.append(stack.enter_context(Database(db, create=create)))
            return opened[0]

        try:
            run = loop.run(_run(launch, start, open_database))
        except KeyboardInterrupt:
            raise typer.Exit(130) from None
        status = _conclude(opened[0], run, wanted)
    raise typer.Exit(status)


async def _run(launch: Launch, start: Start, open_database: Callable[[], "Database"]) -> "CrawlRun":
    async with local_pool(launch) as pool:
        from pageset.cli.terminal import plugins_to_stderr, say

        # asyncio's own handler would wait for a long seed file to be read to its end.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with plugins_to_stderr():
                run = start(pool, open_database)
        finally:
            signal.signal(signal.SIGINT, before)
        from pageset.cli.live import show_progress

        gc.freeze()
        verb = {
            "resume": "Crawling" if not run.crawl.run else "Resuming",
            "retry": "Retrying",
            "reparse": "Reparsing",
        }
        say(f"{verb[run.mode]} {run.crawl.first_seed[:200]} as crawl {run.crawl.crawl_id}", "dim")
        view = asyncio.create_task(show_progress(run.progress))
        try:
            with on_signals(run.stop):
                await run.run()
        except PagesetError as error:
            if not run.progress.sets:
                raise
            hint = f"Finished sets are stored; once that is mended, `pageset resume {run.crawl.crawl_id}` goes on"
            raise PagesetError(f"{error}. {hint}") from None
        finally:
            view.cancel()
            await asyncio.wait([view])
    return run


def _conclude(database: "Database", run: "CrawlRun", output: "Output | None") -> int:
    from pageset.cli.summary import summarise

    table = output.table if output else run.crawl.options.table
    status = summarise(database, run, table_name=table, is_exporting=output is not None)
    if output and status != 130 and not output.write(database, run.crawl):
        return status or 3
    return status
