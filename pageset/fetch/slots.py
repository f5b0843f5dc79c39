"""A worker's side of the pace: it leases slots from the pacer and hands them to its waiting requests."""

import asyncio
import heapq
import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pageset.fetch.pacer import Account, Lane, Pacer

# An unused slot goes back after this long, in case another worker waits for it.
_IDLE_SECONDS = 0.02


class PacerLink(Protocol):
    def ask(self, lane: Lane, count: int) -> None: ...
    def give_back(self, lane: Lane, successes: int, waits: Sequence[float]) -> None: ...
    def throttle(self, lane: Lane, pause: float, slowest: float, age: float) -> None: ...


@dataclass(slots=True, eq=False)
class Slot:
    lane: Lane
    expires: float
    successes: int = 0
    waits: list[float] = field(default_factory=list)


@dataclass(slots=True)
class _Queue:
    waiters: list[tuple[float, int, asyncio.Future[Slot]]] = field(default_factory=list)
    held: set[Slot] = field(default_factory=set)
    idle: list[Slot] = field(default_factory=list)
    asked: int = 0
    sweep: asyncio.TimerHandle | None = None


class Slots:
    def __init__(self, link: PacerLink | None = None) -> None:
        """With no link it has a pacer of its own, for work that stays in this process."""
        self._loop = asyncio.get_running_loop()
        self._link = link or Account(
            Pacer(), lambda lane, lease: self._loop.call_soon(self.granted, lane, lease), self.revoked
        )
        self._queues: dict[Lane, _Queue] = {}
        self._order = itertools.count()

    async def acquire(self, lane: Lane, priority: float = 0) -> Slot:
        queue = self._queues.get(lane) or self._queues.setdefault(lane, _Queue())
        if queue.idle and queue.idle[-1].expires > time.monotonic():
            return queue.idle.pop()
        waiter: asyncio.Future[Slot] = self._loop.create_future()
        heapq.heappush(queue.waiters, (-priority, next(self._order), waiter))
        self._ask(lane, queue)
        try:
            return await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self.release(waiter.result())
            raise

    def release(self, slot: Slot) -> None:
        queue = self._queues[slot.lane]
        if slot.expires <= time.monotonic():
            self._give_back(slot, queue)
        else:
            self._pass_on(slot, queue)

    def throttle(self, lane: Lane, pause: float, slowest: float, age: float) -> None:
        self.revoked(lane.host)
        self._link.throttle(lane, pause, slowest, age)

    def granted(self, lane: Lane, lease: float) -> None:
        queue = self._queues[lane]
        queue.asked -= 1
        slot = Slot(lane, time.monotonic() + lease)
        queue.held.add(slot)
        self._pass_on(slot, queue)

    def revoked(self, host: str) -> None:
        for lane, queue in self._queues.items():
            if lane.host == host:
                for slot in queue.held:
                    slot.expires = 0

    def _pass_on(self, slot: Slot, queue: _Queue) -> None:
        while queue.waiters:
            waiter = heapq.heappop(queue.waiters)[2]
            if not waiter.done():
                waiter.set_result(slot)
                return
        queue.idle.append(slot)
        if queue.sweep is None:
            queue.sweep = self._loop.call_later(_IDLE_SECONDS, self._sweep, queue)

    def _sweep(self, queue: _Queue) -> None:
        queue.sweep = None
        while queue.idle:
            self._give_back(queue.idle.pop(), queue)

    def _give_back(self, slot: Slot, queue: _Queue) -> None:
        queue.held.discard(slot)
        self._link.give_back(slot.lane, slot.successes, slot.waits)
        self._ask(slot.lane, queue)
        if not (queue.held or queue.asked):
            del self._queues[slot.lane]

    def _ask(self, lane: Lane, queue: _Queue) -> None:
        count = min(len(queue.waiters), lane.concurrency - len(queue.held)) - queue.asked
        if count > 0:
            queue.asked += count
            self._link.ask(lane, count)
