"""Holds what a recipe asked for and got against what the browser did."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from pageset.discover import name_candidates
from pageset.heuristics.parts import fingerprint, label_of, operation_of, request_of, segments
from pageset.heuristics.volatile import is_noise
from pageset.heuristics.words import words
from pageset.learn.judging import data_calls, is_passing, is_secret, names_no_page, signs_in, why_unsafe
from pageset.model.jsontext import JsonPath
from pageset.model.traffic import Load, Seen, expression, keys_of, last_key
from pageset.model.urls import origin_of

MATCHES, DIFFERS, MISSING, FAILED = "matches", "differs", "missing", "failed"
LEFT_OUT, SAME = "left out", "same everywhere"
GAPS = (DIFFERS, MISSING, FAILED)

_ABSENT: Any = "(nothing)"
_ID = re.compile(r"(?=.*\d)[\w-]+")


@dataclass(slots=True)
class Replay:
    """What a recipe did on one page."""

    #: Each request, and the interface that made it.
    calls: dict[Seen, str] = field(default_factory=dict)
    #: What went wrong, by interface.
    errors: dict[str, str] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Finding:
    interface: str
    verdict: str
    detail: str = ""
    seen: Seen | None = None


@dataclass(slots=True)
class Check:
    """One page, verified."""

    url: str
    findings: list[Finding]

    @property
    def has_gap(self) -> bool:
        return any(found.verdict in GAPS for found in self.findings)

    def report(self) -> dict[str, Any]:
        return {"url": self.url, "ok": not self.has_gap, "interfaces": summary(self.findings)}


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
        for slot, value in request_of(seen).items()
        if not (is_noise(slot, value, seen) or is_secret(label_of(slot), value) or value is None)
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
    if is_secret(last_key(path), mine) or is_secret(last_key(path), theirs):
        return f"{where}{more}"
    return f"{where}: the browser got {mine!r:.60}, the recipe {theirs!r:.60}{more}"


def _is_same_everywhere(
    seen: Seen, load: Load, others: Sequence[Load], ignored: Collection[JsonPath]
) -> bool:
    """An app that moved to a page by itself does not ask again for what it has."""
    is_kept = names_no_page(seen, load)
    twins = [counterpart(seen, one.calls + one.before * is_kept, exact=True) for one in others]
    return bool(twins) and all(twin and not differences(seen, twin, ignored) for twin in twins)


def compare(load: Load, replay: Replay, others: Sequence[Load] = ()) -> list[Finding]:
    """A finding for each of the browser's calls. `others` are further loads, of this page or of its like."""
    again = next((other for other in others if other.url == load.url and other is not load), None)
    elsewhere = [other for other in others if other.url != load.url]
    findings = []
    for seen in data_calls(load):
        if not seen.succeeded:
            continue
        twin = again and (counterpart(seen, again.calls) or _only_one_there(seen, load, again))
        ignored = unsteady(seen, twin) if twin and twin.succeeded else set()
        made = counterpart(seen, replay.calls)
        is_same = _is_same_everywhere(seen, load, elsewhere, ignored)
        reason = why_unsafe(seen, load)
        if made is None and not (is_same or reason):
            claimed = {counterpart(other, replay.calls) for other in load.calls}
            made = next((m for m in replay.calls if _place(m) == _place(seen) and m not in claimed), None)
        if made:
            name = replay.calls[made]
            # What a setup step gets belongs to its own session.
            changes = [] if name == "setup" and made.succeeded else differences(seen, made, ignored)
            findings.append(
                Finding(name, DIFFERS if changes else MATCHES, (changes and _describe(changes)) or "", seen)
            )
        elif reason and not (is_same and (seen.method == "GET" or signs_in(seen))):
            findings.append(Finding(_name(seen, load), LEFT_OUT, reason, seen))
        else:
            request = f"{seen.method} {seen.url.partition('?')[0].removeprefix(origin_of(load.url))}"
            siblings = [name for other, name in replay.calls.items() if _place(other) == _place(seen)]
            name = (
                siblings[0] if len(set(siblings)) == 1 and _is_further(seen, findings) else _name(seen, load)
            )
            findings.append(Finding(name, SAME if is_same else MISSING, request, seen))
    findings += [Finding(name, FAILED, error) for name, error in replay.errors.items()]
    return findings


def may_share_by_chance(findings: Sequence[Finding]) -> bool:
    """Whether a call that seems common holds an id from the page's own replies, as two items' one seller does."""
    own = (found.seen for found in findings if found.seen and found.verdict != SAME)
    ids = {text for seen in own for text in map(str, seen.leaves.values()) if _ID.fullmatch(text)}
    common = (found.seen for found in findings if found.seen and found.verdict == SAME)
    return any(
        str(value) in ids for seen in common for value in (*segments(seen.url), *request_of(seen).values())
    )


def _is_further(seen: Seen, findings: list[Finding]) -> bool:
    """Whether a call is one more of an interface that has been found, such as its next page."""
    shape = {keys_of(path) for path in seen.leaves}
    alike = (found.seen for found in findings if found.seen and _place(found.seen) == _place(seen))
    return any(shape == {keys_of(path) for path in other.leaves} for other in alike)


def _only_one_there(seen: Seen, load: Load, again: Load) -> Seen | None:
    """A call with a random value in it is still known again by its place, if it is alone there."""
    mine, theirs = ([other for other in one.calls if _place(other) == _place(seen)] for one in (load, again))
    return theirs[0] if len(mine) == len(theirs) == 1 else None


def summary(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    """One row for each interface, with its worst verdict."""
    order = (DIFFERS, FAILED, MISSING, MATCHES, LEFT_OUT, SAME)
    groups: dict[tuple[str, bool], list[Finding]] = {}
    for found in findings:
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
