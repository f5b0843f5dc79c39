"""The jobs of one running set: it makes each request once, and keeps their records current."""

from pageset.cascade.chain import Chain
from pageset.cascade.context import CrawlContext
from pageset.cascade.replay import Replay
from pageset.cascade.running_job import RunningJob, build_request, sent_by
from pageset.fetch.exchange import Request
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.identity import KEY_WITHOUT_HEADERS, digest, request_key
from pageset.model.job import PAGE, Job
from pageset.model.jsontext import storable
from pageset.model.outline import BY_USER
from pageset.model.page_set import FAILED, SKIPPED
from pageset.model.records import Assignment, JobRecord
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent

# Calls go before the pages of sets not yet begun, so that sets finish and free their memory.
_CALLS_FIRST = 0.5


class SetJobs:
    def __init__(self, crawl: CrawlContext, assignment: Assignment, chain: Chain, replay: Replay) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._chain = chain
        self._replay = replay
        self._by_id: dict[str, RunningJob] = {}
        self._alike: dict[str, list[RunningJob]] = {}
        #: Only once a page is played: a browser's calls have clocks and signatures of their own.
        self._by_likeness: dict[str, RunningJob] | None = None
        self.calls_made = 0

    def likeness(self, sent: Sent) -> str:
        from pageset.heuristics.volatile import likeness

        url, body = self._crawl.secrets.mask(sent.url), self._crawl.secrets.mask(sent.body)
        is_plain = (url, body) == (sent.url, sent.body)
        return likeness(
            sent if is_plain else Sent(sent.role, sent.method, url, sent.headers, body, started=sent.started)
        )

    def _likeness(self, work: RunningJob) -> str:
        return (work.job.call and work.job.call.likeness) or self.likeness(sent_by(work.request))

    def calls(self) -> list[RunningJob]:
        return [work for works in self._alike.values() for work in works if work.parent]

    def alike(self, likeness: str) -> RunningJob | None:
        if self._by_likeness is None:
            self._by_likeness = {self._likeness(work): work for work in reversed(self.calls())}
        return self._by_likeness.get(likeness)

    def page(self, call: PlannedCall) -> RunningJob:
        assignment, kind = self._assignment, self._chain.kind
        request = build_request(call, call.url)
        request.url, request.is_page, request.priority = call.url, True, kind.priority
        request.gate = self._gate(self._chain.page)
        request.is_users = assignment.named_by == BY_USER
        root = assignment.root_job_id or assignment.set_id
        job = Job(assignment.set_id, assignment.parent_job_id, root, PAGE, call.method, call.url)
        work = RunningJob(job, request, request_key(request, call, self._crawl.secrets))
        self._alike[work.key[:KEY_WITHOUT_HEADERS]] = [work]
        return work

    def _gate(self, handler: SetHandler | None) -> tuple[str, float] | None:
        kind = self._chain.kind
        rate = kind.rate if handler is self._chain.page else handler and handler.rate
        return (f"{self._crawl.crawl_id} {kind.name} {handler.name}", 1 / rate) if handler and rate else None

    def propose(
        self, parent: RunningJob, call: PlannedCall, url: str, maker: SetHandler | None, interface: str
    ) -> RunningJob:
        """A job for a call, which belongs to the set only once it is added."""
        request = build_request(call, url)
        request.priority = self._chain.kind.priority + (maker.priority if maker else 0) + _CALLS_FIRST
        request.gate = self._gate(maker)
        request.is_page, request.service = maker is self._chain.page, parent.request.service
        request.is_users = maker is not None
        batched = maker is not None and maker.batch is not None
        key = request_key(request, call, self._crawl.secrets, batched=batched)
        made_by = maker.name if maker else None
        job_id = self._assignment.set_id + digest(12, key, made_by or "")
        job = Job(
            job_id,
            parent.job.job_id,
            parent.job.root_job_id,
            interface,
            call.method,
            request.url,
            call,
            made_by,
        )
        if call.is_detected:
            return RunningJob(job, request, key, maker, call.source, call)
        return RunningJob(job, request, key, maker)

    def twin(self, work: RunningJob) -> RunningJob | None:
        """The job that already makes this call. Between detection and a handler, headers do not count."""
        for other in self._alike.get(work.key[:KEY_WITHOUT_HEADERS], ()):
            if other.parent is None:
                if work.maker is self._chain.page or (work.maker is None and work.key == other.key):
                    return other
            elif other.key == work.key if other.maker is work.maker else None in (other.maker, work.maker):
                return other
        played = self.alike(self._likeness(work)) if self._by_likeness else None
        return (
            played
            if played and played.job.call and played.job.call.is_played and played.maker in (None, work.maker)
            else None
        )

    def is_repeated(self, work: RunningJob) -> bool:
        return len(self._alike[work.key[:KEY_WITHOUT_HEADERS]]) > 1

    def add(self, parent: RunningJob, work: RunningJob) -> JobRecord | None:
        """Take a proposed job into the set, and give what an earlier run stored of it."""
        stored = self._replay.find(work.job.job_id, work.key, detected=work.source is not None)
        if stored is None and work.maker and self._replay.jobs:
            stored = self._replay.find_timed(work, parent.job.job_id, self._crawl.secrets.mask, self._by_id)
        if stored and stored.job_id not in self._by_id and stored.job_id != self._assignment.set_id:
            work.job.job_id = stored.job_id
        while work.job.job_id in self._by_id:
            work.job.job_id = self._assignment.set_id + digest(12, work.job.job_id)
        self._alike.setdefault(work.key[:KEY_WITHOUT_HEADERS], []).append(work)
        if self._by_likeness is not None:
            self._by_likeness.setdefault(self._likeness(work), work)
        self.calls_made += 1
        self._attach(parent, work)
        return stored

    def _attach(self, parent: RunningJob, work: RunningJob) -> None:
        work.parent, work.ordinal, work.level = parent, len(parent.named), parent.level + 1
        self._by_id[work.job.job_id] = work
        parent.named.append(work)

    def note(
        self,
        parent: RunningJob,
        interface: str,
        url: str,
        error: JobError,
        *,
        handler: SetHandler | None,
        method: str = "GET",
    ) -> RunningJob:
        """A job that sends nothing: it stands for a call that was skipped, or for a handler's fault."""
        key = digest(KEY_WITHOUT_HEADERS, interface, method, self._crawl.secrets.mask(url), error.code)
        job_id = self._assignment.set_id + key
        if known := self._by_id.get(job_id):
            parent.named.append(known)
            return known
        job = Job(job_id, parent.job.job_id, parent.job.root_job_id, interface, method, url)
        work = RunningJob(job, Request(url), key, handler, status=SKIPPED, error=error)
        self._attach(parent, work)
        return work

    def fault(self, parent: RunningJob, handler: SetHandler | None, error: JobError) -> None:
        interface = handler.name if handler else "detection"
        self.note(
            parent, interface, parent.job.url, error, handler=handler, method=parent.job.method
        ).status = FAILED

    def record_of(self, work: RunningJob) -> JobRecord:
        job, outcome, error, mask = work.job, work.outcome, work.error, self._crawl.secrets.mask
        exchange = outcome.exchange
        return JobRecord(
            self._assignment.set_id,
            job.job_id,
            job.parent_job_id if work.parent else None,
            work.ordinal,
            job.interface,
            job.method,
            storable(mask(job.url)),
            work.status,
            exchange.status if exchange else None,
            outcome.attempts,
            error.code if error else None,
            storable(mask(error.message))[:2000] if error else None,
            work.source and storable(mask(work.source)),
            work.key,
            exchange.response_id if exchange else None,
            outcome.started,
            outcome.elapsed,
            *(work.ending.stored() if work.ending else ()),
        )

    def store(self, work: RunningJob) -> None:
        """Store a job, if it has changed since it was last stored."""
        state = (
            work.status,
            work.error,
            work.parent,
            work.ordinal,
            work.job.interface,
            work.ending,
            work.outcome.exchange and work.outcome.exchange.response_id,
        )
        if state != work.recorded:
            work.recorded = state
            self._crawl.runner.record(self.record_of(work))
