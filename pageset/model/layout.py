"""A layout is the pages of a site that one template makes. This is how it comes to be trusted off the browser."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

#: How a layout runs, and how a set ran.
SAMPLING, DETECTION, RULES, BROWSER = "sampling", "detection", "rules", "browser"
#: "try" renders a page for the layout's sake, and "lacking" is for a worker that would need a browser.
Role = Literal["go", "wait", "try", "render", "lacking"]

SAMPLES = 3
#: A mark that starts so tells of a failure, and always has its page rendered.
GRAVE = "!"
#: The mark of a call that rules made. It is known once a rendered page has borne the rule out.
PROVEN = f"{GRAVE}calls "
#: In a mark, it stands between a place and the word that the place holds.
VALUE = " = "

# A place that has held this many words, as tags and colours do, holds no news.
_WORDS_OF_A_PLACE = 4
_LEASE_SECONDS = 120
_STUDIES_IN_A_ROW = 4
_MOST_SAMPLES = 12
_MOST_MARKS = 5000
_FIRST_CHECK, _LONGEST_STRETCH = 50, 1000


class Question(NamedTuple):
    """A set asks which layout it is of, and how it is to run."""

    set_id: str
    pattern: str
    #: What to call the layout, should it be new.
    name: str
    structure: frozenset[str]
    #: What makes the page look new.
    news: list[str]
    #: The pages that this worker has run off the browser since it last asked.
    pages: int
    #: None asks only for the layout.
    can_render: bool | None


class Finding(NamedTuple):
    """What a page that was rendered for its layout's sake showed."""

    version: int
    marks: list[str] = []
    #: The interfaces that it called.
    calls: list[str] = []
    #: What the browser got that detection did not, and whether detection got anything that the browser did not.
    adds: str = ""
    detects: bool = False
    #: The rules that were tried on it, and where they fell short.
    rules: str | None = None
    gap: str = ""
    #: The rules asked for what the site no longer has.
    changed: bool = False
    #: It looked new, or its calls failed.
    had_news: bool = False
    #: Why no further sample can help.
    verdict: str = ""
    #: The page failed, hung or crashed, and shows nothing of the others.
    spoiled: str = ""
    engine: str | None = None


@dataclass(slots=True)
class Layout:
    name: str
    pattern: str
    structure: list[str]
    way: str = SAMPLING
    why: str = ""
    #: Rises with each change of way or rules. Sets that ran off the browser below `trusted_from` run again.
    version: int = 0
    trusted_from: int = 0
    rules: str | None = None
    detects: bool = False
    adds: str = ""
    engine: str | None = None
    samples: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    #: For each interface, the marks that all pages which called it had, and no other page.
    signs: dict[str, list[str]] = field(default_factory=dict)
    optional: list[str] = field(default_factory=list)
    #: The sets that are being rendered for it, with the run and the time at which their lease ends.
    leases: dict[str, tuple[int, float]] = field(default_factory=dict)
    #: It comes from another crawl, and has yet to hold on a page of this one.
    inherited: bool = False
    pages: int = 0
    next_check: int = _FIRST_CHECK
    #: Pages that looked new and were not, and studies that failed since rules last held.
    false_alarms: int = 0
    failures: int = 0

    @property
    def is_trusted(self) -> bool:
        return self.way in (DETECTION, RULES)

    def news(self, marks: Collection[str], known: Collection[str]) -> list[str]:
        """The marks for whose sake a page is rendered. `known` is the layout's own, as a set."""
        is_tired = self.false_alarms > 20 + self.pages // 50
        fresh = [mark for mark in marks if mark not in known and (mark[0] == GRAVE or not is_tired)]
        places = {mark.partition(VALUE)[0] + VALUE for mark in fresh if VALUE in mark}
        full = [p for p in places if sum(mark.startswith(p) for mark in known) >= _WORDS_OF_A_PLACE]
        return [mark for mark in fresh if not mark.startswith(tuple(full))]

    def doubts(self, marks: set[str], calls: Collection[str]) -> list[str]:
        """Marks for the calls that only some pages make, where the page's signs and its calls disagree."""
        found = []
        for name in self.optional:
            signs = self.signs.get(name, ())
            if signs and sum(sign in marks for sign in signs) != len(signs) * (name in calls):
                found.append(f"{GRAVE}doubt {name}")
        return found

    def role_for(self, question: Question, run: int, now: float) -> Role:
        self.leases = {key: lease for key, lease in self.leases.items() if lease[0] == run and lease[1] > now}
        self.pages += question.pages
        is_new = self.inherited or bool(self.news(question.news, set(self.marks)))
        if not question.can_render:
            return "go" if self.is_trusted and not is_new else "lacking"
        if question.set_id not in self.leases:
            if self.way == BROWSER:
                return "render"
            if self.way == SAMPLING or is_new:
                is_wanted = self.way == SAMPLING and len(self.samples) + len(self.leases) < SAMPLES
                if self.leases and not is_wanted:
                    return "wait"
            elif self.leases or self.pages < self.next_check:
                return "go"
            if self.is_trusted:
                self.next_check = self.pages + min(max(3 * self.pages, _FIRST_CHECK), _LONGEST_STRETCH)
            self.leases[question.set_id] = (run, now + _LEASE_SECONDS)
        return "try"

    def take(self, set_id: str, found: Finding) -> None:
        if self.leases.pop(set_id, None) is None or found.version != self.version:
            return
        self.engine = found.engine or self.engine
        if found.spoiled:
            self.failures += self.way == SAMPLING
            if self.failures >= _STUDIES_IN_A_ROW:
                self._decide(BROWSER, found.spoiled)
            return
        gap = found.gap or (found.adds if self.way == DETECTION else "") or found.verdict
        holds = not gap and (self.is_trusted or found.rules is not None)
        if self.is_trusted and gap:
            self._decide(SAMPLING, gap)
            # The sets before a change that showed itself had the site as it was.
            if not (found.changed and found.had_news):
                self.trusted_from = self.version
        # Samples that keep failing may be from both sides of a change.
        if found.changed or (gap and (self.inherited or self.failures == _STUDIES_IN_A_ROW // 2)):
            self.samples, self.marks, self.signs, self.optional, self.detects = [], [], {}, [], False
        self.inherited = False
        self._note(found, holds=holds)
        if self.is_trusted:
            self.false_alarms += found.had_news
            return
        self.samples.append(set_id)
        self.failures += bool(gap)
        if found.verdict or self.failures > _STUDIES_IN_A_ROW or len(self.samples) > _MOST_SAMPLES:
            self._decide(BROWSER, gap or "its pages keep showing calls that the others did not")
        elif holds:
            self.rules, self.failures = found.rules, 0
            self._decide(RULES, f"only the browser found {self.adds}")
        elif not self.adds and len(self.samples) >= SAMPLES and not self.leases:
            self._decide(DETECTION, "the browser found no more than detection")

    def _decide(self, way: str, why: str) -> None:
        self.way, self.why, self.version = way, why, self.version + 1
        self.leases = {}
        if way == SAMPLING:
            self.marks = [mark for mark in self.marks if not mark.startswith(PROVEN)]

    def _note(self, found: Finding, *, holds: bool) -> None:
        own, before = set(found.marks), set(self.marks)
        for name in self.signs.keys() - found.calls:
            self.signs[name] = sorted(set(self.signs[name]) - own)
            self.optional += [name] * (name not in self.optional)
        for name in found.calls:
            if name in self.signs:
                self.signs[name] = sorted(own.intersection(self.signs[name]))
            else:
                self.signs[name] = sorted(mark for mark in own - before if mark[0] != GRAVE)
                self.optional += [name] * bool(self.samples)
        proven: Iterable[str] = (PROVEN + name for name in found.calls) if holds else ()
        self.marks = sorted({*before, *own, *proven})[:_MOST_MARKS]
        self.detects, self.adds = self.detects or found.detects, self.adds or found.adds
