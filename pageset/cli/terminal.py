"""Printing. Whatever comes from a site or a user goes through `plain`, and so stays text."""

import json
import os
import shlex
import sys
from contextlib import AbstractContextManager, redirect_stdout
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from pageset.cli.flags import DEFAULT_DB
from pageset.export.text import printable
from pageset.model.jsontext import dumps

if TYPE_CHECKING:
    from pageset.store.database import Database

SHORT_ID = 10

_STYLES = {
    "green": ("complete", "succeeded", "finished", "added"),
    "yellow": ("partial", "interrupted", "changed"),
    "red": ("failed", "blocked"),
    "cyan": ("queued", "running"),
}


def _console(*, stderr: bool) -> Console:
    # Into a file or a pipe, nothing is folded or cut.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


out, err = _console(stderr=False), _console(stderr=True)


def plain(value: object, style: str = "") -> Text:
    return Text(printable(str(value)).replace("\n", "\\n"), style)


def status_text(status: str, text: str | None = None) -> Text:
    style = next((style for style, statuses in _STYLES.items() if status in statuses), "dim")
    return plain(text or status, style)


def say(text: object, style: str = "") -> None:
    err.print(text if isinstance(text, Text) else plain(text, style), soft_wrap=True)


def warn(text: str) -> None:
    say(text, "yellow")


def plugins_to_stderr() -> AbstractContextManager[object]:
    """What a plugin prints in this process must not land among the data."""
    return redirect_stdout(sys.stderr)


def table(*headings: str, numbers: tuple[str, ...] = ()) -> Table:
    made = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        made.add_column(heading, justify="right" if heading in numbers else "left", overflow="fold")
    return made


def print_table(console: Console, rows: Table) -> None:
    """Without the padding that rich leaves at the end of each line."""
    for line in console.render_lines(rows, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text, soft_wrap=True)


def pretty(value: Any) -> str:
    return printable(json.dumps(json.loads(dumps(value)), indent=2, ensure_ascii=False))


def print_json(value: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(pretty(value).encode() + b"\n")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def command_line(words: str, database: "Database") -> str:
    """A command to suggest, with --db unless it would open this database anyway."""
    is_default = database.location == (os.environ.get("PAGESET_DB") or DEFAULT_DB)
    return f"pageset {words}" + ("" if is_default else f" --db {shlex.quote(database.label)}")
