"""What a crawl with credentials learns by asking as a guest."""

import dataclasses
import re

from pageset.cascade.context import CrawlContext
from pageset.fetch.exchange import Exchange, Outcome, Request, Visit
from pageset.heuristics.volatile import is_opaque
from pageset.model.secrets import shows


async def fetch_as_guest(crawl: CrawlContext, request: Request, visit: Visit) -> Outcome:
    guest = Visit(visit.page_url, visit.proxy, loaded=visit.loaded, is_guest=True)
    return await crawl.source.fetch(dataclasses.replace(request, is_users=False), guest)


async def clear_suspects(crawl: CrawlContext, request: Request, visit: Visit, exchange: Exchange) -> None:
    """A cookie's value that turns up in a reply is either echoed or the site's own, as a product last viewed is."""
    secrets, suspects = crawl.secrets, []
    for value in secrets.suspects_in(exchange.url.encode() + exchange.body):
        names_a_page = re.search(
            rb"/" + re.escape(value.encode(errors="replace")) + rb"""[/.?"']""", exchange.body
        )
        if not is_opaque(value) and (names_a_page or f"/{value}" in exchange.url):
            secrets.clear(value)
        elif not shows(request.url.encode(), value):
            suspects.append(value)
    if suspects and request.method == "GET":
        public = (await fetch_as_guest(crawl, request, visit)).exchange
        for value in suspects:
            if public and shows(public.body, value):
                secrets.clear(value)
