"""Holds each host's limits over the whole fleet.

A few times a second each worker settles, in one transaction, how many of a host's slots it may use and at
which moments it may send. Within that it paces its own processes as a single machine would.
"""

import asyncio
import math
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pageset.fetch.pacer import Host, Lane, Pacer
from pageset.model.errors import StoreError
from pageset.model.waiting import wait_at_most
from pageset.store import fleet
from pageset.store.database import Database

_TICK_SECONDS = 0.25
# A worker stops using its share well before the others take it back.
_USABLE_SECONDS = 4
_RESERVED_SECONDS = 8
# With more workers than slots, they take turns this long.
_TURN_SECONDS = 3


@dataclass(slots=True)
class _Share:
    slots: int = 0
    usable_until: float = 0
    limit: int = 1
    needed_at: float = 0
    #: For each route, the moments reserved for this worker.
    moments: dict[str, deque[float]] = field(default_factory=dict)


@dataclass(slots=True)
class _Need:
    limit: int
    wanted: int
    is_recent: bool
    #: What it may be using until it hears the answer.
    in_use: int
    #: For each route: the interval, how many moments to reserve, and the seconds of a pause that it knows of.
    routes: dict[str, tuple[float, int, float]]


def _slots_for(node: str, need: _Need, others: dict[str, list[float]], now: float) -> int:
    """An equal part of the limit, with whatever the others have no use for, as far as they have let go of it."""
    wanting = sorted(
        [node, *(other for other, (_, wanted, _) in others.items() if wanted)],
        key=lambda name: (
            zlib.crc32(f"{now // _TURN_SECONDS}{name}".encode()) if len(others) >= need.limit else name
        ),
    )
    part = {
        name: need.limit // len(wanting) + (place < need.limit % len(wanting))
        for place, name in enumerate(wanting)
    }
    theirs = sum(min(others[other][1], part[other]) for other in wanting if other != node)
    free = need.limit - sum(held for held, _, _ in others.values())
    # While nobody is short, it keeps its part in hand for the calls that its pages are about to name.
    spare = need.is_recent and all(held >= wanted for held, wanted, _ in others.values())
    wanted = max(need.wanted, need.limit // (len(others) + 1) if spare else 0)
    return int(max(0, min(wanted, need.limit - theirs, free)))


def settle(
    state: dict[str, Any], node: str, need: _Need, now: float
) -> tuple[int, dict[str, tuple[list[float], float]]]:
    """Change a host's shared state. Gives the slots, and for each route its moments and pause, from now."""
    others = {name: held for name, held in state.get("slots", {}).items() if name != node and held[2] > now}
    slots = _slots_for(node, need, others, now)
    held = max(slots, need.in_use)
    state["slots"] = others | (
        {node: [held, need.wanted, now + _RESERVED_SECONDS]} if held or need.wanted else {}
    )
    routes, given = state.setdefault("routes", {}), {}
    for name, (interval, count, pause) in need.routes.items():
        next_at, paused_until = routes.get(name, (0, 0))
        paused_until = max(paused_until, now + pause if pause > 0 else 0)
        start, count = max(next_at, paused_until, now), count if slots else 0
        routes[name] = (start + count * interval if count else next_at, paused_until)
        given[name] = ([start + n * interval - now for n in range(count)], paused_until - now)
    return slots, given


class FleetPacer(Pacer):
    def __init__(self, database: Database, node: str) -> None:
        super().__init__()
        self._database = database
        self._node = node
        self._shares: dict[str, _Share] = {}
        self._new_host = asyncio.Event()

    def _opens_at(self, host: Host, lane: Lane) -> float:
        share, now = self._shares.get(lane.host), time.monotonic()
        if share is None:
            self._shares[lane.host] = _Share()
            self._new_host.set()
        if share is None or host.busy >= share.slots or now > share.usable_until:
            return math.inf
        opens = super()._opens_at(host, lane)
        if not lane.interval:
            return opens
        moments = share.moments.get(lane.route) or deque()
        # Moments that have gone by unused would let requests bunch up.
        while moments and moments[0] < now - max(lane.interval / 2, 0.05):
            moments.popleft()
        return (
            max(moments[0], host.route(lane.route).opens_at(lane._replace(interval=0)))
            if moments
            else math.inf
        )

    def _granted(self, lane: Lane) -> None:
        if lane.interval:
            self._shares[lane.host].moments[lane.route].popleft()

    def _need(self, name: str, share: _Share) -> _Need:
        host, now = self.host(name), time.monotonic()
        waiting: dict[Lane, int] = {
            lane: 0 for account in self.accounts for lane in account.held if lane.host == name
        }
        for (_, lane), count in host.wanted.items():
            waiting[lane] = waiting.get(lane, 0) + count
        routes = {route: (0.0, 0, known.paused_until - now) for route, known in host.routes.items()}
        for lane, count in waiting.items():
            reserved = sum(moment > now for moment in share.moments.get(lane.route, ()))
            ahead = math.ceil(2 * _TICK_SECONDS / lane.interval) if lane.interval and count else 0
            more = max(min(ahead, 4 * count) - reserved, 0)
            routes[lane.route] = (lane.interval, more, host.route(lane.route).paused_until - now)
        demand = host.busy + sum(waiting.values())
        if demand:
            share.limit, share.needed_at = min(lane.concurrency for lane in waiting), now
        is_recent = now - share.needed_at < _TURN_SECONDS
        return _Need(share.limit, demand * 3 // 2, is_recent, max(host.busy, share.slots), routes)

    def _exchange(self, needs: dict[str, _Need]) -> tuple[dict[str, Any], float]:
        with self._database.writing() as connection:
            fleet.guard_transaction(connection, self._node, seconds=2)
            states, now = fleet.lock_hosts(connection, sorted(needs))
            here = time.monotonic()
            answers = {name: settle(states[name], self._node, need, now) for name, need in needs.items()}
            fleet.save_hosts(connection, states, now)
        return answers, here

    async def keep_pace(self) -> None:
        while True:
            await wait_at_most(_TICK_SECONDS, self._new_host)
            self._new_host.clear()
            needs = {name: self._need(name, share) for name, share in self._shares.items()}
            # While the database is away the shares run out, and requests wait.
            with suppress(StoreError):
                answers, here = await asyncio.to_thread(self._exchange, needs) if needs else ({}, 0)
                for name, (slots, routes) in answers.items():
                    self._apply(name, needs[name], slots, routes, here)

    def _apply(self, name: str, need: _Need, slots: int, routes: dict[str, Any], here: float) -> None:
        share, host = self._shares[name], self.host(name)
        share.slots, share.usable_until = slots, here + _USABLE_SECONDS
        for route, (moments, pause) in routes.items():
            share.moments.setdefault(route, deque()).extend(here + moment for moment in moments)
            if pause > 0:
                host.route(route).paused_until = here + pause
                self.revoke(name)
        if not (need.wanted or need.in_use or host.wanted or host.busy):
            del self._shares[name]
        self.grant_due(host)
