"""The persistence stage: a set's handlers turn its replies into data, side by side."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from pageset.cascade.cascade import PARSES_KEPT, Cascade
from pageset.cascade.interfaces import Interface
from pageset.cascade.running_job import RunningJob
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.jsontext import dumps
from pageset.model.page_set import SUCCEEDED


def _rows(handler: SetHandler, value: Any) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable | None):
        message = f"{handler.name} has many = True, so handle() must give rows, not a {type(value).__name__}"
        raise JobError("handler_error", message)
    return list(value or ())


class Handling:
    def __init__(self, cascade: Cascade) -> None:
        self._cascade = cascade
        self._crawl = cascade.crawl
        self._chain = cascade.chain
        self._page = cascade.page
        #: What is worth telling of an interface that did not fail.
        self.notes: list[tuple[str, RunningJob, JobError]] = []

    async def handle_all(self, interfaces: list[Interface]) -> None:
        waiting = [
            each for each in interfaces if each.jobs and each.handler and each.handler.runs != "at once"
        ]
        if len(waiting) < 2 or self._crawl.guarded.one_at_a_time:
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
        handler, cascade, page = interface.handler, self._cascade, self._page.response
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
                if handler is self._chain.page and job is self._page and cascade.page_data is not None:
                    values.append(cascade.page_data)
                    continue
                chosen = self._reader(handler, job)
                value = await self._crawl.guarded.handle(cascade.assignment, chosen, job.response)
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
                cascade.jobs.fault(job, handler, error)
                cascade.settled.append(job.named[-1])
            else:
                job.fail(error)

    def _reader(self, handler: SetHandler | None, job: RunningJob) -> SetHandler:
        assert job.response
        if handler is None or (handler.is_built_in and not job.response.is_html):
            return (
                job.handler if handler is None and job.handler else self._cascade.router.decoder(job.response)
            )
        return handler
