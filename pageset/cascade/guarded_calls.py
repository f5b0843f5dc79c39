"""Runs a handler's code so that whatever it does costs only its own interface."""

import asyncio
import inspect
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import PurePath
from typing import Any, Protocol, TypeVar

from pageset.cascade.plugins import describe
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.received import Received
from pageset.model.records import Assignment

T = TypeVar("T")

DETECTION = "detection"
_MOST_THREADS = 64


class Watchdog(Protocol):
    """Ends a worker process whose handler cannot be stopped in any other way."""

    #: The worker runs one step at a time, and says which, to find the one that stalled another worker.
    careful: bool

    def enter(self, step: str, seconds: float) -> None: ...
    def leave(self) -> None: ...
    def give_up(self) -> None: ...


def _as_job_error(error: BaseException) -> JobError:
    if isinstance(error, JobError):
        return error
    place, cause = describe(error)
    return JobError("handler_error", f"{cause} (at {PurePath(place).name})" if place else cause)


class _Threads:
    """Daemon threads: ThreadPoolExecutor joins its own at exit, so one hung handler would hang the program."""

    def __init__(self) -> None:
        self._work: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._work.put((function, future))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, daemon=True, name="pageset handler").start()
        return future

    def _serve(self) -> None:
        while True:
            self._run(*self._work.get())
            self._idle.release()

    @staticmethod
    def _run(function: Callable[[], T], future: Future[T]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(_as_job_error(error))


_threads = _Threads()


class GuardedCalls:
    def __init__(self, timeout: float, watchdog: Watchdog | None) -> None:
        self._timeout = timeout
        self._watchdog = watchdog
        self._thread_places = asyncio.Semaphore(_MOST_THREADS)

    @property
    def one_at_a_time(self) -> bool:
        return self._watchdog is not None and self._watchdog.careful

    def _timed_out(self, step: str) -> JobError:
        return JobError("handler_timeout", f"{step} ran past {self._timeout:g} s twice (--handler-timeout)")

    def _enter(self, assignment: Assignment, step: str, seconds: float) -> None:
        if assignment.barred and (code := assignment.barred.get(step)):
            crashed = JobError(code, f"{step} ended its worker process twice")
            raise self._timed_out(step) if code == "handler_timeout" else crashed
        if self._watchdog:
            self._watchdog.enter(step, seconds)

    def call(self, assignment: Assignment, step: str, function: Callable[..., T], *arguments: Any) -> T:
        """Run a step, such as "price.follow", on the loop. It raises nothing but JobError."""
        # Detection bounds its own time, which for a large script may be more than a handler's.
        self._enter(assignment, step, self._timeout + (60 if step == DETECTION else 0))
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            raise _as_job_error(error) from None
        finally:
            if self._watchdog:
                self._watchdog.leave()

    async def handle(self, assignment: Assignment, handler: SetHandler, reply: Received) -> Any:
        """A reply's value."""
        step, is_timed = f"{handler.name}.handle", handler.runs != "at once"
        self._enter(assignment, step, self._timeout + is_timed)
        try:
            if not is_timed:
                return await handler.handle(reply)
            for _ in range(1 if self.one_at_a_time else 2):
                finished, value = await (self._on_loop if handler.runs == "loop" else self._in_thread)(
                    handler, reply
                )
                if finished:
                    return value
            raise self._timed_out(step)
        except (Exception, SystemExit) as error:
            raise _as_job_error(error) from None
        finally:
            if self._watchdog:
                self._watchdog.leave()

    async def _on_loop(self, handler: SetHandler, reply: Received) -> tuple[bool, Any]:
        try:
            async with asyncio.timeout(self._timeout) as limit:
                result = handler.handle(reply)
                return True, [row async for row in result] if inspect.isasyncgen(result) else await result
        except TimeoutError:
            if not limit.expired():
                raise
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise JobError("handler_error", "handle() raised CancelledError") from None
        return False, None

    async def _in_thread(self, handler: SetHandler, reply: Received) -> tuple[bool, Any]:
        def run() -> Any:
            result = handler.handle(reply)
            return list(result) if isinstance(result, Iterator) else result

        async with self._thread_places:
            try:
                async with asyncio.timeout(self._timeout):
                    return True, await asyncio.wrap_future(_threads.submit(run))
            except TimeoutError:
                # A thread cannot be stopped; its process can.
                if self._watchdog:
                    self._watchdog.give_up()
                return False, None
