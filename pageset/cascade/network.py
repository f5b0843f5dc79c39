"""A set as the network of its page: the gate judges each request, and those that pass become its jobs."""

import re
from typing import TYPE_CHECKING

from pageset.cascade.played_calls import PlayedCalls
from pageset.cascade.recording import Asked, Recording
from pageset.discover.row_links import links_of_unshown
from pageset.fetch.cookies import cookie_name
from pageset.fetch.scope import out_of_scope
from pageset.heuristics.gate import Verdict, admitting_pattern
from pageset.heuristics.hosts import is_service
from pageset.heuristics.parts import own_headers
from pageset.heuristics.resources import holds_data, route_of
from pageset.model import codes
from pageset.model.errors import JobError
from pageset.model.received import Received
from pageset.model.rendering import Cause, Served, SetCookie
from pageset.model.traffic import Sent, anchors_to, json_of
from pageset.model.urls import host_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pageset.cascade.cascade import Cascade


class SetNetwork:
    def __init__(self, cascade: "Cascade", page: Received, recording: Recording) -> None:
        self._cascade, self._crawl = cascade, cascade.crawl
        self._page = page
        self._visit = cascade.visit
        self.recording = recording
        self.played = PlayedCalls(cascade, page)
        #: What did not go out, with the gate's verdict.
        self.refused: list[tuple[Sent, Verdict]] = []
        #: The first call to each site that is outside the crawl.
        self.outside: dict[str, str] = {}
        self._files: set[str] = set()
        self._written: set[str] = set()

    @property
    def calls(self) -> int:
        return len(self.played.asked)

    @property
    def news(self) -> int:
        return self.played.news + len(self._files) + self._cascade.links.count

    def document(self) -> Served:
        """The page, with the cookies that its scripts may read."""
        url, exchange = self._page.url, self._cascade.page.outcome.exchange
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
            if not (served and sent.role == "script" and isinstance(json_of(served.response), dict | list)):
                return served
            verdict = verdict._replace(nature="read")
        if not verdict.goes and cause != "try":
            self._note_refusal(sent, verdict)
        if not (verdict.goes and self._is_in_reach(sent)):
            self.refused.append((sent, verdict))
            return None
        headers = own_headers(sent, self._page.url)
        asked = Asked(
            sent.role, sent.method, sent.url, headers, sent.body, sent.started, cause, verdict.nature
        )
        asked.cookies = self._visit.jar.sent_to(sent.url)
        asked.written = sorted(self._written.intersection(asked.cookies))
        served = await self.played.make(asked, self.recording)
        if verdict.as_guest and not self._visit.is_guest and self._crawl.scope.admits(host_of(sent.url)):
            reply = served and served.response
            if reply and (reply.status in (401, 403) or holds_data(reply, sent.role, "unknown")):
                self._advise(sent, "went without your credentials, as nothing shows that it only reads")
        return served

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
        if sent.role != "frame" and is_clean and is_service(sent.url):
            return True
        if sent.role != "frame":
            self.outside.setdefault(host, sent.url.partition("?")[0])
        return False

    async def _file(self, sent: Sent) -> Served | None:
        is_ours = self._crawl.scope.admits(host_of(sent.url))
        if sent.role == "call" and not (is_ours or re.search(r"\.(?:m?js|wasm)(?:\?|$)", sent.url)):
            return None
        found = await self._crawl.scripts.read(sent.url, self._visit, sent.role)
        if isinstance(found, Received):
            self._files.add(sent.url.partition("?")[0])
            return Served(found)
        if sent.role == "script":
            error = JobError("script_unread", f"the page could not run this script: {found.message}")
            self.note(sent.url, error, missing=is_ours and found.code not in codes.LASTING)
        return None

    def take_cookies(self, cookies: "Sequence[SetCookie]") -> None:
        self._written.update(cookie_name(header) for _, header in cookies)
        self._visit.jar.store(cookies)

    def take_anchors(self, html: str) -> None:
        self.recording.anchors.append(html)
        self._cascade.links.add_shown(html, self._cascade.page)

    def take_link(self, url: str, *, leads_on: bool = False) -> None:
        if leads_on:
            self.recording.leads_to.append(url)
            self._cascade.links.add_onward(url, self._cascade.page)
        else:
            self.take_anchors(anchors_to([url]))

    def link_unshown_rows(self) -> None:
        """Once the pager is done. It may have gone where no control took the page."""
        for shown, unshown in self.played.lists_read_further():
            if urls := links_of_unshown(shown, unshown, "".join(self.recording.anchors)):
                self.take_anchors(anchors_to(urls))

    def note(self, url: str, error: JobError, *, missing: bool, method: str = "GET") -> None:
        if (entry := (url, error.code, error.message, missing)) not in self.recording.notes:
            self.recording.notes.append(entry)
            note = self._cascade.jobs.note(
                self._cascade.page, "detection", url, error, handler=None, method=method
            )
            note.missing, note.source = missing, "browser"

    def note_outsiders(self, *, missing: bool) -> None:
        for host, url in self.outside.items():
            self.note(url, out_of_scope(host), missing=missing)

    async def play_again(self, recording: Recording) -> None:
        for asked in recording.calls:
            await self.played.make(asked, self.recording)
        for anchors in recording.anchors:
            self.take_anchors(anchors)
        for url in recording.leads_to:
            self.take_link(url, leads_on=True)
        for url, code, message, missing in recording.notes:
            self.note(url, JobError(code, message), missing=missing)
