"""Keeps an engine's cookies level with the set's jar, which alone is sent to the site."""

import asyncio
from collections.abc import Collection, Sequence
from typing import Any

from pageset.browser.engines import Page
from pageset.fetch.cookies import Jar, cookie_name
from pageset.model.rendering import SetCookie

# Lightpanda answers no command while a page waits for a synchronous request.
_ANSWER_SECONDS = 2


class CookieBridge:
    def __init__(self, page: Page) -> None:
        self._page = page
        #: Every name and value that the jar has had.
        self._known: set[tuple[str, str]] = set()
        self._written: dict[str, tuple[str, str]] = {}
        self._last_header: str | None = None
        #: What the engine should hold, and the URL and attributes that each name was set with.
        self._expected = Jar()
        self._places: dict[str, tuple[str, str]] = {}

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
                self._expect(url, header, "".join(f"; {key}={text}" for key, text in place.items()))
                page = self._page
                await page.connection.tell(
                    "Network.setCookie", page.session, name=name, value=value, url=url, **place
                )

    def _expect(self, url: str, header: str, place: str) -> None:
        self._expected.store([(url, header)])
        self._places[cookie_name(header)] = (url, place)

    async def _deleted(self, lacking: Collection[str]) -> list[SetCookie]:
        """An engine may also lack a cookie that it would not take, so the page is asked which it has touched."""
        asking = self._page.send(
            "Runtime.evaluate", expression="__pageset.cookiesWritten()", returnByValue=True
        )
        async with asyncio.timeout(_ANSWER_SECONDS):
            touched = (await asking)["result"].get("value") or ()
        gone = [(self._places[n][0], f"{n}=; Max-Age=0{self._places[n][1]}") for n in lacking if n in touched]
        self._expected.store(gone)
        self._known = {pair for pair in self._known if not (pair[0] in lacking and pair[0] in touched)}
        return gone

    async def written(self, url: str, header: str) -> list[SetCookie]:
        """What scripts have written or deleted since they were last asked, of the cookies that go to `url`.

        Lightpanda cuts a character off the Cookie header, which therefore only tells whether to ask.
        """
        expected = self._expected.sent_to(url)
        if not (header or expected) or header == self._last_header:
            return []
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                held = await self._page.send("Network.getCookies", urls=[url])
            lacking = expected.keys() - {cookie["name"] for cookie in held["cookies"]}
            found = await self._deleted(lacking) if lacking else []
        except TimeoutError:
            return []
        self._last_header = header
        for cookie in held["cookies"]:
            pair = (cookie["name"], cookie["value"])
            if pair not in self._known or self._written.get(pair[0], pair) != pair:
                self._known.add(pair)
                self._written[pair[0]] = pair
                domain = f"; Domain={cookie['domain']}" if cookie["domain"].startswith(".") else ""
                place = f"; Path={cookie['path']}{domain}"
                found.append((url, "=".join(pair) + place))
                self._expect(*found[-1], place)
        return found
