"""Tries rules on a page that has just been rendered. A call goes out only if they would send it differently."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pageset.cascade.network import SetNetwork
from pageset.cascade.recording import as_response
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Request, Visit
from pageset.heuristics.parts import BROWSERS_OWN, operation_of, parts_of
from pageset.heuristics.volatile import is_noise, likeness
from pageset.model.errors import JobError
from pageset.model.identity import canonical
from pageset.model.page_set import IGNORED
from pageset.model.rendering import Cause, Learner, Renderer, Served, SetCookie, Setting
from pageset.model.traffic import Sent, hrefs_in
from pageset.model.urls import origin_of

if TYPE_CHECKING:
    from pageset.cascade.cascade import Cascade


class Verdict(NamedTuple):
    #: Empty if the rules hold.
    gap: str
    #: They ask for something else in the place of what the page asks for.
    changed: bool = False


class Trial:
    """A network that answers from the set."""

    news = calls = 0

    def __init__(self, cascade: "Cascade", rendered: SetNetwork, learner: Learner) -> None:
        self._cascade, self._crawl = cascade, cascade.crawl
        self._rendered = rendered
        self._learner = learner
        self._document = rendered.document()
        page = self._document.response
        self._visit = Visit(page.url, cascade.visit.proxy, loaded=True)
        self._visit.jar.store(self._document.cookies)
        self._made: set[RunningJob] = set()
        self._links: set[str] = set()
        self._wrong: list[str] = []
        self._differing: list[str] = []

    async def verdict(self, player: Renderer) -> Verdict:
        played = await player.render(self._document, self, Setting())
        # The pager goes on from any first page, whoever asked for that.
        lacking = [
            work.job.interface
            for work in self._rendered.played.asked
            if not (work.aside or work.status == IGNORED or self._is_made(work))
        ]
        problem = [played.problem.message] if played.problem else []
        if lacking:
            return Verdict(f"the rules do not make its call {lacking[0]}", bool(self._wrong or problem))
        links = [url for url in self._rendered.recording.own_links if canonical(url) not in self._links]
        gaps = [
            *self._wrong,
            *problem,
            *self._differing,
            *(f"the rules miss its link {url}" for url in links[:1]),
        ]
        return Verdict(gaps[0] if gaps else "")

    def _is_made(self, work: RunningJob) -> bool:
        while work not in self._made and work.source == "paging" and work.parent:
            work = work.parent
        return work in self._made or (
            work not in self._rendered.played.added and self._cascade.way.keeps_detection
        )

    async def answer(self, sent: Sent, cause: Cause) -> Served | None:
        mask = self._crawl.secrets.mask
        work = self._cascade.jobs.alike(
            likeness(Sent("call", sent.method, mask(sent.url), sent.headers, mask(sent.body)))
        )
        exchange = work.outcome.exchange if work else None
        if work is None or exchange is None:
            # Only asking tells that a list has ended, where the page knew it otherwise.
            if cause == "load":
                path = sent.url.partition("?")[0].removeprefix(origin_of(sent.url))
                self._wrong.append(f"the rules ask for {operation_of(sent) or path} unlike the page")
            return None
        self._made.add(work)
        served = Served(as_response(exchange))
        if unlike := self._unlike(sent, work):
            body = sent.body.encode(errors="surrogateescape")
            request = Request(sent.url, sent.method, sent.headers, body, service=work.request.service)
            again = (await self._crawl.source.fetch(request, self._visit)).exchange
            if again is None or self._learner.differ(
                served.response, as_response(again), is_token=work.aside
            ):
                self._differing.append(f"{work.job.interface} needs {unlike}, which cannot be traced")
        self._visit.jar.store(exchange.cookies)
        return served

    def _unlike(self, sent: Sent, work: RunningJob) -> str:
        """What the browser sent that the rules would not."""
        asked = next(
            (each for each in reversed(self._rendered.recording.calls) if each.job_id == work.job.job_id),
            None,
        )
        if asked is None or asked.is_further:
            return ""
        theirs, ours, cookies = asked.sent(), parts_of(sent), self._visit.jar.sent_to(sent.url)
        names = [
            f'the cookie "{name}"' for name, value in asked.cookies.items() if cookies.get(name) != value
        ]
        for slot, value in parts_of(theirs).items():
            is_header = slot[0] == "header"
            if is_header and ours.get(slot) != value and slot[1] not in (*BROWSERS_OWN, "accept"):
                names.append(f'the header "{slot[1]}"')
            elif not is_header and is_noise(slot, value, theirs) and slot[-1] != "_":
                names.append(f'the value "{slot[-1]}"')
        return " or ".join(names[:3])

    def take_cookies(self, cookies: Sequence[SetCookie]) -> None:
        self._visit.jar.store(cookies)

    def take_anchors(self, anchors: str) -> None:
        self._links.update(map(canonical, hrefs_in(anchors)))

    def take_link(self, url: str, *, leads_on: bool = False) -> None:
        self._links.add(canonical(url))

    def note(self, url: str, error: JobError, *, missing: bool) -> None:
        self._wrong.append(error.message)
