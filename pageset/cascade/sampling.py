"""What a sample shows: whether a plan would have got what the browser did."""

import asyncio
from functools import partial

from pageset.cascade.context import CrawlContext
from pageset.cascade.layouts import Answer
from pageset.cascade.planned import keep_cookies
from pageset.cascade.recorder import Recorder
from pageset.cascade.recording import as_response, as_seen, stored_load
from pageset.fetch.exchange import Visit
from pageset.layouts.shown import computed_value
from pageset.model.layout import PLAN, SAMPLES, SAMPLING, Finding
from pageset.model.page_set import IGNORED, SUCCEEDED
from pageset.model.rendering import Omission
from pageset.model.traffic import Load


def _own_load(recorder: Recorder) -> Load:
    """The running set, with what its pager got beside the page's own calls."""
    load, jobs = recorder.load(), {job.job_id: job for job in recorder.cascade.jobs.calls()}
    for seen in load.calls:
        job = jobs.pop(seen.job_id)
        # The pager goes on from any first page, whoever asked for that, and a plugin asks again by itself.
        seen.is_needed = not (
            job.is_furniture or job.status == IGNORED or job.source == "paging" or job.maker
        )
        seen.interface = job.interface
    load.paged = list(filter(None, map(as_seen, jobs.values())))
    return load


async def _needs_more(crawl: CrawlContext, recorder: Recorder, omission: Omission) -> bool:
    """Whether the site answers otherwise to a call as the plan would send it, without what only the browser sent."""
    own, sent = recorder.cascade.visit, omission.sent
    visit = Visit(own.page_url, own.proxy, loaded=True, is_guest=own.is_guest)
    visit.jar.store(recorder.document().cookies)
    cookies = omission.seen.cookies_sent.items()
    visit.jar.store(
        [(sent.url, f"{name}={text}; Path=/") for name, text in cookies if name not in omission.seen.written]
    )
    again = (
        await crawl.fetcher.fetch(recorder.played.request_for(keep_cookies(sent, visit)), visit)
    ).exchange
    differ = crawl.detectors.learner().differ
    return again is None or differ(
        omission.seen.reply, as_response(again), is_token=not omission.seen.is_needed
    )


async def examine(recorder: Recorder, answer: Answer, features: set[str]) -> Finding:
    cascade, recording, layout = recorder.cascade, recorder.recording, answer.layout
    crawl, mask, rendered = cascade.crawl, cascade.crawl.secrets.mask, recorder.rendered
    recording.own_links = cascade.links.only_shown()
    found = partial(Finding, layout.version, engine=rendered.engine if rendered.took_over else None)
    if troubles := [text for _, code, text, missing in recording.notes if missing and "_cap" not in code]:
        return found(spoiled=troubles[0])
    added = sorted({job.interface for job in recorder.browser_adds})
    adds = ", ".join(added[:4]) or ("links" if recording.own_links or recording.leads_to else "")
    found = partial(found, calls=recorder.played.interfaces(), browser_adds=adds, alarms=list(answer.alarms))
    found = partial(found, detection_adds=recorder.detection_adds)
    replies = [job.response for job in cascade.jobs.settled if job.response and job.status == SUCCEEDED]
    if verdict := computed_value(cascade.links.zones.reading, cascade.links.zones.rendered_reading, replies):
        return found(sorted(features), verdict=verdict)
    if recording.leads_to:
        return found(
            sorted(features), verdict="its pages lead on to others by script" * bool(layout.browser_adds)
        )
    if layout.mode != PLAN and not (layout.mode == SAMPLING and len(layout.samples) >= SAMPLES):
        return found(sorted(features))
    learner, loads = crawl.detectors.learner(), []
    if layout.mode == PLAN:
        plan = layout.plan
    else:
        stored = await crawl.runner.load_samples(layout.samples)
        loads = [load for sample in stored if (load := stored_load(sample, crawl.secrets))]
        lesson = await asyncio.to_thread(learner.study, loads)
        if lesson.plan is None:
            is_final = lesson.is_final and bool(adds or layout.browser_adds)
            return found(sorted(features), **{"verdict" if is_final else "gap": mask(lesson.why)})
        plan = mask(lesson.plan)
    compiled = crawl.plan_of(plan)
    checked = learner.check(compiled, _own_load(recorder))
    gap = checked.gap
    for load in loads if not gap else ():
        # What the earlier samples showed is no news either.
        earlier = learner.check(compiled, load)
        features = features | earlier.features if not earlier.gap else features
    for omission in checked.omissions if not gap else ():
        if await _needs_more(crawl, recorder, omission):
            gap = f"{omission.seen.interface} needs {omission.difference}, which cannot be traced"
            break
    changed = checked.changed and layout.mode == PLAN
    return found(sorted(features | checked.features), plan=plan, gap=mask(gap), changed=changed)
