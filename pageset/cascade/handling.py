"""The persistence stage: a set's handlers turn its replies into data, side by side, and its status is settled."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pageset.cascade.cascade import PARSES_KEPT, Cascade
from pageset.cascade.chain import overrides
from pageset.cascade.lists import judge_lists
from pageset.cascade.receiving import is_html
from pageset.cascade.running_job import RunningJob, never_existed
from pageset.cascade.signs import signs_of
from pageset.model import codes
from pageset.model.clock import timestamp
from pageset.model.errors import JobError
from pageset.model.handler import Handler
from pageset.model.job import PAGE
from pageset.model.jsontext import dumps, storable
from pageset.model.page_set import COMPLETE, FAILED, GONE, PARTIAL, SKIPPED, SUCCEEDED
from pageset.model.plan import SetHandler
from pageset.model.records import SetResult


@dataclass(slots=True)
class _Interface:
    name: str
    #: None where the built-in decoders serve.
    handler: Handler | None
    works: list[RunningJob] = field(default_factory=list)
    value: Any = None
    json: str = "null"
    #: As JSON, the rows that came of a list that failed.
    partial: str | None = None

    @property
    def failed(self) -> bool:
        lacking = [
            work for work in self.works if _lacks(work) and work.error and work.error.code not in codes.CUTS
        ]
        if any(work.status == SUCCEEDED for work in self.works):
            # Such as a next page that was only inferred and is not there.
            return not all(map(never_existed, lacking))
        return bool(lacking)


def _lacks(work: RunningJob) -> bool:
    return (work.status == FAILED and not work.aside) or work.missing


def _rows(handler: Handler, value: Any) -> list[Any]:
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
        self._notes: list[dict[str, str]] = []

    async def result(self) -> SetResult:
        cascade, page = self._cascade, self._page
        met = [work.error.code for work in cascade.works if work.error]
        fetched = page.status == SUCCEEDED
        gone = "gone" in met or (page.error is not None and page.error.code in codes.GONE)
        if fetched and not gone:
            self._note_short_lists()
        interfaces = self._interfaces() if fetched and not gone else []
        await self._handle_all(interfaces)
        files = None
        if self._crawl.options.files:
            from pageset.cascade.files import save_files

            files = self._crawl.secrets.mask_data(dumps(await save_files(cascade) if interfaces else []))
        if gone:
            status = GONE
        elif fetched:
            status = PARTIAL if any(map(self._spoils_the_set, cascade.works)) else COMPLETE
        elif page.status != FAILED or (met == ["robots"] and cascade.assignment.parent_job_id):
            status = page.status = SKIPPED
        else:
            status = FAILED
        for work in cascade.works:
            cascade.jobs.store(work)
        return self._record(status, interfaces)._replace(files=files)

    def _note_short_lists(self) -> None:
        cascade = self._cascade
        for work, error in list(judge_lists(cascade.works, self._chain, cascade.page_data)):
            owner = work.maker or (None if self._chain.is_built_in(work.handler) else work.handler)
            job = work.job
            note = cascade.jobs.note(work, job.interface, job.url, error, handler=owner, method=job.method)
            if not note.missing:
                note.missing = True
                cascade.works.append(note)

    def _interfaces(self) -> list[_Interface]:
        chain, page = self._chain, self._page
        found = {PAGE: _Interface(PAGE, chain.page)}
        found |= {handler.name: _Interface(handler.name, handler) for handler in chain.named}
        for work in self._cascade.works:
            # A note on a link, a script or a call that detection left is no interface.
            if (work.outcome.attempts or work.outcome.error or work.maker or work is page) and not work.aside:
                name = work.job.interface
                found.setdefault(name, _Interface(name, None)).works.append(work)
        if page.handler:
            found[page.handler.name].works.insert(0, page)
        return [each for each in found.values() if each.works or self._fill_unasked(each, found)]

    @staticmethod
    def _fill_unasked(interface: _Interface, all_: Mapping[str, _Interface]) -> bool:
        """Whether an interface that got no call has a value: null if what it waits for failed, else no rows."""
        handler = interface.handler
        if isinstance(handler, SetHandler):
            return True
        if handler is None or not overrides(handler, "discover"):
            return False
        before, seen = all_.get(handler.after), {interface.name}
        while before and not before.works and before.handler and before.name not in seen:
            seen.add(before.name)
            before = all_.get(before.handler.after)
        if before and before.failed:
            interface.handler = None
            return True
        return handler.many and before is not None and bool(before.works)

    async def _handle_all(self, interfaces: list[_Interface]) -> None:
        waiting = [each for each in interfaces if each.works and not self._is_own(each.handler)]
        if len(waiting) < 2 or self._crawl.guarded.one_at_a_time:
            waiting = []
        async with asyncio.TaskGroup() as tasks:
            for interface in waiting:
                tasks.create_task(self._handle(interface))
            for interface in interfaces:
                if interface not in waiting:
                    await self._handle(interface)

    def _is_own(self, handler: Handler | None) -> bool:
        """Built-in and recipe handlers never wait, so a task for each would gain nothing."""
        return handler is None or isinstance(handler, SetHandler) or handler is self._chain.page

    async def _handle(self, interface: _Interface) -> None:
        is_list = interface.handler.many if interface.handler else True
        if not interface.failed:
            if interface.works or interface.handler:
                await self._read(interface)
        elif is_list and any(work.status == SUCCEEDED for work in interface.works):
            rest = _Interface(interface.name, interface.handler, interface.works)
            await self._read(rest, is_rest=True)
            interface.partial = rest.json if rest.value else None

    async def _read(self, interface: _Interface, *, is_rest: bool = False) -> None:
        """`is_rest` says that the interface has failed already, so that a further error changes nothing."""
        handler, cascade, page = interface.handler, self._cascade, self._page.response
        assert page
        replies = [work for work in interface.works if work.status == SUCCEEDED and work.response]
        if handler and not handler.many and not self._is_own(handler) and len(replies) > 1:
            message = f"only the first of {len(replies)} replies is used; many = True joins them all"
            self._notes.append(self._error(interface.name, replies[1], JobError("several_replies", message)))
            del replies[1:]
        values, work = [], self._page
        try:
            for work in replies:
                assert work.response
                if handler is self._chain.page and work is self._page and cascade.page_data is not None:
                    values.append(cascade.page_data)
                    continue
                chosen = self._reader(handler, work)
                value = await self._crawl.guarded.handle(
                    cascade.assignment, chosen, work.response, own=self._is_own(handler)
                )
                values.append(_rows(chosen, value) if chosen.many else value)
                if len(replies) > PARSES_KEPT and work is not self._page:
                    work.response._forget()
            if isinstance(handler, SetHandler):
                interface.value = handler.combine(page, values)
            elif handler is None:
                interface.value = values
            else:
                interface.value = (
                    [row for rows in values for row in rows] if handler.many else next(iter(values), None)
                )
            try:
                interface.json = dumps(interface.value)
            except (TypeError, ValueError, RecursionError) as error:
                raise JobError("handler_error", f"its value is not JSON: {error}") from None
        except JobError as error:
            interface.value = None
            if is_rest:
                return
            if work is self._page:
                # The page itself is good, and other handlers are using it.
                cascade.jobs.fault(work, handler, error)
                cascade.works.append(work.named[-1])
            else:
                work.fail(error)

    def _reader(self, handler: Handler | None, work: RunningJob) -> Handler:
        assert work.response
        if handler is None or (self._chain.is_built_in(handler) and not is_html(work.response)):
            return (
                work.handler
                if handler is None and work.handler
                else self._cascade.receiver.decoder(work.response)
            )
        return handler

    def _spoils_the_set(self, work: RunningJob) -> bool:
        if not _lacks(work) or never_existed(work):
            return False
        owner = work.handler or work.maker or (self._chain.claimant_of(work.job.url) if work.source else None)
        return owner is None or owner.required

    def _error(self, interface: str, work: RunningJob, error: JobError) -> dict[str, str]:
        mask = self._crawl.secrets.mask
        return {
            "interface": interface,
            "url": mask(work.job.url),
            "code": error.code,
            "message": mask(error.message),
        }

    def _record(self, status: str, interfaces: list[_Interface]) -> SetResult:
        cascade, page, secrets = self._cascade, self._page, self._crawl.secrets
        assignment, kind, exchange = cascade.assignment, self._chain.kind, page.outcome.exchange
        errors = [
            self._error(work.job.interface, work, work.error)
            for work in cascade.works
            if work.error and (_lacks(work) or work is page)
        ]
        data = ",".join(f"{dumps(interface.name)}:{interface.json}" for interface in interfaces)
        partial = ",".join(f"{dumps(each.name)}:{each.partial}" for each in interfaces if each.partial)
        handled = ((each.name, each.handler, each.works, each.value) for each in interfaces)
        signs = signs_of(cascade, handled) if interfaces else None
        key = kind.key(page.response) if kind.key and page.response and interfaces else None
        return SetResult(
            assignment.set_id,
            kind.name,
            status,
            secrets.mask_data(exchange.url) if exchange else None if kind.fetch else assignment.url,
            (exchange and exchange.fetched_at) or timestamp(),
            assignment.context,
            secrets.mask_data(f"{{{data}}}"),
            dumps(errors + sorted(self._notes, key=lambda note: note["interface"])),
            key and storable(secrets.mask_data(key)),
            [work.job.job_id for work in cascade.works] if assignment.jobs or cascade.way.plays else None,
            cascade.links.keys() if assignment.jobs and status == COMPLETE else None,
            self._refusal(status),
            storable(secrets.mask_data(dumps(signs))) if signs else None,
            secrets.mask_data(f"{{{partial}}}") if partial else None,
            cascade.way.outcome(),
        )

    def _refusal(self, status: str) -> str | None:
        if status == FAILED and self._page.error:
            return self._page.error.code if self._page.error.code in codes.REFUSALS else None
        if status != PARTIAL:
            return None
        met = {work.error and work.error.code for work in self._cascade.works[1:] if work.outcome.attempts}
        return min(map(str, met)) if met and met <= codes.REFUSALS else None
