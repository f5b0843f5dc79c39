"""The signs of trouble that sets are stored with, from which a crawl's warnings are made."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence

import sqlalchemy as sa

from pageset.model.page_set import COMPLETE, FAILED, PARTIAL
from pageset.model.records import Assignment
from pageset.model.warnings import KINDS, CrawlWarning, Group, shown_in
from pageset.store.bulk import chunks, select_in, update_sets
from pageset.store.schema import links, page_sets

_sets = page_sets.c


def groups(connection: sa.Connection, crawl_id: str) -> Iterator[Group]:
    query = (
        sa.select(_sets.kind, _sets.signs, sa.func.count(), sa.func.min(_in_byte_order(connection)))
        .where(_sets.crawl_id == crawl_id, _sets.signs.is_not(None))
        .group_by(_sets.kind, _sets.signs)
    )
    for kind, signs, count, url in connection.execute(query):
        yield Group(kind, json.loads(signs), count, url)


def _in_byte_order(connection: sa.Connection) -> sa.ColumnElement[str]:
    """So that both databases give the same example."""
    return _sets.url if connection.dialect.name == "sqlite" else _sets.url.collate("C")


def _retried(warnings: Iterable[CrawlWarning]) -> set[tuple[str, str]]:
    kinds = {code for code, kind in KINDS.items() if kind.is_retried}
    return {(each["code"], each["subject"]) for each in warnings if each["code"] in kinds}


def _doubted(signs: str | None, retried: Collection[tuple[str, str]]) -> set[str]:
    """The interfaces of a set that a warning is about."""
    found = (sign for sign in shown_in(json.loads(signs or "{}")) if sign in retried)
    return {subject.partition(".")[0] if code == "empty_field" else subject for code, subject in found}


def mark_warned(connection: sa.Connection, crawl_id: str, warnings: Iterable[CrawlWarning], run: int) -> None:
    """Have the complete sets run again whose replies drew a warning."""
    if retried := _retried(warnings):
        query = sa.select(_sets.set_id, _sets.signs).where(
            _sets.crawl_id == crawl_id, _sets.status == COMPLETE
        )
        rows = connection.execute(query, execution_options={"yield_per": 1000})
        for chunk in chunks([set_id for set_id, signs in rows if _doubted(signs, retried)]):
            update_sets(connection, page_sets, [{"id": set_id, "pending_run": run} for set_id in chunk])


def load_doubts(
    connection: sa.Connection, assignments: Sequence[Assignment], warnings: Iterable[CrawlWarning]
) -> None:
    if retried := _retried(warnings):
        by_id = {assignment.set_id: assignment for assignment in assignments}
        for set_id, signs in select_in(connection, sa.select(_sets.set_id, _sets.signs), _sets.set_id, by_id):
            by_id[set_id].doubted = _doubted(signs, retried)


def troubled_seeds(connection: sa.Connection, crawl_id: str) -> Iterator[tuple[str, set[str]]]:
    """The URL of each seed that lacks something, and the codes of its errors."""
    query = sa.select(_sets.url, _sets.errors).where(
        _sets.crawl_id == crawl_id, _sets.status.in_((PARTIAL, FAILED)), _sets.parent_set_id.is_(None)
    )
    for url, errors in connection.execute(query):
        yield url, {error["code"] for error in json.loads(errors or "[]")}


def holding(connection: sa.Connection, crawl_id: str, sites: Collection[str]) -> list[str]:
    """Those of the sites that have links which wait for --follow similar to choose."""
    if not sites:
        return []
    seeds = sa.select(_sets.set_id).where(_sets.crawl_id == crawl_id, _sets.depth == 1)
    held = connection.scalars(sa.select(links.c.held_for).where(links.c.from_set_id.in_(seeds)).distinct())
    return sorted(site for site in held if site in sites)
