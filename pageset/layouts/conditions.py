"""The tests that a site's scripts make of a page's values, as features.

A script may ask for more `if (product.views > 1000)` or `if (product.note.includes("recall"))`. Minifiers keep such
names and constants. A page on which a test comes out otherwise than on every sample has a new feature, and is rendered.
"""

import json
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from pageset.model.layout import URGENT
from pageset.model.received import Received

#: A value's name, the test, and the constant.
Condition = tuple[str, str, str | float]

_PREFIX = f"{URGENT}if "
_MOST = 60
_NAME, _NUMBER, _TEXT = (
    r"([A-Za-z_]\w{2,40}+)",
    r"(\d[\d.]+(?:e\d)?|\de\d)\b",
    r"""["'`]([^"'`\\\n]{2,60})["'`]""",
)
_RECASED = r"(?:\??\.(?:trim|toLowerCase|toUpperCase)\(\))*"
_OWNERS = r"(?:[\w$]++\??\.)*"
_SEARCHING = r"\.(?:includes|indexOf|startsWith|endsWith|search|match)\("
#: Each test has a sign that is quick to find, and its whole form, which is looked for only around that sign.
_COMPARED = (r"[<>]=? ?\d[\d.e]", rf"\b{_NAME}(\.length)?\)? ?([<>]=?) ?{_NUMBER}")
_REVERSED = (r"[<>](?:(?<=\d.)|(?<=\d .))", rf"\b{_NUMBER} ?([<>]=?) ?{_OWNERS}{_NAME}\b(?![.(])")
_EQUALS = (r"""=(?<=[!=]=) ?["'`]""", rf"\b{_NAME}{_RECASED} ?[!=]==? ?{_TEXT}")
_IS_EQUALLED = (r"""["'`] ?[!=]=""", rf"{_TEXT} ?[!=]==? ?{_OWNERS}{_NAME}")
_SEARCHED = (_SEARCHING + "[\"'`/]", rf"\b{_NAME}{_RECASED}\??{_SEARCHING}(?:{_TEXT}|/([\w |-]+)/)")
_MATCHED = (r"\.test\(", rf"/([\w |-]{{2,60}})/\w*\.test\({_OWNERS}{_NAME}")
_REACH = 100
_ATTRIBUTES = re.compile(r' data-([a-z-]{3,40})="([^"]{1,300})"')
_MIRRORED = str.maketrans("<>", "><")
_ORDERS: dict[str, Callable[[float, float], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}


def _found(test: tuple[str, str], code: str) -> Iterator[tuple[str, ...]]:
    whole = re.compile(test[1])
    for at in (sign.start() for sign in re.finditer(test[0], code)):
        near = whole.finditer(code, max(at - _REACH, 0), at + _REACH)
        yield from (each.groups("") for each in near if each.start() <= at < each.end())


def conditions_in(code: str) -> set[Condition]:
    """Numbers below ten are left out, since small counts are features anyway."""
    numbered = [(name, size + test, number) for name, size, test, number in _found(_COMPARED, code)]
    numbered += [(name, test.translate(_MIRRORED), number) for number, test, name in _found(_REVERSED, code)]
    found: set[Condition] = {
        (name, test, limit) for name, test, number in numbered if (limit := _number(number)) is not None
    }
    equal = [*_found(_EQUALS, code), *(each[::-1] for each in _found(_IS_EQUALLED, code))]
    found |= {(name, "is", text.lower()) for name, text in equal}
    searched = [(name, text or choice) for name, text, choice in _found(_SEARCHED, code)]
    searched += [(name, choice) for choice, name in _found(_MATCHED, code)]
    return found | {(name, "has", text.lower()) for name, choice in searched for text in choice.split("|")}


def of_script(script: Received) -> set[Condition]:
    return conditions_in(script.text)


@lru_cache(maxsize=4096)
def _parsed(feature: str) -> Condition:
    name, test, constant, _ = json.loads(feature.removeprefix(_PREFIX))
    return name, test, constant


def known_conditions(features: Iterable[str]) -> set[Condition]:
    """Those that a layout's samples have met."""
    return {_parsed(feature) for feature in features if feature.startswith(_PREFIX)}


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _values(data: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """A page is not like the rows of its lists, unless a reply is a list of one."""
    if isinstance(data, list) and len(data) == 1:
        data = data[0]
    for key, value in data.items() if isinstance(data, dict) and depth < 8 else ():
        yield key, value
        yield from _values(value, depth + 1) if isinstance(value, dict | list) else ()


def _holds(value: Any, test: str, constant: Any) -> bool:
    if test == "is":
        return isinstance(value, str) and value.strip().lower() == constant
    if test == "has":
        return isinstance(value, str | list) and constant in str(value).lower()
    is_size = test.startswith(".length") and isinstance(value, str | list)
    number = len(value) if is_size else _number(value)
    return number is not None and _ORDERS[test.removeprefix(".length")](number, constant)


def condition_features(conditions: set[Condition], data: Iterable[Any], own_html: str) -> set[str]:
    """How each test comes out on a page's inline state and replies, which are `data`, and on its data attributes."""
    if not conditions:
        return set()
    values: dict[str, list[Any]] = {name: [] for name, _, _ in conditions}
    marked = (
        (re.sub("-(.)", lambda found: found[1].upper(), name), text)
        for name, text in _ATTRIBUTES.findall(own_html)
    )
    for name, value in (*(pair for each in data for pair in _values(each)), *marked):
        if name in values:
            values[name].append(value)
    met = sorted((each for each in conditions if values[each[0]]), key=str)[:_MOST]
    outcomes = ([*each, any(_holds(value, *each[1:]) for value in values[each[0]])] for each in met)
    return {_PREFIX + json.dumps(outcome) for outcome in outcomes}
