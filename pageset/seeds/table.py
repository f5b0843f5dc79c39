"""Works out how a seed file is laid out: its delimiter, its header and the columns that make the URL."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pageset.model.errors import UsageError

Line = tuple[int, str]
Record = tuple[int, list[str]]

_DELIMITERS = "\t;,|"
_PADDING = " \t\r\n\xa0\u3000\u200b\ufeff"
_URL = re.compile(
    r"""["'<“]?(?:https?://[^\s/]|(?:localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\]|(?:[\w-]+\.)+[^\W\d_][\w-]+)"""
    r"(?::\d+)?(?:[/?#]|$))",
    re.IGNORECASE,
)
_URL_HEADINGS = ("url", "urls", "link", "links", "href", "uri", "seed", "seeds", "网址", "链接")
_ID_HEADING = re.compile(r"(?:\w+[ _-]?)?(?:id|sku|code|number|asin|isbn|ean|slug)s?|编号", re.IGNORECASE)


@dataclass(slots=True)
class Layout:
    #: None for a plain list, where a line is one value whatever it holds.
    delimiter: str | None
    first_line: int
    #: The URL's column, or one for each slot of the template.
    columns: list[int]
    header: list[str] = field(default_factory=list)
    #: Lines above the first seed of a plain list that may have been meant as seeds.
    passed_over: Sequence[Line] = ()

    def name_of(self, column: int) -> str:
        name = self.header[column] if self.header else ""
        return name if name and self.header.index(name) == column else f"{name or 'column'}{column + 1}"


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def column_name(text: str) -> str:
    return " ".join(text.replace("_", " ").casefold().split())


def records(
    lines: Iterable[Line], delimiter: str | None, complain: Callable[[int, str], None]
) -> Iterator[Record]:
    """Rows with their line numbers. Blank rows, `#` comments and empty cells at a row's end are dropped."""
    source = iter(lines)
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        yield taken[0][1]
        while line := again.popleft() if again else next(source, None):
            taken.append(line)
            yield line[1]

    while line := again.popleft() if again else next(source, None):
        number, text = line
        if re.match(rf"\s*#(?![{_DELIMITERS}]|N/A|[A-Z/0]+[!?])", text):
            continue
        if delimiter is None:
            # A spreadsheet pads a lone column with delimiters, and quotes a cell that holds one.
            text = text.strip(_PADDING + ",;")
            cells = [text[1:-1].replace('""', '"') if text[:1] == text[-1:] == '"' else text]
        else:
            taken[:] = [line]
            try:
                cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                # An open quote swallows the lines after it: read those again.
                again.extendleft(reversed(taken[1:]))
                complain(number, "a quote is not closed, or text follows its end")
                continue
        cells = [cell.strip(_PADDING) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def find_layout(name: str, sample: list[Line], slots: list[str] | None) -> Layout:
    """The layout of a file that begins with `sample`. `slots` are a template's column names, "" for `{}`."""
    tables = {mark: list(records(sample, mark, lambda *_: None)) for mark in (None, *_DELIMITERS)}
    if slots is None:
        return _with_urls(name, tables)
    return _with_names(name, tables, slots) if any(slots) else _with_ids(name, tables, len(slots))


def _with_names(name: str, tables: dict[str | None, list[Record]], slots: list[str]) -> Layout:
    for delimiter, rows in tables.items():
        for number, cells in rows:
            names = [column_name(cell) for cell in cells]
            if set(slots) <= set(names):
                return Layout(delimiter, number + 1, [names.index(slot) for slot in slots], cells)
    widest = max((cells for rows in tables.values() for _, cells in rows[:5]), key=len, default=[])
    wanted = ", ".join(f"{{{slot}}}" for slot in slots)
    raise UsageError(f"{name} has no header with the template's {wanted}; it has {', '.join(widest)[:200]!r}")


def _with_ids(name: str, tables: dict[str | None, list[Record]], slots: int) -> Layout:
    for delimiter in _DELIMITERS:
        wide = [row for row in tables[delimiter] if len(row[1]) > 1]
        if len(wide) > max(1, len(tables[delimiter]) / 2):
            number, cells = wide[0]
            raise UsageError(
                f"{name}:{number}: there are several columns; in --seed-template, "
                f"name one from the header in place of {{}}, such as {{{cells[0]}}}"
            )
    rows = tables[None]
    # A title or heading is told from an id by its name, or by having no digits where the ids all do.
    numbered = [bool(re.fullmatch(r"\S*\d\S*", cells[0])) for _, cells in rows]
    first = numbered.index(True) if any(numbered) and all(numbered[numbered.index(True) :]) else 0
    for place, (number, cells) in enumerate(rows[: max(first, 1)]):
        if _ID_HEADING.fullmatch(cells[0]) and (first or len(cells[0]) <= 4):
            return Layout(None, number + 1, [0] * slots, rows[place][1])
    above = [(number, cells[0]) for number, cells in rows[:first]]
    return Layout(None, rows[first][0] if rows else 1, [0] * slots, passed_over=above)


def _with_urls(name: str, tables: dict[str | None, list[Record]]) -> Layout:
    layouts = [layout for mark in _DELIMITERS if (layout := _table(name, mark, tables[mark]))]
    if layouts:
        return max(layouts, key=lambda layout: len(layout.header))
    for number, (text,) in tables[None]:
        if is_url(text):
            break
        if column_name(text) in _URL_HEADINGS or column_name(text).split()[-1] in _URL_HEADINGS[:3]:
            return Layout(None, number + 1, [0], [text])
    return Layout(None, 1, [0])


def _table(name: str, delimiter: str, rows: list[Record]) -> Layout | None:
    """The layout if `delimiter` divides the file into columns."""
    first = next((place for place, (_, cells) in enumerate(rows) if any(map(_is_one_url, cells))), None)
    if first is None:
        return None
    above, data = rows[:first], [cells for _, cells in rows[first:]]
    for number, cells in reversed(above):
        named = [column for column, cell in enumerate(cells) if column_name(cell) in _URL_HEADINGS]
        if named and len(cells) > 1:
            return Layout(delimiter, number + 1, named[:1], cells)
    if 2 * sum(len(cells) > 1 for cells in data) <= len(data):
        return None
    columns = [column for column, cell in enumerate(data[0]) if _is_one_url(cell)]
    columns = [column for column in columns if "://" in data[0][column]] or columns
    wide = [row for row in above if len(row[1]) >= len(data[0])]
    if not wide:
        # With no header, `https://a.example/map/52.1,4.3` is one URL and not two cells.
        whole = columns == [0] and delimiter != "\t" and not any(" " in cell for row in data for cell in row)
        if whole:
            return None
    number, header = wide[-1] if wide else (0, [])
    if len(columns) > 1:
        example = header[columns[0]] if header else "url"
        raise UsageError(
            f'{name}:{rows[first][0]}: several columns hold URLs; head the one to crawl "url", '
            f"or name it with --seed-template '{{{example}}}'"
        )
    return Layout(delimiter, number + 1, columns, header)


def _is_one_url(cell: str) -> bool:
    return is_url(cell) and (" " not in cell or "://" in cell)
