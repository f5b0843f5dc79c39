"""pageset from Python."""

import asyncio
import html
import os
import warnings
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, asynccontextmanager
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from pageset.export.exporting import Selection, as_arrow, export, names_of, require_kind, statuses_of
from pageset.export.files import target_of
from pageset.export.overview import crawl_overview
from pageset.model.errors import PagesetError
from pageset.model.handler import Handler
from pageset.model.page_set import FINISHED, PageSet
from pageset.model.requests import Seed
from pageset.model.warnings import CrawlWarning
from pageset.runners import loop
from pageset.runners.launch import Launch, local_pool, new_run, next_run
from pageset.runners.streaming import finished_sets, in_thread
from pageset.runners.supervisor.transactions import Mode
from pageset.store import crawls, sets, tallies
from pageset.store.database import Database

if TYPE_CHECKING:
    import httpx

    from pageset.runners.supervisor.local_run import CrawlRun

T = TypeVar("T")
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
    curl: Location | None
    sitemap: bool
    since: str | None
    files: Location | None
    proxies: Sequence[str]
    transport: "httpx.AsyncBaseTransport | str | None"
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


class Choice(TypedDict, total=False):
    """What to export. Each means what the flag of `pageset export` with its name does."""

    table: str | None
    status: str | None
    kind: str | None
    layout: str | None
    interface: str | None
    rows: str | None
    columns: str | Sequence[str]
    changed: bool
    jobs: bool
    links: bool
    partial_rows: bool
    bom: bool


_PATH = ((str, os.PathLike), "a path")
_TEXTS = ((str, Sequence, Set), "a list of strings")
# Other HTTP libraries take some of these in other forms. Numbers are checked with the options.
_FORMS: dict[str, tuple[tuple[type, ...], str]] = {
    "recipe": _PATH,
    "cookies": _PATH,
    "ca_file": _PATH,
    "curl": _PATH,
    "files": _PATH,
    "since": ((str,), "a string"),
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


def _require_known(given: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; known are {', '.join(known)}")


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise PagesetError(f"to_{name}() needs {name} and pyarrow: pip install {name} pyarrow") from None


def _launch(given: Settings) -> Launch:
    _require_known(given, Settings.__annotations__)
    settings: dict[str, Any] = dict(given)
    for name, (types, form) in _FORMS.items():
        if (value := settings.get(name)) is not None and not isinstance(value, types):
            raise TypeError(f"{name} must be {form}, not {type(value).__name__}")
    for name, value in (settings.get("headers") or {}).items():
        _require_text(f"the header {name}", value)
    for name in ("handlers", "proxies", "allow_hosts", "click", "allow_calls"):
        value = settings.get(name) or []
        settings[name] = [value] if isinstance(value, str | os.PathLike | type | Handler) else list(value)
    apart: tuple[str, ...] = (
        "recipe",
        "handlers",
        "variables",
        "headers",
        "cookies",
        "proxies",
        "browser",
        "transport",
    )
    apart += ("curl", "since")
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

    def _written(self, write: Callable[..., T], choice: Choice) -> T:
        """What `write` makes of the chosen records. Its warnings go to the caller's caller."""
        _require_known(choice, Choice.__annotations__)
        given: dict[str, Any] = dict(choice)
        statuses, columns = statuses_of(given.pop("status", None)), names_of(given.pop("columns", None))
        doubts: list[str] = []
        with Database(self._location) as database:
            with database.reading() as connection:
                record = crawls.find_by_id(connection, self.id)
            made = write(database, record, Selection(statuses, columns=columns, **given), warn=doubts.append)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=3)
        return made

    def export(self, path: Location, *, format: str | None = None, **choice: Unpack[Choice]) -> int:
        """Write a file as `pageset export` does, and give the number of records."""
        return self._written(partial(export, path=target_of(path), format=format), choice)

    def to_arrow(self, **choice: Unpack[Choice]) -> Any:
        """What `export` would write, as a `pyarrow.Table`."""
        return self._written(as_arrow, choice)

    def to_pandas(self, **choice: Unpack[Choice]) -> Any:
        """What `export` would write, as a pandas `DataFrame`."""
        _library("pandas")
        return self._written(as_arrow, choice).to_pandas()

    def to_polars(self, **choice: Unpack[Choice]) -> Any:
        """What `export` would write, as a Polars `DataFrame`."""
        return _library("polars").from_arrow(self._written(as_arrow, choice))

    def _repr_html_(self) -> str:
        with Database(self._location) as database, database.reading() as connection:
            found = crawl_overview(database, connection, crawls.find_by_id(connection, self.id))
        facts = {"name": found["name"], "status": found["status"], "seed": found["firstSeed"]}
        facts |= {status: f"{count:,}" for status, count in found["sets"].items() if count}
        rows = "".join(
            f"<tr><th>{name}</th><td>{html.escape(fact)}</td></tr>" for name, fact in facts.items() if fact
        )
        return f"<table><caption>Crawl {self.id}</caption>{rows}</table>"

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


@asynccontextmanager
async def _new_run(
    seeds: str | Iterable[str], location: str, name: str | None, settings: Settings
) -> AsyncIterator[tuple["CrawlRun", Database]]:
    launch = _launch(settings)
    name = None if name is None else _require_text("name", name)
    listed = seeds if isinstance(seeds, Iterable) and not isinstance(seeds, str) else [seeds]
    given = [Seed(_require_text("a seed", url)) for url in listed]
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
    location = _location(db)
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
        _new_run(seeds, _location(db), name, settings) as (run, database),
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
    return _wait_for(acrawl(seeds, db=db, name=name, **settings))  # type: ignore[no-any-return]


def open_crawl(crawl: str | None = None, *, db: Location | None = None) -> Crawl:
    """A stored crawl by its id or name; by default the latest."""
    location = _location(db)
    with Database(location) as database, database.reading() as connection:
        record = crawls.find(connection, crawl)
    return Crawl(record.crawl_id, record.name, location)
