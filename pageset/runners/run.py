"""One run of one crawl: it hands sets to the workers and commits what they send back."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import tenacity

from pageset.cascade.blueprint import Blueprint
from pageset.model.access import Access
from pageset.model.crawl import BLOCKED, FINISHED, INTERRUPTED, CrawlRecord
from pageset.model.errors import JobError, PagesetError
from pageset.model.page_set import QUEUED, SKIPPED
from pageset.model.records import Assignment, JobRecord, Record, Redirect, SetResult, failure
from pageset.runners.breaker import Breaker
from pageset.runners.ledger import Fed, Ledger, Mode
from pageset.runners.pool import Pool
from pageset.runners.progress import Progress
from pageset.runners.queues import Queues
from pageset.runners.registry import Registry
from pageset.runners.seeding import SEEDS_AT_A_TIME, Seeding, seeds_to_come
from pageset.runners.station import Station
from pageset.store.database import Database, Unavailable

T = TypeVar("T")

_COMMIT_SECONDS = 0.2
_OUTAGE_SECONDS = 120
# No further set starts while this many records wait for the store.
_LONGEST_BACKLOG = 20_000


class CrawlRun:
    def __init__(
        self,
        pool: Pool,
        database: Database,
        crawl: CrawlRecord,
        blueprint: Blueprint,
        access: Access,
        mode: Mode = "resume",
    ) -> None:
        self.crawl, self.blueprint, self.access, self.mode = crawl, blueprint, access, mode
        self.offline = mode == "reparse"
        self.progress = Progress()
        self.registry = Registry(lambda key: self._store(self._ledger.resource, key))
        self._pool = pool
        self._ledger = Ledger(database, crawl, Seeding(blueprint, access), mode)
        self._thread = ThreadPoolExecutor(1, "pageset store")
        widest = max(
            [crawl.options.concurrency, *(rule.concurrency or 0 for rule in blueprint.plan.hosts().values())]
        )
        # A few more sets than requests, so that a host's slots stay in use while sets are handled.
        self.sets_at_once = max(widest + max(8, widest // 8), blueprint.batch_size * min(widest + 1, 8))
        ranked = len({kind.priority for kind in blueprint.plan.kinds}) > 1
        self._queues = Queues(self.sets_at_once, exact_order=ranked)
        self._breaker = Breaker(self.sets_at_once, crawl.state.times_blocked)
        self._backlog: list[Record] = []
        self._done: list[Assignment] = []
        self._requeued: list[str] = []
        self._orphans: list[Assignment] = []
        #: How many more unvisited pages may be taken, and the queues that wait for one to be refunded.
        self._new_pages: int | None = None
        self._over_budget: set[str] = set()
        self._news = asyncio.Event()
        self._hungry = asyncio.Event()
        self._chores: set[asyncio.Task[None]] = set()
        self._stop_status: str | None = None
        self._error: PagesetError | None = None
        #: Where a YiSpider task's files go.
        self.output_folder = Path()
        #: Called with the ids of finished sets once they are committed.
        self.on_commit: Callable[[list[str]], None] | None = None

    def fill_outbox(self) -> None:
        """Have each set that this run finishes wait in the store's outbox until it is published."""
        self._ledger.fills_outbox = True

    def stop(self, status: str = INTERRUPTED) -> None:
        """End the run within seconds, with all finished work stored."""
        self._stop_status = self._stop_status or status
        self._news.set()
        self._hungry.set()

    def abort(self, message: str) -> None:
        self._error = self._error or PagesetError(message)
        self.stop()

    async def _store(self, method: Callable[..., T], *arguments: Any) -> T:
        loop = asyncio.get_running_loop()

        def wait_on(state: tenacity.RetryCallState) -> None:
            if state.attempt_number == 1 and state.outcome:
                self.progress.notice(f"{state.outcome.exception()}; waiting up to {_OUTAGE_SECONDS} s for it")

        async for attempt in tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            stop=lambda state: bool(self._stop_status) or (state.seconds_since_start or 0) > _OUTAGE_SECONDS,
            wait=tenacity.wait_fixed(0.5),
            before_sleep=wait_on,
            reraise=True,
        ):
            with attempt:
                result = await loop.run_in_executor(self._thread, method, *arguments)
        return result

    async def run(self) -> None:
        """Returns when the crawl is finished, stopped or blocked; `crawl.status` says which."""
        try:
            sizes, visited = await self._store(self._ledger.begin)
            limit = self.crawl.options.max_pages
            self._new_pages = 0 if self.offline else None if limit is None else max(limit - visited, 0)
            self._feed(Fed(set(sizes), sum(sizes.values())))
            if self.mode == "resume":
                self.progress.queued += seeds_to_come(self.crawl.state)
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
        finally:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._ledger.release)
            self._thread.shutdown(wait=False)
        if self._error:
            raise self._error
        if self.blueprint.plan.on_finish and self.crawl.status == FINISHED:
            await asyncio.to_thread(self._ledger.hand_over, self.blueprint.plan.on_finish, self.output_folder)

    async def _finish(self) -> None:
        await self._pool.leave(self)
        blocked = bool(self._queues.closed)
        try:
            await self._commit()
            await self._store(
                self._ledger.end, self._stop_status or (BLOCKED if blocked else FINISHED), blocked
            )
        except PagesetError as error:
            self._error = self._error or error

    async def _work(self) -> None:
        while not self._stop_status:
            self._news.clear()
            self._hungry.clear()
            await self._commit()
            await self._top_up_seeds()
            progressed = await self._refill()
            if self._queues.idle and not self._backlog and not self._has_seeds_left():
                if not await self._settle_links():
                    return
            elif not (progressed and self._queues.wants()) and not self._queues.idle:
                await self._news.wait()
                # Gather a group commit, unless the workers would run dry meanwhile.
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._hungry.wait(), _COMMIT_SECONDS)

    def _feed(self, fed: Fed) -> None:
        self._queues.fed(fed.queues)
        self.progress.queued += fed.sets

    async def _commit(self) -> None:
        records, done, requeued, orphans = self._backlog, self._done, self._requeued, self._orphans
        self._backlog, self._done, self._requeued, self._orphans = [], [], [], []
        if records or requeued:
            before = self.crawl.state
            self._feed(await self._store(self._ledger.commit, records, requeued))
            self._share_choices(before.follow_choices, before.page_shapes)
        for assignment in done:
            self._queues.committed(assignment)
        if done and self.on_commit:
            self.on_commit([assignment.set_id for assignment in done])
        if orphans and not self._stop_status:
            await self._store(self._ledger.reload, orphans)
            for assignment in orphans:
                if assignment.queue not in self._queues.closed:
                    self._pool.examine(self, assignment)

    def _share_choices(self, choices_before: dict[str, str], shapes_before: list[str]) -> None:
        state = self.crawl.state
        if len(state.follow_choices) > len(choices_before) or len(state.page_shapes) > len(shapes_before):
            new = {
                site: choice for site, choice in state.follow_choices.items() if site not in choices_before
            }
            self._pool.tell(self, "learn", new, state.page_shapes[len(shapes_before) :])

    def _has_seeds_left(self) -> bool:
        wanted = self.mode == "resume" and self._new_pages != 0 and not self._queues.closed
        return wanted and bool(self.crawl.state.patterns)

    async def _top_up_seeds(self) -> None:
        if self._has_seeds_left():
            to_come = seeds_to_come(self.crawl.state)
            if self._queues.idle or self.progress.queued - to_come < SEEDS_AT_A_TIME // 2:
                self._feed(await self._store(self._ledger.more_seeds))
                self.progress.queued -= to_come - seeds_to_come(self.crawl.state)

    async def _settle_links(self) -> bool:
        if not self.blueprint.detects or self.crawl.options.follow != "similar" or self._queues.closed:
            return False
        if self.mode == "resume" and self.crawl.state.patterns and self.crawl.options.depth != 1:
            return False
        before = self.crawl.state
        fed = await self._store(self._ledger.settle_links)
        self._share_choices(before.follow_choices, before.page_shapes)
        self._feed(fed)
        return bool(fed.queues)

    async def _refill(self) -> bool:
        wants, budget = self._queues.wants(), self._new_pages
        shallowest = self._queues.shallowest() if budget else None
        taken = await self._store(self._ledger.take, wants, budget, shallowest) if wants else []
        refunded = self._new_pages != budget
        for queue, assignments, drained in taken:
            self._queues.stock(queue, assignments, drained=drained and not refunded)
            if self._new_pages is not None:
                self._over_budget.add(queue)
                self._new_pages -= sum(assignment.status == QUEUED for assignment in assignments)
        self._pool.freed()
        return refunded or any(assignments or drained for _, assignments, drained in taken)

    # The pool and its stations call the rest.

    def next_set(self) -> Assignment | None:
        return None if self._stop_status or len(self._backlog) > _LONGEST_BACKLOG else self._queues.next()

    def receive(self, station: Station, records: Sequence[Record], requests_sent: int) -> None:
        self.progress.requests += requests_sent
        freed = False
        for record in records:
            self._backlog.append(record)
            if isinstance(record, JobRecord):
                held = station.sets.get(record.set_id)
                self.progress.job(record, held and held[1])
            elif isinstance(record, SetResult) or (isinstance(record, Redirect) and record.page_job):
                if held := station.sets.pop(record.set_id, None):
                    self._finished(held[1], record if isinstance(record, SetResult) else None)
                    freed = True
                elif isinstance(record, SetResult):
                    # It was dropped, and is to stay queued.
                    self._backlog.pop()
        if freed:
            self._pool.freed()
        self._news.set()
        if not self._queues.well_stocked:
            self._hungry.set()

    def _finished(self, assignment: Assignment, result: SetResult | None) -> None:
        self._queues.finished(assignment)
        self._done.append(assignment)
        self.progress.queued -= 1
        if (
            self._new_pages is not None
            and assignment.status == QUEUED
            and (not result or result.status == SKIPPED)
        ):
            self._new_pages += 1
            self._queues.fed(self._over_budget)
        if result is None:
            return
        self.progress.finished(result, assignment)
        if (
            self._breaker.trips(assignment, result)
            and self._queues.has_more(assignment.queue)
            and not self.offline
        ):
            self._requeued += self._breaker.take_back(assignment.queue)
            for set_id in self._queues.close(assignment.queue):
                self._pool.drop(self, set_id)
            host = assignment.queue.partition(" ")[0]
            self.progress.notice(
                f"{host} refused {self._breaker.limit} sets in a row ({result.refusal}); leaving it"
            )

    def replay_later(self, assignment: Assignment) -> None:
        """Its worker died. It runs again once what that worker sent is committed."""
        self._orphans.append(assignment)
        self._news.set()

    def give_up_on(self, assignment: Assignment) -> None:
        result = failure(assignment, JobError("worker_died", "this set ended its worker process three times"))
        self._backlog.append(result)
        self._finished(assignment, result)
        self._news.set()

    def name_interface(self, candidates: Sequence[str], answer: Callable[[str], None]) -> None:
        async def name() -> None:
            try:
                answer(await self._store(self._ledger.name_interface, candidates))
            except PagesetError as error:
                self.abort(str(error))

        task = asyncio.create_task(name())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
