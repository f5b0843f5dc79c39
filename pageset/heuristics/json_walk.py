"""Going through the JSON of replies and inline state. `flatten` and `dig` are in model/jsontext.py, below it."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pageset.heuristics.words import squeezed, words
from pageset.model.jsontext import JsonPath

# Inline state can be megabytes, and what a page is about lies near its top.
_MOST_OBJECTS = 2500
_DEEPEST = 14
PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)

#: A step is a key, an index, or the key and the value by which a member of a list is known.
Path = tuple[str | int | tuple[str, str], ...]


class Spot(NamedTuple):
    value: Any
    #: The keys that lead here, without the places in lists.
    path: tuple[str, ...]
    #: It is, or lies in, one of several members of a list.
    listed: bool


def keys_of(path: JsonPath) -> JsonPath:
    """Without its indexes, a path picks from every row."""
    return tuple(step for step in path if isinstance(step, str))


def last_key(path: JsonPath) -> str:
    return next((step for step in reversed(path) if isinstance(step, str)), "value")


def expression(path: JsonPath) -> str:
    """A path as JMESPath writes it; where its keys are plain, JavaScript does the same."""
    steps = (
        f"[{step}]"
        if isinstance(step, int)
        else f".{step if PLAIN_KEY.fullmatch(step) else json.dumps(step)}"
        for step in path
    )
    return "".join(steps).lstrip(".") or "@"


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


@lru_cache(maxsize=8192)
def named(name: str, names: frozenset[str]) -> bool:
    """Whether a key or a class holds one of these words. A hash holds none, though it may spell one."""
    parts = words(name)
    is_hash = len(parts) > 7 and sum(map(len, parts)) < 3 * len(parts) and not {"/", " "} & set(name)
    return not (is_hash or names.isdisjoint(parts))


def walk(value: Any, name: str, avoid: frozenset[str]) -> Iterator[Spot]:
    """Objects and lists, the shallowest first, leaving out what lies under a key with a word to avoid."""
    waiting = deque([Spot(value, (name,), False)] if isinstance(value, dict | list) else [])
    for _ in range(_MOST_OBJECTS):
        if not waiting:
            return
        spot = waiting.popleft()
        yield spot
        value, path, listed = spot
        if isinstance(value, list):
            inner = [each for each in value[:200] if each and isinstance(each, dict | list)]
            waiting += (Spot(each, path, listed or len(inner) > 1) for each in inner)
        else:
            waiting += (
                Spot(each, (*path, key), listed)
                for key, each in value.items()
                if each and isinstance(each, dict | list) and not named(key, avoid)
            )


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each text, number and flag, and each list of such, with the keys and indexes that lead to it."""
    if isinstance(value, dict) and len(path) < _DEEPEST:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, item in enumerate(value[:50] if len(path) < _DEEPEST else ()):
            yield from leaves(item, (*path, index))
    elif value not in (None, "", []) and not isinstance(value, dict):
        yield path, value


def value_at(value: Any, path: Path) -> Any:
    for step in path:
        if isinstance(step, tuple):
            rows = (each for each in as_list(value) if isinstance(each, dict))
            value = next((each for each in rows if each.get(step[0]) == step[1]), None)
        elif isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def members(value: Any) -> list[dict[str, Any]]:
    """The objects of a list, also where GraphQL or a page of results wraps them."""
    if isinstance(value, dict):
        value = next(filter(None, map(value.get, ("edges", "nodes", "items", "results", "data"))), None)
    found = (
        [each.get("node", each) for each in value if isinstance(each, dict)]
        if isinstance(value, list)
        else []
    )
    return [each for each in found if isinstance(each, dict)]


def fragments(value: Any, depth: int = 0) -> Iterator[str]:
    """The HTML that a reply is, or that it wraps."""
    if isinstance(value, str) and value.lstrip().startswith("<"):
        yield value
    elif isinstance(value, dict) and depth < 3:
        for each in value.values():
            yield from fragments(each, depth + 1)


def first_of(item: dict[str, Any], keys: Sequence[str]) -> Any:
    """The value under the first of these keys that has one, however it is spelled."""
    by_name = {squeezed(key): value for key, value in item.items() if value not in (None, "", [], {})}
    return next((by_name[key] for key in keys if key in by_name), None)


def place(path: tuple[str, ...], key: str) -> str:
    """Ids and hashes among the keys differ from page to page, so they become `*`."""
    steps = ("*" if sum(map(str.isdigit, step)) > 2 or step.isdigit() else step for step in path[1:])
    return f"{path[0]} {'.'.join([*(step for step in steps if step != 'children'), key])}"
