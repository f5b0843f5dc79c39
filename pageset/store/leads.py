"""The links that a crawl has seen, one row for each URL, with what it decided; and its surveys of sites."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.model.jsontext import dumps
from pageset.model.outline import CARD, LIST
from pageset.model.page_set import QUEUED
from pageset.store.bulk import chunks, insert, select_in
from pageset.store.schema import aliases, leads, links, new_links, outlines, page_sets, surveys

_leads, _sets, _outlines = leads.c, page_sets.c, outlines.c

#: A lead's states. Any other is the reason for which it is never opened.
WAITING, BEYOND, RUNNING = "waiting", "beyond", "running"
#: It was opened, and showed an item, a listing or something else.
OPENED = GOT_ITEM, GOT_LISTING, GOT_OTHER = "item", "listing", "other"
#: The bits of `witnesses`.
ON_CARD, IN_LIST, IN_SITEMAP, IN_CATALOGUE = 1, 2, 4, 8


class Row(NamedTuple):
    lead_id: str
    crawl_id: str
    url: str
    state: str
    #: Its survey's id and its group's place there.
    batch: str | None = None
    depth: int | None = None
    #: Orders a group's links alike in every crawl, and so that a few of them come from all over the site.
    spread: int | None = None
    item_key: str | None = None
    witnesses: int = 0
    zone: str | None = None
    from_set_id: str | None = None
    job_id: str | None = None
    via: str | None = None
    list_key: str | None = None
    label_count: int | None = None


class _SurveyRow(NamedTuple):
    crawl_id: str
    survey_id: str
    is_done: bool
    state: str


def save(connection: sa.Connection, rows: Iterable[Row]) -> None:
    insert(connection, leads, list(rows), replace=True)


def by_id(connection: sa.Connection, ids: Iterable[str]) -> dict[str, Row]:
    return {row[0]: Row(*row) for row in select_in(connection, sa.select(leads), _leads.lead_id, ids)}


def leading_to(connection: sa.Connection, set_ids: Collection[str]) -> dict[str, list[Row]]:
    """For each set, the leads that were opened and came to it, also by a redirect."""
    moved = dict(select_in(connection, sa.select(aliases), aliases.c.set_id, set_ids))
    found: dict[str, list[Row]] = {}
    for row in sorted(by_id(connection, [*set_ids, *moved]).values(), key=lambda row: row.url):
        if row.state in (RUNNING, *OPENED):
            found.setdefault(moved.get(row.lead_id, row.lead_id), []).append(row)
    return found


def in_state(connection: sa.Connection, crawl_id: str, state: str) -> list[Row]:
    query = sa.select(leads).where(_leads.crawl_id == crawl_id, _leads.state == state)
    return [Row(*row) for row in connection.execute(query)]


def waiting(connection: sa.Connection, crawl_id: str, batch: str, most: int, *, dives: bool) -> list[Row]:
    order = (_leads.depth.desc(), _leads.spread.desc()) if dives else (_leads.depth, _leads.spread)
    query = sa.select(leads).where(
        _leads.crawl_id == crawl_id, _leads.state == WAITING, _leads.batch == batch
    )
    return [Row(*row) for row in connection.execute(query.order_by(*order).limit(most))]


def waiting_views(connection: sa.Connection, crawl_id: str, list_keys: Iterable[str]) -> list[Row]:
    query = sa.select(leads).where(_leads.crawl_id == crawl_id, _leads.state == WAITING)
    return [Row(*row) for row in select_in(connection, query, _leads.list_key, list_keys)]


def now_within(connection: sa.Connection, crawl_id: str, limit: int | None) -> list[tuple[Row, int]]:
    """The leads beyond the depth whose page now lies above it, each with that page's depth."""
    query = sa.select(leads, _sets.depth).join(page_sets, _sets.set_id == _leads.from_set_id)
    query = query.where(_leads.crawl_id == crawl_id, _leads.state == BEYOND)
    rows = connection.execute(query.where(_sets.depth < limit) if limit else query)
    return [(Row(*row[:-1]), row[-1]) for row in rows]


def states_by_key(connection: sa.Connection, keys: Iterable[str]) -> dict[str, set[tuple[str, int]]]:
    """The states and witnesses of the leads that may show each item."""
    found: dict[str, set[tuple[str, int]]] = {}
    query = sa.select(_leads.item_key, _leads.state, _leads.witnesses).distinct()
    for key, state, witnesses in select_in(connection, query, _leads.item_key, keys):
        found.setdefault(key, set()).add((state, witnesses))
    return found


def count_named(connection: sa.Connection, crawl_id: str, batches: Iterable[str]) -> int:
    """How many items these groups' leads name that are still to come."""
    query = sa.select(sa.func.count(_leads.item_key.distinct()))
    query = query.where(_leads.crawl_id == crawl_id, _leads.state.in_((WAITING, RUNNING)))
    return sum(row[0] for row in select_in(connection, query, _leads.batch, batches))


def has_queued(connection: sa.Connection, crawl_id: str) -> bool:
    return bool(
        connection.scalar(sa.select(sa.exists().where(_sets.crawl_id == crawl_id, _sets.status == QUEUED)))
    )


def all_seeds_are_entrances(connection: sa.Connection, crawl_id: str) -> bool:
    query = sa.select(_outlines.is_entrance).join(page_sets, _sets.set_id == _outlines.set_id).distinct()
    own = (_sets.crawl_id == crawl_id, _sets.depth == 1, _sets.parent_set_id.is_(None))
    return set(connection.scalars(query.where(*own))) == {True}


def take_new_links(connection: sa.Connection, crawl_id: str) -> Iterator[list[Any]]:
    """The links that this round's pages named, some pages at a time and in an order that no timing changes.

    Each row has its page's outline and place. It is removed once the next ones are asked for.
    """
    own = new_links.c.crawl_id == crawl_id
    place = (_sets.depth, _sets.seed_order, _sets.via, _sets.canonical_url, new_links.c.part)
    query = sa.select(new_links.c.set_id, *place).join(page_sets, _sets.set_id == new_links.c.set_id)
    # A sitemap's entries come after all pages, whichever seed read it.
    keys = sorted(connection.execute(query.where(own)), key=lambda row: (row.part, *row[1:]))
    whole = sa.select(outlines, new_links.c.part, new_links.c.links, _sets.url, _sets.final_url, _sets.depth)
    whole = whole.add_columns(_sets.parent_set_id).select_from(new_links)
    whole = whole.join(outlines, _outlines.set_id == new_links.c.set_id)
    whole = whole.join(page_sets, _sets.set_id == new_links.c.set_id)
    for part in sorted({key.part for key in keys}):
        for ids in chunks((key.set_id for key in keys if key.part == part), 1 if part else 100):
            found = select_in(connection, whole.where(new_links.c.part == part), new_links.c.set_id, ids)
            yield sorted(found, key=lambda row: ids.index(row.set_id))
            connection.execute(
                new_links.delete().where(new_links.c.part == part, new_links.c.set_id.in_(ids))
            )
    if keys:
        connection.execute(new_links.delete().where(own))


def known_marks(connection: sa.Connection, crawl_id: str, pages: Sequence[Any]) -> set[str]:
    """Which of these pages' identities and digests the pages before them had."""
    is_filed = ~sa.exists().where(new_links.c.set_id == _outlines.set_id, new_links.c.part == 0)
    known: set[str] = set()
    for column, own in ((_outlines.identity, _outlines.crawl_id == crawl_id), (_outlines.digest, sa.true())):
        query = sa.select(column).where(own, is_filed, ~_outlines.is_foreign).distinct()
        known.update(
            row[0] for row in select_in(connection, query, column, {getattr(p, column.name) for p in pages})
        )
    return known


def outlines_of(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, Any]:
    return {row.set_id: row for row in select_in(connection, sa.select(outlines), _outlines.set_id, set_ids)}


def change_outlines(connection: sa.Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(outlines.update().where(_outlines.set_id == sa.bindparam("id")), rows)


def cards_of_lists(connection: sa.Connection, crawl_id: str) -> Iterator[Any]:
    """The cards and rows of each list that declares a total, list by list."""
    declaring = sa.select(_outlines.list_key).where(
        _outlines.crawl_id == crawl_id, _outlines.total.is_not(None)
    )
    query = sa.select(_outlines.list_key, _outlines.total, _outlines.set_id, links.c.zone)
    query = query.add_columns(_leads.lead_id, _leads.item_key, _leads.batch, _leads.state)
    query = query.join(links, links.c.from_set_id == _outlines.set_id)
    query = query.join(leads, _leads.lead_id == links.c.link_key).where(
        _outlines.crawl_id == crawl_id,
        _outlines.list_key.in_(declaring.correlate(None)),
        ~_outlines.is_foreign,
        links.c.zone.in_((CARD, LIST)),
    )
    with connection.execute(
        query.order_by(_outlines.list_key), execution_options={"yield_per": 2000}
    ) as rows:
        yield from rows


def load_surveys(
    connection: sa.Connection, crawl_id: str, ids: Iterable[str] | None = None
) -> dict[str, Any]:
    query = sa.select(surveys.c.survey_id, surveys.c.state).where(surveys.c.crawl_id == crawl_id)
    rows = (
        connection.execute(query) if ids is None else select_in(connection, query, surveys.c.survey_id, ids)
    )
    return {survey_id: json.loads(state) for survey_id, state in rows}


def unfinished_surveys(connection: sa.Connection, crawl_id: str) -> list[str]:
    query = sa.select(surveys.c.survey_id).where(surveys.c.crawl_id == crawl_id, ~surveys.c.is_done)
    return list(connection.scalars(query))


def reopen_surveys(connection: sa.Connection, crawl_id: str) -> None:
    connection.execute(surveys.update().where(surveys.c.crawl_id == crawl_id).values(is_done=False))


def save_survey(
    connection: sa.Connection, crawl_id: str, survey_id: str, survey: Any, *, is_done: bool
) -> None:
    insert(connection, surveys, [_SurveyRow(crawl_id, survey_id, is_done, dumps(survey))], replace=True)
