"""What a run has to say of its crawl when it ends."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import sqlalchemy as sa

from pageset.layouts.roles import Pages, judge_layouts
from pageset.model import codes
from pageset.model.crawl import CrawlRecord, CrawlState
from pageset.model.options import AUTO
from pageset.model.urls import site_of
from pageset.model.warnings import CrawlWarning, warning, warnings_of
from pageset.runners.counting import count_coverage
from pageset.runners.supervisor.revising import join_parts
from pageset.store import layouts, outlines, signs


def undecided_sites(connection: sa.Connection, crawl: CrawlRecord, state: CrawlState) -> dict[str, str]:
    """The sites where an outage may have hidden the pages that are similar to a seed, each with such a seed."""
    options = crawl.options
    if (
        options.follow not in (AUTO, "similar")
        or not options.detect
        or crawl.depth == 1
        or options.recipe_text
    ):
        return {}
    found = {}
    for url, errors in signs.troubled_seeds(connection, crawl.crawl_id):
        if errors & codes.PASSING and (site := site_of(url)) not in state.follow_choices:
            from pageset.heuristics.lists import is_home

            if not is_home(url):
                found[site] = url
    return found


def trap_warnings(state: CrawlState) -> list[CrawlWarning]:
    return [warning("trap", pattern, url=url) for pattern, url in state.traps.items()]


def _warnings(
    connection: sa.Connection, crawl: CrawlRecord, state: CrawlState, closed_queues: Iterable[str]
) -> list[CrawlWarning]:
    hosts = sorted({queue.partition(" ")[0] for queue in closed_queues})
    waiting = undecided_sites(connection, crawl, state)
    held = signs.holding(connection, crawl.crawl_id, waiting)
    return [
        *warnings_of(signs.groups(connection, crawl.crawl_id)),
        *(warning("host_blocked", host) for host in hosts),
        *(warning("links_held", site, url=waiting[site]) for site in held),
        *(warning("sitemap_unread", url, cause=cause) for url, cause in state.unread_sitemaps.items()),
        *trap_warnings(state),
    ]


def _settle_roles(connection: sa.Connection, crawl_id: str) -> None:
    found = []
    homes = {
        each.name: each.pattern
        for each in layouts.of_crawl(connection, crawl_id)
        if each.pattern.endswith("/")
    }
    rows = sorted(outlines.of_layouts(connection, crawl_id), key=lambda row: (row[0], -row[2], row[1]))
    for name, group in groupby(rows, lambda row: row[0]):
        shapes = list(group)
        pattern = homes.get(name, shapes[0][1])
        found.append(Pages(name, pattern, *map(sum, zip(*(row[2:] for row in shapes), strict=True))))
    if judged := judge_layouts(found, outlines.cards_between_layouts(connection, crawl_id) if found else {}):
        outlines.set_roles(connection, crawl_id, {name: each[:2] for name, each in judged.items()})
        layouts.rename(connection, crawl_id, {name: each.name for name, each in judged.items()})


def conclude(
    connection: sa.Connection, crawl: CrawlRecord, state: CrawlState, closed_queues: Iterable[str]
) -> None:
    """Give the layouts their roles, and the state its warnings and its coverage."""
    walls = outlines.fail_same_pages(connection, crawl.crawl_id)
    join_parts(connection, crawl.crawl_id)
    _settle_roles(connection, crawl.crawl_id)
    state.warnings = [warning("same_page", url, count, url) for url, count in walls]
    if wanted := crawl.options.language:
        spoken = {code.partition("-")[0] for code in outlines.languages(connection, crawl.crawl_id)}
        state.warnings += [warning("no_language", wanted)] * (wanted.partition("-")[0] not in spoken)
    state.warnings += _warnings(connection, crawl, state, closed_queues)
    state.coverage = count_coverage(connection, replace(crawl, state=state)).to_dict()
