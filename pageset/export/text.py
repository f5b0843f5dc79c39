"""JSON Lines, JSON and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from pageset.model.jsontext import dumps

_EXCEL_CELL = 32_767
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with whatever could steer a terminal spelled out. The spelling is JSON's, so JSON stays valid."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def write_jsonl(records: Iterable[Any], out: TextIO) -> int:
    count, safe = 0, printable if out.isatty() else str
    for count, record in enumerate(records, 1):  # noqa: B007
        out.write(safe(dumps(record)) + "\n")
    return count


def write_json(records: Iterable[Any], out: TextIO) -> int:
    count, safe = 0, printable if out.isatty() else str
    out.write("[")
    for count, record in enumerate(records, 1):
        out.write(("\n" if count == 1 else ",\n") + safe(dumps(record)))
    out.write("\n]\n")
    return count


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else dumps(value)
    # A spreadsheet would run it.
    return f"'{value}" if _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value) else value


def write_csv(
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    out: TextIO,
    warn: Callable[[str], None] | None = None,
) -> int:
    too_long: Counter[str] = Counter()
    count, safe = 0, printable if out.isatty() else str
    writer = csv.writer(out)
    writer.writerow(safe(_cell(name)) for name in names)
    for count, row in enumerate(rows, 1):  # noqa: B007
        cells = [safe(_cell(value)) for value in row]
        writer.writerow(cells)
        if max(map(len, cells), default=0) > _EXCEL_CELL:
            too_long.update(name for name, cell in zip(names, cells, strict=True) if len(cell) > _EXCEL_CELL)
    if too_long and warn:
        warn(
            f"{too_long.total():,} cells of {', '.join(too_long)} have more than {_EXCEL_CELL:,} characters, "
            "which Excel cuts off; --columns or --interface gives smaller ones"
        )
    return count


def write_as(format: str, names: Sequence[str], records: Iterable[dict[str, Any]], out: TextIO) -> int:
    """For flat records that all have the keys `names`."""
    if format == "csv":
        return write_csv(names, ([record[name] for name in names] for record in records), out)
    return (write_json if format == "json" else write_jsonl)(records, out)
