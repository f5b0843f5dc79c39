"""Sets the items that a crawl got against what its site says that it has."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageset.layouts.tallies import ListTally

WHOLE, SHORT, UNKNOWN = "whole", "short", "unknown"
LISTINGS, CARDS, SITEMAP, CATALOGUE = "listings", "cards", "sitemap", "catalogue"
# A witness that knows fewer of the items than this says little of the rest.
_SHARE_VOUCHED = 0.8


@dataclass(slots=True)
class Coverage:
    """`items` of `expected`: 220 of 240 if a listing declares 240 and one of its pages was not to be had."""

    items: int = 0
    #: How many items each witness knows of.
    witnesses: dict[str, int] = field(default_factory=dict)
    not_opened: Counter[str] = field(default_factory=Counter)
    #: The items that something names and the crawl lacks, and those that listings declare and nothing names.
    unfetched: int = 0
    unnamed: int = 0
    #: How many of both are missing only by a limit that the user chose.
    by_limit: int = 0
    #: The items and listings that are partial or failed.
    lacking: int = 0
    #: Why the witnesses cannot vouch for the whole site.
    doubts: list[str] = field(default_factory=list)

    @property
    def missing(self) -> int:
        return self.unfetched + self.unnamed

    @property
    def verdict(self) -> str:
        if self.missing:
            return SHORT
        declared = max((count for name, count in self.witnesses.items() if name != CARDS), default=0)
        return (
            WHOLE if self.items and declared >= _SHARE_VOUCHED * self.items and not self.doubts else UNKNOWN
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "items": self.items,
            "witnesses": self.witnesses,
            "notOpened": dict(sorted(self.not_opened.items(), key=lambda each: (-each[1], each[0]))),
            "missing": self.missing,
            "missingByLimit": self.by_limit,
            "lacking": self.lacking,
            "doubts": self.doubts,
        }


def gaps_in(lists: Sequence[ListTally], named: int, below: Collection[tuple[str, str]]) -> dict[str, int]:
    """How many items each short list declares that nothing names. `named` is the number of those that are named.

    Lists overlap, so an item that one hides may have come by another. `below` pairs a list with those in it.
    """
    largest = max(lists, key=lambda tally: tally.declared, default=None)
    if largest is None or largest.declared == named:
        return {}
    found: dict[str, int] = {}
    chosen: list[ListTally] = []
    for tally in sorted(lists, key=lambda tally: (-tally.lacks, -tally.declared, tally.list_key)):
        if not tally.lacks:
            break
        if any((each.list_key, tally.list_key) in below or each.items & tally.items for each in chosen):
            continue
        apart = (
            each.items
            for each in lists
            if each.items.isdisjoint(tally.items) and (tally.list_key, each.list_key) not in below
        )
        # These may be the ones that it hides.
        unplaced = max(named - len(tally.items.union(*apart)), 0)
        gap = (
            min(tally.lacks, max(tally.declared - named, 0))
            if tally.declared >= named
            else tally.lacks - unplaced
        )
        chosen.append(tally)
        if gap > 0:
            found[tally.list_key] = gap
    return found
