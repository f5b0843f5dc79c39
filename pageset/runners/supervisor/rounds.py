"""Starts the next round of a crawl that surveys its sites: files what the last one found, and opens what is chosen."""

from collections.abc import Sequence
from typing import Any

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.heuristics.lists import numbered
from pageset.layouts.survey import DUPLICATE, PART, Choice
from pageset.layouts.tallies import tally_lists
from pageset.model.crawl import CrawlRecord, CrawlState
from pageset.model.outline import PAGER
from pageset.runners.supervisor.filing import Filing, link_record
from pageset.runners.supervisor.surveys import Surveys, split_batch
from pageset.store import leads
from pageset.store.graph import Graph
from pageset.store.leads import Row

_VIEWS_AT_A_TIME = 8


def _order(row: Row, place: int, *, is_untried: bool) -> tuple[Any, ...]:
    """Orders a round's links: level by level, and one of each group in turn.

    Two cards of each untried group go first, since they show soonest what the items are.
    """
    goes_first = is_untried and place < 2 and row.witnesses
    return not goes_first, row.depth, place, row.url


class Rounds:
    """A lead is a link that waits for the survey's decision. A round opens the leads of the groups that it chose.

    From a home page, the first round opens the menu's links. `advance` then files the cards and pagers that those
    showed, and the second round opens two of each group. If they sell, the third opens all cards of that shape.
    """

    def __init__(self, graph: Graph, crawl: CrawlRecord, compiled: CompiledCrawl, state: CrawlState) -> None:
        self._graph, self._connection, self._crawl_id = graph, graph.connection, crawl.crawl_id
        self._crawl, self._compiled, self._state = crawl, compiled, state
        self._surveys = Surveys(graph.connection, crawl)

    def advance(self) -> None:
        """Leaves the graph with new sets, unless every survey is done."""
        connection, crawl_id, graph = self._connection, self._crawl_id, self._graph
        # Under --max-pages the last round may not be over.
        if leads.has_queued(connection, crawl_id):
            return
        active = leads.unfinished_surveys(connection, crawl_id)
        while not graph.fed_queues:
            Filing(graph, self._crawl, self._compiled, self._surveys, graph.max_depth).file_round()
            self._take_up_nearer_leads()
            active = [each for each in sorted({*active, *self._surveys}) if self._open_next(each)]
            if not active:
                break
        for survey_id, surveyor in self._surveys.items():
            leads.save_survey(
                connection, crawl_id, survey_id, surveyor.survey, is_done=survey_id not in active
            )
        if len(self._surveys) == 1:
            self._expect(*self._surveys)

    def _take_up_nearer_leads(self) -> None:
        """The depth has grown, or a shorter way to their page has turned up."""
        found = leads.now_within(self._connection, self._crawl_id, self._graph.max_depth)
        for row, _ in found:
            self._surveys.group(row).has_waiting = True
        rows = (row._replace(state=leads.WAITING, depth=depth + (row.zone != PAGER)) for row, depth in found)
        leads.save(self._connection, rows)

    def _open_next(self, survey_id: str) -> bool:
        """False if the survey is done."""
        surveyor = self._surveys[survey_id]
        while True:
            choices, room = surveyor.choose()
            if not choices:
                return self._fill_short_lists(survey_id)
            items: list[Row] = []
            others: list[tuple[tuple[Any, ...], Row]] = []
            for choice in choices:
                found = self._waiting(survey_id, choice)
                group = surveyor.survey.groups[choice.group]
                if choice.is_items:
                    items += found
                    continue
                is_untried = not (group.opened or surveyor.survey.products)
                others += [(_order(row, at, is_untried=is_untried), row) for at, row in enumerate(found)]
            chosen = [row for _, row in sorted(others, key=lambda each: each[0])[:room]]
            if self._open(survey_id, items, chosen):
                return True

    def _waiting(self, survey_id: str, choice: Choice) -> list[Row]:
        batch = f"{survey_id}.{choice.group}"
        found = leads.waiting(self._connection, self._crawl_id, batch, choice.most, dives=choice.dives)
        self._surveys[survey_id].survey.groups[choice.group].has_waiting = bool(found)
        return found

    def _open(self, survey_id: str, items: Sequence[Row], others: Sequence[Row]) -> bool:
        """Of the links that may be one item's, a single one is opened. Its page tells what the others are."""
        surveys, rows = self._surveys, [*items, *others]
        known = leads.states_by_key(self._connection, {row.item_key or "" for row in rows})
        opened: list[Row] = []
        duplicates: list[Row] = []
        taken: set[str | None] = set()
        for row in sorted(rows, key=lambda row: (row.witnesses < leads.IN_SITEMAP, len(row.url), row.url)):
            group, states = surveys.group(row), {state for state, _ in known.get(row.item_key or "", ())}
            # The parts of all items end alike, as in /reviews/.
            if group.kind in (DUPLICATE, PART) or surveys[survey_id].takes_all or row.list_key:
                opened.append(row)
            elif leads.GOT_ITEM in states:
                # A further page of a thread is no other URL of it.
                kind = PART if numbered(row.url)[1] else DUPLICATE
                duplicates.append(surveys.regroup(row, survey_id, kind, group.shape, group.parameters))
            elif row.item_key not in taken or not states.isdisjoint(leads.OPENED):
                taken.add(row.item_key)
                opened.append(row)
        leads.save(self._connection, [*duplicates, *(row._replace(state=leads.RUNNING) for row in opened)])
        first = {row.lead_id for row in items}
        self._graph.open_leads([link_record(self._compiled, row) for row in opened], first)
        return bool(opened)

    def _fill_short_lists(self, survey_id: str) -> bool:
        """A list that is capped below its total may give the rest through its filters, or through other listings."""
        surveyor = self._surveys[survey_id]
        if not surveyor.may_fill_lists:
            return False
        shapes = surveyor.item_shapes

        def is_item(card: Any) -> bool:
            is_ours = card.batch is not None and split_batch(card.batch)[0] == survey_id
            return (
                is_ours
                and card.state != leads.GOT_LISTING
                and (not shapes or self._surveys.group(card).shape in shapes)
            )

        tallies = tally_lists(leads.cards_of_lists(self._connection, self._crawl_id), is_item)
        # With as many products as any listing declares, those that one of them did not show came some other way.
        has_all = surveyor.survey.products == surveyor.survey.declared
        short = [tally.list_key for tally in tallies if tally.lacks and not has_all]
        views = leads.waiting_views(self._connection, self._crawl_id, short)
        views.sort(key=lambda row: (row.zone != PAGER, row.depth, row.spread))
        for place in surveyor.waiting_listings() if short else ():
            views += self._waiting(survey_id, Choice(place, _VIEWS_AT_A_TIME))
        surveyor.survey.drought += len(views[:_VIEWS_AT_A_TIME])
        return self._open(survey_id, (), views[:_VIEWS_AT_A_TIME])

    def _expect(self, survey_id: str) -> None:
        surveyor = self._surveys[survey_id]
        survey, shapes = surveyor.survey, surveyor.item_shapes
        batches = [
            f"{survey_id}.{place}"
            for place, group in enumerate(survey.groups)
            if group.shape in shapes and group.kind != DUPLICATE and group.has_waiting
        ]
        coming = leads.count_named(self._connection, self._crawl_id, batches)
        # Where only rendered pages show their price, most products pass for articles.
        self._state.items = survey.products if 4 * survey.products > survey.articles else survey.articles
        self._state.expected = max(survey.declared, self._state.items + coming)
