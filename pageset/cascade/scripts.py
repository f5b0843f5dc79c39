"""External scripts, fetched once per crawl and kept as the crawl's own resources."""

import asyncio
import math
from collections import OrderedDict

from pageset.cascade.archive import Archive
from pageset.cascade.desk import Desk
from pageset.fetch.exchange import Request, Visit
from pageset.fetch.fetcher import Fetcher
from pageset.model.errors import JobError
from pageset.model.identity import digest
from pageset.model.records import ResponseRecord
from pageset.model.response import Response
from pageset.model.urls import canonical

_CHARACTERS_KEPT = 16_000_000
_SCRIPTS_KEPT = 2000
_FAILURE_SECONDS = 10


class Scripts:
    def __init__(self, crawl_id: str, desk: Desk, fetcher: Fetcher | None, archive: Archive) -> None:
        self._crawl_id = crawl_id
        self._desk = desk
        self._fetcher = fetcher
        self._archive = archive
        self._texts: OrderedDict[str, str] = OrderedDict()
        self._characters = 0
        self._loading: dict[str, asyncio.Task[str | JobError]] = {}

    def known(self, url: str) -> str | None:
        if url in self._texts:
            self._texts.move_to_end(url)
        return self._texts.get(url)

    async def read(self, url: str, visit: Visit) -> str | JobError:
        if (text := self.known(url)) is not None:
            return text
        if url not in self._loading:
            self._loading[url] = asyncio.create_task(self._load(url, visit))
        return await asyncio.shield(self._loading[url])

    async def _load(self, url: str, visit: Visit) -> str | JobError:
        key = digest(24, self._crawl_id, canonical(url))

        async def fetch() -> tuple[ResponseRecord | JobError, float]:
            if self._fetcher is None:
                return JobError("not_stored", "it is not stored, and the network is off"), math.inf
            outcome = await self._fetcher.fetch(Request(url, is_resource=True, priority=math.inf), visit)
            if outcome.exchange and not outcome.error:
                return self._archive.store(outcome.exchange, key), math.inf
            assert outcome.error
            lasting = outcome.error.code in ("http_404", "http_410", "robots", "body_too_large")
            return outcome.error, math.inf if lasting else _FAILURE_SECONDS

        try:
            found = await self._desk.once(key, fetch, stored=True)
        finally:
            del self._loading[url]
        if isinstance(found, JobError):
            return found
        exchange = self._archive.restore(found)
        text = self._texts[url] = Response(url, body=exchange.body, headers=exchange.headers).text
        self._characters += len(text)
        while len(self._texts) > 1 and (
            self._characters > _CHARACTERS_KEPT or len(self._texts) > _SCRIPTS_KEPT
        ):
            self._characters -= len(self._texts.popitem(last=False)[1])
        return text

    def close(self) -> None:
        for task in self._loading.values():
            task.cancel()
