"""The persistence stage: a set's handlers turn its replies into data, side by side."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from pageset.cascade.chain import Chain
from pageset.cascade.guarded_calls import GuardedCalls
from pageset.cascade.interfaces import Interface
from pageset.cascade.jobs import PARSES_KEPT, SetJobs
from pageset.cascade.running_job import RunningJob
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.jsontext import dumps
from pageset.model.page_set import SUCCEEDED
from pageset.model.records import Assignment


def _rows(handler: SetHandler, value: Any) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable | None):
        message = f"{handler.name} has many = True, so handle() must give rows, not a {type(value).__name__}"
        raise JobError("handler_error", message)
    return list(value or ())


class Handling:
    """After `await handling.handle_all(interfaces)`, each interface has its value, or a failed job."""

    def __init__(self, guarded: GuardedCalls, assignment: Assignment, chain: Chain, jobs: SetJobs) -> None:
        self._guarded, self._assignment, self._chain = guarded, assignment, chain
        self._jobs, self._page = jobs, jobs.page
        #: What is worth telling of an interface that did not fail.
        self.notes: list[tuple[str, RunningJob, JobError]] = []

    async def handle_all(self, interfaces: list[Interface]) -> None:
        waiting = [
            each for each in interfaces if each.jobs and each.handler and each.handler.runs != "at once"
        ]
        if len(waiting) < 2 or self._guarded.one_at_a_time:
            waiting = []
        async with asyncio.TaskGroup() as tasks:
            for interface in waiting:
                tasks.create_task(self._handle(interface))
            for interface in interfaces:
                if interface not in waiting:
                    await self._handle(interface)

    async def _handle(self, interface: Interface) -> None:
        is_list = interface.handler.many if interface.handler else True
        if not interface.failed:
            if interface.jobs or interface.handler:
                await self._read(interface)
        elif is_list and any(job.status == SUCCEEDED for job in interface.jobs):
            rest = Interface(interface.name, interface.handler, interface.jobs)
            await self._read(rest, is_rest=True)
            interface.partial = rest.json if rest.value else None

    async def _read(self, interface: Interface, *, is_rest: bool = False) -> None:
        """`is_rest` says that the interface has failed already, so that a further error changes nothing."""
        handler, page = interface.handler, self._page.response
        assert page
        replies = [job for job in interface.jobs if job.status == SUCCEEDED and job.response]
        if handler and not handler.many and handler.runs != "at once" and len(replies) > 1:
            message = f"only the first of {len(replies)} replies is used; many = True joins them all"
            self.notes.append((interface.name, replies[1], JobError("several_replies", message)))
            del replies[1:]
        values, job = [], self._page
        try:
            for job in replies:
                assert job.response
                if handler is self._chain.page and job.page_data is not None:
                    values.append(job.page_data)
                    continue
                chosen = self._reader(handler, job)
                value = await self._guarded.handle(self._assignment, chosen, job.response)
                values.append(_rows(chosen, value) if chosen.many else value)
                if len(replies) > PARSES_KEPT and job is not self._page:
                    job.response.forget()
            interface.value = handler.combine(page, values) if handler else values
            try:
                interface.json = dumps(interface.value)
            except (TypeError, ValueError, RecursionError) as error:
                raise JobError("handler_error", f"its value is not JSON: {error}") from None
        except JobError as error:
            interface.value = None
            if is_rest:
                return
            if job is self._page:
                # The page itself is good, and other handlers are using it.
                self._jobs.fault(job, handler, error)
            else:
                job.fail(error)

    def _reader(self, handler: SetHandler | None, job: RunningJob) -> SetHandler:
        assert job.response
        if handler is None or (handler.is_built_in and not job.response.is_html):
            return job.handler if handler is None and job.handler else self._chain.decoder(job.response)
        return handler
