"""What every request must pass: the Host, its origin, the token and the size."""

import base64
import contextlib
import hmac
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pageset.model.urls import is_address
from pageset.server.settings import Settings, is_loopback

MAX_REQUEST_BYTES = 4_000_000

_SAFE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_SIGN_IN = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>Sign in · pageset</title><main><h1>This server needs its token</h1>
<p><a href="">Try again</a>, and give the token as the password. Any user name will do.
<p>The token is what the server was started with, as <code>--token</code> or <code>PAGESET_TOKEN</code>.</main>
"""


class _Refusal(Exception):
    def __init__(self, status: int, message: str, page: str | None = None) -> None:
        self.response = HTMLResponse(page, status) if page else JSONResponse({"error": message}, status)
        if status == 401:
            self.response.headers["WWW-Authenticate"] = 'Basic realm="pageset: the token is the password"'


def _authority(url: str) -> tuple[str, str]:
    """The host with its port, and its name alone."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url.lower())
        return parts.netloc, parts.hostname or ""
    return "", ""


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token = settings.token
        self._on_loopback = is_loopback(settings.host)
        own = [] if self._on_loopback else [settings.host, socket.gethostname()]
        self._names = {name.lower() for name in (*own, *settings.server_names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _SAFE_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        try:
            self._check_host(headers)
            self._check_origin(scope, headers)
            self._check_token(scope["path"], headers)
            unread = [await self._whole_body(headers, receive)]
        except _Refusal as refusal:
            await refusal.response(scope, receive, send_safely)
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        # `curl -d` calls every body a form. Other sites are refused above, so the type guards nothing.
        MutableHeaders(scope=scope)["Content-Type"] = "application/json"
        await self._app(scope, replay, send_safely)

    def _check_host(self, headers: Headers) -> None:
        # Another site can point a name of its own at this machine, but it cannot own an address.
        name = _authority(f"//{headers.get('host', '')}")[1]
        if not (is_loopback(name) or name in self._names or (is_address(name) and not self._on_loopback)):
            raise _Refusal(403, f"this server is not {name[:200]!r}; --server-name gives it a further name")

    def _check_origin(self, scope: Scope, headers: Headers) -> None:
        # Anyone may link to the page, which changes nothing and cannot be framed.
        if scope["path"] == "/" and scope["method"] == "GET" and "origin" not in headers:
            return
        if "sec-fetch-site" in headers:
            is_own = headers["sec-fetch-site"] in ("same-origin", "none")
        else:
            came_from = headers.get("origin") or headers.get("referer")
            is_own = came_from is None or _authority(came_from)[0] == headers["host"].lower()
        if not is_own:
            raise _Refusal(403, "requests from another site's page are refused")

    def _check_token(self, path: str, headers: Headers) -> None:
        if self._token is None or path == "/health":
            return
        scheme, _, value = headers.get("authorization", "").partition(" ")
        given = value.strip().encode() if scheme.lower() == "bearer" else b""
        # A browser adds a remembered password even to another site's <img>, and YiSpider's routes act on GET.
        if scheme.lower() == "basic" and not path.startswith("/task/"):
            with contextlib.suppress(ValueError):
                given = base64.b64decode(value).partition(b":")[2]
        if not hmac.compare_digest(given, self._token.encode()):
            raise _Refusal(
                401,
                "the token is missing or wrong; send it as `Authorization: Bearer TOKEN`",
                _SIGN_IN if "text/html" in headers.get("accept", "") else None,
            )

    async def _whole_body(self, headers: Headers, receive: Receive) -> Message:
        declared, body = int(headers.get("content-length", 0)), bytearray()
        while max(declared, len(body)) <= MAX_REQUEST_BYTES:
            message = await receive()
            if message["type"] != "http.request":
                raise _Refusal(400, "the request was cut short")
            body += message.get("body", b"")
            if not message.get("more_body") and len(body) <= MAX_REQUEST_BYTES:
                return {"type": "http.request", "body": bytes(body)}
        raise _Refusal(413, f"a request may hold {MAX_REQUEST_BYTES:,} bytes at most")
