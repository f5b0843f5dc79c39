"""The report of `verify`: what a recipe asked for and got, beside what the browser did."""

import re
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import Any

from pageset.discover.names import name_candidates
from pageset.heuristics.json_walk import expression, keys_of, last_key
from pageset.heuristics.parts import fingerprint, label_of, operation_of, request_of, segments
from pageset.heuristics.tokens import is_credential, is_passing
from pageset.heuristics.volatile import stable_parts
from pageset.heuristics.words import words
from pageset.learn.checking import follow
from pageset.learn.vetting import data_calls, names_no_page, signs_in, why_unsafe
from pageset.model.errors import JobError
from pageset.model.job import PAGE
from pageset.model.jsontext import JsonPath
from pageset.model.plan import Plan
from pageset.model.planner import LayoutPlan, Planner
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.traffic import Load, Seen, Sent, sent_of
from pageset.model.urls import origin_of
from pageset.recipes.compiler import compile_recipe

MATCHES, DIFFERS, MISSING, FAILED = "matches", "differs", "missing", "failed"
LEFT_OUT, SAME = "left out", "same everywhere"
GAPS = (DIFFERS, MISSING, FAILED)

_ABSENT: Any = "(nothing)"
_ID = re.compile(r"(?=.*\d)[\w-]+")


@dataclass(slots=True)
class Trial:
    """What a recipe did on one page."""

    calls: list[Seen] = field(default_factory=list)
    #: What went wrong, by interface.
    errors: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Result:
    interface: str
    verdict: str
    detail: str = ""
    seen: Seen | None = None


@dataclass(slots=True)
class Check:
    """One page, verified."""

    url: str
    results: list[Result]

    @property
    def has_gap(self) -> bool:
        return any(found.verdict in GAPS for found in self.results)

    def report(self) -> dict[str, Any]:
        return {"url": self.url, "ok": not self.has_gap, "interfaces": summary(self.results)}


@dataclass(slots=True)
class Learned:
    recipe: str
    notes: list[str]
    checks: list[Check] = field(default_factory=list)
    #: What the checks were made on.
    checked_on: str = ""


def _changes(one: Seen, other: Seen) -> list[tuple[JsonPath, Any, Any]]:
    """Where two replies differ. In text, a place is known by the word before it."""
    if one.data is not None and other.data is not None:
        paths = dict.fromkeys([*one.leaves, *other.leaves])
        found = [(path, one.leaves.get(path, _ABSENT), other.leaves.get(path, _ABSENT)) for path in paths]
        is_rpc = ("jsonrpc",) in one.leaves or (0, "jsonrpc") in one.leaves
        return [each for each in found if each[1] != each[2] and not (is_rpc and keys_of(each[0]) == ("id",))]
    if one.reply.text == other.reply.text:
        return []
    left, right = (re.findall(r"[\w.:+-]+|\S", seen.reply.text) for seen in (one, other))
    if len(left) + len(right) > 40_000:
        return [((), one.reply.text, other.reply.text)]
    return [
        ((f"after {''.join(left[max(0, a - 3) : a])}",), " ".join(left[a:b]), " ".join(right[c:d]))
        for change, a, b, c, d in SequenceMatcher(None, left, right).get_opcodes()
        if change != "equal"
    ]


def unsteady(one: Seen, again: Seen) -> set[JsonPath]:
    """The places in which the replies to two loads of one page differ."""
    return {keys_of(path) for path, _, _ in _changes(one, again)}


def differences(
    one: Seen, other: Seen, ignored: Collection[JsonPath] = ()
) -> list[tuple[JsonPath, Any, Any]]:
    if one.succeeded != other.succeeded:
        return [(("HTTP status",), one.reply.status, other.reply.status)]
    if not (one.has_body and other.has_body and one.succeeded):
        return []
    return [
        (path, mine, theirs)
        for path, mine, theirs in _changes(one, other)
        if keys_of(path) not in ignored
        and not all(v is not _ABSENT and is_passing(last_key(path), v, one.started) for v in (mine, theirs))
    ]


@lru_cache(maxsize=8192)
def _place(seen: Seen) -> tuple[Any, ...]:
    return seen.method, origin_of(seen.url), *segments(seen.url), operation_of(seen)


@lru_cache(maxsize=8192)
def _asked(seen: Seen) -> set[tuple[Any, str]]:
    """A request's values, without those that mean nothing or differ with the session."""
    return {
        (slot, fingerprint(value))
        for slot, value in stable_parts(seen).items()
        if not (is_credential(label_of(slot), value) or value is None)
    }


def counterpart(seen: Seen, others: Collection[Seen], *, exact: bool = False) -> Seen | None:
    """The same request among others; failing that, one to the same place that has the same reply or fewer values."""
    place, asked = _place(seen), _asked(seen)
    near = sorted(
        (other for other in others if _place(other) == place), key=lambda other: not other.succeeded
    )
    if same := [other for other in near if _asked(other) == asked]:
        return same[0]
    near.sort(key=lambda other: len(_asked(other) ^ asked))
    if exact:
        return None
    equal = (other for other in near if seen.has_body and not differences(seen, other))
    return next(equal, None) or next((other for other in near if _asked(other) <= asked), None)


def _name(seen: Seen, load: Load) -> str:
    return "_".join(words(operation_of(seen))) or name_candidates(seen.url.partition("?")[0], load.url)[0]


def _describe(changes: list[tuple[JsonPath, Any, Any]]) -> str:
    path, mine, theirs = changes[0]
    where = path[0] if len(path) == 1 and " " in str(path[0]) else expression(path)
    more = f", and {len(changes) - 1} more" if len(changes) > 1 else ""
    if is_credential(last_key(path), mine) or is_credential(last_key(path), theirs):
        return f"{where}{more}"
    return f"{where}: the browser got {mine!r:.60}, the recipe {theirs!r:.60}{more}"


def _is_same_everywhere(
    seen: Seen, load: Load, others: Sequence[Load], ignored: Collection[JsonPath]
) -> bool:
    """An app that moved to a page by itself does not ask again for what it has."""
    is_kept = names_no_page(seen, load)
    repeats = [counterpart(seen, one.calls + one.before * is_kept, exact=True) for one in others]
    return bool(repeats) and all(repeat and not differences(seen, repeat, ignored) for repeat in repeats)


def compare(load: Load, trial: Trial, others: Sequence[Load] = ()) -> list[Result]:
    """A result for each of the browser's calls. `others` are further loads, of this page or of its like."""
    again = next((other for other in others if other.url == load.url and other is not load), None)
    elsewhere = [other for other in others if other.url != load.url]
    results = []
    for seen in data_calls(load):
        if not seen.succeeded:
            continue
        repeat = again and (counterpart(seen, again.calls) or _only_one_there(seen, load, again))
        ignored = unsteady(seen, repeat) if repeat and repeat.succeeded else set()
        made = counterpart(seen, trial.calls)
        is_same = _is_same_everywhere(seen, load, elsewhere, ignored)
        reason = why_unsafe(seen, load)
        if made is None and not (is_same or reason):
            claimed = {counterpart(other, trial.calls) for other in load.calls}
            made = next((m for m in trial.calls if _place(m) == _place(seen) and m not in claimed), None)
        if made:
            name = made.interface
            # What a setup step gets belongs to its own session.
            changes = [] if name == "setup" and made.succeeded else differences(seen, made, ignored)
            results.append(
                Result(name, DIFFERS if changes else MATCHES, (changes and _describe(changes)) or "", seen)
            )
        elif reason and not (is_same and (seen.method == "GET" or signs_in(seen))):
            results.append(Result(_name(seen, load), LEFT_OUT, reason, seen))
        else:
            request = f"{seen.method} {seen.url.partition('?')[0].removeprefix(origin_of(load.url))}"
            siblings = [other.interface for other in trial.calls if _place(other) == _place(seen)]
            name = (
                siblings[0] if len(set(siblings)) == 1 and _is_further(seen, results) else _name(seen, load)
            )
            results.append(Result(name, SAME if is_same else MISSING, request, seen))
    results += [Result(name, FAILED, error) for name, error in trial.errors.items()]
    return results


async def _try_on_recording(recipe: Plan, load: Load, session: Sequence[Load]) -> Trial:
    """Runs a recipe's calls on one page with no network. The replies come from the loads of its `session`."""
    recorded = [seen for one in (load, *session) for seen in (one.document, *one.calls, *one.before)]
    trial = Trial()

    def find(sent: Sent, interface: str) -> Seen | None:
        asked = Seen.of_sent(sent, Received(sent.url), has_body=False)
        asked.started = load.document.started
        if found := counterpart(asked, recorded):
            asked.reply = found.reply if found.has_body else Received(sent.url, body=b"{}")
            asked.interface, asked.has_body = interface, found.has_body
            trial.calls.append(asked)
        return asked if found else None

    async def send(call: PlannedCall) -> Received:
        if (seen := find(sent_of(call), "setup")) is None:
            raise JobError("not_recorded", "the recording has no such request")
        return seen.reply

    if recipe.setup:
        try:
            recipe.setup.adopt(await recipe.setup.run(send))
        except JobError as error:
            return Trial(errors={"setup": error.message})
    if (kind := next((kind for kind in recipe.kinds if kind.matches(load.url)), None)) is None:
        return Trial(errors={PAGE: "it fits no page kind of the recipe"})
    steps = follow(Planner(LayoutPlan(kind), load.page), lambda step, sent: find(sent, step.handler.name))
    # A list that is answered with its last recorded page again and again has no end.
    deque(islice(steps, 2 * len(recorded)), maxlen=0)
    return trial


async def check_recorded(
    recipe: str, env: Mapping[str, str], groups: Sequence[Sequence[Load]]
) -> list[Check]:
    """Verifies a recipe against recorded pages, which come in groups of one kind."""
    plan = compile_recipe(recipe, origin="the recipe", variables={}, env=env)
    session = [load for group in groups for load in group]
    return [
        Check(load.url, compare(load, await _try_on_recording(plan, load, session), group))
        for group in groups
        for load in {load.url: load for load in group}.values()
    ]


def may_share_by_chance(results: Sequence[Result]) -> bool:
    """Whether a call that seems common holds an id from the page's own replies, as two items' one seller does."""
    own = (found.seen for found in results if found.seen and found.verdict != SAME)
    ids = {text for seen in own for text in map(str, seen.leaves.values()) if _ID.fullmatch(text)}
    common = (found.seen for found in results if found.seen and found.verdict == SAME)
    return any(
        str(value) in ids for seen in common for value in (*segments(seen.url), *request_of(seen).values())
    )


def _is_further(seen: Seen, results: list[Result]) -> bool:
    """Whether a call is one more of an interface that has been found, such as its next page."""
    shape = {keys_of(path) for path in seen.leaves}
    alike = (found.seen for found in results if found.seen and _place(found.seen) == _place(seen))
    return any(shape == {keys_of(path) for path in other.leaves} for other in alike)


def _only_one_there(seen: Seen, load: Load, again: Load) -> Seen | None:
    """A call with a random value in it is still known again by its place, if it is alone there."""
    mine, theirs = ([other for other in one.calls if _place(other) == _place(seen)] for one in (load, again))
    return theirs[0] if len(mine) == len(theirs) == 1 else None


def summary(results: Sequence[Result]) -> list[dict[str, Any]]:
    """One row for each interface, with its worst verdict."""
    order = (DIFFERS, FAILED, MISSING, MATCHES, LEFT_OUT, SAME)
    groups: dict[tuple[str, bool], list[Result]] = {}
    for found in results:
        groups.setdefault((found.interface, found.verdict in (LEFT_OUT, SAME)), []).append(found)
    rows = []
    for (name, _), group in groups.items():
        worst = min(group, key=lambda found: order.index(found.verdict))
        counts = {
            "calls": sum(f.seen is not None for f in group),
            "matched": sum(f.verdict == MATCHES for f in group),
        }
        rows.append({"interface": name, "verdict": worst.verdict, **counts, "detail": worst.detail or None})
    return sorted(rows, key=lambda row: row["verdict"] in (LEFT_OUT, SAME))
