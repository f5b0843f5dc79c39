"""A layout is the pages of a site that one template makes. layouts/policy.py decides how they run."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

#: A layout's modes. A set's is any but the first: where its calls came from.
SAMPLING, DETECTION, PLAN, BROWSER = "sampling", "detection", "plan", "browser"
#: The mode of a set whose page matters only for the links in its HTML, and so makes no calls.
LINKS = "links"
#: What a set is told: to run in its layout's mode, to wait for samples, to be one, or to be rendered. A worker that
#: would need a browser and has none is told "lacking".
Decision = Literal["run", "wait", "sample", "render", "lacking"]

SAMPLES = 3
#: The plan of pages that ask for nothing.
EMPTY_PLAN = '{"kind": {"match": "."}}'

#: A feature that starts so always has its page rendered while it is new. One that starts with NUMBER is the first to
#: be passed over if such pages keep showing nothing new.
URGENT, NUMBER = "!", "#"
#: The feature of a call that a plan made. It is known once a rendered page has borne that call out.
CALLED = f"{URGENT}calls "
#: Starts a feature that tells how a call was answered: with an error, a refusal, or a page in the place of JSON.
ANSWERED = f"{URGENT}answer "
#: In a feature, it stands between a place and the word that the place holds.
VALUE = " = "


class Question(NamedTuple):
    """A set asks which layout it is of, and how it is to run."""

    set_id: str
    pattern: str
    #: What to call the layout, should it be new.
    name: str
    structure: frozenset[str]
    features: list[str]
    #: The pages that this worker has run without the browser since it last asked.
    pages: int
    #: None asks only for the layout.
    can_render: bool | None


class Finding(NamedTuple):
    """What a sample showed."""

    #: The version of the layout for which it was rendered.
    version: int
    features: list[str] = []
    #: The interfaces that it called.
    calls: list[str] = []
    #: What the browser got that reading the scripts did not.
    browser_adds: str = ""
    #: Reading the scripts gave a call that the page was not brought to make.
    detection_adds: bool = False
    #: The plan that was tried on it, and where that fell short.
    plan: str | None = None
    gap: str = ""
    #: The plan asked for what the site no longer has.
    changed: bool = False
    #: The new features for whose sake it was rendered.
    alarms: list[str] = []
    #: Why no further sample can help.
    verdict: str = ""
    #: The page failed, hung or crashed, and shows nothing of the others.
    spoiled: str = ""
    engine: str | None = None


@dataclass(slots=True)
class Layout:
    """`Layout("product", "shop.example/p/{id}", [...])` is new: its first pages are rendered as samples."""

    name: str
    #: The URL shape and the structure of its first page.
    pattern: str
    structure: list[str]
    mode: str = SAMPLING
    why: str = ""
    #: Rises with each change of mode or plan. Sets that ran without the browser below `trusted_from` run again.
    version: int = 0
    trusted_from: int = 0
    #: The plan of each version that had one, since `reparse` runs a set under the plan that it had.
    plans: dict[str, str] = field(default_factory=dict)
    browser_adds: str = ""
    #: As in a `Finding`, of any sample. Unless it is False, scripts are read on each rendered page.
    detection_adds: bool | None = None
    #: The engine that has taken over from the first choice.
    engine: str | None = None
    samples: list[str] = field(default_factory=list)
    #: All that its rendered pages have shown.
    features: list[str] = field(default_factory=list)
    #: For each interface, the features that all pages which called it had, and no other page.
    markers: dict[str, list[str]] = field(default_factory=dict)
    #: The interfaces that only some pages call.
    optional: list[str] = field(default_factory=list)
    #: The sets that are being rendered for it, with the run and the time at which their lease ends.
    leases: dict[str, tuple[int, float]] = field(default_factory=dict)
    #: It comes from another crawl, and has yet to hold on a page of this one.
    inherited: bool = False
    #: The pages that ran without the browser, and the count at which the next is checked.
    pages: int = 0
    next_check: int = 50
    #: Pages that looked new and were not, and those of them that had only a new number.
    false_alarms: int = 0
    false_numbers: int = 0
    #: The studies that failed since a plan last held.
    failures: int = 0

    @property
    def is_trusted(self) -> bool:
        """Whether its pages run without the browser."""
        return self.mode in (DETECTION, PLAN)

    @property
    def plan(self) -> str:
        return self.plans[str(self.version)]
