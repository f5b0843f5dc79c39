"""The columns of `items`: which cells vary, what each is called, and of which type it is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pageset.heuristics.json_walk import as_list
from pageset.heuristics.money import number_of
from pageset.heuristics.words import words
from pageset.model.jsontext import as_text
from pageset.tables.dates import DateOrder, date_in, date_of, is_relative
from pageset.tables.examples import number_in
from pageset.tables.items import CLASS, KEY, LABEL, TITLE, Cells
from pageset.tables.values import plain

# Whether two columns are one is judged on this many rows.
_COMPARED = 200
_QUANTITY = re.compile(
    r"([^\w\s-]{0,3}|[A-Z]{3}) ?(-?(?!0\d)\d{1,3}(?:(?:[,. ]\d{3})+|\d{0,8})(?:[.,]\d+)?) ?([^\d]{0,14})"
)


class ItemColumn(NamedTuple):
    key: str
    kind: str
    read: Callable[[Any], Any]


@dataclass
class _Seen:
    """What one key's values have in common."""

    #: The sum of its positions among its rows' cells.
    order: int = 0
    count: int = 0
    first: Any = None
    varies: bool = False
    lists: int = 0
    kinds: set[str] = field(default_factory=set)
    units: set[tuple[str, str]] = field(default_factory=set)
    clocks: int = 0
    dates: DateOrder = field(default_factory=DateOrder)
    language: str | None = None

    def see(self, value: Any, fetched_at: str | None) -> None:
        self.first = value if not self.count else self.first
        self.count, self.varies = self.count + 1, self.varies or value != self.first
        if isinstance(value, list | bool):
            self.lists += isinstance(value, list)
            self.kinds.add("boolean" if isinstance(value, bool) else "list")
            return
        text = as_text(value)
        shown = len(text) < 60 and date_in(text, self.language)
        date = date_of(text, self.language) if shown or re.fullmatch(r"1\d{9}(\d{3})?", text) else None
        self.clocks += (len(text) < 60 and is_relative(text)) or _is_now(date, fetched_at)
        if date and shown and len(shown[0]) > len(text) - 14:
            self.kinds.add("date")
            self.dates.see(date, self.language)
        elif quantity := _QUANTITY.fullmatch(text):
            self.kinds.add("integer" if _number(text) % 1 == 0 else "number")
            self.units |= {(quantity[1], quantity[3].rstrip("s"))} if len(self.units) < 2 else set()
        else:
            self.kinds.add("text")

    def column(self, key: str) -> ItemColumn:
        if self.lists:
            return ItemColumn(key, "texts", lambda value: [*map(as_text, as_list(value))])
        if self.kinds == {"date"}:
            return ItemColumn(key, "text", lambda value: self.dates.settled(date_of(value, self.language)))
        if self.kinds <= {"integer", "number"} and len(self.units) == 1 and not key.endswith("\ttitle\t"):
            is_whole = self.kinds == {"integer"}
            return ItemColumn(
                key, "integer" if is_whole else "number", lambda v: (int if is_whole else float)(_number(v))
            )
        return (
            ItemColumn(key, "boolean", bool)
            if self.kinds == {"boolean"}
            else ItemColumn(key, "text", as_text)
        )


def _number(value: Any) -> float:
    quantity = _QUANTITY.fullmatch(as_text(value))
    # A unit such as M or k is no multiplier here, but a currency tells how to read the marks.
    written = (
        quantity[2]
        if quantity and re.fullmatch(r"[A-Za-z]\w*", quantity[3]) and len(quantity[3]) != 3
        else value
    )
    return float(number_of(written) or 0)


def _is_now(date: str | None, fetched_at: str | None) -> bool:
    """Whether it is the time of the fetch, in any time zone."""
    if not (date and fetched_at and "T" in date and " " not in date):
        return False
    apart = abs(datetime.fromisoformat(date[:19]) - datetime.fromisoformat(fetched_at[:19]))
    return apart < timedelta(hours=15) and (apart.total_seconds() + 90) % 1800 < 180


def example_column(values: Iterable[Any]) -> ItemColumn:
    """It is of numbers if all its values are numbers or prices. Any other keeps the text that the page shows."""
    numbers = (number_in(as_text(value)) for value in values if value is not None)
    kinds = {"text" if number is None else "number" if number % 1 else "integer" for number in numbers}
    if "text" in kinds or not kinds:
        return ItemColumn("", "text", as_text)
    kind = max(kinds)
    return ItemColumn(
        "", kind, lambda value: (int if kind == "integer" else float)(number_in(as_text(value)) or 0)
    )


def _gist(value: Any) -> Any:
    """It is the same for two ways of writing one value."""
    if isinstance(value, list):
        return frozenset(map(_gist, value))
    text = as_text(value)
    date = len(text) < 40 and date_of(text)
    return date or (_number(text) if _QUANTITY.fullmatch(text) else plain(text) or text)


def _repeats(values: dict[int, Any], other: dict[int, Any]) -> bool:
    """Whether another column has nearly all that this one has, by row."""
    return sum(other.get(row) != value for row, value in values.items()) <= len(values) // 20


def columns_of(
    rows: Iterable[tuple[Cells, str | None, str | None]], taken: Iterable[str]
) -> dict[str, ItemColumn]:
    """From each row's cells, with its language and the time of its fetch. No column gets a name that is `taken`."""
    seen: dict[str, _Seen] = {}
    first: list[Cells] = []
    total = 0
    for cells, language, fetched_at in rows:
        total += 1
        for index, (key, value) in enumerate(cells.items()):
            seen.setdefault(key, _Seen(language=language)).see(value, fetched_at)
            seen[key].order += index
        if len(first) < _COMPARED or (
            any(seen[key].count == 1 for key in cells) and len(first) < 5 * _COMPARED
        ):
            first.append(cells)
    gists: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, cells in enumerate(first):
        for key, value in cells.items():
            gists[key][row] = _gist(value)
    titles = {gist: row for row, gist in gists[f"{TITLE}\ttitle\t"].items()}
    kept: list[str] = []
    for key in sorted(seen, key=lambda key: (key[0], -seen[key].count, key)):
        each = seen[key]
        is_rare = each.count < (1 if key[0] <= LABEL else total / 20)
        is_decoration = (
            total > 1
            and not each.varies
            and (each.count > 0.9 * total or (key[0] > KEY and len(as_text(each.first)) > 15))
        )
        # As the links to the next and the previous item have.
        others = sum(titles.get(gist, row) != row for row, gist in gists[key].items() if key[0] > LABEL)
        is_wanted = not (
            is_rare or is_decoration or each.clocks > each.count / 2 or others > len(gists[key]) / 2
        )
        # Two labels are two things, though their values agree so far.
        rivals = (other for other in kept if key[0] > LABEL or other[0] < LABEL)
        if key[0] == TITLE or (is_wanted and not any(_repeats(gists[key], gists[other]) for other in rivals)):
            kept.append(key)
    columns: dict[str, ItemColumn] = {}
    used = Counter(name.lower() for name in taken)
    for key in kept:
        rank, name, place = key.split("\t")
        if used[name.lower()] and rank <= LABEL and name.lower() in map(str.lower, taken):
            continue
        outer = [step for step in re.split("[ .]", place)[1:-1] if not step.startswith("<")]
        if used[name.lower()] and outer and outer[-1] != name and rank <= CLASS:
            name = f"{'_'.join(words(outer[-1]))}_{name}"
        used[name.lower()] += 1
        columns[name if used[name.lower()] == 1 else f"{name}_{used[name.lower()]}"] = seen[key].column(key)

    def position(column: ItemColumn) -> tuple[bool, float]:
        """As the pages have them, with the rare ones last."""
        each = seen[column.key]
        return each.count < total / 10, each.order / each.count

    return dict(sorted(columns.items(), key=lambda each: position(each[1])))
