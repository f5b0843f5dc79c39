"""A page in a person's hands: it keeps its own clock, shows its pictures and goes where it is sent."""

import asyncio
import dataclasses
from contextlib import suppress
from typing import Any

from pageset.browser.cdp import LARGEST_MESSAGE, CommandFailed
from pageset.browser.engines import Page
from pageset.browser.traffic import Traffic
from pageset.model.received import Received
from pageset.model.rendering import Cause, Network, Served
from pageset.model.traffic import Role, Sent, anchors_to

_TOUCHED = "pagesetTouched"
_NOTE_TOUCHES = (
    f"for (const kind of ['pointerdown', 'keydown']) addEventListener(kind, () => {_TOUCHED}(''), true)"
)
_LINKS = "[...document.links].map((link) => link.href)"
_LOOK_SECONDS = 0.3


class Window(Traffic):
    def __init__(self, page: Page, url: str, network: Network) -> None:
        super().__init__(page, Served(Received(url)), network)
        self._tab = page
        # Only the browser's own session hears the requests of pop-ups and of other sites' frames.
        self._page = dataclasses.replace(page, session="")

    def hear(self, event: str, details: dict[str, Any]) -> None:
        frame = details.get("frame") or {}
        if event == "Runtime.bindingCalled":
            self.begin_step("click")
        elif event == "Page.frameNavigated" and frame["id"] == self._tab.target:
            self.begin_step("load")
            self._network.take_link(frame["url"] + frame.get("urlFragment", ""), leads_on=True)
        elif event == "Page.navigatedWithinDocument" and details["frameId"] == self._tab.target:
            self._network.take_link(details["url"], leads_on=True)
        else:
            super().hear(event, details)

    def _role_of(self, paused: dict[str, Any]) -> Role:
        return super()._role_of(paused) or "style"

    def _is_polled(self, sent: Sent) -> bool:
        return False

    async def _navigate(self, sent: Sent, fragment: str, cause: Cause) -> Served | None:
        return await self._ask(sent, cause)

    async def run(self, user_agent: str) -> None:
        tab, listeners = self._tab, self._tab.connection.listeners
        listeners[""] = listeners[tab.session] = self.hear
        try:
            await asyncio.gather(
                self._page.send("Fetch.enable"),
                tab.send("Page.enable"),
                tab.send("Runtime.enable"),
                tab.send("Network.enable", maxPostDataSize=LARGEST_MESSAGE),
                tab.send("Runtime.addBinding", name=_TOUCHED),
                tab.send("Emulation.setUserAgentOverride", userAgent=user_agent),
                tab.send("Page.addScriptToEvaluateOnNewDocument", source=_NOTE_TOUCHES),
            )
            await tab.connection.tell("Page.navigate", tab.session, url=self._url)
            await self._wait_until_closed()
            await self._page.send("Fetch.disable")
        finally:
            del listeners[""], listeners[tab.session]
            await self.close()

    async def _wait_until_closed(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                await self._page.send("Target.getTargetInfo", targetId=self._tab.target)
            except CommandFailed:
                return
            # It may be between two pages, or behind a dialog.
            with suppress(CommandFailed, TimeoutError, KeyError):
                async with asyncio.timeout(1):
                    found = await self._tab.send("Runtime.evaluate", expression=_LINKS, returnByValue=True)
                self._network.take_anchors(anchors_to(map(str, found["result"]["value"])))
