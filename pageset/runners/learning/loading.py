"""Loads pages in the browser for `learn` and `verify`, by itself or in a person's hands."""

import dataclasses
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pageset.browser.programs import CHROMIUM, find_programs
from pageset.cascade.cascade import Cascade
from pageset.cascade.context import CrawlContext
from pageset.cascade.recorder import Recorder
from pageset.cascade.recording import as_response
from pageset.fetch.exchange import Visit
from pageset.model.access import Access
from pageset.model.errors import JobError, PagesetError, UsageError
from pageset.model.identity import set_id
from pageset.model.options import ALWAYS, NEVER, Options
from pageset.model.records import Assignment
from pageset.model.rendering import HOW_TO_GET_ONE
from pageset.model.traffic import Load, Seen, place_of, split_loads
from pageset.model.urls import without_anchor
from pageset.runners.learning.window import WindowNetwork
from pageset.runners.loading import compile_crawl
from pageset.runners.unstored.dry_run import dry_run, unstored_crawl

#: Enough steps to show how a list goes on, and whether it ends.
STEPS = 24
_WANTS_A_LOGIN = "leads to a login page; give --cookies or -H, or log in with --headed"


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


class Loader:
    """Records pages as a crawl records its samples, or leaves them to a person in a window."""

    def __init__(self, crawl: CrawlContext, settings: BrowserSettings, say: Callable[[str], None]) -> None:
        self._crawl, self._settings, self._say = crawl, settings, say
        #: What the person did in the window, and the session that it left.
        self._past: list[Seen] = []
        self._visit: Visit | None = None

    async def _record(self, url: str) -> Recorder:
        crawl = self._crawl
        assignment = Assignment(set_id(crawl.crawl_id, url), url)
        cascade = Cascade(crawl, assignment, crawl.compiled.chains[0], afresh=True)
        cascade.visit.jar = self._visit.jar if self._visit else cascade.visit.jar
        page, (exchange, error) = (
            await cascade.fetch_page(),
            (cascade.page.outcome.exchange, cascade.page.error),
        )
        if error and error.code == "login_page":
            raise PagesetError(f"{url} {_WANTS_A_LOGIN}")
        if exchange is None:
            raise PagesetError(
                f"the browser cannot load {url}: {error.message if error else 'it got no page'}"
            )
        # Some hosts serve an app's shell as their 404 page. Which other sites a page calls is to be found out.
        recorder = Recorder(cascade, page or cascade.open(as_response(exchange)), any_host=True)
        await recorder.record(is_sample=True, wait=self._settings.wait)
        if problem := recorder.rendered.problem:
            raise PagesetError(f"the browser cannot load {url}: {problem.message}")
        cascade.settle()
        return recorder

    async def load(self, url: str) -> Load:
        recorder = await self._record(url)
        if recorder.recording.leads_to:
            recorder = await self._record(recorder.recording.leads_to[-1])
        load = recorder.load()
        load.is_vetted, load.before = False, [*self._past, *recorder.scripts]
        load.is_cut = any(
            job.error and job.error.code.endswith("_cap") for job in recorder.cascade.jobs.settled
        )
        load.links = list(dict.fromkeys(map(without_anchor, load.links)))
        for seen in load.calls:
            cookies = self._crawl.headers.session.sent_to(seen.url) | seen.cookies_sent
            seen.headers = seen.headers | {"cookie": "; ".join(map("=".join, cookies.items()))}
        load.calls += recorder.refused
        return _as_asked_for(load, url)

    async def watch(self, url: str) -> Load:
        """Open a page and leave it to the user, until its tab is closed."""
        browser, self._visit = self._crawl.detectors.browser, self._visit or self._crawl.fetcher.visit(url)
        assert browser
        window = WindowNetwork(self._crawl, self._visit)
        self._say(f"Log in or click on {url} as you need, and end on that page. Close its tab to go on.")
        try:
            await browser.show(url, window, self._crawl.headers.user_agent)
        except JobError as error:
            raise PagesetError(f"{error.message}; --headed needs a display") from None
        if not (loads := split_loads(window.session, follow_routes=False)):
            raise PagesetError(f"the browser cannot load {url}: {window.problem}")
        load = next((load for load in reversed(loads) if load.url == url.partition("#")[0]), loads[-1])
        load.links = window.links
        _as_asked_for(load, url)
        # An app may have taken the user to its login, or elsewhere, without loading a page.
        away = [s for s in load.calls if s.after_click and place_of(s.page_url) != place_of(load.url)]
        load.before = [*self._past, *load.before, *away]
        load.calls = [seen for seen in load.calls if seen not in away]
        self._past += window.session
        return load


def _as_asked_for(load: Load, url: str) -> Load:
    """Gives a load the route of `url`. Raises PagesetError if it is not that page."""
    load.url = without_anchor(load.url.partition("#")[0] + "".join(url.partition("#")[1:]))
    if place_of(load.url) != place_of(url) and load.page.tree.css_first("input[type=password]"):
        raise PagesetError(f"{url} {_WANTS_A_LOGIN}")
    if not load.document.succeeded and not any(
        s.role == "call" and s.has_body and s.succeeded for s in load.calls
    ):
        raise PagesetError(f"the browser cannot load {url}: it answered {load.document.reply.status}")
    return load


@asynccontextmanager
async def loader(
    options: Options, access: Access, urls: list[str], settings: BrowserSettings, say: Callable[[str], None]
) -> AsyncIterator[Loader]:
    access.browsers = settings.programs()
    limits = {"max_paging": STEPS, "max_clicks": min(options.max_clicks, 4 * STEPS)}
    # What the person has clicked in the window is what is wanted.
    clicks = options.click or [NEVER] * settings.headed
    options = dataclasses.replace(
        options.changed(**limits), recipe_text=None, detect=False, render=ALWAYS, click=clicks
    )
    compiled = compile_crawl(options, {}, only=())
    async with dry_run(unstored_crawl(compiled, urls), compiled, access, headed=settings.headed) as dry:
        yield Loader(dry.context, settings, say)
