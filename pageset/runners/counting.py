"""Counts a stored crawl's coverage, and lists what lies behind each figure."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from pageset.heuristics.lists import first_page_of, list_shape
from pageset.layouts import coverage as names
from pageset.layouts.coverage import Coverage, gaps_in
from pageset.layouts.survey import REASONS, Group, Survey
from pageset.layouts.tallies import tally_lists
from pageset.model import outline as reasons
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import UsageError
from pageset.model.job import CHOICES
from pageset.model.page_set import FAILED, GONE, PRESENT, QUEUED, SKIPPED
from pageset.store import leads, outlines, tallies

MISSING = "missing"
_WITNESSES = {
    names.CARDS: leads.ON_CARD | leads.IN_LIST,
    names.SITEMAP: leads.IN_SITEMAP,
    names.CATALOGUE: leads.IN_CATALOGUE,
}
_LIMITS = (reasons.TOO_DEEP, reasons.OVER_LIMIT, reasons.EXCLUDED)
_SKIPS = {"robots": reasons.FORBIDDEN, "login_page": reasons.LOGIN, "http_401": reasons.LOGIN}
_SKIPS |= {"doubtful_link": reasons.LOGIN, "action": reasons.ACTIONS}
# A shape's unopened links are taken for items if this share of its pages are.
_PURE = 0.9

#: Gets a reason or MISSING, a URL, and a remark on it.
Listener = Callable[[str, str, str], None]


def _errors(row: Any) -> list[dict[str, str]]:
    return list(json.loads(row.errors or "[]"))


class _Count:
    def __init__(self, connection: sa.Connection, crawl: CrawlRecord, tell: Listener) -> None:
        self._connection, self._crawl, self._tell = connection, crawl, tell
        self._groups: dict[str | None, Group] = {
            f"{survey_id}.{place}": group
            for survey_id, stored in leads.load_surveys(connection, crawl.crawl_id).items()
            for place, group in enumerate(Survey.restored(stored).groups)
        }
        shapes = outlines.items_by_shape(connection, crawl.crawl_id)
        self._items = {shape for shape, (_, items, _) in shapes.items() if items}
        self._pure = {shape for shape, (pages, items, _) in shapes.items() if items >= _PURE * pages}
        self._listings = {shape for shape, (*_, listings) in shapes.items() if listings}
        self._is_cut = leads.has_queued(connection, crawl.crawl_id)
        self._named: Counter[str] = Counter()
        #: The listings that were not to be had or were not opened, and how many items their links declare.
        self._unread: list[tuple[str, int, str]] = []
        self.coverage = Coverage(outlines.count_items(connection, crawl.crawl_id))

    def _shape(self, row: Any) -> str:
        return self._groups[row.batch].shape if row.batch else ""

    def _reason(self, row: Any) -> str | None:
        """Why a link was not opened; None if it was."""
        if row.status == SKIPPED:
            return _SKIPS.get(_errors(row)[0]["code"] if _errors(row) else "", "ignored by a handler")
        if row.status not in (None, QUEUED):
            return None
        if row.batch is None:
            return str(row.state)
        reason = REASONS[self._groups[row.batch].kind]
        if (
            row.status is None
            and reason != reasons.BARREN
            and not (self._is_cut and row.zone == reasons.PAGER)
        ):
            return reason
        return (
            reasons.TOO_DEEP if row.state == leads.BEYOND else reasons.OVER_LIMIT if self._is_cut else reason
        )

    def _is_missing_item(self, row: Any, reason: str | None) -> bool:
        """A dead link is accounted for, and so is one that led to something else."""
        if row.status in (*PRESENT, GONE) or not row.witnesses:
            return False
        is_sure = row.witnesses & leads.ON_CARD or self._shape(row) in self._pure or reason is None
        return bool(row.witnesses & leads.IN_CATALOGUE or (self._shape(row) in self._items and is_sure))

    def _is_unread_listing(self, row: Any, reason: str | None) -> bool:
        shape = self._shape(row)
        is_dead_item = row.status == GONE and shape in self._items and not row.label_count
        is_unread = row.status not in PRESENT and reason in (None, *_LIMITS, reasons.FORBIDDEN)
        return (
            shape in self._listings
            and is_unread
            and not is_dead_item
            and REASONS[self._groups[row.batch].kind] == reasons.BARREN
        )

    def _take(self, rows: Sequence[Any]) -> None:
        """`rows` are the leads that may be one item's."""
        coverage = self.coverage
        got = [row for row in rows if row.is_item and row.status in PRESENT and not row.is_foreign]
        things: dict[str, int] = {}
        for row in rows:
            reason = self._reason(row)
            if reason:
                coverage.not_opened[reason] += 1
                self._tell(reason, row.url, "")
            thing = row.identity if row in got else None
            if thing is None and reason and (got or things):
                thing = got[0].identity if got else next(iter(things))
            elif thing is None and self._is_missing_item(row, reason):
                thing = row.url
                coverage.unfetched += 1
                coverage.by_limit += reason in _LIMITS
                self._tell(MISSING, row.url, reason or _errors(row)[0]["message"])
            elif thing is None and self._is_unread_listing(row, reason):
                self._unread.append((row.url, row.label_count or 0, reason or row.status))
            if thing:
                things[thing] = things.get(thing, 0) | row.witnesses
        for name, bits in _WITNESSES.items():
            self._named[name] += sum(bool(witnesses & bits) for witnesses in things.values())

    def _count_lists(self) -> None:
        coverage, crawl_id = self.coverage, self._crawl.crawl_id
        cards = leads.cards_of_lists(self._connection, crawl_id)
        lists = list(
            tally_lists(
                cards, lambda card: card.state != leads.GOT_LISTING and self._shape(card) in self._items
            )
        )
        urls = outlines.urls_of(self._connection, [tally.set_id for tally in lists])
        firsts = {tally.list_key: first_page_of(urls[tally.set_id]).rstrip("/") for tally in lists}
        short = [tally.list_key for tally in lists if tally.lacks]
        below = {
            (key, other) for key in short for other in firsts if firsts[other].startswith(firsts[key] + "/")
        }
        named = coverage.items + coverage.unfetched
        gaps = gaps_in(lists, named, below)
        for tally in (tally for tally in lists if tally.list_key in gaps):
            self._tell(
                MISSING, urls[tally.set_id], f"it declares {tally.declared:,}, and {tally.shown:,} were shown"
            )
        coverage.unnamed = sum(gaps.values())
        largest = max((tally.declared for tally in lists), default=0)
        shown = len(frozenset[str]().union(*(tally.items for tally in lists)))
        # One witness may know the whole site: then a listing that is lost hides nothing.
        totals = (self._named[names.SITEMAP], self._named[names.CATALOGUE], largest * (len(lists) > 1))
        if max(totals) < max(named, 1):
            # The items that no list showed may be theirs.
            declared = sum(count for _, count, _ in self._unread)
            coverage.unnamed += max(declared - (max(named - shown, 0) if lists else 0), 0)
            for url, count, why in self._unread:
                self._tell(MISSING, url, f"a listing{f' of {count:,}' * bool(count)}: {why}")
            if self._unread:
                coverage.doubts.append(
                    f"{len(self._unread):,} of its listings were not read, such as {self._unread[0][0]}"
                )
        if lists:
            hidden = sum(tally.lacks for tally in lists if tally.list_key not in gaps)
            coverage.witnesses[names.LISTINGS] = max(largest, min(shown + hidden, named) + coverage.unnamed)

    def _count_lacking(self) -> None:
        """Other pages do not count, such as an account's. Without a survey there is no telling which those are."""
        table = self._crawl.options.table
        for row in outlines.lacking(self._connection, self._crawl.crawl_id):
            if row.status == FAILED:
                is_needed = row.parent_set_id is None or list_shape(row.url) in self._items | self._listings
                is_needed |= not self._items
            else:
                is_needed = row.counted is not False if row.role != reasons.LISTING else True
                # The calls for a product's options bring nothing to its reviews.
                is_needed &= table != "reviews" or {each["interface"] for each in _errors(row)} != {CHOICES}
            self.coverage.lacking += is_needed or not row.surveyed

    def count(self) -> Coverage:
        coverage, crawl = self.coverage, self._crawl
        rows: Iterator[Any] = outlines.outcomes(self._connection, crawl.crawl_id)
        for _, alike in groupby(rows, lambda row: row.item_key or row.lead_id):
            self._take(sorted(alike, key=lambda row: (row.status is None, row.url)))
        if crawl.depth and not self._groups:
            for url in tallies.pages_beyond(self._connection, crawl.crawl_id, crawl.depth):
                coverage.not_opened[reasons.TOO_DEEP] += 1
                self._tell(reasons.TOO_DEEP, url, "")
        self._count_lists()
        # Two URLs of one item may look nothing alike, and have then been counted twice.
        most = coverage.items + coverage.unfetched
        coverage.witnesses |= {name: min(self._named[name], most) for name in _WITNESSES if self._named[name]}
        self._count_lacking()
        if any(coverage.not_opened[limit] for limit in _LIMITS):
            coverage.by_limit += coverage.unnamed
        coverage.doubts += [f"{url} could not be read" for url in crawl.state.unread_sitemaps]
        return coverage


def count_coverage(
    connection: sa.Connection, crawl: CrawlRecord, tell: Listener = lambda *_: None
) -> Coverage:
    return _Count(connection, crawl, tell).count()


def listed_urls(connection: sa.Connection, crawl: CrawlRecord, wanted: str) -> list[tuple[str, str]]:
    """The URLs that are missing, or were not opened for a reason, each with a remark. A part of a reason will do."""
    found: dict[str, list[tuple[str, str]]] = {}

    def keep(reason: str, url: str, remark: str) -> None:
        if wanted.lower() in reason.lower():
            found.setdefault(reason, []).append((url, remark))

    known = [MISSING, *count_coverage(connection, crawl, keep).not_opened]
    if len(found) > 1 or not (found or wanted in (MISSING, *reasons.REASONS)):
        raise UsageError(f"{wanted!r} names no one reason; this crawl has: {', '.join(known)}")
    return sorted(next(iter(found.values()), []))
