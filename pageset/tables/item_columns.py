"""The columns of `items`: which cells vary, what each is called, and of which type it is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from pageset.heuristics.json_walk import as_list
from pageset.heuristics.money import number_of
from pageset.heuristics.words import words
from pageset.model.jsontext import as_text
from pageset.tables.dates import DateOrder, date_in, date_of, is_relative
from pageset.tables.examples import number_in
from pageset.tables.items import CLASS, IN_TABLE, KEY, LABEL, TITLE, WORDING, Cells
from pageset.tables.values import plain

# Whether two columns are one is judged on this many rows.
_COMPARED = 200
_QUANTITY = re.compile(
    r"([^\w\s-]{0,3}|[A-Z]{3}) ?(-?(?!0\d)\d{1,3}(?:(?:[,. ]\d{3})+|\d{0,8})(?:[.,]\d+)?) ?([^\d]{0,14})"
)


class Item(NamedTuple):
    url: str
    cells: Cells
    language: str | None
    fetched_at: str | None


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
        self.count, self.varies = self.count + 1, self.varies or _singular(value) != _singular(self.first)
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

    def position(self, total: int) -> tuple[bool, float]:
        return self.count < total / 10, self.order / self.count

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


def _singular(value: Any) -> Any:
    """A template's "review" and "reviews" are one text."""
    return re.sub(r"(?<=[a-z]{3})s\b", "", value) if isinstance(value, str) and len(value) < 60 else value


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
        gists = frozenset(map(_gist, value))
        return next(iter(gists)) if len(gists) == 1 else gists
    text = as_text(value)
    date = len(text) < 40 and date_of(text)
    return date or (_number(text) if _QUANTITY.fullmatch(text) else plain(text) or text)


def _repeats(values: dict[int, Any], other: dict[int, Any]) -> bool:
    """Whether another column has nearly all that this one has, by row."""

    def is_in(value: Any, whole: Any) -> bool:
        is_long = isinstance(value, str) and isinstance(whole, str) and len(value) > 40
        return bool(value == whole or (is_long and {*value.split()} <= {*whole.split()}))

    return sum(not is_in(value, other.get(row)) for row, value in values.items()) <= len(values) // 20


def _is_age(values: dict[int, Any], dates: dict[int, Any], days: list[str | None]) -> bool:
    """Whether a number is that of the days from another column's date to the fetch."""

    def fits(row: int) -> bool:
        with suppress(ValueError, TypeError):
            age = date.fromisoformat(days[row] or "") - date.fromisoformat(dates.get(row, "")[:10])
            return bool(abs(age.days - values[row]) <= 1)
        return False

    return len({*values.values()}) > 1 and all(map(fits, values))


class _Sample:
    """The first rows, on which it is judged what is decoration, and whether two columns are one."""

    def __init__(self, rows: Sequence[Item]) -> None:
        self.rows = rows
        self.gists: dict[str, dict[int, Any]] = defaultdict(dict)
        texts: Counter[str] = Counter()
        for index, row in enumerate(rows):
            texts.update({as_text(each) for value in row.cells.values() for each in as_list(value)})
            for key, value in row.cells.items():
                self.gists[key][index] = _gist(value)
        self._everywhere = {text for text, count in texts.items() if count > max(2, 0.85 * len(rows))}
        self._titles = {gist: index for index, gist in self.gists[f"{TITLE}\ttitle\t"].items()}

    def is_not_own(self, key: str) -> bool:
        """Whether its values mostly stand on every page, are the row's URL, or are the titles of other rows."""

        def is_foreign(index: int, value: Any) -> bool:
            text = as_text(value)
            is_address = len(text) > 5 and "/" + text.rpartition("//")[2].strip("/") in self.rows[index].url
            return text in self._everywhere or is_address or self._titles.get(_gist(value), index) != index

        rows = self.gists[key]
        found = [is_foreign(index, each) for index in rows for each in as_list(self.rows[index].cells[key])]
        # A reply's own field may well have the title of another row, as the name of a series has.
        return sum(found) > (0.5 if len(found) > len(rows) or key[0] > KEY else 0.9) * len(found)


def _is_wanted(key: str, seen: _Seen, total: int) -> bool:
    """A constant text that only some pages have, such as a badge, tells something. A label always does."""
    is_rare = seen.count < (total / 20 if not key.endswith(IN_TABLE) else 1)
    is_badge = seen.count <= 0.6 * total and not key.endswith(WORDING) and len(as_text(seen.first)) <= 15
    is_constant = (
        total > 1 and not seen.varies and (seen.count > 0.9 * total or (key[0] > KEY and not is_badge))
    )
    return not (is_rare or is_constant or seen.clocks > seen.count / 2)


def _named(keys: Iterable[str], taken: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each key with a name that no other has. A label that an example has taken gives no column."""
    given = {name.lower() for name in taken}
    used = Counter(given)
    for key in keys:
        rank, name, place = key.split("\t")
        if rank <= LABEL and name.lower() in given:
            continue
        outer = [step for step in re.split("[ .]", place)[1:] if re.match(r"\w", step)][:-1]
        if used[name.lower()] and outer and outer[-1] != name and LABEL < rank <= CLASS:
            name = f"{'_'.join(words(outer[-1]))}_{name}"
        used[name.lower()] += 1
        yield name if used[name.lower()] == 1 else f"{name}_{used[name.lower()]}", key


def columns_of(rows: Iterable[Item], taken: Iterable[str]) -> dict[str, ItemColumn]:
    """No column gets a name that is `taken`."""
    seen: dict[str, _Seen] = {}
    first: list[Item] = []
    total = 0
    for row in rows:
        total += 1
        for index, (key, value) in enumerate(row.cells.items()):
            seen.setdefault(key, _Seen(language=row.language)).see(value, row.fetched_at)
            seen[key].order += index
        has_new_key = any(seen[key].count == 1 for key in row.cells)
        first += [row] * (len(first) < (5 * _COMPARED if has_new_key else _COMPARED))
    sample, days = _Sample(first), [row.fetched_at and row.fetched_at[:10] for row in first]
    gists = sample.gists
    kept: list[str] = []
    for key in sorted(seen, key=lambda key: (key[0], -seen[key].count, key)):
        is_wanted = _is_wanted(key, seen[key], total) and not (key[0] > LABEL and sample.is_not_own(key))
        is_age = seen[key].kinds == {"integer"} and any(
            _is_age(gists[key], gists[other], days) for other in seen
        )
        # Two labels are two things, though their values agree so far.
        rivals = (other for other in kept if key[0] > LABEL or other[0] < LABEL)
        if key[0] == TITLE or (
            is_wanted and not is_age and not any(_repeats(gists[key], gists[e]) for e in rivals)
        ):
            kept.append(key)
    # As the pages have them, with the rare ones last. The names do not depend on counts, which change overnight.
    named = sorted(_named(sorted(kept), taken), key=lambda each: seen[each[1]].position(total))
    return {name: seen[key].column(key) for name, key in named}
