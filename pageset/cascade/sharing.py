"""Lets the sets of one worker share successful responses."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pageset.fetch.exchange import Exchange, Outcome

_BYTES_KEPT = 16_000_000
_UNSHARED_KEPT = 2000


class _Kept(NamedTuple):
    exchange: Exchange
    until: float
    #: Its headers allow it, so that it serves a call that its page named too.
    is_told: bool


def _size(exchange: Exchange) -> int:
    return len(exchange.body) + 1500


class Shared:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._bytes = 0
        self._under_way: dict[str, list[asyncio.Future[None]]] = {}
        self._unshared: OrderedDict[str, None] = OrderedDict()

    async def fetch(
        self, key: str, fetch: Callable[[], Awaitable[Outcome]], *, always: bool, is_likely: bool
    ) -> Outcome:
        """Unless `always`, HTTP decides. Where it says nothing, a response is shared if that `is_likely` right."""
        if key in self._under_way and (always or key not in self._unshared):
            done = asyncio.get_running_loop().create_future()
            self._under_way[key].append(done)
            await done
        exchange, until, is_told = self._kept.get(key, (None, 0, False))
        if exchange and (always or ((is_told or is_likely) and time.monotonic() < until)):
            self._kept.move_to_end(key)
            return Outcome(exchange, attempts=1)
        leads = key not in self._under_way
        if leads:
            self._under_way[key] = []
        try:
            outcome = await fetch()
            exchange = None if outcome.error else outcome.exchange
            seconds = exchange.fresh_for(math.inf if is_likely else 0) if exchange else 0
            if exchange and (always or seconds > 0):
                self._keep(key, _Kept(exchange, time.monotonic() + seconds, exchange.fresh_for(0) > 0))
            elif leads and self._under_way[key]:
                # Others waited for nothing; spare the next ones that.
                self._unshared[key] = None
                if len(self._unshared) > _UNSHARED_KEPT:
                    self._unshared.popitem(last=False)
            return outcome
        finally:
            for waiter in self._under_way.pop(key) if leads else ():
                if not waiter.done():
                    waiter.set_result(None)

    def _keep(self, key: str, kept: _Kept) -> None:
        if stale := self._kept.pop(key, None):
            self._bytes -= _size(stale.exchange)
        self._kept[key] = kept
        self._bytes += _size(kept.exchange)
        while self._bytes > _BYTES_KEPT and len(self._kept) > 1:
            self._bytes -= _size(self._kept.popitem(last=False)[1].exchange)
