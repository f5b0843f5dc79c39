"""One crawl within one worker of the fleet: it runs the batches that Procrastinate hands this worker."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import PagesetError
from pageset.runners.fleet.transactions import FleetTransactions
from pageset.runners.supervisor.pool import Pool
from pageset.runners.supervisor.progress import Progress
from pageset.runners.supervisor.supervisor import Supervisor


class FleetRun(Supervisor):
    _transactions: FleetTransactions

    def __init__(
        self,
        pool: Pool,
        transactions: FleetTransactions,
        crawl: CrawlRecord,
        compiled: CompiledCrawl,
        access: Access,
    ) -> None:
        super().__init__(pool, transactions, crawl, compiled, access)
        self._batches: dict[str, asyncio.Future[None]] = {}
        #: Why this worker cannot run the crawl at all, such as a login that fails.
        self.refusal: str | None = None

    @property
    def stopping(self) -> bool:
        return self._stop_status is not None

    def abort(self, message: str) -> None:
        self.refusal = message
        super().abort(message)

    async def run_batch(self, batch_id: str) -> None:
        """Returns once its sets are committed, or this run has ended; the batch then goes to another worker."""
        assignments = None if self.stopping else await self._store(self._transactions.claim, batch_id)
        if assignments is None or self.stopping:
            return
        self._share_choices()
        committed = asyncio.get_running_loop().create_future()
        self._batches[batch_id] = committed
        if assignments and assignments[0].queue not in self._queues.closed:
            self._queues.stock(assignments[0].queue, assignments, drained=True)
            self._pool.freed()
        else:
            self._news.set()
        await committed

    async def serve(self) -> None:
        """Until it is stopped, or finds that it may no longer write."""
        self._pool.join(self)
        try:
            while not self.stopping:
                await self._gather_records()
                await self._commit_batches()
        except PagesetError as error:
            self._error = error
            self.stop()
        finally:
            await self._leave_pool()
            try:
                if self._backlog and (self._error is None or self.refusal):
                    await self._commit_batches()
            except PagesetError as error:
                self._error = error
            self._release(self._batches)
            self._thread.shutdown(wait=False)
        if self._error:
            raise self._error

    async def _commit_batches(self) -> None:
        self._transactions.progress, self.progress = self.progress, Progress()
        self._transactions.closed_queues = set(self._queues.closed)
        began = set(self._batches)
        await self._commit(always=True)
        self._release(began - self._transactions.held.keys())

    async def recover(self) -> None:
        # Its own batches may be among those lost, which its next commit finds out.
        with suppress(PagesetError):
            await self._store(self._transactions.recover)
        self._news.set()

    def _release(self, batch_ids: Iterable[str]) -> None:
        for batch_id in list(batch_ids):
            committed = self._batches.pop(batch_id)
            if not committed.done():
                committed.set_result(None)

    def _is_hungry(self) -> bool:
        """A finished batch makes room for the next only once it is committed."""
        done = {assignment.set_id for assignment in self._done}
        return bool(done) and any(sets <= done for _, sets in list(self._transactions.held.values()))

    def _has_more(self, queue: str) -> bool:
        return True
