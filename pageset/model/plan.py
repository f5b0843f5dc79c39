"""What a recipe compiles to. The cascade runs a plan without knowing where it came from."""

from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pageset.model.handler import Handler
from pageset.model.page_set import PageSet
from pageset.model.requests import Call, Link, Seed
from pageset.model.response import Response


class Batch(Protocol):
    """Lets the calls of many sets go out as one request. Calls arrive here with absolute URLs."""

    size: int

    def group(self, call: Call) -> Hashable:
        """Equal for calls that may travel together."""

    def merge(self, calls: Sequence[Call]) -> Call: ...

    def split(self, call: Call, reply: Response) -> bytes:
        """One call's part of the whole reply, as UTF-8 JSON. Raises JobError if it has none."""


class SetHandler(Handler):
    """A handler that can look at its whole set. It keeps state in `response.page._memo`, never on itself.

    As each reply arrives the cascade calls `check` and then `follow` of its handler, and then `discover` of
    every handler that is `after` its interface. Whatever they yield belongs to the handler that yielded it.
    Any method may raise JobError to fail the interface under a code of its own.
    """

    #: Requests a second for this interface alone.
    rate: float | None = None
    batch: Batch | None = None
    #: The keys of its records, which the summary watches for coming back empty.
    fields: Sequence[str] = ()
    #: Those that decide whether calls are made, and so may well be empty.
    optional: Collection[str] = ()

    def conclude(self, page: Response) -> Iterable[Call | Link]:
        """Called, in the kind's order, whenever nothing of the set is in flight.

        A round stops at the first handler that adds a call to be made, so a handler here sees all that those
        before it will ever get. It is the place for calls that need several interfaces, and to report with
        `PlannedCall(skipped=…, missing=True)` a call whose values never came; `missing` makes the interface
        null and, if it is required, the set partial. URLs resolve against the page.
        """
        return ()

    def lighten(self, reply: Response) -> bool:
        """In a long list, let go of a reply's parsed elements. True if `handle` will not need its body either."""
        return False

    def combine(self, page: Response, values: list[Any]) -> Any:
        """The interface's value, from what `handle` gave for each reply, in paging order. There may be none."""
        if self.many:
            return [row for rows in values for row in rows]
        return values[0] if values else None


@dataclass(frozen=True, slots=True)
class PageKind:
    name: str
    #: Whether a URL is of this kind. A page that redirects to a URL that is not, fails.
    matches: Callable[[str], bool]
    #: One is named `page`: it gets the page, and its calls are the further pages of a list.
    handlers: Sequence[SetHandler]
    #: False runs the set on an empty page: only its URL is used.
    fetch: bool = True
    #: Pages of this kind a second, further pages of a list included.
    rate: float | None = None
    priority: int = 0
    #: What `diff` matches on, once the set has run; None means the URL.
    key: Callable[[Response], str | None] | None = None
    #: Its pages are rendered, and its handlers read the DOM. `click` adds to --click.
    render: bool = False
    click: Sequence[str] = ()
    #: The URLs that --files saves for a page, once its set has run.
    files: Callable[[Response], Iterable[str]] | None = None


@dataclass(frozen=True, slots=True)
class HostRule:
    #: Sent to this host alone, and never stored.
    headers: Mapping[str, str] = field(default_factory=dict)
    rate: float | None = None
    concurrency: int | None = None


class Setup(Protocol):
    """Steps that run before the first set and again when the session expires. Cookies that they get are kept."""

    async def run(self, send: Callable[[Call], Awaitable[Response]]) -> dict[str, Any]:
        """Run the steps, in one process, and return their fields as {"step.field": value}.

        `send` takes absolute URLs and raises JobError for anything but a 2xx.
        """

    def adopt(self, values: Mapping[str, Any]) -> None:
        """Use these values from now on. Every process gets them; `reparse` gets stand-ins for the secret ones."""


@dataclass(frozen=True, slots=True)
class Plan:
    """A crawl with no recipe has the empty plan: any URL is a page of the kind `page`."""

    name: str | None = None
    #: Their URLs may be patterns. Seeds on the command line replace them.
    seeds: Sequence[Seed] = ()
    #: A URL takes the first kind that matches, unless its PageRequest names one. A seed that fits none is
    #: refused, and such a link is recorded as skipped.
    kinds: Sequence[PageKind] = ()
    depth: int | None = None
    max_pages: int | None = None
    detect: bool = True
    strict: bool = False
    sitemap: bool = False
    since: str | None = None
    #: Every host written out in the recipe, as `name` or `name:port`. All are in scope. It is asked again
    #: after each `Setup.adopt`, and must also answer before the first.
    hosts: Callable[[], Mapping[str, HostRule]] = dict
    setup: Setup | None = None
    #: The environment variables that it reads. Their values count as secrets, and a crawl needs them all.
    env_names: Sequence[str] = ()
    #: Run once when the crawl ends, with its finished sets and the output folder.
    on_finish: Callable[[Iterable[PageSet], Path], None] | None = None
