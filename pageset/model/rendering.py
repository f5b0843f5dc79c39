"""What passes between a page set and the browser that plays its page, or whatever learns from that."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from pageset.model.errors import JobError
from pageset.model.options import AUTO, NEVER
from pageset.model.planner import LayoutPlan
from pageset.model.received import Received
from pageset.model.traffic import Load, Seen, Sent

HOW_TO_GET_ONE = "pip install '.[browser]' brings a browser, and --browser names your own Chromium"

#: What made the page send a request. A "try" is a click on a control whose purpose its looks do not tell, and a
#: "choice" is that of a product's option.
Cause = Literal["load", "scroll", "click", "try", "choice"]

#: The URL that set a cookie, and the value of its Set-Cookie header.
SetCookie = tuple[str, str]


class Served(NamedTuple):
    response: Received
    #: What the responses since the last one have set.
    cookies: Sequence[SetCookie] = ()


class Network(Protocol):
    """The only network that a page has. Each of its calls becomes a job of the set."""

    @property
    def progress(self) -> int:
        """Rises with each call, script and link that the set did not have."""

    @property
    def calls(self) -> int:
        """Rises with each call that the page makes for the first time."""

    async def answer(self, sent: Sent, cause: Cause) -> Served | None:
        """None refuses the request."""

    def take_cookies(self, cookies: Sequence[SetCookie]) -> None:
        """Those that the page's scripts wrote."""

    def take_anchors(self, html: str) -> None: ...

    def take_link(self, url: str, *, leads_on: bool = False) -> None:
        """`leads_on` is for a page that went there by itself."""

    def take_stream(self, url: str) -> None:
        """A WebSocket or an event stream of the page's own site, which was not opened."""

    def note(self, url: str, error: JobError, *, missing: bool) -> None:
        """Something was left undone. `missing` makes the set partial."""


@dataclass(frozen=True, slots=True)
class Setting:
    """How one page is to be played."""

    user_agent: str = ""
    clicks: Literal["auto", "never"] = "auto"
    #: Further controls to click.
    selectors: Sequence[str] = ()
    #: Each is a menu's name, and an option's value and text. The page then has these chosen, and is not explored.
    choices: Sequence[tuple[str, str, str]] = ()
    #: The engine that has taken its layout over.
    engine: str | None = None
    #: What it shows is trusted for other pages, so a second engine is asked where the first had trouble.
    is_sample: bool = False
    #: The seconds of the page's own time that pass after its load.
    wait: float = 15
    #: For `navigator.languages`.
    languages: Sequence[str] = ()
    #: What each origin's localStorage holds at the start.
    storage: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def setting_for(user_agent: str, click: Sequence[str]) -> Setting:
    """`click` holds the values of --click."""
    selectors = [each for each in click if each not in (AUTO, NEVER)]
    return Setting(user_agent, "never" if NEVER in click else "auto", selectors)


@dataclass(slots=True)
class Rendered:
    engine: str
    #: None if the page never came to rest.
    dom: str | None = None
    #: What was clicked, in order.
    clicks: list[str] = field(default_factory=list)
    #: The limit or crash that ended it.
    problem: JobError | None = None
    #: The first error that the page's scripts did not catch.
    script_error: str | None = None
    #: The first engine fell short on it.
    took_over: bool = False


class Browser(Protocol):
    async def render(self, page: Served, network: Network, setting: Setting) -> Rendered: ...

    async def show(self, url: str, network: Network, user_agent: str) -> None: ...

    async def close(self) -> None: ...


class Lesson(NamedTuple):
    #: A plan as JSON, or None and why there is none.
    plan: str | None
    why: str = ""
    #: No further sample would help.
    is_final: bool = False


class Omission(NamedTuple):
    """A call that a plan sends without something that the browser sent. Only the site can tell if that matters."""

    sent: Sent
    seen: Seen
    difference: str


class Checked(NamedTuple):
    #: Empty if the plan holds.
    gap: str
    #: It asks for something else in the place of what the page asks for.
    changed: bool = False
    omissions: Sequence[Omission] = ()
    features: Set[str] = frozenset()


class Learner(Protocol):
    def study(self, loads: Sequence[Load]) -> Lesson: ...

    def compile(self, plan: str) -> LayoutPlan: ...

    def check(self, plan: LayoutPlan, load: Load) -> Checked: ...

    def differ(self, one: Received, other: Received, *, is_token: bool) -> bool:
        """Whether two replies to one call hold different data."""
