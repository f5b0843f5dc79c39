"""What a page that was rendered for its layout's sake shows: whether detection or rules would have done."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from pageset.cascade.archive import restore
from pageset.cascade.layouts import Turn
from pageset.cascade.recording import Recording
from pageset.cascade.trial import Trial
from pageset.fetch.exchange import Exchange
from pageset.model.layout import RULES, SAMPLES, SAMPLING, Finding
from pageset.model.page_set import IGNORED, SUCCEEDED
from pageset.model.records import Assignment
from pageset.model.secrets import Secrets
from pageset.model.traffic import Load

if TYPE_CHECKING:
    from pageset.cascade.cascade import Cascade


def stored_load(sample: Assignment, secrets: Secrets) -> Load | None:
    """A stored set as the browser loaded it."""
    jobs = {job.job_id: job for job in sample.jobs}

    def reply_of(job_id: str, *, any_kind: bool = False) -> Exchange | None:
        job = jobs.get(job_id)
        record = sample.responses.get(job.response_id or "") if job else None
        is_wanted = any_kind or natures.get(job_id) == "token" or (job and job.code != "not_data")
        return restore(record, secrets) if record and is_wanted else None

    if sample.render is None:
        return None
    recording = Recording.restored(sample.render, secrets)
    natures = {call.job_id: call.nature for call in recording.calls}
    page = reply_of(sample.set_id, any_kind=True)
    return recording.load(page, reply_of) if page else None


async def examine(cascade: "Cascade", turn: Turn) -> Finding:
    way, crawl, layout = cascade.way, cascade.crawl, turn.layout
    network, rendered = way.network, way.rendered
    assert network and rendered
    found = partial(Finding, layout.version, engine=rendered.engine if rendered.took_over else None)
    played, recording = network.played, network.recording
    if troubles := [
        message for _, code, message, missing in recording.notes if missing and "_cap" not in code
    ]:
        return found(spoiled=troubles[0])
    added = sorted({work.job.interface for work in played.added if not work.aside and work.status != IGNORED})
    adds = ", ".join(added[:4]) or ("links" if recording.own_links or recording.leads_to else "")
    detects = any(
        work.status == SUCCEEDED and (work not in played.asked or work.aside) and cascade.is_detected(work)
        for work in cascade.works
    )
    layout.detects = layout.detects or detects
    found = partial(found, sorted(way.marks()), way.calls(), adds, detects, had_news=bool(turn.news))
    if recording.leads_to:
        return found(verdict="its pages lead on to others by script") if layout.adds else found()
    if layout.way == RULES:
        rules = layout.rules
    elif layout.way == SAMPLING and len(layout.samples) >= SAMPLES:
        stored = await crawl.runner.load_samples(layout.samples)
        loads = [load for sample in stored if (load := stored_load(sample, crawl.secrets))]
        learned = await asyncio.to_thread(crawl.detectors.learner().study, loads)
        if learned.rules is None:
            why = crawl.secrets.mask(learned.why)
            return found(verdict=why) if learned.is_final else found(gap=why)
        rules = crawl.secrets.mask(learned.rules)
    else:
        return found()
    verdict = await Trial(cascade, network, crawl.detectors.learner()).verdict(crawl.player(rules))
    return found(
        rules=rules, gap=crawl.secrets.mask(verdict.gap), changed=verdict.changed and layout.way == RULES
    )
