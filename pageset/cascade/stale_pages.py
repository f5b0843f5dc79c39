"""Tells a call that fails for good from one that failed because the site changed under its page."""

import time
from collections.abc import Collection, Iterable

from pageset.cascade.running_job import RunningJob
from pageset.cascade.scripts import Scripts
from pageset.model import codes
from pageset.model.page_set import FAILED, SUCCEEDED

_BELIEVED_SECONDS = 60


def _refusal(job: RunningJob) -> str | None:
    """How the site turned a call down, where that may pass for an answer."""
    if job.status == FAILED and job.error and job.error.code in (*codes.ABSENT, "reply_error"):
        return job.error.code
    return "no" if job.says_no else "errors" if job.errors_beside else None


class StalePages:
    """A page or script from before a release asks for what is no longer there, and that looks like no data."""

    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._served: set[str] = set()
        #: When each interface last gave each refusal to a page that had just been fetched again.
        self._confirmed: dict[tuple[str, str], float] = {}
        self._on_second_try: set[str] = set()

    def suspects(self, set_id: str, asked: Iterable[RunningJob], usual: Collection[str]) -> bool:
        """Whether a rendered set is to run again. `usual` names what other pages of its layout called."""
        calls, now = [job for job in asked if not job.is_furniture], time.time()
        failed = {
            (job.interface, refusal): job.outcome.started or now
            for job in calls
            if (refusal := _refusal(job))
            if job.interface in self._served or job.interface in usual
        }
        self._served.update(job.interface for job in calls if job.status == SUCCEEDED and not _refusal(job))
        if set_id in self._on_second_try:
            self._on_second_try.remove(set_id)
            self._confirmed |= dict.fromkeys(failed, now)
            return False
        times = [at for key, at in failed.items() if now - self._confirmed.get(key, 0) > _BELIEVED_SECONDS]
        if times:
            self._on_second_try.add(set_id)
            self._scripts.distrust(before=max(times))
        return bool(times)
