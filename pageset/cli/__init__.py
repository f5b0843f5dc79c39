"""The command line: one command a file. Each imports what it needs when it runs, so that --help is quick."""

import gc
import logging
import os
import sys

import typer

from pageset.cli import (
    coverage,
    crawl,
    crawls,
    delete,
    diff,
    export,
    fleet,
    handlers,
    history,
    learn,
    probe,
    recipe,
    recover,
    serve,
    show,
    tree,
    verify,
)
from pageset.cli.help import Command, SectionedCommand
from pageset.fetch import leave_out_httpx_command
from pageset.model.errors import PagesetError

app = typer.Typer(
    help="Crawl sites that load their data through async interfaces, and keep each page with its replies.",
    epilog="Start with: pageset crawl https://shop.example/ --table products -o products.csv",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_WITH_MANY_FLAGS = (crawl.crawl, recover.resume, recover.retry)

for command in (
    crawl.crawl,
    recover.resume,
    recover.retry,
    recover.reparse,
    crawls.crawls,
    coverage.coverage,
    tree.tree,
    show.show,
    export.export,
    diff.diff,
    history.history,
    delete.delete,
    probe.probe,
    recipe.recipe,
    learn.learn,
    verify.verify,
    serve.serve,
    fleet.worker,
    fleet.workers,
    fleet.stop,
):
    app.command(cls=SectionedCommand if command in _WITH_MANY_FLAGS else Command)(command)
app.add_typer(handlers.app, name="handlers")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pageset {version('pageset')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    # Imports make many objects and little garbage, and are most of a short command's time.
    gc.set_threshold(30_000, 2, 5)
    leave_out_httpx_command()
    # Ctrl-C in a query closes its connection, and the pool would log the cursor that this leaves as an error.
    logging.getLogger("sqlalchemy.pool").addHandler(logging.NullHandler())
    # A console with a narrow code page must not turn a title into a crash.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="pageset")
    except PagesetError as error:
        from pageset.export.text import printable

        print(f"pageset: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        # Spares the interpreter a last search for garbage among all that was imported.
        gc.freeze()
