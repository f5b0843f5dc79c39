"""What a user shows by example: that page shows this text, and it is to be a column."""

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
    """Each is a URL with `NAME=TEXT`, or a URL, a name and a text."""
    found = []
    for each in given:
        if isinstance(each, str) or len(each) not in (2, 3) or (len(each) == 2 and "=" not in each[1]):
            raise UsageError(f"--example takes a URL and NAME=TEXT, such as 'rent=1,250', not {each!r}")
        url, name, text = (
            part.strip() for part in (each[0], *(each[1].split("=", 1) if len(each) == 2 else each[1:]))
        )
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
