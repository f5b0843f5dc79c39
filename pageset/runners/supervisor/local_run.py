"""One run of one crawl on this machine: it takes sets from the frontier until there are none."""

import asyncio
from pathlib import Path

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.crawl import BLOCKED, FINISHED, RUNNING, CrawlRecord
from pageset.model.errors import PagesetError
from pageset.model.page_set import QUEUED, SKIPPED
from pageset.model.records import Assignment, SetResult
from pageset.runners.seeding import SEEDS_AT_A_TIME, Seeding, seeds_to_come
from pageset.runners.supervisor.pool import Pool
from pageset.runners.supervisor.progress import log_warnings
from pageset.runners.supervisor.supervisor import Supervisor
from pageset.runners.supervisor.transactions import Fed, Mode, Transactions
from pageset.store.database import Database


class CrawlRun(Supervisor):
    def __init__(
        self,
        pool: Pool,
        database: Database,
        crawl: CrawlRecord,
        compiled: CompiledCrawl,
        access: Access,
        mode: Mode = "resume",
    ) -> None:
        super().__init__(
            pool, Transactions(database, crawl, Seeding(compiled, access), mode), crawl, compiled, access
        )
        #: How many more unvisited pages may be taken, and the queues that wait for one to be refunded.
        self._new_pages: int | None = None
        self._over_budget: set[str] = set()
        #: Where a YiSpider task's files go.
        self.output_folder = Path()

    def fill_outbox(self) -> None:
        """Have each set that this run finishes wait in the store's outbox until it is published."""
        self._transactions.fills_outbox = True

    async def run(self) -> None:
        """Returns when the crawl is finished, stopped or blocked; `crawl.status` says which."""
        try:
            await self._carry_out()
        finally:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._transactions.release)
            self._thread.shutdown(wait=False)
        if self._error:
            raise self._error
        if self.crawl.status != RUNNING:
            log_warnings(self.crawl.state.warnings)
        if self.compiled.plan.on_finish and self.crawl.status == FINISHED:
            await asyncio.to_thread(
                self._transactions.hand_over, self.compiled.plan.on_finish, self.output_folder
            )

    async def _begin(self) -> None:
        sizes, visited = await self._store(
            self._transactions.begin, self.compiled.renders and bool(self.access.browsers)
        )
        self._feed(Fed(set(sizes), sum(sizes.values())))
        if self.mode == "resume":
            self.progress.queued += seeds_to_come(self.crawl.state)
        self._new_pages = self._transactions.new_pages_allowed(visited)

    async def _carry_out(self) -> None:
        await self._begin()
        self._pool.join(self)
        try:
            await self._work()
        except asyncio.CancelledError:
            self.stop()
            raise
        except PagesetError as error:
            self._error = error
            self.stop()
        finally:
            await asyncio.shield(self._finish())

    async def _finish(self) -> None:
        await self._leave_pool()
        blocked = bool(self._queues.closed)
        try:
            await self._commit()
            await self._store(
                self._transactions.end,
                self._stop_status or (BLOCKED if blocked else FINISHED),
                list(self._queues.closed),
            )
        except PagesetError as error:
            self._error = self._error or error

    async def _work(self) -> None:
        while not self._stop_status:
            self._feed(await self._commit())
            await self._top_up_seeds()
            progressed = await self._refill()
            if self._queues.idle and not self._backlog and not self._has_seeds_left():
                if not await self._settle_links():
                    return
            elif not (progressed and self._queues.wants()) and not self._queues.idle:
                await self._gather_records()

    def _feed(self, fed: Fed) -> None:
        self._queues.fed(fed.queues)
        self.progress.queued += fed.sets

    def _has_seeds_left(self) -> bool:
        wanted = self.mode == "resume" and self._new_pages != 0 and not self._queues.closed
        return wanted and bool(self.crawl.state.patterns)

    async def _top_up_seeds(self) -> None:
        if self._has_seeds_left():
            to_come = seeds_to_come(self.crawl.state)
            if self._queues.idle or self.progress.queued - to_come < SEEDS_AT_A_TIME // 2:
                self._feed(await self._store(self._transactions.more_seeds))
                self.progress.queued -= to_come - seeds_to_come(self.crawl.state)

    async def _settle_links(self) -> bool:
        if self._queues.closed:
            return False
        fed = await self._store(self._transactions.settle_links)
        self._share_choices()
        self._feed(fed)
        self.progress.items, self.progress.expected = self.crawl.state.items, self.crawl.state.expected
        return bool(fed.queues)

    async def _refill(self) -> bool:
        wants, budget = self._queues.wants(), self._new_pages
        shallowest = self._queues.shallowest() if budget else None
        taken = await self._store(self._transactions.take, wants, budget, shallowest) if wants else []
        refunded = self._new_pages != budget
        for queue, assignments, drained in taken:
            self._queues.stock(queue, assignments, drained=drained and not refunded)
            if self._new_pages is not None:
                self._over_budget.add(queue)
                self._new_pages -= sum(assignment.status == QUEUED for assignment in assignments)
        self._pool.freed()
        return refunded or any(assignments or drained for _, assignments, drained in taken)

    def _is_hungry(self) -> bool:
        return not self._queues.well_stocked

    def _has_more(self, queue: str) -> bool:
        return self._queues.has_more(queue)

    def _finished(self, assignment: Assignment, result: SetResult | None) -> None:
        never_visited = result is None or result.status == SKIPPED
        if self._new_pages is not None and assignment.status == QUEUED and never_visited:
            self._new_pages += 1
            self._queues.fed(self._over_budget)
        super()._finished(assignment, result)
