"""How an interface's list goes on: from the further pages that the browser asked for, else from its replies."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from pageset.discover.names import CURSOR_KEYS, OFFSET_KEYS, PAGE_KEYS
from pageset.discover.paging import (
    CURRENT,
    CURSORS,
    LAST,
    MORE,
    NEXT_URLS,
    PAGE_COUNTS,
    ROW_COUNTS,
    SIZES,
)
from pageset.discover.parts import Slot, fingerprint, graphql_of, label_of
from pageset.discover.words import squeezed
from pageset.learn.grouping import differing, telling
from pageset.learn.judging import ENVELOPE, is_passing
from pageset.learn.model import Interface, Sample, Text
from pageset.model.traffic import JsonPath, Seen, last_key
from pageset.model.urls import canonical, resolve
from pageset.recipes.templates import as_text, dig
from pageset.recipes.tracing import element_selector, expression

_ABOUT_THE_LIST = {
    *(*CURRENT, *CURSORS, *LAST, *MORE, *NEXT_URLS, *PAGE_COUNTS, *ROW_COUNTS, *SIZES, *ENVELOPE),
    *(*OFFSET_KEYS, "prev", "previous", "first", "self", "startcursor", "haspreviouspage"),
}
_SAYS_PAGED = {
    *CURSORS,
    *MORE,
    *NEXT_URLS,
    *PAGE_COUNTS,
    *ROW_COUNTS,
    "pageinfo",
    "pagination",
    "paging",
}
_NEXT_LINK = re.compile(r"""<([^>]*)>[^,<]*rel="?next""", re.IGNORECASE)


def _number(value: Any) -> int | None:
    return int(value) if type(value) in (int, str) and re.fullmatch(r"[0-9]{1,9}", str(value)) else None


def _lists(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, list[Any], bool]]:
    """Each list that is not inside another, and whether a word on paging stands beside it."""
    if isinstance(value, list):
        yield path, value, False
    elif isinstance(value, dict):
        is_paged = any(squeezed(key) in _SAYS_PAGED for key in value)
        for key, item in value.items():
            for found, rows, is_marked in _lists(item, (*path, key)):
                yield found, rows, is_marked or (is_paged and rows is item)


def _rows_path(interface: Interface) -> JsonPath | None:
    """The list that is paged: it changes from page to page, has paging beside it, or is the longest."""
    ranked = []
    for sample in interface.samples:
        for path, rows, is_marked in _lists(sample.seen.data):
            changes = any(_rows(later.seen, path) != rows for later in sample.later)
            ranked.append(((changes, is_marked, any(isinstance(row, dict) for row in rows), len(rows)), path))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _rows(seen: Seen, path: JsonPath) -> list[Any]:
    return dig(seen.data, [str(step) for step in path]) or []


def _fields(interface: Interface) -> dict[JsonPath, Any]:
    """What replies say outside their rows, with a value that is not null where there is one."""
    found: dict[JsonPath, Any] = {}
    for seen in interface.replies():
        for path, value in seen.leaves.items():
            if path and all(isinstance(step, str) for step in path) and not found.get(path):
                found[path] = value
    return found


def _field(interface: Interface, names: Collection[str]) -> JsonPath | None:
    """The field with one of these names that lies beside the rows, or in a block beside them."""
    rows = (_rows_path(interface) or ())[:-1]
    near = [path for path in _fields(interface) if path[: len(rows)] == rows or len(path) < 3]
    near.sort(key=lambda path: (path[: len(rows)] != rows, len(path)))
    return next((path for name in names for path in near if squeezed(last_key(path)) == name), None)


def _next_selectors(seen: Seen) -> Iterator[tuple[str, dict[str, str]]]:
    """Each URL that a reply names, with its selector."""
    if found := _NEXT_LINK.search(seen.reply._header("link")):
        yield found[1], {"header": "link"}
    for path, value in seen.leaves.items():
        if isinstance(value, str) and set(value) & set("/?") and all(isinstance(step, str) for step in path):
            yield value, {"json": expression(path)}
    for node in seen.reply.tree.css("*") if seen.data is None else ():
        for attribute, text in node.attributes.items():
            if text and set(text) & set("/?") and (css := element_selector(seen.reply, node, attribute)):
                yield text, {"css": f"{css}::attr({attribute})"}


def _link_to(before: Sample, after: Sample) -> list[Any]:
    target = canonical(after.seen.url, call=True)
    found = _next_selectors(before.seen) if after.seen.method == "GET" else ()
    return [s for text, s in found if canonical(resolve(before.seen.url, text) or "", call=True) == target]


def _cursor_paths(before: Sample, value: Any) -> list[JsonPath]:
    """Where a reply holds a value: outside its rows, or in the last of them."""
    found = []
    for path, held in before.seen.leaves.items():
        if held is not None and as_text(held) == as_text(value):
            indexes = [place for place, step in enumerate(path) if isinstance(step, int)]
            if not indexes:
                found.append(path)
            elif len(indexes) == 1 and path[indexes[0]] == len(_rows(before.seen, path[: indexes[0]])) - 1:
                found.append(tuple(-1 if isinstance(step, int) else step for step in path))
    return sorted(found, key=lambda path: (-1 in path, squeezed(last_key(path)) not in CURSORS))


def _param(slot: Slot) -> str:
    return "page" if slot[0] == "path" else ".".join(map(str, slot[1:]))


def _stop(interface: Interface) -> dict[str, Any]:
    if more := _field(interface, MORE):
        return {"until": {"not": {"json": expression(more)}}}
    last = _field(interface, LAST)
    return {"until": {"json": expression(last)}} if last and type(_fields(interface)[last]) is bool else {}


def _numbered(interface: Interface, slot: Slot, start: int, step: int) -> dict[str, Any]:
    paging: dict[str, Any] = {"param": _param(slot)}
    if slot not in interface.samples[0].slots or slot[0] == "path":
        paging["start"] = start
    if step > 1:
        paging["step"] = step
    rows = _rows_path(interface)
    size = max((len(_rows(seen, rows)) for seen in interface.replies()), default=0) if rows is not None else 0
    asked = [_number(v) for s, v in interface.samples[0].slots.items() if squeezed(label_of(s)) in SIZES]
    is_full = step > 1 or any(sample.later for sample in interface.samples) or size in asked
    pages, total = _field(interface, PAGE_COUNTS), _field(interface, ROW_COUNTS)
    # Counted from 0, a "last page" may be a count or an index.
    is_count = pages and (start == 1 or (start == 0 and not re.match("last|max", squeezed(last_key(pages)))))
    if pages and is_count and step == 1 and _number(_fields(interface)[pages]) is not None:
        return paging | {"pages": {"json": expression(pages)}}
    if total and start < 2 and size and (_number(_fields(interface)[total]) or 0) > size:
        return paging | {"total": {"json": expression(total)}} | ({} if step > 1 else {"size": size})
    if stop := _stop(interface):
        return paging | stop
    if rows is None:
        return paging | {"until": {"not": {"regex": r">\s*[^<\s]"}}} if interface.first.data is None else {}
    if total and start < 2 and step > 1:
        return paging | {"total": {"json": expression(total)}}
    return paging | ({"size": size} if is_full and size else {})


def with_an_end(interface: Interface) -> dict[str, Any]:
    """The paging for a recipe that keeps whole replies, and so cannot count their rows."""
    paging, rows = dict(interface.paging), _rows_path(interface)
    if rows is None or paging.keys() & {"next", "cursor", "pages", "total", "until", "limit"}:
        return paging
    listed, size = expression(rows), paging.pop("size", None)
    is_short = {"json": f"length({listed})", "less_than": size}
    return paging | {"until": is_short if size else {"not": {"json": f"length({listed})"}}}


def _chains(interface: Interface, slots: Collection[Slot]) -> list[list[Sample]]:
    """The calls of each load that differ only in these slots."""
    chains: dict[Any, list[Sample]] = {}
    for sample in interface.samples:
        rest = [(slot, value) for slot, value in telling(sample).items() if slot not in slots]
        chains.setdefault((sample.load, fingerprint(sorted(rest, key=str))), []).append(sample)
    return list(chains.values())


def _join(interface: Interface, chains: list[list[Sample]]) -> None:
    for first, *later in chains:
        first.later = later
    interface.samples, interface.paging_seen = [chain[0] for chain in chains], True


def _common(choices: list[list[Any]]) -> Any:
    return next((one for one in choices[0] if all(one in others for others in choices)), None)


def find_seen_paging(interface: Interface) -> None:
    """Fold the further pages of a list into their first."""
    slots = differing(interface.samples)
    for varying in [*([slot] for slot in slots), *([slots] if len(slots) > 1 else [])]:
        chains, slot = _chains(interface, varying), varying[0]
        if not (pairs := [pair for chain in chains for pair in pairwise(chain)]):
            continue
        if selector := _common([_link_to(*pair) for pair in pairs]):
            _join(interface, chains)
            interface.paging = {"next": selector}
            return
        if len(varying) > 1:
            continue
        key = squeezed(label_of(slot) if slot[0] != "path" else interface.shape[int(slot[1]) - 1] or "")
        numbers = [[_number(sample.slots.get(slot)) for sample in chain] for chain in chains]
        steps = {b - a for one in numbers for a, b in pairwise(one) if a is not None and b is not None}
        seconds = {one[1] for one in numbers if len(one) > 1}
        is_counted = (
            None not in seconds and len(seconds) == 1 and len(steps) < 2 and min(steps, default=1) > 0
        )
        lengths = {len(chain) for chain in chains}
        is_named = key in PAGE_KEYS | OFFSET_KEYS or re.search("page|offset|skip|start", key)
        cursor = _common([_cursor_paths(before, after.slots.get(slot)) for before, after in pairs])
        # Without a telling name, 1 and 2 may be two types, or two ids.
        is_open = len(lengths) > 1 or (slot[0] == "path" and not key)
        if is_counted and (is_named or (not cursor and is_open and all(one[0] in (0, 1) for one in numbers))):
            second = seconds.pop() or 0
            step = steps.pop() if steps else second if second > 2 else 1
            _join(interface, chains)
            interface.paging = _numbered(interface, slot, second - step, step)
            interface.paging = interface.paging or {"param": _param(slot), "limit": max(lengths)}
        elif cursor and slot[0] != "path":
            _join(interface, chains)
            interface.paging = {"param": _param(slot), "cursor": {"json": expression(cursor)}} | _stop(
                interface
            )
        if interface.paging:
            if slot[0] == "path":
                interface.values[slot] = "{page}"
            return


def _cursor_slot(interface: Interface, usual: str) -> Slot | None:
    slots = interface.samples[0].slots
    if named := [slot for slot in slots if slot[0] != "header" and squeezed(label_of(slot)) in CURSOR_KEYS]:
        return named[0]
    if not graphql_of(interface.first):
        return ("query", usual) if interface.first.method == "GET" else None
    for slot, text in slots.items():
        for name in re.findall(r"\$(\w+)\s*:", text) if slot[-1] == "query" and isinstance(text, str) else ():
            if squeezed(name) in CURSOR_KEYS:
                return (*slot[:-1], "variables", name)
    return None


def _implied(interface: Interface) -> dict[str, Any]:
    """The browser stopped at the first page, as it does before a "more" button."""
    rows = _rows_path(interface)
    for seen in interface.replies():
        for text, selector in _next_selectors(seen):
            said = squeezed(re.split(r"\.(?!href|url)", selector.get("json", ""))[-1])
            is_next = said in NEXT_URLS or "header" in selector or "next" in selector.get("css", "")
            if is_next and (resolve(seen.url, text) or "").partition("?")[0] == seen.url.partition("?")[0]:
                return {"next": selector}
    if rows is None:
        return {}
    slots = interface.samples[0].slots
    for slot, value in slots.items():
        key, start = squeezed(label_of(slot)), _number(value)
        if slot[0] in ("header", "path") or any(
            _number(s.slots.get(slot)) != start for s in interface.samples
        ):
            continue
        if key in PAGE_KEYS and start in (0, 1):
            return _numbered(interface, slot, start or 0, 1)
        sizes = [_number(v) for s, v in slots.items() if squeezed(label_of(s)) in (*SIZES, "first", "count")]
        step = next(filter(None, sizes), 0) or max(len(_rows(seen, rows)) for seen in interface.replies())
        if key in OFFSET_KEYS and start == 0 and step > 1:
            return _numbered(interface, slot, 0, step)
    return _by_cursor(interface) or _by_echo(interface)


def _by_cursor(interface: Interface) -> dict[str, Any]:
    fields = _fields(interface)
    if cursor := _field(interface, CURSORS):
        key, value = squeezed(last_key(cursor)), fields[cursor]
        slot = _cursor_slot(interface, CURSORS[key])
        # A bare "next" that is null in every sample may as well be a URL.
        is_sure = value or key != "next" or slot in interface.samples[0].slots
        if slot and is_sure and type(value) in (str, int, type(None)) and "/" not in str(value)[:8]:
            return {"param": _param(slot), "cursor": {"json": expression(cursor)}} | _stop(interface)
    link = _field(interface, [name for name in NEXT_URLS if name not in ("more", "nextpage")])
    is_url = link and (last_key(link) != "next" or "links" in link or _field(interface, ["previous"]))
    return {"next": {"json": expression(link)}} if link and is_url and fields[link] is None else {}


def _by_echo(interface: Interface) -> dict[str, Any]:
    """The request names no page, but the reply says which it is, and mostly by the parameter's name."""
    fields, slots = _fields(interface), interface.samples[0].slots
    if interface.first.method != "GET" or not any(
        isinstance(value, Text) for value in interface.values.values()
    ):
        return {}
    if (current := _field(interface, CURRENT)) and fields[current] == 1 and ("query", "page") not in slots:
        return _numbered(interface, ("query", "page"), 1, 1)
    offset, size = _field(interface, ("offset", "skip", "start")), _field(interface, SIZES)
    if offset and size and fields[offset] == 0 and (step := _number(fields[size]) or 0) > 1:
        return _numbered(interface, ("query", last_key(offset)), 0, step)
    return {}


def finish_paging(interface: Interface) -> None:
    """A paged list gets `rows` only where its replies hold nothing else, since all else would be lost."""
    if not interface.paging and interface.replies():
        interface.paging = _implied(interface)
    rows = _rows_path(interface)
    if not interface.paging or rows is None:
        return
    for sample in interface.samples:
        sent = {as_text(value) for value in sample.slots.values()}
        for path, value in sample.seen.leaves.items():
            key = last_key(path)
            is_known = squeezed(key) in _ABOUT_THE_LIST or (as_text(value) in sent and path[-1] == key)
            if path[: len(rows)] != rows and not (is_known or is_passing(key, value, sample.seen.started)):
                return
    interface.rows = rows
