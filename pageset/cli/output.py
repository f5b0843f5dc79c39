"""An export as a command's flags describe it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pageset.cli.terminal import counted, say, warn
from pageset.export.exporting import export
from pageset.export.files import Target, format_for, target_of
from pageset.export.selection import Selection
from pageset.model.errors import UsageError

if TYPE_CHECKING:
    from pageset.model.crawl import CrawlRecord
    from pageset.store.database import Database

_LACKS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class Output:
    selection: Selection
    target: Target | None
    format: str

    @classmethod
    def checked(cls, selection: Selection, output: str | None, format: str | None = None) -> "Output":
        """A mistake or a missing extra must show now, not after the work."""
        selection.check()
        target = target_of(output) if output else None
        return cls(selection, target, format_for(target, format))

    @classmethod
    def after_run(cls, output: str | None, table: str | None, changed: bool) -> "Output":
        if not output:
            raise UsageError(
                f"{'--table' if table else '--changed'} says what to export, so it goes with -o FILE"
            )
        return cls.checked(Selection(table=table, changed=changed), output)

    @property
    def table(self) -> str | None:
        """The table of items that is asked for. A workbook has the products first."""
        name = self.selection.table or (
            "products" if self.format == "xlsx" and self.selection.is_open else None
        )
        return None if name == "pages" else name

    def write(self, database: "Database", crawl: "CrawlRecord") -> bool:
        """False if a table came out empty or short."""
        lacks: list[str] = []
        count = export(
            database, crawl, self.selection, self.target, self.format, warn, say=say, short=lacks.append
        )
        for lack in lacks[:_LACKS_SHOWN]:
            warn(lack)
        if self.target and (count or not lacks):
            say(f"Wrote {counted(count, self.selection.unit(self.format))} to {self.target}")
        is_table = (self.selection.table or self.table) and not self.selection.changed
        return not lacks and bool(count or not is_table)
