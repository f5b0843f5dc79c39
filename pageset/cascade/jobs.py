"""The jobs of one running set: it makes each request once, and keeps their records current."""

from pageset.cascade.chain import Chain
from pageset.cascade.context import CrawlContext
from pageset.cascade.replay import Replay
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Request
from pageset.heuristics.volatile import stable_key
from pageset.model import codes
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.identity import KEY_WITHOUT_HEADERS, digest, request_key
from pageset.model.job import PAGE
from pageset.model.jsontext import storable
from pageset.model.outline import BY_USER
from pageset.model.page_set import FAILED, SKIPPED
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent

# In a set of more replies than this, each is parsed again when it is handled, to keep memory flat.
PARSES_KEPT = 30
# Calls go before the pages of sets not yet begun, so that sets finish and free their memory.
_CALLS_FIRST = 0.5


class SetJobs:
    """Holds a set's jobs, and finds one again by its request.

    job = jobs.propose(parent, call, url, maker, "price")
    if jobs.same_as(job) is None:
        stored = jobs.add(parent, job)
    """

    def __init__(
        self, crawl: CrawlContext, assignment: Assignment, chain: Chain, replay: Replay, page: PlannedCall
    ) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._chain = chain
        self._replay = replay
        self._by_id: dict[str, RunningJob] = {}
        #: By the part of their key that leaves the headers out.
        self._by_request: dict[str, list[RunningJob]] = {}
        #: Only once the browser or a plan has asked: their calls have clocks and signatures of their own.
        self._by_stable_key: dict[str, RunningJob] | None = None
        self.calls_made = 0
        self.page = self._page_job(page)
        #: Once the set is settled, every job in reading order. Later ones join at the end.
        self.settled: list[RunningJob] = []

    @property
    def is_gone(self) -> bool:
        is_told = any(job.error and job.error.code == "gone" for job in self.settled)
        return is_told or (self.page.error is not None and self.page.error.code in codes.GONE)

    def stable_key(self, sent: Sent) -> str:
        """A secret counts by its name, so that a later run finds the job under another session."""
        url, body = self._crawl.secrets.mask(sent.url), self._crawl.secrets.mask(sent.body)
        if (url, body) != (sent.url, sent.body):
            sent = Sent(sent.role, sent.method, url, sent.headers, body, started=sent.started)
        return stable_key(sent)

    def _stable_key_of(self, job: RunningJob) -> str:
        if not job.stable_key:
            job.stable_key = (job.call and job.call.stable_key) or self.stable_key(job.request.sent())
        return job.stable_key

    def calls(self) -> list[RunningJob]:
        return [job for jobs in self._by_request.values() for job in jobs if job.parent]

    def by_stable_key(self, key: str) -> RunningJob | None:
        if self._by_stable_key is None:
            self._by_stable_key = {self._stable_key_of(job): job for job in reversed(self.calls())}
        return self._by_stable_key.get(key)

    def _page_job(self, call: PlannedCall) -> RunningJob:
        assignment, request = self._assignment, Request.of(call, call.url)
        request.url, request.is_page, request.priority = call.url, True, self._chain.kind.priority
        request.rate, request.is_users = self._rate(self._chain.page), assignment.named_by == BY_USER
        ids = (assignment.set_id, assignment.parent_job_id, assignment.root_job_id or assignment.set_id)
        key = request_key(request, call, self._crawl.secrets)
        job = RunningJob(*ids, PAGE, call.method, call.url, request=request, key=key)
        self._by_request[key[:KEY_WITHOUT_HEADERS]] = [job]
        return job

    def _rate(self, handler: SetHandler | None) -> tuple[str, float] | None:
        kind = self._chain.kind
        rate = kind.rate if handler is self._chain.page else handler and handler.rate
        return (f"{self._crawl.crawl_id} {kind.name} {handler.name}", 1 / rate) if handler and rate else None

    def propose(
        self, parent: RunningJob, call: PlannedCall, url: str, maker: SetHandler | None, interface: str
    ) -> RunningJob:
        """A job for a call, which belongs to the set only once it is added."""
        request = Request.of(call, url)
        request.priority = self._chain.kind.priority + (maker.priority if maker else 0) + _CALLS_FIRST
        request.rate, request.is_users = self._rate(maker), maker is not None
        request.is_page, request.service = maker is self._chain.page, parent.request.service
        key = request_key(request, call, self._crawl.secrets, batched=bool(maker and maker.batch))
        made_by = maker.name if maker else None
        ids = (self._assignment.set_id + digest(12, key, made_by or ""), parent.job_id, parent.root_job_id)
        job = RunningJob(*ids, interface, call.method, request.url, call, made_by, request=request, key=key)
        job.maker = maker
        if call.is_detected:
            job.source, job.detected = call.source, call
        return job

    def same_as(self, proposed: RunningJob) -> RunningJob | None:
        """The job that makes this request already. Two handlers that ask the same get a job each."""
        for other in self._by_request.get(proposed.key[:KEY_WITHOUT_HEADERS], ()):
            if other.parent is None:
                # A list may lead back to the page, but a handler may also ask its URL for something else.
                is_same = proposed.maker is self._chain.page if proposed.maker else proposed.key == other.key
            elif other.maker is proposed.maker:
                is_same = proposed.key == other.key
            else:
                # Detection does not know all the headers that a handler sends.
                is_same = other.maker is None or proposed.maker is None
            if is_same:
                return other
        played = self.by_stable_key(self._stable_key_of(proposed)) if self._by_stable_key else None
        return played if played and played.is_played and played.maker in (None, proposed.maker) else None

    def is_repeated(self, job: RunningJob) -> bool:
        return len(self._by_request[job.key[:KEY_WITHOUT_HEADERS]]) > 1

    def add(self, parent: RunningJob, job: RunningJob) -> JobRecord | None:
        """Take a proposed job into the set, and give what an earlier run stored of it."""
        stored = self._replay.find(job.job_id, job.key, detected=job.source is not None)
        if stored is None and job.maker and self._replay.jobs:
            stored = self._replay.find_timed(job, parent.job_id, self._crawl.secrets.mask, self._by_id)
        if stored and stored.job_id not in self._by_id and stored.job_id != self._assignment.set_id:
            job.job_id = stored.job_id
        while job.job_id in self._by_id:
            job.job_id = self._assignment.set_id + digest(12, job.job_id)
        self._by_request.setdefault(job.key[:KEY_WITHOUT_HEADERS], []).append(job)
        if self._by_stable_key is not None:
            self._by_stable_key.setdefault(self._stable_key_of(job), job)
        self.calls_made += 1
        self._attach(parent, job)
        return stored

    def _attach(self, parent: RunningJob, job: RunningJob) -> None:
        job.parent, job.ordinal, job.level = parent, len(parent.named), parent.level + 1
        self._by_id[job.job_id] = job
        parent.named.append(job)
        if self.settled:
            self.settled.append(job)

    def note(
        self,
        parent: RunningJob,
        interface: str,
        url: str,
        error: JobError,
        *,
        handler: SetHandler | None = None,
        method: str = "GET",
        missing: bool = False,
    ) -> RunningJob:
        """A job that sends nothing: it stands for a call that was skipped, or for a handler's fault.

        `missing` says that the set lacks data without it.
        """
        key = digest(KEY_WITHOUT_HEADERS, interface, method, self._crawl.secrets.mask(url), error.code)
        job_id = self._assignment.set_id + key
        if known := self._by_id.get(job_id):
            parent.named.append(known)
            known.missing |= missing
            return known
        ids = (job_id, parent.job_id, parent.root_job_id)
        job = RunningJob(*ids, interface, method, url, request=Request(url), key=key, maker=handler)
        job.status, job.error, job.missing = SKIPPED, error, missing
        self._attach(parent, job)
        return job

    def fault(self, parent: RunningJob, handler: SetHandler | None, error: JobError) -> None:
        interface = handler.name if handler else "detection"
        self.note(parent, interface, parent.url, error, handler=handler, method=parent.method).status = FAILED

    def record_of(self, job: RunningJob) -> JobRecord:
        outcome, error, mask = job.outcome, job.error, self._crawl.secrets.mask
        exchange = outcome.exchange
        return JobRecord(
            self._assignment.set_id,
            job.job_id,
            job.parent_job_id if job.parent else None,
            job.ordinal,
            job.interface,
            job.method,
            storable(mask(job.url)),
            job.status,
            exchange.status if exchange else None,
            outcome.attempts,
            error.code if error else None,
            storable(mask(error.message))[:2000] if error else None,
            job.source and storable(mask(job.source)),
            job.key,
            exchange.response_id if exchange else None,
            outcome.started,
            outcome.elapsed,
            *(job.ending.stored() if job.ending else ()),
        )

    def store(self, job: RunningJob) -> None:
        """Store a job, if it has changed since it was last stored."""
        state = (
            job.status,
            job.error,
            job.parent,
            job.ordinal,
            job.interface,
            job.ending,
            job.outcome.exchange and job.outcome.exchange.response_id,
        )
        if state != job.recorded:
            job.recorded = state
            self._crawl.runner.record(self.record_of(job))
