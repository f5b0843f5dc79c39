from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pageset.cli import flags
from pageset.model.errors import UsageError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch

_COMPLAINTS_SHOWN = 100


@flags.with_flags(
    flags.reaching,
    flags.following,
    flags.rendering,
    flags.browsing,
    flags.handling,
    flags.fetching,
    flags.saving,
    flags.working,
)
def crawl(
    launch: "Launch",
    urls: Annotated[
        list[str] | None,
        Argument(metavar="[SEED]...", help="URLs, which may hold {1-50}, {0-100,20} and {a|b}."),
    ] = None,
    seeds: Annotated[
        str | None, Option(metavar="FILE", help="Seeds from a list, a CSV file or a sitemap; - is stdin.")
    ] = None,
    seed_template: Annotated[
        str | None,
        Option(metavar="URL", help="Makes a URL of each line of --seeds: https://shop.example/item/{}"),
    ] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="A name to find the crawl by.")] = None,
    sitemap: Annotated[bool, Option("--sitemap", help="Also take the URLs of the seeds' sitemaps.")] = False,
    since: Annotated[
        str | None, Option(metavar="CRAWL", help="Reuse what has not changed since this id or name.")
    ] = None,
    db: flags.Db = flags.DEFAULT_DB,
    output: flags.Output = None,
    table: flags.Table = None,
    examples: flags.Examples = None,
    currency: flags.Currency = None,
    changed: flags.Changed = False,
    log: flags.Log = None,
) -> None:
    """Start a new crawl.

    Example: pageset crawl https://shop.example/ --table products -o products.csv
    """
    from pageset.cli.running import run_to_end

    if seed_template and not seeds:
        raise UsageError("--seed-template goes with --seeds FILE")
    if seeds == launch.curl == "-":
        raise UsageError("--seeds and --curl cannot both read stdin")
    if seeds and "://" in seeds:
        raise UsageError("--seeds takes a file; give a sitemap's URL as a seed")
    launch.settings["sitemap"], launch.since = sitemap or None, since
    # A workbook holds the reviews, which take all the pages that products take, and more.
    launch.settings["table"] = table or ("reviews" if output and ".xlsx" in output.lower()[-9:] else None)
    launch.settings |= {"examples": examples, "currency": currency}
    complaints = 0

    def complain(message: str) -> None:
        from pageset.cli.terminal import warn

        nonlocal complaints
        complaints += 1
        if complaints <= _COMPLAINTS_SHOWN:
            warn(message)

    def start(pool: Any, open_database: Any) -> Any:
        from pageset.model.requests import Seed
        from pageset.runners.starting import new_run
        from pageset.seeds.reading import read_seeds

        listed = read_seeds(seeds, template=seed_template, complain=complain) if seeds else None
        typed = [Seed(url) for url in urls or ()]
        run = new_run(pool, open_database, launch, typed, listed=listed, name=name, complain=complain)
        if complaints:
            run.progress.notice(f"{complaints:,} of the lines in {seeds} gave no seed")
        return run

    run_to_end(launch, start, db=db, create=True, output=(output, table, changed), log=log)
