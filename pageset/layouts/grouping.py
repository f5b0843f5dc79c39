"""Tells which kind of group a link waits in, from the page that names it."""

import re
from typing import NamedTuple

from pageset.heuristics.lists import is_part_of, is_view_of, list_shape, names_reviews
from pageset.layouts import survey as kinds
from pageset.model import outline as zones
from pageset.model.outline import Lead

_MORE_REVIEWS = re.compile(r"[?&]\w+=[^&]*review.*&page=\d")


class Source(NamedTuple):
    """The page that names a link."""

    url: str
    is_seed: bool = False
    is_item: bool = False
    #: The kind of view that it is, if it is one.
    view: str | None = None
    #: It has cards, and some that no page before it had.
    has_cards: bool = False
    has_new_cards: bool = False
    #: A page before it said the same.
    is_copy: bool = False
    #: It declares fewer items than another listing does.
    is_lesser: bool = False


def is_view(link: Lead, source: Source) -> bool:
    return link.zone != zones.CARD and is_view_of(link.url, source.url, from_view=source.view is not None)


def kind_of(link: Lead, source: Source) -> str:
    """On a category, `?sort=price` is a VIEW and `?page=2` is NEXT. On a product, `?page=2` is a PART of it."""
    is_pager, narrows = link.zone == zones.PAGER, is_view(link, source)
    if source.is_seed and not (narrows or is_pager):
        return kinds.SEED
    if link.zone != zones.CARD and names_reviews(link.url):
        return kinds.PART
    if source.is_item:
        # Plain links to its like are its variants more often than not.
        is_like = link.zone in (zones.LIST, zones.BODY) and _is_beside(link.url, source.url)
        is_below = is_part_of(link.url, source.url) or _MORE_REVIEWS.search(link.url)
        return kinds.PART if narrows or is_pager or is_like or is_below else kinds.ASIDE
    if source.view and not source.has_new_cards and (narrows or is_pager):
        return kinds.SUBVIEW
    if is_pager and source.has_cards and not source.is_copy:
        return source.view or (kinds.LESSER if source.is_lesser else kinds.NEXT)
    return kinds.VIEW if narrows else kinds.CHILD if is_part_of(link.url, source.url) else kinds.PAGE


def _is_beside(url: str, other: str) -> bool:
    folders = (each.partition("?")[0].rstrip("/").rpartition("/")[0] for each in (url, other))
    return list_shape(url) == list_shape(other) or ("?" not in url and len(set(folders)) == 1)


def is_variant(title: str, parent_title: str) -> bool:
    """A page called "Kettle (red)" shows a variant of "Kettle", and one called "Kettle Descaler" does not."""
    rest = title.removeprefix(parent_title).strip()
    return bool(parent_title) and title.startswith(parent_title) and not rest[:1].isalnum()
