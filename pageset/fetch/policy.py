"""What every hop of every request must keep to: scope, the gate, robots.txt, pace, and whose headers it gets."""

from collections.abc import Awaitable, Callable

from pageset.fetch.cookies import cookie_name
from pageset.fetch.exchange import Exchange, Request, Visit
from pageset.fetch.headers import Headers
from pageset.fetch.pacer import Lane
from pageset.fetch.robots import Robots, RobotsFile
from pageset.fetch.scope import Scope, out_of_scope
from pageset.heuristics.gate import Verdict, judge
from pageset.model.errors import JobError
from pageset.model.options import Options
from pageset.model.rendering import Cause
from pageset.model.traffic import Sent
from pageset.model.urls import host_of


class Policy:
    def __init__(
        self,
        options: Options,
        scope: Scope,
        headers: Headers,
        load_robots: Callable[[str, str], Awaitable[RobotsFile]],
        *,
        signed_in: bool,
    ) -> None:
        self._signed_in = signed_in
        self.options = options
        self.headers = headers
        self._scope = scope
        self._robots = Robots(headers.user_agent, load_robots)

    def admit(self, request: Request, url: str, host: str, visit: Visit) -> bool:
        """Whether the hop at `url` goes as a guest's. Raises JobError if it may not be made."""
        if len(url) > self.options.max_url_length:
            message = f"the URL is longer than {self.options.max_url_length:,} characters (--max-url-length)"
            raise JobError("url_too_long", message)
        if not (request.is_resource or host == request.service or self._scope.admits(host)):
            raise out_of_scope(host, "it redirects to" if url != request.url else "it is on")
        if request.is_users:
            return False
        # Where a GET is sent on to, such as a login page, is judged as a link is.
        is_onward = url != request.url and request.method == "GET"
        if request.verdict is None or url != request.url:
            role = "page" if request.is_page or is_onward else request.role
            sent = Sent.of(request.method, url, request.headers, request.body, role)
            verdict = self.judge(sent, visit.page_url, "load" if is_onward else request.cause)
        else:
            verdict = request.verdict
        if not verdict.goes:
            raise JobError(
                "action", verdict.why if url == request.url else f"it leads to {url}: {verdict.why}"
            )
        return (verdict.as_guest and not is_onward) or (visit.is_guest and not request.is_resource)

    def judge(self, sent: Sent, page_url: str, cause: Cause) -> Verdict:
        """The gate's verdict for this crawl."""
        return judge(sent, page_url, cause, signed_in=self._signed_in, allowed=self.options.allow_calls)

    async def lane(self, request: Request, url: str, visit: Visit, route: str) -> Lane:
        """The pace at which the hop goes. Raises JobError if robots.txt forbids it."""
        options, host = self.options, host_of(url)
        obeys = options.robots and request.obeys_robots
        delay = await self._robots.delay_for(url, visit.page_url) if obeys else 0
        rule = self.headers.rule_for(host)
        rates = [rate for rate in (options.rate, rule and rule.rate) if rate]
        concurrency = (rule and rule.concurrency) or options.concurrency
        return Lane(host, route, concurrency, max(delay, 1 / min(rates)) if rates else delay)

    def keep_cookies(self, exchange: Exchange, visit: Visit, *, as_guest: bool) -> None:
        if as_guest:
            visit.guest_jar.store(exchange.cookies)
            # Whoever gets the exchange would put them in the place of the user's.
            exchange.cookies = exchange.cookies if visit.is_guest else []
            return
        visit.jar.store(exchange.cookies)
        session = self.headers.session
        session.store([cookie for cookie in exchange.cookies if cookie_name(cookie[1]) in session.names])

    def close(self) -> None:
        self._robots.close()
