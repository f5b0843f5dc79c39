"""The usual transport: wreq, a Rust client for HTTP/1.1 and HTTP/2, with none of its browser disguises."""

import ipaddress
import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import wreq

from pageset.fetch.transports import Arrival, Outgoing, Transport
from pageset.fetch.transports.unmeasured import read_until_closed
from pageset.fetch.trust import trusted_roots
from pageset.model.errors import JobError
from pageset.model.urls import host_of

_METHODS = {name: getattr(wreq.Method, name) for name in dir(wreq.Method) if name.isupper()}
_FAILURES = (
    *(wreq.ConnectionError, wreq.ConnectionResetError, wreq.ProxyConnectionError, wreq.TlsError),
    *(wreq.RequestError, wreq.BodyError, wreq.DecodingError, wreq.TimeoutError),
)
# wreq's errors are Rust's debug text, which may hold a proxy's password. Only such words are taken from it.
_CAUSE = re.compile(r'message: "([^"]+)"|reason: "([A-Z_ ]+)"|Error\((Parse\(\w+|\w+)')
_DROPPED = re.compile("IncompleteMessage|ConnectionReset|BrokenPipe|GoAway|REFUSED_STREAM")


@cache
def _runtime() -> wreq.Runtime:
    """One thread keeps up with all that a Python process can ask for."""
    return wreq.Runtime(workers=1)


@cache
def _roots(ca_file: str | None) -> wreq.CertStore:
    return wreq.CertStore.from_pem_stack(trusted_roots(ca_file).encode())


class _Arrival:
    __slots__ = ("_parts", "_response", "headers", "status")

    def __init__(self, response: wreq.Response) -> None:
        self._response: wreq.Response | None = response
        self._parts: wreq.Streamer | None = None
        self.status = response.status.as_int()
        self.headers = [
            (str(name, "latin-1"), str(value, "utf-8", "surrogateescape")) for name, value in response.headers
        ]

    async def read(self, *, in_parts: bool = False) -> bytes | None:
        if (response := self._response) is None:
            return None
        try:
            if self._parts is None and response.content_length is not None and not in_parts:
                self._response = None
                return bytes(await response.bytes())
            self._parts = self._parts or response.stream()
            async for part in self._parts:
                if isinstance(part, memoryview):
                    return bytes(part)
        except _FAILURES:
            raise JobError("body_cut", "the connection closed before the body was complete") from None
        return None

    async def close(self) -> None:
        # wreq drops the connection with the last reference to an unread body.
        self._response = self._parts = None


class NativeTransport:
    """Connections through one proxy, or to one host at the very addresses that the guard has vetted."""

    def __init__(
        self, *, ca_file: str | None, proxy: str | None = None, name: str = "", addresses: Sequence[str] = ()
    ) -> None:
        self._ca_file, self._proxy, self._name, self._addresses = ca_file, proxy, name, addresses
        self._clients: dict[bool, wreq.Client] = {}
        self._is_warm = False
        self._wants_http1: set[str] = set()

    def _client(self, *, is_secure: bool) -> wreq.Client:
        names = wreq.DnsOptions(system_dns=True)
        if self._addresses:
            names.add_resolve(
                self._name.rstrip("."), [ipaddress.ip_address(each) for each in self._addresses]
            )
        settings: dict[str, Any] = dict.fromkeys(("gzip", "brotli", "zstd", "deflate"), False)
        if self._proxy:
            # A SOCKS proxy resolves names itself, so that no look-up goes out directly.
            proxy = re.sub("^socks4:", "socks4a:", re.sub("^socks5:", "socks5h:", self._proxy))
            settings["proxies"] = [wreq.Proxy.all(proxy)]
        else:
            settings["no_proxy"] = True
        if is_secure or (self._proxy or "").startswith("https"):
            settings["tls_verify"] = _roots(self._ca_file)
        as_browsers_read = wreq.Http1Options(
            max_headers=1000,
            allow_spaces_after_header_name_in_responses=True,
            allow_obsolete_multiline_headers_in_responses=True,
            ignore_invalid_headers_in_responses=True,
        )
        return wreq.Client(
            runtime=_runtime(),
            dns_options=names,
            redirect=wreq.redirect.Policy.none(),
            http1_options=as_browsers_read,
            http2_options=wreq.Http2Options(max_header_list_size=256 * 1024),
            **settings,
        )

    @cached_property
    def _for_odd_requests(self) -> Transport:
        from pageset.fetch.transports.any_httpx import stock_transport

        return stock_transport(self._ca_file, self._proxy, next(iter(self._addresses), None))

    async def send(self, request: Outgoing) -> Arrival:
        method, url, headers, body = request
        is_secure = url.startswith("https")
        if method not in _METHODS:
            return await self._for_odd_requests.send(request)
        extra: dict[str, Any] = {"body": body} if body else {}
        if not body and method in ("POST", "PUT", "PATCH"):
            headers = headers | {"Content-Length": "0"}
        if (host := host_of(url)) in self._wants_http1:
            extra["version"] = wreq.Version.HTTP_11
        if (bare := re.sub(r"\.(?=:\d+$|$)", "", host)) != host:
            # No certificate names a host with its final dot.
            url, headers = url.replace(host, bare, 1), {"Host": host} | headers
        try:
            if is_secure not in self._clients:
                self._clients[is_secure] = self._client(is_secure=is_secure)
            response = await self._clients[is_secure].request(
                _METHODS[method], url, headers=headers, orig_headers=list({"Host": ""} | headers), **extra
            )
        except UnicodeEncodeError:
            # wreq takes no header that is not UTF-8, as an old site's cookie may be.
            return await self._for_odd_requests.send(request)
        except (wreq.BuilderError, RuntimeError, ValueError) as error:
            cause = "its URL or proxy is malformed" if isinstance(error, wreq.BuilderError) else error
            raise JobError("bad_request", f"the request cannot be sent: {cause}") from None
        except _FAILURES as error:
            if "ContentLengthInvalid" in str(error) and method == "GET" and self._addresses:
                return await read_until_closed(request, self._addresses[0], self._ca_file)
            if "HTTP_1_1_REQUIRED" in str(error) and host not in self._wants_http1:
                self._wants_http1.add(host)
                return await self.send(request)
            if (
                self._is_warm
                and method == "GET"
                and "SendRequest" in str(error)
                and _DROPPED.search(str(error))
            ):
                # The server closed an idle connection just as it was used again.
                self._is_warm = False
                return await self.send(request)
            raise _translated(error, host_of(url)) from None
        self._is_warm = True
        return _Arrival(response)

    async def close(self) -> None:
        self._clients.clear()
        if "_for_odd_requests" in vars(self):
            await self._for_odd_requests.close()


def _translated(error: Exception, host: str) -> JobError:
    text = str(error).partition("source:")[2].partition("connect_info")[0]
    found = _CAUSE.search(text)
    cause = "".join(found.groups("")).lower().replace("_", " ") if found else "no cause is given"
    if isinstance(error, wreq.ProxyConnectionError) or "Tunnel" in text:
        cause = "it would not connect to the site" if "TunnelUnsuccessful" in text else cause
        cause = "it refused its user name or password" if "Auth" in text else cause
        return JobError("proxy_error", f"the proxy failed: {cause}")
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return JobError(
            "tls_error", f"{host} is not trusted: its certificate fails; --ca-file adds a private CA"
        )
    if isinstance(error, wreq.TlsError) or "Ssl(" in text:
        return JobError("tls_error", f"no TLS connection to {host}: {cause}")
    if isinstance(error, wreq.ConnectionError):
        return JobError("connection_error", f"cannot connect to {host}: {cause}")
    if cause.startswith("parse("):
        return JobError("connection_error", f"the answer is not valid HTTP: bad {cause[6:]}")
    cause = "the server closed it without an answer" if cause == "incompletemessage" else cause
    return JobError("connection_error", f"the connection broke: {cause}")
