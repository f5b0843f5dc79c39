"""Loads pages in Chromium and records their traffic."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext, Error, Page, Request, async_playwright

from pageset.learn.gate import Gate
from pageset.model.errors import PagesetError, UsageError
from pageset.model.response import Response
from pageset.model.traffic import Load, Role, Seen, place_of, split_loads
from pageset.model.urls import resolve, without_anchor

Pairs = list[tuple[str, str]]

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge")
#: Without these, Chromium makes connections of its own.
FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
# A call that a <link rel=preload> made is of the type "other".
_ROLES: dict[str, Role] = {
    "document": "frame",
    "xhr": "call",
    "fetch": "call",
    "other": "call",
    "script": "script",
}
_WINDOWS_1252 = {ord(bytes([n]).decode("cp1252", "ignore") or chr(n)): n for n in range(0x80, 0xA0)}
_SCROLLS = 6
# A request that is open for longer is taken for a stream or a long poll.
_PATIENCE = 8
_NOTE_CLICKS = (
    "for (const kind of ['pointerdown', 'keydown']) addEventListener(kind, () => pagesetClicked(), true)"
)
_IDLE = "new Promise(done => requestIdleCallback(() => done(), {timeout: 2000}))"
_LINKS = "[...document.links].map(link => link.href)"


def _as_utf8(body: bytes, content_type: str, headers: Pairs) -> tuple[bytes, Pairs]:
    """Chromium hands over text as UTF-8, whatever it came in, and takes unlabelled text for windows-1252."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return body, headers
    if "charset" not in content_type.lower() and not text.isascii():
        with suppress(UnicodeError):
            body = text.translate(_WINDOWS_1252).encode("latin-1").decode().encode()
    return body, [("content-type", content_type.partition(";")[0] + "; charset=utf-8"), *headers]


class _Tape:
    """The traffic of one tab."""

    def __init__(self, page: Page, max_body: int) -> None:
        self._page, self._max_body = page, max_body
        self._entries: list[Seen | None] = []
        self._open: dict[asyncio.Task[None], float] = {}
        self._last_change = time.monotonic()
        self._counts: dict[str, int] = {}
        self.clicked = self._stopped = False
        page.on("request", self._begin)

    def _begin(self, request: Request) -> None:
        role = _ROLES.get(request.resource_type)
        if role is None or self._stopped or request.method == "OPTIONS" or not request.url.startswith("http"):
            return
        if role == "frame" and request.frame is self._page.main_frame:
            role, self.clicked = "page", False
        body = (request.post_data_buffer or b"").decode(errors="replace")
        at = request.url if role == "page" else self._page.url
        seen = Seen(role, request.method, request.url, {}, body, Response(""), at, self.clicked)
        self._entries.append(None)
        task = asyncio.create_task(self._finish(request, seen, len(self._entries) - 1))
        self._open[task] = time.monotonic()
        key = request.url.partition("?")[0] + body if "_=" in request.url else request.url + body
        self._counts[key] = self._counts.get(key, 0) + 1
        # A poll would keep the page busy for ever.
        task.add_done_callback(lambda done: self._end(done, is_news=self._counts[key] < 3))

    def _end(self, task: asyncio.Task[None], *, is_news: bool) -> None:
        del self._open[task]
        if is_news:
            self._last_change = time.monotonic()

    async def _finish(self, request: Request, seen: Seen, place: int) -> None:
        with suppress(Error):
            if (response := await request.response()) is None:
                return
            seen.headers = {
                name: text for name, text in (await request.all_headers()).items() if name[0] != ":"
            }
            headers = [(pair["name"].lower(), pair["value"]) for pair in await response.headers_array()]
            seen.reply, seen.has_body = Response(seen.url, status=response.status, headers=headers), False
            self._entries[place] = seen
            content_type = seen.reply._header("content-type")
            if response.status in range(300, 400) or "event-stream" in content_type:
                return
            body = await response.body()
            if len(body) <= self._max_body:
                body, headers = _as_utf8(body, content_type, headers)
                seen.reply = Response(seen.url, body=body, status=response.status, headers=headers)
                seen.has_body = True

    async def settle(self, quiet: float, deadline: float) -> None:
        self._last_change = time.monotonic()
        while (now := time.monotonic()) < deadline:
            is_waiting = any(now - began < _PATIENCE for began in self._open.values())
            if not is_waiting and now - self._last_change > quiet:
                # The network is quiet too while a large bundle starts.
                changed = self._last_change
                with suppress(Error, TimeoutError):
                    await asyncio.wait_for(self._page.evaluate(_IDLE), deadline - now)
                if self._last_change == changed and all(at < now for at in self._open.values()):
                    return
            await asyncio.sleep(0.03)

    async def stop(self) -> list[Seen]:
        self._stopped = True
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)
        return [seen for seen in self._entries if seen]


def _script(name: str) -> str:
    return files("pageset.learn").joinpath(name).read_text(encoding="utf-8")


def _first_line(error: Error) -> str:
    return error.message.partition("\n")[0].partition(": ")[2] or error.message


class Browser:
    def __init__(self, browser: Any, gate: Gate, wait: float, say: Callable[[str], None]) -> None:
        self._browser, self._gate, self._wait, self._say = browser, gate, wait, say
        #: What the user did in the window, and the cookies and storage that it left.
        self._past: list[Seen] = []
        self._state: Any = None

    @asynccontextmanager
    async def _tab(self, *, pictures: bool) -> AsyncIterator[tuple[BrowserContext, Page, _Tape]]:
        """A fresh profile for each load, so that no cache hides a call."""
        context = await self._browser.new_context(
            service_workers="block", accept_downloads=False, storage_state=self._state, **self._gate.profile()
        )
        try:
            if self._state is None:
                await context.add_cookies(self._gate.cookies())
            page = await context.new_page()
            await page.add_init_script(_script("timers.js"))
            await self._gate.guard(await context.new_cdp_session(page), pictures=pictures)
            tape = _Tape(page, self._gate.options.max_body)
            try:
                yield context, page, tape
            finally:
                await tape.stop()
        finally:
            with suppress(Error):
                await context.close()

    async def _open(self, page: Page, tape: _Tape, url: str) -> None:
        timeout = self._gate.options.timeout
        try:
            await page.goto(url, wait_until="domcontentloaded", timeout=timeout * 1000)
        except Error as error:
            raise PagesetError(f"the browser cannot load {url}: {_first_line(error)}") from None
        deadline = time.monotonic() + timeout
        await tape.settle(self._wait, deadline)
        with suppress(Error, TimeoutError):
            due = await asyncio.wait_for(page.evaluate("window.pagesetTimers?.()"), _PATIENCE)
            if isinstance(due, int | float) and due > 0:
                await tape.settle(min(due / 1000, _PATIENCE) + self._wait / 2, deadline)
        for _ in range(_SCROLLS):
            # A script may send the page elsewhere at any moment, or never yield.
            with suppress(Error, TimeoutError):
                if not await asyncio.wait_for(
                    page.evaluate(_script("scroll.js")), deadline - time.monotonic()
                ):
                    break
            await tape.settle(self._wait, deadline)

    async def _links(self, page: Page) -> list[str]:
        with suppress(Error, TimeoutError):
            found = await asyncio.wait_for(page.evaluate(_LINKS), _PATIENCE)
            urls = (resolve(None, href) for href in found if isinstance(href, str))
            return list(dict.fromkeys(without_anchor(url) for url in urls if url))
        return []

    def _chosen(self, loads: list[Load], url: str) -> Load:
        if not loads:
            raise PagesetError(f"the browser got no page from {url}")
        load = next((load for load in reversed(loads) if load.url == url.partition("#")[0]), loads[-1])
        load.url = without_anchor(load.url.partition("#")[0] + "".join(url.partition("#")[1:]))
        load.before = [*self._past, *load.before]
        if place_of(load.url) != place_of(url) and load.page.tree.css_first("input[type=password]"):
            raise PagesetError(f"{url} leads to a login page; give --cookies or -H, or log in with --headed")
        # Some hosts serve an app's shell as their 404 page.
        if not load.document.succeeded and not any(s.role == "call" and s.succeeded for s in load.calls):
            raise PagesetError(f"the browser cannot load {url}: it answered {load.document.reply.status}")
        return load

    async def load(self, url: str) -> Load:
        async with self._tab(pictures=False) as (_, page, tape):
            await self._open(page, tape, url)
            links = await self._links(page)
            load = self._chosen(split_loads(await tape.stop(), follow_routes=False), url)
        load.links = links
        return load

    async def watch(self, url: str) -> Load:
        """Open a page and leave it to the user, until its tab is closed."""
        async with self._tab(pictures=True) as (context, page, tape):
            await page.expose_function("pagesetClicked", lambda: setattr(tape, "clicked", True))
            await page.add_init_script(_NOTE_CLICKS)
            self._say(f"Log in or click on {url} as you need, and end on that page. Close its tab to go on.")
            links: list[str] = []
            state = self._state
            try:
                await self._open(page, tape, url)
            except PagesetError:
                if not page.is_closed():
                    raise
            while not page.is_closed():
                links = await self._links(page) or links
                await asyncio.sleep(0.3)
            with suppress(Error):
                state = await context.storage_state()
            session = await tape.stop()
        load = self._chosen(split_loads(session, follow_routes=False), url)
        # An app may have taken the user to its login, or elsewhere, without loading a page.
        away = [s for s in load.calls if s.after_click and place_of(s.page_url) != place_of(load.url)]
        load.before, load.calls = load.before + away, [seen for seen in load.calls if seen not in away]
        load.links, self._state, self._past = links, state, [*self._past, *session]
        return load


def _program(given: str | None) -> str | None:
    """None leaves it to Playwright, which may have a browser of its own."""
    if given and not shutil.which(given):
        raise UsageError(f"--browser {given} is not a program")
    return next(filter(None, map(shutil.which, [given] if given else _PROGRAMS)), None)


@asynccontextmanager
async def open_browser(
    gate: Gate, *, program: str | None, headed: bool, wait: float, say: Callable[[str], None]
) -> AsyncIterator[Browser]:
    path = _program(program)
    async with async_playwright() as playwright:
        if path is None and not os.path.exists(playwright.chromium.executable_path):
            raise PagesetError("no Chromium or Chrome is on PATH; install one, or name it with --browser")
        try:
            browser = await playwright.chromium.launch(
                executable_path=path, headless=not headed, args=FLAGS, proxy=gate.proxy()
            )
        except Error as error:
            hint = "; --headed needs a display" if headed else ""
            raise PagesetError(f"cannot start {path or 'Chromium'}: {_first_line(error)}{hint}") from None
        try:
            yield Browser(browser, gate, wait, say)
        except Error as error:
            raise PagesetError(f"the browser failed: {_first_line(error)}") from None
        finally:
            with suppress(Error):
                await browser.close()
