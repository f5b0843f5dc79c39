"""What earlier runs of a set stored, found again by the request it answers."""

import time
from collections.abc import Callable, Container

from pageset.cascade.archive import Archive
from pageset.cascade.running_job import RunningJob, sent_by
from pageset.fetch.exchange import Outcome
from pageset.model.errors import JobError
from pageset.model.identity import KEY_WITHOUT_HEADERS
from pageset.model.page_set import FAILED, UNUSED
from pageset.model.records import Assignment, JobRecord
from pageset.model.traffic import Sent

# A step that could not use a response leaves such a note under it. The response may be a notice in a 200.
_UNUSABLE = (
    "doubtful_link",
    "bad_reply",
    "handler_error",
    "missing_field",
    "missing_rows",
    "missing_value",
    "app_shell",
)


def _suspects(assignment: Assignment) -> set[str | None]:
    """The jobs that succeeded, but whose responses are to be fetched again."""
    failed_fetch = any(job.status == FAILED and job.attempts for job in assignment.jobs)
    notes = [
        job for job in assignment.jobs if job.code in _UNUSABLE and not job.attempts and job.status != UNUSED
    ]
    # A call that waited for a failed one is noted under the page, which is not at fault.
    waited = ("missing_value", assignment.set_id) if failed_fetch else None
    short = {job.interface for job in assignment.jobs if job.code == "list_short" and job.status != UNUSED}
    lists = {job.job_id for job in assignment.jobs if job.interface in (*short, *assignment.doubted)}
    return {note.parent_job_id for note in notes if (note.code, note.parent_job_id) != waited} | lists


class Replay:
    def __init__(self, assignment: Assignment, archive: Archive) -> None:
        self._responses = assignment.responses
        self._archive = archive
        self.jobs = {job.job_id: job for job in assignment.jobs}
        self._suspects = _suspects(assignment)
        self._alike: dict[str, list[JobRecord]] = {}
        self._named_by: dict[tuple[str | None, str], list[JobRecord]] = {}
        for job in sorted(assignment.jobs, key=lambda job: (job.status == UNUSED, job.ordinal)):
            if job.attempts:
                self._named_by.setdefault((job.parent_job_id, job.interface), []).append(job)
        for job in sorted(assignment.jobs, key=lambda job: (job.code is not None, job.job_id)):
            self._alike.setdefault(job.request_key[:KEY_WITHOUT_HEADERS], []).append(job)

    def find(self, job_id: str, key: str, *, detected: bool) -> JobRecord | None:
        """The job itself, or the same request under another owner. Against detection, headers do not count."""
        if job_id in self.jobs:
            return self.jobs[job_id]
        for job in self._alike.get(key[:KEY_WITHOUT_HEADERS], ()):
            if job.attempts and (job.request_key == key or detected or job.source):
                return job
        return None

    def find_timed(
        self, work: RunningJob, parent_id: str, mask: Callable[[str], str], taken: Container[str]
    ) -> JobRecord | None:
        """A handler's call that holds the time, or a value made for it alone, has another key in every run.

        It is the first stored job that the same response named and that differs in nothing else.
        """
        from pageset.heuristics.volatile import is_made_anew, likeness

        request = work.request
        if not is_made_anew(sent_by(request)):
            return None
        wanted = likeness(Sent("call", request.method, mask(request.url), {}, ""))
        for job in self._named_by.get((parent_id, work.job.interface), ()):
            then = Sent("call", job.method, job.url, {}, "", started=job.started or time.time())
            if job.job_id not in taken and likeness(then) == wanted:
                return job
        return None

    def outcome(self, job: JobRecord | None, *, offline: bool) -> Outcome | None:
        """What came of a job before, or None if it is to be fetched."""
        record = self._responses.get(job.response_id or "") if job else None
        if job is None or record is None or (not offline and (job.code or job.job_id in self._suspects)):
            if not offline:
                return None
            if job is None or not job.code:
                return Outcome(
                    error=JobError(
                        "not_stored",
                        "no response is stored; after `pageset reparse` with this handler, `retry` fetches it",
                    )
                )
            return Outcome(
                None, JobError(job.code, job.message or ""), job.attempts, job.started, job.elapsed
            )
        # A 2xx is judged anew, since the handler that refused it may have changed.
        is_final = record.http_status >= 300 or job.code == "bot_wall"
        error = JobError(job.code or "", job.message or "") if is_final else None
        return Outcome(self._archive.restore(record), error, job.attempts, job.started, job.elapsed)
