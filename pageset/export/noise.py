"""What differs between any two visits and so is no change: tokens, clocks and cursors."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pageset.heuristics.tokens import TOKEN_NAMES, is_volatile
from pageset.heuristics.words import squeezed

_NAMING_KEY = re.compile(r"sku|gtin|ean|mpn|code$|name$|title$|model|slug|handle")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?:[0-9a-fA-F-]{16,}|[A-Za-z0-9+_=.]{24,}|eyJ[\w.=-]+)")
_NAMED = rf"[\w-]{{0,40}}(?:{TOKEN_NAMES}|form_key)"
# The first group stays, and what follows it goes.
_IN_TEXT = re.compile(
    rf"""([?&;](?:{_NAMED}|sig|expires|policy|x-amz-[\w-]+|_|cb|ts)=)[^&"'\s<>]*"""
    rf"""|(name=["']?{_NAMED}["']?[^<>]{{0,80}}?(?:value|content)=["']?)[^"'\s<>]*"""
    rf"""|((?:{TOKEN_NAMES})["']?\s*[=:]\s*["'])[^"']*""",
    re.IGNORECASE,
)
_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?|(?<![\w.])1\d{9}(?:\d{3}){0,3}(?:\.\d+)?(?!\w)"
)
# A set's calls may come this long after its page.
_SLACK_SECONDS = 600
_HORIZON_SECONDS = 32 * 86_400


def _seconds(text: str) -> float:
    if "-" not in text:
        return float(text) / 10.0 ** (len(text.partition(".")[0]) - 10)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Visits(NamedTuple):
    """When the older and the newer value were fetched."""

    old: str | None
    new: str | None

    def _is_clock(self, old: str, new: str) -> bool:
        """Both lie equally far from their visit, as the time of day does, or a token's end."""
        if not (self.old and self.new):
            return False
        then, now = _seconds(old) - _seconds(self.old), _seconds(new) - _seconds(self.new)
        return abs(then - now) < _SLACK_SECONDS and -86_400 < now < _HORIZON_SECONDS

    def is_noise(self, key: str, old: Any, new: Any) -> bool:
        if not all(isinstance(each, str | int | float) and not isinstance(each, bool) for each in (old, new)):
            return False
        name = squeezed(key)
        if is_volatile(key, old) and is_volatile(key, new):
            return True
        if isinstance(old, str) != isinstance(new, str) or _NAMING_KEY.search(name):
            return False
        old, new = str(old), str(new)
        if len(old) == len(new) and _RANDOM.fullmatch(old) and _RANDOM.fullmatch(new):
            return True
        old, new = (_IN_TEXT.sub(lambda found: found[found.lastindex or 0], text) for text in (old, new))
        if _MOMENT.sub("\0", old) != _MOMENT.sub("\0", new):
            return False
        moments = zip(_MOMENT.findall(old), _MOMENT.findall(new), strict=False)
        return all(then == now or self._is_clock(then, now) for then, now in moments)

    def differences(self, path: str, old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
        """Lists of equal length are compared item by item, and others whole."""
        if isinstance(old, dict) and isinstance(new, dict):
            for name in old | new:
                yield from self.differences(f"{path}.{name}", old.get(name), new.get(name), name)
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, (then, now) in enumerate(zip(old, new, strict=True)):
                yield from self.differences(f"{path}.{index}", then, now, key)
        elif (old != new or isinstance(old, bool) != isinstance(new, bool)) and not self.is_noise(
            key, old, new
        ):
            yield path, old, new

    def differ(self, old: Any, new: Any, key: str = "") -> bool:
        return any(True for _ in self.differences("", old, new, key))
