"""What a crawl's outlines add up to: for its layouts' roles, and for its coverage."""

from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.layout import BROWSER
from pageset.model.outline import BY_SITE, CARD, ITEM, LIST, LISTING, SELLS
from pageset.model.page_set import FAILED, PARTIAL, PRESENT
from pageset.store.bulk import select_in, update_sets
from pageset.store.leads import GOT_ITEM, GOT_OTHER, IN_LIST, IN_SITEMAP, ON_CARD
from pageset.store.schema import aliases, jobs, leads, links, outlines, page_sets

_sets, _outlines = page_sets.c, outlines.c
_OUTLINED = page_sets.join(outlines, _outlines.set_id == _sets.set_id)
_SAME_PAGE_FROM = 3


def _own(crawl_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(_outlines.crawl_id == crawl_id, _sets.status.in_(PRESENT), ~_outlines.is_foreign)


def _count(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.count(sa.case((condition, 1)))


def of_layouts(connection: sa.Connection, crawl_id: str) -> list[Any]:
    """For each layout and URL shape, how many pages show each sign."""
    signs = (_sets.ran == BROWSER, _outlines.sells == SELLS, _outlines.sells > 0, _outlines.lists)
    query = sa.select(_sets.layout, _outlines.shape, sa.func.count(), *map(_count, signs))
    query = query.add_columns(sa.func.count(_outlines.total), sa.func.count(_outlines.identity.distinct()))
    query = query.add_columns(_count(leads.c.witnesses == 0))
    query = query.select_from(_OUTLINED.outerjoin(leads, leads.c.lead_id == _sets.set_id))
    query = query.where(_own(crawl_id), _sets.layout.is_not(None))
    return list(connection.execute(query.group_by(_sets.layout, _outlines.shape)))


def cards_between_layouts(connection: sa.Connection, crawl_id: str) -> dict[tuple[str, str], int]:
    targets = page_sets.alias("targets")
    query = sa.select(_sets.layout, targets.c.layout, sa.func.count(targets.c.set_id.distinct()))
    query = query.select_from(page_sets).join(links, links.c.from_set_id == _sets.set_id)
    query = query.join(targets, targets.c.set_id == links.c.to_set_id)
    # A card counts even if its page was not to be had, and so has no layout.
    is_listed = (links.c.zone == CARD) | ((links.c.zone == LIST) & targets.c.layout.is_not(None))
    query = query.where(_sets.crawl_id == crawl_id, is_listed)
    return {
        (row[0], row[1] or ""): row[2]
        for row in connection.execute(query.group_by(_sets.layout, targets.c.layout))
    }


def set_roles(connection: sa.Connection, crawl_id: str, roles: Mapping[str, tuple[str, bool | None]]) -> None:
    """`roles` has each layout's role, and whether its pages are counted as the site's items."""
    own = page_sets.update().where(_sets.crawl_id == crawl_id)
    by_layout = sa.case({name: role for name, (role, _) in roles.items()}, value=_sets.layout)
    counted = [name for name, (_, is_counted) in roles.items() if is_counted]
    left_out = [name for name, (_, is_counted) in roles.items() if is_counted is False]
    is_foreign = sa.exists().where(_outlines.set_id == _sets.set_id, _outlines.is_foreign)
    # Only a survey sees enough of a site to know that a page which is no listing is no item either.
    is_sure = sa.or_(sa.func.coalesce(_sets.surveyed, sa.false()), by_layout == LISTING)
    verdict = sa.case(
        (is_foreign, sa.false()),
        (_sets.layout.in_(counted), sa.true()),
        (_sets.layout.in_(left_out) & is_sure, sa.false()),
    )
    connection.execute(own.where(_sets.layout.in_(roles)).values(role=by_layout, counted=verdict))


def is_item(connection: sa.Connection, crawl_id: str) -> sa.ColumnElement[bool]:
    """Before a run has ended, each page has only its own word for its role."""
    is_judged = connection.scalar(sa.select(sa.exists().where(_sets.crawl_id == crawl_id, _sets.counted)))
    return sa.func.coalesce(_sets.counted if is_judged else _sets.role == ITEM, sa.false())


def items_by_shape(connection: sa.Connection, crawl_id: str) -> dict[str, tuple[int, int, int]]:
    """For each URL shape: its pages, the items among them, and the listings."""
    counts = (sa.func.count(), _count(is_item(connection, crawl_id)), _count(_sets.role == LISTING))
    query = sa.select(_outlines.shape, *counts).select_from(_OUTLINED).where(_own(crawl_id))
    return {row[0]: (row[1], row[2], row[3]) for row in connection.execute(query.group_by(_outlines.shape))}


def count_items(connection: sa.Connection, crawl_id: str) -> int:
    query = sa.select(sa.func.count(_outlines.identity.distinct())).select_from(_OUTLINED)
    return connection.scalar(query.where(_own(crawl_id), is_item(connection, crawl_id))) or 0


def selling_by_query(connection: sa.Connection, crawl_id: str) -> list[Any]:
    """The pages that sell and have their id in the query."""
    query = sa.select(_sets.set_id, _sets.url, _outlines.title, _outlines.identity, _outlines.shape)
    query = query.select_from(_OUTLINED)
    query = query.where(_own(crawl_id), _outlines.sells > 0, _outlines.shape.endswith("={id}"))
    return list(connection.execute(query.order_by(_sets.url)))


def selling(connection: sa.Connection, crawl_id: str, *, is_listed: bool) -> Iterator[Any]:
    """The pages that sell and that a card, the sitemap or the catalogue names, or else those that none names."""
    is_named = leads.c.witnesses.not_in((0, IN_LIST))
    query = sa.select(_sets.set_id, _sets.url, _outlines.title, _outlines.identity)
    query = query.select_from(_OUTLINED.join(leads, leads.c.lead_id == _sets.set_id))
    query = query.where(_own(crawl_id), _outlines.sells > 0, is_named if is_listed else ~is_named)
    with connection.execute(query, execution_options={"yield_per": 2000}) as rows:
        yield from rows


def further_pages(connection: sa.Connection, crawl_id: str) -> list[dict[str, str]]:
    """The pages that are no items themselves and have an item's key and title, each with that item's identity."""
    own, items, item_leads = leads.c, outlines.alias("items"), leads.alias("item_leads")
    query = sa.select(own.lead_id, sa.func.min(items.c.identity)).select_from(leads)
    query = query.join(outlines, _outlines.set_id == own.lead_id)
    query = query.join(item_leads, item_leads.c.item_key == own.item_key)
    query = query.join(items, items.c.set_id == item_leads.c.lead_id).where(
        own.crawl_id == crawl_id, own.state == GOT_OTHER, item_leads.c.state == GOT_ITEM
    )
    query = query.where(
        items.c.title == _outlines.title, _outlines.title != "", own.witnesses.in_((0, IN_LIST))
    )
    return [{"id": row[0], "identity": row[1]} for row in connection.execute(query.group_by(own.lead_id))]


def join_namesakes(connection: sa.Connection, crawl_id: str) -> None:
    """Make one item of two pages with one title, if only cards name the one and only the sitemap the other.

    So it is where cards lead to a product's first variant. A stale sitemap lacks products too, but those have no
    such twins, so most of the products that it lacks must have one.
    """
    on_card, in_sitemap = (sa.func.max(leads.c.witnesses.op("&")(bit)) > 0 for bit in (ON_CARD, IN_SITEMAP))
    side = sa.case((on_card & ~in_sitemap, ON_CARD), (in_sitemap & ~on_card, IN_SITEMAP)).label("side")
    query = sa.select(_outlines.identity, sa.func.min(_outlines.title).label("title"), side)
    query = query.select_from(_OUTLINED.join(leads, leads.c.lead_id == _sets.set_id))
    items = query.where(_own(crawl_id), _outlines.sells > 0).group_by(_outlines.identity).subquery().c
    old, new = (sa.func.min(sa.case((items.side == bit, items.identity))) for bit in (ON_CARD, IN_SITEMAP))
    twins = sa.select(old.label("old"), new.label("new")).where(items.title != "").group_by(items.title)
    twins = twins.having(sa.func.count() == 2, old.is_not(None), new.is_not(None))
    pairs = [dict(each) for each in connection.execute(twins).mappings()]
    if pairs and 2 * len(pairs) > (connection.scalar(sa.select(_count(items.side == ON_CARD))) or 0):
        same = outlines.update().where(
            _outlines.crawl_id == crawl_id, _outlines.identity == sa.bindparam("old")
        )
        connection.execute(same.values(identity=sa.bindparam("new")), pairs)


def languages(connection: sa.Connection, crawl_id: str) -> set[str]:
    query = sa.select(_outlines.language).where(_outlines.crawl_id == crawl_id, ~_outlines.is_foreign)
    return {code for code in connection.scalars(query.distinct()) if code}


def outcomes(connection: sa.Connection, crawl_id: str) -> Iterator[Any]:
    """Every lead with what came of it. Those that may be one item's come together."""
    query = sa.select(leads, _sets.status, _sets.role, _sets.errors, _outlines.identity, _outlines.is_foreign)
    query = query.add_columns(is_item(connection, crawl_id).label("is_item")).select_from(leads)
    query = query.outerjoin(aliases, aliases.c.alias_id == leads.c.lead_id)
    query = query.outerjoin(page_sets, _sets.set_id == sa.func.coalesce(aliases.c.set_id, leads.c.lead_id))
    query = query.outerjoin(outlines, _outlines.set_id == _sets.set_id).where(leads.c.crawl_id == crawl_id)
    with connection.execute(query.order_by(leads.c.item_key), execution_options={"yield_per": 2000}) as rows:
        yield from rows


def lacking(connection: sa.Connection, crawl_id: str) -> list[Any]:
    """The sets that are partial or failed, with what tells whether a table needs them."""
    query = sa.select(_sets.url, _sets.status, _sets.role, _sets.counted, _sets.surveyed, _sets.parent_set_id)
    query = query.add_columns(_sets.errors).where(
        _sets.crawl_id == crawl_id, _sets.status.in_((PARTIAL, FAILED))
    )
    return list(connection.execute(query))


def urls_of(connection: sa.Connection, set_ids: list[str]) -> dict[str, str]:
    return dict(select_in(connection, sa.select(_sets.set_id, _sets.url), _sets.set_id, set_ids))


def fail_same_pages(connection: sa.Connection, crawl_id: str) -> list[tuple[str, int]]:
    """Where several seeds or listed links all showed one wall, none of them was got. Gives each wall and its count."""
    merged = sa.select(sa.func.count()).where(
        aliases.c.set_id == _sets.set_id, _sets.parent_set_id.is_not(None)
    )
    query = sa.select(_outlines.wall, _sets.set_id, _sets.url, _sets.final_url, merged.scalar_subquery())
    query = query.select_from(_OUTLINED).where(
        _outlines.crawl_id == crawl_id, _outlines.wall.is_not(None), _sets.named_by != BY_SITE
    )
    # A pager may lead past its list's end, to empty pages under the list's own title.
    lists = outlines.alias("lists").c
    titles = sa.select(lists.list_key + lists.title).where(lists.crawl_id == crawl_id, lists.lists)
    query = query.where((_outlines.list_key + _outlines.title).not_in(titles))
    walls: dict[str, list[Any]] = {}
    for row in connection.execute(query):
        walls.setdefault(row.wall, []).append(row)
    found = []
    for rows in walls.values():
        if (count := sum(max(row[-1], 1) for row in rows)) < _SAME_PAGE_FROM:
            continue
        message = f"{count:,} pages all showed this one, which seems to ask for consent or an age"
        for row in rows:
            errors = dumps([{"interface": PAGE, "url": row.url, "code": "same_page", "message": message}])
            update_sets(
                connection, page_sets, [{"id": row.set_id, "status": FAILED, "errors": errors, "data": "{}"}]
            )
            page = jobs.update().where(jobs.c.set_id == row.set_id, jobs.c.job_id == row.set_id)
            connection.execute(page.values(status=FAILED, code="same_page", message=message))
        found.append((min(row.final_url or row.url for row in rows), count))
    return sorted(found)
