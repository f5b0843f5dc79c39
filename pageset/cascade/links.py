"""The links of one running set: which to follow, and their records."""

import dataclasses
import itertools
import zlib
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pageset.cascade.context import CrawlContext
from pageset.cascade.running_job import RunningJob
from pageset.cascade.zones import FIRST_SHOWN, Zones
from pageset.fetch.scope import out_of_scope
from pageset.model.errors import JobError
from pageset.model.identity import canonical, context_key, digest, set_id
from pageset.model.jsontext import dumps
from pageset.model.options import AUTO, DEFAULT_MAX_PAGING, PRODUCT_TABLES
from pageset.model.outline import CARD, LIST, SELLS
from pageset.model.received import Received
from pageset.model.records import HOP, Assignment, LinkRecord, SimilarSeen, hops_in
from pageset.model.requests import PlannedLink
from pageset.model.urls import host_of, site_of, without_anchor, without_visit

if TYPE_CHECKING:
    from pageset.cascade.jobs import SetJobs
    from pageset.discover.detector import Detector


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
        #: Detection's links that wait until all are known: a seed's, and those of a page whose site is surveyed.
        self.waiting: list[tuple[PlannedLink, RunningJob, int]] | None = [] if assignment.surveyed else None
        self.is_surveyed = assignment.surveyed
        #: As a seed it is a home page or a listing, and so stands for more than its like.
        self.is_entrance = False
        self.is_outlined = crawl.compiled.finds_pages
        #: The URL of each link that playing the page showed, and the links that anything else named.
        self._shown: dict[str, str] = {}
        self._named: set[str] = set()
        self._places = itertools.count(FIRST_SHOWN)
        self._own_shape = ""
        self._cut_at: tuple[RunningJob, str] | None = None
        self.shapes = crawl.shapes

    @property
    def count(self) -> int:
        return len(self._found) + len({link.url for link, _, _ in self.waiting or ()})

    @property
    def only_leads_to_products(self) -> bool:
        """Whether the page, unless it is a product, matters only for its links."""
        return self._assignment.surveyed and self._crawl.options.table in PRODUCT_TABLES

    @property
    def lacks_rows(self) -> bool:
        """Whether it declares more items than it has links, and names no further page."""
        if (
            not self.is_surveyed
            or (total := self.zones.reading.total) is None
            or hops_in(self._assignment.via)
        ):
            return False
        links = [(link, job.parent or place >= FIRST_SHOWN) for link, job, place in self.waiting or ()]
        later = {link.url for link, is_later in links if is_later}
        return total > max(self.zones.reading.parts.groups) + len(later) and not any(
            link.further for link, _ in links
        )

    def start(self, page: Received) -> None:
        self.page, options = page, self._crawl.options
        self.zones = Zones(page, is_outlined=self.is_outlined, has_credentials=self._crawl.has_credentials)
        if self.is_outlined:
            _ = self.zones.reading
        if self._is_seed and self._crawl.compiled.detects:
            from pageset.heuristics.shapes import url_shape

            self._own_shape = url_shape(page.url)
            self.shapes = self.shapes | {self._own_shape}
            if self.is_outlined and (self._chooses or options.table) and not self._is_item():
                self.waiting = []

    def _is_item(self) -> bool:
        """Whether a seed evidently shows one thing."""
        from pageset.heuristics.lists import names_product

        if self._is_home() or self.zones.reading.total is not None:
            return False
        says_so = names_product(self.page.url) and not self.zones.reading.lists
        return says_so or not self.page.is_html or self.zones.reading.sells == SELLS

    def _is_home(self) -> bool:
        from pageset.heuristics.lists import is_home

        return is_home(self.page.url) or (is_home(self._assignment.url) and self.zones.reading.sells != SELLS)

    def detected(self, detector: "Detector", response: Received) -> list[PlannedLink]:
        """The response's links that --follow lets through, or has yet to decide on."""
        from pageset.discover.links import page_link
        from pageset.discover.pagers import further_pages

        chosen = self._chooses and self._crawl.follow_choices.get(self._site) == "similar"
        links = detector.links(response, self.shapes, only_similar=chosen and self.waiting is None)
        if (
            self.is_outlined
            and response.parent is None
            and (further := further_pages(response, self.page.url))
        ):
            others = [link for link in links if link.url not in further]
            links = [
                *others,
                *(PlannedLink(url, detected=True, further=True) for url in further if page_link(url)),
            ]
        self.zones.note(response, links)
        return links

    def add_shown(self, anchors: str, page: RunningJob) -> None:
        """The links of a played page."""
        # They come without the elements around them, for whose sake the served page may have refused one.
        refused = {link.url for link, _, _ in self.waiting or () if link.refusal}
        if detector := self._crawl.detector:
            for link in self.detected(detector, self.zones.as_page(anchors)):
                if link.url not in refused or link.url in self.zones.reading.parts.zones:
                    self.add(link, page, next(self._places))

    def add_onward(self, url: str, page: RunningJob) -> None:
        """A page that sends its visitor on by script is followed as a further page is."""
        from pageset.discover.links import page_link

        if self._crawl.detector and page_link(url) and canonical(url) != canonical(self.page.url):
            self.add(PlannedLink(url, detected=True, further=True), page, next(self._places))

    def only_shown(self) -> list[str]:
        """The links that only playing the page gave. One to itself or to a list's first page leads nowhere new."""
        from pageset.heuristics.lists import numbered

        own = {canonical(self.page.url), canonical(self._assignment.url)}
        shown = (u for key, u in self._shown.items() if key not in self._named and canonical(u) not in own)
        return [url for url in shown if numbered(url)[0] == url or numbered(url)[1] > 0]

    def _note_source(self, key: str, link: PlannedLink, job: RunningJob, place: int) -> None:
        if place >= FIRST_SHOWN and job.parent is None:
            self._shown[key] = link.url
        else:
            self._named.add(key)

    def decide(self, jobs: "SetJobs") -> None:
        """With all its links known: a seed that is a listing stands for its site or its items, and not for its like."""
        if self.waiting is not None and self._is_seed:
            self._decide_for_seed(has_more=any(job.source == "paging" for job in jobs.calls()))
        for link, job, place in self.waiting or ():
            if not link.refusal and self._crawl.scope.admits(host_of(link.url)):
                self._note_source(link.url, link, job, place)
        if self._cut_at:
            options = self._crawl.options
            message = (
                f"the listing has more than {options.max_paging or DEFAULT_MAX_PAGING} pages (--max-paging)"
            )
            note = jobs.note(
                self._cut_at[0], "link", self._cut_at[1], JobError("paging_cap", message), handler=None
            )
            note.missing = options.max_paging is None

    def _decide_for_seed(self, *, has_more: bool) -> None:
        from pageset.heuristics.lists import is_page_of, list_shape
        from pageset.heuristics.shapes import url_shape

        found, page, options = self.waiting or [], self.page, self._crawl.options
        reading, own = self.zones.rendered_reading or self.zones.reading, list_shape(page.url)
        urls = {link.url for link, job, place in found if self.zones.of(link, job, place) in (CARD, LIST)}
        counts = Counter(url_shape(url) for url in urls)
        like_itself = counts.pop(own, 0)
        most = max(counts.values(), default=0)
        has_more = has_more or any(link.further for link, _, _ in found)
        is_listing = reading.total is not None or (most > like_itself and (has_more or reading.lists))
        self.is_entrance = self._is_home() or is_listing or not ("{" in own or reading.sells)
        self.is_surveyed = self.is_entrance and (options.follow == AUTO or not self._chooses)
        if self.is_surveyed:
            return
        self.waiting = None
        if self._is_home():
            # Whatever looks like it, it stands for its site.
            self._seen_similar = True
        elif is_listing and self._chooses:
            items = sorted(shape for shape, count in counts.items() if 3 * count >= most)
            self._choose_similar(items or [own], self._own_shape if items else None)
            self.shapes = self._crawl.shapes
        for link, job, place in found:
            is_similar = url_shape(link.url) in self.shapes and not is_page_of(link.url, page.url)
            self.add(dataclasses.replace(link, similar=is_similar), job, place)

    def _choose_similar(self, shapes: list[str], listing: str | None = None) -> None:
        self._seen_similar = True
        choice = self._crawl.follow_choices.get(self._site, "similar")
        self._crawl.take_choices({self._site: choice}, shapes, [listing] if listing else [])
        self._crawl.runner.record(SimilarSeen(self._site, shapes, listing))

    def add(self, link: PlannedLink, job: RunningJob, place: int) -> None:
        """Raises JobError for a handler's link that cannot be followed. Detection's are just left."""
        crawl = self._crawl
        if self.waiting is not None and link.detected:
            self.waiting.append((link, job, place))
            return
        if link.refusal or (crawl.options.leaves_out if link.detected else crawl.options.excludes)(link.url):
            return
        held_for, is_further = None, link.further
        if is_further and hops_in(self._assignment.via) + 1 >= (
            crawl.options.max_paging or DEFAULT_MAX_PAGING
        ):
            self._cut_at = (job, link.url)
            return
        if self._chooses and link.detected and not (link.similar or is_further):
            choice = crawl.follow_choices.get(self._site)
            if choice == "similar":
                return
            held_for = None if choice else self._site
        url = link.url if link.detected else self.page.resolve(link.url)
        if link.safe:
            from pageset.discover.links import page_link

            if page_link(url) is None:
                return
        if url is None:
            raise JobError("bad_url", "it is no http(s) URL")
        url, host = without_visit(without_anchor(url), self.page.around.cookies), host_of(url)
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
        self._note_source(key, link, job, place)
        if is_further:
            self._further.add(key)
        if key in self._found and not (held_for is None and self._found[key][0].held_for):
            self._found[key][1].append((job, place))
            return
        context = {**self._context, **(link.context or {})}
        record = LinkRecord(
            *(self._assignment.set_id, key, target, job.job_id, url),
            crawl.secrets.mask_data(dumps(context)) if context else None,
            via_of(job, place, url, is_further=is_further),
            held_for,
            *placement,
            self.zones.of(link, job, place) if link.detected else None,
        )
        self._found[key] = (record, [(job, place)])
        # Most seeds turn out to name similar pages, and then their other links need never be stored.
        if held_for and self._is_seed:
            self._unstored.add(key)
        else:
            self._unstored.discard(key)
            self._store(record)

    def _store(self, record: LinkRecord) -> None:
        if cap := self._crawl.options.pages_per_shape:
            from pageset.heuristics.shapes import url_shape

            taken = self._crawl.sampled.setdefault(url_shape(record.url), {})
            # No one listing gives them all, since unlike pages teach most.
            is_full = len(taken) >= cap or 4 * list(taken.values()).count(record.from_set_id) >= cap
            if is_full and record.to_set_id not in taken:
                return
            taken.setdefault(record.to_set_id, record.from_set_id)
        self._crawl.runner.record(record)

    def _note_if_similar(self, url: str, link: PlannedLink) -> None:
        from pageset.heuristics.shapes import url_shape

        similar = link.similar if link.detected else url_shape(url) in self.shapes
        if similar and canonical(url) not in (canonical(self.page.url), canonical(self._assignment.url)):
            self._choose_similar([self._own_shape])

    def keys(self) -> list[str]:
        return list(self._found)

    def finish(self) -> None:
        """Store what was kept back, and credit each link to its nearest job, now that the tree is settled."""
        for key, (record, namers) in self._found.items():
            if record.held_for and self._crawl.follow_choices.get(self._site) == "similar":
                continue
            via, job_id = min(
                (via_of(job, place, record.url, is_further=key in self._further), job.job_id)
                for job, place in namers
            )
            if key in self._unstored or (via, job_id) != (record.via, record.job_id):
                self._store(record._replace(via=via, job_id=job_id))


def via_of(job: RunningJob, place: int, url: str, *, is_further: bool) -> str:
    """Nearer jobs first, then the order within a reply. Nothing in it depends on the crawl's id or on timing."""
    order = (
        f"{min(job.level, 0xFFFF):04x}{job.key[:4]}{min(place, 0xFFFFF):05x}{zlib.crc32(url.encode()):08x}"
    )
    return HOP * is_further + order
