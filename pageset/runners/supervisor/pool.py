"""The workers of this machine. It replaces those that die, and finds the handler that killed them."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pageset.fetch.pacer import Pacer
from pageset.runners.messages import Remote, ToWorker
from pageset.runners.supervisor.worker_handle import WorkerHandle

if TYPE_CHECKING:
    from pageset.model.records import Assignment
    from pageset.runners.supervisor.supervisor import Supervisor

SETS_PER_WORKER = 256
_MOST_BY_DEFAULT = 8
_BUSY = 0.75
_GROWTH_SECONDS = 2
_CLOSING_SECONDS = 3


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """Use it with `async with`. Workers start at once, so that they import while the caller opens the store."""

    def __init__(
        self,
        workers: int | None = None,
        *,
        expected: int = 1,
        in_process: Callable[[Remote], ToWorker] | None = None,
        pacer: Pacer | None = None,
        preload: Sequence[str] = (),
    ) -> None:
        """With no number of `workers` it starts as many as `expected`, and more when they are short of CPU."""
        self._most = workers or min(_cores(), _MOST_BY_DEFAULT)
        self._first = workers or min(expected, self._most)
        self._in_process = in_process
        self._preload = preload
        self._pacer = pacer or Pacer()
        self._handles: list[WorkerHandle] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._grown_at = time.monotonic()
        self._quarantine: WorkerHandle | None = None
        self._suspects: deque[tuple[Supervisor, Assignment]] = deque()
        self._strikes: set[str] = set()
        self.runs: list[Supervisor] = []

    async def __aenter__(self) -> "Pool":
        if self._in_process:
            self._handles.append(WorkerHandle(self._pacer))
            self._handles[0].serve_in_process(self._in_process)
        else:
            self._handles += [self._spawn() for _ in range(self._first)]
            # Let the processes start before the caller keeps the loop busy.
            await asyncio.sleep(0.001)
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _spawn(self, *, careful: bool = False) -> WorkerHandle:
        handle = WorkerHandle(self._pacer, careful=careful)
        task = asyncio.create_task(self._watch(handle))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return handle

    @property
    def _all(self) -> list[WorkerHandle]:
        return [*self._handles, self._quarantine] if self._quarantine else self._handles

    def join(self, run: "Supervisor") -> None:
        self.runs.append(run)
        # Or each would load the recipe and plugins only when its first set is already waiting.
        for handle in (
            self._handles if len(self.runs) == 1 and run.progress.queued and self._first > 1 else ()
        ):
            handle.open(run)

    async def leave(self, run: "Supervisor") -> None:
        self.runs.remove(run)
        self._suspects = deque(suspect for suspect in self._suspects if suspect[0] is not run)
        await asyncio.gather(*(handle.close(run.crawl.crawl_id, _CLOSING_SECONDS) for handle in self._all))
        self.freed()

    def workers_of(self, run: "Supervisor") -> list[ToWorker]:
        return [handle.worker for handle in self._all if run.crawl.crawl_id in handle.runs]

    def drop(self, run: "Supervisor", set_id: str) -> None:
        self._suspects = deque(suspect for suspect in self._suspects if suspect[1].set_id != set_id)
        for handle in self._all:
            if handle.sets.pop(set_id, None):
                handle.worker.drop_set(run.crawl.crawl_id, set_id)

    def freed(self) -> None:
        """Hand out waiting sets, a turn for each crawl, for as long as there is room."""
        self._examine_next()
        handed = True
        while handed:
            handed = False
            for run in self.runs:
                if (handle := self._handle_for(run)) and (assignment := run.next_set()):
                    handle.assign(run, assignment)
                    handed = True

    def _handle_for(self, run: "Supervisor") -> WorkerHandle | None:
        if not self._handles:
            self._handles.append(self._spawn())
        # Batches fill up only if their calls meet in one process.
        together = run.compiled.batch_size and run.crawl.options.workers is None
        handles = self._handles[:1] if together else self._handles
        if not (together or self._in_process):
            self._grow()
        handle = min(handles, key=lambda handle: len(handle.sets))
        return handle if len(handle.sets) < max(SETS_PER_WORKER, run.sets_at_once) else None

    def _grow(self) -> None:
        if len(self._handles) < self._most and time.monotonic() - self._grown_at > _GROWTH_SECONDS:
            busy = all(handle.load > _BUSY and len(handle.sets) > 1 for handle in self._handles)
            if busy or len(self._handles) < self._first:
                self._grown_at = time.monotonic()
                self._handles.append(self._spawn())

    def examine(self, run: "Supervisor", assignment: "Assignment") -> None:
        """Run a set whose worker died by itself, one step at a time."""
        self._suspects.append((run, assignment))
        self._examine_next()

    def _examine_next(self) -> None:
        if self._suspects and not (self._quarantine and self._quarantine.sets):
            self._quarantine = self._quarantine or self._spawn(careful=True)
            self._quarantine.assign(*self._suspects.popleft())

    async def _watch(self, handle: WorkerHandle) -> None:
        fault = None
        try:
            await handle.serve_process(self._preload)
        except Exception as error:
            fault = repr(error)
        fault = fault or (None if handle.has_opened else "it ended while starting; its error is above")
        handle.account.close()
        if handle is self._quarantine:
            self._quarantine = None
        else:
            self._handles.remove(handle)
        for run in handle.runs.values():
            run.registry.abandon(handle)
            if fault:
                run.abort(f"cannot use a worker process: {fault}")
        for run, assignment in handle.sets.values():
            self._after_death(handle, run, assignment)
        self._examine_next()

    def _after_death(self, handle: WorkerHandle, run: "Supervisor", assignment: "Assignment") -> None:
        if handle.step:
            step, began = handle.step
            # The announcement took a moment to arrive.
            stalled = time.monotonic() - began > run.crawl.options.handler_timeout * 0.8
            assignment.barred[step] = "handler_timeout" if stalled else "handler_crash"
        elif handle.careful and assignment.set_id in self._strikes:
            self._strikes.discard(assignment.set_id)
            run.give_up_on(assignment)
            return
        elif handle.careful:
            self._strikes.add(assignment.set_id)
        run.replay_later(assignment)
