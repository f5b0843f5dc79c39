"""Starts and opens crawls, from Python."""

from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Generator,
    Iterable,
)
from contextlib import ExitStack, aclosing, asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Unpack

from pageset.api.arguments import (
    Location,
    Settings,
    launch_of,
    location_of,
    require_text,
)
from pageset.api.stored import Crawl
from pageset.model.page_set import PageSet
from pageset.model.requests import Seed
from pageset.runners import loop
from pageset.runners.starting import local_pool, new_run
from pageset.runners.streaming import finished_sets, in_thread
from pageset.store import crawls
from pageset.store.database import Database

if TYPE_CHECKING:
    from pageset.runners.supervisor.local_run import CrawlRun


@asynccontextmanager
async def _new_run(
    seeds: str | Iterable[str], location: str, name: str | None, settings: Settings
) -> AsyncIterator[tuple["CrawlRun", Database]]:
    launch = launch_of(settings)
    name = None if name is None else require_text("name", name)
    listed = seeds if isinstance(seeds, Iterable) and not isinstance(seeds, str) else [seeds]
    given = [Seed(require_text("a seed", url)) for url in listed]
    async with local_pool(launch) as pool:
        with ExitStack() as stack:
            database = cache(lambda: stack.enter_context(Database(location, create=True)))
            yield new_run(pool, database, launch, given, name=name), database()


async def acrawl(
    seeds: str | Iterable[str] = (),
    *,
    db: Location | None = None,
    name: str | None = None,
    **settings: Unpack[Settings],
) -> Crawl:
    """Crawl from the seeds and store the page sets. Cancelling it leaves a crawl that can be resumed."""
    location = location_of(db)
    async with _new_run(seeds, location, name, settings) as (run, _):
        await run.run()
    return Crawl(run.crawl.crawl_id, run.crawl.name, location)


async def astream(
    seeds: str | Iterable[str] = (),
    *,
    db: Location | None = None,
    name: str | None = None,
    **settings: Unpack[Settings],
) -> AsyncGenerator[PageSet, None]:
    """Crawl as `acrawl` does, and give each set once it is stored. Closing it leaves a crawl that can be resumed."""
    async with (
        _new_run(seeds, location_of(db), name, settings) as (run, database),
        aclosing(finished_sets(run, database)) as found,
    ):
        async for page_set in found:
            yield page_set


def stream(
    seeds: str | Iterable[str] = (),
    *,
    db: Location | None = None,
    name: str | None = None,
    **settings: Unpack[Settings],
) -> Generator[PageSet, None, None]:
    """`astream` for a program that is not async."""
    return in_thread(astream(seeds, db=db, name=name, **settings))


def crawl(
    seeds: str | Iterable[str] = (),
    *,
    db: Location | None = None,
    name: str | None = None,
    **settings: Unpack[Settings],
) -> Crawl:
    """`acrawl` for a program that is not async."""
    return loop.run_blocking(acrawl(seeds, db=db, name=name, **settings))


def open_crawl(crawl: str | None = None, *, db: Location | None = None) -> Crawl:
    """A stored crawl by its id or name; by default the latest."""
    location = location_of(db)
    with Database(location) as database, database.reading() as connection:
        record = crawls.find(connection, crawl)
    return Crawl(record.crawl_id, record.name, location)
