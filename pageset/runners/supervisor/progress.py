"""What a run has done so far, for a live view and a log."""

import logging
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from pageset.model.layout import DETECTION
from pageset.model.records import Assignment, JobRecord, SetResult
from pageset.model.warnings import CrawlWarning

_NOTICES_KEPT = 20
_log = logging.getLogger("pageset")
_log.addHandler(logging.NullHandler())


@dataclass(slots=True)
class Progress:
    began: float = field(default_factory=time.monotonic)
    #: Sets that this run finished, by status.
    sets: Counter[str] = field(default_factory=Counter)
    #: Sets that wait or are running.
    queued: int = 0
    requests: int = 0
    #: The items so far, and how many the site has named or declared.
    items: int = 0
    expected: int = 0
    #: Jobs of each interface, by status.
    jobs: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    #: For each layout, its pages by the way that they ran, and the latest reason for that.
    layouts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    reasons: dict[str, str] = field(default_factory=dict)
    #: Things to tell the user at once.
    notices: list[str] = field(default_factory=list)

    _quiet_until: float = 0
    _has_told_delay: bool = False

    def job(self, job: JobRecord, assignment: Assignment | None) -> None:
        self.jobs[job.interface][job.status] += 1
        if assignment and _log.isEnabledFor(logging.INFO):
            event = {
                "event": "job",
                "jobId": job.job_id,
                "parentJobId": job.parent_job_id or assignment.parent_job_id,
                "rootJobId": assignment.root_job_id,
                "interface": job.interface,
                "method": job.method,
                "url": job.url,
                "status": job.status,
                "httpStatus": job.http_status,
                "attempts": job.attempts,
                "code": job.code,
                "message": job.message,
            }
            _log.info("job %s %s", job.status, job.url, extra={"pageset": event})

    def finished(self, result: SetResult, assignment: Assignment) -> None:
        self.sets[result.status] += 1
        self.items += bool(result.outline and result.outline.sells and assignment.surveyed)
        if (ran := result.ran) and ran.layout:
            self.layouts[ran.layout][ran.mode or DETECTION] += 1
            self.reasons[ran.layout] = ran.why or self.reasons.get(ran.layout, "")
        if _log.isEnabledFor(logging.INFO):
            event = {
                "event": "set",
                "jobId": result.set_id,
                "parentJobId": assignment.parent_job_id,
                "rootJobId": assignment.root_job_id,
                "url": assignment.url,
                "status": result.status,
            }
            _log.info("set %s %s", result.status, assignment.url, extra={"pageset": event})

    def throttled(self, host: str, pause: float) -> None:
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + 60
            self.notice(
                f"{host} answers 429 or 503: "
                + (f"waiting {pause:,.0f} s as it asks" if pause else "slowing down")
            )

    def delayed(self, host: str, seconds: float) -> None:
        if not self._has_told_delay:
            self._has_told_delay = True
            self.notice(
                f"The robots.txt of {host} asks for {seconds:g} s between requests, so the crawl is slow"
            )

    def add(self, other: "Progress") -> None:
        self.sets.update(other.sets)
        self.queued += other.queued
        self.requests += other.requests
        for interface, counts in other.jobs.items():
            self.jobs[interface].update(counts)
        for layout, counts in other.layouts.items():
            self.layouts[layout].update(counts)
        self.reasons |= other.reasons
        self.notices = [*self.notices, *other.notices][-_NOTICES_KEPT:]

    def adopt(self, latest: "Progress") -> None:
        """Take over the counts of a run that goes on elsewhere."""
        self.sets, self.queued, self.requests, self.jobs = (
            latest.sets,
            latest.queued,
            latest.requests,
            latest.jobs,
        )
        self.layouts, self.reasons = latest.layouts, latest.reasons

    def to_dict(self) -> dict[str, Any]:
        names = ("sets", "queued", "requests", "jobs", "notices", "layouts", "reasons")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Progress":
        if not stored:
            return cls()
        progress = cls(
            0, Counter(stored["sets"]), stored["queued"], stored["requests"], notices=stored["notices"]
        )
        progress.jobs |= {interface: Counter(counts) for interface, counts in stored["jobs"].items()}
        progress.layouts |= {layout: Counter(counts) for layout, counts in stored.get("layouts", {}).items()}
        progress.reasons = stored.get("reasons", {})
        return progress

    def notice(self, text: str) -> None:
        self.notices.append(text)
        _log.info("%s", text, extra={"pageset": {"event": "notice", "message": text}})


def log_warnings(warnings: list[CrawlWarning]) -> None:
    for each in warnings:
        _log.warning(
            "%s; %s", each["message"], each["advice"], extra={"pageset": {"event": "warning", **each}}
        )
