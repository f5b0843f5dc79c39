"""Files the links that a round's pages named, each under its group, and tells the surveys what those pages gave."""

import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.heuristics.lists import is_dated, list_shape, parameters_of
from pageset.heuristics.shapes import item_key
from pageset.layouts import survey as kinds
from pageset.layouts.grouping import Source, is_view, kind_of
from pageset.layouts.survey import Visit
from pageset.model import outline as zones
from pageset.model.crawl import CrawlRecord
from pageset.model.identity import digest, set_id
from pageset.model.outline import Lead
from pageset.model.records import LinkRecord
from pageset.model.urls import origin_of, site_of
from pageset.runners.supervisor.revising import revised
from pageset.runners.supervisor.surveys import Surveys, split_batch
from pageset.store import leads
from pageset.store.graph import UNOPENED, Graph
from pageset.store.leads import Row

_WITNESSES = {
    zones.CARD: leads.ON_CARD,
    zones.LIST: leads.IN_LIST,
    zones.SITEMAP: leads.IN_SITEMAP,
    zones.CATALOGUE: leads.IN_CATALOGUE,
}
_LISTED = leads.ON_CARD | leads.IN_LIST
_UNDECIDED = (leads.WAITING, leads.BEYOND)


def link_record(compiled: CompiledCrawl, row: Row, held_for: str | None = None) -> LinkRecord:
    placement = compiled.place(row.url)
    assert placement and row.from_set_id
    ids = (row.from_set_id, row.lead_id, row.lead_id, row.job_id or row.from_set_id)
    return LinkRecord(*ids, row.url, None, row.via or "", held_for, *placement, row.zone)


class Filing:
    def __init__(
        self, graph: Graph, crawl: CrawlRecord, compiled: CompiledCrawl, surveys: Surveys, depth: int | None
    ) -> None:
        self._graph, self._connection, self._crawl_id = graph, graph.connection, crawl.crawl_id
        self._compiled, self._surveys, self._depth = compiled, surveys, depth
        self._visits: list[tuple[str, Visit]] = []
        #: What the pages in hand need of the store, and what they have changed.
        self._known: dict[str, Row] = {}
        self._changed: dict[str, Row] = {}
        self._links: list[LinkRecord] = []
        self._carded: set[str | None] = set()
        self._marks: set[str] = set()
        self._parents: dict[str, Any] = {}
        self._outlines: list[dict[str, Any]] = []

    def file_round(self) -> None:
        for pages in leads.take_new_links(self._connection, self._crawl_id):
            self._file_pages(pages)
        self._close_unanswered()
        for survey_id, visit in self._visits:
            self._surveys[survey_id].learn(visit)
        items = {survey_id: surveyor.item_shapes for survey_id, surveyor in self._surveys.items()}
        for survey_id, visit in self._visits:
            self._surveys[survey_id].credit(visit, items[survey_id])

    def _close_unanswered(self) -> None:
        """These leads led to no page, or to one that the crawl had already."""
        rows = leads.in_state(self._connection, self._crawl_id, leads.RUNNING)
        leads.save(self._connection, (row._replace(state=leads.GOT_OTHER) for row in rows))
        # A page that failed says nothing of those like it, so it counts against them only below an item.
        failed = self._graph.failed_among(row.lead_id for row in rows if not self._is_below_an_item(row))
        self._gave_nothing(row for row in rows if row.lead_id not in failed)

    def _is_below_an_item(self, row: Row) -> bool:
        return self._surveys.group(row).kind in (kinds.PART, kinds.ASIDE) and not row.witnesses

    def _key(self, url: str) -> str:
        return digest(14, self._crawl_id, item_key(url))

    def _file_pages(self, pages: Sequence[Any]) -> None:
        connection = self._connection
        named = [[Lead(*each) for each in json.loads(page.links)] for page in pages]
        ids = {lead.url: set_id(self._crawl_id, lead.url) for some in named for lead in some}
        self._known = leads.by_id(connection, [*ids.values(), *(page.set_id for page in pages)])
        cards = {
            self._key(lead.url) for some in named for lead in some if lead.zone in (zones.CARD, zones.LIST)
        }
        self._carded = {
            key
            for key, found in leads.states_by_key(connection, cards).items()
            if any(witnesses & _LISTED for _, witnesses in found)
        }
        self._marks = leads.known_marks(connection, self._crawl_id, pages)
        arrivals = leads.leading_to(connection, [page.set_id for page in pages])
        sources = {row.from_set_id or "" for rows in arrivals.values() for row in rows}
        self._parents = leads.outlines_of(connection, sources)
        for page, links in zip(pages, named, strict=True):
            if page.part:
                self._file_named(page, links, ids)
            else:
                self._file_page(page, arrivals.get(page.set_id, []), links, ids)
        leads.save(connection, self._changed.values())
        leads.change_outlines(connection, self._outlines)
        self._graph.add_links(self._links)
        self._changed, self._links, self._outlines = {}, [], []

    def _keep(self, row: Row) -> None:
        if self._known.get(row.lead_id) != row:
            self._known[row.lead_id] = self._changed[row.lead_id] = row

    def _file_named(self, page: Any, links: list[Lead], ids: dict[str, str]) -> None:
        """A sitemap's entries hang under the site's first seed. Under a depth they are only counted."""
        survey_id = _survey_id(page.url)
        seed = self._surveys[survey_id].survey.seed_id or page.set_id
        for lead in links:
            self._file(
                lead,
                ids[lead.url],
                survey_id,
                (kinds.NAMED, parameters_of(lead.url)),
                None if self._depth else seed,
                1,
                None,
            )

    def _file_page(self, page: Any, arrivals: list[Row], links: list[Lead], ids: dict[str, str]) -> None:
        url, lead = page.final_url or page.url, next((row for row in arrivals if row.batch), None)
        survey_id, place = split_batch(lead.batch) if lead else (_survey_id(page.url), None)
        survey = self._surveys[survey_id].survey
        came_by = self._surveys.group(lead).kind if lead else None
        # The translation to which a seed has led takes the seed's place.
        is_seed = page.parent_set_id is None or (page.depth == 1 and not survey.languages)
        if is_seed and not page.is_foreign:
            survey.seed_id = survey.seed_id or page.set_id
            survey.languages = sorted({*survey.languages, page.language or ""})
        witnesses = lead.witnesses if lead and not is_dated(lead.url) else 0
        parent = self._parents.get(lead.from_set_id or "") if lead else None
        learned = revised(page, lead, came_by, parent, self._surveys[survey_id])
        if learned != (page.identity, page.is_foreign, page.list_key, page.total, page.sells):
            self._outlines.append({"id": page.set_id} | learned._asdict())
        survey.declared = max(survey.declared, learned.total or 0)
        sells = learned.sells == zones.SELLS or bool(
            learned.sells and (witnesses or came_by == kinds.PART) and not page.lists
        )
        # A set that runs again, as under a mended plan, has been counted.
        is_again = page.set_id in self._known and self._known[page.set_id].state == leads.GOT_ITEM
        is_copy, is_known = page.digest in self._marks, is_again or page.identity in self._marks
        is_known |= came_by == kinds.DUPLICATE and learned.identity != page.identity
        if learned.is_foreign:
            links = links if page.is_foreign else [each._replace(refusal=zones.LANGUAGES) for each in links]
        else:
            self._marks |= {page.identity, page.digest}
        is_item = sells or bool(witnesses & leads.ON_CARD and not (page.lists or survey.products))
        state = leads.GOT_LISTING if page.lists else leads.GOT_ITEM if is_item else leads.GOT_OTHER
        own = Row(page.set_id, self._crawl_id, url, state, item_key=self._key(url))
        for row in (own, *arrivals):
            row = self._known.get(row.lead_id, row)
            self._keep(row._replace(state=leads.GOT_OTHER if learned.is_foreign else state))

        cards = [
            e.url for e in links if e.zone in (zones.CARD, zones.LIST) and not (e.refusal or is_dated(e.url))
        ]
        new_cards = [card for card in cards if self._key(card) not in self._carded]
        self._carded.update(map(self._key, new_cards))
        view = came_by if came_by in kinds.VIEW_KINDS else None
        is_lesser = page.total is not None and page.total < survey.declared
        is_part = came_by == kinds.PART and bool(survey.products or not page.lists)
        # What a product links to leads no further than the product would, unless it shows cards.
        is_part |= came_by == kinds.ASIDE and self._surveys[survey_id].wants_products and not cards
        source = Source(
            url,
            is_seed,
            is_item or is_part,
            view,
            bool(cards),
            bool(new_cards),
            is_copy,
            is_lesser,
        )
        is_counted = page.total is not None or learned.list_key != page.list_key
        unseen = []
        for each in links:
            kind = kinds.SEED if page.is_foreign else kind_of(each, source)
            parameters = parameters_of(each.url)
            if kind in (kinds.VIEW, kinds.PART) and is_view(each, source):
                parameters = parameters - parameters_of(url) or parameters
            elif each.zone not in (zones.CARD, zones.PAGER):
                kind, parameters = self._surveys[survey_id].as_view(kind, parameters)
            is_of_list = each.zone == zones.PAGER or (is_counted and is_view(each, source))
            list_key = learned.list_key if is_of_list and not page.is_foreign else None
            is_first_sight = self._file(
                each, ids[each.url], survey_id, (kind, parameters), page.set_id, page.depth, list_key
            )
            # A form to ask about a product links back to it, and by another URL than its card's.
            is_news = is_first_sight and not is_dated(each.url) and self._key(each.url) not in self._carded
            if is_news and kind in (kinds.CHILD, kinds.PAGE, kinds.ASIDE):
                unseen.append(each.url)
        visit = Visit(
            group=None if is_again else place,
            shape=list_shape(lead.url if lead else url),
            is_new=not (learned.is_foreign or is_known) and (sells or bool(witnesses) or not is_copy),
            sells=sells and learned.identity == page.identity,
            lists=page.lists,
            cards=frozenset(map(list_shape, cards)),
            new_cards=frozenset(map(list_shape, new_cards)),
            new_links=frozenset(map(list_shape, unseen)),
            has_new_text=not is_copy,
        )
        self._visits.append((survey_id, visit))
        self._gave_nothing(row for row in arrivals if row is not lead and row.state == leads.RUNNING)

    def _gave_nothing(self, rows: Iterable[Row]) -> None:
        for row in rows:
            survey_id, place = split_batch(row.batch)
            self._visits.append((survey_id, Visit(place, "")))

    def _file(
        self,
        lead: Lead,
        lead_id: str,
        survey_id: str,
        group: tuple[str, frozenset[str]],
        source: str | None,
        depth: int,
        list_key: str | None,
    ) -> bool:
        """Whether no page had named it, or none that could open it."""
        known, (kind, parameters) = self._known.get(lead_id), group
        if lead.label_count == 0 and self._surveys[survey_id].is_for_products and not lead.refusal:
            lead = lead._replace(refusal=zones.EMPTY)
        if lead.refusal:
            if known is None:
                self._keep(Row(lead_id, self._crawl_id, lead.url, lead.refusal))
            return False
        # An item's plain links are no list of the site's.
        is_listed = kind != kinds.PART and (kind != kinds.ASIDE or lead.zone == zones.CARD)
        is_within = source is not None and not (self._depth and depth >= self._depth)
        row = Row(
            lead_id=lead_id,
            crawl_id=self._crawl_id,
            url=lead.url,
            state=leads.WAITING if is_within else leads.BEYOND,
            depth=depth + (lead.zone != zones.PAGER),
            spread=zlib.crc32(lead.url.removeprefix(origin_of(lead.url)).encode()) >> 1,
            item_key=self._key(lead.url),
            witnesses=_WITNESSES.get(lead.zone, 0) * is_listed | (known.witnesses if known else 0),
            zone=lead.zone,
            from_set_id=source,
            job_id=lead.job_id or None,
            via=lead.via,
            list_key=list_key,
            label_count=lead.label_count or (known.label_count if known else None),
        )
        is_opened = known is not None and known.state in (leads.RUNNING, *leads.OPENED)
        # A menu's links, and those to pages of the first levels, can better no page's place.
        is_far = is_opened and known is not None and (known.depth or 1) > 2 and lead.zone != zones.FRAME
        if lead.zone in (zones.CARD, zones.LIST) or (source and is_far):
            self._links.append(link_record(self._compiled, row, None if is_opened else UNOPENED))
        is_first_sight = known is None or not (is_opened or known.batch)
        if known is None or is_first_sight or (not is_opened and self._is_better(row, kind, known)):
            self._keep(
                self._surveys.regroup(
                    row, survey_id, kind, list_shape(lead.url), " ".join(sorted(parameters))
                )
            )
        else:
            self._keep(known._replace(witnesses=row.witnesses, label_count=row.label_count))
        return is_first_sight

    def _is_better(self, row: Row, kind: str, known: Row) -> bool:
        """Whether a link gives an unopened lead a stronger claim or a nearer place."""
        had = self._surveys.group(known).kind
        if had == kinds.PART != kind and row.zone == zones.CARD:
            return True
        if had == kinds.DUPLICATE or (
            had in kinds.VIEW_KINDS
            and kind not in (*kinds.VIEW_KINDS, kinds.NEXT, kinds.LESSER)
            and row.zone != zones.CARD
        ):
            return False

        def rank(each: Row, kind: str) -> tuple[bool, bool, int, int]:
            return (
                each.from_set_id is None,
                each.state != leads.WAITING,
                kinds.KINDS.index(kind),
                each.depth or 0,
            )

        return rank(row, kind) < rank(known, had)


def _survey_id(url: str) -> str:
    return digest(10, site_of(url))
