"""A stored crawl, from Python."""

import html
import warnings
from collections.abc import (
    Callable,
    Iterator,
)
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from pageset.api.arguments import Choice, Location, Settings, launch_of, require_known
from pageset.export.exporting import as_arrow, export
from pageset.export.files import target_of
from pageset.export.history import history
from pageset.export.overview import crawl_overview
from pageset.export.reading import require_kind
from pageset.export.selection import Selection, names_of, statuses_of
from pageset.model.errors import PagesetError
from pageset.model.examples import examples_of
from pageset.model.page_set import FINISHED, PageSet
from pageset.model.warnings import CrawlWarning
from pageset.runners import loop
from pageset.runners.counting import count_coverage
from pageset.runners.starting import local_pool, next_run
from pageset.runners.supervisor.transactions import Mode
from pageset.store import crawls, sets, tallies
from pageset.store.database import Database

if TYPE_CHECKING:
    pass

T = TypeVar("T")


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise PagesetError(f"to_{name}() needs {name} and pyarrow: pip install {name} pyarrow") from None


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

    @property
    def coverage(self) -> dict[str, Any]:
        """Its items against what the site declares: `verdict`, `items`, `witnesses`, `notOpened` and more."""
        with Database(self._location) as database, database.reading() as connection:
            return count_coverage(connection, crawls.find_by_id(connection, self.id)).to_dict()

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
        require_known(choice, Choice.__annotations__)
        given: dict[str, Any] = dict(choice)
        statuses, columns = statuses_of(given.pop("status", None)), names_of(given.pop("columns", None))
        given["examples"] = examples_of(given.get("examples") or ())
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

    def history(self, url: str = "") -> list[dict[str, Any]]:
        """The rows of `pageset history`, for the crawls of this one's name."""
        with Database(self._location) as database:
            with database.reading() as connection:
                record = crawls.find_by_id(connection, self.id)
            return list(history(database, record, warnings.warn, url))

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
        launch = launch_of(settings)
        async with local_pool(launch) as pool:
            with Database(self._location) as database:
                await next_run(pool, database, launch, self.id, mode).run()
        return self

    def resume(self, **settings: Unpack[Settings]) -> "Crawl":
        """Run the unfinished sets. Handlers that were passed as objects must be passed again."""
        return loop.run_blocking(self._run_again("resume", settings))

    def retry(self, **settings: Unpack[Settings]) -> "Crawl":
        """Fetch what failed."""
        return loop.run_blocking(self._run_again("retry", settings))

    def reparse(self, **settings: Unpack[Settings]) -> "Crawl":
        """Run every set again on its stored responses, with the network off."""
        return loop.run_blocking(self._run_again("reparse", settings))
