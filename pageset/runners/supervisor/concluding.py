"""What a run has to say of its crawl when it ends."""

from collections.abc import Iterable

import sqlalchemy as sa

from pageset.model import codes
from pageset.model.crawl import CrawlRecord, CrawlState
from pageset.model.urls import site_of
from pageset.model.warnings import CrawlWarning, warning, warnings_of
from pageset.store import signs


def undecided_sites(connection: sa.Connection, crawl: CrawlRecord, state: CrawlState) -> dict[str, str]:
    """The sites where an outage may have hidden the pages that are similar to a seed, each with such a seed."""
    options = crawl.options
    if options.follow != "similar" or not options.detect or options.depth == 1 or options.recipe_text:
        return {}
    found = {}
    for url, errors in signs.troubled_seeds(connection, crawl.crawl_id):
        if errors & codes.PASSING and (site := site_of(url)) not in state.follow_choices:
            from pageset.discover.page_roles import is_home

            if not is_home(url):
                found[site] = url
    return found


def trap_warnings(state: CrawlState) -> list[CrawlWarning]:
    return [warning("trap", pattern, url=url) for pattern, url in state.traps.items()]


def crawl_warnings(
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
