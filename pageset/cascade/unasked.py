"""Reads a rendered page's scripts for the interfaces that the browser was not brought to call."""

import asyncio

from pageset.cascade.cascade import Cascade
from pageset.cascade.played_calls import PlayedCalls
from pageset.cascade.recording import Asked
from pageset.cascade.running_job import RunningJob
from pageset.heuristics.gate import judge
from pageset.heuristics.parts import BROWSERS_OWN, operation_of
from pageset.heuristics.volatile import is_noise
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.page_set import SUCCEEDED
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Sent, sent_of

# Detection leaves these out or guesses them, and a site seldom goes by them.
_INCIDENTAL = (*BROWSERS_OWN, "accept", "content-type", "x-requested-with", "hx-current-url")


def _is_sent_alike(found: Sent, asked: Asked) -> bool:
    own = asked.sent()
    telling = (pair for pair in own.headers.items() if pair[0] not in _INCIDENTAL)
    is_lacking = any(
        found.headers.get(name) != text and not is_noise(("header", name), text, own)
        for name, text in telling
    )
    # Detection names an interface by its URL alone.
    return not (is_lacking or asked.written or (own.method != "GET" and operation_of(own)))


async def make_unasked(cascade: Cascade, played: PlayedCalls) -> list[RunningJob]:
    """Gives the browser's jobs that detection alone would have missed or got wrong."""
    called = {*(job.interface for job in played.asked), *played.recording.polls}
    browser_adds = [job for job in played.added if job.status == SUCCEEDED and not job.is_furniture]
    recorded = {asked.job_id: asked for asked in played.recording.calls}
    detection, read = cascade.detection, set[RunningJob]()

    async def take(call: PlannedCall, parent: RunningJob) -> None:
        sent = sent_of(call)
        job = cascade.jobs.by_stable_key(cascade.jobs.stable_key(sent))
        if job in browser_adds and job and _is_sent_alike(sent, recorded[job.job_id]):
            browser_adds.remove(job)
            job.source = call.source
        if job is None and await played.name(sent) not in called:
            asked = Asked.of(sent, "load", judge(sent, cascade.page.url).nature)
            asked.parent_job_id, asked.source = parent.job_id, call.source
            job = await played.make(asked)
        if job:
            job.detected = job.detected or call
            await read_on(job)

    async def read_on(job: RunningJob) -> None:
        if job not in read and job.status == SUCCEEDED and job.response:
            read.add(job)
            found = await detection.calls(job, job.response)
            made = []
            for call in (call for call in found if call.skipped not in codes.UNSOLVED):
                why = (
                    JobError(call.skipped, call.detail) if call.skipped else detection.refusal(call.url, job)
                )
                if why:
                    detection.skip(job, None, "", call, why)
                else:
                    made.append(take(call, job))
            await asyncio.gather(*made)

    if cascade.crawl.detector:
        async with cascade.running():
            await read_on(cascade.page)
            # A reply's own markup may name calls, whoever asked for it.
            for job in cascade.jobs.calls():
                await cascade.finished(job)
                await read_on(job)
    return browser_adds
