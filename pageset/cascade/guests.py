"""What a crawl with credentials learns by asking as a guest."""

import dataclasses
import re

from pageset.cascade.context import CrawlContext
from pageset.cascade.logins import is_login_page
from pageset.cascade.recording import as_response
from pageset.discover.links import href_of
from pageset.fetch.exchange import Exchange, Outcome, Request, Visit
from pageset.heuristics.actions import is_routing
from pageset.heuristics.shapes import is_id_key
from pageset.heuristics.volatile import is_opaque
from pageset.heuristics.words import PAGING_KEYS, split_url, squeezed, word_set
from pageset.layouts.reading import Reading, read_page
from pageset.model.errors import JobError
from pageset.model.identity import canonical
from pageset.model.outline import SELLS
from pageset.model.received import Received
from pageset.model.secrets import shows
from pageset.model.urls import origin_of

_OF_A_VIEW = PAGING_KEYS | word_set(
    "path cpath category cat language lang sort order orderby limit q s search"
)
_LONG_TEXT = 600


async def fetch_as_guest(crawl: CrawlContext, request: Request, visit: Visit) -> Outcome:
    guest = Visit(visit.page_url, visit.proxy, loaded=visit.loaded, is_guest=True)
    return await crawl.fetcher.fetch(dataclasses.replace(request, is_users=False), guest)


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


def _is_public(page: Received, reading: Reading) -> bool:
    """Whether what a guest got is a page to read. A sign-out or a cart's link leads elsewhere, or to a few words."""
    if reading.canonical and canonical(reading.canonical) == canonical(page.url) and reading.sells:
        return True
    if not all(
        is_routing(name) or is_id_key(name) or squeezed(name) in _OF_A_VIEW
        for name, _ in split_url(page.url)[2]
    ):
        return False
    links = {href_of(node, page) for node in page.tree.css("a[href]")}
    # A page that a guest's own menu names is not one that only a signed-in visitor is offered.
    is_in_menu = page.url in links and "?" not in page.url and len(links) > 1
    is_app = not reading.text and page.tree.css_first("script") is not None
    return reading.sells == SELLS or reading.lists or len(reading.text) > _LONG_TEXT or is_in_menu or is_app


async def look_as_guest(crawl: CrawlContext, request: Request, visit: Visit) -> Outcome | str:
    """For a page that nothing vouches for. Gives the URL to fetch with the credentials, or else what came of it."""
    url = request.url
    if any(re.search(pattern, url) for pattern in crawl.options.allow_calls):
        return url
    outcome = await fetch_as_guest(crawl, request, visit)
    if (exchange := outcome.exchange) is None:
        return outcome
    page = as_response(exchange)
    is_walled = exchange.status in (401, 403) or (not outcome.error and is_login_page(url, page))
    if is_walled:
        # No link can revoke a password or a key, and one that names no thing puts none into a cart.
        is_harmless = not (crawl.headers.has_session or re.search(r"[\d?]", url[len(origin_of(url)) :]))
        return url if is_harmless else _left("only a signed-in visitor gets it")
    if outcome.error:
        return outcome
    reading = read_page(page) if page.is_html else None
    if reading and _is_public(page, reading):
        return exchange.url
    if exchange.url != url or (reading and (reading.sells or reading.lists)):
        return _left("it leads on, or has a parameter of unknown effect")
    visit.is_guest, visit.guest_jar = True, visit.jar
    visit.jar.store(exchange.cookies)
    return outcome


def _left(why: str) -> Outcome:
    message = f"it was not opened with your credentials: {why}, and nothing shows that its link only reads"
    return Outcome(error=JobError("doubtful_link", f"{message}; give it as a seed if it does"), attempts=1)
