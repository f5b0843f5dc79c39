"""The network of a page that `learn` or `verify` watches: a crawl's own, with each request noted."""

from collections.abc import Sequence

from pageset.cascade.context import CrawlContext
from pageset.fetch.cookies import cookie_name
from pageset.fetch.exchange import Request, Visit
from pageset.heuristics.hosts import is_tracker
from pageset.heuristics.parts import own_headers
from pageset.heuristics.resources import route_of
from pageset.model.errors import JobError
from pageset.model.received import Received
from pageset.model.rendering import Cause, Served, SetCookie
from pageset.model.traffic import Seen, Sent, hrefs_in
from pageset.model.urls import host_of, resolve, without_anchor


class Tape:
    def __init__(self, crawl: CrawlContext, visit: Visit, *, by_hand: bool = False) -> None:
        """`by_hand` is for a person's window, whose every request goes out."""
        self._crawl, self._visit, self._by_hand = crawl, visit, by_hand
        self._entries: list[Seen | None] = []
        self._asked: set[tuple[str, str]] = set()
        self._written: set[str] = set()
        self.links: dict[str, None] = {}
        #: Where a script sent the page.
        self.led_to: str | None = None
        self.is_cut = False
        #: Why the last request that got no answer did not.
        self.error: JobError | None = None

    @property
    def calls(self) -> int:
        return len(self._asked)

    @property
    def progress(self) -> int:
        return len(self._asked) + len(self.links)

    @property
    def session(self) -> list[Seen]:
        return [seen for seen in self._entries if seen]

    async def answer(self, sent: Sent, cause: Cause) -> Served | None:
        verdict = self._crawl.policy.judge(sent, self._visit.page_url, cause)
        if is_tracker(sent.url) and not self._crawl.scope.admits(host_of(sent.url)):
            return None
        if verdict.nature == "file" and sent.role != "page":
            return await self._file(sent)
        if self._by_hand or (verdict.goes and verdict.nature != "prefetch"):
            return await self.fetch(sent, cause)
        if verdict.nature == "prefetch":
            self.take_link(route_of(sent.url))
        elif cause != "try" and verdict.nature != "beacon":
            seen = self._seen(sent, Received(sent.url), cause)
            seen.has_body, seen.refusal = False, verdict.why
            self._entries.append(seen)
        return None

    async def _file(self, sent: Sent) -> Served | None:
        found = await self._crawl.scripts.read(sent.url, self._visit, sent.role)
        if isinstance(found, JobError):
            return None
        if sent.role == "script":
            # It may be JSONP, or hand out a token.
            self._entries.append(self._seen(sent, found, "load"))
        return Served(found)

    def _seen(self, sent: Sent, reply: Received, cause: Cause) -> Seen:
        cookies = self._crawl.headers.cookies_for(sent.url, self._visit)
        headers = sent.headers | {"cookie": "; ".join(map("=".join, cookies.items()))}
        page_url = sent.url if sent.role == "page" else self._visit.page_url
        seen = Seen(
            sent.role, sent.method, sent.url, headers, sent.body, reply, page_url, started=sent.started
        )
        seen.after_click, seen.written = (
            cause in ("click", "try"),
            sorted(self._written.intersection(cookies)),
        )
        return seen

    async def fetch(self, sent: Sent, cause: Cause) -> Served | None:
        visit, place, seen = self._visit, len(self._entries), self._seen(sent, Received(sent.url), cause)
        self._entries.append(None)
        body, is_page = sent.body.encode(errors="surrogateescape"), sent.role == "page"
        request = Request(sent.url, sent.method, own_headers(sent, visit.page_url), body, is_page=is_page)
        request.role, request.cause = sent.role, cause
        request.is_users = self._by_hand or (is_page and not visit.loaded)
        # Which other sites a page calls is for `learn` to find out. They get none of the user's credentials.
        request.is_resource = not self._crawl.scope.admits(host_of(sent.url))
        if self._by_hand:
            request.follows = request.obeys_robots = False
            if request.is_resource and (own := visit.jar.sent_to(sent.url)):
                request.headers = {**request.headers, "cookie": "; ".join(map("=".join, own.items()))}
        outcome = await self._crawl.source.fetch(request, visit)
        if (exchange := outcome.exchange) is None:
            self.error = outcome.error
            return None
        visit.loaded = True
        headers = [pair for pair in exchange.headers if pair[0] != "set-cookie"]
        headers += [("set-cookie", header) for _, header in exchange.cookies]
        seen.reply = Received(exchange.url, body=exchange.body, status=exchange.status, headers=headers)
        if is_page:
            visit.page_url = seen.page_url = exchange.url
            self.links.clear()
        self._entries[place] = seen
        self._asked.add((sent.url, sent.body))
        return Served(seen.reply, exchange.cookies)

    def take_cookies(self, cookies: Sequence[SetCookie]) -> None:
        self._written.update(cookie_name(header) for _, header in cookies)
        self._visit.jar.store(cookies)

    def take_anchors(self, html: str) -> None:
        for href in hrefs_in(html):
            self.take_link(href)

    def take_link(self, url: str, *, leads_on: bool = False) -> None:
        if (found := resolve(self._visit.page_url, url)) is None:
            return
        if not leads_on:
            self.links[without_anchor(found)] = None
        elif self._by_hand:
            self._visit.page_url = found
        else:
            self.led_to = found

    def take_stream(self, url: str) -> None:
        """No recipe reads one."""

    def note(self, url: str, error: JobError, *, missing: bool) -> None:
        self.is_cut |= error.code.endswith("_cap")
