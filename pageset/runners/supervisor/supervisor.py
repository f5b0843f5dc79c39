"""What every run does between its workers and the store, wherever its sets come from."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import tenacity

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.crawl import INTERRUPTED, CrawlRecord
from pageset.model.errors import JobError, PagesetError
from pageset.model.layout import Decision, Layout, Question
from pageset.model.records import Assignment, JobRecord, Record, SetResult, ends_set, failure, finding_in
from pageset.model.waiting import wait_at_most
from pageset.runners.supervisor.breaker import Breaker
from pageset.runners.supervisor.concluding import trap_warnings
from pageset.runners.supervisor.pool import Pool
from pageset.runners.supervisor.progress import Progress
from pageset.runners.supervisor.queues import Queues
from pageset.runners.supervisor.registry import Registry
from pageset.runners.supervisor.transactions import Fed, Transactions
from pageset.runners.supervisor.worker_handle import WorkerHandle
from pageset.store.database import Unavailable

T = TypeVar("T")

_COMMIT_SECONDS = 0.2
_OUTAGE_SECONDS = 120
_LAYOUT_POLL_SECONDS = 0.5
# No further set starts while this many records wait for the store.
_LONGEST_BACKLOG = 20_000


class Supervisor:
    def __init__(
        self,
        pool: Pool,
        transactions: Transactions,
        crawl: CrawlRecord,
        compiled: CompiledCrawl,
        access: Access,
    ) -> None:
        self.crawl, self.compiled, self.access, self.mode = crawl, compiled, access, transactions.mode
        self.offline = transactions.mode == "reparse"
        self.progress = Progress()
        self.registry = Registry(lambda key: self._store(self._transactions.resource, key))
        self.sets_at_once = compiled.sets_at_once()
        self._pool = pool
        self._transactions = transactions
        self._thread = ThreadPoolExecutor(1, "pageset store")
        ranked = len({kind.priority for kind in compiled.plan.kinds}) > 1
        self._queues = Queues(self.sets_at_once, exact_order=ranked)
        self._breaker = Breaker(self.sets_at_once, crawl.state.times_blocked)
        self._backlog: list[Record] = []
        self._done: list[Assignment] = []
        self._requeued: list[str] = []
        self._orphans: list[Assignment] = []
        #: Sets that stopped without a result.
        self._broken_off: list[str] = []
        self._told = (
            len(crawl.state.follow_choices),
            len(crawl.state.page_shapes),
            len(crawl.state.listing_shapes),
        )
        self._news = asyncio.Event()
        self._hungry = asyncio.Event()
        #: Set, and replaced, whenever what a sample showed has been committed.
        self._findings = asyncio.Event()
        self._chores: set[asyncio.Task[None]] = set()
        self._stop_status: str | None = None
        self._error: PagesetError | None = None
        #: Called with the ids of finished sets once they are committed.
        self.on_commit: Callable[[list[str]], None] | None = None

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

    async def _gather_records(self) -> None:
        """Wait for a group commit to fill, unless the workers would run dry meanwhile."""
        await self._news.wait()
        await wait_at_most(_COMMIT_SECONDS, self._hungry)

    async def _commit(self, *, always: bool = False) -> Fed:
        self._news.clear()
        self._hungry.clear()
        records, done, requeued, orphans = self._backlog, self._done, self._requeued, self._orphans
        self._backlog, self._done, self._requeued, self._orphans = [], [], [], []
        fed = Fed()
        if records or requeued or always:
            known = len(self.crawl.state.traps)
            fed = await self._store(self._transactions.commit, records, requeued)
            for trap in trap_warnings(self.crawl.state)[known:]:
                self.progress.notice(f"Warning: {trap['message']}; {trap['advice']}")
            self._share_choices()
        if broken_off := self._broken_off:
            self._broken_off = []
            await self._store(self._transactions.end_leases, broken_off)
        if any(map(finding_in, records)):
            self._findings.set()
            self._findings = asyncio.Event()
        for assignment in done:
            self._queues.committed(assignment)
        if done and self.on_commit:
            self.on_commit([assignment.set_id for assignment in done])
        if orphans and not self._stop_status:
            await self._store(self._transactions.reload, orphans)
            for assignment in orphans:
                if assignment.queue not in self._queues.closed:
                    self._pool.examine(self, assignment)
        return fed

    def _share_choices(self) -> None:
        """Tell the workers what --follow similar has chosen since they last heard."""
        state = self.crawl.state
        known: tuple[list[Any], ...] = (
            list(state.follow_choices.items()),
            state.page_shapes,
            state.listing_shapes,
        )
        choices, items, listings = (each[told:] for each, told in zip(known, self._told, strict=True))
        if choices or items or listings:
            for worker in self._pool.workers_of(self):
                worker.take_choices(self.crawl.crawl_id, dict(choices), items, listings)
            self._told = (len(known[0]), len(known[1]), len(known[2]))

    def _is_hungry(self) -> bool:
        raise NotImplementedError

    def _has_more(self, queue: str) -> bool:
        """Whether leaving a host that refuses everything would spare any sets."""
        raise NotImplementedError

    # The pool and its handles call the rest.

    def next_set(self) -> Assignment | None:
        return None if self._stop_status or len(self._backlog) > _LONGEST_BACKLOG else self._queues.next()

    def receive(self, handle: WorkerHandle, records: Sequence[Record], requests_sent: int) -> None:
        self.progress.requests += requests_sent
        freed = False
        for record in records:
            self._backlog.append(record)
            if isinstance(record, JobRecord):
                held = handle.sets.get(record.set_id)
                self.progress.job(record, held and held[1])
            elif set_id := ends_set(record):
                if held := handle.sets.pop(set_id, None):
                    self._finished(held[1], record if isinstance(record, SetResult) else None)
                    freed = True
                elif isinstance(record, SetResult):
                    # It was dropped, and is to stay queued.
                    self._backlog.pop()
        if freed:
            self._pool.freed()
        self._news.set()
        if self._is_hungry() or any(map(finding_in, records)):
            self._hungry.set()

    def _finished(self, assignment: Assignment, result: SetResult | None) -> None:
        queue = assignment.queue
        self._queues.finished(assignment)
        self._done.append(assignment)
        self.progress.queued -= 1
        if result is None:
            return
        self.progress.finished(result, assignment)
        if self._breaker.trips(assignment, result) and self._has_more(queue) and not self.offline:
            self._requeued += self._breaker.take_back(queue)
            for set_id in self._queues.close(queue):
                self._pool.drop(self, set_id)
                self._broken_off.append(set_id)
            host, streak = queue.partition(" ")[0], self._breaker.limit
            self.progress.notice(f"{host} refused {streak} sets in a row ({result.refusal}); leaving it")

    def replay_later(self, assignment: Assignment) -> None:
        """Its worker died. It runs again once what that worker sent is committed."""
        self._orphans.append(assignment)
        self._broken_off.append(assignment.set_id)
        self._news.set()

    def give_up_on(self, assignment: Assignment) -> None:
        result = failure(assignment, JobError("worker_died", "this set ended its worker process three times"))
        self._backlog.append(result)
        self._finished(assignment, result)
        self._news.set()

    def answer(
        self, find: "Callable[[Supervisor], Awaitable[object]]", reply: Callable[[object], None]
    ) -> None:
        """Look something up for a worker, while the run goes on."""

        async def look_up() -> None:
            try:
                reply(await find(self))
            except PagesetError as error:
                # The store is at fault and not the crawl, which a fleet's worker therefore does not decline.
                self._error = self._error or error
                self.stop()

        task = asyncio.create_task(look_up())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def name_interface(self, candidates: Sequence[str]) -> str:
        return await self._store(self._transactions.name_interface, candidates)

    async def ask_layout(self, question: Question, asker: WorkerHandle) -> tuple[Layout, Decision] | None:
        """Waits while other sets sample the layout. A set that has stopped meanwhile must win no lease."""
        while question.set_id in asker.sets and not asker.has_ended:
            findings = self._findings
            layout, role = await self._store(self._transactions.ask_layout, question)
            if role != "wait":
                return layout, role
            question = question._replace(pages=0)
            # In a fleet, the sample may be another machine's.
            await wait_at_most(_LAYOUT_POLL_SECONDS, findings)
        return None

    async def load_samples(self, set_ids: Sequence[str]) -> list[Assignment]:
        return await self._store(self._transactions.load_samples, set_ids)

    async def _leave_pool(self) -> None:
        await self._pool.leave(self)
        for chore in self._chores:
            chore.cancel()
