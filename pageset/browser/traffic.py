"""Hands each request of a page to its network, and the response back. Nothing else gets out."""

import asyncio
import base64
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from pageset.browser.cdp import CommandFailed, EngineGone
from pageset.browser.cookies import CookieBridge
from pageset.browser.engines import Page
from pageset.heuristics.resources import is_file
from pageset.heuristics.volatile import stable_key
from pageset.model.received import Received
from pageset.model.rendering import Cause, Network, Served
from pageset.model.traffic import Role, Sent
from pageset.model.urls import origin_of, site_of

# What a <link rel=preload> or a worker asks for is of the type "Other".
_ROLES: dict[str, Role] = {
    "Document": "frame",
    "XHR": "call",
    "Fetch": "call",
    "Other": "call",
    "Script": "script",
    "Stylesheet": "style",
}
# They describe the bytes on the wire, or would keep the page from the driver, or have it fetch by itself.
_NOT_FOR_THE_PAGE = re.compile(
    r"content-(?:encoding|length|disposition|security-policy.*)|transfer-encoding|set-cookie|refresh|alt-svc"
    r"|access-control-.*|cross-origin-.*|x-frame-options|strict-transport-security|report-to|nel|clear-site-data"
)
_OTHER_CHARSET = re.compile(r"charset=(?![\"']?utf-?8)", re.IGNORECASE)
# A poll that is answered at once would keep the page busy for ever.
_ASKED_AT_MOST = 20


def _body_of(request: dict[str, Any]) -> str:
    if entries := request.get("postDataEntries"):
        raw = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in entries)
        return raw.decode(errors="surrogateescape")
    return str(request.get("postData") or "")


def _for_the_page(response: Received, *, is_document: bool) -> tuple[list[tuple[str, str]], bytes]:
    """Text goes as UTF-8, the one encoding that both engines always read right."""
    headers = [pair for pair in response.header_pairs if not _NOT_FOR_THE_PAGE.fullmatch(pair[0])]
    content_type, body = response.header("content-type"), response.body
    if is_document or _OTHER_CHARSET.search(content_type):
        body = body if body.isascii() else response.text.encode(errors="replace")
        kind = content_type.partition(";")[0] or "text/html"
        headers = [pair for pair in headers if pair[0] not in ("content-type", "link" * is_document)]
        headers.append(("content-type", f"{kind}; charset=utf-8"))
    return [(name, value) for name, value in headers if value.isascii() and value.isprintable()], body


class Traffic:
    def __init__(self, page: Page, document: Served, network: Network) -> None:
        self._page = page
        self._document: Served | None = document
        self._url = document.response.url
        self._network = network
        self.cookies = CookieBridge(page)
        self._cause: Cause = "load"
        #: Requests that wait for the network.
        self.answering: set[asyncio.Task[None]] = set()
        #: Requests that the page has begun and not yet had the end of.
        self.open: set[str] = set()
        #: Rises with each request, and each end of one.
        self.changes = 0
        self.fault: BaseException | None = None
        self._asked: Counter[str] = Counter()
        self._held: set[str] = set()
        #: How many requests the network has and has not answered.
        self.waits_for_the_site = 0

    def hear(self, event: str, details: dict[str, Any]) -> None:
        if event == "Fetch.requestPaused":
            task = asyncio.create_task(self._answer(details, self._cause))
            self.answering.add(task)
            task.add_done_callback(self._answered)
        elif event == "Network.requestWillBeSent":
            is_followed = details.get("type") in _ROLES and details["request"]["url"].startswith("http")
            if is_followed and details["requestId"] not in self._held:
                self.open.add(details["requestId"])
        elif event in ("Network.loadingFinished", "Network.loadingFailed"):
            self.open.discard(details["requestId"])
        else:
            return
        self.changes += 1

    def _answered(self, task: asyncio.Task[None]) -> None:
        self.answering.discard(task)
        self.fault = self.fault or (None if task.cancelled() else task.exception())

    async def _answer(self, paused: dict[str, Any], cause: Cause) -> None:
        request, kind = paused["request"], paused.get("resourceType", "")
        headers = {name.lower(): value for name, value in request["headers"].items()}
        url, role = request["url"], self._role_of(paused)
        served = None
        with suppress(EngineGone, CommandFailed):
            if not url.startswith(("http://", "https://")) or (
                kind == "Other" and url.endswith("/favicon.ico")
            ):
                pass
            elif request["method"] == "OPTIONS":
                served = Served(Received(url, status=204))
            elif role:
                sent = Sent(role, request["method"], url, headers, _body_of(request))
                if role == "page":
                    served = await self._navigate(sent, request.get("urlFragment", ""), cause)
                elif role == "call" and self._is_polled(sent):
                    self._held.add(held := paused.get("networkId", paused["requestId"]))
                    self.open.discard(held)
                    return
                else:
                    served = await self._ask(sent, cause)
            await self._finish(paused, served, headers)

    def _role_of(self, paused: dict[str, Any]) -> Role | None:
        role = _ROLES.get(paused.get("resourceType", ""))
        return "page" if role == "frame" and paused.get("frameId") == self._page.target else role

    async def _ask(self, sent: Sent, cause: Cause) -> Served | None:
        if not is_file(sent):
            self._network.take_cookies(await self.cookies.written(sent.url, sent.headers.get("cookie", "")))
        self.waits_for_the_site += 1
        try:
            return await self._network.answer(sent, cause)
        finally:
            self.waits_for_the_site -= 1

    def begin_step(self, cause: Cause) -> None:
        self._cause = cause
        self._asked.clear()

    def _is_polled(self, sent: Sent) -> bool:
        self._asked[key := stable_key(sent)] += 1
        return self._asked[key] > _ASKED_AT_MOST

    async def _navigate(self, sent: Sent, fragment: str, cause: Cause) -> Served | None:
        """The page gets the document that its set has, and goes nowhere else."""
        served, self._document = self._document, None
        if served is None and sent.method == "GET":
            self._network.take_link(sent.url + fragment, leads_on=cause == "load")
        return served

    def refuse_stream(self, url: str) -> None:
        address = re.sub("^ws", "http", url)
        if site_of(address) == site_of(self._url):
            self._network.take_stream(address)

    async def _finish(self, paused: dict[str, Any], served: Served | None, asked: dict[str, str]) -> None:
        request_id = paused["requestId"]
        if served is None:
            # Any other reason would put an error page in the place of a page that tried to leave.
            await self._page.send("Fetch.failRequest", requestId=request_id, errorReason="Aborted")
            return
        await self.cookies.set(served.cookies)
        response = served.response
        headers, body = _for_the_page(response, is_document=paused.get("resourceType") == "Document")
        # Scope is the network's to judge, and one engine would not ask.
        headers += [
            ("access-control-allow-origin", asked.get("origin") or origin_of(self._url)),
            ("access-control-allow-credentials", "true"),
            ("access-control-allow-methods", asked.get("access-control-request-method", "GET")),
            ("access-control-allow-headers", asked.get("access-control-request-headers", "*")),
            ("access-control-expose-headers", ", ".join(dict(headers)) or "*"),
        ]
        await self._page.send(
            "Fetch.fulfillRequest",
            requestId=request_id,
            responseCode=response.status,
            responsePhrase="OK",
            responseHeaders=[{"name": name, "value": value} for name, value in headers],
            body=base64.b64encode(body).decode(),
        )

    async def close(self) -> None:
        for task in self.answering:
            task.cancel()
        await asyncio.gather(*self.answering, return_exceptions=True)
