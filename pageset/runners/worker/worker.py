"""Runs the sets that the supervisor hands it, and sends back their records. It never touches the store."""

import asyncio
import itertools
import logging
import pickle
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar, TypeVarTuple

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.cascade.context import CrawlContext
from pageset.cascade.run import run_set
from pageset.cascade.runner_port import Compute
from pageset.cascade.session import SetupFailed
from pageset.fetch.pacer import Lane
from pageset.fetch.slots import Slots
from pageset.model.access import Access
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import JobError, PagesetError
from pageset.model.layout import Decision, Layout, Question
from pageset.model.records import Assignment, Record, failure
from pageset.runners.loading import load_detectors
from pageset.runners.messages import Remote, ToSupervisor
from pageset.runners.worker.watchdog import ProcessWatchdog

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_FLUSH_SECONDS = 0.1
_log = logging.getLogger("pageset")


class _Crawl:
    """One crawl within this worker, and the port that its sets use."""

    context: CrawlContext

    def __init__(self, worker: "Worker", crawl_id: str) -> None:
        self._worker, self._supervisor = worker, worker.supervisor
        self._crawl_id = crawl_id
        self._records: list[Record] = []
        self._timer: asyncio.TimerHandle | None = None
        self.tasks: dict[str, asyncio.Task[None]] = {}

    def record(self, record: Record) -> None:
        self._records.append(record)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._records or self.context.fetcher.requests_sent:
            records, self._records, self._timer = self._records, [], None
            sent, self.context.fetcher.requests_sent = self.context.fetcher.requests_sent, 0
            self._supervisor.records(self._crawl_id, records, sent)

    async def once(self, key: str, compute: Compute[T], *, stored: bool = False) -> T:
        # Pickled apart from its message, so that the supervisor need not import the value's class.
        pickled: bytes | None = await self._worker.ask(self._supervisor.want, self._crawl_id, key, stored)
        if pickled is not None:
            return pickle.loads(pickled)  # type: ignore[no-any-return]
        value, seconds = await compute()
        self.flush()
        self._supervisor.publish(self._crawl_id, key, pickle.dumps(value), seconds)
        return value

    async def name_interface(self, candidates: Sequence[str]) -> str:
        return str(await self._worker.ask(self._supervisor.name_interface, self._crawl_id, candidates))

    async def ask_layout(self, question: Question) -> tuple[Layout, Decision]:
        return await self._worker.ask(self._supervisor.ask_layout, self._crawl_id, question)  # type: ignore[no-any-return]

    async def load_samples(self, set_ids: Sequence[str]) -> list[Assignment]:
        return await self._worker.ask(self._supervisor.load_samples, self._crawl_id, set_ids)  # type: ignore[no-any-return]


class Worker:
    def __init__(self, supervisor: Remote, load: Callable[[CrawlRecord, Access], CompiledCrawl]) -> None:
        self.supervisor: ToSupervisor = supervisor
        self._send_now = supervisor.flush
        self.watchdog: ProcessWatchdog | None = None
        self._load = load
        self._slots = Slots(supervisor)
        self._crawls: dict[str, _Crawl] = {}
        self._tickets = itertools.count()
        self._questions: dict[int, asyncio.Future[Any]] = {}
        self._chores: set[asyncio.Task[None]] = set()

    def ask(self, question: Callable[[int, *Arguments], None], *arguments: *Arguments) -> asyncio.Future[Any]:
        ticket = next(self._tickets)
        answer = self._questions[ticket] = asyncio.get_running_loop().create_future()
        question(ticket, *arguments)
        return answer

    def announce(self, step: str | None) -> None:
        for crawl in self._crawls.values():
            crawl.flush()
        self.supervisor.stepping(step)
        self._send_now()

    def _chore(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task

    async def report_load(self) -> None:
        while True:
            began, used = time.monotonic(), time.process_time()
            await asyncio.sleep(0.5)
            # Requests that are being retried leave no record yet, but count.
            for crawl in self._crawls.values():
                crawl.flush()
            self.supervisor.loaded((time.process_time() - used) / (time.monotonic() - began))

    # The supervisor calls the rest.

    def open_crawl(self, record: CrawlRecord, access: Access, offline: bool) -> None:
        if self.watchdog:
            self.watchdog.watch(None)
        crawl = _Crawl(self, record.crawl_id)
        try:
            compiled = self._load(record, access)
            detectors = load_detectors(compiled, access, offline=offline)
            crawl.context = CrawlContext(
                record,
                compiled,
                access,
                crawl,
                self._slots,
                detectors,
                offline=offline,
                watchdog=self.watchdog,
            )
            self._crawls[record.crawl_id] = crawl
        except Exception as error:
            self.supervisor.cannot_run(
                record.crawl_id, str(error) if isinstance(error, PagesetError) else repr(error)
            )
        self.supervisor.opened()
        self._send_now()
        if self.watchdog and self._crawls:
            self.watchdog.watch(max(each.context.options.handler_timeout for each in self._crawls.values()))

    def run_set(self, crawl_id: str, assignment: Assignment) -> None:
        if crawl := self._crawls.get(crawl_id):
            crawl.tasks[assignment.set_id] = self._chore(self._run(crawl, assignment))

    async def _run(self, crawl: _Crawl, assignment: Assignment) -> None:
        try:
            result, cascade = await run_set(crawl.context, assignment)
            if cascade:
                cascade.release()
        except SetupFailed as error:
            self.supervisor.cannot_run(crawl.context.crawl_id, str(error))
            return
        except Exception as error:
            _log.exception("pageset itself failed on %s", assignment.url)
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            result = failure(assignment, JobError("internal_error", crawl.context.secrets.mask(repr(error))))
        finally:
            crawl.tasks.pop(assignment.set_id, None)
        if result:
            crawl.record(result)
        crawl.flush()

    def drop_set(self, crawl_id: str, set_id: str) -> None:
        if (crawl := self._crawls.get(crawl_id)) and set_id in crawl.tasks:
            crawl.tasks[set_id].cancel()

    def take_choices(
        self, crawl_id: str, follow: dict[str, str], items: list[str], listings: list[str]
    ) -> None:
        if crawl := self._crawls.get(crawl_id):
            crawl.context.take_choices(follow, items, listings)

    def close_crawl(self, crawl_id: str) -> None:
        self._chore(self._close(crawl_id))

    async def _close(self, crawl_id: str) -> None:
        if crawl := self._crawls.pop(crawl_id, None):
            tasks = list(crawl.tasks.values())
            for task in tasks:
                task.cancel()
            if tasks:
                await asyncio.wait(tasks, timeout=1)
            crawl.flush()
            await crawl.context.close()
        self.supervisor.closed(crawl_id)

    def answer(self, ticket: int, value: Any) -> None:
        question = self._questions.pop(ticket)
        if not question.done():
            question.set_result(value)

    def granted(self, lane: Lane, lease: float) -> None:
        self._slots.granted(lane, lease)

    def revoked(self, host: str) -> None:
        self._slots.revoked(host)
