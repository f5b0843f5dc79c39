import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pageset.cli import flags
from pageset.cli.verify import DEFAULT_WAIT, Headed, Wait, browser_settings, show_checks
from pageset.model.errors import PagesetError, UsageError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch


@flags.with_flags(flags.browsing, flags.fetching)
def learn(
    launch: "Launch",
    output: Annotated[Path, Option("-o", "--output", metavar="RECIPE", help="Where to write the recipe.")],
    urls: Annotated[
        list[str] | None, Argument(metavar="[URL]...", help="Pages of one kind. Given one, it picks more.")
    ] = None,
    har: Annotated[Path | None, Option(metavar="FILE", help="Learn from a browser's export instead.")] = None,
    force: Annotated[bool, Option("--force", help="Overwrite the recipe.")] = False,
    headed: Headed = False,
    wait: Wait = DEFAULT_WAIT,
    as_json: flags.Json = False,
) -> None:
    """Watch a browser load a few pages, and write a recipe that crawls their like without one.

    Example: pageset learn https://shop.example/item/1.html https://shop.example/item/2.html -o shop.yaml
    """
    import asyncio

    from pageset.cli.terminal import say, warn
    from pageset.runners.learning.session import Session

    if not (urls or har):
        raise UsageError("give the URLs of a few pages of one kind, or --har FILE")
    if saved := next((url for url in urls or () if Path(url).suffix == ".har"), None):
        raise UsageError(f"to learn from a recording, use --har {saved}")
    if har and headed:
        raise UsageError("--har uses no browser, so it does not go with --headed")
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(f"cannot write {output}: name a file in a folder that exists")
    if output.exists() and not force:
        raise UsageError(f"{output} exists; choose another name, or overwrite it with --force")
    settings = browser_settings(launch, headed, wait)
    session = Session(launch, urls or [], say)
    learned = asyncio.run(session.learn_from_har(har) if har else session.learn(settings))
    try:
        output.write_text(learned.recipe, encoding="utf-8")
    except OSError as error:
        raise PagesetError(f"cannot write {output}: {error.strerror}") from None
    say(f"Wrote {output}. Crawl with: pageset crawl --recipe {shlex.quote(str(output))} --max-pages 100")
    for note in learned.notes:
        warn(note)
    say(f"Verified on {learned.checked_on}:")
    show_checks(learned.checks, as_json=as_json)
