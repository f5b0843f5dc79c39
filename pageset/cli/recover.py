"""The three commands that replay a stored crawl."""

from typing import TYPE_CHECKING, Any

from pageset.cli import flags

if TYPE_CHECKING:
    from pageset.cli.running import Exporting
    from pageset.runners.launch import Launch
    from pageset.runners.supervisor.transactions import Mode


def _replay(
    mode: "Mode", launch: "Launch", crawl: str | None, db: str, output: "Exporting", log: str | None
) -> None:
    from pageset.cli.running import run_to_end
    from pageset.runners.starting import next_run

    def start(pool: Any, open_database: Any) -> Any:
        return next_run(pool, open_database(), launch, crawl, mode)

    run_to_end(launch, start, db=db, create=False, output=output, log=log)


@flags.with_flags(
    flags.reaching,
    flags.rendering,
    flags.browsing,
    flags.handling,
    flags.fetching,
    flags.saving,
    flags.working,
)
def resume(
    launch: "Launch",
    crawl: flags.CrawlArgument = None,
    db: flags.Db = flags.DEFAULT_DB,
    output: flags.Output = None,
    table: flags.Table = None,
    changed: flags.Changed = False,
    log: flags.Log = None,
) -> None:
    """Go on with a crawl, or take it further.

    It keeps the options that it had; headers, cookies and proxies must be given again.

    Example: pageset resume --depth 5
    """
    _replay("resume", launch, crawl, db, (output, table, changed), log)


@flags.with_flags(
    flags.rendering, flags.browsing, flags.handling, flags.fetching, flags.saving, flags.working
)
def retry(
    launch: "Launch",
    crawl: flags.CrawlArgument = None,
    db: flags.Db = flags.DEFAULT_DB,
    output: flags.Output = None,
    table: flags.Table = None,
    changed: flags.Changed = False,
    log: flags.Log = None,
) -> None:
    """Fetch what a crawl's partial and failed sets lack.

    Example: pageset retry --timeout 120
    """
    _replay("retry", launch, crawl, db, (output, table, changed), log)


@flags.with_flags(flags.handling, flags.working)
def reparse(
    launch: "Launch",
    crawl: flags.CrawlArgument = None,
    db: flags.Db = flags.DEFAULT_DB,
    output: flags.Output = None,
    table: flags.Table = None,
    changed: flags.Changed = False,
    log: flags.Log = None,
) -> None:
    """Run handlers again on the stored responses, offline.

    Example: pageset reparse --handlers price.py
    """
    _replay("reparse", launch, crawl, db, (output, table, changed), log)
