from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from typer import Option

from pageset.cli import flags
from pageset.model.outline import SINGULARS

_SAYS = {
    "listings": "listings declare",
    "cards": "cards show",
    "sitemap": "the sitemap names",
    "catalogue": "the catalogue names",
}


def _left(entry: tuple[str, int]) -> str:
    reason, count = entry
    return f"{count:,} {SINGULARS.get(reason, reason) if count == 1 else reason}"


def coverage_lines(coverage: Mapping[str, Any], noun: str) -> Iterator[tuple[str, str]]:
    """Each line of an account of a crawl's coverage, with its style."""
    items, missing, verdict = coverage["items"], coverage["missing"], coverage["verdict"]
    witnesses = ", ".join(f"{_SAYS[name]} {count:,}" for name, count in coverage["witnesses"].items())
    share = f"{items:,} of {'an unknown number' if verdict == 'unknown' else f'{items + missing:,}'}"
    colour = {"whole": "green", "short": "red", "unknown": "yellow"}[verdict]
    yield f"{noun:<10} {share}   {witnesses or 'the site declares no total'}", f"bold {colour}"
    if missing:
        limited = f", {coverage['missingByLimit']:,} of them by a limit that you set" * bool(
            coverage["missingByLimit"]
        )
        yield f"missing    {missing:,}{limited}", "red"
    if lacking := coverage["lacking"]:
        yield f"lack data  {lacking:,} sets of listings or items, which are partial or failed", "red"
    for doubt in coverage["doubts"]:
        yield f"in doubt   {doubt}", "yellow"
    if left := coverage["notOpened"]:
        yield "not opened " + ", ".join(map(_left, left.items())), ""


def coverage(
    crawl: flags.CrawlArgument = None,
    listed: Annotated[
        str | None,
        Option(
            "--list", metavar="missing|REASON", help="Print the URLs that are missing, or were not opened."
        ),
    ] = None,
    db: flags.Db = flags.DEFAULT_DB,
    as_json: flags.Json = False,
) -> None:
    """Count a crawl's items against what its site declares.

    Example: pageset coverage --list missing
    """
    from pageset.cli.terminal import out, plain, print_json, say
    from pageset.export.text import printable
    from pageset.runners.counting import count_coverage, listed_urls
    from pageset.store import crawls
    from pageset.store.database import Database

    with Database(db) as database, database.reading() as connection:
        record = crawls.find(connection, crawl)
        if listed is None:
            counted = count_coverage(connection, record).to_dict()
        else:
            found = listed_urls(connection, record, listed)
    if as_json:
        print_json(counted if listed is None else [{"url": url, "why": why} for url, why in found])
    elif listed is None:
        for line, style in coverage_lines(counted, "items"):
            out.print(plain(line, style), soft_wrap=True)
    else:
        for url, why in found:
            print(printable(url), flush=bool(why))
            if why:
                say(f"  {why}", "dim")
