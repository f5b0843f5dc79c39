"""Any httpx transport, called without AsyncClient, which would read redirects whole and keep cookies."""

import importlib
import os
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Iterator

import httpx

from pageset.fetch.transports import Arrival, Outgoing
from pageset.fetch.trust import trusted_roots
from pageset.model.errors import JobError, UsageError
from pageset.model.urls import host_of, origin_of


class _Arrival:
    def __init__(self, response: httpx.Response, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream
        self._parts: AsyncIterator[bytes] = aiter(stream)
        self.status = response.status_code
        self.headers = [
            (name.decode("latin-1").lower(), value.decode(errors="surrogateescape"))
            for name, value in response.headers.raw
        ]

    async def read(self, *, in_parts: bool = False) -> bytes | None:
        try:
            return await anext(self._parts, None)
        except Exception as error:
            raise JobError("body_cut", f"the body did not come whole: {_said(error)}") from None

    async def close(self) -> None:
        await self._stream.aclose()


class HttpxTransport:
    def __init__(self, transport: httpx.AsyncBaseTransport, address: str | None = None) -> None:
        """With an `address`, it is given that in place of the URL's host."""
        self._transport, self._address = transport, address

    def _request(self, request: Outgoing) -> httpx.Request:
        url, extensions = httpx.URL(request.url), dict[str, object]()
        target = request.url[request.url.index("/", len(origin_of(request.url))) :].encode()
        if target != url.raw_path:
            extensions["target"] = target
        if self._address:
            url, extensions["sni_hostname"] = url.copy_with(host=self._address), url.raw_host.decode()
        headers = {"Host": host_of(request.url)} | request.headers
        pairs = [(name.encode(), value.encode(errors="surrogateescape")) for name, value in headers.items()]
        return httpx.Request(
            request.method, url, headers=pairs, content=request.body or None, extensions=extensions
        )

    async def send(self, request: Outgoing) -> Arrival:
        try:
            response = await self._transport.handle_async_request(self._request(request))
        except Exception as error:
            raise _translated(error, host_of(request.url)) from None
        if not isinstance(getattr(response, "stream", None), httpx.AsyncByteStream):
            raise JobError("connection_error", "the transport gave no httpx.Response with an async stream")
        return _Arrival(response, response.stream)  # type: ignore[arg-type]

    async def close(self) -> None:
        await self._transport.aclose()


def stock_transport(ca_file: str | None, proxy: str | None, address: str | None) -> HttpxTransport:
    tls = ssl.create_default_context(cadata=trusted_roots(ca_file))
    # Python 3.13 would refuse a CA as plain `openssl req -x509` makes it.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        via = proxy and httpx.Proxy(proxy, ssl_context=tls if proxy.startswith("https") else None)
        return HttpxTransport(httpx.AsyncHTTPTransport(verify=tls, proxy=via or None), address)
    except (ImportError, ValueError):
        raise JobError(
            "bad_request", "its method or one of its headers cannot go through a SOCKS proxy"
        ) from None


def find_transport(given: object) -> httpx.AsyncBaseTransport:
    """From a transport, or the MODULE:NAME of one or of something that makes one."""
    found = given
    if isinstance(given, str):
        module, _, name = given.partition(":")
        if not (module and name):
            raise UsageError(
                f"--transport takes MODULE:NAME, such as httpx:AsyncHTTPTransport, not {given!r}"
            )
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            found = getattr(importlib.import_module(module), name)
            found = found() if callable(found) else found
        except Exception as error:
            raise UsageError(f"--transport {given}: {type(error).__name__}: {error}") from None
    if not isinstance(found, httpx.AsyncBaseTransport):
        raise UsageError(f"--transport needs an httpx.AsyncBaseTransport, not a {type(found).__name__}")
    return found


def _said(error: BaseException) -> str:
    return str(error) or type(error).__name__


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _translated(error: Exception, host: str) -> JobError:
    if isinstance(error, httpx.InvalidURL | httpx.LocalProtocolError | UnicodeError):
        return JobError("bad_request", f"the request cannot be sent ({type(error).__name__})")
    if isinstance(error, httpx.ProxyError):
        return JobError("proxy_error", f"the proxy failed: {_said(error)}")
    if isinstance(error, httpx.TimeoutException):
        return JobError("timeout", f"the transport gave up on {host}: {_said(error)}")
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLError) and isinstance(error, httpx.ConnectError):
            return JobError("tls_error", f"no TLS connection to {host}: {cause}")
        if isinstance(cause, socket.gaierror):
            return JobError("dns_error", f"cannot resolve {host}: {cause.strerror}")
    what = f"cannot connect to {host}" if isinstance(error, httpx.ConnectError) else "the connection broke"
    return JobError("connection_error", f"{what}: {_said(error)}")
