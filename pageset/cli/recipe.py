import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pageset.cli import flags
from pageset.model.errors import PagesetError, UsageError

if TYPE_CHECKING:
    from pageset.learn.verifying import Learned

Force = Annotated[bool, Option("--force", help="Overwrite the recipe.")]


def check_target(output: Path, force: bool) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(f"cannot write {output}: name a file in a folder that exists")
    if output.exists() and not force:
        raise UsageError(f"{output} exists; choose another name, or overwrite it with --force")


def save(learned: "Learned", output: Path | None) -> None:
    from pageset.cli.terminal import say, warn

    if output is None:
        sys.stdout.write(learned.recipe)
    else:
        try:
            output.write_text(learned.recipe, encoding="utf-8")
        except OSError as error:
            raise PagesetError(f"cannot write {output}: {error.strerror}") from None
        say(f"Wrote {output}. Crawl with: pageset crawl --recipe {shlex.quote(str(output))}")
    for note in learned.notes:
        warn(note)


def recipe(
    crawl: flags.CrawlArgument = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="RECIPE", help="Where to write it; by default stdout.")
    ] = None,
    force: Force = False,
    db: flags.Db = flags.DEFAULT_DB,
) -> None:
    """Write what a crawl learned as a recipe, with a page kind for each layout.

    Example: pageset recipe -o shop.yaml
    """
    from pageset.export.recipe_columns import with_columns
    from pageset.runners.learning.site import recipe_of
    from pageset.store.database import Database

    if output:
        check_target(output, force)
    with Database(db) as database:
        learned = recipe_of(database, crawl)
        learned.recipe = with_columns(learned.recipe, database, crawl)
        save(learned, output)
