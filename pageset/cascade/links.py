"""The links of one running set: which to follow, and their records."""

import re
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pageset.cascade.context import CrawlContext
from pageset.cascade.work import Work
from pageset.model.errors import JobError
from pageset.model.identity import context_key, digest, set_id
from pageset.model.jsontext import dumps
from pageset.model.records import Assignment, LinkRecord, SimilarSeen
from pageset.model.requests import DetectedLink, Link, PlannedLink
from pageset.model.response import Response
from pageset.model.urls import canonical, host_of, site_of, without_anchor

if TYPE_CHECKING:
    from pageset.discover import Detector


class SetLinks:
    def __init__(self, crawl: CrawlContext, assignment: Assignment, context: Mapping[str, Any]) -> None:
        self._crawl = crawl
        self._assignment = assignment
        self._context = context
        self._is_seed = assignment.depth == 1
        self._chooses = crawl.blueprint.chooses_links
        self._site = site_of(assignment.url)
        self._seen_similar = False
        #: For each link, what was last stored of it and every (job, place in its reply) that named it.
        self._found: dict[str, tuple[LinkRecord, list[tuple[Work, int]]]] = {}
        self._unstored: set[str] = set()
        self.shapes = crawl.shapes

    def start(self, page: Response) -> None:
        self._page = page
        if self._is_seed and self._chooses:
            from pageset.discover import url_shape

            self._own_shape = url_shape(page.url)
            self.shapes = self.shapes | {self._own_shape}

    def detected(self, detector: "Detector", response: Response) -> list[DetectedLink]:
        """The response's links that --follow lets through, or has yet to decide on."""
        follow = self._crawl.options.follow
        chosen = follow == "similar" and self._crawl.follow_choices.get(self._site) == "similar"
        links = detector.links(response, self.shapes, only_similar=chosen)
        return (
            links if follow in ("similar", "all") else [link for link in links if re.search(follow, link.url)]
        )

    def add(self, link: Link, work: Work, place: int) -> None:
        """Raises JobError for a handler's link that cannot be followed. Detection's are just left."""
        crawl, detected = self._crawl, isinstance(link, DetectedLink)
        held_for = None
        if self._chooses and isinstance(link, DetectedLink) and not link.similar:
            choice = crawl.follow_choices.get(self._site)
            if choice == "similar":
                return
            held_for = None if choice else self._site
        url = link.url if detected else self._page._resolve(link.url)
        if url is None:
            raise JobError("bad_url", "it is no http(s) URL")
        url, host = without_anchor(url), host_of(url)
        request = link.request if isinstance(link, PlannedLink) else None
        placement = crawl.blueprint.place(url, request) if crawl.scope.admits(host) else None
        if placement is None:
            if detected:
                return
            if crawl.scope.admits(host):
                raise JobError("no_kind", "it fits no page kind of the recipe")
            raise JobError(
                "out_of_scope", f"it is on {host}, outside the crawl; --allow-host {host} lets it in"
            )
        if self._is_seed and self._chooses and not self._seen_similar:
            self._note_if_similar(url, link)
        url = crawl.secrets.mask_data(url)
        target = set_id(crawl.crawl_id, url, placement.request or "")
        key = digest(20, target, context_key(link.context)) if link.context else target
        if key in self._found and not (held_for is None and self._found[key][0].held_for):
            self._found[key][1].append((work, place))
            return
        context = {**self._context, **(link.context or {})}
        record = LinkRecord(
            *(self._assignment.set_id, key, target, work.job.job_id, url),
            crawl.secrets.mask_data(dumps(context)) if context else None,
            _via(work, place, url),
            held_for,
            *placement,
        )
        self._found[key] = (record, [(work, place)])
        # Most seeds turn out to name similar pages, and then their other links need never be stored.
        if held_for and self._is_seed:
            self._unstored.add(key)
        else:
            self._unstored.discard(key)
            crawl.desk.record(record)

    def _note_if_similar(self, url: str, link: Link) -> None:
        from pageset.discover import url_shape

        similar = link.similar if isinstance(link, DetectedLink) else url_shape(url) in self.shapes
        if similar and canonical(url) not in (canonical(self._page.url), canonical(self._assignment.url)):
            self._seen_similar = True
            self._crawl.follow_choices.setdefault(self._site, "similar")
            self._crawl.shapes.add(self._own_shape)
            self._crawl.desk.record(SimilarSeen(self._site, self._own_shape))

    def keys(self) -> list[str]:
        return list(self._found)

    def finish(self) -> None:
        """Store what was kept back, and credit each link to its nearest job, now that the tree is settled."""
        for key, (record, namers) in self._found.items():
            if record.held_for and self._crawl.follow_choices.get(self._site) == "similar":
                continue
            via, job_id = min((_via(work, place, record.url), work.job.job_id) for work, place in namers)
            if key in self._unstored or (via, job_id) != (record.via, record.job_id):
                self._crawl.desk.record(record._replace(via=via, job_id=job_id))


def _via(work: Work, place: int, url: str) -> str:
    """Nearer jobs first, then the order within a reply. Nothing in it depends on the crawl's id or on timing."""
    return (
        f"{min(work.level, 0xFFFF):04x}{work.key[:4]}{min(place, 0xFFFFF):05x}{zlib.crc32(url.encode()):08x}"
    )
