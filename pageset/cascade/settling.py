"""Settles a finished set's status, and makes its result."""

from pageset.cascade.chain import Chain
from pageset.cascade.context import CrawlContext
from pageset.cascade.handling import Handling
from pageset.cascade.interfaces import Interface, interfaces_of
from pageset.cascade.jobs import SetJobs
from pageset.cascade.running_job import RunningJob, never_existed
from pageset.cascade.signs import signs_of
from pageset.fetch.exchange import Visit
from pageset.model import codes
from pageset.model.clock import timestamp
from pageset.model.errors import JobError
from pageset.model.jsontext import dumps, storable
from pageset.model.page_set import COMPLETE, FAILED, GONE, PARTIAL, SKIPPED, SUCCEEDED
from pageset.model.records import Assignment, SetResult


class Settling:
    """Makes a result of settled jobs: `complete` if the page and each required interface gave its data."""

    def __init__(self, crawl: CrawlContext, assignment: Assignment, chain: Chain, jobs: SetJobs) -> None:
        self._crawl, self._assignment, self._chain = crawl, assignment, chain
        self._jobs, self._page = jobs, jobs.page
        self._handling = Handling(crawl.guarded, assignment, chain, jobs)

    async def result(self, visit: Visit, dom: str | None) -> SetResult:
        """`dom` is the page as the browser left it."""
        jobs, page = self._jobs, self._page
        met = [job.error.code for job in jobs.settled if job.error]
        fetched = page.status == SUCCEEDED
        gone = jobs.is_gone
        if visit.is_guest:
            error = JobError(
                "doubtful_link", "it was read as a guest, as nothing shows that its link only reads"
            )
            jobs.note(page, "link", page.url, error)
        interfaces = interfaces_of(self._chain, jobs.settled) if fetched and not gone else []
        await self._handling.handle_all(interfaces)
        files = (
            await self._save_files(visit, dom, has_data=bool(interfaces))
            if self._crawl.options.files
            else None
        )
        if gone:
            status = GONE
        elif fetched:
            status = PARTIAL if any(map(self._spoils_the_set, jobs.settled)) else COMPLETE
        elif page.status != FAILED or self._is_not_for_us(met):
            status = page.status = SKIPPED
        else:
            status = FAILED
        for job in jobs.settled:
            jobs.store(job)
        return self._record(status, interfaces)._replace(files=files)

    async def _save_files(self, visit: Visit, dom: str | None, *, has_data: bool) -> str:
        """Gives the saved files as JSON. One that fails becomes a note of the set."""
        from pageset.cascade.files import FILES, save_files

        page, saved = self._page.response, []
        if page and has_data:
            for url, each in (await save_files(self._crawl, self._chain.kind, page, dom, visit)).items():
                if isinstance(each, JobError):
                    self._jobs.note(self._page, FILES, url, each, missing=True)
                else:
                    saved.append(each)
        return self._crawl.secrets.mask_data(dumps(saved))

    def _is_not_for_us(self, met: list[str]) -> bool:
        """Whether a linked page is forbidden or unsafe to open, or wants a login that the crawl lacks."""
        is_walled = met in (["login_page"], ["http_401"]) and not self._crawl.has_credentials
        return bool(self._assignment.parent_job_id) and (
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
        jobs, page, secrets = self._jobs, self._page, self._crawl.secrets
        assignment, kind, exchange = self._assignment, self._chain.kind, page.outcome.exchange
        errors = [
            self._error(job.interface, job, job.error)
            for job in jobs.settled
            if job.error and (job.is_lacking or job is page)
        ]
        data = ",".join(f"{dumps(interface.name)}:{interface.json}" for interface in interfaces)
        partial = ",".join(f"{dumps(each.name)}:{each.partial}" for each in interfaces if each.partial)
        signs = signs_of(self._chain, jobs.settled, interfaces) if interfaces else None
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
            [job.job_id for job in jobs.settled] if assignment.jobs else None,
            refusal=self._refusal(status),
            signs=storable(secrets.mask_data(dumps(signs))) if signs else None,
            partial_rows=secrets.mask_data(f"{{{partial}}}") if partial else None,
        )

    def _refusal(self, status: str) -> str | None:
        if status == FAILED and self._page.error:
            return self._page.error.code if self._page.error.code in codes.REFUSALS else None
        if status != PARTIAL:
            return None
        met = {job.error and job.error.code for job in self._jobs.settled[1:] if job.outcome.attempts}
        return min(map(str, met)) if met and met <= codes.REFUSALS else None
