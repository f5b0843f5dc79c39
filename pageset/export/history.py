"""Each product's price and availability over the kept crawls of one name."""

from collections.abc import Iterator
from typing import Any

from pageset.export.reading import Voice, Warn, selected
from pageset.export.selection import Selection
from pageset.model.crawl import CrawlRecord
from pageset.model.page_set import PRESENT
from pageset.model.urls import site_of
from pageset.store import crawls, tallies
from pageset.store.database import Database

COLUMNS = ("url", "name", "sku", "fetchedAt", "price", "currency", "availability", "status", "crawlId")


def kin_of(database: Database, crawl: CrawlRecord) -> list[CrawlRecord]:
    """The crawls with its name, or like it none, and its site, that got any page. The oldest comes first."""
    with database.reading() as connection:
        return [
            each
            for each in reversed(crawls.newest(connection, name=crawl.name))
            if (each.name, site_of(each.first_seed)) == (crawl.name, site_of(crawl.first_seed))
            and any(map(tallies.sets_by_status(connection, each.crawl_id).get, PRESENT))
        ]


def point_of(product: dict[str, Any], crawl: CrawlRecord) -> dict[str, Any]:
    return {name: product.get(name) for name in COLUMNS} | {"crawlId": crawl.crawl_id}


def history(database: Database, crawl: CrawlRecord, warn: Warn, url: str = "") -> Iterator[dict[str, Any]]:
    """A row for each product in each crawl that has it. With `url`, only for the product there."""
    for each in kin_of(database, crawl):
        with selected(database, each, Selection(table="products"), Voice(lambda _: None, warn)) as (found,):
            yield from (point_of(row, each) for row in found.records() if url in ("", row["url"]))
