"""Settles a finished set's status, and makes its result."""

from pageset.cascade.cascade import Cascade
from pageset.cascade.handling import Handling
from pageset.cascade.interfaces import Interface, interfaces_of
from pageset.cascade.modes import SetMode
from pageset.cascade.running_job import RunningJob, never_existed
from pageset.cascade.signs import signs_of
from pageset.model import codes
from pageset.model.clock import timestamp
from pageset.model.errors import JobError
from pageset.model.jsontext import dumps, storable
from pageset.model.page_set import COMPLETE, FAILED, GONE, PARTIAL, SKIPPED, SUCCEEDED
from pageset.model.records import SetResult


class Settling:
    def __init__(self, cascade: Cascade, mode: SetMode) -> None:
        self._cascade, self._mode = cascade, mode
        self._crawl = cascade.crawl
        self._chain = cascade.chain
        self._page = cascade.page
        self._handling = Handling(cascade)

    async def result(self) -> SetResult:
        cascade, page = self._cascade, self._page
        met = [job.error.code for job in cascade.settled if job.error]
        fetched = page.status == SUCCEEDED
        gone = cascade.is_gone
        if cascade.visit.is_guest:
            error = JobError(
                "doubtful_link", "it was read as a guest, as nothing shows that its link only reads"
            )
            cascade.settled.append(cascade.jobs.note(page, "link", page.url, error))
        interfaces = interfaces_of(self._chain, cascade.settled) if fetched and not gone else []
        await self._handling.handle_all(interfaces)
        files = await self._save_files(has_data=bool(interfaces)) if self._crawl.options.files else None
        if gone:
            status = GONE
        elif fetched:
            status = PARTIAL if any(map(self._spoils_the_set, cascade.settled)) else COMPLETE
        elif page.status != FAILED or self._is_not_for_us(met):
            status = page.status = SKIPPED
        else:
            status = FAILED
        for job in cascade.settled:
            cascade.jobs.store(job)
        result = self._record(status, interfaces)._replace(files=files)
        if fetched and not gone and cascade.links.is_outlined:
            from pageset.cascade.outlining import outlined

            return await outlined(cascade, result)
        return result

    async def _save_files(self, *, has_data: bool) -> str:
        """Gives the saved files as JSON. One that fails becomes a note of the set."""
        from pageset.cascade.files import FILES, save_files

        cascade, page, saved = self._cascade, self._page.response, []
        if page and has_data:
            dom = self._mode.recorder.rendered.dom if self._mode.recorder else None
            for url, each in (
                await save_files(self._crawl, self._chain.kind, page, dom, cascade.visit)
            ).items():
                if isinstance(each, JobError):
                    cascade.settled.append(cascade.jobs.note(self._page, FILES, url, each, missing=True))
                else:
                    saved.append(each)
        return self._crawl.secrets.mask_data(dumps(saved))

    def _is_not_for_us(self, met: list[str]) -> bool:
        """Whether a linked page is forbidden or unsafe to open, or wants a login that the crawl lacks."""
        is_walled = met in (["login_page"], ["http_401"]) and not self._crawl.has_credentials
        return bool(self._cascade.assignment.parent_job_id) and (
            met in (["robots"], ["action"], ["doubtful_link"]) or is_walled
        )

    def _spoils_the_set(self, job: RunningJob) -> bool:
        if not job.is_lacking or never_existed(job):
            return False
        owner = job.handler or job.maker or (self._chain.claimant_of(job.url) if job.source else None)
        return owner is None or owner.required

    def _error(self, interface: str, job: RunningJob, error: JobError) -> dict[str, str]:
        mask = self._crawl.secrets.mask
        return {
            "interface": interface,
            "url": mask(job.url),
            "code": error.code,
            "message": mask(error.message),
        }

    def _record(self, status: str, interfaces: list[Interface]) -> SetResult:
        cascade, page, secrets = self._cascade, self._page, self._crawl.secrets
        assignment, kind, exchange = cascade.assignment, self._chain.kind, page.outcome.exchange
        errors = [
            self._error(job.interface, job, job.error)
            for job in cascade.settled
            if job.error and (job.is_lacking or job is page)
        ]
        data = ",".join(f"{dumps(interface.name)}:{interface.json}" for interface in interfaces)
        partial = ",".join(f"{dumps(each.name)}:{each.partial}" for each in interfaces if each.partial)
        handled = ((each.name, each.handler, each.jobs, each.value) for each in interfaces)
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
            dumps(
                errors
                + [self._error(*note) for note in sorted(self._handling.notes, key=lambda note: note[0])]
            ),
            key and storable(secrets.mask_data(key)),
            [job.job_id for job in cascade.settled] if assignment.jobs or self._mode.played else None,
            cascade.links.keys()
            if assignment.jobs and status == COMPLETE and not cascade.links.is_surveyed
            else None,
            self._refusal(status),
            storable(secrets.mask_data(dumps(signs))) if signs else None,
            secrets.mask_data(f"{{{partial}}}") if partial else None,
            self._mode.outcome(),
        )

    def _refusal(self, status: str) -> str | None:
        if status == FAILED and self._page.error:
            return self._page.error.code if self._page.error.code in codes.REFUSALS else None
        if status != PARTIAL:
            return None
        met = {job.error and job.error.code for job in self._cascade.settled[1:] if job.outcome.attempts}
        return min(map(str, met)) if met and met <= codes.REFUSALS else None
