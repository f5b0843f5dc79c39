"""A crawl's layouts, and the record of each page that a browser played."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, count
from typing import Any, NamedTuple

import sqlalchemy as sa

from pageset.layouts import policy
from pageset.layouts.fingerprint import Fingerprint, closest
from pageset.model import codes
from pageset.model.compression import decompress
from pageset.model.crawl import CrawlRecord
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps
from pageset.model.layout import BROWSER, DETECTION, LINKS, PLAN, Layout
from pageset.model.page_set import COMPLETE, FAILED, FINISHED, PARTIAL, SUCCEEDED, UNUSED
from pageset.model.records import Ran, RenderRecord
from pageset.store import outlines
from pageset.store.bulk import insert, select_in
from pageset.store.schema import crawls, jobs, layouts, page_sets, renders, served_crawls

_sets = page_sets.c
_EXAMPLES = 20


class _Row(NamedTuple):
    crawl_id: str
    name: str
    pattern: str
    state: str


class LayoutTally(NamedTuple):
    name: str
    pages: int
    rendered: int
    #: None for a recipe's kind, and for what is not HTML.
    layout: Layout | None
    is_recipes: bool
    #: How many of its pages were fetched for their links alone.
    for_links: int

    @property
    def account(self) -> tuple[str, str]:
        """How its pages ran, and why."""
        mode, why = (self.layout.mode, self.layout.why) if self.layout else (None, "")
        if self.for_links > self.pages - self.for_links - self.rendered:
            return LINKS, "they only lead to products"
        if mode in (DETECTION, PLAN, BROWSER):
            return mode, why
        if not self.rendered:
            return "recipe" if self.is_recipes else DETECTION, ""
        is_sampled = self.layout is not None and bool(self.layout.samples)
        return BROWSER, why or ("too few pages to learn from" if is_sampled else "it was asked for")


def _read(connection: sa.Connection, query: sa.Select[Any]) -> list[Layout]:
    return [Layout(**json.loads(state)) for state in connection.scalars(query)]


def of_crawl(connection: sa.Connection, crawl_id: str, *conditions: sa.ColumnElement[bool]) -> list[Layout]:
    query = sa.select(layouts.c.state).where(layouts.c.crawl_id == crawl_id, *conditions)
    return _read(connection, query.order_by(layouts.c.name))


@lru_cache(maxsize=256)
def _first_page(state: str) -> Layout:
    """A layout's features are many, and take no part in telling whether a page is of it."""
    layout = json.loads(state)
    return Layout(layout["name"], layout["pattern"], layout["structure"])


def of_page(
    connection: sa.Connection, crawl_id: str, pattern: str, choose: Callable[[list[Layout]], Layout | None]
) -> Layout | None:
    """The one that `choose` takes of the layouts on a pattern's host."""
    query = sa.select(layouts.c.state).where(layouts.c.crawl_id == crawl_id, _on_host_of(pattern))
    states = {_first_page(each).name: each for each in connection.scalars(query.order_by(layouts.c.name))}
    found = choose([*map(_first_page, states.values())])
    return found and Layout(**json.loads(states[found.name]))


def _on_host_of(pattern: str) -> sa.ColumnElement[bool]:
    return layouts.c.pattern.startswith(pattern.partition("/")[0] + "/", autoescape=True)


def _named(connection: sa.Connection, crawl_id: str, name: str) -> Layout | None:
    return next(iter(of_crawl(connection, crawl_id, layouts.c.name == name)), None)


def _free_name(connection: sa.Connection, crawl_id: str, wanted: str) -> str:
    query = sa.select(layouts.c.name).where(layouts.c.crawl_id == crawl_id, layouts.c.name.startswith(wanted))
    taken = set(connection.scalars(query))
    return next(name for name in chain([wanted], (f"{wanted}_{n}" for n in count(2))) if name not in taken)


def _trusted_before(
    connection: sa.Connection, crawl_id: str, pattern: str, since: str | None
) -> list[Layout]:
    """What the crawl of --since trusted on this host; or for a crawl of the server, what its latest others did."""
    earlier = of_crawl(connection, since, _on_host_of(pattern)) if since else ()
    if before := [each for each in earlier if each.is_trusted]:
        return before
    served = sa.select(served_crawls.c.crawl_id)
    if not connection.scalar(served.where(served_crawls.c.crawl_id == crawl_id)):
        return []
    query = sa.select(layouts.c.state).join(crawls, crawls.c.crawl_id == layouts.c.crawl_id)
    query = query.where(_on_host_of(pattern), layouts.c.crawl_id.in_(served), crawls.c.crawl_id != crawl_id)
    latest = _read(connection, query.order_by(crawls.c.created_ns.desc()).limit(100))
    return [each for each in latest if each.is_trusted]


def new(connection: sa.Connection, crawl: CrawlRecord, page: Fingerprint, *, may_inherit: bool) -> Layout:
    """The layout of a page that fits none yet. It starts from an earlier crawl's plan for such pages, if any."""
    name = _free_name(connection, crawl.crawl_id, page.name)
    before = (
        _trusted_before(connection, crawl.crawl_id, page.pattern, crawl.options.since) if may_inherit else []
    )
    if old := closest(page, before):
        afresh = replace(old, pages=0, trusted_from=0, false_alarms=0, false_numbers=0)
        return replace(afresh, name=name, inherited=True, leases={}, samples=[])
    return Layout(name, page.pattern, sorted(page.structure))


def rename(connection: sa.Connection, crawl_id: str, names: Mapping[str, str]) -> None:
    """A layout that `names` leaves out keeps its name, unless another takes that."""
    every = of_crawl(connection, crawl_id)
    taken = {*names.values()}
    names = dict(names)
    for layout in (each for each in every if each.name in taken and each.name not in names):
        busy = {*taken, *(each.name for each in every)}
        names[layout.name] = next(name for n in count(2) if (name := f"{layout.name}_{n}") not in busy)
        taken.add(names[layout.name])
    if names := {old: new for old, new in names.items() if old != new}:
        connection.execute(layouts.delete().where(layouts.c.crawl_id == crawl_id, layouts.c.name.in_(names)))
        for layout in (each for each in every if each.name in names):
            save(connection, crawl_id, replace(layout, name=names[layout.name]))
        # Two layouts may swap names, so all change in one statement.
        own = page_sets.update().where(_sets.crawl_id == crawl_id, _sets.layout.in_(names))
        connection.execute(own.values(layout=sa.case(names, value=_sets.layout)))


def take_finding(connection: sa.Connection, crawl_id: str, set_id: str, ran: Ran) -> None:
    if ran.layout and ran.finding and (layout := _named(connection, crawl_id, ran.layout)):
        policy.take_finding(layout, set_id, ran.finding)
        save(connection, crawl_id, layout)


def end_leases(connection: sa.Connection, crawl_id: str, set_ids: Iterable[str]) -> None:
    """Let other sets be the samples that these were to be."""
    for set_id in set_ids:
        for layout in of_crawl(connection, crawl_id, layouts.c.state.contains(set_id)):
            if layout.leases.pop(set_id, None):
                save(connection, crawl_id, layout)


def save(connection: sa.Connection, crawl_id: str, layout: Layout) -> None:
    insert(
        connection,
        layouts,
        [_Row(crawl_id, layout.name, layout.pattern, dumps(layout))],
        replace=True,
    )


def mark_outdated(connection: sa.Connection, crawl_id: str, run: int) -> list[str]:
    """Have the sets run again whose layout has since shown a gap. Gives the queue of each."""
    queues: list[str] = []
    for layout in of_crawl(connection, crawl_id):
        if layout.trusted_from:
            outdated = page_sets.update().where(
                *(_sets.crawl_id == crawl_id, _sets.layout == layout.name, _sets.pending_run.is_(None)),
                *(_sets.ran.in_((DETECTION, PLAN)), _sets.layout_version < layout.trusted_from),
            )
            queues += connection.scalars(outdated.values(pending_run=run).returning(_sets.queue))
    return queues


def mark_lacking(connection: sa.Connection, crawl_id: str, run: int) -> None:
    """Have the sets run again that were only warned of needing a browser."""
    lacking = sa.exists().where(
        jobs.c.set_id == _sets.set_id, jobs.c.code == "needs_browser", jobs.c.status == "skipped"
    )
    connection.execute(page_sets.update().where(_sets.crawl_id == crawl_id, lacking).values(pending_run=run))


def examples(connection: sa.Connection, crawl_id: str, name: str) -> list[str]:
    """Some of a layout's sets, the rendered ones first."""
    own = (_sets.crawl_id == crawl_id, _sets.layout == name, _sets.status.in_((COMPLETE, PARTIAL)))
    order = (sa.case((_sets.ran == BROWSER, 0), else_=1), _sets.status, _sets.set_id)
    return list(connection.scalars(sa.select(_sets.set_id).where(*own).order_by(*order).limit(_EXAMPLES)))


def interfaces(connection: sa.Connection, crawl_id: str, names: Sequence[str]) -> tuple[set[str], set[str]]:
    """Those of these layouts that are lists to the pager, and those that the site did not have for some page."""
    query = sa.select(jobs.c.interface).distinct().join(page_sets, _sets.set_id == jobs.c.set_id)
    query = query.where(_sets.crawl_id == crawl_id, _sets.layout.in_(names), jobs.c.status != UNUSED)
    is_list = sa.or_(jobs.c.source == "paging", jobs.c.list_end.is_not(None))
    is_absent = sa.and_(jobs.c.code.in_(codes.ABSENT), jobs.c.status == FAILED, _sets.status == COMPLETE)
    return set(connection.scalars(query.where(is_list))), set(connection.scalars(query.where(is_absent)))


def called_urls(connection: sa.Connection, crawl_id: str, interfaces: Sequence[str]) -> list[str]:
    """One of each of these interfaces."""
    query = sa.select(sa.func.min(jobs.c.url)).join(page_sets, _sets.set_id == jobs.c.set_id)
    query = query.where(
        _sets.crawl_id == crawl_id, jobs.c.interface.in_(interfaces), jobs.c.status == SUCCEEDED
    )
    return list(connection.scalars(query.group_by(jobs.c.interface)))


def urls(connection: sa.Connection, crawl_id: str, layout: Layout) -> list[str]:
    """Of up to 500 of its pages, picked by their ids so that they come from all over the site."""
    query = sa.select(sa.func.coalesce(_sets.final_url, _sets.url))
    query = query.where(_sets.crawl_id == crawl_id, _sets.layout == layout.name)
    return sorted(connection.scalars(query.order_by(_sets.set_id).limit(500)))


def of_items(connection: sa.Connection, crawl_id: str) -> set[str]:
    """The names of those whose pages are the site's items."""
    query = sa.select(_sets.layout).where(_sets.crawl_id == crawl_id, outlines.is_item(connection, crawl_id))
    return set(connection.scalars(query.distinct()))


def renders_of(connection: sa.Connection, set_ids: Iterable[str]) -> list[RenderRecord]:
    return [
        RenderRecord(*row) for row in select_in(connection, sa.select(renders), renders.c.set_id, set_ids)
    ]


def plans_of(connection: sa.Connection, set_ids: Iterable[str]) -> dict[str, str | None]:
    """The plan under which each of these sets ran."""
    own = (layouts.c.crawl_id == _sets.crawl_id) & (layouts.c.name == _sets.layout)
    query = sa.select(_sets.set_id, _sets.layout_version, layouts.c.state).join(layouts, own)
    plans = cache(lambda state: json.loads(state)["plans"])
    return {
        row[0]: plans(row[2]).get(str(row[1])) for row in select_in(connection, query, _sets.set_id, set_ids)
    }


def dom_of(connection: sa.Connection, set_id: str) -> str | None:
    """As the browser left it. None for a set that last ran without one."""
    query = sa.select(renders.c.dom).join(page_sets, _sets.set_id == renders.c.set_id)
    dom = connection.scalar(query.where(_sets.set_id == set_id, _sets.ran == BROWSER))
    return decompress(dom).decode(errors="replace") if dom else None


def tallies(connection: sa.Connection, crawl_id: str) -> list[LayoutTally]:
    name = sa.func.coalesce(_sets.layout, _sets.kind)
    rendered, for_links = (sa.func.count(sa.case((_sets.ran == mode, 1))) for mode in (BROWSER, LINKS))
    query = sa.select(name, sa.func.count(), rendered, sa.func.max(_sets.kind), for_links)
    rows = connection.execute(
        query.where(_sets.crawl_id == crawl_id, _sets.status.in_(FINISHED)).group_by(name)
    )
    known = {layout.name: layout for layout in of_crawl(connection, crawl_id)}
    found = [
        LayoutTally(row[0], row[1], row[2], known.get(row[0]), not known or row[3] != PAGE, row[4])
        for row in rows
    ]
    return sorted(found, key=lambda tally: (-tally.pages, tally.name))
