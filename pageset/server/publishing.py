"""What goes out to Redis: finished sets, and the counts for a producer's dashboard."""

import asyncio
import json
import secrets
import socket
from collections import Counter
from typing import Any

from redis.asyncio import Redis

from pageset.model.clock import timestamp
from pageset.model.identity import digest
from pageset.model.jsontext import dumps
from pageset.model.page_set import FINISHED
from pageset.model.waiting import wait_at_most
from pageset.server.intake import SEEDS, STATUS
from pageset.server.service import Service
from pageset.server.settings import REDIS
from pageset.store import server_tables, sets
from pageset.store.locks import Busy, CrawlLock

_SETS, _CONSUMERS = "pageset:sets", "pageset:consumers"
_AT_A_TIME = 100
_SILENT_SECONDS = 10


def _outgoing(connection: Any) -> tuple[list[int], list[tuple[str, str]]]:
    entries = server_tables.outbox_head(connection, _AT_A_TIME)
    found = {each.job_id: each for each in sets.by_id(connection, set(entries.values()))}
    # A blocked crawl takes verdicts back. Such a set enters the outbox again when it is finished.
    finished = [found[set_id] for set_id in dict.fromkeys(entries.values()) if set_id in found]
    return list(entries), [
        (each.status, dumps(each.to_dict())) for each in finished if each.status in FINISHED
    ]


class Publisher:
    """Empties the store's outbox into the stream. An entry goes only once Redis has its set."""

    def __init__(self, service: Service, redis: Redis) -> None:
        self._service, self._redis = service, redis
        # Of the servers on one database, one publishes at a time.
        self._lock = CrawlLock(service.database.engine, service.database.path, "outbox")

    async def step(self) -> None:
        self._service.committed.clear()
        if await self._service.read(server_tables.outbox_head, 1):
            await self.drain()
        await wait_at_most(1, self._service.committed)

    async def drain(self) -> None:
        try:
            # Within a transaction, the lock's errors are the store's.
            await self._service.read(lambda _: self._lock.acquire())
            while await self._publish_some():
                pass
        except Busy:
            pass
        finally:
            self._lock.release()

    async def _publish_some(self) -> bool:
        entry_ids, finished = await self._service.read(_outgoing)
        if not entry_ids:
            return False
        async with self._redis.pipeline() as pipeline:
            for _, text in finished:
                pipeline.xadd(_SETS, {"set": text})
            for status, count in Counter(status for status, _ in finished).items():
                pipeline.hincrby(STATUS, status, count)
            await pipeline.execute()
        await self._service.write(server_tables.remove_from_outbox, entry_ids)
        self._service.activity.counted["redis_published", ""] += len(finished)
        return len(entry_ids) == _AT_A_TIME


class StatusBoard:
    """Keeps the gauges of `pageset:status` right for all consumers together."""

    def __init__(self, service: Service, redis: Redis) -> None:
        self._service, self._redis = service, redis
        self._name = secrets.token_hex(8)
        database = service.database
        # Consumers that share a database share its backlog.
        self._store = (
            digest(12, socket.gethostname(), str(database.path))
            if database.path
            else digest(12, database.label)
        )

    async def step(self) -> None:
        redis = self._redis
        backlog = await self._service.read(server_tables.backlog, REDIS)
        now = (await redis.time())[0]
        await redis.hset(_CONSUMERS, self._name, dumps([now, self._store, backlog]))
        reports = {name: json.loads(text) for name, text in (await redis.hgetall(_CONSUMERS)).items()}
        if silent := [name for name, (seen, *_) in reports.items() if now - seen > _SILENT_SECONDS]:
            await redis.hdel(_CONSUMERS, *silent)
        alive = sorted(report for name, report in reports.items() if name not in silent)
        gauges: dict[Any, Any] = {
            "waiting": await redis.llen(SEEDS),
            "backlog": sum({store: size for _, store, size in alive}.values()),
            "consumers": len(alive),
            "updatedAt": timestamp(),
        }
        async with redis.pipeline() as pipeline:
            for counter in ("accepted", "rejected", *FINISHED):
                pipeline.hsetnx(STATUS, counter, "0")
            pipeline.hset(STATUS, mapping=gauges)
            await pipeline.execute()
        await asyncio.sleep(1)
