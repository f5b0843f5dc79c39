"""Reads one running set's page, as served and as rendered, and tells where each of its links stands."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from pageset.cascade.running_job import RunningJob
from pageset.model.outline import BODY, CARD, FRAME, LIST, PAGER, VOUCHED
from pageset.model.received import Received
from pageset.model.requests import PlannedLink

if TYPE_CHECKING:
    from pageset.layouts.reading import Reading

#: The places of a played page's links come after those of the served one.
FIRST_SHOWN = 0x80000
_UTF8_HTML = {"content-type": "text/html; charset=utf-8"}


class Zones:
    """On a category, a product's link is in the zone `card`, "Next" in `pager`, and the menu's links in `frame`."""

    def __init__(self, page: Received, *, is_outlined: bool, has_credentials: bool) -> None:
        self.page = page
        #: The rendered page, once there is one.
        self.dom: str | None = None
        self._is_outlined, self._has_credentials = is_outlined, has_credentials
        self._vouched: set[str] = set()

    @cached_property
    def reading(self) -> "Reading":
        from pageset.layouts.reading import read_page

        return read_page(self.page if self.page.is_html else Received(self.page.url))

    @cached_property
    def rendered_reading(self) -> "Reading | None":
        from pageset.layouts.reading import read_page

        return read_page(self.as_page(self.dom)) if self.dom else None

    def as_page(self, html: str) -> Received:
        return Received(self.page.url, body=html.encode(errors="replace"), headers=_UTF8_HTML)

    def note(self, response: Received, links: list[PlannedLink]) -> None:
        """Notes which of a response's links may be opened with the credentials at once."""
        if self._has_credentials:
            is_served = self._is_outlined and response is self.page
            self._vouched |= self._vouched_in(response, links, self.reading if is_served else None)

    def of(self, link: PlannedLink, job: RunningJob, place: int) -> str:
        if link.further:
            return PAGER
        zone = self.reading.parts.zone_of(link.url) if self._is_outlined else FRAME
        if zone == FRAME and job.parent is None and place >= FIRST_SHOWN:
            zone = self.rendered_reading.parts.zone_of(link.url) if self.rendered_reading else CARD
        elif zone == FRAME and job.parent:
            # The links in a page of comments lead to their authors and to themselves.
            zone = BODY if re.search("review|comment|replies", job.interface) else CARD
        if not self._has_credentials:
            return zone
        # These zones have a page opened with the credentials at once.
        if link.url in self._vouched or (self.dom and link.url in self._vouched_in_dom):
            return zone if zone in (CARD, LIST) else VOUCHED
        return BODY if zone in (CARD, LIST) else zone

    @cached_property
    def _vouched_in_dom(self) -> set[str]:
        return self._vouched_in(self.as_page(self.dom or ""), [], self.rendered_reading)

    def _vouched_in(
        self, response: Received, links: list[PlannedLink], reading: "Reading | None"
    ) -> set[str]:
        from pageset.discover.links import href_of
        from pageset.heuristics.vouching import vouched_links

        anchors = response.tree.css("a[href]") if response.is_html else []
        labelled = [
            (url, " ".join(node.text().split())) for node in anchors if (url := href_of(node, self.page))
        ]
        zones = reading.parts.zones if reading else {}
        rows = {url for url in zones if zones[url] != BODY} if anchors else {link.url for link in links}
        # A nested menu, as on a page that maps the site, can pass for cards. It has no prices and no pictures.
        pictured = {href_of(node, self.page) for node in anchors if node.css_first("img")}
        is_priced = reading is not None and reading.parts.priced_cards > 0
        cards = {url for url in zones if zones[url] == CARD and (is_priced or url in pictured)}
        return vouched_links(
            labelled or [(link.url, "") for link in links], self.page.url, cards=cards, rows=rows
        )
