"""One transport for each way out: every proxy, direct to public addresses, and direct to any."""

import ssl
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING

import httpx

from pageset.fetch.addresses import AddressGuard, refusal
from pageset.fetch.scope import Scope
from pageset.model.errors import UsageError
from pageset.model.options import Options
from pageset.model.urls import hostname, is_private

if TYPE_CHECKING:
    from aiohttp.abc import AbstractResolver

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
    """aiohttp is slow to import, so it waits for the first request: a saved page sends none."""

    def __init__(
        self,
        options: Options,
        scope: Scope,
        resolver: "AbstractResolver | None" = None,
        make_transport: Callable[..., httpx.AsyncBaseTransport] | None = None,
    ) -> None:
        self._options = options
        self._scope = scope
        self._given_resolver = resolver
        self._make_transport = make_transport
        self._transports: dict[tuple[str | None, bool], httpx.AsyncBaseTransport] = {}
        self._trusted: set[tuple[str, str]] = set()

    @cached_property
    def _resolver(self) -> "AbstractResolver":
        from aiohttp import ThreadedResolver

        return self._given_resolver or ThreadedResolver()

    @cached_property
    def _guard(self) -> AddressGuard:
        return AddressGuard(self._scope, self._resolver, allow_private=self._options.allow_private)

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
            from pageset.fetch.transport import AiohttpTransport, PublicOnly

            self._transports[key] = (self._make_transport or AiohttpTransport)(
                max_body=self._options.max_body,
                tls=lambda: tls_context(self._options.ca_file),
                proxy=proxy,
                resolver=self._resolver if key[1] else PublicOnly(self._resolver),
            )
        return self._transports[key]

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
