"""Seeds from Redis. A message stays on its list until its crawl is in the store.

Consumers take turns under a lease: read the head of the list, store it, remove it. One that dies has moved
nothing, so there is nothing to recover; its lease runs out and the next reads the same messages.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from typing import cast

from redis.asyncio import Redis

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.clock import timestamp
from pageset.model.jsontext import dumps
from pageset.model.waiting import wait_at_most
from pageset.server.messages import sort_out
from pageset.server.service import Service
from pageset.server.settings import REDIS
from pageset.store import server_tables

SEEDS, REJECTED, STATUS = "pageset:seeds", "pageset:rejected", "pageset:status"
_LEASE = "pageset:lease"
_LEASE_MILLISECONDS = 3000
_AT_A_TIME = 200
# A crawl costs more than a set, so messages get this long to gather. It is also the other consumers' chance.
_GATHER_SECONDS = 0.2

# Each script acts only under the lease. Without it, an equal message on the list may be a later one.
_HOLDING = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end "
_RENEW = _HOLDING + "return redis.call('PEXPIRE', KEYS[1], ARGV[2])"
_ACCEPT = f"""{_HOLDING}
for i = 2, #ARGV do redis.call('LREM', KEYS[2], 1, ARGV[i]) end
redis.call('HINCRBY', KEYS[3], 'accepted', #ARGV - 1)
return 1"""
_REJECT = f"""{_HOLDING}
redis.call('RPUSH', KEYS[4], ARGV[3])
redis.call('LREM', KEYS[2], 1, ARGV[2])
redis.call('HINCRBY', KEYS[3], 'rejected', 1)
return 1"""


class Lease:
    """One consumer's turn at the list. It is renewed while its holder works, and runs out if that dies."""

    def __init__(self, redis: Redis) -> None:
        self._redis, self._holder = redis, secrets.token_hex(8)

    async def run(self, script: str, *arguments: bytes | str | int) -> bool:
        """False if the lease has gone to another."""
        return bool(
            await self._redis.eval(script, 4, _LEASE, SEEDS, STATUS, REJECTED, self._holder, *arguments)
        )

    async def hold(self, work: Callable[[], Awaitable[None]]) -> None:
        """Does the work, unless another consumer has the lease."""
        if not await self._redis.set(_LEASE, self._holder, nx=True, px=_LEASE_MILLISECONDS):
            return
        # Cancelling would not do: on Python 3.11 the client swallows a cancellation that comes as it sends.
        done = asyncio.Event()
        renewing = asyncio.create_task(self._renew(done))
        try:
            await work()
        finally:
            done.set()
            await asyncio.gather(renewing, return_exceptions=True)
            await self.run(_RENEW, 0)

    async def _renew(self, done: asyncio.Event) -> None:
        await wait_at_most(_LEASE_MILLISECONDS / 4000, done)
        while not done.is_set():
            await self.run(_RENEW, _LEASE_MILLISECONDS)
            await wait_at_most(_LEASE_MILLISECONDS / 4000, done)


class Intake:
    def __init__(self, service: Service, redis: Redis, compiled: CompiledCrawl) -> None:
        self._service, self._redis, self._compiled = service, redis, compiled
        self._lease = Lease(redis)

    async def step(self) -> None:
        """Take some messages, or wait a moment for messages, room or the lease."""
        # Moving the head to the head waits for a message without taking it.
        if await self._redis.blmove(SEEDS, SEEDS, 1, "LEFT", "LEFT") is None:
            return
        await asyncio.sleep(_GATHER_SECONDS)
        service = self._service
        room = service.settings.max_backlog - await service.read(server_tables.backlog, REDIS)
        # A trickle of room would make a crawl for every few messages.
        if room <= min(_AT_A_TIME, service.settings.max_backlog // 4):
            return
        if any(live.waiting and live.source == REDIS for live in service.live.values()):
            return
        await self._lease.hold(partial(self._take, min(room, _AT_A_TIME)))

    async def _take(self, most: int) -> None:
        service = self._service
        messages = cast(list[bytes], await self._redis.lrange(SEEDS, 0, most - 1))
        batches, rejected = await asyncio.to_thread(sort_out, messages, self._compiled)
        # The rest stay on the list, where another consumer may have room for them.
        for batch in batches[: service.settings.max_crawls]:
            if service.closing:
                return
            launch = service.settings.for_redis()
            launch.settings["depth"], launch.stores_tokens = batch.depth, True
            await service.start(REDIS, launch, batch.seeds, REDIS)
            if not await self._lease.run(_ACCEPT, *batch.messages):
                return
            service.activity.counted["redis_messages", "accepted"] += len(batch.messages)
        for raw, cause in rejected:
            entry = {
                "message": raw.decode(errors="backslashreplace"),
                "cause": cause,
                "rejectedAt": timestamp(),
            }
            if not await self._lease.run(_REJECT, raw, dumps(entry)):
                return
            service.activity.counted["redis_messages", "rejected"] += 1
