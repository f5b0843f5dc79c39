"""What every hop of every request must keep to: scope, robots.txt, pace, and whose headers it gets."""

from collections.abc import Awaitable, Callable

from pageset.fetch.cookies import cookie_name
from pageset.fetch.exchange import Exchange, Request, Visit
from pageset.fetch.headers import Headers
from pageset.fetch.pacer import Lane
from pageset.fetch.robots import Robots, RobotsFile
from pageset.fetch.scope import Scope, out_of_scope
from pageset.model.errors import JobError
from pageset.model.options import Options
from pageset.model.urls import host_of


class Policy:
    def __init__(
        self,
        options: Options,
        scope: Scope,
        headers: Headers,
        load_robots: Callable[[str, str], Awaitable[RobotsFile]],
    ) -> None:
        self.options = options
        self.headers = headers
        self._scope = scope
        self._robots = Robots(headers.user_agent, load_robots)

    def admit(self, request: Request, url: str, host: str) -> None:
        """Raises JobError if the hop at `url` may not be made."""
        if len(url) > self.options.max_url_length:
            message = f"the URL is longer than {self.options.max_url_length:,} characters (--max-url-length)"
            raise JobError("url_too_long", message)
        if not (request.is_resource or host == request.service or self._scope.admits(host)):
            raise out_of_scope(host, "it redirects to" if url != request.url else "it is on")

    async def lane(self, request: Request, url: str, visit: Visit, route: str) -> Lane:
        """The pace at which the hop goes. Raises JobError if robots.txt forbids it."""
        options, host = self.options, host_of(url)
        obeys = options.robots and request.obeys_robots
        delay = await self._robots.delay_for(url, visit.page_url) if obeys else 0
        rule = self.headers.rule_for(host)
        rates = [rate for rate in (options.rate, rule and rule.rate) if rate]
        concurrency = (rule and rule.concurrency) or options.concurrency
        return Lane(host, route, concurrency, max(delay, 1 / min(rates)) if rates else delay)

    def keep_cookies(self, exchange: Exchange, visit: Visit) -> None:
        visit.jar.store(exchange.cookies)
        session = self.headers.session
        session.store([cookie for cookie in exchange.cookies if cookie_name(cookie[1]) in session.names])

    def close(self) -> None:
        self._robots.close()
