"""Gives one set its source of calls: its layout's plan, the browser, or detection."""

import logging
from dataclasses import replace

from pageset.cascade.cascade import Cascade
from pageset.cascade.layouts import Turn
from pageset.cascade.network import SetNetwork
from pageset.cascade.planned import PlanRun
from pageset.cascade.played_calls import PlayedCalls
from pageset.cascade.recording import Recording
from pageset.cascade.sampling import examine
from pageset.cascade.unasked import make_unasked
from pageset.layouts.features import markup_features, reply_features, state_features
from pageset.layouts.fingerprint import Fingerprint, fingerprint_of
from pageset.layouts.policy import conflicts
from pageset.model.compression import decompress
from pageset.model.errors import JobError
from pageset.model.layout import BROWSER, CALLED, DETECTION, PLAN, URGENT, Finding
from pageset.model.options import ALWAYS, AUTO, NEVER
from pageset.model.page_set import FAILED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import Ran
from pageset.model.rendering import HOW_TO_GET_ONE, Rendered, Setting, setting_for

_log = logging.getLogger("pageset")
_FELL_SHORT = f"{URGENT}plan fell short"


class SetMode:
    """`choose` picks the mode once the page is in, `run` makes the calls, and `holds` says whether that was right."""

    def __init__(self, cascade: Cascade, turn: Turn | None) -> None:
        """`turn` is what an earlier attempt at the set was told."""
        self._cascade, self._crawl = cascade, cascade.crawl
        self.turn = turn
        #: None is detection for want of anything better.
        self.mode: str | None = None
        self._network: SetNetwork | None = None
        #: The calls of the browser or the plan.
        self.played: PlayedCalls | None = None
        self.rendered: Rendered | None = None
        #: Why only a browser can give this set its data, if there is none.
        self._lacks: str | None = None
        self._fingerprint: Fingerprint | None = None
        self._features: set[str] = set()
        self._finding: Finding | None = None

    async def choose(self, page: Received) -> bool:
        """False if the stored page is too old for what is to be done with it."""
        crawl, assignment, kind = self._crawl, self._cascade.assignment, self._cascade.chain.kind
        if crawl.offline and assignment.ran:
            self.mode = assignment.ran.mode
            return True
        if not (kind.fetch and page.is_html):
            return True
        asked = ALWAYS if kind.render and crawl.options.render != NEVER else crawl.options.render
        has_browser = crawl.detectors.browser is not None and not crawl.offline
        if crawl.compiled.plan.follow is not None or (crawl.options.render and not kind.render):
            await self._ask(page, has_browser if asked == AUTO else None)
        if asked == ALWAYS:
            self.mode, self._lacks = (BROWSER, None) if has_browser else (None, "it is to be rendered")
        elif asked == AUTO and self.turn:
            layout, decision, _ = self.turn
            self.mode = {"run": layout.mode, "lacking": None}.get(decision, BROWSER)
            if decision == "lacking" and layout.browser_adds:
                self._lacks = f"on pages like it only the browser found {layout.browser_adds}"
        is_old = self._cascade.page in self._cascade.receiver.replayed and not crawl.offline
        return not (is_old and self.mode == BROWSER)

    async def _ask(self, page: Received, can_render: bool | None) -> None:
        self._fingerprint = fingerprint_of(page, self._cascade.links.reading)
        if can_render is not None:
            self._features = markup_features(page.text, self._cascade.links.reading.html)
        if self.turn is None or (self.turn.decision in ("run", "lacking") and not self.turn.alarms):
            set_id = self._cascade.assignment.set_id
            self.turn = await self._crawl.layouts.turn(set_id, self._fingerprint, self._features, can_render)

    async def run(self, page: Received) -> None:
        cascade, turn = self._cascade, self.turn
        if self.mode not in (PLAN, BROWSER):
            await cascade.take_page(reads_scripts=True)
            if self.mode is None:
                self._note_lack(page)
        elif self.mode == PLAN and (plan := turn.layout.plan if turn else cascade.assignment.plan):
            await self._run_plan(plan, page)
        else:
            await self._run_browser(page)
        if self.played:
            self.played.set_furniture_aside()

    async def _run_plan(self, plan: str, page: Received) -> None:
        cascade = self._cascade
        await cascade.take_page(reads_scripts=False)
        try:
            run = PlanRun(cascade, self._crawl.plan_of(plan), page)
            self.played = run.played
            page.forget_tree()
            await run.run()
            self._features |= {_FELL_SHORT} if run.planner.problem else run.planner.features()
            run.planner.release()
        except Exception as error:
            fault = JobError("internal_error", self._describe_fault(error))
            cascade.jobs.note(cascade.page, "detection", page.url, fault, handler=None).missing = True
            self._features.add(_FELL_SHORT)

    async def _run_browser(self, page: Received) -> None:
        """Offline, the page does again what it was recorded to do."""
        crawl, cascade, record = self._crawl, self._cascade, self._cascade.assignment.render
        network = self._network = SetNetwork(cascade, page)
        self.played, reads_dom = network.played, cascade.chain.kind.render
        if not reads_dom:
            await cascade.take_page(reads_scripts=False)
        async with cascade.running():
            if crawl.offline and record:
                dom = (
                    crawl.secrets.unmask(decompress(record.dom)).decode(errors="replace")
                    if record.dom
                    else None
                )
                self.rendered = Rendered("record", dom)
                await network.play_again(Recording.restored(record, crawl.secrets))
            else:
                assert crawl.detectors.browser
                self.rendered = await crawl.detectors.browser.render(
                    network.document(), network, self._setting()
                )
        cascade.links.take_dom(self.rendered.dom)
        if reads_dom:
            page.replace_text(self.rendered.dom or page.text)
            await cascade.take_page(reads_scripts=False)
        if not crawl.offline:
            await network.finish(self.rendered)
        elif network.recording.detects:
            await make_unasked(cascade, network.played)

    def _setting(self) -> Setting:
        crawl, turn = self._crawl, self.turn
        asked = [*crawl.options.click, *self._cascade.chain.kind.click]
        return replace(
            setting_for(crawl.headers.user_agent, asked),
            engine=turn.layout.engine if turn else None,
            is_sample=not turn or turn.decision == "sample",
            storage={} if self._cascade.visit.is_guest else crawl.storage,
            languages=crawl.headers.languages,
        )

    def _describe_fault(self, error: Exception) -> str:
        _log.debug("learning failed on %s", self._cascade.assignment.url, exc_info=True)
        return self._crawl.secrets.mask(f"pageset failed to learn its calls: {error!r}")

    def _all_features(self) -> set[str]:
        """The page's features, and those of what came of it."""
        cascade = self._cascade
        state = cascade.page_data.get("state") if isinstance(cascade.page_data, dict) else None
        features = self._features | state_features(state) | cascade.detection.features()
        for work in (work for work in cascade.works[1:] if not work.is_furniture):
            name = work.job.interface
            if work.error and (
                work.error.code == "list_short" or (work.status == FAILED and work.outcome.attempts)
            ):
                features.add(f"{URGENT}{name} {work.error.code}")
            elif work.says_no or work.errors_beside:
                features.add(f"{URGENT}{name} says no")
            elif self.mode != DETECTION and work.status == SUCCEEDED and work.response:
                features |= reply_features(name, work.response)
        return features | {f"{URGENT}short list"} if cascade.links.lacks_rows else features

    async def holds(self) -> bool:
        """False if the set is to run again, now that its replies have been seen."""
        turn, crawl, cascade = self.turn, self._crawl, self._cascade
        if self._network:
            self._network.recording.own_links = cascade.links.only_shown()
            usual = turn.layout.markers if turn else ()
            asked = self._network.played.asked
            if not crawl.offline and crawl.stale_pages.suspects(cascade.assignment.set_id, asked, usual):
                return False
        if turn is None or self._fingerprint is None or crawl.offline or crawl.options.render != AUTO:
            return True
        if turn.decision == "sample" and self._network and self.rendered:
            try:
                self._finding = await examine(self._network, self.rendered, turn, self._all_features())
            except Exception as error:
                # The set has its data. The verdict keeps the layout in the browser, which only costs time.
                self._finding = Finding(turn.layout.version, verdict=self._describe_fault(error))
        elif turn.decision == "run":
            features = self._all_features()
            if self.played:
                calls = self.played.interfaces()
                features |= {*conflicts(turn.layout, features, calls), *(CALLED + name for name in calls)}
            set_id, has_browser = cascade.assignment.set_id, crawl.detectors.browser is not None
            later = await crawl.layouts.recheck(set_id, self._fingerprint, features, has_browser)
            if later and (later.decision != "run" or later.layout.version != turn.layout.version):
                self.turn = later
                return False
        return True

    def _note_lack(self, page: Received) -> None:
        cascade, options = self._cascade, self._crawl.options
        is_shell = cascade.detection.is_app_shell(page)
        if is_shell:
            message = "the page is an app shell whose calls cannot be read from its scripts"
            cascade.jobs.fault(cascade.page, None, JobError("app_shell", message))
        why, is_firm = self._lacks or ("the page is an app shell" if is_shell else None), True
        if why is None and (evidence := cascade.detection.evidence(page)):
            why, is_firm = evidence
        if why:
            # Whoever wrote a recipe or a plugin, or turned the browser off, has said what is wanted.
            is_asked_for = (
                options.render == AUTO and options.recipe_text is None and not cascade.chain.has_plugins
            )
            hint = "--render auto gets it" if self._crawl.has_browser else HOW_TO_GET_ONE
            error = JobError("needs_browser", f"{why}; {hint}")
            note = cascade.jobs.note(cascade.page, "detection", page.url, error, handler=None)
            note.missing = is_firm and (is_asked_for or self._lacks is not None)

    def outcome(self) -> Ran | None:
        """Stores the recording, and gives what the set's result says of its mode."""
        crawl, assignment, turn = self._crawl, self._cascade.assignment, self.turn
        if crawl.offline and assignment.ran:
            return assignment.ran
        if self._network and self.rendered:
            crawl.runner.record(
                self._network.recording.stored(assignment.set_id, self.rendered.dom, crawl.secrets)
            )
        if turn is None:
            return Ran(None, self.mode, None) if self.mode else None
        finding = self._finding
        if turn.decision == "sample" and finding is None:
            finding = Finding(turn.layout.version, spoiled="its pages fail when they are fetched again")
        why = turn.layout.why if self.mode in (turn.layout.mode, DETECTION) else ""
        return Ran(turn.layout.name, self.mode, turn.layout.version, why, finding)
