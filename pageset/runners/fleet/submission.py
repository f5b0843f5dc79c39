"""A run that the fleet carries out. This end only starts it and watches, and may leave at any time."""

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.crawl import INTERRUPTED, RUNNING, CrawlRecord
from pageset.model.waiting import wait_at_most
from pageset.runners.fleet import tasks
from pageset.runners.fleet.transactions import FleetTransactions
from pageset.runners.supervisor.local_run import CrawlRun
from pageset.runners.supervisor.pool import Pool
from pageset.runners.supervisor.progress import Progress
from pageset.runners.supervisor.transactions import Mode
from pageset.store import crawls, fleet
from pageset.store.database import Database

_POLL_SECONDS = 0.3


class Submission(CrawlRun):
    def __init__(
        self,
        pool: Pool,
        database: Database,
        crawl: CrawlRecord,
        compiled: CompiledCrawl,
        access: Access,
        mode: Mode = "resume",
    ) -> None:
        tasks.prepare(database)
        super().__init__(pool, database, crawl, compiled, access, mode)
        self._database = database
        self._said: set[str] = set()

    def _is_under_way(self) -> bool:
        """Whether the fleet is running just this already, so that there is only the watching to do."""
        with self._database.reading() as connection:
            same = crawls.find_by_id(connection, self.crawl.crawl_id).options == self.crawl.options
            return same and self.mode == "resume" and fleet.is_running(connection, self.crawl.crawl_id)

    async def _submit(self) -> None:
        await self._begin()
        transactions = FleetTransactions(
            self._database, self.crawl, self.compiled, self.access, self.mode, "submitter"
        )
        await self._store(
            lambda: transactions.submit(self.progress.queued, fills_outbox=self._transactions.fills_outbox)
        )
        # From here on the crawl's run number alone says who may write.
        await self._store(self._transactions.release)

    async def _carry_out(self) -> None:
        if not await self._store(self._is_under_way):
            await self._submit()
        while not self._stop_status:
            self._show(*await self._store(self._look))
            if self.crawl.status != RUNNING:
                return
            await wait_at_most(_POLL_SECONDS, self._news)
        if self._stop_status != INTERRUPTED:
            await self._store(self._halt, self._stop_status)

    def _halt(self, status: str) -> None:
        with self._database.writing() as connection:
            fleet.halt(connection, self.crawl.crawl_id, status)
        self.crawl.status = status

    def _look(self) -> tuple[CrawlRecord, fleet.FleetCrawl | None, list[fleet.Member]]:
        crawl_id = self.crawl.crawl_id
        with self._database.reading() as connection:
            return (
                crawls.find_by_id(connection, crawl_id),
                fleet.entry(connection, crawl_id),
                fleet.members(connection),
            )

    def _show(self, stored: CrawlRecord, entry: fleet.FleetCrawl | None, members: list[fleet.Member]) -> None:
        self.crawl.status, self.crawl.state = stored.status, stored.state
        self.progress.items, self.progress.expected = stored.state.items, stored.state.expected
        notices = []
        if entry:
            latest, finished_before = Progress.from_dict(entry.progress), self.progress.sets.total()
            self.progress.adopt(latest)
            notices = latest.notices
            if self.on_commit and latest.sets.total() > finished_before:
                self.on_commit([])
        alive = [member for member in members if member.alive]
        refusals = {member.name: cause for member in alive if (cause := member.declined.get(stored.crawl_id))}
        notices += [f"The worker {name} declines this crawl: {cause}" for name, cause in refusals.items()]
        waiting = "No worker is running that takes this crawl; waiting for one: pageset worker --db …"
        if len(refusals) < len(alive):
            self._said.discard(waiting)
        elif stored.status == RUNNING:
            notices.append(waiting)
        for notice in notices:
            if notice not in self._said:
                self._said.add(notice)
                self.progress.notice(notice)
