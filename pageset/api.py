"""pageset from Python."""

import asyncio
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypedDict, Unpack

from pageset.export.exporting import Selection, export, names_of, require_kind, statuses_of
from pageset.model.handler import Handler
from pageset.model.page_set import FINISHED, PageSet
from pageset.model.requests import Seed
from pageset.model.warnings import CrawlWarning
from pageset.runners import loop
from pageset.runners.launch import Launch, local_pool, new_run, next_run
from pageset.runners.ledger import Mode
from pageset.store import crawls, sets, tallies
from pageset.store.database import Database

Location = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """The keyword arguments of `crawl`. Each means what the flag of its name does."""

    depth: int | None
    recipe: Location | None
    handlers: Iterable[Handler | type[Handler] | Location]
    variables: Mapping[str, object]
    detect: bool
    follow: str
    max_pages: int | None
    max_paging: int | None
    concurrency: int
    rate: float | None
    workers: int | None
    allow_hosts: Sequence[str]
    headers: Mapping[str, str]
    cookies: Location | None
    proxies: Sequence[str]
    ca_file: Location | None
    robots: bool
    timeout: float
    retries: int
    handler_timeout: float
    max_body: int
    max_redirects: int
    max_nesting: int
    max_calls: int
    max_url_length: int
    render: str
    browser: Location | None
    click: Sequence[str]
    allow_calls: Sequence[str]
    render_timeout: float
    render_memory: int
    max_clicks: int
    tabs: int
    strict: bool


_PATH = ((str, os.PathLike), "a path")
_TEXTS = ((str, Sequence, Set), "a list of strings")
# Other HTTP libraries take some of these in other forms. Numbers are checked with the options.
_FORMS: dict[str, tuple[tuple[type, ...], str]] = {
    "recipe": _PATH,
    "cookies": _PATH,
    "ca_file": _PATH,
    "proxies": _TEXTS,
    "allow_hosts": _TEXTS,
    "browser": _PATH,
    "click": _TEXTS,
    "allow_calls": _TEXTS,
    "headers": ((Mapping,), "a mapping"),
    "variables": ((Mapping,), "a mapping"),
    "follow": ((str,), "a string"),
}


def _require_text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {type(value).__name__}")
    return value


def _launch(given: Settings) -> Launch:
    if unknown := sorted(set(given) - set(Settings.__annotations__)):
        raise TypeError(
            f"unexpected keyword argument {unknown[0]!r}; known are {', '.join(Settings.__annotations__)}"
        )
    settings: dict[str, Any] = dict(given)
    for name, (types, form) in _FORMS.items():
        if (value := settings.get(name)) is not None and not isinstance(value, types):
            raise TypeError(f"{name} must be {form}, not {type(value).__name__}")
    for name, value in (settings.get("headers") or {}).items():
        _require_text(f"the header {name}", value)
    for name in ("handlers", "proxies", "allow_hosts", "click", "allow_calls"):
        value = settings.get(name) or []
        settings[name] = [value] if isinstance(value, str | os.PathLike | type | Handler) else list(value)
    apart = ("recipe", "handlers", "variables", "headers", "cookies", "proxies", "browser")
    own = {name: value for name in apart if (value := settings.pop(name, None))}
    return Launch(settings, **own)


def _location(db: Location | None) -> str:
    location = os.fspath(db or os.environ.get("PAGESET_DB") or "pageset.db")
    # Absolute, so that a Crawl still finds its database after the program changes folder.
    return location if "://" in location else os.path.abspath(os.path.expanduser(location))


def _wait_for(work: Any) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # As in a notebook, whose own loop is running.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(loop.run, work).result()
    return loop.run(work)


class Crawl:
    """A stored crawl. It holds nothing open, and each method reads the database as it is then."""

    def __init__(self, crawl_id: str, name: str | None, location: str) -> None:
        self.id = crawl_id
        self.name = name
        self._location = location

    def __repr__(self) -> str:
        return f"<Crawl {self.id}>"

    @property
    def status(self) -> str:
        """running, finished, interrupted or blocked; under the server also paused or cancelled."""
        with Database(self._location) as database, database.reading() as connection:
            return crawls.find_by_id(connection, self.id).status

    @property
    def warnings(self) -> list[CrawlWarning]:
        """What may be wrong with its data, as of the end of its latest run."""
        with Database(self._location) as database, database.reading() as connection:
            return crawls.find_by_id(connection, self.id).state.warnings

    def counts(self) -> dict[str, int]:
        """The number of sets of each status."""
        with Database(self._location) as database, database.reading() as connection:
            return tallies.sets_by_status(connection, self.id)

    def page_sets(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        layout: str | None = None,
        jobs: bool = False,
        links: bool = False,
    ) -> Iterator[PageSet]:
        """The finished sets, level by level, read as they are needed."""
        statuses = statuses_of(status) or FINISHED
        with Database(self._location) as database, database.reading() as connection:
            require_kind(connection, self.id, kind, layout)
            yield from sets.stream(
                connection,
                self.id,
                statuses=statuses,
                kind=kind,
                layout=layout,
                with_jobs=jobs,
                with_links=links,
            )

    def export(
        self,
        path: Location,
        *,
        format: str | None = None,
        status: str | None = None,
        kind: str | None = None,
        layout: str | None = None,
        interface: str | None = None,
        columns: str | Sequence[str] = (),
        jobs: bool = False,
        links: bool = False,
        partial_rows: bool = False,
        bom: bool = False,
    ) -> int:
        """Write a file as `pageset export` does, and give the number of records."""
        selection = Selection(
            statuses_of(status), kind, interface, names_of(columns), jobs, links, layout, partial_rows, bom
        )
        doubts: list[str] = []
        with Database(self._location) as database:
            with database.reading() as connection:
                record = crawls.find_by_id(connection, self.id)
            count = export(database, record, selection, Path(path), format, doubts.append)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return count

    async def _run_again(self, mode: Mode, settings: Settings) -> "Crawl":
        launch = _launch(settings)
        async with local_pool(launch) as pool:
            with Database(self._location) as database:
                await next_run(pool, database, launch, self.id, mode).run()
        return self

    def resume(self, **settings: Unpack[Settings]) -> "Crawl":
        """Run the unfinished sets. Handlers that were passed as objects must be passed again."""
        return _wait_for(self._run_again("resume", settings))  # type: ignore[no-any-return]

    def retry(self, **settings: Unpack[Settings]) -> "Crawl":
        """Fetch what failed."""
        return _wait_for(self._run_again("retry", settings))  # type: ignore[no-any-return]

    def reparse(self, **settings: Unpack[Settings]) -> "Crawl":
        """Run every set again on its stored responses, with the network off."""
        return _wait_for(self._run_again("reparse", settings))  # type: ignore[no-any-return]


async def acrawl(
    seeds: str | Iterable[str] = (),
    *,
    db: Location | None = None,
    name: str | None = None,
    **settings: Unpack[Settings],
) -> Crawl:
    """Crawl from the seeds and store the page sets. Cancelling it leaves a crawl that can be resumed."""
    launch, location = _launch(settings), _location(db)
    name = None if name is None else _require_text("name", name)
    listed = seeds if isinstance(seeds, Iterable) and not isinstance(seeds, str) else [seeds]
    given = [Seed(_require_text("a seed", url)) for url in listed]
    async with local_pool(launch) as pool:
        with ExitStack() as stack:
            run = new_run(
                pool, lambda: stack.enter_context(Database(location, create=True)), launch, given, name=name
            )
            await run.run()
    return Crawl(run.crawl.crawl_id, run.crawl.name, location)


def crawl(
    seeds: str | Iterable[str] = (),
    *,
    db: Location | None = None,
    name: str | None = None,
    **settings: Unpack[Settings],
) -> Crawl:
    """`acrawl` for a program that is not async."""
    return _wait_for(acrawl(seeds, db=db, name=name, **settings))  # type: ignore[no-any-return]


def open_crawl(crawl: str | None = None, *, db: Location | None = None) -> Crawl:
    """A stored crawl by its id or name; by default the latest."""
    location = _location(db)
    with Database(location) as database, database.reading() as connection:
        record = crawls.find(connection, crawl)
    return Crawl(record.crawl_id, record.name, location)
