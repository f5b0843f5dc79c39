"""Keeps an engine's cookies level with the set's jar, which alone is sent to the site."""

import asyncio
from collections.abc import Sequence
from typing import Any

from pageset.browser.engines import Page
from pageset.model.rendering import SetCookie

# Lightpanda answers no command while a page waits for a synchronous request.
_ANSWER_SECONDS = 2


class CookieBridge:
    def __init__(self, page: Page) -> None:
        self._page = page
        #: Every name and value that the jar has had.
        self._known: set[tuple[str, str]] = set()
        self._written: dict[str, tuple[str, str]] = {}
        self._last_header = ""

    async def set(self, cookies: Sequence[SetCookie]) -> None:
        """Lightpanda ignores a Set-Cookie header in a response that it is handed."""
        for url, header in cookies:
            (name, _, value), *rest = (part.strip().partition("=") for part in header.split(";"))
            attributes = {key.lower(): text for key, _, text in rest}
            # No script can read these, so the engine need not have them.
            if "httponly" not in attributes:
                self._known.add((name, value))
                place: dict[str, Any] = {
                    key: attributes[key] for key in ("domain", "path") if attributes.get(key)
                }
                page = self._page
                await page.connection.tell(
                    "Network.setCookie", page.session, name=name, value=value, url=url, **place
                )

    async def written(self, url: str, header: str) -> list[SetCookie]:
        """What scripts have written since they were last asked, of the cookies that go to `url`.

        Lightpanda cuts a character off the Cookie header, which therefore only tells whether to ask.
        """
        if not header or header == self._last_header:
            return []
        try:
            held = await asyncio.wait_for(self._page.send("Network.getCookies", urls=[url]), _ANSWER_SECONDS)
        except TimeoutError:
            return []
        self._last_header, found = header, []
        for cookie in held["cookies"]:
            pair = (cookie["name"], cookie["value"])
            if pair not in self._known or self._written.get(pair[0], pair) != pair:
                self._known.add(pair)
                self._written[pair[0]] = pair
                domain = f"; Domain={cookie['domain']}" if cookie["domain"].startswith(".") else ""
                found.append((url, f"{'='.join(pair)}; Path={cookie['path']}{domain}"))
        return found
