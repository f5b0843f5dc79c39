"""Starts Lightpanda and Chromium, and opens pages in them that share nothing."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import certifi

from pageset.browser.cdp import LARGEST_MESSAGE, CommandFailed, Connection, EngineGone
from pageset.browser.process import EngineProcess, dead_proxy
from pageset.browser.programs import LIGHTPANDA, Program
from pageset.model.errors import JobError

_START_SECONDS = 60
# Chromium grows with the pages that it has shown.
_PAGES_PER_CHROMIUM = 200
_CHROMIUM_READS = ("/proc", "/sys", "/etc/fonts", "/etc/chromium", "/etc/chromium.d", "/var/cache/fontconfig")
_CHROMIUM_FLAGS = (
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-crash-reporter",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows",
    "--disable-dev-shm-usage",
    "--password-store=basic",
    "--mute-audio",
    "--window-size=1280,900",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-features=BackForwardCache,OriginKeyedProcessesByDefault,HttpsUpgrades,Translate,MediaRouter,"
    "OptimizationHints,LocalNetworkAccessChecks,SpareRendererForSitePerProcess,WebUIOmniboxPopup,"
    "WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton",
)


@dataclass(slots=True)
class Page:
    """One page of an engine, not yet navigated."""

    engine: str
    process: EngineProcess
    connection: Connection
    session: str
    target: str

    async def send(self, method: str, **params: Any) -> dict[str, Any]:
        return await self.connection.send(method, self.session, **params)


class Engine(Protocol):
    name: str

    def open(self) -> AbstractAsyncContextManager[Page]:
        """Raises JobError if the engine cannot be started."""

    async def close(self) -> None: ...


def _cannot_start(program: Program, process: EngineProcess) -> JobError:
    return JobError("needs_browser", f"{program.path} does not start: {process.last_words()}")


@cache
def _one_certificate() -> str:
    return "".join(certifi.contents().partition("-----END CERTIFICATE-----")[:2])


async def _new_page(engine: str, process: EngineProcess, connection: Connection, context: str) -> Page:
    made = await connection.send("Target.createTarget", url="about:blank", browserContextId=context)
    attached = await connection.send("Target.attachToTarget", targetId=made["targetId"], flatten=True)
    return Page(engine, process, connection, attached["sessionId"], made["targetId"])


class Lightpanda:
    """A process for each page: it starts in milliseconds, and no page can harm another."""

    def __init__(self, program: Program) -> None:
        self.name = program.engine
        self._program = program

    def _command(self, folder: str) -> list[str]:
        Path(folder, "root.pem").write_text(_one_certificate())
        return [
            *(self._program.path, "serve", "--unix-socket", f"{folder}/cdp", "--log-level", "fatal"),
            *("--http-proxy", dead_proxy(), "--cdp-max-message-size", str(LARGEST_MESSAGE)),
            # It connects to nothing, and reading the system's certificates would be most of its start.
            *("--ca-cert", f"{folder}/root.pem"),
            # The driver has the clock, and a slow site may hold a request for long.
            *("--watchdog-ms", "0", "--http-timeout", "0", "--disable-metrics"),
            *(word for kind in ("iframe", "stylesheet", "worker") for word in ("--load-resources", kind)),
        ]

    async def _connect(self, process: EngineProcess) -> Connection:
        with suppress(TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                while not process.has_ended:
                    await asyncio.sleep(0.004)
                    if os.path.exists(path := f"{process.folder}/cdp"):
                        with suppress(OSError):
                            return await Connection.over_socket(path)
        raise _cannot_start(self._program, process)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Page]:
        process, connection = EngineProcess(self._command, may_read=()), None
        try:
            connection = await self._connect(process)
            context = await connection.send("Target.createBrowserContext")
            yield await _new_page(self.name, process, connection, context["browserContextId"])
        finally:
            if connection:
                connection.close()
            await process.close()

    async def close(self) -> None:
        pass


@dataclass(eq=False, slots=True)
class _Running:
    process: EngineProcess
    connection: Connection
    pages_opened: int = 0
    pages_open: int = 0
    #: The one profile of a window in which a person may have logged in.
    context: str | None = None

    async def close(self) -> None:
        with suppress(EngineGone, CommandFailed, TimeoutError):
            async with asyncio.timeout(2):
                await self.connection.send("Browser.close")
        self.connection.close()
        await self.process.close()


class Chromium:
    """One process for many pages, each in a profile of its own."""

    def __init__(self, program: Program, *, headed: bool = False) -> None:
        self.name = program.engine
        self._program = program
        self._headed = headed
        self._starting = asyncio.Lock()
        self._running: list[_Running] = []
        # Chromium refuses its sandbox to root.
        self._sandboxed = os.geteuid() != 0

    def _command(self, folder: str) -> list[str]:
        flags = [f"--user-data-dir={folder}/profile", f"--proxy-server={dead_proxy()}", *_CHROMIUM_FLAGS]
        flags += [] if self._headed else ["--headless", "--blink-settings=imagesEnabled=false"]
        return [self._program.path, *flags, *([] if self._sandboxed else ["--no-sandbox"])]

    async def _start(self) -> _Running:
        # Its own sandbox cannot start under ours, which therefore only stands in for it.
        home = os.path.dirname(os.path.realpath(self._program.path))
        may_read = None if self._sandboxed or self._headed else [home, *_CHROMIUM_READS]
        process = EngineProcess(self._command, may_read=may_read, windowed=self._headed)
        running = _Running(process, await Connection.over_pipe(process.pipe))
        self._running.append(running)
        with suppress(EngineGone, TimeoutError):
            async with asyncio.timeout(_START_SECONDS):
                await running.connection.send("Browser.getVersion")
                return running
        error = _cannot_start(self._program, process)
        await self._running.pop().close()
        if not self._sandboxed:
            raise error
        # As in a container that allows no user namespaces.
        self._sandboxed = False
        return await self._start()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Page]:
        async with self._starting:
            running = self._running[-1] if self._running else None
            if running is None or self._is_spent(running):
                running = await self._start()
            running.pages_opened += 1
            running.pages_open += 1
        send, context = running.connection.send, running.context
        try:
            if context is None:
                context = (await send("Target.createBrowserContext"))["browserContextId"]
                running.context = context if self._headed else None
                await send("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
            page = await _new_page(self.name, running.process, running.connection, context)
            yield page
            if self._headed:
                with suppress(CommandFailed):
                    await send("Target.closeTarget", targetId=page.target)
        finally:
            if context and not self._headed:
                with suppress(EngineGone, CommandFailed, TimeoutError):
                    async with asyncio.timeout(5):
                        await send("Target.disposeBrowserContext", browserContextId=context)
            running.pages_open -= 1
            for spent in [each for each in self._running if self._is_spent(each) and not each.pages_open]:
                if spent in self._running:
                    self._running.remove(spent)
                    await spent.close()

    def _is_spent(self, running: _Running) -> bool:
        return not running.connection.is_open or running.pages_opened >= _PAGES_PER_CHROMIUM

    async def close(self) -> None:
        while self._running:
            await self._running.pop().close()


def engine_for(program: Program, *, headed: bool = False) -> Engine:
    return Lightpanda(program) if program.engine == LIGHTPANDA else Chromium(program, headed=headed)
