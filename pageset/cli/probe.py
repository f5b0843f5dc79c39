import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from pageset.cli import flags
from pageset.model.errors import PagesetError, UsageError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch

_LINKS_SHOWN = 25


@flags.with_flags(flags.following, flags.rendering, flags.browsing, flags.handling, flags.fetching)
def probe(
    launch: "Launch",
    page: Annotated[
        str | None,
        Argument(metavar="[URL|FILE]", help="A page, or a saved one, for which no network is used."),
    ] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Where a saved page came from.")] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="RECIPE", help="Draft a recipe from what detection finds."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Show one page's calls and links, and store nothing.

    With --recipe or --handlers it shows every field's value too. With --curl of an API call it drafts
    that call's interface.

    Example: pageset probe https://shop.example/item/1.html -o recipe.yaml
    """
    # One page leaves little garbage, and a large one gives the collector much to look through.
    gc.disable()
    from pageset.cli.terminal import plugins_to_stderr, print_json, say, warn
    from pageset.runners import loop
    from pageset.runners.unstored.probing import probe_page

    if output and launch.recipe:
        raise UsageError("-o drafts a new recipe, so it does not go with --recipe")
    if output and output.exists():
        raise UsageError(f"{output} exists, and a draft would overwrite it; choose another name")
    with plugins_to_stderr():
        probed = loop.run(probe_page(launch, page, url, warn))
    report = probed.report(with_data=bool(launch.recipe or launch.handlers or probed.copied))
    # Before anything is printed, since a reader such as `head` may leave early.
    draft = ""
    if output or (probed.copied and not launch.recipe):
        from pageset.learn.drafting import draft_recipe

        draft = probed.cascade.crawl.secrets.mask(draft_recipe(probed.responses(), fetch=not probed.is_blank))
    if output:
        try:
            output.write_text(draft, encoding="utf-8")
        except OSError as error:
            raise PagesetError(f"cannot write {output}: {error.strerror}") from None
    if as_json:
        print_json(report)
    else:
        _describe(report)
        if draft and not output:
            print(f"\n{draft}")
    unread = [note for note in report["notes"] if probed.saved and note["code"] == "script_unread"]
    if unread:
        warn(f"The page's {len(unread)} external scripts were not read, since a saved page uses no network")
    for note in (note for note in report["notes"] if note not in unread):
        warn(f"{note['code']}: {note['message']} — {note['url']}")
    if output:
        again = " --curl FILE" * bool(launch.curl)
        say(f"Drafted {output}. Try it with: pageset probe {report['url']} --recipe {output}{again}")
    if "data" in report and report["status"] == "partial" and not probed.saved:
        raise Exit(3)


def _describe(report: dict[str, Any]) -> None:
    from pageset.cli.terminal import counted, out, plain, pretty, status_text

    def line(*parts: Any) -> None:
        out.print(*parts, soft_wrap=True)

    made = [call for call in report["calls"] if not call["skipped"]]
    skipped = [call for call in report["calls"] if call["skipped"]]
    line(plain(report["url"], "bold"))
    for title, calls in (
        (f"{counted(len(made), 'call')} to make", made),
        (f"{len(skipped):,} skipped", skipped),
    ):
        if calls or calls is made:
            line()
            line(plain(title, "bold"))
        for call in calls:
            line(" ", plain(call["interface"], "cyan"), plain(f"{call['method']} {call['url']}"))
            is_browsers = call["source"] == "browser"
            source = (
                plain("only the browser found it", "magenta") if is_browsers else plain(call["source"], "dim")
            )
            line("     ", source)
            if problem := call["skipped"] or call["error"]:
                line("     ", status_text("partial" if call["skipped"] else "failed", problem))
    links = report["links"]
    line()
    line(
        plain(f"{counted(len(links), 'link')} to follow", "bold"),
        plain(f"(--follow {report['follow']})", "dim"),
    )
    for link in links[:_LINKS_SHOWN]:
        line(
            " ", plain(link), *[plain("(only in the browser)", "magenta")] * (link in report["browserLinks"])
        )
    if len(links) > _LINKS_SHOWN:
        line(plain(f"  and {len(links) - _LINKS_SHOWN:,} more, which --json lists", "dim"))
    if "data" in report:
        line()
        line(plain("data", "bold"), status_text(report["status"]))
        line(pretty(report["data"]))
