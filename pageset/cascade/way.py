"""The way in which one set runs: by detection, by its layout's rules, or in the browser."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from pageset.cascade.recording import Recording
from pageset.model.compression import decompress
from pageset.model.errors import JobError
from pageset.model.layout import BROWSER, DETECTION, GRAVE, PROVEN, RULES, Finding
from pageset.model.options import ALWAYS, AUTO, NEVER
from pageset.model.page_set import FAILED, SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import Ran
from pageset.model.rendering import HOW_TO_GET_ONE, Rendered, Setting, setting_for

if TYPE_CHECKING:
    from pageset.cascade.cascade import Cascade
    from pageset.cascade.layouts import Turn
    from pageset.cascade.network import SetNetwork
    from pageset.layouts.fingerprint import Fingerprint

_log = logging.getLogger("pageset")


class SetWay:
    def __init__(self, cascade: "Cascade", turn: "Turn | None") -> None:
        """`turn` is what an earlier attempt at the set was told."""
        self._cascade, self._crawl = cascade, cascade.crawl
        self.turn = turn
        #: None is detection for want of anything better.
        self.ran: str | None = None
        self.detects = True
        self.network: SetNetwork | None = None
        self.rendered: Rendered | None = None
        #: Why only a browser can give this set its data, if there is none.
        self.lacks: str | None = None
        self._look: Fingerprint | None = None
        self._marks: set[str] = set()
        self._recorded: Recording | None = None
        self._finding: Finding | None = None

    @property
    def plays(self) -> bool:
        return self.ran in (RULES, BROWSER)

    @property
    def keeps_detection(self) -> bool:
        return self.turn is not None and self.turn.layout.detects

    async def choose(self, page: Received) -> bool:
        """False if the stored page is too old for what is to be done with it."""
        crawl, assignment, kind = self._crawl, self._cascade.assignment, self._cascade.chain.kind
        if crawl.offline and assignment.ran:
            self.ran = assignment.ran.way
            if assignment.render and self.plays:
                self._recorded = Recording.restored(assignment.render, crawl.secrets)
                self.detects = self._recorded.detects
            return True
        if not (kind.fetch and page.is_html):
            return True
        mode = ALWAYS if kind.render and crawl.options.render != NEVER else crawl.options.render
        has_browser = crawl.detectors.browser is not None and not crawl.offline
        if crawl.options.render and not kind.render:
            await self._ask(page, has_browser if mode == AUTO else None)
        if mode == ALWAYS:
            self.ran, self.lacks = (BROWSER, None) if has_browser else (None, "it is to be rendered")
        elif mode == AUTO and self.turn:
            layout, role, _ = self.turn
            self.ran = layout.way if role == "go" else None if role == "lacking" else BROWSER
            self.detects = self.ran != RULES or layout.detects
            if role == "lacking" and layout.adds:
                self.lacks = f"on pages like it only the browser found {layout.adds}"
        is_old = self._cascade.page in self._cascade.receiver.replayed and not crawl.offline
        return not (is_old and self.ran == BROWSER)

    async def _ask(self, page: Received, can_render: bool | None) -> None:
        from pageset.discover.layouts import markup_marks
        from pageset.layouts.fingerprint import fingerprint_of

        self._look = fingerprint_of(page, self._cascade.links.reading)
        if can_render is not None:
            self._marks = markup_marks(page.text)
        if self.turn is None or (self.turn.role in ("go", "lacking") and not self.turn.news):
            set_id = self._cascade.assignment.set_id
            self.turn = await self._crawl.layouts.turn(set_id, self._look, self._marks, can_render)

    def _setting(self) -> Setting:
        crawl, turn = self._crawl, self.turn
        asked = [*crawl.options.click, *self._cascade.chain.kind.click]
        setting = setting_for(crawl.headers.user_agent, asked)
        return replace(
            setting,
            engine=turn.layout.engine if turn else None,
            is_sample=not turn or turn.role == "try",
            storage={} if self._cascade.visit.is_guest else crawl.storage,
            languages=crawl.headers.languages,
        )

    async def play(self, page: Received) -> None:
        from pageset.cascade.network import SetNetwork
        from pageset.discover.layouts import shows_nothing

        crawl = self._crawl
        self._cascade.jobs.index_likenesses()
        network = self.network = SetNetwork(self._cascade, page, Recording(self.detects))
        if self._recorded:
            record = self._cascade.assignment.render
            dom = (
                crawl.secrets.unmask(decompress(record.dom)).decode(errors="replace")
                if record and record.dom
                else None
            )
            self.rendered = Rendered("record", dom)
            await network.play_again(self._recorded)
            return
        rendered = self.rendered = await self._render(network)
        network.recording.clicks = rendered.clicks
        if rendered.problem:
            network.note(page.url, rendered.problem, missing=True)
        if network.outside:
            network.note_outsiders(missing=shows_nothing(rendered.dom or ""))

    async def _render(self, network: "SetNetwork") -> Rendered:
        crawl, document = self._crawl, network.document()
        if not (self.turn and self.ran == RULES):
            assert crawl.detectors.browser
            return await crawl.detectors.browser.render(document, network, self._setting())
        try:
            return await crawl.player(self.turn.layout.rules).render(document, network, self._setting())
        except Exception as error:
            # Rules that fall short have the page rendered.
            return Rendered(RULES, problem=JobError("internal_error", self._describe_fault(error)))

    def _describe_fault(self, error: Exception) -> str:
        _log.debug("learning failed on %s", self._cascade.assignment.url, exc_info=True)
        return self._crawl.secrets.mask(f"pageset failed to learn its calls: {error!r}")

    def calls(self) -> list[str]:
        """The interfaces that the page called for data."""
        asked = self.network.played.asked if self.network else ()
        return sorted({work.job.interface for work in asked if not work.aside})

    def marks(self) -> set[str]:
        """The page's marks, and those of what came of it."""
        from pageset.discover.layouts import reply_marks, state_marks

        data = self._cascade.page_data
        marks = self._marks | state_marks(data.get("state") if isinstance(data, dict) else None)
        for work in self._cascade.works[1:]:
            name = work.job.interface
            if work.status == FAILED and work.error and work.outcome.attempts and not work.aside:
                marks.add(f"{GRAVE}{name} {work.error.code}")
            elif (work.says_no or work.errors_beside) and not work.aside:
                marks.add(f"{GRAVE}{name} says no")
            elif self.plays and work.status == SUCCEEDED and work.response:
                marks |= reply_marks(name, work.response)
        if self._cascade.links.lacks_rows:
            marks.add(f"{GRAVE}short list")
        return marks | self._cascade.detection.marks()

    async def conclude(self) -> bool:
        """False if the set is to run again, now that its replies have been seen."""
        turn, crawl = self.turn, self._crawl
        if self.network:
            self.network.recording.own_links = self._cascade.links.only_shown()
            if self.ran == BROWSER and not crawl.offline:
                set_id, usual = self._cascade.assignment.set_id, turn.layout.signs if turn else ()
                if crawl.stale_pages.suspects(set_id, self.network.played.asked, usual):
                    return False
        if turn is None or self._look is None or crawl.offline or crawl.options.render != AUTO:
            return True
        if turn.role == "try":
            from pageset.cascade.sampling import examine

            try:
                self._finding = await examine(self._cascade, turn)
            except Exception as error:
                # The set has its data. The verdict keeps the layout in the browser, which only costs time.
                self._finding = Finding(turn.layout.version, verdict=self._describe_fault(error))
        elif turn.role == "go":
            marks = self.marks()
            if self.ran == RULES:
                calls = self.calls()
                marks |= {*turn.layout.doubts(marks, calls), *(PROVEN + name for name in calls)}
                if self.network and any(missing for *_, missing in self.network.recording.notes):
                    marks.add(f"{GRAVE}fell short")
            set_id, has_browser = self._cascade.assignment.set_id, crawl.detectors.browser is not None
            later = await crawl.layouts.second_thoughts(set_id, self._look, marks, has_browser)
            if later and (later.role != "go" or later.layout.version != turn.layout.version):
                self.turn = later
                return False
        return True

    def finish(self, page: Received) -> None:
        """Leave out of the set what is no data, or say what it may lack."""
        cascade = self._cascade
        if self.network:
            if self.ran == BROWSER and not self._recorded:
                self.network.link_unshown_rows()
            cascade.detection.drop_doubts(cascade.page)
            self.network.played.set_aside()
        elif self.ran is None:
            self._note_lack(page)

    def _note_lack(self, page: Received) -> None:
        cascade, options = self._cascade, self._crawl.options
        is_shell = cascade.detection.is_app_shell(page)
        if is_shell:
            message = "the page is an app shell whose calls cannot be read from its scripts"
            cascade.jobs.fault(cascade.page, None, JobError("app_shell", message))
        why, is_firm = self.lacks or ("the page is an app shell" if is_shell else None), True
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
            note.missing = is_firm and (is_asked_for or self.lacks is not None)

    def outcome(self) -> Ran | None:
        """Stores the record of the play, and gives what the set's result says of it."""
        crawl, assignment, turn = self._crawl, self._cascade.assignment, self.turn
        if crawl.offline and assignment.ran:
            return assignment.ran
        if self.network and self.rendered:
            crawl.runner.record(
                self.network.recording.stored(assignment.set_id, self.rendered.dom, crawl.secrets)
            )
        if turn is None:
            return Ran(None, self.ran, None) if self.ran else None
        finding = self._finding
        if turn.role == "try" and finding is None:
            finding = Finding(turn.layout.version, spoiled="its pages fail when they are fetched again")
        why = turn.layout.why if self.ran in (turn.layout.way, DETECTION) else ""
        return Ran(turn.layout.name, self.ran, turn.layout.version, why, finding)
