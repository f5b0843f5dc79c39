import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pageset.cli import flags
from pageset.cli.recipe import Force, check_target, save
from pageset.cli.verify import DEFAULT_WAIT, Headed, Wait, browser_settings, show_checks
from pageset.model.errors import UsageError

if TYPE_CHECKING:
    from pageset.runners.launch import Launch


@flags.with_flags(flags.browsing, flags.fetching)
def learn(
    launch: "Launch",
    output: Annotated[Path, Option("-o", "--output", metavar="RECIPE", help="Where to write the recipe.")],
    urls: Annotated[
        list[str] | None, Argument(metavar="[URL]...", help="A home page for its site, or pages of one kind.")
    ] = None,
    har: Annotated[Path | None, Option(metavar="FILE", help="Learn from a browser's export instead.")] = None,
    force: Force = False,
    headed: Headed = False,
    wait: Wait = DEFAULT_WAIT,
    as_json: flags.Json = False,
) -> None:
    """Watch a browser load a few pages, and write a recipe that crawls their like without one.

    Example: pageset learn https://shop.example/ -o shop.yaml
    """
    import asyncio

    from pageset.cli.terminal import say
    from pageset.heuristics.lists import is_home
    from pageset.runners.learning.session import Session
    from pageset.runners.learning.site import learn_site

    if not (urls or har):
        raise UsageError("give a home page, a few pages of one kind, or --har FILE")
    if saved := next((url for url in urls or () if Path(url).suffix == ".har"), None):
        raise UsageError(f"to learn from a recording, use --har {saved}")
    if har and headed:
        raise UsageError("--har uses no browser, so it does not go with --headed")
    check_target(output, force)
    settings = browser_settings(launch, headed, wait)
    session = Session(launch, urls or [], say)
    if har:
        learned = asyncio.run(session.learn_from_har(har))
    elif any(map(is_home, session.urls)) and not headed:
        browser = launch.named_browser or settings.programs()[0][1]
        learned = asyncio.run(learn_site(dataclasses.replace(launch, browser=browser), urls or [], say))
    else:
        learned = asyncio.run(session.learn(settings))
    save(learned, output)
    if learned.checks:
        say(f"Verified on {learned.checked_on}:")
    show_checks(learned.checks, as_json=as_json)
