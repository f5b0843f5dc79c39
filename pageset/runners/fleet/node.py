"""`pageset worker`: one machine of the fleet."""

import asyncio
import dataclasses
import logging
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import procrastinate
from procrastinate.jobs import Status
from procrastinate.worker import Worker

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.model.access import Access
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import PagesetError, StoreError, UsageError
from pageset.model.waiting import wait_at_most
from pageset.runners.fleet import tasks
from pageset.runners.fleet.pacer import FleetPacer
from pageset.runners.fleet.run import FleetRun
from pageset.runners.fleet.transactions import SETS_PER_BATCH, Ended, FleetTransactions
from pageset.runners.launch import Launch
from pageset.runners.supervisor.pool import Pool
from pageset.store import crawls, fleet
from pageset.store.database import Database
from pageset.store.fleet import STALLED_SECONDS, FleetCrawl

_HEARTBEAT_SECONDS = 3
_POLL_SECONDS = 0.1
_ROUND_SECONDS = 0.5
_ROUNDS_PER_SWEEP = 4


def equip(launch: Launch, crawl: CrawlRecord, *, offline: bool) -> tuple[CrawlRecord, CompiledCrawl, Access]:
    """A stored crawl with this machine's plugins and secrets. Raises PagesetError if it lacks any."""
    own = launch.options(dataclasses.replace(crawl.options, plugin_paths=[], ca_file=None, files=None))
    options = dataclasses.replace(
        crawl.options,
        plugin_paths=own.plugin_paths,
        ca_file=own.ca_file,
        workers=None,
        files=crawl.options.files and own.files,
    )
    if crawl.options.ca_file and not options.ca_file:
        raise UsageError("it needs --ca-file")
    if crawl.options.files and not options.files:
        raise UsageError("it needs --files")
    compiled, access = launch.prepare(options, offline=offline, only=crawl.state.handler_names)
    needs = crawl.state.needs
    names = [name for name in crawl.state.handler_names if name not in compiled.handler_names]
    lacking = [f"the handler{'s' * (len(names) > 1)} {', '.join(names)}"] if names else []
    lacking += [] if offline else access.lacks(needs, crawl.seed_hosts)
    if lacking:
        raise UsageError(f"it needs {' and '.join(lacking)}")
    # A crawl gets only the credentials that it was started with, whatever else this worker has.
    access.headers = {
        name: value for name, value in access.headers.items() if f"header {name.title()}" in needs
    }
    if "--cookies" not in needs:
        access.cookies, access.storage = [], {}
    access.copied = access.copied if "--curl" in needs else None
    return dataclasses.replace(crawl, options=options), compiled, access


def _unless_an_outage(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Procrastinate leaves each job's failure to reach the database for the loop to log."""
    if not isinstance(context.get("exception"), procrastinate.exceptions.ConnectorException):
        loop.default_exception_handler(context)


class Node:
    def __init__(
        self, database: Database, launch: Launch, name: str | None, sets: int, say: Callable[[str], None]
    ) -> None:
        self._database = database
        self._launch = launch
        self.name = name or f"{socket.gethostname()}:{os.getpid()}"
        self._id = secrets.token_hex(8)
        self._batches_at_once = max(1, sets // SETS_PER_BATCH)
        self._say = say
        self._runs: dict[str, tuple[FleetRun, asyncio.Task[None]]] = {}
        #: By crawl: the run that was declined, and why.
        self._declined: dict[str, tuple[int, str]] = {}
        self._stopping = asyncio.Event()
        self._is_cut_off = False

    def stop(self) -> None:
        self._stopping.set()

    async def serve(self) -> None:
        tasks.prepare(self._database)
        # Procrastinate logs each outage with a traceback; this worker says it in a line.
        for library in ("procrastinate", "psycopg"):
            logging.getLogger(library).setLevel(logging.CRITICAL)
        asyncio.get_running_loop().set_exception_handler(_unless_an_outage)
        pacer = FleetPacer(self._database, self._id)
        async with Pool(self._launch.settings.get("workers"), pacer=pacer) as self._pool:
            pacing = asyncio.create_task(pacer.keep_pace())
            try:
                while not self._stopping.is_set():
                    await self._shift()
            finally:
                pacing.cancel()

    async def _shift(self) -> None:
        """One life of a Procrastinate worker, which ends when it is told to or loses the database."""
        # A pool with a minimum would wait for it on opening, for half a minute and deaf to signals.
        connector = procrastinate.PsycopgConnector(
            kwargs=self._database.connect_arguments, min_size=0, max_size=3, timeout=5
        )
        app = procrastinate.App(connector=connector)
        app.task(name=tasks.TASK)(self._run_batch)
        worker: Any = Worker(
            app,
            queues=[tasks.queue_of("none")],
            concurrency=self._batches_at_once,
            # Polling, since the queues to take from change as crawls come and go.
            listen_notify=False,
            fetch_job_polling_interval=_POLL_SECONDS,
            update_heartbeat_interval=_HEARTBEAT_SECONDS,
            stalled_worker_timeout=4 * STALLED_SECONDS,
            shutdown_graceful_timeout=5,
            delete_jobs="always",
            install_signal_handlers=False,
        )
        try:
            async with app.open_async():
                working = asyncio.create_task(worker.run())
                try:
                    await self._attend(app, worker, working)
                finally:
                    worker.stop()
                    await self._end_runs(list(self._runs))
                    await working
        except (procrastinate.exceptions.ConnectorException, StoreError, OSError) as error:
            if not self._is_cut_off:
                self._say(
                    f"Lost the database ({str(error.__cause__ or error).splitlines()[0]}); waiting for it"
                )
            self._is_cut_off = True
            await self._pause(2)

    async def _pause(self, seconds: float) -> None:
        await wait_at_most(seconds, self._stopping)

    async def _attend(self, app: procrastinate.App, worker: Worker, working: asyncio.Task[None]) -> None:
        rounds, noted = 0, None
        while not (self._stopping.is_set() or working.done()):
            entries = await asyncio.to_thread(self._read_entries)
            await self._review(entries)
            worker.queues = [tasks.queue_of(crawl_id) for crawl_id in ["none", *self._runs]]
            note = (worker.worker_id, {crawl_id: cause for crawl_id, (_, cause) in self._declined.items()})
            if note != noted and worker.worker_id is not None:
                await asyncio.to_thread(self._introduce, worker.worker_id, note[1])
                noted = note
                if self._is_cut_off:
                    self._say("The database is back")
                    self._is_cut_off = False
            if (rounds := rounds + 1) % _ROUNDS_PER_SWEEP == 0:
                await self._sweep(app)
            await self._pause(_ROUND_SECONDS)

    def _read_entries(self) -> dict[str, FleetCrawl]:
        with self._database.reading() as connection:
            return {entry.crawl_id: entry for entry in fleet.running(connection)}

    def _introduce(self, worker_id: int, declined: dict[str, str]) -> None:
        with self._database.writing() as connection:
            fleet.introduce(connection, self._id, worker_id, self.name, declined)

    async def _review(self, entries: dict[str, FleetCrawl]) -> None:
        current = {crawl_id: entry.run for crawl_id, entry in entries.items()}
        over = [
            key for key, (run, _) in self._runs.items() if run.stopping or current.get(key) != run.crawl.run
        ]
        await self._end_runs(over)
        self._declined = {
            key: refusal for key, refusal in self._declined.items() if current.get(key) == refusal[0]
        }
        for crawl_id, entry in entries.items():
            if crawl_id not in self._runs and crawl_id not in self._declined:
                try:
                    run = await asyncio.to_thread(self._transactions_for, entry)
                except StoreError:
                    raise
                except PagesetError as error:
                    self._decline(entry.crawl_id, entry.run, str(error))
                else:
                    joined = FleetRun(self._pool, *run)
                    self._runs[crawl_id] = (joined, asyncio.create_task(joined.serve()))
                    self._say(f"Joining crawl {crawl_id}")

    def _decline(self, crawl_id: str, run: int, cause: str) -> None:
        self._declined[crawl_id] = (run, cause)
        self._say(f"Declining crawl {crawl_id}: {cause}")

    def _transactions_for(
        self, entry: FleetCrawl
    ) -> tuple[FleetTransactions, CrawlRecord, CompiledCrawl, Access]:
        with self._database.reading() as connection:
            stored = crawls.with_seed_scope(connection, crawls.find_by_id(connection, entry.crawl_id))
        stored.run = entry.run
        crawl, compiled, access = equip(self._launch, stored, offline=entry.mode == "reparse")
        if crawl.options.rate_per_worker:
            access.own_route = self._id
        return (
            FleetTransactions(self._database, crawl, compiled, access, entry.mode, self._id),
            crawl,
            compiled,
            access,
        )

    async def _end_runs(self, crawl_ids: list[str]) -> None:
        ending = [self._runs.pop(crawl_id) for crawl_id in crawl_ids]
        for run, _ in ending:
            run.stop()
        for run, serving in ending:
            try:
                await serving
            except PagesetError as error:
                if run.refusal:
                    self._decline(run.crawl.crawl_id, run.crawl.run, run.refusal)
                elif not isinstance(error, Ended):
                    self._say(f"Dropping what is held of crawl {run.crawl.crawl_id}: {error}")

    async def _run_batch(self, crawl_id: str, batch_id: str) -> None:
        # A batch that is not finished here is left without a job, and the next sweep hands it out again.
        if crawl_id in self._runs:
            await self._runs[crawl_id][0].run_batch(batch_id)

    async def _sweep(self, app: procrastinate.App) -> None:
        stalled = await app.job_manager.get_stalled_jobs(
            task_name=tasks.TASK, seconds_since_heartbeat=STALLED_SECONDS
        )
        for job_id in await asyncio.to_thread(self._condemn, [job.id for job in stalled if job.id]):
            # Another worker's sweep may have been quicker.
            with suppress(procrastinate.exceptions.ConnectorException):
                await app.job_manager.finish_job_by_id_async(job_id, Status.FAILED, delete_job=True)
        for crawl_id in await asyncio.to_thread(self._crawls_with_lost_batches):
            if crawl_id in self._runs:
                await self._runs[crawl_id][0].recover()

    def _condemn(self, job_ids: list[int]) -> list[int]:
        with self._database.writing() as connection:
            fleet.guard_transaction(connection, self._id)
            fleet.tidy(connection)
            return job_ids if job_ids and fleet.condemn(connection, job_ids) else []

    def _crawls_with_lost_batches(self) -> set[str]:
        with self._database.reading() as connection:
            return {batch.crawl_id for batch in fleet.batches(connection, None, lost=True)}
