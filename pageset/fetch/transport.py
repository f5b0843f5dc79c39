"""An httpx transport over aiohttp, which costs a fraction of the CPU of httpx's own pool."""

import asyncio
import contextlib
import socket
import ssl
import zlib
from collections.abc import Callable

import aiohttp
import httpx
import yarl
from aiohttp.abc import AbstractResolver, ResolveResult

from pageset.fetch.addresses import refusal
from pageset.fetch.exchange import ACCEPT_ENCODING
from pageset.model.errors import JobError
from pageset.model.urls import is_private

# An event stream need never end: what it sends in this time is its reply.
_STREAM_SECONDS = 2
_LONGEST_HEADER = 65_536


class PublicOnly(AbstractResolver):
    """Vets the very addresses that the connection then uses, so a second answer cannot differ."""

    def __init__(self, resolver: AbstractResolver) -> None:
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        public = [result for result in found if not is_private(result["host"])]
        if not public:
            raise refusal(host)
        return public

    async def close(self) -> None:
        await self._resolver.close()


class AiohttpTransport(httpx.AsyncBaseTransport):
    """Connections over one route. A response comes back whole and decompressed, or JobError says why not."""

    def __init__(
        self,
        *,
        max_body: int,
        tls: Callable[[], ssl.SSLContext],
        proxy: str | None = None,
        resolver: AbstractResolver | None = None,
    ) -> None:
        self._max_body = max_body
        self._tls = tls
        self._proxied = proxy is not None
        self._http_proxy = proxy
        self._proxy_errors: tuple[type[Exception], ...] = (
            aiohttp.ClientProxyConnectionError,
            aiohttp.ClientHttpProxyError,
        )
        connector: aiohttp.TCPConnector
        if proxy and proxy.startswith("socks"):
            import aiohttp_socks as socks

            self._http_proxy = None
            self._proxy_errors = (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)
            # SOCKS 5 resolves names at the proxy either way, so that no look-up goes out directly.
            connector = socks.ProxyConnector.from_url(proxy.replace("socks5h:", "socks5:"), limit=0)
        else:
            connector = aiohttp.TCPConnector(limit=0, resolver=resolver, ttl_dns_cache=300)
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            # aiohttp would take a gzip stream that was cut short for a whole one.
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(total=None),
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        target = request.extensions.get("target") or request.url.raw_path
        url = yarl.URL(f"{request.url.scheme}://{request.url.netloc.decode()}{target.decode()}", encoded=True)
        try:
            reply = await self._session.request(
                request.method,
                url,
                headers=[
                    (name.decode(), value.decode(errors="replace")) for name, value in request.headers.raw
                ],
                data=b"".join(request.stream) or None,  # type: ignore[arg-type]
                allow_redirects=False,
                proxy=self._http_proxy,
                ssl=self._tls() if url.scheme == "https" else True,
            )
            try:
                body = await self._read(reply)
            finally:
                reply.release()
        except self._proxy_errors as error:
            cause = getattr(error, "message", None) or error
            raise JobError("proxy_error", f"the proxy failed: {cause}") from None
        except (aiohttp.ClientError, OSError, ValueError, EOFError) as error:
            raise _translate(error) from None
        if reply.status == 407 and self._proxied:
            raise JobError("proxy_error", "the proxy refused its user name or password (HTTP 407)")
        return httpx.Response(reply.status, headers=reply.raw_headers, stream=httpx.ByteStream(body))

    async def _read(self, reply: aiohttp.ClientResponse) -> bytes:
        body = bytearray()

        async def gather() -> None:
            while chunk := await reply.content.readany():
                body.extend(chunk)
                if len(body) > self._max_body:
                    raise self._too_large()

        encoding = reply.headers.get("Content-Encoding", "").lower()
        endless = reply.headers.get("Content-Type", "").startswith("text/event-stream")
        if endless:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_STREAM_SECONDS):
                    await gather()
        else:
            await gather()
        if body and encoding in ("gzip", "x-gzip", "deflate"):
            return self._inflate(bytes(body), encoding, whole=not endless)
        if body and encoding in ("br", "zstd"):
            raise JobError(
                "bad_encoding", f"the server sent {encoding}, though only {ACCEPT_ENCODING} was offered"
            )
        return bytes(body)

    def _inflate(self, packed: bytes, encoding: str, *, whole: bool) -> bytes:
        # Servers send "deflate" both with and without its zlib header.
        bare = encoding == "deflate" and packed[0] & 0xF != 8
        body = bytearray()
        while True:
            inflater = zlib.decompressobj(-15 if bare else 47)
            try:
                body += inflater.decompress(packed, self._max_body + 1 - len(body))
            except zlib.error as error:
                raise JobError("bad_encoding", f"the body is not valid {encoding}: {error}") from None
            if len(body) > self._max_body:
                raise self._too_large()
            if whole and not inflater.eof:
                raise JobError("body_cut", f"the {encoding} body ends before it is complete")
            packed = inflater.unused_data
            if not packed.startswith(b"\x1f\x8b"):
                return bytes(body)

    def _too_large(self) -> JobError:
        return JobError("body_too_large", f"the body is larger than {self._max_body:,} bytes (--max-body)")

    async def aclose(self) -> None:
        await self._session.close()


def _translate(error: Exception) -> JobError:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause: object = error.certificate_error
        return JobError("tls_error", f"{error.host} is not trusted: {cause}; --ca-file adds a private CA")
    if isinstance(error, aiohttp.ClientSSLError):
        return JobError("tls_error", f"no TLS connection to {error.host}: {error.os_error}")
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error.os_error, socket.gaierror):
            return JobError("dns_error", f"cannot resolve {error.host}: {error.os_error.strerror}")
        cause = "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else error.os_error
        return JobError("connection_error", f"cannot connect to {error.host}:{error.port}: {cause}")
    if isinstance(error, aiohttp.ClientPayloadError):
        return JobError("body_cut", "the connection closed before the body was complete")
    if isinstance(error, aiohttp.ClientResponseError):
        return JobError("connection_error", f"the answer is not valid HTTP: {error.message}")
    if isinstance(error, ValueError):
        return JobError("bad_request", f"the request cannot be sent: {error}")
    return JobError("connection_error", f"the connection broke: {str(error) or type(error).__name__}")
