"""Runs a layout's plan within one set."""

import asyncio

from pageset.cascade.cascade import Cascade
from pageset.cascade.played_calls import PlayedCalls
from pageset.cascade.recording import Asked
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Visit
from pageset.model.errors import JobError
from pageset.model.page_set import IGNORED, SUCCEEDED
from pageset.model.planner import LayoutPlan, Planner, Step
from pageset.model.received import Received
from pageset.model.rendering import Cause
from pageset.model.traffic import Sent, anchors_to, sent_of


def keep_cookies(sent: Sent, visit: Visit) -> Sent:
    """A plan's cookies are those that a script wrote, so they go into the jar beside the site's."""
    if cookies := sent.headers.pop("cookie", ""):
        visit.jar.store([(sent.url, f"{pair}; Path=/") for pair in cookies.split("; ")])
    return sent


class PlanRun:
    """Makes each call that the plan names a job, as the same call from the browser would be."""

    def __init__(self, cascade: Cascade, plan: LayoutPlan, page: Received) -> None:
        self._cascade = cascade
        self.played = PlayedCalls(cascade, page)
        self.planner = Planner(plan, page)
        page.forget_tree()

    async def run(self) -> None:
        cascade, steps = self._cascade, self.planner.start()
        while steps or (steps := self.planner.conclude()):
            async with cascade.running() as tasks:
                self._start(tasks, steps, cascade.page)
            steps = []
        if self.planner.links:
            self.played.recording.anchors.append(anchors := anchors_to(self.planner.links))
            cascade.links.add_shown(anchors, cascade.page)
        if problem := self.planner.problem:
            cascade.jobs.note(cascade.page, "detection", cascade.page.url, problem, missing=True)

    def _start(self, tasks: asyncio.TaskGroup, steps: list[Step], parent: RunningJob) -> None:
        for step in steps:
            tasks.create_task(self._call(tasks, step, parent))

    def _overlaps(self, sent: Sent, before: RunningJob) -> bool:
        """The plan steps through a list by the size of its samples' pages, and the pager by that of this one."""
        jobs, page = self._cascade.jobs, before.response and before.response.list_page
        is_paged = page and page.named and page.rule and page.rule.style == "offset"
        return bool(is_paged) and jobs.by_stable_key(jobs.stable_key(sent)) is None

    async def _call(self, tasks: asyncio.TaskGroup, step: Step, parent: RunningJob) -> None:
        cascade, sent = self._cascade, sent_of(step.call)
        # A list goes on as it would after a scroll, which the gate treats like a load.
        cause: Cause = "scroll" if step.is_further else "load"
        verdict = cascade.crawl.policy.judge(sent, cascade.visit.page_url, cause)
        if not verdict.goes:
            self.planner.problem = JobError("call_refused", f"{step.handler.name}: {verdict.why}")
            return
        if step.is_further and self._overlaps(sent, parent):
            self.planner.problem = JobError("list_short", f"{step.handler.name}: its pages have another size")
            return
        asked = Asked.of(keep_cookies(sent, cascade.visit), cause, verdict.nature)
        asked.parent_job_id, asked.is_further = parent.job_id, step.is_further
        job = await self.played.make(asked, verdict)
        if job is None or job.outcome.error or (job.error and job.error.code == "paging_repeat"):
            return
        if job.response and job.status in (SUCCEEDED, IGNORED):
            self._start(tasks, self.planner.take(step, job.response), job)
