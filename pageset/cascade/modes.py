"""Gives one set its source of calls: its layout's plan, the browser, or detection."""

import logging
from itertools import chain
from typing import NamedTuple

from pageset.cascade.cascade import Cascade
from pageset.cascade.layouts import Answer
from pageset.cascade.planned import PlanRun
from pageset.cascade.played_calls import PlayedCalls
from pageset.cascade.recorder import Recorder
from pageset.cascade.running_job import RunningJob
from pageset.cascade.sampling import examine
from pageset.layouts.conditions import (
    Condition,
    condition_features,
    conditions_in,
    known_conditions,
    of_script,
)
from pageset.layouts.features import markup_features, query_features, reply_features, state_features
from pageset.layouts.fingerprint import Fingerprint, fingerprint_of
from pageset.layouts.plain_pages import is_plain
from pageset.layouts.policy import conflicts
from pageset.model.errors import JobError
from pageset.model.layout import ANSWERED, BROWSER, CALLED, DETECTION, LINKS, PLAN, URGENT, Finding
from pageset.model.options import ALWAYS, AUTO, NEVER
from pageset.model.page_set import FAILED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import Ran
from pageset.model.rendering import HOW_TO_GET_ONE

_log = logging.getLogger("pageset")
# No sample has this feature, so each page that has it is rendered.
_FELL_SHORT = f"{ANSWERED}not as planned"


class Choice(NamedTuple):
    #: None is detection for want of anything better.
    mode: str | None
    #: Why only a browser can give the set its data, where there is none.
    lacks: str | None = None


def choose(render: str | None, answer: Answer | None, *, has_browser: bool) -> Choice:
    """A set's mode, from --render and from what its layout's policy has decided for it."""
    if render == ALWAYS:
        return Choice(BROWSER) if has_browser else Choice(None, "it is to be rendered")
    if render != AUTO or answer is None:
        return Choice(None)
    if answer.decision == "lacking":
        adds = answer.layout.browser_adds
        return Choice(None, f"on pages like it only the browser found {adds}" if adds else None)
    return Choice(answer.layout.mode if answer.decision == "run" else BROWSER)


def _answer_features(job: RunningJob, *, with_keys: bool) -> set[str]:
    if job.error and (job.error.code == "list_short" or (job.status == FAILED and job.outcome.attempts)):
        return {f"{ANSWERED}{job.interface} {job.error.code}"}
    if job.says_no or job.errors_beside:
        return {f"{ANSWERED}{job.interface} says no"}
    has_data = with_keys and job.status == SUCCEEDED
    return reply_features(job.interface, job.response) if has_data and job.response else set()


class SetMode:
    """Runs one attempt at a set in the mode that its layout calls for, and checks that afterwards."""

    def __init__(self, cascade: Cascade, answer: Answer | None) -> None:
        """`answer` is what an earlier attempt at the set was told."""
        self._cascade, self._crawl = cascade, cascade.crawl
        self.answer = answer
        self.mode: str | None = None
        self.recorder: Recorder | None = None
        #: The calls of the browser or the plan.
        self.played: PlayedCalls | None = None
        self._fingerprint: Fingerprint | None = None
        self._features: set[str] = set()
        self._finding: Finding | None = None

    async def run(self, page: Received | None) -> bool:
        """Makes the page's calls, and settles the set. False if it is to be fetched and run again."""
        cascade = self._cascade
        if page:
            self.mode, lacks = await self._choose(page)
            if self.mode == BROWSER and cascade.page.is_replayed and not self._crawl.offline:
                return False  # A browser would run the stored page against today's site.
            if self.mode == PLAN and (
                plan := self.answer.layout.plan if self.answer else cascade.assignment.plan
            ):
                await self._run_plan(plan, page)
            elif self.mode in (PLAN, BROWSER):
                await self._run_browser(page)
            else:
                await cascade.take_page(reads_scripts=self.mode != LINKS)
            if self.played:
                self.played.set_furniture_aside()
            elif self.mode is None:
                self._note_lack(page, lacks)
        cascade.settle()
        return page is None or await self._holds()

    async def _choose(self, page: Received) -> Choice:
        crawl, ran, kind = self._crawl, self._cascade.assignment.ran, self._cascade.chain.kind
        if crawl.offline and ran:
            return Choice(ran.mode)
        if not (kind.fetch and page.is_html):
            return Choice(None)
        render = ALWAYS if kind.render and crawl.options.render != NEVER else crawl.options.render
        has_browser = crawl.detectors.browser is not None and not crawl.offline
        links = self._cascade.links
        if render == AUTO and links.only_leads_to_products and is_plain(page, links.zones.reading):
            await self._ask_layout(page, None)
            return Choice(LINKS)
        if crawl.compiled.plan.follow is not None or (crawl.options.render and not kind.render):
            await self._ask_layout(page, has_browser if render == AUTO else None)
        return choose(render, self.answer, has_browser=has_browser)

    async def _ask_layout(self, page: Received, can_render: bool | None) -> None:
        reading, set_id = self._cascade.links.zones.reading, self._cascade.assignment.set_id
        self._fingerprint = fingerprint_of(page, reading)
        reading.forget_tree()
        if can_render is not None:
            self._features = markup_features(page.text, reading.html)
        # A set that was told to render keeps its lease from one attempt to the next.
        if self.answer is None or (self.answer.decision in ("run", "lacking") and not self.answer.alarms):
            self.answer = await self._crawl.layouts.ask(
                set_id, self._fingerprint, self._features, can_render, page.forget_tree
            )

    async def _run_plan(self, plan: str, page: Received) -> None:
        cascade = self._cascade
        await cascade.take_page(reads_scripts=False)
        try:
            run = PlanRun(cascade, self._crawl.plan_of(plan), page)
            self.played = run.played
            await run.run()
            self._features |= {_FELL_SHORT} if run.planner.problem else run.planner.features()
            run.planner.release()
        except Exception as error:
            fault = JobError("internal_error", self._describe_fault(error))
            cascade.jobs.note(cascade.page, "detection", page.url, fault, missing=True)
            self._features.add(_FELL_SHORT)

    async def _run_browser(self, page: Received) -> None:
        crawl, answer, record = self._crawl, self.answer, self._cascade.assignment.render
        self.recorder = Recorder(self._cascade, page)
        self.played = self.recorder.played
        if crawl.offline and record:
            await self.recorder.replay(record)
            return
        engine = answer.layout.engine if answer else None
        await self.recorder.record(engine=engine, is_sample=not answer or answer.decision == "sample")
        # Where no policy picks samples, as under --render always, each page is its own.
        is_like_samples = answer and answer.decision == "render" and answer.layout.detection_adds is False
        await self.recorder.finish(reads_scripts=not is_like_samples or crawl.options.render != AUTO)

    def _describe_fault(self, error: Exception) -> str:
        _log.debug("learning failed on %s", self._cascade.assignment.url, exc_info=True)
        return self._crawl.secrets.mask(f"pageset failed to learn its calls: {error!r}")

    def _conditions(self) -> set[Condition]:
        """A sample adds the tests in the scripts that it ran to those that its layout knows."""
        known = known_conditions(self.answer.layout.features if self.answer else ())
        if self.recorder is None or (page := self._cascade.page.response) is None:
            return known
        scripts = (script.reply.once(of_script) for script in self.recorder.scripts)
        return known.union(*map(conditions_in, page.inline_scripts()), *scripts)

    def _all_features(self) -> set[str]:
        """The page's features, and those of what came of it."""
        cascade, state = self._cascade, self._cascade.page.inline_state
        calls = [job for job in cascade.jobs.settled[1:] if not job.is_furniture]
        data = chain([state], (job.response.data for job in calls if job.response))
        return self._features.union(
            state_features(state),
            cascade.detection.features(),
            query_features(cascade.assignment.url, (job.request.url for job in calls)),
            condition_features(self._conditions(), data, cascade.links.zones.reading.html),
            *(_answer_features(job, with_keys=self.mode != DETECTION) for job in calls),
            [f"{URGENT}short list"] * cascade.links.lacks_rows,
        )

    async def _holds(self) -> bool:
        """False if the set is to run again, now that its replies have been seen."""
        answer, crawl, recorder = self.answer, self._crawl, self.recorder
        set_id = self._cascade.assignment.set_id
        if crawl.offline:
            return True
        if recorder:
            usual = answer.layout.markers if answer else ()
            if crawl.stale_pages.suspects(set_id, recorder.played.asked, usual):
                return False
        if answer is None or self._fingerprint is None or crawl.options.render != AUTO:
            return True
        if answer.decision == "sample" and recorder:
            try:
                self._finding = await examine(recorder, answer, self._all_features())
            except Exception as error:
                # The set has its data. The verdict keeps the layout in the browser, which only costs time.
                self._finding = Finding(answer.layout.version, verdict=self._describe_fault(error))
        elif answer.decision == "run":
            features = self._all_features()
            if self.played:
                calls = self.played.interfaces()
                features |= {*conflicts(answer.layout, features, calls), *(CALLED + name for name in calls)}
            has_browser = crawl.detectors.browser is not None
            later = await crawl.layouts.recheck(set_id, self._fingerprint, features, has_browser)
            if later and (later.decision != "run" or later.layout.version != answer.layout.version):
                self.answer = later
                return False
        return True

    def _note_lack(self, page: Received, lacks: str | None) -> None:
        cascade, options = self._cascade, self._crawl.options
        is_shell = cascade.detection.is_app_shell(page)
        if is_shell:
            message = "the page is an app shell whose calls cannot be read from its scripts"
            cascade.jobs.fault(cascade.page, None, JobError("app_shell", message))
        why, is_firm = lacks or ("the page is an app shell" if is_shell else None), True
        if (
            why is None
            and not cascade.chain.kind.trusts_detection
            and (evidence := cascade.detection.evidence(page))
        ):
            why, is_firm = evidence
        if why:
            # Whoever wrote a recipe or a plugin, or turned the browser off, has said what is wanted.
            is_asked_for = (
                options.render == AUTO and options.recipe_text is None and not cascade.chain.has_plugins
            )
            hint = "--render auto gets it" if self._crawl.has_browser else HOW_TO_GET_ONE
            error = JobError("needs_browser", f"{why}; {hint}")
            is_missing = is_firm and (is_asked_for or lacks is not None)
            cascade.jobs.note(cascade.page, "detection", page.url, error, missing=is_missing)

    def outcome(self) -> Ran | None:
        """Stores the recording, and gives what the set's result says of its mode."""
        crawl, assignment, answer = self._crawl, self._cascade.assignment, self.answer
        if crawl.offline and assignment.ran:
            return assignment.ran
        if self.recorder:
            crawl.runner.record(self.recorder.stored())
        if answer is None:
            return Ran(None, self.mode, None) if self.mode else None
        finding = self._finding
        if answer.decision == "sample" and finding is None:
            finding = Finding(answer.layout.version, spoiled="its pages fail when they are fetched again")
        why = answer.layout.why if self.mode in (answer.layout.mode, DETECTION) else ""
        return Ran(answer.layout.name, self.mode, answer.layout.version, why, finding)
