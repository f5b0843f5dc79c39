"""Carries the fetching flags into the browser. Every request, and each hop of a redirect, stops here."""

import asyncio
import base64
import time
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx
from playwright.async_api import CDPSession, Error

from pageset.discover.catalogue import is_tracker as is_tracker_host
from pageset.fetch.proxies import ProxyPool
from pageset.fetch.routes import tls_context
from pageset.fetch.scope import Scope
from pageset.model.access import Access
from pageset.model.errors import UsageError
from pageset.model.options import Options
from pageset.model.urls import host_of, hostname, is_private, origin_of

_PICTURES = ("Image", "Media", "Font")
_HOP_HEADERS = ("content-encoding", "content-length", "transfer-encoding")


class Gate:
    def __init__(self, options: Options, access: Access, urls: list[str]) -> None:
        self.options = options
        self._access, self._urls = access, urls
        self._scope = Scope(map(host_of, urls), options.allow_hosts)
        self._is_public = not any(is_private(hostname(host_of(url))) for url in urls)
        pool = ProxyPool(access.proxies)
        self._proxy = pool.pick(host_of(urls[0])) or pool.from_environment(origin_of(urls[0]))
        self._next_turn: dict[str, float] = {}

    def proxy(self) -> Any:
        if self._proxy is None:
            return None
        parts = urlsplit(self._proxy)
        if parts.username and parts.scheme.startswith("socks"):
            raise UsageError("Chromium cannot log in to a SOCKS proxy; give an HTTP proxy")
        server = f"{parts.scheme.replace('socks5h', 'socks5')}://{parts.netloc.rpartition('@')[2]}"
        login = {"username": unquote(parts.username or ""), "password": unquote(parts.password or "")}
        return {"server": server} | (login if parts.username else {})

    def profile(self) -> dict[str, Any]:
        return {"user_agent": self.options.open_headers.get("User-Agent")}

    def cookies(self) -> list[Any]:
        found: list[dict[str, Any]] = []
        for url, header in self._access.cookies:
            (name, _, value), *rest = (part.strip().partition("=") for part in header.split(";"))
            attributes = {key: text for key, _, text in rest}
            domain = "." * ("Domain" in attributes) + hostname(host_of(url))
            place = {"domain": domain, "path": attributes.get("Path", "/"), "secure": "Secure" in attributes}
            found.append({"name": name, "value": value, **place})
        # Chromium takes the Cookie header from its jar alone.
        for pair in filter(str.strip, self._access.headers.get("Cookie", "").split(";")):
            name, _, value = pair.strip().partition("=")
            found += [{"name": name, "value": value, "url": origin_of(url)} for url in self._urls]
        return found

    def _headers(self, request: dict[str, Any]) -> dict[str, str]:
        """As in a crawl, a header that the call sets itself wins over the user's."""
        host = host_of(request["url"])
        own = {name.title(): value for name, value in request["headers"].items()}
        given = dict(self._access.headers) if self._scope.on_seed_site(host) else {}
        given.pop("Cookie", None)
        if host in self._access.logins:
            given["Authorization"] = self._access.logins[host]
        return given | own | self.options.open_headers

    def _refuses(self, host: str) -> bool:
        if self._scope.admits(host):
            return False
        return is_tracker_host(host) or (self._is_public and is_private(hostname(host)))

    async def _wait_for_turn(self, host: str) -> None:
        if self.options.rate:
            now = time.monotonic()
            turn = max(now, self._next_turn.get(host, 0))
            self._next_turn[host] = turn + 1 / self.options.rate
            await asyncio.sleep(turn - now)

    async def _relayed(self, request: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
        """Chromium has no flag for a further CA, so with --ca-file its HTTPS requests are made from here."""
        body = b"".join(
            base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())
        )
        async with httpx.AsyncClient(
            verify=tls_context(self.options.ca_file), proxy=self._proxy, timeout=self.options.timeout
        ) as client:
            reply = await client.request(request["method"], request["url"], headers=headers, content=body)
        kept = [(name, value) for name, value in reply.headers.multi_items() if name not in _HOP_HEADERS]
        return {
            "responseCode": reply.status_code,
            "responseHeaders": [{"name": name, "value": value} for name, value in kept],
            "body": base64.b64encode(reply.content).decode(),
        }

    async def guard(self, session: CDPSession, *, pictures: bool) -> None:
        """Playwright's own routing would carry added headers through a redirect to any site."""

        async def decide(event: dict[str, Any]) -> tuple[str, dict[str, Any]]:
            request = event["request"]
            host, headers = host_of(request["url"]), self._headers(request)
            if self._refuses(host) or (event["resourceType"] in _PICTURES and not pictures):
                return "failRequest", {"errorReason": "BlockedByClient"}
            await self._wait_for_turn(host)
            if self.options.ca_file and request["url"].startswith("https:"):
                try:
                    return "fulfillRequest", await self._relayed(request, headers)
                except httpx.HTTPError:
                    return "failRequest", {"errorReason": "ConnectionFailed"}
            if headers == {name.title(): value for name, value in request["headers"].items()}:
                return "continueRequest", {}
            return "continueRequest", {"headers": [{"name": n, "value": v} for n, v in headers.items()]}

        async def paused(event: dict[str, Any]) -> None:
            command, details = await decide(event)
            # The tab may have closed meanwhile.
            with suppress(Error):
                await session.send(f"Fetch.{command}", {"requestId": event["requestId"], **details})

        session.on("Fetch.requestPaused", paused)
        await session.send("Fetch.enable")
