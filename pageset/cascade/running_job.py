"""A job while its set runs, and the tree that the jobs form."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from pageset.fetch.exchange import Outcome, Request
from pageset.model import codes
from pageset.model.contract import SetHandler
from pageset.model.endings import Ending
from pageset.model.errors import JobError
from pageset.model.job import Job
from pageset.model.page_set import FAILED, QUEUED
from pageset.model.received import Received
from pageset.model.requests import PlannedCall


@dataclass(eq=False, repr=False, slots=True, kw_only=True)
class RunningJob(Job):
    """A job with all that its set knows of it so far. Plugins get a plain `Job`."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    request: Request
    #: Equal for the same request. The stable key also leaves out clocks and signatures, and is made when needed.
    key: str
    stable_key: str = ""
    #: The handler that made the call. None for the page and for detection's own.
    maker: SetHandler | None = None
    #: Where detection found it.
    source: str | None = None
    #: Detection's own account of the call, also where a handler owns it: later calls may wait on its reply.
    detected: PlannedCall | None = None
    parent: "RunningJob | None" = None
    ordinal: int = 0
    level: int = 0
    #: Calls between it and the page, further pages of one interface not counted.
    nesting: int = 0
    #: Every job that its response named, those that another had named before included.
    named: list["RunningJob"] = field(default_factory=list)
    status: str = QUEUED
    #: Why it failed or was skipped.
    error: JobError | None = None
    #: Skipped, although its interface needs it.
    missing: bool = False
    #: The page asked for it, but it is no data: a token, a cart, a poll.
    is_furniture: bool = False
    outcome: Outcome = field(default_factory=Outcome)
    response: Received | None = None
    handler: SetHandler | None = None
    #: How the list ended whose first page it is.
    ending: Ending | None = None
    #: Its reply says that it failed, or names errors beside its data. See failures.py.
    says_no: bool = False
    errors_beside: str | None = None
    #: Its response comes from an earlier run.
    is_replayed: bool = False
    #: What the built-in handler makes of the page, where that was read ahead.
    page_data: Any = None
    #: What was last stored of it.
    recorded: object = None

    @property
    def is_lacking(self) -> bool:
        return (self.status == FAILED and not self.is_furniture) or self.missing

    @property
    def is_played(self) -> bool:
        """Whether the browser or a plan asked for it."""
        return self.call is not None and self.call.is_played

    @property
    def inline_state(self) -> dict[str, Any]:
        return (self.page_data or {}).get("state") or {}

    def fail(self, error: JobError) -> None:
        self.status, self.error = FAILED, error

    def descends_from(self, other: "RunningJob") -> bool:
        job: RunningJob | None = self
        while job is not None and job is not other:
            job = job.parent
        return job is not None


def never_existed(job: RunningJob) -> bool:
    siblings = job.parent.named if job.parent else []
    # A reply that names several pages of its own list has promised them.
    promised = job.parent and job.parent.interface == job.interface
    promised = promised and sum(other.interface == job.interface for other in siblings) > 1
    call = job.call
    inferred = call is not None and (call.is_detected or call.is_played) and not promised
    return inferred and job.error is not None and job.error.code in codes.ABSENT


def settle_tree(page: RunningJob) -> list[RunningJob]:
    """Put each job under the nearest response that named it, and list the jobs in reading order.

    Until now a job hung under whichever such response came first.
    """
    children: dict[RunningJob, list[RunningJob]] = {page: []}
    waiting = deque([page])
    while waiting:
        parent = waiting.popleft()
        for ordinal, job in enumerate(parent.named):
            if job not in children:
                job.parent, job.ordinal, job.level = parent, ordinal, parent.level + 1
                job.parent_job_id = parent.job_id
                children[job] = []
                children[parent].append(job)
                waiting.append(job)
    ordered, stack = [], [page]
    while stack:
        ordered.append(stack.pop())
        # What one page of a list names comes before the list's next page.
        interface = ordered[-1].interface
        stack += sorted(children[ordered[-1]], key=lambda job: job.interface == interface)[::-1]
    return ordered
