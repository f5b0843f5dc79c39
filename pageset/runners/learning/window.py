"""The network of a person's window. It is no set: it spans many pages, and whatever the person does goes out."""

from collections.abc import Sequence

from pageset.cascade.context import CrawlContext
from pageset.cascade.recording import as_response
from pageset.fetch.cookies import cookie_name
from pageset.fetch.exchange import Request, Visit
from pageset.heuristics.hosts import is_tracker
from pageset.heuristics.parts import own_headers
from pageset.model.errors import JobError
from pageset.model.received import Received
from pageset.model.rendering import Cause, Served, SetCookie
from pageset.model.traffic import Seen, Sent, hrefs_in
from pageset.model.urls import host_of, without_anchor


class WindowNetwork:
    #: Nothing explores the page, so nothing asks for these.
    calls = progress = 0

    def __init__(self, crawl: CrawlContext, visit: Visit) -> None:
        self._crawl, self._visit = crawl, visit
        self._written: set[str] = set()
        #: Each request that was answered, in the order in which they were sent.
        self.session: list[Seen] = []
        self.links: list[str] = []
        #: Why the last request that got no answer did not.
        self.problem = "it got no page"

    async def answer(self, sent: Sent, cause: Cause) -> Served | None:
        crawl, visit, is_page = self._crawl, self._visit, sent.role == "page"
        is_outside = not crawl.scope.admits(host_of(sent.url))
        if is_outside and is_tracker(sent.url):
            return None
        cookies = visit.jar.sent_to(sent.url) if is_outside else crawl.headers.cookies_for(sent.url, visit)
        cookie = {"cookie": "; ".join(map("=".join, cookies.items()))} if cookies else {}
        # Another site gets its own cookies, and none of the user's credentials.
        headers = own_headers(sent, visit.page_url) | (cookie if is_outside else {})
        request = Request(sent.url, sent.method, headers, sent.body.encode(errors="surrogateescape"), is_page)
        request.role, request.is_users, request.is_resource = sent.role, True, is_outside
        request.follows = request.obeys_robots = False
        seen = Seen.of_sent(sent, Received(sent.url))
        seen.headers, seen.page_url = sent.headers | cookie, sent.url if is_page else visit.page_url
        seen.after_click, seen.written = cause == "click", sorted(self._written.intersection(cookies))
        self.session.append(seen)
        outcome = await crawl.fetcher.fetch(request, visit)
        if outcome.exchange is None or sent.role == "style":
            self.session.remove(seen)
        if outcome.exchange is None:
            self.problem = outcome.error.message if outcome.error else self.problem
            return None
        seen.reply, visit.loaded = as_response(outcome.exchange), True
        if is_page:
            visit.page_url, self.links = sent.url, []
        return Served(seen.reply, outcome.exchange.cookies)

    def take_cookies(self, cookies: Sequence[SetCookie]) -> None:
        self._written.update(cookie_name(header) for _, header in cookies)
        self._visit.jar.store(cookies)

    def take_anchors(self, html: str) -> None:
        self.links = list(dict.fromkeys([*self.links, *map(without_anchor, hrefs_in(html))]))

    def take_link(self, url: str, *, leads_on: bool = False) -> None:
        self._visit.page_url = url if leads_on else self._visit.page_url

    def take_stream(self, url: str) -> None:
        """No recipe reads one."""

    def note(self, url: str, error: JobError, *, missing: bool) -> None:
        """A window has no limits."""
