"""What earlier runs of a set stored, found again by the request it answers."""

import time
from collections.abc import Callable, Container

from pageset.cascade.archive import Archive
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Outcome
from pageset.heuristics.volatile import is_made_anew, stable_key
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
    failed_fetch = any(stored.status == FAILED and stored.attempts for stored in assignment.jobs)
    notes = [
        stored
        for stored in assignment.jobs
        if stored.code in _UNUSABLE and not stored.attempts and stored.status != UNUSED
    ]
    # A call that waited for a failed one is noted under the page, which is not at fault.
    waited = ("missing_value", assignment.set_id) if failed_fetch else None
    short = {
        stored.interface
        for stored in assignment.jobs
        if stored.code == "list_short" and stored.status != UNUSED
    }
    lists = {stored.job_id for stored in assignment.jobs if stored.interface in (*short, *assignment.doubted)}
    return {note.parent_job_id for note in notes if (note.code, note.parent_job_id) != waited} | lists


class Replay:
    def __init__(self, assignment: Assignment, archive: Archive) -> None:
        self._responses = assignment.responses
        self._archive = archive
        self.jobs = {stored.job_id: stored for stored in assignment.jobs}
        self._suspects = _suspects(assignment)
        self._by_request: dict[str, list[JobRecord]] = {}
        self._named_by: dict[tuple[str | None, str], list[JobRecord]] = {}
        for stored in sorted(assignment.jobs, key=lambda stored: (stored.status == UNUSED, stored.ordinal)):
            if stored.attempts:
                self._named_by.setdefault((stored.parent_job_id, stored.interface), []).append(stored)
        for stored in sorted(assignment.jobs, key=lambda stored: (stored.code is not None, stored.job_id)):
            self._by_request.setdefault(stored.request_key[:KEY_WITHOUT_HEADERS], []).append(stored)

    def find(self, job_id: str, key: str, *, detected: bool) -> JobRecord | None:
        """The job itself, or the same request under another owner. Against detection, headers do not count."""
        if job_id in self.jobs:
            return self.jobs[job_id]
        for stored in self._by_request.get(key[:KEY_WITHOUT_HEADERS], ()):
            if stored.attempts and (stored.request_key == key or detected or stored.source):
                return stored
        return None

    def find_timed(
        self, job: RunningJob, parent_id: str, mask: Callable[[str], str], taken: Container[str]
    ) -> JobRecord | None:
        """A handler's call that holds the time, or a value made for it alone, has another key in every run.

        It is the first stored job that the same response named and that differs in nothing else.
        """

        request = job.request
        if not is_made_anew(request.sent()):
            return None
        wanted = stable_key(Sent("call", request.method, mask(request.url), {}, ""))
        for stored in self._named_by.get((parent_id, job.interface), ()):
            then = Sent("call", stored.method, stored.url, {}, "", started=stored.started or time.time())
            if stored.job_id not in taken and stable_key(then) == wanted:
                return stored
        return None

    def outcome(self, stored: JobRecord | None, *, offline: bool) -> Outcome | None:
        """What came of a job before, or None if it is to be fetched."""
        record = self._responses.get(stored.response_id or "") if stored else None
        if (
            stored is None
            or record is None
            or (not offline and (stored.code or stored.job_id in self._suspects))
        ):
            if not offline:
                return None
            if stored is None or not stored.code:
                return Outcome(
                    error=JobError(
                        "not_stored",
                        "no response is stored; after `pageset reparse` with this handler, `retry` fetches it",
                    )
                )
            return Outcome(
                None,
                JobError(stored.code, stored.message or ""),
                stored.attempts,
                stored.started,
                stored.elapsed,
            )
        # A 2xx is judged anew, since the handler that refused it may have changed.
        is_final = record.http_status >= 300 or stored.code == "bot_wall"
        error = JobError(stored.code or "", stored.message or "") if is_final else None
        return Outcome(self._archive.restore(record), error, stored.attempts, stored.started, stored.elapsed)
