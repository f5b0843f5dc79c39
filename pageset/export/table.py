"""Records as a table of dotted columns."""

import copy
import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pageset.export.columns import Path, Shape, value_at

#: Fields of a set that an interface of the same name has the older right to.
_NEWER = ("layout", "rendered", "files")


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    path: Path
    shape: Shape
    #: It lies in a detected interface's list of replies.
    in_replies: bool = False

    def read(self, record: dict[str, Any]) -> Any:
        value = value_at(record, self.path, unwrap=self.in_replies)
        while (
            self.in_replies and isinstance(value, list) and len(value) <= 1 and "list" not in self.shape.kinds
        ):
            value = value[0] if value else None
        if self.in_replies and len(self.path) == 2 and isinstance(value, list) and self.shape.longest > 1:
            return value[0] if len(value) == 1 and isinstance(value[0], list) else value
        return value


class Table:
    def __init__(
        self,
        records: Callable[[], Iterable[dict[str, Any]]],
        *,
        chosen: Sequence[str] = (),
        interface: str | None = None,
        detected: Collection[str] = (),
        shape: Shape | None = None,
        warn: Callable[[str], None],
    ) -> None:
        """Unless their `shape` is known the records are read twice, first for it, so that memory stays flat."""
        self._records = records
        self._shape = shape or Shape({"dict"})
        for record in () if shape else records():
            self._shape.see(record)
        self._unwrapped = {("data", name) for name in detected}
        self.columns = [
            Column(".".join(path), path, shape, path[:2] in self._unwrapped)
            for path, shape in self._shape.columns(self._unwrapped)
        ]
        # {"a.b": 1, "a": {"b": 2}} would give two columns of one name.
        for index, column in enumerate(
            self.columns if len({c.name for c in self.columns}) < len(self.columns) else ()
        ):
            quoted = ".".join(f'"{key}"' if "." in key else key for key in column.path)
            self.columns[index] = replace(column, name=quoted)
        # Behind all that an earlier release wrote.
        self.columns.sort(key=lambda column: interface is None and column.name in _NEWER)
        if chosen:
            self.columns = [self._chosen(name, interface, warn) for name in chosen]

    def _chosen(self, name: str, interface: str | None, warn: Callable[[str], None]) -> Column:
        """`data.` may be left out, as may the name of the interface whose rows these are."""
        spellings = [name, f"data.{name}", name.removeprefix("data.").removeprefix(f"{interface}.")]
        if (
            interface is None
            and name.partition(".")[0] in _NEWER
            and self._shape.find(("data", name.partition(".")[0]))
        ):
            del spellings[::2]
        by_name = {column.name: column for column in self.columns}
        for spelling in spellings:
            if known := by_name.get(spelling):
                return Column(name, known.path, known.shape, known.in_replies)
        for spelling in spellings:
            path = tuple(spelling.split("."))
            if self._shape.find(path):
                column = Column(name, path, Shape(), path[:2] in self._unwrapped)
                for record in self._records():
                    column.shape.see(value_at(record, path, unwrap=column.in_replies))
                return column
        # No error: a nightly export keeps its columns on a night when an interface gave nothing.
        close = difflib.get_close_matches(name, [known.removeprefix("data.") for known in by_name], 1)
        if by_name:
            warn(
                f'no record has "{name}", so that column is empty'
                + (f'; did you mean "{close[0]}"?' if close else "")
            )
        return Column(name, (name,), Shape())

    def of(self, records: Callable[[], Iterable[dict[str, Any]]]) -> "Table":
        """The same columns over other records."""
        other = copy.copy(self)
        other._records = records
        return other

    def rows(self) -> Iterator[list[Any]]:
        for record in self._records():
            yield [column.read(record) for column in self.columns]
