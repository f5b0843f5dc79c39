"""What a user asks an export to hold."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from pageset.model.errors import UsageError
from pageset.model.examples import Example
from pageset.model.page_set import FINISHED
from pageset.tables.columns import COMPARED, TABLES


def names_of(given: str | Sequence[str] | None) -> list[str]:
    """A list, or one text with commas."""
    names = map(str.strip, given.split(",")) if isinstance(given, str) else given or ()
    return [name for name in names if name]


def statuses_of(given: str | Sequence[str] | None, known: Sequence[str] = FINISHED) -> list[str]:
    names = [
        name.strip()
        for each in ([given] if isinstance(given, str) else given or ())
        for name in each.split(",")
    ]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"there is no status {unknown[0]!r} here; use {', '.join(known)}")
    return names


@dataclass(frozen=True, slots=True)
class Selection:
    statuses: Sequence[str] = ()
    kind: str | None = None
    interface: str | None = None
    columns: Sequence[str] = ()
    jobs: bool = False
    links: bool = False
    layout: str | None = None
    table: str | None = None
    rows: str | None = None
    changed: bool = False
    partial_rows: bool = False
    #: Begin a CSV file with the mark by which Excel knows UTF-8.
    bom: bool = False
    #: A part of each set's URL.
    url: str = ""
    #: Whole sets, where a workbook would hold the tables.
    whole_sets: bool = False
    #: The changes since the crawl before, of the table or else of the sets.
    diff: bool = False
    #: See Grid.find.
    search: str = ""
    sort: str = ""
    #: Only the first sets, for a preview.
    most_sets: int | None = None
    #: They replace the crawl's examples of their names, and are then kept with it.
    examples: Sequence[Example] = ()
    currency: str | None = None

    @property
    def is_open(self) -> bool:
        """It does not say what a record is to be."""
        of_sets = self.whole_sets or self.columns or self.jobs or self.links or self.url
        return not (of_sets or self.table or self.interface or self.diff)

    def check(self) -> None:
        if self.table is not None:
            require("table", self.table, list(TABLES))
        if self.table and self.interface:
            raise UsageError("give --table or --interface, not both")
        if (self.table or self.interface) and (self.jobs or self.links):
            other = "--table" if self.table else "--interface"
            raise UsageError(f"--jobs and --links belong to whole sets, so they do not go with {other}")
        if self.diff and (self.interface or self.table not in (None, *COMPARED)):
            raise UsageError(f"changes are of {', '.join(COMPARED)} or whole sets")
        if self.examples and self.table not in ("items", "products"):
            raise UsageError("--example goes with --table items or --table products")
        if self.url and (self.table or self.diff):
            raise UsageError("a URL filter is for sets and interfaces; search a table instead")
        if self.rows and not self.interface:
            raise UsageError("--rows goes with --interface NAME")

    def unit(self, format: str) -> str:
        return "row" if self.table or self.interface or (format == "xlsx" and self.is_open) else "page set"


def require(what: str, name: str | None, known: Sequence[str]) -> None:
    if name is not None and name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f'did you mean "{close[0]}"?' if close else f"it has {', '.join(sorted(known)) or 'none'}"
        raise UsageError(f'this crawl has no {what} "{name}"; {hint}')
