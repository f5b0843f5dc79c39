"""The links of one running set: which to follow, and their records."""

import dataclasses
import itertools
import re
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pageset.cascade.context import CrawlContext
from pageset.cascade.running_job import RunningJob
from pageset.fetch.scope import out_of_scope
from pageset.model.errors import JobError
from pageset.model.identity import canonical, context_key, digest, set_id
from pageset.model.jsontext import dumps
from pageset.model.options import DEFAULT_MAX_PAGING
from pageset.model.received import Received
from pageset.model.records import HOP, Assignment, LinkRecord, SimilarSeen, hops_in
from pageset.model.requests import PlannedLink
from pageset.model.urls import host_of, site_of, without_anchor, without_visit

if TYPE_CHECKING:
    from pageset.cascade.jobs import SetJobs
    from pageset.discover import Detector

# The links of a played page come after those of the served one.
_FIRST_SHOWN = 0x80000
_UTF8_HTML = {"content-type": "text/html; charset=utf-8"}


class SetLinks:
    def __init__(self, crawl: CrawlContext, assignment: Assignment, context: Mapping[str, Any]) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._context = context
        self._is_seed = assignment.parent_job_id is None
        self._chooses = crawl.compiled.chooses_links
        self._site = site_of(assignment.url)
        self._seen_similar = False
        #: For each link, what was last stored of it and every (job, place in its reply) that named it.
        self._found: dict[str, tuple[LinkRecord, list[tuple[RunningJob, int]]]] = {}
        self._unstored: set[str] = set()
        self._further: set[str] = set()
        #: The links of a seed that may be a listing, which wait until all are known.
        self._undecided: list[tuple[PlannedLink, RunningJob, int]] | None = None
        #: The URL of each link that playing the page showed, and the links that anything else named.
        self._shown: dict[str, str] = {}
        self._named: set[str] = set()
        self._places = itertools.count(_FIRST_SHOWN)
        self._own_shape = ""
        self._cut_at: tuple[RunningJob, str] | None = None
        self.shapes = crawl.shapes
        # A crawl under a recipe has its own levels, and one of an earlier release keeps those that it began with.
        self._knows_listings = crawl.options.render is not None and crawl.options.recipe_text is None

    @property
    def count(self) -> int:
        return len(self._found) + len({link.url for link, _, _ in self._undecided or ()})

    def start(self, page: Received) -> None:
        self._page = page
        if self._is_seed and self._chooses:
            from pageset.discover import url_shape
            from pageset.discover.page_roles import is_home, is_item

            self._own_shape = url_shape(page.url)
            self.shapes = self.shapes | {self._own_shape}
            if self._knows_listings and is_home(page.url):
                # Whatever looks like it, it stands for its site.
                self._seen_similar = True
            elif self._knows_listings and self._own_shape not in self._crawl.item_shapes:
                self._undecided = None if page.is_binary or is_item(page) else []

    def detected(self, detector: "Detector", response: Received) -> list[PlannedLink]:
        """The response's links that --follow lets through, or has yet to decide on."""
        from pageset.discover.links import page_link
        from pageset.discover.page_roles import further_pages

        follow = self._crawl.options.follow
        chosen = follow == "similar" and self._crawl.follow_choices.get(self._site) == "similar"
        links = detector.links(response, self.shapes, only_similar=chosen and self._undecided is None)
        if (
            self._knows_listings
            and response.parent is None
            and (further := further_pages(response, self._page.url))
        ):
            others = [link for link in links if link.url not in further]
            links = [
                *others,
                *(PlannedLink(url, detected=True, further=True) for url in further if page_link(url)),
            ]
        return (
            links if follow in ("similar", "all") else [link for link in links if re.search(follow, link.url)]
        )

    def add_shown(self, anchors: str, page: RunningJob) -> None:
        """The links of a played page."""
        if detector := self._crawl.detector:
            shown = Received(self._page.url, body=anchors.encode(errors="replace"), headers=_UTF8_HTML)
            for link in self.detected(detector, shown):
                self.add(link, page, next(self._places))

    def add_onward(self, url: str, page: RunningJob) -> None:
        """A page that sends its visitor on by script is followed as a further page is."""
        from pageset.discover.links import page_link

        if self._crawl.detector and page_link(url) and canonical(url) != canonical(self._page.url):
            self.add(PlannedLink(url, detected=True, further=True), page, next(self._places))

    def only_shown(self) -> list[str]:
        return [url for key, url in self._shown.items() if key not in self._named]

    def decide(self, dom: str | None, jobs: "SetJobs") -> None:
        """With all its links known: a seed that is a listing stands for its items, and not for its like."""
        if self._undecided is not None:
            self._decide_for_seed(dom, has_more=any(work.source == "paging" for work in jobs.calls()))
        if self._cut_at:
            options = self._crawl.options
            message = (
                f"the listing has more than {options.max_paging or DEFAULT_MAX_PAGING} pages (--max-paging)"
            )
            note = jobs.note(
                self._cut_at[0], "link", self._cut_at[1], JobError("paging_cap", message), handler=None
            )
            note.missing = options.max_paging is None

    def _decide_for_seed(self, dom: str | None, *, has_more: bool) -> None:
        from pageset.discover import url_shape
        from pageset.discover.page_roles import is_page_of, listed_shapes

        found, self._undecided, page = self._undecided or [], None, self._page
        views = [
            page,
            *([Received(page.url, body=dom.encode(errors="replace"), headers=_UTF8_HTML)] if dom else []),
        ]
        has_more = has_more or any(link.further for link, _, _ in found)
        if items := listed_shapes(views, [link.url for link, _, _ in found], has_more=has_more):
            self._choose_similar(items, self._own_shape)
            self.shapes = self._crawl.shapes
        for link, work, place in found:
            is_similar = url_shape(link.url) in self.shapes and not is_page_of(link.url, page.url)
            self.add(dataclasses.replace(link, similar=is_similar), work, place)

    def _choose_similar(self, shapes: list[str], listing: str | None = None) -> None:
        self._seen_similar = True
        choice = self._crawl.follow_choices.get(self._site, "similar")
        self._crawl.take_choices({self._site: choice}, shapes, [listing] if listing else [])
        self._crawl.runner.record(SimilarSeen(self._site, shapes, listing))

    def add(self, link: PlannedLink, work: RunningJob, place: int) -> None:
        """Raises JobError for a handler's link that cannot be followed. Detection's are just left."""
        crawl = self._crawl
        if self._undecided is not None and link.detected:
            self._undecided.append((link, work, place))
            return
        held_for, is_further = None, link.further
        if is_further and hops_in(self._assignment.via) + 1 >= (
            crawl.options.max_paging or DEFAULT_MAX_PAGING
        ):
            self._cut_at = (work, link.url)
            return
        if self._chooses and link.detected and not (link.similar or is_further):
            choice = crawl.follow_choices.get(self._site)
            if choice == "similar":
                return
            held_for = None if choice else self._site
        url = link.url if link.detected else self._page.resolve(link.url)
        if link.safe:
            from pageset.discover.links import page_link

            if page_link(url) is None:
                return
        if url is None:
            raise JobError("bad_url", "it is no http(s) URL")
        url, host = without_visit(without_anchor(url)), host_of(url)
        placement = crawl.compiled.place(url, link.request) if crawl.scope.admits(host) else None
        if placement is None:
            if link.detected or link.safe:
                return
            if crawl.scope.admits(host):
                raise JobError("no_kind", "it fits no page kind of the recipe")
            raise out_of_scope(host)
        if self._is_seed and self._chooses and not self._seen_similar:
            self._note_if_similar(url, link)
        url = crawl.secrets.mask_data(url)
        target = set_id(crawl.crawl_id, url, placement.request or "")
        key = digest(20, target, context_key(link.context)) if link.context else target
        if place >= _FIRST_SHOWN and work.parent is None:
            self._shown[key] = link.url
        else:
            self._named.add(key)
        if is_further:
            self._further.add(key)
        if key in self._found and not (held_for is None and self._found[key][0].held_for):
            self._found[key][1].append((work, place))
            return
        context = {**self._context, **(link.context or {})}
        record = LinkRecord(
            *(self._assignment.set_id, key, target, work.job.job_id, url),
            crawl.secrets.mask_data(dumps(context)) if context else None,
            self._via(key, work, place, url),
            held_for,
            *placement,
        )
        self._found[key] = (record, [(work, place)])
        # Most seeds turn out to name similar pages, and then their other links need never be stored.
        if held_for and self._is_seed:
            self._unstored.add(key)
        else:
            self._unstored.discard(key)
            self._store(record)

    def _store(self, record: LinkRecord) -> None:
        if cap := self._crawl.options.pages_per_shape:
            from pageset.discover import url_shape

            taken = self._crawl.sampled.setdefault(url_shape(record.url), {})
            # No one listing gives them all, since unlike pages teach most.
            is_full = len(taken) >= cap or 4 * list(taken.values()).count(record.from_set_id) >= cap
            if is_full and record.to_set_id not in taken:
                return
            taken.setdefault(record.to_set_id, record.from_set_id)
        self._crawl.runner.record(record)

    def _note_if_similar(self, url: str, link: PlannedLink) -> None:
        from pageset.discover import url_shape

        similar = link.similar if link.detected else url_shape(url) in self.shapes
        if similar and canonical(url) not in (canonical(self._page.url), canonical(self._assignment.url)):
            self._choose_similar([self._own_shape])

    def keys(self) -> list[str]:
        return list(self._found)

    def finish(self) -> None:
        """Store what was kept back, and credit each link to its nearest job, now that the tree is settled."""
        for key, (record, namers) in self._found.items():
            if record.held_for and self._crawl.follow_choices.get(self._site) == "similar":
                continue
            via, job_id = min(
                (self._via(key, work, place, record.url), work.job.job_id) for work, place in namers
            )
            if key in self._unstored or (via, job_id) != (record.via, record.job_id):
                self._store(record._replace(via=via, job_id=job_id))

    def _via(self, key: str, work: RunningJob, place: int, url: str) -> str:
        """Nearer jobs first, then the order within a reply. Nothing in it depends on the crawl's id or on timing."""
        order = f"{min(work.level, 0xFFFF):04x}{work.key[:4]}{min(place, 0xFFFFF):05x}{zlib.crc32(url.encode()):08x}"
        return HOP * (key in self._further) + order
