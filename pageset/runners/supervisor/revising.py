"""What other pages tell of a page that it did not say itself. Above all, which item it is a part of."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.heuristics.shapes import query_id
from pageset.layouts import survey as kinds
from pageset.layouts.grouping import is_variant
from pageset.layouts.survey import Surveyor
from pageset.model import outline as zones
from pageset.store import leads, outlines
from pageset.store.leads import Row


class Revised(NamedTuple):
    """The columns of an outline that may change."""

    identity: str
    is_foreign: bool
    list_key: str
    total: int | None
    sells: int


def revised(page: Any, lead: Row | None, kind: str | None, parent: Any, surveyor: Surveyor) -> Revised:
    """By the link that led to it, which waited in a group of that `kind` and stood on the page `parent`."""
    survey = surveyor.survey
    is_below = kind in (kinds.PART, kinds.ASIDE, kinds.DUPLICATE) or (
        kind in kinds.VIEW_KINDS and not (page.lists or page.sells)
    )
    is_unlisted = lead is not None and is_below and not lead.witnesses & ~leads.IN_LIST
    # The menu's link to the home page may have another URL, and a featured product does not make that page one.
    is_in_menu = lead is not None and lead.zone == zones.FRAME and not lead.witnesses
    is_home = is_in_menu and parent is not None and parent.is_entrance and parent.title == page.title
    is_parents = (
        parent is not None
        and is_unlisted
        and (
            is_variant(page.title, parent.title)
            or (kind == kinds.PART and page.sells < zones.SELLS and page.shape != parent.shape)
        )
    )
    # A page's `lang` is often wrong, so it must also show that it is a translation.
    may_differ = page.is_translated and page.language and all(survey.languages or [""])
    list_key = lead.list_key if lead else None
    return Revised(
        parent.identity if parent and is_parents else page.identity,
        page.is_foreign
        or bool(may_differ and page.language not in survey.languages and not surveyor.takes_all),
        list_key or page.list_key,
        # A view adds its cards to the list that it filters, and its own total says nothing of that list.
        None if list_key and kind in kinds.VIEW_KINDS else page.total,
        0 if is_home else page.sells,
    )


def _below_items(connection: sa.Connection, crawl_id: str) -> Iterator[dict[str, str]]:
    """The pages that nothing lists, and that repeat the title of an item whose URL they lie below."""
    unlisted = defaultdict(list)
    for page in outlines.selling(connection, crawl_id, is_listed=False):
        unlisted[page.title, page.url.rstrip("/").rpartition("/")[0]].append(page.set_id)
    for item in outlines.selling(connection, crawl_id, is_listed=True) if unlisted else ():
        below = unlisted.pop((item.title, item.url.removesuffix(".html").rstrip("/")), ())
        yield from ({"id": set_id, "identity": item.identity} for set_id in below)


def join_parts(connection: sa.Connection, crawl_id: str) -> None:
    """Once all pages are in: one that has an item's id and title is a part of it, such as its reviews."""
    pages = outlines.selling_by_query(connection, crawl_id)
    items = {query_id(page.url): page for page in sorted(pages, key=lambda page: -len(page.title))}
    parts = [
        {"id": page.set_id, "identity": item.identity}
        for page in pages
        if (item := items[query_id(page.url)]).shape != page.shape and is_variant(page.title, item.title)
    ]
    parts += _below_items(connection, crawl_id)
    leads.change_outlines(connection, [*parts, *outlines.further_pages(connection, crawl_id)])
    outlines.join_namesakes(connection, crawl_id)
