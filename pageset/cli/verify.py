from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from pageset.cli import flags
from pageset.model.errors import UsageError

if TYPE_CHECKING:
    from pageset.learn.verifying import Check
    from pageset.runners.launch import Launch
    from pageset.runners.learning.loading import BrowserSettings

Headed = Annotated[bool, Option("--headed", help="Show the browser, to log in and click.")]
Wait = Annotated[float, Option(metavar="S", help="Seconds that a page's timers may take to make a call.")]
DEFAULT_WAIT = 15

_STATUSES = {"matches": "complete", "differs": "failed", "missing": "failed", "failed": "failed"}


def browser_settings(launch: "Launch", headed: bool, wait: float) -> "BrowserSettings":
    from pageset.runners.learning.loading import BrowserSettings

    if not 0 < wait <= 600:
        raise UsageError(f"--wait must be above 0 and at most 600, not {wait}")
    return BrowserSettings(launch.named_browser, headed, wait)


def show_checks(checks: "list[Check]", *, as_json: bool) -> None:
    """Print them, and exit 3 on a gap."""
    from pageset.cli.terminal import out, plain, print_json, print_table, status_text, table

    reports = [check.report() for check in checks]
    if as_json:
        print_json({"ok": all(report["ok"] for report in reports), "pages": reports})
    for report in () if as_json else reports:
        out.print(plain(report["url"], "bold"), soft_wrap=True)
        rows = table("interface", "result", "calls", "", numbers=("calls",))
        for row in report["interfaces"]:
            verdict = status_text(_STATUSES.get(row["verdict"], ""), row["verdict"])
            calls = f"{row['matched']}/{row['calls']}" if row["verdict"] in _STATUSES else row["calls"]
            rows.add_row(plain(row["interface"]), verdict, plain(calls), plain(row["detail"] or ""))
        if report["interfaces"]:
            print_table(out, rows)
        else:
            out.print("The browser made no calls for data.")
    if any(check.has_gap for check in checks):
        raise Exit(3)


@flags.with_flags(flags.browsing, flags.fetching)
def verify(
    launch: "Launch",
    urls: Annotated[list[str], Argument(metavar="URL...", help="Pages to check.")],
    recipe: Annotated[Path, Option(metavar="FILE", help="The recipe to check.")],
    var: flags.Variables = None,
    headed: Headed = False,
    wait: Wait = DEFAULT_WAIT,
    as_json: flags.Json = False,
) -> None:
    """Load pages in a browser and through a recipe, and show what the recipe misses.

    Example: pageset verify https://shop.example/item/9.html --recipe shop.yaml
    """
    import asyncio

    from pageset.cli.terminal import say
    from pageset.runners.learning.session import Session

    flags.handling(launch, recipe=recipe, var=var)
    settings = browser_settings(launch, headed, wait)
    show_checks(asyncio.run(Session(launch, urls, say).verify(settings)), as_json=as_json)
