"""Loads pages in the browser for `learn` and `verify`, by itself or in a person's hands."""

import dataclasses
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pageset.browser.driver import Browser
from pageset.browser.programs import CHROMIUM, find_programs
from pageset.cascade.context import CrawlContext
from pageset.fetch.exchange import Visit
from pageset.model.access import Access
from pageset.model.errors import JobError, PagesetError, UsageError
from pageset.model.options import NEVER, Options
from pageset.model.rendering import HOW_TO_GET_ONE, Served, setting_for
from pageset.model.traffic import Load, Seen, Sent, place_of, split_loads
from pageset.model.urls import without_anchor
from pageset.runners.learning.tape import Tape
from pageset.runners.loading import compile_crawl
from pageset.runners.unstored.dry_run import dry_run, unstored_crawl

#: Enough steps to show how a list goes on, and whether it ends.
STEPS = 24


@dataclass(frozen=True, slots=True)
class BrowserSettings:
    program: str | None
    headed: bool
    #: The least of a page's own time that passes after its load, in seconds.
    wait: float

    def programs(self) -> list[tuple[str, str]]:
        found = find_programs(self.program or (CHROMIUM if self.headed else None), insist=True)
        if not found:
            raise PagesetError(f"there is no browser: {HOW_TO_GET_ONE}")
        if self.headed and found[0].engine != CHROMIUM:
            raise UsageError("--headed needs Chromium, as Lightpanda has no window")
        return list(found)


class Watcher:
    def __init__(
        self, crawl: CrawlContext, browser: Browser, settings: BrowserSettings, say: Callable[[str], None]
    ) -> None:
        self._crawl, self._browser, self._settings, self._say = crawl, browser, settings, say
        #: What the person did in the window, and the session that it left.
        self._past: list[Seen] = []
        self._visit: Visit | None = None

    def _chosen(self, tape: Tape, url: str) -> Load:
        loads = split_loads(tape.session, follow_routes=False)
        if not loads:
            raise PagesetError(
                f"the browser cannot load {url}: {tape.error.message if tape.error else 'it got no page'}"
            )
        load = next((load for load in reversed(loads) if load.url == url.partition("#")[0]), loads[-1])
        load.url = without_anchor(load.url.partition("#")[0] + "".join(url.partition("#")[1:]))
        load.before, load.links, load.is_cut = [*self._past, *load.before], list(tape.links), tape.is_cut
        if place_of(load.url) != place_of(url) and load.page.tree.css_first("input[type=password]"):
            raise PagesetError(f"{url} leads to a login page; give --cookies or -H, or log in with --headed")
        # Some hosts serve an app's shell as their 404 page.
        if not load.document.succeeded and not any(s.role == "call" and s.succeeded for s in load.calls):
            raise PagesetError(f"the browser cannot load {url}: it answered {load.document.reply.status}")
        return load

    async def _render(self, url: str) -> Tape:
        crawl = self._crawl
        visit = self._visit or crawl.fetcher.visit(url)
        visit.page_url, visit.loaded = url, False
        tape = Tape(crawl, visit)
        if page := await tape.fetch(Sent("page", "GET", url, {}, ""), "load"):
            given = [
                (url, f"{name}={text}; Path=/") for name, text in crawl.headers.session.sent_to(url).items()
            ]
            setting = setting_for(
                crawl.headers.user_agent, crawl.options.click or [NEVER] * bool(self._visit)
            )
            setting = dataclasses.replace(
                setting, is_sample=True, wait=max(setting.wait, self._settings.wait)
            )
            rendered = await self._browser.render(
                Served(page.response, [*given, *page.cookies]), tape, setting
            )
            if rendered.problem:
                raise PagesetError(f"the browser cannot load {url}: {rendered.problem.message}")
        return tape

    async def load(self, url: str) -> Load:
        tape = await self._render(url)
        return self._chosen(await self._render(tape.led_to) if tape.led_to else tape, url)

    async def watch(self, url: str) -> Load:
        """Open a page and leave it to the user, until its tab is closed."""
        self._visit = self._visit or self._crawl.fetcher.visit(url)
        tape = Tape(self._crawl, self._visit, by_hand=True)
        self._say(f"Log in or click on {url} as you need, and end on that page. Close its tab to go on.")
        try:
            await self._browser.show(url, tape, self._crawl.headers.user_agent)
        except JobError as error:
            raise PagesetError(f"{error.message}; --headed needs a display") from None
        load = self._chosen(tape, url)
        # An app may have taken the user to its login, or elsewhere, without loading a page.
        away = [s for s in load.calls if s.after_click and place_of(s.page_url) != place_of(load.url)]
        load.before, load.calls = load.before + away, [seen for seen in load.calls if seen not in away]
        self._past += tape.session
        return load


@asynccontextmanager
async def watching(
    options: Options, access: Access, urls: list[str], settings: BrowserSettings, say: Callable[[str], None]
) -> AsyncIterator[Watcher]:
    limits = {"max_paging": STEPS, "max_clicks": min(options.max_clicks, 4 * STEPS)}
    options = dataclasses.replace(options.changed(**limits), recipe_text=None, detect=False, render=None)
    browser, compiled = (
        Browser(settings.programs(), options, headed=settings.headed),
        compile_crawl(options, {}),
    )
    async with dry_run(unstored_crawl(compiled, urls), compiled, access) as dry:
        try:
            yield Watcher(dry.context, browser, settings, say)
        finally:
            await browser.close()
