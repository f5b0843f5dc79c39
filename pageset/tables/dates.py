"""Dates as pages show them, in the page's language."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

from pageset.model.errors import JobError
from pageset.recipes.convert import to_date

#: Parts the two readings of a date such as 05/10/2025, day first and month first, until the crawl's dates settle it.
EITHER = " or "
_TIME = r"(?:\D{1,8}?\d\d?(?::\d\d(?::\d\d)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?))?"
_MONTH = r"[^\W\d]{3,12}\.?"
_NUMERIC = re.compile(
    r"(?<![\d.,/-])(\d\d?)(?P<mark>[-/.]) ?(\d\d?)(?P=mark) ?((?:19|20)?\d\d)(?![\d/]|[.-]\d)"
)
_WRITTEN = re.compile(
    rf"(?<!\d)(?:19|20)\d\d ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?:T[\d:.]{{1,20}}(?:Z|[-+][\d:]{{1,5}})?|日?{_TIME})"
    rf"|(?:(?<!\d)\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de |of )?({_MONTH})|({_MONTH}) \d\d?(?:st|nd|rd|th)?)"
    rf",?[ -](?:de )?(?:(?:19|20)\d\d|['’]\d\d|(?<=[a-z]-)\d\d)(?!\d){_TIME}|{_NUMERIC.pattern}{_TIME}",
    re.IGNORECASE,
)
_RELATIVE = re.compile(
    r"\b(?:(?:\d{1,4}|an?) ?\w{1,20} ago|(?:vor|il y a|hace|há) (?:\d+|une?|eine[mr]) \w+"
    r"|(?:to|yester)day(?=\W+(?:at )?\d))\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=64)
def _months(language: str) -> dict[str, int]:
    from babel import Locale, UnknownLocaleError

    found = {"sept": 9}
    for code in ("en", language):
        with suppress(UnknownLocaleError, ValueError):
            for context in Locale.parse(code).months.values():
                for width in ("wide", "abbreviated"):
                    found |= {name.lower().rstrip("."): number for number, name in context[width].items()}
    return found


def _language(language: str | None) -> str:
    return (language or "en").partition("-")[0].lower()


def date_in(text: str, language: str | None = None) -> re.Match[str] | None:
    """The first date in a text, also one such as "3 days ago"."""
    for found in _WRITTEN.finditer(text):
        month = found[1] or found[2]
        if not month or month.lower().rstrip(".") in _months(_language(language)):
            return found
    return _RELATIVE.search(text)


def is_relative(text: str) -> bool:
    return bool(_RELATIVE.search(text))


def _iso(text: str) -> str | None:
    try:
        return to_date(text)
    except (JobError, ArithmeticError):
        return None


def date_of(value: Any, language: str | None = None) -> str | None:
    """ISO 8601. A date in figures with the year last gives both its readings, of which one may be empty."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = " ".join(str(value)[:1000].split())
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text
    if re.fullmatch(r"\d{9,13}(?:\.\d+)?|\d{4}-\d\d-\d\d[T ][\d:.]+ ?(?:Z|[-+][\d:]+)?", text):
        return _iso(text)
    if (found := date_in(text, language)) is None or found.re is _RELATIVE:
        return None
    clock = re.search(
        r"(?<![\d/.-])\d\d?(?::\d\d(?::\d\d)?(?: ?[ap]\.?m)?| ?[ap]\.?m)", found[0], re.IGNORECASE
    )
    time = f" {clock[0].replace('.', '')}" if clock else ""
    if month := found[1] or found[2]:
        day, year = re.findall(r"\d+", found[0])[:2]
        written = _day(year, _months(_language(language))[month.lower().rstrip(".")], day)
        return _iso(written + time) if written else None
    if figures := _NUMERIC.match(found[0]):
        first, mark, second, year = figures.groups()
        readings = [_day(year, second, first), _day(year, first, second)]
        times = [(each and _iso(each + time)) or "" for each in readings]
        # Nobody who writes dots puts the month first.
        return (times[0] or None) if mark == "." else EITHER.join(times) if any(times) else None
    return _iso(found[0])


def _day(year: str, month: int | str, day: str) -> str:
    whole = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 70 else 1900)
    try:
        return date(whole, int(month), int(day)).isoformat()
    except ValueError:
        return ""


class DateOrder:
    """Whether a site puts the day first, as its dates such as 23/10/2025 show, or else its language."""

    def __init__(self) -> None:
        self._possible = {0, 1}
        self._usual: int | None = None

    def see(self, written: Any, language: str | None = None) -> None:
        if isinstance(written, str) and EITHER in written:
            self._possible &= {index for index, each in enumerate(written.split(EITHER)) if each}
            self._usual = self._usual if self._usual is not None else _usual_order(language)

    def settled(self, written: Any) -> Any:
        if not (isinstance(written, str) and EITHER in written):
            return written
        readings = written.split(EITHER)
        if len(different := set(readings) - {""}) == 1:
            return different.pop()
        order = min(self._possible) if len(self._possible) == 1 else self._usual if self._possible else None
        return None if order is None else readings[order]


@lru_cache(maxsize=64)
def _usual_order(language: str | None) -> int | None:
    from babel import Locale, UnknownLocaleError

    # Templates say that they are in American English wherever they are used.
    if language and language.lower() not in ("en", "en-us"):
        with suppress(UnknownLocaleError, ValueError):
            pattern = Locale.parse(language, sep="-").date_formats["short"].pattern
            return int(pattern.index("M") < pattern.index("d"))
    return None
