"""The one place that knows how busy each host is. Every worker's requests need its leave."""

import asyncio
import math
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# A slot on a host with no rate may be reused for this long, which spares a message per request.
LEASE_SECONDS = 0.5
# The gap between requests doubles on each throttled reply and shrinks on each good one. They balance when
# about one reply in nine is throttled, so stray errors do not bring a crawl to a halt.
_FIRST_PENALTY = 0.01
_RECOVERY = 0.92
_LEAST_PENALTY = 0.002
_IDLE_HOSTS_KEPT = 10_000
# Answers are slow when they take twice as long as they did, and this many seconds more.
_SLOWER_BY = 0.1
_FEWEST_IN_A_ROUND = 3
_HEAD_START = 0.1


class Lane(NamedTuple):
    """Concurrency holds per host, and the interval between requests per host and route (a proxy)."""

    host: str
    route: str
    concurrency: int
    interval: float


@dataclass(slots=True)
class _Route:
    last_grant: float = -math.inf
    paused_until: float = 0
    penalty: float = 0
    slowed_at: float = -math.inf

    def opens_at(self, lane: Lane) -> float:
        return max(self.paused_until, self.last_grant + max(lane.interval, self.penalty))


@dataclass(slots=True)
class Window:
    """How many requests a host is given at once: half as many after a slow round of answers, else one more."""

    size: float = math.inf
    #: The seconds that an answer takes when the host is at ease.
    usual: float | None = None
    _round: list[float] = field(default_factory=list)
    #: Answers still to come from before the last cut, which say nothing of it.
    _stale: int = 0

    def hear(self, seconds: float, ceiling: int) -> None:
        if self.usual is None:
            self.usual = seconds
            return
        if self._stale:
            self._stale -= 1
            return
        self._round.append(seconds)
        size = int(min(self.size, ceiling))
        if len(self._round) < max(size, _FEWEST_IN_A_ROUND):
            return
        # The slowest may be a long poll.
        typical, self._round = statistics.fmean(sorted(self._round)[:-1]), []
        if typical <= 2 * self.usual + _SLOWER_BY:
            self.size, self.usual = size + 1, min(self.usual, (self.usual + typical) / 2)
        elif size > 1:
            self.size, self._stale = size // 2, size - 1
        else:
            # It is slow with one request at a time, so that is how it is now.
            self.usual = (self.usual + typical) / 2


@dataclass(slots=True)
class Host:
    busy: int = 0
    grants: int = 0
    window: Window = field(default_factory=Window)
    routes: dict[str, _Route] = field(default_factory=dict)
    wanted: dict[tuple["Account", Lane], int] = field(default_factory=dict)
    timer: asyncio.TimerHandle | None = None

    @property
    def is_new(self) -> bool:
        """Its first answer, which may follow that for robots.txt, is to show how quick it is when at ease."""
        return self.window.usual is None and self.grants < 3

    def route(self, name: str) -> _Route:
        return self.routes.get(name) or self.routes.setdefault(name, _Route())


class Pacer:
    def __init__(self) -> None:
        self._hosts: dict[str, Host] = {}
        self._sweep_at = _IDLE_HOSTS_KEPT
        self.accounts: set[Account] = set()

    def host(self, name: str) -> Host:
        if name not in self._hosts:
            if len(self._hosts) >= self._sweep_at:
                self._forget_idle_hosts()
            self._hosts[name] = Host()
        return self._hosts[name]

    def _forget_idle_hosts(self) -> None:
        long_ago = time.monotonic() - 600
        self._hosts = {
            name: host
            for name, host in self._hosts.items()
            if host.busy or host.wanted or any(route.last_grant > long_ago for route in host.routes.values())
        }
        self._sweep_at = len(self._hosts) + _IDLE_HOSTS_KEPT

    def grant_due(self, host: Host) -> None:
        if host.timer:
            host.timer.cancel()
            host.timer = None
        while True:
            now = time.monotonic()
            opens = {key: self._opens_at(host, key[1]) for key in host.wanted}
            due = [key for key, moment in opens.items() if moment <= now]
            if not due:
                break
            # Whoever holds least goes first, so that workers run side by side and not in turns.
            account, lane = key = min(due, key=lambda key: key[0].held[key[1]])
            if (left := host.wanted.pop(key) - 1) > 0:
                host.wanted[key] = left
            route = host.route(lane.route)
            route.last_grant = now
            host.busy += 1
            host.grants += 1
            self._granted(lane)
            account.held[lane] += 1
            account.on_grant(lane, 0 if lane.interval or route.penalty or host.is_new else LEASE_SECONDS)
        if (soonest := min(opens.values(), default=math.inf)) < math.inf:
            host.timer = asyncio.get_running_loop().call_later(soonest - now, self.grant_due, host)

    def _opens_at(self, host: Host, lane: Lane) -> float:
        has_room = host.busy < min(lane.concurrency, host.window.size)
        route = host.route(lane.route)
        head_start = route.last_grant + _HEAD_START if host.is_new and host.busy == 1 else -math.inf
        return max(route.opens_at(lane), head_start) if has_room else math.inf

    def _granted(self, lane: Lane) -> None:
        """For a pacer that keeps further accounts."""

    def revoke(self, host: str) -> None:
        """End the leases on a host's slots, so that each next request asks anew."""
        for account in self.accounts:
            account.on_revoke(host)


class Account:
    """One worker's dealings with the pacer. Its callbacks must not call back at once."""

    def __init__(
        self, pacer: Pacer, on_grant: Callable[[Lane, float], object], on_revoke: Callable[[str], object]
    ) -> None:
        self._pacer = pacer
        self.on_grant = on_grant
        self.on_revoke = on_revoke
        self.held: Counter[Lane] = Counter()
        self._waiting_at: set[str] = set()
        pacer.accounts.add(self)

    def ask(self, lane: Lane, count: int) -> None:
        host = self._pacer.host(lane.host)
        host.wanted[self, lane] = host.wanted.get((self, lane), 0) + count
        self._waiting_at.add(lane.host)
        self._pacer.grant_due(host)

    def give_back(self, lane: Lane, successes: int, waits: Sequence[float]) -> None:
        """`waits` holds the seconds that the host took over each answer."""
        host = self._pacer.host(lane.host)
        for seconds in waits:
            host.window.hear(seconds, lane.concurrency)
        host.busy -= 1
        self.held[lane] -= 1
        if not self.held[lane]:
            del self.held[lane]
        route = host.route(lane.route)
        route.penalty *= _RECOVERY**successes
        if route.penalty < _LEAST_PENALTY:
            route.penalty = 0
        self._pacer.grant_due(host)
        if not host.wanted:
            self._waiting_at.discard(lane.host)

    def throttle(self, lane: Lane, pause: float, slowest: float, age: float) -> None:
        """The host pushed back at a request sent `age` seconds ago: pause, and widen the gap up to `slowest`."""
        now = time.monotonic()
        route = self._pacer.host(lane.host).route(lane.route)
        route.paused_until = max(route.paused_until, now + pause)
        # Requests that were already under way say nothing about the slower pace.
        if now - age > route.slowed_at:
            route.slowed_at = now
            wider = max(route.penalty * 2, lane.interval * 2, _FIRST_PENALTY)
            route.penalty = max(route.penalty, min(wider, slowest))
        self._pacer.revoke(lane.host)

    def close(self) -> None:
        """Free all that a worker held or waited for."""
        self._pacer.accounts.discard(self)
        for lane, count in self.held.items():
            self._pacer.host(lane.host).busy -= count
        for name in self._waiting_at | {lane.host for lane in self.held}:
            host = self._pacer.host(name)
            host.wanted = {key: count for key, count in host.wanted.items() if key[0] is not self}
            self._pacer.grant_due(host)
        self.held.clear()
