"""The supervisor's end of one worker: what it holds, and what it says."""

import asyncio
import contextlib
import pickle
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from pageset.fetch.pacer import Account, Lane, Pacer
from pageset.model.waiting import wait_at_most
from pageset.runners.messages import HEADER, Message, Remote, ToWorker, deliver, frame
from pageset.runners.worker.forking import worker_process

if TYPE_CHECKING:
    from pageset.model.layout import Question
    from pageset.model.records import Assignment, Record
    from pageset.runners.supervisor.supervisor import Supervisor


class WorkerHandle:
    def __init__(self, pacer: Pacer, *, careful: bool = False) -> None:
        self.careful = careful
        self.worker: ToWorker = Remote(self._send)
        self.account = Account(pacer, self.worker.granted, self.worker.revoked)

        self.runs: dict[str, Supervisor] = {}
        self.sets: dict[str, tuple[Supervisor, Assignment]] = {}
        self.has_opened = self.has_ended = False
        self.load = 0.0
        #: In a careful worker, the step under way and when it began.
        self.step: tuple[str, float] | None = None
        self._closing: dict[str, asyncio.Event] = {}
        self._writer: asyncio.StreamWriter | None = None
        self._local: ToWorker | None = None
        self._unsent: list[Message] = []

    def _send(self, messages: list[Message]) -> None:
        if self._local:
            deliver(self._local, messages)
        elif self._writer and not self._writer.is_closing():
            self._writer.write(frame(messages))
        else:
            self._unsent += messages

    def serve_in_process(self, make_worker: Callable[[Remote], ToWorker]) -> None:
        self._local = make_worker(Remote(lambda messages: deliver(self, messages)))

    async def serve_process(self, preload: Sequence[str]) -> None:
        """Start the worker process, and relay its messages until it ends."""
        try:
            async with worker_process(preload, careful=self.careful) as (reader, self._writer):
                self._send(self._unsent)
                with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
                    while True:
                        (size,) = HEADER.unpack(await reader.readexactly(HEADER.size))
                        deliver(self, pickle.loads(await reader.readexactly(size)))
        finally:
            self.has_ended = True
            for closing in self._closing.values():
                closing.set()

    def open(self, run: "Supervisor") -> None:
        if run.crawl.crawl_id not in self.runs:
            self.runs[run.crawl.crawl_id] = run
            self.worker.open_crawl(run.crawl, run.access, run.offline)

    def assign(self, run: "Supervisor", assignment: "Assignment") -> None:
        self.open(run)
        self.sets[assignment.set_id] = (run, assignment)
        self.worker.run_set(run.crawl.crawl_id, assignment)

    async def close(self, crawl_id: str, seconds: float) -> None:
        """Have the worker stop a crawl's sets and send what it has."""
        if crawl_id in self.runs and (self.has_opened or self._local):
            closing = self._closing[crawl_id] = asyncio.Event()
            self.worker.close_crawl(crawl_id)
            await wait_at_most(seconds, closing)
            del self._closing[crawl_id]
        elif crawl_id in self.runs:
            self.worker.close_crawl(crawl_id)
        self.runs.pop(crawl_id, None)
        self.sets = {set_id: held for set_id, held in self.sets.items() if held[0].crawl.crawl_id != crawl_id}

    # The worker calls the rest.

    def opened(self) -> None:
        self.has_opened = True

    def ask(self, lane: Lane, count: int) -> None:
        self.account.ask(lane, count)
        for run in self.runs.values() if lane.interval >= 1 and len(self.runs) == 1 else ():
            if not (run.crawl.options.rate or run.crawl.options.recipe_text):
                run.progress.delayed(lane.host, lane.interval)

    def give_back(self, lane: Lane, successes: int, waits: Sequence[float]) -> None:
        self.account.give_back(lane, successes, waits)

    def throttle(self, lane: Lane, pause: float, slowest: float, age: float) -> None:
        self.account.throttle(lane, pause, slowest, age)
        for run in {run for run, _ in self.sets.values()} if len(self.runs) == 1 else ():
            run.progress.throttled(lane.host, pause)

    def loaded(self, share_of_a_core: float) -> None:
        self.load = share_of_a_core

    def stepping(self, step: str | None) -> None:
        self.step = (step, time.monotonic()) if step else None

    def closed(self, crawl_id: str) -> None:
        if crawl_id in self._closing:
            self._closing[crawl_id].set()

    def records(self, crawl_id: str, records: "list[Record]", requests_sent: int) -> None:
        if run := self.runs.get(crawl_id):
            run.receive(self, records, requests_sent)

    def cannot_run(self, crawl_id: str, message: str) -> None:
        if run := self.runs.get(crawl_id):
            run.abort(message)

    def want(self, ticket: int, crawl_id: str, key: str, stored: bool) -> None:
        if run := self.runs.get(crawl_id):
            run.registry.want(key, self, lambda value: self.worker.answer(ticket, value), stored=stored)

    def publish(self, crawl_id: str, key: str, value: bytes, seconds: float) -> None:
        if run := self.runs.get(crawl_id):
            run.registry.publish(key, value, seconds)

    def name_interface(self, ticket: int, crawl_id: str, candidates: Sequence[str]) -> None:
        self._answer(ticket, crawl_id, lambda run: run.name_interface(candidates))

    def ask_layout(self, ticket: int, crawl_id: str, question: "Question") -> None:
        self._answer(ticket, crawl_id, lambda run: run.ask_layout(question, self))

    def load_samples(self, ticket: int, crawl_id: str, set_ids: Sequence[str]) -> None:
        self._answer(ticket, crawl_id, lambda run: run.load_samples(set_ids))

    def _answer(self, ticket: int, crawl_id: str, find: "Callable[[Supervisor], Awaitable[object]]") -> None:
        if run := self.runs.get(crawl_id):
            run.answer(find, lambda value: self.worker.answer(ticket, value))
