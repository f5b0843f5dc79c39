"""URL patterns: `{1-50}`, `{001-120}`, `{0-1000,20}` and `{a|b}`. Other braces are ordinary text."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pageset.model.errors import UsageError

# A choice, or anything that begins like a range. Quotes mark JSON in a query, which is no pattern.
_GROUP = re.compile(r"""\{([^{}"|]*\|[^{}"]*|\s*-?\d+\s*(?:[-–]|\.\.)[^{}"]*)(\}|$)""")
_RANGE = re.compile(r"\s*([0-9]{1,30})\s*[-–]\s*([0-9]{1,30})\s*(?:,\s*([0-9]{1,30})\s*)?")
_MOST_GROUPS = 100
_PAST_ORIGIN = re.compile(r"((?:\w+://)?[^/?#]*[^/?#:])[/?#]")


@dataclass(frozen=True, slots=True)
class _Part:
    values: Sequence[int] | Sequence[str]
    size: int
    width: int = 0

    def at(self, index: int) -> str:
        return str(self.values[index]).zfill(self.width)


def _group(match: re.Match[str]) -> _Part:
    def refuse(cause: str) -> UsageError:
        return UsageError(f"bad pattern {match[0]} in {match.string}: {cause}")

    if not match[2]:
        raise refuse("it has no closing }")
    if "|" in match[1]:
        choices = [choice.strip() for choice in match[1].split("|")]
        return _Part(choices, len(choices))
    if not (bounds := _RANGE.fullmatch(match[1])):
        raise refuse("write a range as {1-50}, or with a step as {0-1000,20}")
    first, last, step = int(bounds[1]), int(bounds[2]), int(bounds[3] or 1)
    if last < first:
        raise refuse(f"a range counts up; did you mean {{{last}-{first}}}?")
    if not step:
        raise refuse("the step must be 1 or more")
    width = len(bounds[1]) if bounds[1].startswith("0") else 0
    return _Part(range(first, last + 1, step), (last - first) // step + 1, width)


def _parts(text: str) -> list[_Part]:
    parts, position = list[_Part](), 0
    for match in _GROUP.finditer(text):
        if len(parts) == 2 * _MOST_GROUPS:
            raise UsageError(f"the pattern {text[:200]} has more than {_MOST_GROUPS} ranges and choices")
        parts += [_Part([text[position : match.start()]], 1), _group(match)]
        position = match.end()
    return [*parts, _Part([text[position:]], 1)]


def is_pattern(text: str) -> bool:
    """Whether `text` holds a range or a choice, even a badly written one."""
    return "{" in text and _GROUP.search(text) is not None


def count(text: str) -> int:
    return math.prod(part.size for part in _parts(text))


def expand(text: str, start: int = 0) -> Iterator[str]:
    """The URLs from number `start` on, counted from 0. The last group varies fastest."""
    parts = _parts(text)[::-1]

    def url(number: int) -> str:
        pieces = []
        for part in parts:
            number, index = divmod(number, part.size)
            pieces.append(part.at(index))
        return "".join(reversed(pieces))

    return map(url, range(start, count(text)))


def hosts(text: str) -> Iterator[str]:
    """One URL for each origin that the pattern yields, without going through its paths."""
    seen: set[str] = set()

    def samples(prefix: str, parts: list[_Part]) -> Iterator[str]:
        origin = _PAST_ORIGIN.match(prefix)
        if parts and not origin:
            for index in range(parts[0].size):
                yield from samples(prefix + parts[0].at(index), parts[1:])
        elif (key := (origin[1] if origin else prefix).lower()) not in seen:
            seen.add(key)
            yield prefix + "".join(part.at(0) for part in parts)

    return samples("", _parts(text))
