"""Lets the sets of one worker share successful responses."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable

from pageset.fetch.exchange import Exchange, Outcome

_BYTES_KEPT = 16_000_000
_UNSHARED_KEPT = 2000


def _size(exchange: Exchange) -> int:
    return len(exchange.body) + 1500


class Shared:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, Exchange] = OrderedDict()
        self._bytes = 0
        self._under_way: dict[str, list[asyncio.Future[None]]] = {}
        self._unshared: OrderedDict[str, None] = OrderedDict()

    async def fetch(self, key: str, fetch: Callable[[], Awaitable[Outcome]], *, always: bool) -> Outcome:
        """Unless `always`, a response is shared only if HTTP says that it may be."""
        if key in self._under_way and (always or key not in self._unshared):
            done = asyncio.get_running_loop().create_future()
            self._under_way[key].append(done)
            await done
        exchange = self._kept.get(key)
        if exchange is not None and (always or exchange.cacheable):
            self._kept.move_to_end(key)
            return Outcome(exchange, attempts=1)
        leads = key not in self._under_way
        if leads:
            self._under_way[key] = []
        try:
            outcome = await fetch()
            if outcome.exchange and not outcome.error and (always or outcome.exchange.cacheable):
                self._keep(key, outcome.exchange)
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

    def _keep(self, key: str, exchange: Exchange) -> None:
        if key not in self._kept:
            self._kept[key] = exchange
            self._bytes += _size(exchange)
        while self._bytes > _BYTES_KEPT and len(self._kept) > 1:
            self._bytes -= _size(self._kept.popitem(last=False)[1])
