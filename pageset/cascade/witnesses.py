"""Asks a site's sitemaps and its published catalogue which items it has."""

import itertools
import json
import math
import zlib
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from pageset.cascade.context import CrawlContext
from pageset.cascade.sitemaps import SitemapWalk
from pageset.discover.links import as_page, page_link
from pageset.fetch.exchange import Request
from pageset.heuristics.lists import is_home
from pageset.model import outline as zones
from pageset.model.jsontext import dumps
from pageset.model.outline import Lead, Leads
from pageset.model.received import Received
from pageset.model.records import Named
from pageset.model.urls import host_of, origin_of, with_params, without_visit

_MOST_PAGES = 1000


class _Catalogue(NamedTuple):
    url: str
    page_size: int
    #: The products' URLs in one page of it.
    urls_in: Callable[[Any], list[str]]


def _catalogue_of(page: Received, home: str) -> _Catalogue | None:
    if "Shopify.theme" in page.text or "cdn.shopify.com/s/" in page.text or "/cdn/shop/" in page.text:
        return _Catalogue(
            f"{home}/products.json?limit=250",
            250,
            lambda data: [f"{home}/products/{quote(each['handle'])}" for each in data["products"]],
        )
    if "woocommerce" in page.text:
        tag = page.tree.css_first('link[rel="https://api.w.org/"][href]')
        root = (tag and page.resolve(tag.attrs["href"] or "")) or f"{home}/wp-json/"
        url = with_params(
            f"{root}wc/store/v1/products", {"per_page": 100, "orderby": "id", "_fields": "permalink"}
        )
        return _Catalogue(url, 100, lambda data: [str(each["permalink"]) for each in data])
    return None


async def _catalogued(
    crawl: CrawlContext, catalogue: _Catalogue, page_url: str, walk: SitemapWalk
) -> AsyncIterator[list[str]]:
    """Many shops turn their catalogue off. One that breaks off half-way cannot vouch for a table."""
    before: list[str] = []
    for number in range(1, _MOST_PAGES + 1):
        url = with_params(catalogue.url, {"page": number})
        outcome = await crawl.fetcher.fetch(Request(url), crawl.fetcher.visit(page_url))
        try:
            urls = catalogue.urls_in(json.loads(outcome.exchange.body if outcome.exchange else b""))
        except (ValueError, LookupError, TypeError, RecursionError):
            # WordPress answers 400 for the page after the last.
            if before and not (outcome.error and outcome.error.code == "http_400"):
                walk.note(url, outcome.error.message if outcome.error else "it is no list of products")
            return
        if urls == before:
            return
        yield [each for each in walk.resolved(page_url, urls) if crawl.scope.admits(host_of(each))]
        if len(before := urls) < catalogue.page_size:
            return


async def hear_witnesses(
    crawl: CrawlContext, set_id: str, page: Received, language: str | None, version: str | None
) -> None:
    """Records what they name, once for each site. `version` is the seed's URL in the wanted language."""
    parts = itertools.count(1)

    def record(urls: list[str], zone: str) -> None:
        found = []
        for url in filter(None, map(as_page, map(without_visit, urls))):
            refusal = zones.ACTIONS if page_link(url, listed=True) is None else ""
            refusal = refusal or zones.EXCLUDED * crawl.options.leaves_out(url)
            via = f"fffe{zlib.crc32(url.encode()):08x}"
            found.append(tuple(Lead(crawl.secrets.mask_data(url), zone, "", via, refusal)))
        leads = Leads(set_id, next(parts), crawl.crawl_id, dumps(found))
        crawl.runner.record(Named(leads, {}))

    async def hear() -> tuple[bool, float]:
        walk, entrance = SitemapWalk(language), version or page.url
        async for urls in walk.of_site(crawl, entrance, is_asked_for=False):
            record(urls, zones.SITEMAP)
        home = entrance.partition("?")[0].rstrip("/") if is_home(entrance) else origin_of(entrance)
        if catalogue := _catalogue_of(page, home):
            async for urls in _catalogued(crawl, catalogue, entrance, walk):
                record(urls, zones.CATALOGUE)
        crawl.runner.record(Named(None, walk.unread))
        return True, math.inf

    await crawl.runner.once(f"witnesses {origin_of(page.url)}", hear)
