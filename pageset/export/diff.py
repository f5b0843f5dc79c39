"""What differs between two crawls. What either could not get is unknown, never a change."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.export.noise import Visits
from pageset.model.crawl import CrawlRecord
from pageset.model.page_set import COMPLETE, GONE, PRESENT, PageSet
from pageset.runners.counting import count_coverage
from pageset.store import sets
from pageset.store.bulk import chunks
from pageset.store.sets import Keyed


class Change(NamedTuple):
    #: "added", "gone", "changed" or "unknown".
    change: str
    url: str
    key: str
    field: str | None = None
    old: Any = None
    new: Any = None


def _pair_up(old: list[Keyed], new: list[Keyed]) -> dict[str, Keyed]:
    """Each set's counterpart. One that failed or is gone has no key, so the URL has the last word."""
    partners: dict[str, Keyed] = {}
    for fields in (("kind", "key", "context"), ("kind", "key"), ("kind", "canonical_url")):
        waiting: dict[tuple[str, ...], list[Keyed]] = {}
        for each in reversed(old):
            if each.set_id not in partners:
                waiting.setdefault(tuple(getattr(each, name) for name in fields), []).append(each)
        for each in new:
            if each.set_id not in partners and (
                found := waiting.get(tuple(getattr(each, name) for name in fields))
            ):
                partners[each.set_id] = found.pop()
                partners[partners[each.set_id].set_id] = each
    return partners


def _looked_as_far(crawl: CrawlRecord, other: CrawlRecord) -> bool:
    """Whether a crawl was told to take every link that the other was, and got to all that its site names."""
    names = ("follow", "sitemap", "detect", "exclude", "language", "table")
    counted = crawl.state.coverage or {}
    is_short = counted.get("missing") or counted.get("doubts")
    return not is_short and all(
        getattr(crawl.options, name) == getattr(other.options, name) for name in names
    )


def _alone(
    side: list[Keyed],
    other: list[Keyed],
    partners: dict[str, Keyed],
    change: str,
    looked: Callable[[Keyed], bool],
) -> Iterator[Change]:
    """Sets with no counterpart. The other crawl may just not have got as far as their parent's links."""
    in_doubt: set[str] = set()
    cut_short = any(each.status == "queued" for each in other)
    for each in side:
        partner = partners.get(each.set_id)
        if partner is not None:
            if partner.status not in (COMPLETE, GONE) or (
                partner.status == GONE and not partner.parent_set_id
            ):
                in_doubt.add(each.set_id)
        elif each.parent_set_id in in_doubt or cut_short or not looked(each):
            in_doubt.add(each.set_id)
            yield Change("unknown", each.url, each.key)
        elif each.status != GONE:
            yield Change(
                change if each.status in PRESENT or change == "gone" else "unknown", each.url, each.key
            )


def _changed_fields(old: PageSet, new: PageSet, key: str, paged: Collection[str] | None) -> Iterator[Change]:
    visits = Visits(old.fetched_at, new.fetched_at)
    failed = {
        error["interface"]
        for each in (old, new)
        for error in each.errors
        if error["code"] != "several_replies"
    }
    for interface in old.data | new.data:
        before, after = old.data.get(interface), new.data.get(interface)
        # An interface is also missing where the call that names it failed.
        if interface in failed or (failed and (before is None) != (after is None)):
            yield Change("unknown", new.url, key, interface)
        elif paged is None:
            for difference in visits.differences(interface, before, after):
                yield Change("changed", new.url, key, *difference)
        else:
            from pageset.export import items

            if interface in paged:
                before, after = items.as_lists(before, after)
            for change, *where in items.differences(interface, before, after, visits):
                yield Change(change, new.url, key, *where)


def changed_sets(
    connection: sa.Connection, old_id: str, new_id: str, also: Collection[str]
) -> Callable[[PageSet], bool]:
    """Tells whether a set of the newer crawl is new, has gone or has other data, or is at one of the URLs `also`."""
    partners = _pair_up(sets.keyed(connection, old_id), sets.keyed(connection, new_id))

    def is_changed(page_set: PageSet) -> bool:
        partner = partners.get(page_set.job_id)
        if partner is None or partner.status not in PRESENT:
            return page_set.status in PRESENT
        if page_set.status not in PRESENT:
            return page_set.status == GONE
        if page_set.url in also:
            return True
        (before,) = sets.by_id(connection, [partner.set_id])
        if any(each.change == "changed" for each in _changed_fields(before, page_set, "", None)):
            return True
        # What the older crawl failed to get is new to whoever reads the changes.
        return any(
            before.data.get(name) is None for name, value in page_set.data.items() if value is not None
        )

    return is_changed


def diff(
    connection: sa.Connection,
    earlier: CrawlRecord,
    later: CrawlRecord,
    *,
    paged: Collection[str] | None = None,
    fields: bool = True,
) -> Iterator[Change]:
    """With `paged`, the names of the detected interfaces, lists are compared by their items."""
    old, new = sets.keyed(connection, earlier.crawl_id), sets.keyed(connection, later.crawl_id)
    partners, as_far = _pair_up(old, new), _looked_as_far(later, earlier)
    typed, depth = set(earlier.state.typed_seeds or ()), later.depth

    @cache
    def not_opened() -> set[str]:
        urls: set[str] = set()
        count_coverage(connection, later, lambda _reason, url, _remark: urls.add(url))
        return urls

    def was_looked_for(page: Keyed) -> bool:
        if page.parent_set_id is None:
            # Only a sitemap or a catalogue can drop a seed. Any other was just not given again.
            is_listed = later.state.typed_seeds is not None and page.url not in typed
            return as_far and is_listed and set(later.state.typed_seeds or ()) == typed
        return as_far and (depth is None or page.depth <= depth) and page.url not in not_opened()

    yield from _alone(new, old, partners, "added", lambda _: True)
    yield from _alone(old, new, partners, "gone", was_looked_for)
    for some in chunks(((partners[each.set_id], each) for each in new if each.set_id in partners), 100):
        ids = [each.set_id for pair in some for each in pair if fields]
        loaded = {page_set.job_id: page_set for page_set in sets.by_id(connection, ids)}
        for before, after in some:
            if before.status in PRESENT and after.status in PRESENT:
                if fields:
                    yield from _changed_fields(loaded[before.set_id], loaded[after.set_id], after.key, paged)
            elif before.status in PRESENT and after.status == GONE:
                yield Change("gone", before.url, before.key)
            elif before.status == GONE and after.status in PRESENT:
                yield Change("added", after.url, after.key)
            elif not (before.status == after.status and after.status in (GONE, "skipped")):
                yield Change("unknown", after.url, after.key)
