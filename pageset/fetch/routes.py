"""The transport for each way out: the user's own, a proxy, or a host at the addresses that were vetted."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from pageset.fetch.addresses import AddressGuard, Resolver, look_up, refusal
from pageset.fetch.scope import Scope
from pageset.fetch.transports import Transport
from pageset.model.errors import JobError
from pageset.model.options import Options
from pageset.model.urls import hostname, is_address, is_private

_DECISIONS_KEPT = 4096
_HOSTS_KEPT = 256
_ADDRESS_SECONDS = 300


class _Direct(NamedTuple):
    transport: Transport
    addresses: list[str]
    until: float


def _native(**route: Any) -> Transport:
    from pageset.fetch.transports.native import NativeTransport

    return NativeTransport(**route)


class Routes:
    def __init__(
        self,
        options: Options,
        scope: Scope,
        given: object = None,
        *,
        resolver: Resolver = look_up,
        make_transport: Callable[..., Transport] = _native,
    ) -> None:
        """`given` is the user's httpx transport, or its MODULE:NAME."""
        self._ca_file = options.ca_file
        self._given = given
        self._resolver = resolver
        self._make_transport = make_transport
        self._guard = AddressGuard(scope, resolver, allow_private=options.allow_private)
        self._decisions: dict[tuple[str, str, bool], bool] = {}
        self._indirect: dict[str | None, Transport] = {}
        self._direct: dict[tuple[str, bool], _Direct] = {}
        self._lookups: dict[str, asyncio.Future[list[str]]] = {}

    async def to(self, host: str, page_host: str, proxy: str | None) -> Transport:
        is_indirect = proxy is not None or self._given is not None
        trusted = self._decisions.get(key := (host, page_host, is_indirect))
        if trusted is None:
            trusted = await self._guard.trusts(host, page_host, proxied=is_indirect)
            if not trusted and is_private(hostname(host)):
                raise refusal(host)
            # A name that could not be looked up may yet turn out to be the user's own private host.
            if trusted is not None and len(self._decisions) < _DECISIONS_KEPT:
                self._decisions[key] = trusted
        if is_indirect:
            # These resolve names themselves, so only literal addresses can be vetted.
            return self._indirect.get(proxy) or self._indirect.setdefault(proxy, self._through(proxy))
        known = self._direct.get((host, trusted := bool(trusted)))
        return known.transport if known and time.monotonic() < known.until else await self._vet(host, trusted)

    def _through(self, proxy: str | None) -> Transport:
        if self._given is None:
            return self._make_transport(ca_file=self._ca_file, proxy=proxy)
        from pageset.fetch.transports.any_httpx import HttpxTransport, find_transport

        return HttpxTransport(find_transport(self._given))

    async def _addresses(self, name: str) -> list[str]:
        if name not in self._lookups:
            self._lookups[name] = asyncio.ensure_future(self._resolver(name))
            self._lookups[name].add_done_callback(lambda _: self._lookups.pop(name))
        return await asyncio.shield(self._lookups[name])

    async def _vet(self, host: str, trusted: bool) -> Transport:
        """The transport connects to these addresses and makes no look-up, so a second answer cannot differ."""
        name = hostname(host)
        if not (found := [name] if is_address(name) else await self._addresses(name)):
            raise JobError("dns_error", f"cannot resolve {name}")
        if not (addresses := [each for each in found if trusted or not is_private(each)]):
            raise refusal(host)
        known = self._direct.pop((host, trusted), None)
        if known and set(known.addresses) == set(addresses):
            transport = known.transport
        else:
            transport = self._make_transport(ca_file=self._ca_file, name=name, addresses=addresses)
        if len(self._direct) >= _HOSTS_KEPT:
            # Its requests in flight keep it alive, and its connections close after them.
            del self._direct[next(iter(self._direct))]
        self._direct[host, trusted] = _Direct(transport, addresses, time.monotonic() + _ADDRESS_SECONDS)
        return transport

    async def close(self) -> None:
        for transport in [*self._indirect.values(), *(each.transport for each in self._direct.values())]:
            await transport.close()
