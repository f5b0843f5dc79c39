"""What a user shows by example: that page shows this text, and it is to be a column."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pageset.model.errors import UsageError

_OWN_COLUMNS = ("url", "status", "fetchedAt", "jobId", "sources")


class Example(NamedTuple):
    url: str
    name: str
    text: str
    #: Where the column was found, as JSON, once it has been learned.
    places: str = ""


def examples_of(given: Iterable[Sequence[str]]) -> list[Example]:
    """Each is a URL, a name and a text, or `URL NAME=TEXT` as the command line has it."""
    found = []
    for each in given:
        typed = re.fullmatch(r"(\S+) ([^=]*)=(.*)", each, re.DOTALL) if isinstance(each, str) else None
        parts = typed.groups() if typed else () if isinstance(each, str) else each
        if len(parts) != 3 or not all(isinstance(part, str) for part in parts):
            raise UsageError(f"--example takes a URL and NAME=TEXT, such as 'rent=1,250', not {each!r}")
        url, name, text = map(str.strip, parts)
        if not url.lower().startswith(("http://", "https://")):
            raise UsageError(f"--example takes a page's URL first, not {url!r}")
        if not name or name in _OWN_COLUMNS:
            raise UsageError(f"--example needs a name of its own for its column, not {name!r}")
        found.append(Example(url, name, text))
    return found


def merged(earlier: Iterable[Sequence[str]], given: Sequence[Sequence[str]]) -> list[list[str]]:
    """As they are stored. New examples replace all earlier ones of their names; one with no text only removes them."""
    names = {each[1] for each in given}
    return [list(each) for each in (*(old for old in earlier if old[1] not in names), *given) if each[2]]
