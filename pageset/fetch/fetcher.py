"""One request from start to end: redirects and retries, with scope, the gate, robots.txt and pace at every hop."""

import asyncio
import dataclasses
import random
import re
import sys
import time
from http import HTTPStatus
from urllib.parse import quote

from pageset.fetch.cookies import SetCookie
from pageset.fetch.exchange import Exchange, Judge, Outcome, Request, Visit
from pageset.fetch.interstitials import refresh_target, refuse_wall
from pageset.fetch.pacer import Lane
from pageset.fetch.policy import Policy
from pageset.fetch.proxies import ProxyPool
from pageset.fetch.reading import pour_body, read_body
from pageset.fetch.robots import Closed
from pageset.fetch.routes import Routes
from pageset.fetch.slots import Slots
from pageset.fetch.transports import Outgoing, Transport
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.urls import host_of, origin_of, resolve

LONGEST_RETRY_AFTER = 300
_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30
_REDIRECTS = (301, 302, 303, 307, 308)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_RAW_BYTES = re.compile("[^\x00-\x7f]+")


class Fetcher:
    """The network of a crawl. `fetch` never raises for a failed request."""

    def __init__(self, policy: Policy, proxies: ProxyPool, routes: Routes, slots: Slots) -> None:
        self._policy = policy
        self._options = policy.options
        self._proxies = proxies
        self._routes = routes
        self._slots = slots
        self.requests_sent = 0

    def visit(self, page_url: str) -> Visit:
        return Visit(page_url, self._proxies.pick(host_of(page_url)))

    def may_move(self, error: JobError) -> bool:
        """Whether another proxy of the pool might fare better."""
        return len(self._proxies.proxies) > 1 and error.code in codes.MOVING

    async def fetch(self, request: Request, visit: Visit, judge: Judge | None = None) -> Outcome:
        outcome = Outcome()
        await self._attempt(request, visit, judge, outcome)
        if self._worth_retrying(outcome, visit) and self._options.retries:
            # Most requests succeed at once and are spared the cost of a retry loop.
            import tenacity

            await asyncio.sleep(self._backoff(outcome))
            retrying = tenacity.AsyncRetrying(
                stop=tenacity.stop_after_attempt(self._options.retries),
                wait=lambda _: self._backoff(outcome),
                retry=lambda _: self._worth_retrying(outcome, visit),
                retry_error_callback=lambda _: None,
            )
            await retrying(self._attempt, request, visit, judge, outcome)
        if outcome.started:
            outcome.elapsed = time.time() - outcome.started
        return outcome

    def _worth_retrying(self, outcome: Outcome, visit: Visit) -> bool:
        error = outcome.error
        if error is None or isinstance(error, Closed):
            return False
        return error.code in codes.RETRIED or (not visit.loaded and self.may_move(error))

    @staticmethod
    def _backoff(outcome: Outcome) -> float:
        exchange = outcome.exchange
        backoff: float = min(_FIRST_BACKOFF * 2 ** min(outcome.attempts - 1, 10), _LONGEST_BACKOFF)
        asked = min(exchange.retry_after, LONGEST_RETRY_AFTER) if exchange else 0
        return max(backoff * random.uniform(0.6, 1), asked)

    async def _attempt(self, request: Request, visit: Visit, judge: Judge | None, outcome: Outcome) -> None:
        outcome.exchange = outcome.error = None
        outcome.attempts += 1
        try:
            exchange = outcome.exchange = await self._follow_redirects(request, visit, outcome)
            refuse_wall(exchange, is_page=request.is_page)
            if not 200 <= exchange.status < 300:
                message = f"the server answered {exchange.status} {_PHRASES.get(exchange.status, '')}"
                raise JobError(f"http_{exchange.status}", message.strip())
            if visit.proxy:
                self._proxies.worked(visit.proxy, host_of(request.url))
            if judge:
                judge(exchange)
        except JobError as error:
            outcome.error = error.with_traceback(None)
            if outcome.started is None and isinstance(error, Closed) and error.code == "robots":
                outcome.attempts = 0
            if visit.proxy and self.may_move(error) and not isinstance(error, Closed):
                host = host_of(request.url)
                self._proxies.rest(visit.proxy, "" if error.code == "proxy_error" else host)
                if not visit.loaded:
                    visit.proxy = self._proxies.pick(host)

    async def _follow_redirects(self, request: Request, visit: Visit, outcome: Outcome) -> Exchange:
        if request.rate:
            name, interval = request.rate
            self._slots.release(await self._slots.acquire(Lane(name, "", sys.maxsize, interval)))
        url, as_guest = request.url, False
        cookies: list[SetCookie] = []
        seen: list[str] = []
        while True:
            # Once a guest's, always: the next hop of a doubtful request is no safer.
            as_guest = self._policy.admit(request, url, host_of(url), visit) or as_guest
            exchange = await self._hop(request, url, visit, outcome, as_guest)
            cookies += exchange.cookies
            location = (
                exchange.first("location") if request.follows and exchange.status in _REDIRECTS else None
            )
            if (
                exchange.status == 200
                and request.is_page
                and request.follows
                and (location := refresh_target(exchange))
            ):
                # A wall may send its visitor round by a refresh.
                refuse_wall(exchange, is_page=True)
            if not location:
                exchange.cookies = cookies
                return exchange
            seen.append(url)
            escaped = _RAW_BYTES.sub(lambda found: quote(found[0], errors="surrogateescape"), location)
            target = resolve(url, escaped)
            if target is None:
                raise JobError("bad_redirect", f"it redirects to {escaped[:200]!r}, which is no http(s) URL")
            # Twice is no loop yet: a site may set a cookie and send us back.
            if seen.count(target) > 1:
                raise JobError("redirect_loop", f"redirects go round in a loop through {target}")
            if len(seen) > self._options.max_redirects:
                message = f"more than {self._options.max_redirects} redirects (--max-redirects)"
                raise JobError("too_many_redirects", message)
            if exchange.status == 303 or (exchange.status < 303 and request.method == "POST"):
                kept = {
                    name: value for name, value in request.headers.items() if name.lower() != "content-type"
                }
                request = dataclasses.replace(request, method="GET", body=b"", headers=kept)
            url = target if "#" in target or "#" not in url else f"{target}#{url.partition('#')[2]}"

    async def _hop(
        self, request: Request, url: str, visit: Visit, outcome: Outcome, as_guest: bool
    ) -> Exchange:
        policy, host = self._policy, host_of(url)
        proxy = visit.proxy or self._proxies.from_environment(origin_of(url))
        transport = await self._routes.to(host, host_of(visit.page_url), proxy)
        lane = await policy.lane(request, url, visit, self._proxies.route(proxy))
        # A request that waited at a gate goes first, or a queue for the host would bunch such requests up again.
        slot = await self._slots.acquire(lane, float("inf") if request.rate else request.priority)
        sent, worked = time.time(), time.thread_time()
        try:
            outcome.started = outcome.started or sent
            exchange = await self._send(
                transport, request, url, policy.headers.build(request, url, host, visit, as_guest=as_guest)
            )
            if exchange.status == 407 and proxy:
                raise JobError("proxy_error", "the proxy refused its user name or password (HTTP 407)")
            if exchange.status in (429, 503):
                self._slow_down(lane, exchange, outcome.attempts, time.time() - sent)
            else:
                slot.successes += 1
        finally:
            if not (request.is_resource or request.sink):
                # The time that this process spent on other work is not the host's.
                slot.waits.append(max(time.time() - sent - (time.thread_time() - worked), 0))
            self._slots.release(slot)
        if exchange.cookies and not request.is_anonymous:
            policy.keep_cookies(exchange, visit, as_guest=as_guest)
        return exchange

    def _slow_down(self, lane: Lane, exchange: Exchange, attempt: int, age: float) -> None:
        pause = min(exchange.retry_after, LONGEST_RETRY_AFTER)
        if exchange.status == 429 or pause:
            self._slots.throttle(lane, pause, max(1, lane.interval * 2), age)
        elif attempt == 1:
            # A bare 503 may be one broken interface rather than a host under strain, so it slows less.
            self._slots.throttle(lane, 0, max(0.1, lane.interval * 1.5), age)

    async def _send(
        self, transport: Transport, request: Request, url: str, headers: dict[str, str]
    ) -> Exchange:
        self.requests_sent += 1
        arrival, body = None, b""
        try:
            async with asyncio.timeout(self._options.timeout):
                arrival = await transport.send(
                    Outgoing(request.method, url.partition("#")[0], headers, request.body)
                )
                if request.sink and 200 <= arrival.status < 300:
                    await pour_body(arrival, request.sink, self._options.max_body)
                elif request.method != "HEAD":
                    limit = request.start_only or self._options.max_body
                    body = await read_body(arrival, limit, start_will_do=bool(request.start_only))
        except (TimeoutError, JobError) as error:
            # Of a redirect or a refusal, the status says all that is needed.
            if arrival is None or arrival.status < 300:
                late = JobError("timeout", f"no whole answer within {self._options.timeout:g} s (--timeout)")
                raise error if isinstance(error, JobError) else late from None
        finally:
            if arrival:
                await arrival.close()
        assert arrival
        cookies = [(url, value) for name, value in arrival.headers if name == "set-cookie"]
        return Exchange(url, arrival.status, arrival.headers, body, cookies, sent=headers)

    async def close(self) -> None:
        self._policy.close()
        await self._routes.close()
