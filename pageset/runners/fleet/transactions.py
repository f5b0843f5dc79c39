"""A fleet's dealings with the store. There is no master: whoever commits also hands out what comes next."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.crawl import BLOCKED, FINISHED, RUNNING, CrawlRecord, CrawlState
from pageset.model.errors import JobError, StoreError
from pageset.model.page_set import FAILED, QUEUED
from pageset.model.page_set import FINISHED as VISITED
from pageset.model.records import Assignment, Record, ends_set, failure
from pageset.runners.fleet import tasks
from pageset.runners.seeding import Seeding, seeds_to_come
from pageset.runners.supervisor.progress import Progress
from pageset.runners.supervisor.queues import Want
from pageset.runners.supervisor.transactions import Fed, Mode, Transactions
from pageset.store import crawls, fleet, frontier, layouts, tallies
from pageset.store.bulk import chunks
from pageset.store.database import Database
from pageset.store.fleet import Batch, FleetCrawl
from pageset.store.graph import Graph

SETS_PER_BATCH = 8
_MOST_BATCHES = 2000
_QUEUES_PER_TURN = 20
# After this many deaths under it, each set of a batch runs by itself; after twice as many it has failed.
_SUSPECT_AFTER = 2


class Fenced(StoreError):
    """This worker's sets have gone to another, so nothing that it holds may be written."""


class Ended(Fenced):
    """The crawl came to its end, and this worker holds none of its sets."""


class FleetTransactions(Transactions):
    def __init__(
        self,
        database: Database,
        crawl: CrawlRecord,
        compiled: CompiledCrawl,
        access: Access,
        mode: Mode,
        node: str,
    ) -> None:
        super().__init__(database, crawl, Seeding(compiled, access), mode)
        self._compiled = compiled
        self._node = node
        self._frontier = frontier.Frontier(crawl.crawl_id, None if mode == "resume" else crawl.run)
        #: The batches that this worker holds: their queue, and their sets not yet committed.
        self.held: dict[str, tuple[str, set[str]]] = {}
        #: For the next commit to pass on.
        self.progress = Progress()
        self.closed_queues: set[str] = set()

    def _guard(self, connection: sa.Connection) -> None:
        fleet.guard_transaction(connection, self._node)

    def _fence(self, connection: sa.Connection) -> CrawlState:
        if not crawls.change(connection, self._crawl.crawl_id, in_run=self._crawl.run):
            raise Fenced(f"crawl {self._crawl.crawl_id} was stopped, deleted or started anew")
        if self.held and not fleet.holds_all(connection, self.held):
            raise Fenced("this worker was taken for dead, and its sets went to another")
        stored = crawls.find_by_id(connection, self._crawl.crawl_id)
        # Workers hear of the end at their next round, and until then a sweep or a late record makes them commit.
        if stored.status != RUNNING:
            raise Ended(f"crawl {stored.crawl_id} has ended")
        return stored.state

    def claim(self, batch_id: str) -> list[Assignment] | None:
        """The batch's unfinished sets; None if it has been withdrawn."""
        with self._database.writing() as connection:
            fleet.guard_transaction(connection, self._node)
            batch = fleet.claim(connection, batch_id, self._crawl.run, self._node)
            if batch is None:
                return None
            assignments = frontier.pending_among(connection, batch.set_ids)
            self._load_replay(connection, assignments)
            # It holds the choices of --follow similar, which these sets may be the first to need.
            self._crawl.state = crawls.find_by_id(connection, self._crawl.crawl_id).state
        self.held[batch_id] = (batch.queue, {assignment.set_id for assignment in assignments})
        return assignments

    def commit(self, records: Sequence[Record], requeued: Sequence[str]) -> Fed:
        ended = {ends_set(record) for record in records}
        left = {
            batch_id: (queue, remaining)
            for batch_id, (queue, sets) in self.held.items()
            if (remaining := sets - ended) and queue not in self.closed_queues
        }
        finished = self.held.keys() - left.keys()
        with self._writing(records=records) as (connection, graph, state):
            if entry := fleet.entry(connection, self._crawl.crawl_id):
                self.fills_outbox = entry.fills_outbox
                self._write(connection, graph, state, records, requeued)
                fleet.remove_batches(connection, finished)
                freed = {self.held[batch_id][0] for batch_id in finished}
                self._advance(connection, graph, state, entry, freed, self.progress, self.closed_queues)
        self.held = left
        return Fed()

    def submit(self, queued: int, *, fills_outbox: bool) -> None:
        entry = FleetCrawl(self._crawl.crawl_id, self._crawl.run, self.mode, fills_outbox, "", [], {})
        with self._writing() as (connection, graph, state):
            fleet.withdraw(connection, entry.crawl_id)
            self._advance(connection, graph, state, entry, (), Progress(queued=queued), ())

    def recover(self) -> None:
        """Hand out again the batches whose job is gone: their worker left, stalled or died."""
        with self._writing() as (connection, graph, state):
            entry = fleet.entry(connection, self._crawl.crawl_id)
            lost = fleet.batches(connection, self._crawl.crawl_id, lost=True)
            if entry is None or not lost:
                return
            fleet.remove_batches(connection, [batch.batch_id for batch in lost])
            progress, self.fills_outbox = Progress(), entry.fills_outbox
            for batch in lost:
                sets = frontier.pending_among(connection, batch.set_ids)
                layouts.end_leases(connection, entry.crawl_id, batch.set_ids)
                if batch.deaths < 2 * _SUSPECT_AFTER:
                    size = 1 if batch.deaths >= _SUSPECT_AFTER else len(batch.set_ids)
                    self._issue(connection, batch.queue, chunks(sets, size), batch.deaths)
                    continue
                error = JobError(
                    "worker_died", f"{batch.deaths} workers died or froze while running this set"
                )
                self._write(connection, graph, state, [failure(each, error) for each in sets], ())
                progress.sets[FAILED] += len(sets)
                progress.queued -= len(sets)
            self._advance(connection, graph, state, entry, (), progress, ())

    def _issue(
        self, connection: sa.Connection, queue: str, groups: Iterable[list[Assignment]], deaths: int = 0
    ) -> int:
        crawl = self._crawl
        # A batch's id is its epoch: it is never used twice, so a worker that lost one cannot write under it.
        made = {secrets.token_hex(12): [each.set_id for each in group] for group in groups}
        if made:
            job_ids = tasks.defer(connection, crawl.crawl_id, list(made), in_turn=deaths >= _SUSPECT_AFTER)
            fleet.add_batches(
                connection,
                [
                    Batch(batch_id, crawl.crawl_id, crawl.run, queue, set_ids, job_id, deaths)
                    for (batch_id, set_ids), job_id in zip(made.items(), job_ids, strict=True)
                ],
            )
        return len(made)

    def _advance(
        self,
        connection: sa.Connection,
        graph: Graph,
        state: CrawlState,
        entry: FleetCrawl,
        freed: Iterable[str],
        progress: Progress,
        closed: Iterable[str],
    ) -> None:
        """Top up the batches that are out, or end the crawl if there is nothing left to hand out."""
        entry.closed_queues = sorted({*entry.closed_queues, *closed})
        total = Progress.from_dict(entry.progress)
        total.add(progress)
        to_come = seeds_to_come(state)
        busy = True
        touched = {*freed, *graph.fed_queues}
        if touched or not self.held:
            busy = self._hand_out(connection, entry, touched)
        while not busy and not entry.closed_queues:
            graph.fed_queues.clear()
            if self.mode == "resume" and state.patterns and self._allowance(connection, []) != 0:
                self._add_seeds(graph, state)
            elif not self._settle(connection, graph, state):
                break
            busy = self._hand_out(connection, entry, graph.fed_queues)
        total.queued += graph.sets_added - to_come + seeds_to_come(state)
        entry.progress = total.to_dict()
        fleet.save(connection, entry)
        if not busy:
            self._end(connection, state, BLOCKED if entry.closed_queues else FINISHED, entry.closed_queues)

    def _allowance(self, connection: sa.Connection, out: Sequence[Assignment]) -> int | None:
        if self._crawl.options.max_pages is None:
            return self.new_pages_allowed(0)
        counts = Counter(tallies.sets_by_status(connection, self._crawl.crawl_id))
        return self.new_pages_allowed(
            sum(counts[s] for s in VISITED) + sum(each.status == QUEUED for each in out)
        )

    def _hand_out(self, connection: sa.Connection, entry: FleetCrawl, touched: Iterable[str]) -> bool:
        """Whether any batch is out afterwards."""
        batches = fleet.batches(connection, entry.crawl_id)
        held: dict[str, set[str]] = defaultdict(set)
        for batch in batches:
            held[batch.queue].update(batch.set_ids)
        limited = self._crawl.options.max_pages is not None
        out = frontier.pending_among(connection, set().union(*held.values())) if limited else []
        allowance, shallowest = (
            self._allowance(connection, out),
            min((each.depth for each in out), default=None),
        )
        size = max(SETS_PER_BATCH, self._compiled.batch_size)
        # Twice what one machine would run at once, so that the next batches are always waiting.
        per_queue, count = 2 * max(self._compiled.sets_at_once(), size), len(batches)
        queues, passes = sorted(touched)[: 5 * _QUEUES_PER_TURN], 0 if entry.cursor else 1
        while count < _MOST_BATCHES:
            # Other queues take turns too, so that none waits for ever behind those that are busy.
            further = self._frontier.queues_after(connection, entry.cursor, _QUEUES_PER_TURN)
            wrapped = len(further) < _QUEUES_PER_TURN
            entry.cursor = "" if wrapped else further[-1]
            wants = [
                Want(queue, room // size * size, held[queue])
                for queue in dict.fromkeys([*queues, *further])
                if queue not in entry.closed_queues and (room := per_queue - len(held[queue])) >= size
            ]
            for queue, sets, _ in self._take(connection, wants, allowance, shallowest):
                count += self._issue(connection, queue, chunks(sets, size))
            queues, passes = [], passes + wrapped
            if count or passes == 2:
                break
        return bool(count)
