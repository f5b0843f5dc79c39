"""A run's dealings with the store. Each method is one transaction, safe to repeat, and runs off the loop."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

from pageset.cascade.runner_port import choose_name
from pageset.layouts.fingerprint import Fingerprint, closest
from pageset.layouts.policy import decide
from pageset.model.crawl import INTERRUPTED, RUNNING, CrawlRecord, CrawlState
from pageset.model.errors import StoreError
from pageset.model.jsontext import dumps
from pageset.model.layout import Decision, Layout, Question
from pageset.model.page_set import FAILED, FINISHED, PARTIAL, QUEUED, SKIPPED, PageSet
from pageset.model.records import (
    Assignment,
    Named,
    Record,
    ResponseRecord,
    SetResult,
    SetupDone,
    SimilarSeen,
    ends_set,
)
from pageset.runners.seeding import Seeding
from pageset.runners.supervisor.concluding import conclude, trap_warnings, undecided_sites
from pageset.runners.supervisor.queues import Want
from pageset.runners.supervisor.rounds import Rounds
from pageset.runners.supervisor.traps import Traps
from pageset.store import (
    crawls,
    earlier,
    frontier,
    layouts,
    leads,
    server_tables,
    sets,
    signs,
    tallies,
    writer,
)
from pageset.store.database import Database, Unavailable
from pageset.store.graph import Graph
from pageset.store.locks import CrawlLock

Mode = Literal["resume", "retry", "reparse"]
Taken = tuple[str, list[Assignment], bool]

_RERUN = {"resume": (), "retry": (PARTIAL, FAILED, SKIPPED), "reparse": FINISHED}
_MOST_TRAPS = 20


@dataclass(slots=True)
class Fed:
    """What a transaction added to the frontier."""

    queues: set[str] = field(default_factory=set)
    sets: int = 0


class Transactions:
    def __init__(self, database: Database, crawl: CrawlRecord, seeding: Seeding, mode: Mode) -> None:
        self._database = database
        self._crawl = crawl
        self._seeding = seeding
        self.mode = mode
        self._lock = CrawlLock(database.engine, database.path, crawl.crawl_id)
        self._lock_in_doubt = False
        self._traps = Traps()
        self._frontier = frontier.Frontier(crawl.crawl_id)
        #: The sets that this process has made samples of. Only they can hold a lease.
        self._leased: set[str] = set()
        #: Whether finished sets also enter the outbox, in the transaction that finishes them.
        self.fills_outbox = False

    def _guard(self, connection: sa.Connection) -> None:
        """What comes first in each transaction."""
        if self._lock_in_doubt and self._database.path is None:
            self._lock.acquire()

    def _fence(self, connection: sa.Connection) -> CrawlState:
        """Make sure that this run may still write, which also locks the crawl's row, and give its state."""
        crawl = self._crawl
        if not crawls.change(connection, crawl.crawl_id, in_run=crawl.run):
            raise StoreError(f"crawl {crawl.crawl_id} was deleted, or taken over by another process")
        return crawl.state

    @contextmanager
    def _writing(
        self, fed: Fed | None = None, records: Sequence[Record] = ()
    ) -> Iterator[tuple[sa.Connection, Graph, CrawlState]]:
        """Changes to the crawl's state count only if the transaction commits."""
        crawl = self._crawl
        try:
            with self._database.writing() as connection:
                self._guard(connection)
                # Before the crawl's row is locked, for which the other workers of a fleet wait.
                writer.add_responses(connection, records)
                before = self._fence(connection)
                state = copy.deepcopy(before)
                graph = Graph(
                    connection, crawl.crawl_id, crawl.run, None if state.is_unlimited else crawl.options.depth
                )
                yield connection, graph, state
                for url in (
                    graph.linked if len(state.traps) < _MOST_TRAPS and not crawl.options.recipe_text else ()
                ):
                    self._traps.see(url, state.traps)
                if state != before:
                    crawls.change(connection, crawl.crawl_id, state=dumps(state))
        except Unavailable:
            self._lock_in_doubt = True
            raise
        self._lock_in_doubt = False
        crawl.state = state
        if fed:
            fed.queues |= graph.fed_queues
            fed.sets += graph.sets_added

    def begin(self, has_browser: bool = False) -> tuple[dict[str, int], int]:
        """Take the crawl over. Gives the size of each queue, and the number of pages already visited."""
        crawl = self._crawl
        with self._database.writing() as connection:
            self._lock.acquire()
            stored = crawls.find_by_id(connection, crawl.crawl_id)
            given, crawl.run, crawl.state = crawl.state, stored.run + 1, stored.state
            crawl.state.handler_names, crawl.state.needs = given.handler_names, given.needs
            changes: dict[str, Any] = {
                "run": crawl.run,
                "options": dumps(crawl.options),
                "state": dumps(crawl.state),
            }
            crawls.change(connection, crawl.crawl_id, status=RUNNING, **changes)
            writer.mark_pending(connection, crawl.crawl_id, _RERUN[self.mode], crawl.run)
            if self.mode == "retry":
                signs.mark_warned(connection, crawl.crawl_id, crawl.state.warnings, crawl.run)
            if self.mode == "retry" and has_browser:
                layouts.mark_lacking(connection, crawl.crawl_id, crawl.run)
            if stored.options.depth and stored.options.depth != crawl.options.depth:
                Graph(connection, crawl.crawl_id, crawl.run, crawl.options.depth).deepen(stored.options.depth)
                leads.reopen_surveys(connection, crawl.crawl_id)
            if self.mode != "resume":
                self._frontier = frontier.Frontier(crawl.crawl_id, crawl.run)
            counts = tallies.sets_by_status(connection, crawl.crawl_id)
            sizes = self._frontier.queue_sizes(connection, unvisited=self.mode != "reparse")
        return sizes, sum(counts.get(status, 0) for status in FINISHED)

    def new_pages_allowed(self, visited: int) -> int | None:
        limit = self._crawl.options.max_pages
        return 0 if self.mode == "reparse" else None if limit is None else max(limit - visited, 0)

    def commit(self, records: Sequence[Record], requeued: Sequence[str]) -> Fed:
        fed = Fed()
        with self._writing(fed, records) as (connection, graph, state):
            self._write(connection, graph, state, records, requeued)
        return fed

    def _write(
        self,
        connection: sa.Connection,
        graph: Graph,
        state: CrawlState,
        records: Sequence[Record],
        requeued: Sequence[str],
    ) -> None:
        for record in records:
            if isinstance(record, SimilarSeen):
                state.follow_choices.setdefault(record.site, "similar")
                state.page_shapes += [shape for shape in record.shapes if shape not in state.page_shapes]
                if record.listing and record.listing not in state.listing_shapes:
                    state.listing_shapes.append(record.listing)
            elif isinstance(record, SetResult) and record.ran and record.ran.finding:
                layouts.take_finding(connection, self._crawl.crawl_id, record.set_id, record.ran)
            elif isinstance(record, Named):
                state.unread_sitemaps |= record.unread
            elif isinstance(record, SetupDone):
                state.setup_values = record.values
        ended = self._leased.intersection([*map(ends_set, records), *requeued])
        layouts.end_leases(connection, self._crawl.crawl_id, ended)
        writer.write(connection, graph, records, state.follow_choices)
        writer.requeue(connection, requeued, self._crawl.run)
        if self.fills_outbox:
            server_tables.add_to_outbox(connection, records)

    def take(self, wants: Sequence[Want], new_pages: int | None, shallowest: int | None) -> list[Taken]:
        with self._database.reading() as connection:
            taken = self._take(connection, wants, new_pages, shallowest)
            self._load_replay(connection, [assignment for _, kept, _ in taken for assignment in kept])
        return taken

    def _load_replay(self, connection: sa.Connection, assignments: Sequence[Assignment]) -> None:
        frontier.load_replay(connection, assignments)
        if self._crawl.options.since and self.mode != "reparse":
            earlier.load(connection, self._crawl.options.since, assignments)
        if self.mode == "retry":
            signs.load_doubts(connection, assignments, self._crawl.state.warnings)

    def _take(
        self, connection: sa.Connection, wants: Sequence[Want], new_pages: int | None, shallowest: int | None
    ) -> list[Taken]:
        """For each queue its next sets, and whether that was all. At most `new_pages` are unvisited.

        Under such a limit a level starts only when the one before is done, so the same pages win every time.
        """
        taken = []
        for queue, count, held in wants:
            found = self._frontier.peek(connection, queue, count, held, unvisited=new_pages != 0)
            # Should the limit cut this short, the queue is asked again, then for its visited sets alone.
            kept = []
            for assignment in found:
                if new_pages is not None and assignment.status == QUEUED:
                    shallowest = min(shallowest or assignment.depth, assignment.depth)
                    if new_pages == 0 or assignment.depth > shallowest:
                        break
                    new_pages -= 1
                kept.append(assignment)
            taken.append((queue, kept, len(kept) == len(found) < count))
        return taken

    def reload(self, assignments: Sequence[Assignment]) -> None:
        with self._database.reading() as connection:
            frontier.load_replay(connection, assignments)

    def resource(self, key: str) -> ResponseRecord | None:
        with self._database.reading() as connection:
            return frontier.load_resource(connection, key)

    def name_interface(self, candidates: Sequence[str]) -> str:
        if candidates[-1] not in self._crawl.state.interface_names:
            with self._writing() as (_, _, state):
                choose_name(state.interface_names, state.handler_names, candidates)
        return self._crawl.state.interface_names[candidates[-1]]

    def ask_layout(self, question: Question) -> tuple[Layout, Decision]:
        crawl = self._crawl
        page = Fingerprint(question.pattern, question.name, question.structure)
        with self._database.reading() as connection:
            layout = layouts.of_page(connection, crawl.crawl_id, page.pattern, partial(closest, page))
        if layout:
            before = dict(layout.leases)
            decision = decide(layout, question, crawl.run, time.time())
            if not question.pages and layout.leases.keys() <= before.keys():
                return layout, decision
        with self._writing() as (connection, _, _):
            layout = layouts.of_page(connection, crawl.crawl_id, page.pattern, partial(closest, page))
            layout = layout or layouts.new(connection, crawl, page, may_inherit=bool(question.can_render))
            decision = decide(layout, question, crawl.run, time.time())
            layouts.save(connection, crawl.crawl_id, layout)
        if decision == "sample":
            self._leased.add(question.set_id)
        return layout, decision

    def end_leases(self, set_ids: Sequence[str]) -> None:
        """For sets that stopped without a result: they were dropped, or their worker died."""
        if leased := self._leased.intersection(set_ids):
            with self._writing() as (connection, _, _):
                layouts.end_leases(connection, self._crawl.crawl_id, leased)

    def load_samples(self, set_ids: Sequence[str]) -> list[Assignment]:
        with self._database.reading() as connection:
            return frontier.stored_sets(connection, set_ids)

    def more_seeds(self) -> Fed:
        fed = Fed()
        with self._writing(fed) as (_, graph, state):
            self._add_seeds(graph, state)
        return fed

    def _add_seeds(self, graph: Graph, state: CrawlState) -> None:
        if not self._seeding.expand(graph, state.patterns[0]):
            del state.patterns[0]

    def settle_links(self) -> Fed:
        fed = Fed()
        with self._writing(fed) as (connection, graph, state):
            self._settle(connection, graph, state)
        return fed

    def _settle(self, connection: sa.Connection, graph: Graph, state: CrawlState) -> bool:
        """With nothing left to run: the sets that ran under a plan with a gap run again, a site where no seed named
        a similar page is followed everywhere, and the next round of each survey begins.
        """
        crawl, compiled = self._crawl, self._seeding.compiled
        outdated = (
            layouts.mark_outdated(connection, crawl.crawl_id, crawl.run) if self.mode != "reparse" else []
        )
        graph.fed_queues.update(outdated)
        graph.sets_added += len(outdated)
        if outdated or state.patterns or not compiled.detects:
            return bool(outdated)
        may_deepen = crawl.options.may_deepen and not state.is_unlimited
        if may_deepen and leads.all_seeds_are_entrances(connection, crawl.crawl_id):
            state.is_unlimited, graph.max_depth = True, None
            graph.deepen(1)
        if compiled.chooses_links:
            similar = [site for site, choice in state.follow_choices.items() if choice == "similar"]
            waiting = undecided_sites(connection, crawl, state)
            state.follow_choices |= dict.fromkeys(graph.settle_held_links(similar, waiting), "all")
        if not graph.fed_queues:
            Rounds(graph, crawl, compiled, state).advance()
        return bool(graph.fed_queues)

    def end(self, status: str, closed_queues: Sequence[str]) -> None:
        with self._writing() as (connection, _, state):
            self._end(connection, state, status, closed_queues)
        self._crawl.status = status

    def _end(self, connection: sa.Connection, state: CrawlState, status: str, closed: Sequence[str]) -> None:
        state.times_blocked += bool(closed)
        if status == INTERRUPTED:
            # Whoever pressed Ctrl-C does not want to wait for millions of sets to be counted.
            state.coverage = None
            state.warnings = [each for each in state.warnings if each["code"] != "trap"] + trap_warnings(
                state
            )
        else:
            conclude(connection, self._crawl, state, closed)
        crawls.change(connection, self._crawl.crawl_id, status=status)

    def hand_over(self, on_finish: Callable[[Iterable[PageSet], Path], None], folder: Path) -> None:
        with (
            self._database.reading() as connection,
            closing(sets.stream(connection, self._crawl.crawl_id)) as found,
        ):
            on_finish(found, folder)

    def release(self) -> None:
        self._lock.release()
