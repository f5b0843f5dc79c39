"""All that the sets of one crawl share within one process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pageset.cascade.archive import Archive
from pageset.cascade.batching import Batcher
from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.cascade.guarded_calls import GuardedCalls, Watchdog
from pageset.cascade.runner_port import RunnerPort
from pageset.cascade.scripts import Scripts
from pageset.cascade.session import Session
from pageset.cascade.sharing import Shared
from pageset.cascade.stale_pages import StalePages
from pageset.fetch.exchange import Request
from pageset.fetch.fetcher import Fetcher
from pageset.fetch.headers import Headers
from pageset.fetch.policy import Policy
from pageset.fetch.proxies import ProxyPool
from pageset.fetch.robots import PARSED_BYTES, RobotsFile
from pageset.fetch.routes import Routes
from pageset.fetch.slots import Slots
from pageset.model.access import Access
from pageset.model.crawl import CrawlRecord
from pageset.model.identity import digest
from pageset.model.planner import LayoutPlan
from pageset.model.rendering import Browser, Learner
from pageset.model.secrets import Secrets

if TYPE_CHECKING:
    from pageset.cascade.layouts import Layouts
    from pageset.discover.detector import Detector


class Detectors(NamedTuple):
    """What can name a page's calls and links, besides its handlers. None of them fetches or stores."""

    static: "Detector | None"
    browser: Browser | None
    learner: Callable[[], Learner]


class CrawlContext:
    def __init__(
        self,
        crawl: CrawlRecord,
        compiled: CompiledCrawl,
        access: Access,
        runner: RunnerPort,
        slots: Slots,
        detectors: Detectors,
        *,
        offline: bool = False,
        watchdog: Watchdog | None = None,
    ) -> None:
        self.crawl_id = crawl.crawl_id
        self.compiled = compiled
        self.options = options = compiled.options
        self.runner = runner
        self.offline = offline
        #: Where a recipe is only tried, its lists end after this many pages.
        self.trial_pages: int | None = None
        self.detectors = detectors
        self.detector = detectors.static
        self.has_credentials = access.has_credentials or compiled.plan.setup is not None
        self.has_browser = bool(access.browsers)
        self.shapes = set(crawl.seed_shapes)
        #: The shapes that a seed has shown to be those of its site's items.
        self.item_shapes: set[str] = set()
        #: Under `pages_per_shape`, the pages taken of each shape, with the set that named each.
        self.sampled: dict[str, dict[str, str]] = {}
        self.follow_choices: dict[str, str] = {}
        self.take_choices(crawl.state.follow_choices, crawl.state.page_shapes, crawl.state.listing_shapes)
        self._names = dict(crawl.state.interface_names)
        self.secrets = Secrets()
        self.scope = compiled.scope(crawl.seed_hosts)
        self.headers = Headers(options.open_headers, access, self.scope, self.secrets)
        proxies = ProxyPool(access.proxies, access.own_route, heeds_environment=access.transport is None)
        routes = Routes(options, self.scope, access.transport)
        self.policy = Policy(
            options, self.scope, self.headers, self.robots_file, signed_in=self.has_credentials
        )
        self.fetcher = Fetcher(self.policy, proxies, routes, slots)
        self.archive = Archive(self.crawl_id, runner, self.secrets, self.headers.session)
        self.session = Session(compiled.plan, runner, self.fetcher, self.headers, self.secrets)
        if offline:
            self.session.pretend(crawl.state.setup_values)
        self.scripts = Scripts(
            self.crawl_id, runner, None if offline else self.fetcher, self.archive, options.since
        )
        self.files_folder, self.storage = access.files_folder, access.storage
        self.stale_pages = StalePages(self.scripts)
        self.shared = Shared()
        self.batcher = Batcher()
        self.guarded = GuardedCalls(options.handler_timeout, watchdog)
        self._plans: dict[str, LayoutPlan] = {}
        #: The keys of the calls that the site held open and then answered with nothing.
        self.long_polls: set[str] = set()

    @cached_property
    def layouts(self) -> "Layouts":
        from pageset.cascade.layouts import Layouts

        return Layouts(self.runner)

    def plan_of(self, text: str) -> LayoutPlan:
        if text not in self._plans:
            self._plans[text] = self.detectors.learner().compile(self.secrets.unmask(text.encode()).decode())
        return self._plans[text]

    def take_choices(self, choices: Mapping[str, str], items: Iterable[str], listings: Iterable[str]) -> None:
        """What --follow similar has chosen."""
        self.follow_choices |= choices
        self.item_shapes.update(items)
        self.shapes = self.shapes.difference(listings) | self.item_shapes

    async def interface_name(self, candidates: Sequence[str]) -> str:
        if candidates[-1] not in self._names:
            self._names[candidates[-1]] = await self.runner.name_interface(candidates)
        return self._names[candidates[-1]]

    async def robots_file(self, url: str, page_url: str) -> RobotsFile:
        async def fetch() -> tuple[RobotsFile, float]:
            request = Request(
                url,
                is_resource=True,
                is_users=True,
                obeys_robots=False,
                priority=float("inf"),
                start_only=PARSED_BYTES,
            )
            outcome = await self.fetcher.fetch(request, self.fetcher.visit(page_url))
            if outcome.exchange:
                self.archive.store(outcome.exchange, digest(24, self.crawl_id, url))
            file = RobotsFile.of(outcome)
            return file, file.good_for

        return await self.runner.once(url, fetch)

    async def close(self) -> None:
        self.scripts.close()
        self.batcher.close()
        if self.detectors.browser:
            await self.detectors.browser.close()
        await self.fetcher.close()
