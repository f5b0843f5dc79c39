"""One page in an engine: it is loaded, brought to rest after each step, and held to its limits."""

import asyncio
import json
import time
from collections.abc import Awaitable
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

from pageset.browser.cdp import CLOSED, LARGEST_MESSAGE, CommandFailed, EngineGone
from pageset.browser.engines import Page
from pageset.browser.programs import CHROMIUM
from pageset.browser.traffic import Traffic
from pageset.model.errors import JobError
from pageset.model.options import Options
from pageset.model.rendering import Network, Served, Setting
from pageset.model.urls import origin_of

T = TypeVar("T")

_WATCH_SECONDS = 0.2
# How long the page may wait for something that is no request of ours, such as a poll that is left unanswered.
_PATIENCE_SECONDS = 0.6
# Nothing tells when a worker or a frame of another origin is done.
_UNSEEN_WORK_SECONDS = 0.15


@cache
def _page_script() -> str:
    folder = files("pageset.browser").joinpath("page")
    parts = (
        folder.joinpath(f"{name}.js").read_text("utf-8")
        for name in ("globals", "clock", "guards", "scrolling", "looking")
    )
    return "(() => {\nif (window.__pageset) return;\n" + "\n".join(parts) + "})()"


class Tab:
    def __init__(self, page: Page, document: Served, network: Network, options: Options) -> None:
        self._page = page
        self._document = document
        self._options = options
        self.traffic = Traffic(page, document, network)
        self._ended = asyncio.Event()

    def _hear(self, event: str, details: dict[str, Any]) -> None:
        if event in (CLOSED, "Inspector.targetCrashed"):
            self._ended.set()
        else:
            self.traffic.hear(event, details)

    async def within_limits(self, work: Awaitable[T]) -> T:
        """Raises JobError for a limit or a crash."""
        self._page.connection.listeners[self._page.session] = self._hear
        task = asyncio.ensure_future(work)
        try:
            return await self._watch(task)
        except (EngineGone, CommandFailed) as error:
            raise JobError(
                "browser_crash", f"{self._page.engine} failed on this page: {error}".rstrip(": ")
            ) from None
        finally:
            del self._page.connection.listeners[self._page.session]
            task.cancel()
            await asyncio.gather(task, self.traffic.close(), return_exceptions=True)

    async def _watch(self, task: "asyncio.Future[T]") -> T:
        options, spent = self._options, 0.0
        while not (await asyncio.wait([task], timeout=_WATCH_SECONDS))[0]:
            if self._page.process.end_larger_than(
                options.render_memory, has_children=self._page.engine == CHROMIUM
            ):
                message = (
                    f"the page took more than {options.render_memory:,} MB in the browser (--render-memory)"
                )
                raise JobError("render_memory", message)
            if self._ended.is_set():
                raise EngineGone
            # A slow site has --timeout, and a set that waits for its turn is not at fault.
            spent += _WATCH_SECONDS * (not self.traffic.waits_for_the_site)
            if spent > options.render_timeout:
                message = (
                    f"the page's scripts ran for more than {options.render_timeout:g} s (--render-timeout)"
                )
                raise JobError("render_timeout", message)
        if self.traffic.fault:
            raise self.traffic.fault
        return task.result()

    async def open(self, setting: Setting) -> None:
        send, storage = self._page.send, setting.storage
        if setting.languages:
            spoken = json.dumps({"language": setting.languages[0], "languages": [*setting.languages]})
            define = "Object.defineProperty(navigator, name, { value, configurable: true })"
            source = f"for (const [name, value] of Object.entries({spoken})) {define}"
            await send("Page.addScriptToEvaluateOnNewDocument", source=source)
        origin = origin_of(self._document.response.url)
        if origin in storage:
            fill = (
                f"for (const [k, v] of {json.dumps([*storage[origin].items()])}) localStorage.setItem(k, v)"
            )
            source = f"if (window === top && location.origin === {json.dumps(origin)}) {fill}"
            await send("Page.addScriptToEvaluateOnNewDocument", source=source)
        await asyncio.gather(
            send("Page.enable"),
            send("Network.enable", maxPostDataSize=LARGEST_MESSAGE),
            send("Fetch.enable"),
            send("Emulation.setUserAgentOverride", userAgent=setting.user_agent),
            send("Page.addScriptToEvaluateOnNewDocument", source=_page_script()),
            *([send("Inspector.enable")] if self._page.engine == CHROMIUM else []),
        )
        await send("Page.navigate", url=self._document.response.url)
        while not await self.evaluate("window.__pageset?.isParsed()"):
            await self._replies()
            await asyncio.sleep(0.003)

    async def evaluate(self, expression: str) -> Any:
        result = await self._page.send(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if thrown := result.get("exceptionDetails"):
            raise CommandFailed(
                str(thrown.get("exception", {}).get("description") or thrown.get("text"))[:200]
            )
        return result["result"].get("value")

    async def ask(self, function: str, *arguments: Any) -> Any:
        """Call one of the functions that the page was given."""
        return await self.evaluate(f"__pageset.{function}(...{json.dumps(arguments)})")

    async def _replies(self) -> None:
        while self.traffic.answering:
            await asyncio.wait(self.traffic.answering)

    async def settle(self, milliseconds: int) -> None:
        """Let this much of the page's own time pass, and wait until it has nothing more to do."""
        traffic, idle_since, began_with = self.traffic, None, self.traffic.changes
        while True:
            await self._replies()
            changes = traffic.changes
            impatient = idle_since is not None and time.monotonic() - idle_since > _PATIENCE_SECONDS
            if impatient:
                traffic.open.clear()
            state = "waiting"
            if not traffic.open:
                state, milliseconds = await self.ask("advance", milliseconds, impatient), 0
            if state == "waiting":
                await asyncio.sleep(0.002)
                idle_since = (idle_since or time.monotonic()) if changes == traffic.changes else None
                continue
            idle_since = None
            if state == "unseen":
                await asyncio.sleep(_UNSEEN_WORK_SECONDS)
            elif state == "done" and self._page.engine == CHROMIUM and changes != began_with:
                # It compiles a script that has arrived on another thread, and says nothing of that.
                began_with = changes
                await asyncio.sleep(0.02)
                continue
            if state == "done" and changes == traffic.changes and not traffic.answering:
                return
