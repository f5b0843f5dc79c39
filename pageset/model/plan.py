"""What a recipe compiles to. The cascade runs a plan without knowing where it came from."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pageset.model.contract import SetHandler
from pageset.model.page_set import PageSet
from pageset.model.received import Received
from pageset.model.requests import PlannedCall, Seed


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
    key: Callable[[Received], str | None] | None = None
    #: Its pages are rendered, and its handlers read the DOM. `click` adds to --click.
    render: bool = False
    click: Sequence[str] = ()
    #: Its scripts are read for calls. If the kind itself says so, that is taken to be enough.
    detect: bool = True
    trusts_detection: bool = False
    #: The URLs that --files saves for a page, once its set has run.
    files: Callable[[Received], Iterable[str]] | None = None


@dataclass(frozen=True, slots=True)
class HostRule:
    #: Sent to this host alone, and never stored.
    headers: Mapping[str, str] = field(default_factory=dict)
    rate: float | None = None
    concurrency: int | None = None


class Setup(Protocol):
    """Steps that run before the first set and again when the session expires. Cookies that they get are kept."""

    async def run(self, send: Callable[[PlannedCall], Awaitable[Received]]) -> dict[str, Any]:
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
    #: As --follow: its pages are found as those of a crawl with no recipe are.
    follow: str | None = None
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
