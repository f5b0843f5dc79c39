"""robots.txt by RFC 9309. Protego matches the rules; status codes, size and expiry are settled here."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from protego import Protego

from pageset.fetch.exchange import Outcome
from pageset.model.errors import JobError
from pageset.model.urls import origin_of

PARSED_BYTES = 512 * 1024
_GOOD_FOR = 24 * 3600
_CLOSED_FOR = 30
_LONGEST_DELAY = 3600
_ORIGINS_KEPT = 2000


@dataclass(frozen=True, slots=True)
class RobotsFile:
    """One fetch of a robots.txt, in a form that can pass between processes."""

    text: str = ""
    error: JobError | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> "RobotsFile":
        exchange, error = outcome.exchange, outcome.error
        if error is None:
            return cls(exchange.body.decode("utf-8-sig", "replace") if exchange else "")
        if error.code in ("too_many_redirects", "redirect_loop", "bad_redirect"):
            return cls()
        if exchange is None or (error.code == "bot_wall" and exchange.status in (429, 503)):
            return cls(error=JobError(error.code, f"robots.txt cannot be read: {error.message}"))
        if exchange.status < 500 and exchange.status != 429:
            return cls()
        message = f"robots.txt answers {exchange.status}, which closes the site for now"
        return cls(error=JobError("robots_unavailable", message))

    @property
    def good_for(self) -> float:
        return _CLOSED_FOR if self.error else _GOOD_FOR


@dataclass(slots=True)
class _Rules:
    file: RobotsFile
    parsed: Protego | None
    delay: float
    expires: float


class Robots:
    def __init__(self, user_agent: str, load: Callable[[str, str], Awaitable[RobotsFile]]) -> None:
        self._agent = user_agent
        self._load = load
        self._rules: dict[str, _Rules] = {}
        self._loading: dict[str, asyncio.Task[_Rules]] = {}

    async def delay_for(self, url: str, page_url: str) -> float:
        """The Crawl-delay of an open URL. Raises JobError for a closed one."""
        origin = origin_of(url)
        rules = self._rules.get(origin)
        if rules is None or rules.expires < time.monotonic():
            if origin not in self._loading:
                self._loading[origin] = asyncio.create_task(self._read(origin, page_url))
            rules = await asyncio.shield(self._loading[origin])
        if error := rules.file.error:
            raise Closed(error.code, error.message)
        if rules.parsed and not rules.parsed.can_fetch(url, self._agent):
            raise Closed("robots", "robots.txt forbids it (--no-robots overrides)")
        return rules.delay

    async def _read(self, origin: str, page_url: str) -> _Rules:
        try:
            file = await self._load(f"{origin}/robots.txt", page_url)
        finally:
            del self._loading[origin]
        parsed = Protego.parse(file.text) if file.text.strip() else None
        delay = min((parsed.crawl_delay(self._agent) if parsed else None) or 0, _LONGEST_DELAY)
        if len(self._rules) >= _ORIGINS_KEPT:
            del self._rules[next(iter(self._rules))]
        rules = self._rules[origin] = _Rules(file, parsed, max(0, delay), time.monotonic() + file.good_for)
        return rules

    def close(self) -> None:
        for task in self._loading.values():
            task.cancel()


class Closed(JobError):
    """robots.txt stands in the way. It was tried as often as any request, so the job is not retried."""
