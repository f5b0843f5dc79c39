"""A stored page set, as programs and exports see it."""

from dataclasses import dataclass, field
from typing import Any

QUEUED = "queued"
SKIPPED = "skipped"
COMPLETE = "complete"
PARTIAL = "partial"
GONE = "gone"
FAILED = "failed"
#: The page was got.
PRESENT = (COMPLETE, PARTIAL)
FINISHED = (COMPLETE, PARTIAL, GONE, FAILED)
SET_STATUSES = (*FINISHED, QUEUED, SKIPPED)

# A job is one of these two, FAILED or SKIPPED.
SUCCEEDED = "succeeded"
IGNORED = "ignored"
# The set's latest run did not ask for it. It is kept, unseen, so that a later `reparse` finds its response.
UNUSED = "unused"


@dataclass(frozen=True, slots=True)
class StoredJob:
    job_id: str
    parent_job_id: str | None
    root_job_id: str
    interface: str
    method: str
    url: str
    status: str
    http_status: int | None
    attempts: int
    #: Why it failed or was skipped: a stable code, and the same in words.
    code: str | None = None
    message: str | None = None
    #: Where detection found it.
    source: str | None = None
    #: Seconds since the epoch, and seconds taken.
    started: float | None = None
    elapsed: float | None = None
    #: If it begins a list: `how` that ended, its `rows`, and the `total` that the site declared.
    ending: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        exported: dict[str, Any] = {
            "jobId": self.job_id,
            "parentJobId": self.parent_job_id,
            "rootJobId": self.root_job_id,
            "interface": self.interface,
            "method": self.method,
            "url": self.url,
            "status": self.status,
            "httpStatus": self.http_status,
            "attempts": self.attempts,
        }
        if self.code:
            exported |= {"code": self.code, "message": self.message}
        if self.ending:
            exported["ending"] = self.ending
        return exported


@dataclass(frozen=True, slots=True)
class PageSet:
    """One page and the data of every call made on its behalf."""

    url: str
    final_url: str | None
    kind: str
    depth: int
    status: str
    fetched_at: str | None
    context: dict[str, Any]
    crawl_id: str
    job_id: str
    parent_job_id: str | None
    root_job_id: str
    parent_set_id: str | None
    data: dict[str, Any]
    errors: list[dict[str, str]]
    #: These two are None unless they were asked for.
    jobs: list[StoredJob] | None = field(default=None, repr=False)
    linked_from: list[dict[str, Any]] | None = field(default=None, repr=False)
    #: The name of the template that made the page, and whether a browser ran it.
    layout: str = ""
    rendered: bool = False
    #: None unless the crawl saved files. Each has `url`, `path`, `type`, `bytes` and `sha256`.
    files: list[dict[str, Any]] | None = None
    #: What its layout's pages are: item, listing or other.
    role: str = "other"

    def to_dict(self) -> dict[str, Any]:
        """The set as `pageset export` writes it."""
        exported: dict[str, Any] = {
            "url": self.url,
            "finalUrl": self.final_url,
            "kind": self.kind,
            "depth": self.depth,
            "status": self.status,
            "fetchedAt": self.fetched_at,
            "context": self.context,
            "crawlId": self.crawl_id,
            "jobId": self.job_id,
            "parentJobId": self.parent_job_id,
            "rootJobId": self.root_job_id,
            "parentSetId": self.parent_set_id,
            "data": self.data,
            "errors": self.errors,
            "layout": self.layout,
            "role": self.role,
            "rendered": self.rendered,
        }
        if self.files is not None:
            exported["files"] = self.files
        if self.jobs is not None:
            exported["jobs"] = [job.to_dict() for job in self.jobs]
        if self.linked_from is not None:
            exported["linkedFrom"] = self.linked_from
        return exported
