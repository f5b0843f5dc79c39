"""Scripts and the other files that pages share, fetched once per crawl and kept as the crawl's own resources."""

import asyncio
import math
import re
import time
from collections import OrderedDict

from pageset.cascade.archive import Archive
from pageset.cascade.revalidating import fetch_unless_same
from pageset.cascade.runner_port import RunnerPort
from pageset.fetch.exchange import Exchange, Request, Visit
from pageset.fetch.fetcher import Fetcher
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.identity import canonical, digest
from pageset.model.received import Received
from pageset.model.records import ResponseRecord
from pageset.model.traffic import Role
from pageset.model.urls import resolve

_BYTES_KEPT = 16_000_000
_SCRIPTS_KEPT = 2000
_FAILURE_SECONDS = 10
_RELATIVE_IMPORT = re.compile(rb"""(\b(?:from|import)\s*\(?\s*["'])(\.\.?/[ -!#-&(-~]*)""")


def _as_if_at(url: str, exchange: Exchange) -> bytes:
    """A module's imports start from where it was redirected to, and whoever runs it never sees the redirect."""
    if exchange.url == url:
        return exchange.body
    return _RELATIVE_IMPORT.sub(
        lambda found: found[1] + (resolve(exchange.url, found[2].decode()) or "").encode(), exchange.body
    )


class Scripts:
    def __init__(
        self, crawl_id: str, runner: RunnerPort, fetcher: Fetcher | None, archive: Archive, since: str | None
    ) -> None:
        self._since = since
        self._crawl_id = crawl_id
        self._runner = runner
        self._fetcher = fetcher
        self._archive = archive
        self._files: OrderedDict[str, Received] = OrderedDict()
        self._bytes = 0
        self._loading: dict[str, asyncio.Task[Received | JobError]] = {}
        self._distrusted_before = 0.0
        self._renewed_at: dict[str, float] = {}

    def distrust(self, before: float) -> None:
        """Ask again for each file that is older. A release may have changed it and kept its URL."""
        self._distrusted_before = max(self._distrusted_before, before)

    def _is_distrusted(self, url: str) -> bool:
        return self._renewed_at.get(url, 0) < self._distrusted_before

    def known(self, url: str) -> Received | None:
        if url not in self._files or self._is_distrusted(url):
            return None
        self._files.move_to_end(url)
        return self._files[url]

    async def read(self, url: str, visit: Visit, role: Role = "script") -> Received | JobError:
        if (file := self.known(url)) is not None:
            return file
        if url not in self._loading:
            self._loading[url] = asyncio.create_task(self._load(url, visit, role))
        return await asyncio.shield(self._loading[url])

    async def stored(self, key: str) -> Exchange | None:
        """A resource of any crawl."""

        async def nothing() -> tuple[ResponseRecord | None, float]:
            return None, 0

        record = await self._runner.once(key, nothing, stored=True)
        return record and self._archive.restore(record)

    async def _load(self, url: str, visit: Visit, role: Role) -> Received | JobError:
        key = digest(24, self._crawl_id, canonical(url))

        request = Request(url, is_resource=True, role=role, priority=math.inf)

        async def fetch() -> tuple[ResponseRecord | JobError, float]:
            if self._fetcher is None:
                return JobError("not_stored", "it is not stored, and the network is off"), math.inf
            if self._distrusted_before:
                self._renewed_at[url] = time.time()
            earlier = await self.stored(digest(24, self._since, canonical(url))) if self._since else None
            outcome = await fetch_unless_same(self._fetcher, request, visit, earlier)
            if outcome.exchange and not outcome.error:
                return self._archive.store(outcome.exchange, key), math.inf
            assert outcome.error
            return outcome.error, math.inf if outcome.error.code in codes.LASTING else _FAILURE_SECONDS

        try:
            found = await self._runner.once(key, fetch, stored=True)
            if isinstance(found, JobError):
                return found
            exchange = self._archive.restore(found)
            if self._fetcher and self._is_distrusted(url):
                self._renewed_at[url] = time.time()
                outcome = await fetch_unless_same(self._fetcher, request, visit, exchange)
                exchange = exchange if outcome.error else outcome.exchange or exchange
        finally:
            del self._loading[url]
        if old := self._files.pop(url, None):
            self._bytes -= len(old.body)
        file = self._files[url] = Received(url, body=_as_if_at(url, exchange), headers=exchange.headers)
        self._bytes += len(file.body)
        while len(self._files) > 1 and (self._bytes > _BYTES_KEPT or len(self._files) > _SCRIPTS_KEPT):
            dropped, old = self._files.popitem(last=False)
            self._bytes -= len(old.body)
            self._renewed_at.pop(dropped, None)
        return file

    def close(self) -> None:
        for task in self._loading.values():
            task.cancel()
