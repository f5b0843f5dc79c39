"""The difference between two values item by item, so that one new review is one change."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pageset.export.noise import Visits
from pageset.model.jsontext import dumps
from pageset.tables.document import parsed_fragment
from pageset.tables.repeats import as_record, outermost, repeated

_ID_KEYS = ("id", "Id", "ID", "uuid", "reviewId", "sku")
# Items without ids that are left over are tried against each other, up to this many pairs.
_MOST_PAIRS = 10_000

Difference = tuple[str, str, Any, Any]


def _joined(replies: list[Any]) -> Any:
    """A list's pages as one reply, since a new item pushes the others from page to page."""
    if all(isinstance(reply, list) for reply in replies):
        return [item for reply in replies for item in reply]
    if all(isinstance(reply, dict) for reply in replies):
        keys = dict.fromkeys(key for reply in replies for key in reply)
        return {
            key: _joined([reply[key] for reply in replies if reply.get(key) is not None] or [None])
            for key in keys
        }
    return replies[0]


def _is_paged(replies: list[Any]) -> bool:
    def has_list(value: Any) -> bool:
        return isinstance(value, list) or (isinstance(value, dict) and any(map(has_list, value.values())))

    return len(replies) == 1 or any(map(has_list, replies))


def as_lists(old: Any, new: Any) -> tuple[Any, Any]:
    """Two lists of a detected interface's replies, with their pages joined and their HTML as rows."""
    if not (isinstance(old, list) and isinstance(new, list) and old and new):
        return old, new
    if all(isinstance(reply, str) and reply.lstrip().startswith("<") for reply in old + new):
        sides = [[body for reply in side if (body := parsed_fragment(reply).body)] for side in (old, new)]
        if selector := repeated([*sides[0], *sides[1]]):
            old, new = (
                [as_record(each, lambda url: url) for body in side for each in outermost(body.css(selector))]
                for side in sides
            )
        return old, new
    return (_joined(old), _joined(new)) if _is_paged(old) and _is_paged(new) else (old, new)


def _id_key(*sides: list[Any]) -> str | None:
    def tells_apart(key: str, side: list[Any]) -> bool:
        ids = {dumps(item[key]) for item in side if isinstance(item, dict) and item.get(key) is not None}
        return len(ids) == len(side)

    return next((key for key in _ID_KEYS if all(tells_apart(key, side) for side in sides)), None)


def unmatched(old: list[Any], new: list[Any], visits: Visits, key: str = "") -> tuple[list[Any], list[Any]]:
    """The items of each list that the other lacks."""
    waiting: dict[str, list[Any]] = defaultdict(list)
    for item in old:
        waiting[dumps(item)].append(item)
    added = []
    for item in new:
        if same := waiting[dumps(item)]:
            same.pop()
        else:
            added.append(item)
    gone = [item for same in waiting.values() for item in same]
    if len(gone) * len(added) <= _MOST_PAIRS:
        for item in list(added):
            place = next((i for i, each in enumerate(gone) if not visits.differ(each, item, key)), None)
            if place is not None:
                del gone[place]
                added.remove(item)
    return gone, added


def differences(path: str, old: Any, new: Any, visits: Visits, key: str = "") -> Iterator[Difference]:
    """Each as "added", "gone" or "changed", with its path and its old and new value."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from differences(f"{path}.{name}", old.get(name), new.get(name), visits, name)
    elif isinstance(old, list) and isinstance(new, list):
        if name := _id_key(old, new):
            before, after = ({dumps(item[name]): item for item in side} for side in (old, new))
            for each in (each for each in after if each in before):
                yield from differences(
                    f"{path}[{name}={after[each][name]}]", before[each], after[each], visits
                )
            old = [item for each, item in before.items() if each not in after]
            new = [item for each, item in after.items() if each not in before]
        gone, added = unmatched(old, new, visits, key)
        yield from (("added", path, None, item) for item in added)
        yield from (("gone", path, item, None) for item in gone)
    else:
        yield from (("changed", *each) for each in visits.differences(path, old, new, key))
