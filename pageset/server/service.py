"""The crawls that this server runs: start, stop and go on with them, also after a restart."""

import asyncio
import contextlib
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

from pageset.model.access import Copied
from pageset.model.crawl import BLOCKED, FINISHED, INTERRUPTED
from pageset.model.errors import PagesetError, StoreError
from pageset.model.jsontext import storable
from pageset.model.requests import Seed
from pageset.runners.launch import Launch
from pageset.runners.starting import new_run, next_run
from pageset.runners.supervisor.local_run import CrawlRun
from pageset.runners.supervisor.pool import Pool
from pageset.runners.supervisor.transactions import Mode
from pageset.server.activity import Activity
from pageset.server.grids import Grids
from pageset.server.settings import API, REDIS, Settings
from pageset.store import crawls, deleting, fleet, server_tables
from pageset.store.database import Database
from pageset.store.locks import Busy, CrawlLock, is_being_run
from pageset.store.server_tables import Served

T = TypeVar("T")

PAUSED, CANCELLED, WAITING = "paused", "cancelled", "waiting"

_SWEEP_SECONDS = 2
# No person watches a crawl from Redis, so one that was blocked or broke is tried again after this long.
_REST_SECONDS = 30
_log = logging.getLogger("pageset.server")


class Conflict(PagesetError):
    """The crawl is in no state for what was asked."""


class Given(NamedTuple):
    """What a client brings to a further run."""

    headers: Mapping[str, str] = {}
    curl: Copied | None = None
    max_pages: int | None = None
    variables: Mapping[str, str] = {}


@dataclass(slots=True)
class Live:
    run: CrawlRun
    source: str
    #: It waits for its turn under --max-crawls.
    waiting: bool = True
    halted_as: str | None = None
    #: The run's notices before this one came with its start, and are no problem.
    told: int = 0
    task: asyncio.Task[None] = field(init=False)


class Service:
    def __init__(self, settings: Settings, database: Database, pool: Pool) -> None:
        self.settings, self.database, self._pool = settings, database, pool
        self.live: dict[str, Live] = {}
        self.activity = Activity()
        self.grids = Grids(database, settings.output_folder / ".tables")
        #: What keeps a background chore from its work just now, by the chore's name.
        self.troubles: dict[str, str] = {}
        #: Set whenever a set is committed.
        self.committed = asyncio.Event()
        self.closing = False
        # Redis and HTTP each have their own turns, so that neither can shut the other out.
        self._turns: dict[bool, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(settings.max_crawls)
        )
        self._control = asyncio.Lock()

    async def _transact(self, begin: Any, query: Callable[..., T], *arguments: Any, **named: Any) -> T:
        def work() -> T:
            with begin() as connection:
                return query(connection, *arguments, **named)

        return await asyncio.to_thread(work)

    async def read(self, query: Callable[..., T], *arguments: Any) -> T:
        """Run a function of the store off the loop. It gets a connection first."""
        return await self._transact(self.database.reading, query, *arguments)

    async def write(self, query: Callable[..., T], *arguments: Any, **named: Any) -> T:
        return await self._transact(self.database.writing, query, *arguments, **named)

    def report(self, chore: str, trouble: str | None) -> None:
        """Logs only changes, since a chore in trouble tries again every moment."""
        if trouble is None and chore in self.troubles:
            del self.troubles[chore]
            _log.warning("%s works again", chore)
        elif trouble and self.troubles.get(chore) != trouble:
            self.troubles[chore] = trouble
            _log.warning("%s waits: %s", chore, trouble)

    async def start(self, source: str, launch: Launch, seeds: Sequence[Seed], name: str | None) -> str:
        """Once this returns, the crawl is safe in the store and will run, whatever happens to the server."""
        run = await asyncio.to_thread(new_run, self._pool, lambda: self.database, launch, seeds, name=name)
        async with self._control:
            await self._enlist(run, source)
        return run.crawl.crawl_id

    async def again(self, crawl_id: str, mode: Mode, given: Given) -> None:
        async with self._control:
            crawl = await self.read(crawls.find_by_id, crawl_id)
            entry = await self.read(server_tables.find, crawl_id)
            if crawl_id in self.live or await self.read(is_being_run, self.database.path, crawl_id):
                raise Conflict(f"crawl {crawl_id} is running")
            if crawl.status == CANCELLED:
                raise Conflict(f"crawl {crawl_id} was cancelled; start a new one")
            if mode == "retry" and crawl.status != FINISHED:
                raise Conflict(f"crawl {crawl_id} is not finished; resume it first")
            if entry is None and not self.settings.trusts_clients:
                raise Conflict(f"crawl {crawl_id} began on the command line; run `pageset {mode}` there")
            await self._go_on(crawl_id, entry.source if entry else API, mode, given)

    async def _go_on(self, crawl_id: str, source: str, mode: Mode, given: Given) -> None:
        launch = self.settings.for_next_run(source, given.headers)
        launch.curl, launch.settings["max_pages"] = given.curl, given.max_pages
        launch.variables = given.variables
        run = await asyncio.to_thread(next_run, self._pool, self.database, launch, crawl_id, mode)
        if run.crawl.crawl_id != crawl_id:
            raise Conflict(f"another crawl has the name {crawl_id}; delete that one first")
        await self._enlist(run, source)

    async def _enlist(self, run: CrawlRun, source: str) -> None:
        crawl = run.crawl
        entry = Served(
            crawl.crawl_id, source, True, run.mode, crawl.run + 1, time.time() + _SWEEP_SECONDS, None
        )
        await self.write(server_tables.put, entry)
        live = self.live[crawl.crawl_id] = Live(run, source, told=len(run.progress.notices))
        live.task = asyncio.create_task(self._see_through(live))
        live.task.add_done_callback(lambda _: self.live.pop(crawl.crawl_id))

    async def _execute(self, live: Live) -> None:
        """The one place where runs are started."""
        run = live.run
        credentials = set(run.crawl.state.needs) - {"--proxy", "--transport"}
        if self.settings.launch.fleet and live.source != REDIS and credentials:
            # The workers would answer by name with credentials of their own, for a site that the client chose.
            raise PagesetError("a client's credentials cannot travel to the fleet's workers")
        run.output_folder = self.settings.output_folder
        if run.compiled.plan.on_finish:
            run.output_folder.mkdir(parents=True, exist_ok=True)
        if self.settings.redis or live.source == REDIS:
            run.fill_outbox()
        run.on_commit = lambda _: self.committed.set()
        with self.activity.watching(run.progress):
            await run.run()

    async def _see_through(self, live: Live) -> None:
        crawl, problem = live.run.crawl, None
        turns = self._turns[live.source == REDIS]
        must_wait = turns.locked()
        try:
            async with turns:
                stored = await self.read(crawls.find_by_id, crawl.crawl_id) if must_wait else crawl
                # Another process may have run or stopped it meanwhile.
                if (stored.run, stored.status) != (crawl.run, crawl.status):
                    return
                live.waiting = False
                await self._execute(live)
        except Busy:
            return
        except (PagesetError, OSError) as error:
            problem = str(error)
        except Exception as error:
            _log.exception("pageset itself failed on crawl %s", crawl.crawl_id)
            problem = f"pageset itself failed with {type(error).__name__}; the server's log has the details"
        if crawl.status == BLOCKED and not problem:
            problem = "; ".join(live.run.progress.notices[-3:])
        if live.halted_as != INTERRUPTED or crawl.status == FINISHED:
            await self._settle(crawl.crawl_id, live.source, problem, halted=live.halted_as is not None)

    async def _settle(self, crawl_id: str, source: str, problem: str | None, *, halted: bool = False) -> None:
        if problem:
            _log.warning("crawl %s stopped: %s", crawl_id, problem)
        due = source == REDIS and bool(problem) and not halted
        columns = {"due": due, "not_before": time.time() + _REST_SECONDS}
        # If the store is away, the crawl stays due and a sweep takes it up.
        with contextlib.suppress(StoreError):
            await self.write(server_tables.change, crawl_id, problem=problem and storable(problem), **columns)

    async def halt(self, crawl_id: str, status: str) -> None:
        """Pause or cancel. All finished work is stored when this returns."""
        async with self._control:
            if live := self.live.get(crawl_id):
                await self.write(server_tables.change, crawl_id, due=False)
                self._stop(live, status)
                await asyncio.wait([live.task])
            if live is None or live.waiting:
                await self.write(self._mark, crawl_id, status, live is not None)

    async def delete(self, crawl_id: str) -> None:
        """It is gone when this returns. What it stored goes afterwards, or with the next delete."""
        await self.read(crawls.find_by_id, crawl_id)
        if crawl_id in self.live:
            await self.halt(crawl_id, CANCELLED)
        async with self._control:
            await asyncio.to_thread(deleting.forget, self.database, crawl_id)
        self.grids.forget(crawl_id)
        threading.Thread(target=self._purge, name="pageset delete", daemon=True).start()

    def _purge(self) -> None:
        try:
            deleting.purge(self.database)
        except StoreError as error:
            _log.warning("what a deleted crawl stored stays until the next delete: %s", error)

    def _stop(self, live: Live, status: str) -> None:
        live.halted_as = live.halted_as or status
        if live.waiting:
            live.task.cancel()
        else:
            live.run.stop(status)

    def _mark(self, connection: Any, crawl_id: str, status: str, was_waiting: bool) -> None:
        present = crawls.find_by_id(connection, crawl_id).status
        if present in (FINISHED, CANCELLED) and present != status and not was_waiting:
            raise Conflict(f"crawl {crawl_id} is {present} already")
        lock = CrawlLock(self.database.engine, self.database.path, crawl_id)
        try:
            lock.acquire()
            if not fleet.halt(connection, crawl_id, status):
                crawls.change(connection, crawl_id, status=status)
            server_tables.change(connection, crawl_id, due=False)
        finally:
            lock.release()

    async def _take_up(self, *, at_start: bool) -> None:
        async with self._control:
            own = set(self.live)
            for entry in await self.read(server_tables.due):
                crawl_id = entry.crawl_id
                if (
                    crawl_id in own
                    or (entry.source == REDIS and not self.settings.redis)
                    or (entry.not_before > time.time() and not at_start)
                    or await self.read(is_being_run, self.database.path, crawl_id)
                ):
                    continue
                try:
                    # A retry that has begun has marked its sets, and goes on as any crawl does.
                    begun = (await self.read(crawls.find_by_id, crawl_id)).run == entry.run
                    await self._go_on(
                        crawl_id, entry.source, "resume" if begun else cast(Mode, entry.mode), Given()
                    )
                except StoreError:
                    raise
                except PagesetError as error:
                    await self._settle(crawl_id, entry.source, str(error))

    async def sweep(self) -> None:
        """Take up the crawls that this server, or another on the same database, left unfinished."""
        at_start = True
        while True:
            try:
                await self._take_up(at_start=at_start)
                self.report("The store", None)
                at_start = False
            except StoreError as error:
                self.report("The store", str(error))
            await asyncio.sleep(_SWEEP_SECONDS)

    async def close(self) -> None:
        """The crawls stay due, so the next start goes on with them."""
        running = list(self.live.values())
        for live in running:
            self._stop(live, INTERRUPTED)
        await asyncio.gather(*(live.task for live in running), return_exceptions=True)
