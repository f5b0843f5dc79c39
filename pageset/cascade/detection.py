"""Detection within one running set: it reads the scripts that a response names, and notes what it leaves."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pageset.cascade.context import CrawlContext
from pageset.cascade.guarded_calls import DETECTION
from pageset.cascade.jobs import SetJobs
from pageset.cascade.links import SetLinks
from pageset.cascade.replay import Replay
from pageset.cascade.running_job import RunningJob
from pageset.discover.names import name_candidates, own_candidates
from pageset.fetch.exchange import Visit
from pageset.fetch.scope import out_of_scope
from pageset.heuristics.hosts import is_service
from pageset.heuristics.volatile import loose_key
from pageset.model import codes
from pageset.model.contract import SetHandler
from pageset.model.errors import JobError
from pageset.model.layout import URGENT
from pageset.model.page_set import FAILED, SKIPPED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import Assignment
from pageset.model.requests import Found, PlannedCall
from pageset.model.urls import host_of

if TYPE_CHECKING:
    from pageset.discover.evidence import Evidence

_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<!--[^>]*-->\s*)*<(?!!--)")
_PROGRAM = re.compile(r"\bfunction\b|=>|\b(?:import|export)\b")


class SetDetection:
    def __init__(
        self,
        crawl: CrawlContext,
        assignment: Assignment,
        jobs: SetJobs,
        links: SetLinks,
        visit: Visit,
        replay: Replay,
    ) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._jobs = jobs
        self._links = links
        self._visit = visit
        self._replay = replay
        self._scripts: dict[str, str | None] = {}
        self._families: dict[RunningJob, dict[str, set[str]]] = {}
        self._page_calls: list[PlannedCall] | None = None
        #: The calls that were seen and not made, with the note on each.
        self._left: list[tuple[PlannedCall, RunningJob]] = []

    def paging_and_links(self, response: Received) -> Sequence[Found]:
        detector = self._crawl.detector
        if detector is None:
            return ()
        paging = detector.paging(response) if response.parent else []
        return [*paging, *self._links.detected(detector, response)]

    async def calls(self, job: RunningJob, response: Received) -> Sequence[PlannedCall]:
        detector, step = self._crawl.detector, self._crawl.guarded.call
        assert detector
        try:
            while urls := step(self._assignment, DETECTION, detector.script_urls, response, self._scripts):
                await self._read_scripts(job, urls)
            own_call, job.call = job.call, job.detected
            try:
                calls = step(self._assignment, DETECTION, detector.calls, response, self._scripts)
            finally:
                job.call = own_call
        except JobError as error:
            self._jobs.fault(job, None, JobError("detection_error", error.message))
            return ()
        if job.parent is None:
            self._page_calls = calls
        return calls

    async def _read_scripts(self, job: RunningJob, urls: Sequence[str]) -> None:
        scripts = self._crawl.scripts
        self._scripts |= {
            url: self._text(known, job) for url in urls if (known := scripts.known(url)) is not None
        }
        wanted = [url for url in urls if url not in self._scripts]
        if not wanted:
            return
        texts = await asyncio.gather(*(scripts.read(url, self._visit) for url in wanted))
        for url, text in zip(wanted, texts, strict=True):
            self._scripts[url] = self._text(text, job) if isinstance(text, Received) else None
            if isinstance(text, JobError):
                error = JobError("script_unread", f"the calls in this script are unknown: {text.message}")
                note = self._jobs.note(job, "script", url, error)
                before = self._replay.jobs.get(note.job_id)
                if self._crawl.offline and before:
                    note.status = FAILED if before.status == FAILED else SKIPPED
                    note.error = JobError(error.code, before.message or "")
                elif text.code not in codes.LASTING and self._crawl.scope.admits(host_of(url)):
                    note.status = FAILED

    @staticmethod
    def _text(script: Received, job: RunningJob) -> str:
        """A script that names no encoding has its page's. A page sent in its place is not run."""
        if script.is_binary or _MARKUP.match(script.body):
            return ""
        if job.response is None or job.response.page.decoded()[0] == "utf-8" or script.body.isascii():
            return script.text
        return Received(script.url, body=script.body, headers=script.header_pairs, parent=job.response).text

    async def interface_name(self, job: RunningJob) -> str:
        url, page_url = job.request.url, self._visit.page_url
        merged, own = name_candidates(url, page_url), own_candidates(url, page_url)
        if merged != own and job.parent:
            if job.parent not in self._families:
                families = self._families[job.parent] = defaultdict[str, set[str]](set)
                for other in (each.url for each in job.parent.named if each.source):
                    families[name_candidates(other, page_url)[-1]].add(own_candidates(other, page_url)[-1])
            # A page asks about its own item, or about many. Just two such calls are two interfaces.
            if len(self._families[job.parent][merged[-1]]) == 2:
                merged = own
        return await self._crawl.interface_name(merged)

    def got_a_program(self, job: RunningJob) -> bool:
        """Whether a detected call brought code. Some shops serve JSON as .js, and that is data."""
        if not (job.source and job.response and job.url.partition("?")[0].endswith((".js", ".mjs"))):
            return False
        is_unclaimed = job.maker is None and job.handler and job.handler.name in ("text", "html")
        return bool(is_unclaimed) and _PROGRAM.search(job.response.text) is not None

    def refusal(self, url: str, parent: RunningJob) -> JobError | None:
        """Why a detected call is not made after all."""
        host = host_of(url)
        return (
            None if self._crawl.scope.admits(host) or host == parent.request.service else out_of_scope(host)
        )

    def skip(
        self, parent: RunningJob, maker: SetHandler | None, interface: str, call: PlannedCall, why: JobError
    ) -> None:
        if why.code in ("script_limit", "script_unread"):
            interface = "script"
        elif not interface:
            interface = name_candidates(call.url, self._visit.page_url)[0]
        note = self._jobs.note(parent, interface, call.url, why, handler=maker, method=call.method)
        note.source = call.source or None
        if call.is_detected:
            self._left.append((call, note))
        # A cap that the user chose leaves the set complete.
        chosen = self._crawl.options.max_paging is not None if note.source else False
        note.missing = call.missing or (why.code == "paging_cap" and not chosen)

    def features(self) -> set[str]:
        """A call that it could not make, and that no sample had, is a reason to render."""
        return {
            f"{URGENT}{note.interface} {call.skipped}"
            for call, note in self._left
            if call.skipped in codes.UNSOLVED
        }

    def drop_made(self) -> None:
        """A call that was left is no loss if the set made it all the same, perhaps spelled another way."""
        if not self._left:
            return
        made = {loose_key(job.method, job.url) for job in self._jobs.calls() if job.status == SUCCEEDED}
        for _, note in self._left:
            if note.parent and not note.missing and loose_key(note.method, note.url) in made:
                note.parent.named = [job for job in note.parent.named if job is not note]

    def is_app_shell(self, page: Received) -> bool:
        """Whether it gave nothing, and so must not pass for a complete set."""
        detector = self._crawl.detector
        if detector is None or self._page_calls is None or self._jobs.calls_made:
            return False
        return page.is_html and detector.app_shell(page, self._page_calls)

    def evidence(self, page: Received) -> "Evidence | None":
        """What suggests that a browser would have got more."""
        if self._page_calls is None:
            return None
        from pageset.discover.evidence import evidence_of

        made = {job.interface for job in self._jobs.calls()}
        left = [call for call, note in self._left if note.interface not in made]
        return evidence_of(page, left, lambda url: self._crawl.scope.admits(host_of(url)) or is_service(url))
