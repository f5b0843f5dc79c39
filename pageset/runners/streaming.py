"""A run's sets for a program that reads them while the run goes on."""

import asyncio
import sys
import threading
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from pageset.model.page_set import FINISHED, PageSet
from pageset.runners import loop
from pageset.store import sets
from pageset.store.bulk import chunks
from pageset.store.database import Database

if TYPE_CHECKING:
    from pageset.runners.supervisor.local_run import CrawlRun

T = TypeVar("T")

_AT_A_TIME = 100


async def finished_sets(run: "CrawlRun", database: Database) -> AsyncGenerator[PageSet, None]:
    """Carry out the run. Only their ids wait for a slow reader, so it holds up neither the crawl nor memory."""

    def read(set_ids: list[str]) -> list[PageSet]:
        with database.reading() as connection:
            return [each for each in sets.by_id(connection, set_ids) if each.status in FINISHED]

    committed: asyncio.Queue[list[str] | None] = asyncio.Queue()
    run.on_commit = committed.put_nowait
    running = asyncio.create_task(run.run())
    running.add_done_callback(lambda _: committed.put_nowait(None))
    try:
        while (set_ids := await committed.get()) is not None:
            for some in chunks(set_ids, _AT_A_TIME):
                for page_set in await asyncio.to_thread(read, some):
                    yield page_set
    finally:
        run.stop()
        await running


def in_thread(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """The items, from a loop in a thread of its own, which keeps running while the caller is busy with one."""
    started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()
    turn = asyncio.Lock()
    waiting: list[Future[list[T]]] = []

    async def serve() -> None:
        started.set_result((asyncio.get_running_loop(), ended := asyncio.Event()))
        await ended.wait()

    async def following() -> list[T]:
        async with turn:
            async for item in items:
                return [item]
        return []

    async def close() -> None:
        async with turn:
            await items.aclose()

    thread = threading.Thread(target=lambda: loop.run(serve()), name="pageset stream", daemon=True)
    thread.start()
    running, ended = started.result()
    try:
        while True:
            waiting[:] = [asyncio.run_coroutine_threadsafe(following(), running)]
            if not (found := waiting[0].result()):
                return
            yield found[0]
    finally:
        # At the interpreter's end the thread no longer runs, and the workers go with their pipes.
        if not sys.is_finalizing():
            # After Ctrl-C it is still waiting for an item.
            waiting[0].cancel()
            try:
                asyncio.run_coroutine_threadsafe(close(), running).result()
            finally:
                running.call_soon_threadsafe(ended.set)
                thread.join()
