"""Sorts the calls of several loads into interfaces."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pageset.discover.names import name_candidates
from pageset.heuristics.json_walk import keys_of, last_key
from pageset.heuristics.parts import Slot, fingerprint, label_of, operation_of, parts_of, segments
from pageset.heuristics.patterns import UrlPattern
from pageset.heuristics.volatile import is_noise, is_opaque, is_signature
from pageset.heuristics.words import split_extension, word_set, words
from pageset.learn.model import Interface, Ref, Sample, Source, Text, unused
from pageset.learn.sources import Values, json_values
from pageset.learn.vetting import data_calls
from pageset.model.jsontext import as_text, dig
from pageset.model.traffic import Load, Seen
from pageset.model.urls import origin_of
from pageset.recipes.references import RESERVED

_FILLER = word_set("get fetch load query by id for")
_LANGUAGES = word_set("en de fr es it nl pt pl ru ja zh us uk gb")
_NAMING = re.compile(r"""(?:\s(?:id|class|name|for|role|itemprop)=|ById\()(?:"[^"]*"|'[^']*')""")
_VERSION = re.compile(r"v\d+(?:\.\d+)*")


def _stated(html: str, *, is_alone: bool) -> set[str]:
    """The values that a page holds, in lower case."""
    if not is_alone:
        return set(re.findall(r"""(?<=["'>/])[^"'<>/\n]{1,100}(?=["'<])""", html.lower()))
    # No second page shows that `id="price"`, `"price":`, `/api/price` or a heading "Price" is only a name.
    return set(re.findall(r"""(?<=["'>])[^"'<>/\nA-Z]{1,100}(?=<|["'](?!\s*:))""", _NAMING.sub("", html)))


def _varies_test(load: Load, pattern: UrlPattern, common: set[str] | None) -> Callable[[str], bool]:
    """Whether a path segment of one of this load's calls is a value rather than a name.

    `common` are the segments that every page's calls hold, if there are several pages.
    """
    known = {str(value).lower() for seen in load.calls for value in seen.leaves.values()}
    known |= _stated(load.page.text, is_alone=common is None)
    own, whole = pattern.own_values(load.url), pattern.whole_values(load.url)
    own_steps = {step for value in own for step in value.split("/")}

    def varies(segment: str) -> bool:
        stem = split_extension(segment)[0]
        if stem.isdecimal() or is_opaque(stem) or (len(stem) > 2 and stem in whole):
            return True
        if not segment or segment in (common or ()) or _VERSION.fullmatch(segment):
            return False
        if {segment, stem} & own_steps or any(len(value) > 3 and value in segment for value in own):
            return True
        return stem.lower() in known or bool(re.search(r"\d|-.*-|[^ -~]", stem))

    return varies


def sample_of(load: Load, seen: Seen, varies: Callable[[str], bool]) -> tuple[tuple[str | None, ...], Sample]:
    """A call with the shape of its path. Varying segments side by side make one slot, but for a counter."""
    shape: list[str | None] = []
    slots: dict[Slot, Any] = {}
    for segment in segments(seen.url):
        # In /items/7/reviews the last word names what is asked for, though the page may hold it too.
        is_part = shape[-1:] == [None] and re.fullmatch("[a-z]+", segment) and segment not in load.url
        if is_part or not varies(segment):
            shape.append(segment)
        elif shape[-1:] == [None] and not (segment.isdecimal() and segment not in load.url.split("/")):
            slots["path", len(shape) - 1] += f"/{segment}"
        else:
            slots["path", len(shape)] = segment
            shape.append(None)
    cookies = {("header", "cookie", name): seen.cookies_sent[name] for name in seen.written}
    return tuple(shape), Sample(load, seen, slots | parts_of(seen) | cookies)


def telling(sample: Sample) -> dict[Slot, Any]:
    """The slots that say what is asked for."""
    return {
        slot: value
        for slot, value in sample.slots.items()
        if slot[0] != "header" and not is_noise(slot, value, sample.seen) and not is_signature(slot)
    }


def group_calls(loads: Sequence[Load], pattern: UrlPattern) -> list[Interface]:
    """Calls that look alike, each group after those that the browser always asked for before it."""
    calls = {load: data_calls(load) for load in loads}
    used = [{part for seen in calls[load] for part in segments(seen.url)} for load in loads]
    common = set.intersection(*used) if len({load.url for load in loads}) > 1 else None
    groups: dict[Any, dict[Any, Sample]] = {}
    for load in loads:
        own = pattern.own_values(load.url)
        varies = _varies_test(load, pattern, common)
        for seen in calls[load]:
            shape, sample = sample_of(load, seen, varies)
            operation = operation_of(seen)
            key = (shape, seen.method, origin_of(seen.url), "" if operation in own else operation)
            same = groups.setdefault(key, {})
            asked = (load, fingerprint(list(telling(sample).items())))
            # A call that failed for want of a token is often made again.
            if asked not in same or not same[asked].seen.succeeded:
                same[asked] = sample
    return in_order([Interface(key[0], list(same.values())) for key, same in groups.items()])


def in_order(interfaces: list[Interface]) -> list[Interface]:
    places = {
        one: {sample.load: sample.load.calls.index(sample.seen) for sample in reversed(one.samples)}
        for one in interfaces
    }

    def precedes(one: Interface, other: Interface) -> bool:
        shared = places[one].keys() & places[other].keys()
        return bool(shared) and all(places[one][load] < places[other][load] for load in shared)

    waiting = sorted(interfaces, key=lambda one: sum(places[one].values()) / len(places[one]))
    ordered = []
    while waiting:
        ready = (one for one in waiting if not any(precedes(other, one) for other in waiting))
        ordered.append(next(ready, waiting[0]))
        waiting.remove(ordered[-1])
    return ordered


def by_load(samples: Sequence[Sample]) -> dict[Load, list[Sample]]:
    found: dict[Load, list[Sample]] = {}
    for sample in samples:
        found.setdefault(sample.load, []).append(sample)
    return found


def differing(samples: Sequence[Sample]) -> list[Slot]:
    """The slots in which calls of one load differ."""
    slots: dict[Slot, None] = {}
    for group in by_load(samples).values():
        asked = [telling(sample) for sample in group]
        for slot in (slot for one in asked for slot in one):
            if any(one.get(slot) != asked[0].get(slot) for one in asked):
                slots[slot] = None
    return list(slots)


def split(interface: Interface, pattern: UrlPattern) -> list[Interface]:
    """Tell apart the calls that one load makes to one URL: by a value that recurs, else by their order."""
    groups = by_load(interface.samples)

    def plain(sample: Sample, slot: Slot) -> str:
        return as_text(sample.slots.get(slot, ""))

    def skeleton(sample: Sample, slot: Slot) -> str:
        text = plain(sample, slot)
        for value in sorted(pattern.own_values(sample.load.url), key=len, reverse=True):
            text = text.replace(value, "")
        return re.sub(r"\d+", "", text)

    def presence(sample: Sample, slot: Slot) -> str:
        return label_of(slot) if slot in sample.slots else ""

    keys = [str(groups[sample.load].index(sample)) for sample in interface.samples]
    variants = [""] * len(keys)
    for read, slot in (
        (read, slot) for read in (plain, skeleton, presence) for slot in differing(interface.samples)
    ):
        found = [read(sample, slot) for sample in interface.samples]
        pages = Counter(
            key for key, _ in {(k, s.load.url) for k, s in zip(found, interface.samples, strict=True)}
        )
        recurring = sum(count >= min(2, len({load.url for load in groups})) for count in pages.values())
        if len(pages) > 1 and recurring > len(pages) / 2:
            keys = found
            variants = [
                key if re.search("[A-Za-z]", key) or not key else f"{label_of(slot)} {key}" for key in found
            ]
            break
    parts: dict[str, Interface] = {}
    for key, variant, sample in zip(keys, variants, interface.samples, strict=True):
        variant = f"{interface.variant} {variant if len(variant) < 40 else ''}".strip()
        parts.setdefault(key, Interface(interface.shape, [], variant=variant)).samples.append(sample)
    return in_order(list(parts.values()))


def _lists_of(owner: Interface, load: Load) -> dict[Source, list[Any]]:
    """Each list in an interface's replies, and the replies themselves where there are many."""
    found: dict[Source, list[Any]] = {}
    for seen in owner.replies(load):
        if owner.is_many and not isinstance(seen.data, list):
            found.setdefault(Source(owner, ""), []).append(seen.data)
        paths = {keys_of(path[:n]) for path in seen.leaves for n, step in enumerate(path) if step == 0}
        for path in sorted(paths, key=lambda path: (len(path), str(path))):
            if all(re.fullmatch(r"[\w$@-]+", str(step)) for step in path):
                items = dig(seen.data, [str(step) for step in path])
                found.setdefault(Source(owner, last_key(path), path=path), []).extend(items or ())
    return found


def _holds(value: Any, sent: Any, load: Load) -> bool:
    text, part = as_text(sent), as_text(value)
    if part == text or ("/" in part and (load.page.resolve(part) or "").endswith(text)):
        return True
    return part in text and bool(re.search(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", text))


def find_rows(interface: Interface, earlier: Sequence[Interface], page_lists: dict[Load, Values]) -> bool:
    """Whether each call was made for one item of a list; if so, the samples learn their rows."""
    groups, slots = by_load(interface.samples), differing(interface.samples)
    is_repeated = bool(slots)
    # With one call on a page, the list must be what tells the pages that made none.
    slots = slots or [slot for slot, value in telling(interface.samples[0]).items() if str(value).isalpha()]
    absent = {load: dict(found) for load, found in page_lists.items() if load not in groups}
    for load, found in absent.items():
        for owner in earlier:
            found |= _lists_of(owner, load)
    lists = {load: dict(page_lists[load]) for load in groups}
    for load in groups:
        for owner in earlier:
            lists[load] |= _lists_of(owner, load)
    fits: list[tuple[float, Source, Source, list[Values], bool]] = []
    for each in lists[interface.samples[0].load]:
        if not all(each in found for found in lists.values()):
            continue
        rows = {
            load: [json_values(each.owner, item, in_row=True) for item in lists[load][each]]
            for load in groups
        }
        columns = dict.fromkeys(column for row in rows[interface.samples[0].load][:50] for column in row)
        for slot, column in ((slot, column) for slot in slots for column in columns):
            chosen: list[Values] = []
            for sample in interface.samples:
                sent = sample.slots.get(slot)
                held = (r for r in rows[sample.load] if column in r and _holds(r[column], sent, sample.load))
                if (row := max(held, key=lambda r: len(as_text(r[column])), default=None)) is None:
                    break
                chosen.append(row)
            else:
                used = {(s.load, as_text(r[column])) for s, r in zip(interface.samples, chosen, strict=True)}
                there = {(load, as_text(r[column])) for load in groups for r in rows[load] if column in r}
                has_gaps = any(column not in row for found in rows.values() for row in found)
                is_all = used == there and bool(absent) and not any(f.get(each) for f in absent.values())
                if len(used) > len(groups) if is_repeated else is_all:
                    fits.append((len(used) / len(there), each, column, chosen, has_gaps))
    if not fits:
        return False
    _, interface.each, column, chosen, has_gaps = max(fits, key=lambda fit: (fit[0], -len(fit[2].path)))
    for sample, row in zip(interface.samples, chosen, strict=True):
        sample.row = row
    interface.when = Ref(column) if has_gaps else None
    return True


def _names(interface: Interface) -> Iterator[str]:
    seen = interface.first
    steps = []
    for place, segment in enumerate(interface.shape):
        value = interface.values.get(("path", place), segment)
        steps.append("{id}" if isinstance(value, Text) or value is None else value)
    by_url = name_candidates(f"{origin_of(seen.url)}/{'/'.join(steps)}")[:-1]
    said = [word for word in words(f"{operation_of(seen)} {interface.variant}") if word.isascii()]
    short = "_".join([word for word in said if word not in _FILLER] or said)[:48]
    if short and (operation_of(seen) or not (re.search(r"\d", short) or interface.is_step)):
        yield short
    for name in by_url:
        yield f"{name}_{short}" if short else "content" if name == "call" else name


def give_names(interfaces: Sequence[Interface]) -> None:
    taken = list(RESERVED)
    for interface in interfaces:
        names = [
            name
            for name in (interface.first.interface, *_names(interface))
            if name[:1].isalpha() and len(name) > 1 and name not in _LANGUAGES
        ] or ["content"]
        interface.name = next((name for name in names if name not in taken), None) or unused(names[0], taken)
        taken.append(interface.name)
