"""One transport for each way out: every proxy, direct to public addresses, and direct to any."""

import ssl
from collections.abc import Callable
from functools import cache

import aiohttp
import httpx
from aiohttp.abc import AbstractResolver

from pageset.fetch.addresses import AddressGuard, PublicOnly, is_private, refusal
from pageset.fetch.scope import Scope
from pageset.fetch.transport import AiohttpTransport
from pageset.model.errors import UsageError
from pageset.model.options import Options
from pageset.model.urls import hostname

_DECISIONS_KEPT = 4096


@cache
def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """httpx's roots, or those of SSL_CERT_FILE, and the user's own."""
    context = httpx.create_ssl_context()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise UsageError(f"--ca-file {ca_file} is not a readable PEM certificate: {error}") from None
    return context


class Routes:
    def __init__(
        self,
        options: Options,
        scope: Scope,
        resolver: AbstractResolver | None = None,
        make_transport: Callable[..., httpx.AsyncBaseTransport] = AiohttpTransport,
    ) -> None:
        self._options = options
        self._resolver = resolver or aiohttp.ThreadedResolver()
        self._guard = AddressGuard(scope, self._resolver, allow_private=options.allow_private)
        self._make_transport = make_transport
        self._transports: dict[tuple[str | None, bool], httpx.AsyncBaseTransport] = {}
        self._trusted: set[tuple[str, str]] = set()

    async def to(self, host: str, page_host: str, proxy: str | None) -> httpx.AsyncBaseTransport:
        trusted = (host, page_host) in self._trusted
        if not trusted:
            trusted = await self._guard.trusts(host, page_host, proxied=proxy is not None)
            if trusted and len(self._trusted) < _DECISIONS_KEPT:
                self._trusted.add((host, page_host))
            elif not trusted and is_private(hostname(host)):
                raise refusal(host)
        # A proxy resolves names itself, so only literal addresses can be vetted on that route.
        key = (proxy, trusted or proxy is not None)
        if key not in self._transports:
            self._transports[key] = self._make_transport(
                max_body=self._options.max_body,
                tls=lambda: tls_context(self._options.ca_file),
                proxy=proxy,
                resolver=self._resolver if key[1] else PublicOnly(self._resolver),
            )
        return self._transports[key]

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
