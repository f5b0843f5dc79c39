"""A field's `type`: from what a site prints to a value. What is not of the type gives None."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from pageset.heuristics.money import number_of
from pageset.model.errors import JobError
from pageset.model.jsontext import as_text

_BOOLEANS = {
    **dict.fromkeys(["true", "yes", "y", "on", "1", "是"], True),
    **dict.fromkeys(["false", "no", "n", "off", "0", "否"], False),
}
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})\s*[-/.年]\s*(\d\d?)\s*[-/.月]\s*(\d\d?)日?")
_ALL_DIGITS = re.compile(r"(?<![\d:/.-])(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}")
_OFFSET = re.compile(r"(?:GMT|UTC)\s*([-+−])\s*(\d\d?)(?::?(\d\d))?(?!\d)")
_BARE_OFFSET = re.compile(r"\d:\d\d(?:\.\d+)?\s*(?:[AP]M\s*)?[-+]\d\d:?(?:\d\d)?(?![\d:])", re.IGNORECASE)
_PLACE = re.compile(r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)(?:/[A-Za-z_-]+)+")
_ZONE_NAME = re.compile(
    r"(?<![A-Za-z])(?:UTC|MSK|(?<=\d)Z|(?!SAT|OCT|SEPT|AT|LAST|POST)[A-Z]{1,3}T)(?![A-Za-z])"
)
# Hours from UTC. CST, IST, BST and their like each name several zones.
_ZONES = {
    name: float(hours)
    for name, hours in re.findall(
        r"([A-Z]+)(\S+)",
        """UTC+0 UT+0 GMT+0 Z+0 WET+0 CET+1 WEST+1 WAT+1 CEST+2 EET+2 SAST+2 EEST+3 MSK+3 EAT+3 PKT+5 HKT+8
        SGT+8 AWST+8 JST+9 KST+9 ACST+9.5 AEST+10 AEDT+11 NZST+12 NZDT+13 BRT-3 EDT-4 EST-5 CDT-5 MDT-6
        MST-7 PDT-7 PST-8 AKST-9 HST-10""",
    )
}
_BLOCK_TAG = re.compile(
    r"</?(?:p|div|br|hr|li|[uod]l|d[td]|t[rdh]|h\d|section|article|option)\b", re.IGNORECASE
)


def to_text(value: Any) -> str:
    """The words of some HTML, on one line."""
    html = as_text(value)
    if "<" in html or "&" in html:
        tree = LexborHTMLParser(_BLOCK_TAG.sub(r" \g<0>", html))
        tree.strip_tags(["script", "style"])
        html = tree.root.text() if tree.root else ""
    return " ".join(html.split())


def to_number(value: Any, mark: str | None = None) -> float | None:
    amount = number_of(value, mark)
    return None if amount is None else float(amount)


def to_integer(value: Any, mark: str | None = None) -> int | None:
    amount = number_of(value, mark)
    return int(amount) if amount is not None and amount == amount.to_integral_value() else None


def to_boolean(value: Any) -> bool | None:
    if isinstance(value, int | float):
        return bool(value)
    return _BOOLEANS.get(as_text(value).strip().lower())


def to_date(value: Any, layout: str | None = None) -> str | None:
    """ISO 8601: a date, with its time if it has one."""
    text = as_text(value).strip()[:200]
    try:
        if layout:
            moment = datetime.strptime(text, layout)
            if moment.tzinfo is None and re.search("%Z|(?<!%)Z$|GMT|UTC", layout):
                moment = moment.replace(tzinfo=_zone_named(text))
            return moment.isoformat() if re.search("%[HIcX]", layout) else moment.date().isoformat()
        if re.fullmatch(r"\d{9,13}(?:\.\d+)?", text):
            seconds = float(text) / 1000 if float(text) > 1e11 else float(text)
            return datetime.fromtimestamp(seconds, UTC).isoformat()
        return _written_date(text)
    except (ValueError, OverflowError):
        return None


def _zone_named(text: str) -> tzinfo | None:
    """The zone that a date names without giving its offset."""
    from dateutil import tz

    if (place := _PLACE.search(text)) and (zone := tz.gettz(place[0])):
        return zone
    if not (found := _ZONE_NAME.search(text)):
        return None
    if found[0] not in _ZONES:
        message = f"the time zone {found[0]} has no one meaning; replace it with its offset, such as +08:00"
        raise JobError("ambiguous_date", message)
    return timezone(timedelta(hours=_ZONES[found[0]]))


def _written_date(text: str) -> str | None:
    from dateutil import parser

    named = None
    if offset := _OFFSET.search(text):
        # dateutil reads GMT+2 as POSIX does, two hours behind. What follows, such as "(CEST)", only repeats it.
        sign = "+" if offset[1] == "+" else "-"
        text = f"{text[: offset.start()]} {sign}{offset[2]:0>2}:{offset[3] or '00'}" + re.sub(
            r"\(.*|\[.*", "", text[offset.end() :]
        )
    elif not _BARE_OFFSET.search(text) and re.search(r"\d:\d|\d ?[ap]m", text, re.IGNORECASE):
        named = _zone_named(text)
        text = _ZONE_NAME.sub(" ", _PLACE.sub(" ", text)) if named else text
    if year_first := _YEAR_FIRST.search(text):
        text = "{}-{:0>2}-{:0>2}".format(*year_first.groups()) + text[year_first.end() :]
    elif digits := _ALL_DIGITS.search(text):
        pair = {int(digits[1]), int(digits[2])}
        if len(pair) > 1 and max(pair) <= 12:
            message = f'{digits[0]} may be day first or month first; add a format such as "%d/%m/%Y"'
            raise JobError("ambiguous_date", message)

    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        return named if offset is None else timezone(timedelta(seconds=offset))

    # dateutil fills what is absent from its default; two defaults show what that was.
    one, other = (
        parser.parse(text, default=default, fuzzy=True, tzinfos=zone)
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
    )
    if one.date() != other.date():
        return None
    return str(one.isoformat() if one.hour == other.hour else one.date().isoformat())
