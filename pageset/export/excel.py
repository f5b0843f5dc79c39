"""Excel workbooks. Each cell is written with its type, so text is never taken for a formula, a link or a number."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO

from pageset.export.table import Table
from pageset.model.errors import PagesetError
from pageset.model.jsontext import dumps, storable

try:
    import xlsxwriter
except ImportError:
    raise PagesetError("Excel files need the excel extra: pip install '.[excel]'") from None

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT, _LONGEST_NAME = 1_048_576, 16_384, 32_767, 31
# Excel keeps 15 digits.
_LARGEST_INTEGER = 10**15


class _Workbook:
    def __init__(self, book: Any, warn: Callable[[str], None]) -> None:
        self._book, self._warn = book, warn
        self._bold = book.add_format({"bold": True})
        self.cells_cut = 0

    def _cell(self, sheet: Any, row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _LARGEST_INTEGER):
            sheet.write_number(row, column, value)
        elif value is not None:
            # Excel counts a text's length in UTF-16.
            units = storable(value if isinstance(value, str) else dumps(value)).encode("utf-16-le")
            self.cells_cut += len(units) > 2 * _LONGEST_TEXT
            text = units[: 2 * _LONGEST_TEXT].decode("utf-16-le", "ignore")
            if text.startswith("<r>") and text.endswith("</r>"):
                # The library would take it for its own markup, and write it unescaped.
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                sheet.write_string(row, column, text)

    def _sheet(self, name: str, number: int, names: list[str]) -> Any:
        ending = f" {number}" if number > 1 else ""
        allowed = "".join("_" if sign in "[]:*?/\\'" else sign for sign in name)
        # Excel keeps this name for itself.
        allowed += "_" * (allowed.lower() == "history")
        sheet = self._book.add_worksheet(allowed[: _LONGEST_NAME - len(ending)] + ending)
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, self._bold)
        for column, heading in enumerate(names):
            self._cell(sheet, 0, column, heading)
        return sheet

    def add(self, name: str, table: Table, *, even_empty: bool) -> int:
        names = [column.name for column in table.columns]
        if len(names) > _MOST_COLUMNS:
            self._warn(
                f"Excel holds {_MOST_COLUMNS:,} columns, so {name} lacks its last {len(names) - _MOST_COLUMNS:,}"
            )
            del names[_MOST_COLUMNS:]
        rows = table.rows()
        first = next(rows, None)
        if first is None and not even_empty:
            return 0
        sheet, count = self._sheet(name, 1, names), 0
        for values in chain([first] if first else [], rows):
            number, row = divmod(count, _MOST_ROWS - 1)
            if number and not row:
                sheet = self._sheet(name, number + 1, names)
                self._warn(f'Excel holds {_MOST_ROWS:,} rows in a sheet, so {name} goes on in "{sheet.name}"')
            for column, value in enumerate(values[:_MOST_COLUMNS]):
                self._cell(sheet, row + 1, column, value)
            count += 1
        return count


@contextmanager
def _without_destructors_errors() -> Iterator[None]:
    """After a failed write, each file that the library left open fails again as it is collected."""
    try:
        yield
    except OSError:
        hook = sys.unraisablehook
        sys.unraisablehook = lambda failure: (
            None if isinstance(failure.exc_value, OSError | ValueError) else hook(failure)
        )
        raise


def write_workbook(tables: Iterable[tuple[str, Table]], out: BinaryIO, warn: Callable[[str], None]) -> int:
    """Of several tables, those without rows are left out."""
    named = list(tables)
    # The library leaves its files open and behind when a write fails, so it gets a folder of its own.
    with tempfile.TemporaryDirectory(prefix="pageset-") as folder, _without_destructors_errors():
        book = xlsxwriter.Workbook(
            draft := f"{folder}/book", {"constant_memory": True, "use_zip64": True, "tmpdir": folder}
        )
        workbook = _Workbook(book, warn)
        count = sum(workbook.add(name, table, even_empty=len(named) == 1) for name, table in named)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        with open(draft, "rb") as whole:
            shutil.copyfileobj(whole, out)
    if workbook.cells_cut:
        warn(
            f"Excel holds {_LONGEST_TEXT:,} characters in a cell, so {workbook.cells_cut:,} were cut; CSV keeps all"
        )
    return count
