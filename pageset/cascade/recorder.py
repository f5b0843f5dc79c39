"""Records what a page does in the browser. The gate judges each request, and those that pass become jobs."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from pageset.cascade.cascade import Cascade
from pageset.cascade.furniture import furniture_in, is_empty, is_held, poll_key
from pageset.cascade.played_calls import PlayedCalls
from pageset.cascade.recording import Asked, Recording, as_response
from pageset.cascade.running_job import RunningJob
from pageset.cascade.unasked import make_unasked
from pageset.discover.row_links import links_of_unshown
from pageset.fetch.cookies import cookie_name
from pageset.fetch.scope import out_of_scope
from pageset.heuristics.gate import Verdict, admitting_pattern
from pageset.heuristics.hosts import is_service
from pageset.heuristics.money import PRICE
from pageset.heuristics.parts import own_headers
from pageset.heuristics.resources import holds_data, route_of
from pageset.heuristics.shells import shows_nothing
from pageset.model import codes
from pageset.model.compression import decompress
from pageset.model.errors import JobError
from pageset.model.page_set import SUCCEEDED
from pageset.model.received import Received
from pageset.model.records import RenderRecord
from pageset.model.rendering import Cause, Rendered, Served, SetCookie, setting_for
from pageset.model.traffic import Load, Seen, Sent, anchors_to
from pageset.model.urls import host_of


class Recorder:
    """The only network that a set's page has in the browser.

    await recorder.record(is_sample=True)
    await recorder.finish(reads_scripts=True)
    recorder.recording.calls
    """

    def __init__(self, cascade: Cascade, page: Received, *, any_host: bool = False) -> None:
        """`any_host` lets reads go to sites outside the crawl, without the user's credentials."""
        self.cascade, self._crawl = cascade, cascade.crawl
        self._page, self._visit, self._any_host = page, cascade.visit, any_host
        self.played = PlayedCalls(cascade, page)
        self.recording = self.played.recording
        self.rendered = Rendered("record")
        #: The calls that only the browser found, and whether reading the scripts found data that it did not.
        self.browser_adds: list[RunningJob] = []
        self.detection_adds = False
        #: The requests that the gate kept from going out, and the scripts that the page ran.
        self.refused: list[Seen] = []
        self.scripts: list[Seen] = []
        self._streams: set[str] = set()
        #: The first call to each site that is outside the crawl.
        self._outside: dict[str, str] = {}
        self._files: set[str] = set()
        self._written: set[str] = set()

    async def record(self, *, is_sample: bool, engine: str | None = None, wait: float = 0) -> None:
        """`wait` lengthens the page's own time after its load."""
        crawl = self._crawl
        assert crawl.detectors.browser
        usual = setting_for(crawl.headers.user_agent, [*crawl.options.click, *self.cascade.chain.kind.click])
        setting = replace(
            usual,
            engine=engine,
            is_sample=is_sample,
            wait=max(usual.wait, wait),
            storage={} if self._visit.is_guest else crawl.storage,
            languages=crawl.headers.languages,
        )
        async with self._playing():
            self.rendered = await crawl.detectors.browser.render(self.document(), self, setting)

    async def replay(self, record: RenderRecord) -> None:
        """With no browser and no network, the page does again what it was recorded to do."""
        recording = Recording.restored(record, self._crawl.secrets)
        if record.dom:
            self.rendered.dom = self._crawl.secrets.unmask(decompress(record.dom)).decode(errors="replace")
        async with self._playing():
            for asked in recording.calls:
                await self.played.make(asked)
            for anchors in recording.anchors:
                self.take_anchors(anchors)
            for url in recording.leads_to:
                self.take_link(url, leads_on=True)
            for url, code, message, missing in recording.notes:
                self.note(url, JobError(code, message), missing=missing)
        if recording.detects:
            self.recording.polls = recording.polls
            await make_unasked(self.cascade, self.played)

    @asynccontextmanager
    async def _playing(self) -> AsyncIterator[None]:
        """Handlers get the page before the browser does, unless a recipe's fields are to read the DOM."""
        cascade, reads_dom = self.cascade, self.cascade.chain.kind.render
        if not reads_dom:
            await cascade.take_page(reads_scripts=False)
        async with cascade.running():
            yield
        cascade.links.zones.dom = self.rendered.dom
        if reads_dom:
            self._page.replace_text(self.rendered.dom or self._page.text)
            await cascade.take_page(reads_scripts=False)

    def load(self) -> Load:
        """What has been recorded, as the learner takes it."""
        page, jobs = self.cascade.page.outcome.exchange, self.cascade.jobs.calls()
        assert page
        return self.recording.load(
            page, {job.job_id: job.outcome.exchange for job in jobs if job.outcome.exchange}
        )

    def stored(self) -> RenderRecord:
        self.recording.own_links = self.cascade.links.only_shown()
        return self.recording.stored(self.cascade.assignment.set_id, self.rendered.dom, self._crawl.secrets)

    @property
    def calls(self) -> int:
        return len(self.played.asked)

    @property
    def progress(self) -> int:
        brought = sum(job.status == SUCCEEDED and not job.is_furniture for job in self.played.added)
        return brought + len(self._files) + self.cascade.links.count

    def document(self) -> Served:
        """The page, with the cookies that its scripts may read."""
        url, exchange = self._page.url, self.cascade.page.outcome.exchange
        given = [
            (url, f"{name}={value}; Path=/")
            for name, value in self._crawl.headers.session.sent_to(url).items()
            if not self._visit.is_guest
        ]
        return Served(self._page, [*given, *(exchange.cookies if exchange else ())])

    async def answer(self, sent: Sent, cause: Cause) -> Served | None:
        verdict = self._crawl.policy.judge(sent, self._page.url, cause)
        if verdict.nature == "prefetch":
            self.take_link(route_of(sent.url))
            return None
        if verdict.nature == "file":
            served = await self._file(sent)
            # JSONP with a fixed name looks like any script until it is read.
            if not (served and sent.role == "script" and isinstance(served.response.data, dict | list)):
                return served
            verdict = verdict._replace(nature="read")
        if not verdict.goes and cause != "try":
            self._note_refusal(sent, verdict)
            if verdict.nature != "beacon":
                self.refused.append(
                    Seen.of_sent(sent, Received(sent.url), refusal=verdict.why, has_body=False)
                )
        if not (verdict.goes and self._is_in_reach(sent)):
            return None
        if cause == "load" and self._is_long_poll(sent):
            self.recording.polls.append(await self.played.name(sent))
            return None
        asked = Asked.of(sent, cause, verdict.nature)
        asked.headers, asked.cookies = own_headers(sent, self._page.url), self._visit.jar.sent_to(sent.url)
        asked.written = sorted(self._written.intersection(asked.cookies))
        job = await self.played.make(asked, verdict)
        exchange = job.outcome.exchange if job else None
        served = (
            Served(as_response(exchange), exchange.cookies)
            if exchange and exchange.status // 100 != 3
            else None
        )
        if (
            verdict.as_guest
            and verdict.nature != "visitor"
            and not self._visit.is_guest
            and self._crawl.scope.admits(host_of(sent.url))
        ):
            reply = served and served.response
            if reply and (reply.status in (401, 403) or holds_data(reply, sent.role, "unknown")):
                self._advise(sent, "went without your credentials, as nothing shows that it only reads")
        return served

    def _is_long_poll(self, sent: Sent) -> bool:
        """Whether the site has held such a call open for nothing. A page that then asks again is polling."""
        polls, asked = self._crawl.long_polls, self.played.asked
        if any(is_held(job) and is_empty(job) and poll_key(asked[job]) == poll_key(sent) for job in asked):
            polls.add(poll_key(sent))
        return bool(polls) and not polls.isdisjoint((poll_key(sent), self.cascade.jobs.stable_key(sent)))

    def _note_refusal(self, sent: Sent, verdict: Verdict) -> None:
        if not self._crawl.scope.admits(host_of(sent.url)):
            return
        if verdict.nature == "write":
            error = JobError("action", verdict.why)
            self.note(sent.url.partition("?")[0], error, missing=False, method=sent.method)
        elif verdict.nature in ("unknown", "token"):
            self._advise(sent, "followed a click, and nothing shows that it only reads")

    def _advise(self, sent: Sent, what: str) -> None:
        """Only for a request whose effect is unknown. What the gate takes for a write is never offered."""
        pattern = admitting_pattern(sent, self._page.url)
        message = f"{sent.method} {sent.url} {what}; if it does, --allow-call '{pattern}' admits it"
        self.note(
            sent.url.partition("?")[0], JobError("call_refused", message), missing=True, method=sent.method
        )

    def _is_in_reach(self, sent: Sent) -> bool:
        host = host_of(sent.url)
        if self._crawl.scope.admits(host):
            return True
        everything = "\n".join([sent.url, sent.body, *(v for n, v in sent.headers.items() if n != "cookie")])
        # A script can read some of the user's cookies, and they are not for another site.
        is_clean = self._crawl.secrets.mask(everything) == everything
        if sent.role != "frame" and is_clean and (self._any_host or is_service(sent.url)):
            return True
        if sent.role != "frame":
            self._outside.setdefault(host, sent.url.partition("?")[0])
        return False

    async def _file(self, sent: Sent) -> Served | None:
        is_ours = self._crawl.scope.admits(host_of(sent.url))
        if sent.role == "call" and not (is_ours or re.search(r"\.(?:m?js|wasm)(?:\?|$)", sent.url)):
            return None
        found = await self._crawl.scripts.read(sent.url, self._visit, sent.role)
        if isinstance(found, Received):
            self._files.add(sent.url.partition("?")[0])
            self.scripts += [Seen.of_sent(sent, found)] if sent.role == "script" else []
            return Served(found)
        if sent.role == "script":
            error = JobError("script_unread", f"the page could not run this script: {found.message}")
            self.note(sent.url, error, missing=is_ours and found.code not in codes.LASTING)
        return None

    def take_cookies(self, cookies: Sequence[SetCookie]) -> None:
        self._written.update(cookie_name(header) for _, header in cookies)
        self._visit.jar.store(cookies)

    def take_anchors(self, html: str) -> None:
        self.recording.anchors.append(html)
        self.cascade.links.add_shown(html, self.cascade.page)

    def take_link(self, url: str, *, leads_on: bool = False) -> None:
        if leads_on:
            self.recording.leads_to.append(url)
            self.cascade.links.add_onward(url, self.cascade.page)
        else:
            self.take_anchors(anchors_to([url]))

    def take_stream(self, url: str) -> None:
        self._streams.add(url)

    def note(self, url: str, error: JobError, *, missing: bool, method: str = "GET") -> None:
        if (entry := (url, error.code, error.message, missing)) not in self.recording.notes:
            self.recording.notes.append(entry)
            note = self.cascade.jobs.note(self.cascade.page, "detection", url, error, method=method)
            note.missing, note.source = missing, "browser"

    async def finish(self, *, reads_scripts: bool) -> None:
        """Once the page is at rest: note what it went without, and make the calls that only its scripts name."""
        rendered = self.rendered
        self.recording.clicks, self.recording.detects = rendered.clicks, reads_scripts
        if rendered.problem:
            self.note(self._page.url, rendered.problem, missing=True)
        reading = self.cascade.links.zones.rendered_reading
        if self._outside or self._streams:
            self._note_unread(rendered.dom or "", reading.text if reading else "")
        furniture = set(furniture_in(self.played.asked, self._page.url, reading.text)) if reading else set()
        for job in furniture:
            job.is_furniture = True
            self._crawl.long_polls.update([job.stable_key] * is_held(job))
        for asked in self.recording.calls:
            if any(job.job_id == asked.job_id for job in furniture):
                asked.nature = "visitor"
        if reads_scripts:
            before = set(self.played.asked)
            self.browser_adds = await make_unasked(self.cascade, self.played)
            self.detection_adds = any(not job.is_furniture for job in self.played.asked.keys() - before)
        # The pager may have gone where no control took the page.
        for shown, unshown in self.played.lists_read_further():
            if urls := links_of_unshown(shown, unshown, "".join(self.recording.anchors)):
                self.take_anchors(anchors_to(urls))

    def _note_unread(self, dom: str, text: str) -> None:
        """A stream, or a call to another site, is missed only if the page lacks what it would have brought."""
        is_blank = shows_nothing(dom)
        for url, name in [
            *((url, None) for url in self._streams),
            *((url, host) for host, url in self._outside.items()),
        ]:
            lacks_price = bool(re.search("pric|offer", url.partition("//")[2])) and not PRICE.search(text)
            unread = JobError(
                "stream_unread", "the page opens a WebSocket or an event stream, which is not read"
            )
            self.note(url, out_of_scope(name) if name else unread, missing=is_blank or lacks_price)
