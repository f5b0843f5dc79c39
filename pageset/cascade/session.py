"""Runs a recipe's setup once for all workers, and again when the session expires."""

import asyncio
import math
from dataclasses import dataclass, field
from typing import Any

from pageset.cascade.runner_port import RunnerPort
from pageset.fetch.cookies import SetCookie
from pageset.fetch.exchange import Request
from pageset.fetch.fetcher import Fetcher
from pageset.fetch.headers import Headers
from pageset.model.errors import JobError
from pageset.model.plan import Plan
from pageset.model.received import Received, Surroundings
from pageset.model.records import SetupDone
from pageset.model.requests import PlannedCall
from pageset.model.secrets import Secrets, is_secret, stand_in
from pageset.model.traffic import Seen


@dataclass(slots=True)
class _Login:
    values: dict[str, Any] = field(default_factory=dict)
    cookies: list[SetCookie] = field(default_factory=list)
    error: JobError | None = None


class SetupFailed(JobError):
    """No set can run, so the crawl stops."""


class Session:
    def __init__(
        self,
        plan: Plan,
        runner: RunnerPort,
        fetcher: Fetcher,
        headers: Headers,
        secrets: Secrets,
    ) -> None:
        self._plan = plan
        self._runner = runner
        self._fetcher = fetcher
        self._headers = headers
        self._secrets = secrets
        self._changing = asyncio.Lock()
        #: How often setup has run. A set notes it, to tell whether it failed under a session since replaced.
        self.generation = 0
        # What the site refused before has been served under this session, so a refusal now is an expiry.
        self._proven = True
        self._refused: set[str] = set()
        #: A new login did not cure a 403, so on this site a 403 means what it says.
        self.forbidden_is_final = False
        #: The calls of the last setup that ran in this process.
        self.calls: list[Seen] = []
        headers.use_host_rules(plan.hosts())

    def pretend(self, values: dict[str, Any]) -> None:
        """For a run with no network."""
        if self._plan.setup:
            self._plan.setup.adopt(values)
        self.generation = 1

    async def ready(self) -> int:
        if self._plan.setup and (not self.generation or self._changing.locked()):
            await self._advance(0)
        return self.generation

    def note(self, *, refused: set[str], served: set[str]) -> None:
        """Which interfaces one set was refused and served under the present session."""
        self._refused |= refused
        self._proven = self._proven or not served.isdisjoint(self._refused)

    async def renew(self, expired: int, code: str) -> bool:
        """Whether there is now a newer session than the one that a set failed under."""
        if self._plan.setup is None or (code == "http_403" and self.forbidden_is_final):
            return False
        if self._proven:
            await self._advance(expired)
        return self.generation > expired

    async def _advance(self, beyond: int) -> None:
        async with self._changing:
            if self.generation > beyond or self._plan.setup is None:
                return
            ran_here = False

            async def log_in() -> tuple[_Login, float]:
                nonlocal ran_here
                ran_here = True
                return await self._log_in(), math.inf

            login = await self._runner.once(f"setup {self.generation + 1}", log_in)
            if login.error:
                raise SetupFailed(login.error.code, self._secrets.mask(login.error.message))
            for name, value in login.values.items():
                if is_secret(value):
                    self._secrets.add(f"setup.{name}", value)
            self._plan.setup.adopt(login.values)
            self._headers.session.store(login.cookies)
            self._headers.use_host_rules(self._plan.hosts())
            self._proven = not (ran_here and self.generation)
            self.generation += 1

    async def _log_in(self) -> _Login:
        assert self._plan.setup
        login, self.calls = _Login(), []
        visit = None

        async def send(call: PlannedCall) -> Received:
            nonlocal visit
            request = Request.of(call, call.url)
            # Logging in is the user's own act, which robots.txt does not speak to.
            request.is_users, request.obeys_robots, request.priority = True, False, math.inf
            visit = visit or self._fetcher.visit(request.url)
            visit.logging_in = True
            outcome = await self._fetcher.fetch(request, visit)
            if outcome.error or not outcome.exchange:
                raise outcome.error or JobError("setup_failed", "no answer")
            exchange, here = outcome.exchange, visit
            login.cookies += exchange.cookies
            visit.page_url, visit.loaded = exchange.url, True
            around = Surroundings(cookies=lambda url: self._headers.cookies_for(url, here))
            reply = Received(
                exchange.url,
                body=exchange.body,
                status=exchange.status,
                headers=exchange.headers,
                around=around,
            )
            self.calls.append(Seen.of_sent(request.sent(), reply))
            return reply

        try:
            login.values = await self._plan.setup.run(send)
        except JobError as error:
            return _Login(error=error)
        self._runner.record(SetupDone({name: _storable(name, value) for name, value in login.values.items()}))
        return login


def _storable(name: str, value: Any) -> Any:
    """Addresses, numbers and short words stand in the calls' URLs anyway. All else is taken for a secret."""
    return stand_in(f"setup.{name}") if is_secret(value) or isinstance(value, dict | list) else value
