"""All that the sets of one crawl share within one process."""

from typing import TYPE_CHECKING

from pageset.cascade.archive import Archive
from pageset.cascade.batching import Batcher
from pageset.cascade.blueprint import Blueprint
from pageset.cascade.desk import Desk
from pageset.cascade.scripts import Scripts
from pageset.cascade.session import Session
from pageset.cascade.sharing import Shared
from pageset.cascade.steps import Steps, Watchdog
from pageset.fetch.exchange import Request
from pageset.fetch.fetcher import Fetcher
from pageset.fetch.headers import Headers
from pageset.fetch.proxies import ProxyPool
from pageset.fetch.robots import RobotsFile
from pageset.fetch.routes import Routes
from pageset.fetch.slots import Slots
from pageset.model.access import Access
from pageset.model.crawl import CrawlRecord
from pageset.model.identity import digest
from pageset.model.options import DEFAULT_MAX_PAGING
from pageset.model.secrets import Secrets

if TYPE_CHECKING:
    from pageset.discover import Detector


class CrawlContext:
    def __init__(
        self,
        crawl: CrawlRecord,
        blueprint: Blueprint,
        access: Access,
        desk: Desk,
        slots: Slots,
        *,
        offline: bool = False,
        watchdog: Watchdog | None = None,
    ) -> None:
        self.crawl_id = crawl.crawl_id
        self.blueprint = blueprint
        self.options = options = blueprint.options
        self.desk = desk
        self.offline = offline
        self.shapes = {*crawl.seed_shapes, *crawl.state.page_shapes}
        self.follow_choices = dict(crawl.state.follow_choices)
        self._names = dict(crawl.state.interface_names)
        self.secrets = Secrets()
        for name in blueprint.plan.env_names:
            self.secrets.add(f"env.{name}", access.env.get(name, ""))
        self.scope = blueprint.scope(crawl.seed_hosts)
        self.headers = Headers(options.open_headers, access, self.scope, self.secrets)
        proxies, routes = ProxyPool(access.proxies, access.own_route), Routes(options, self.scope)
        self.fetcher = Fetcher(options, self.scope, self.headers, proxies, routes, slots, self._robots_file)
        self.archive = Archive(self.crawl_id, desk, self.secrets, self.headers.session)
        self.session = Session(blueprint.plan, desk, self.fetcher, self.headers, self.secrets)
        if offline:
            self.session.pretend(crawl.state.setup_values)
        self.scripts = Scripts(self.crawl_id, desk, None if offline else self.fetcher, self.archive)
        self.shared = Shared()
        self.batcher = Batcher()
        self.steps = Steps(options.handler_timeout, watchdog)
        self.detector: Detector | None = None
        if blueprint.detects:
            # Only now: a recipe's crawl has no use for the script reader, which takes a while to import.
            from pageset import discover

            self.detector = discover.Detector(options.max_paging or DEFAULT_MAX_PAGING)

    async def interface_name(self, url: str, page_url: str) -> str:
        from pageset.discover import name_candidates

        candidates = name_candidates(url, page_url)
        if candidates[-1] not in self._names:
            self._names[candidates[-1]] = await self.desk.name_interface(candidates)
        return self._names[candidates[-1]]

    async def _robots_file(self, url: str, page_url: str) -> RobotsFile:
        async def fetch() -> tuple[RobotsFile, float]:
            request = Request(url, is_resource=True, obeys_robots=False, priority=float("inf"))
            outcome = await self.fetcher.fetch(request, self.fetcher.visit(page_url))
            if outcome.exchange:
                self.archive.store(outcome.exchange, digest(24, self.crawl_id, url))
            file = RobotsFile.of(outcome)
            return file, file.good_for

        return await self.desk.once(url, fetch)

    async def close(self) -> None:
        self.scripts.close()
        self.batcher.close()
        await self.fetcher.close()
