"""An interface's `paging`: from the further pages that the browser asked for, else left to detection's pager."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from pageset.discover.listing import (
    CURRENT,
    CURSORS,
    HEADER,
    LAST,
    MORE,
    NEXT_URLS,
    PAGE_COUNTS,
    ROW_COUNTS,
    SIZES,
    Listing,
    likelihood,
    lists_in,
    whole,
)
from pageset.discover.paging import call_of, rules_of
from pageset.heuristics.json_walk import expression, last_key, value_at
from pageset.heuristics.parts import Slot, fingerprint, label_of
from pageset.heuristics.patterns import path_steps
from pageset.heuristics.tokens import is_passing
from pageset.heuristics.volatile import ENVELOPE
from pageset.heuristics.words import OFFSET_KEYS, PAGE_KEYS, squeezed
from pageset.learn.grouping import differing, telling
from pageset.learn.model import Interface, Sample
from pageset.learn.origins import element_selector
from pageset.model.identity import canonical
from pageset.model.jsontext import JsonPath, as_text
from pageset.model.paging_state import PagingRule
from pageset.model.traffic import Seen
from pageset.model.urls import resolve

_ABOUT_THE_LIST = {
    *(*CURRENT, *CURSORS, *LAST, *MORE, *NEXT_URLS, *PAGE_COUNTS, *ROW_COUNTS, *SIZES, *ENVELOPE),
    *(*OFFSET_KEYS, "prev", "previous", "self", "startcursor", "haspreviouspage"),
}
_LONG, _ENDLESS_LIMIT = 20, 50


def _rows_path(interface: Interface) -> JsonPath | None:
    """The list that is paged: it changes from page to page, or is the likeliest."""
    ranked = []
    for sample in interface.samples:
        for path, rows, is_marked in lists_in(sample.seen.data):
            changes = any(_rows(later.seen, path) != rows for later in sample.later)
            ranked.append(((changes, likelihood(path, rows, is_marked)), path))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _rows(seen: Seen, path: JsonPath) -> list[Any]:
    return value_at(seen.data, path) or []


def _listings(interface: Interface) -> list[tuple[Seen, Listing]]:
    path = _rows_path(interface)
    return [(seen, Listing(seen.data, seen.reply.header_pairs, path)) for seen in interface.replies()]


def _selector(place: JsonPath) -> dict[str, str]:
    return {"header": str(place[1])} if place[:1] == (HEADER,) else {"json": expression(place)}


def _next_selectors(seen: Seen, page_url: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each URL that a reply names, with its selector."""
    if link := Listing(None, seen.reply.header_pairs).link:
        yield link, {"header": "link"}
    for path, value in seen.leaves.items():
        if isinstance(value, str) and set(value) & set("/?") and all(isinstance(step, str) for step in path):
            yield value, {"json": expression(path)}
    own = "".join(path_steps(page_url)[-1:])
    for node in seen.reply.tree.css("*") if seen.data is None else ():
        for attribute, text in node.attributes.items():
            if text and set(text) & set("/?") and (css := element_selector(seen.reply, node, attribute, own)):
                yield text, {"css": f"{css}::attr({attribute})"}


def _link_to(before: Sample, after: Sample) -> list[Any]:
    target = canonical(after.seen.url, call=True)
    found = _next_selectors(before.seen, before.load.url) if after.seen.method == "GET" else ()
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
    for _, listing in _listings(interface):
        if flag := listing.flag():
            return {"until": {"not": _selector(flag[0])} if flag[2] else _selector(flag[0])}
    return {}


def _numbered(interface: Interface, rule: PagingRule, *, is_sent: bool) -> dict[str, Any]:
    """`is_sent` says that the first call holds the parameter."""
    start, step = rule.start, rule.step
    paging: dict[str, Any] = {"param": rule.param} | ({} if is_sent else {"start": start})
    if step > 1:
        paging["step"] = step
    listings = [listing for _, listing in _listings(interface)]
    size = max((len(listing.rows or ()) for listing in listings), default=0)
    pages, total = (
        max(filter(None, (one.numbered(names) for one in listings)), key=lambda found: found[1], default=None)
        for names in (PAGE_COUNTS, ROW_COUNTS)
    )
    # Counted from 0, a "last page" may be a count or an index.
    if (
        pages
        and step == 1
        and (start == 1 or (start == 0 and not re.match("last|max", squeezed(last_key(pages[0])))))
    ):
        return paging | {"pages": _selector(pages[0])}
    if total and start < 2 and size and total[1] > size:
        return paging | {"total": _selector(total[0])} | ({} if step > 1 else {"size": size})
    if stop := _stop(interface):
        return paging | stop
    if _rows_path(interface) is None:
        return paging | {"until": {"not": {"regex": r">\s*[^<\s]"}}} if interface.first.data is None else {}
    if total and start < 2 and step > 1:
        return paging | {"total": _selector(total[0])}
    is_full = step > 1 or any(sample.later for sample in interface.samples) or size == rule.size
    return paging | ({"size": size} if is_full and size else {})


def with_an_end(interface: Interface) -> dict[str, Any]:
    """The paging for a recipe that keeps whole replies, and so cannot count their rows."""
    paging, rows = dict(interface.paging), _rows_path(interface)
    if rows is None or paging.keys() & {"auto", "next", "cursor", "pages", "total", "until", "limit"}:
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
        if key in PAGE_KEYS:
            # The buttons of a pager may be clicked in any order.
            chains = [sorted(chain, key=lambda one: whole(one.slots.get(slot)) or 0) for chain in chains]
        numbers = [[whole(sample.slots.get(slot)) for sample in chain] for chain in chains]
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
            rule = PagingRule("offset" if step > 1 else "number", _param(slot), second - step, step)
            is_sent = slot in interface.samples[0].slots and slot[0] != "path"
            interface.paging = _numbered(interface, rule, is_sent=is_sent)
            interface.paging = interface.paging or {"param": _param(slot), "limit": max(lengths)}
        elif cursor and slot[0] != "path":
            _join(interface, _chains(interface, varying))
            interface.paging = {"param": _param(slot), "cursor": {"json": expression(cursor)}} | _stop(
                interface
            )
        if interface.paging:
            if slot[0] == "path":
                interface.values[slot] = "{page}"
            return


def _may_go_on(interface: Interface) -> bool:
    """Whether the pager would take a reply for a page of a list. The browser may stop before a "more" button."""
    for seen, listing in _listings(interface):
        is_last = listing.rows is not None and any(
            listing.fields.get(name, ((), ""))[1] is None for name in NEXT_URLS
        )
        rules = (found.rule for found in rules_of(call_of(seen), seen.reply, listing))
        if is_last or any(rule.style == "next" or listing.rows is not None for rule in rules):
            return True
    return False


def _is_endless(interface: Interface) -> bool:
    """Whether it went on for as long as it was asked, on every page, and never said how long it is."""
    is_cut = all(sample.load.is_cut and len(sample.later) >= _LONG for sample in interface.samples)
    return is_cut and not interface.paging.keys() & {"pages", "total"}


def finish_paging(interface: Interface) -> None:
    """A paged list gets `rows` only where its replies hold nothing else, since all else would be lost."""
    if not interface.paging and _may_go_on(interface):
        interface.paging = {"auto": True}
    if _is_endless(interface):
        interface.paging["limit"] = _ENDLESS_LIMIT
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
