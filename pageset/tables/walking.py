"""Going through the JSON of replies and inline state."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pageset.discover.words import squeezed
from pageset.tables.values import named

# Inline state can be megabytes, and what a page is about lies near its top.
_MOST_OBJECTS = 2500


class Spot(NamedTuple):
    value: Any
    #: The keys that lead here, without the places in lists.
    path: tuple[str, ...]
    #: It is, or lies in, one of several members of a list.
    listed: bool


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
