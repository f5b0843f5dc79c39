"""Sets each listing's cards against the total that it declares."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from pageset.model.outline import CARD


class ListTally(NamedTuple):
    list_key: str
    #: One of its pages.
    set_id: str
    declared: int
    shown: int
    #: The keys of the items that it showed.
    items: frozenset[str]

    @property
    def lacks(self) -> int:
        return max(self.declared - self.shown, 0)


def tally_lists(cards: Iterable[Any], is_item: Callable[[Any], bool]) -> Iterator[ListTally]:
    """`cards` come list by list. A list that shows no item, such as a blog's in a shop, is passed over."""
    for list_key, rows in groupby(cards, lambda row: row.list_key):
        found = [row for row in rows if is_item(row)]
        found = [row for row in found if row.zone == CARD] or found
        if own := [row for row in found if row.total is not None]:
            items = frozenset(row.item_key for row in found)
            # One product may have a card for each colour, and a filter may show it under another URL.
            shown = max(len(items), len({row.lead_id for row in own}))
            first = max(own, key=lambda row: row.total)
            yield ListTally(list_key, first.set_id, first.total, shown, items)
