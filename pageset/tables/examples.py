"""Columns that the user shows by example: that page shows this text."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from pageset.heuristics.money import amounts, number_of
from pageset.heuristics.words import words
from pageset.model.errors import UsageError
from pageset.tables.page import Page
from pageset.tables.places import (
    AFTER,
    JSON,
    KINDS,
    LABEL,
    NAMED,
    POSITION,
    Fit,
    Place,
    patterns_for,
    places_of,
)
from pageset.tables.reader import Shown, is_alike
from pageset.tables.values import text_of

_SHORT_TEXT = 2
#: Which places may be taken.
Among = Callable[[Place], bool]


class _Rank(NamedTuple):
    """Of two places, the one that is lower in this order is the likelier to be meant."""

    misses: int
    lacks_name: bool
    #: The value is only a part of the text there.
    is_cut: bool
    #: A visitor does not see it there.
    is_aside: bool
    kind: int
    #: The pages that have several values there, or words where the examples are numbers.
    doubtful: int
    rarity: int


class _Spot(NamedTuple):
    rank: _Rank
    place: Place


def number_in(text: str) -> float | None:
    """The number of a text that is nothing else, but for a currency."""
    found = next(amounts(text), None)
    if found and not (found.before + found.after).strip():
        return found.value
    is_number = re.fullmatch(r"-?(?!0\d)\d{1,3}(?:(?:[,. ]\d{3})+|\d{0,8})(?:[.,]\d+)?", text)
    return float(number_of(text) or 0) if is_number else None


def _fit(wanted: str) -> Fit:
    number = number_in(wanted)

    def fit(value: Any) -> list[tuple[str, int]]:
        if isinstance(value, bool | list):
            return []
        if not isinstance(value, str):
            scales = (scale for scale in (0, 2) if number and abs(value / 10**scale - number) < 1e-6)
            return [("", scale) for scale in scales]
        # A style sheet may have changed the case of what the user copied.
        text = text_of(value) or ""
        at = text.lower().find(wanted.lower())
        written = wanted if wanted in text else text[at : at + len(wanted)]
        return [(pattern, 0) for pattern in patterns_for(written, text)] if at >= 0 else []

    return fit


def _gives(place: Place, page: Page, text: str) -> bool:
    return is_alike(place.read(page), text)


def _spots(
    name: str, examples: Sequence[tuple[Page, str]], others: Sequence[Page], among: Among
) -> list[_Spot]:
    """The spots of the first example's text, each by the place that fits most examples and holds best."""

    def rank(place: Place) -> _Rank | None:
        fits = [_gives(place, page, text) for page, text in examples]
        if not fits[0] or any(
            not fit and place.read(page) is not None for fit, (page, _) in zip(fits, examples, strict=True)
        ):
            return None
        values = [str(value) for page in others if (value := place.read(page)) is not None]
        doubtful = sum(len({*map(str, islice(place.values(page), 3))}) > 1 for page in others)
        if place.pattern and all(number_in(text) is not None for _, text in examples):
            doubtful += sum(number_in(value) is None for value in values)
        is_cut = place.pattern != "" and not re.fullmatch(r"\^\(.*\)\$", place.pattern)
        # What few other pages have before their value is no label, and what never varies is no column.
        is_odd = len(others) > 3 and (
            len(values) < len(others) / (4 if place.kind == AFTER else 99)
            or (len(values) > 3 and len(set(values)) == 1)
        )
        is_named = place.kind != POSITION and set(words(name)) <= set(words(str(place).partition(" ")[2]))
        kind = KINDS.index(POSITION if is_odd and place.kind != LABEL else place.kind)
        is_aside = bool(place.attribute) or (place.kind == JSON and not place.origin.startswith("data."))
        return _Rank(fits.count(False), not is_named, is_cut, is_aside, kind, doubtful, -len(values))

    found = []
    for places in places_of(examples[0][0], _fit(examples[0][1])):
        if ranked := [_Spot(each, place) for place in places if among(place) and (each := rank(place))]:
            found.append(min(ranked, key=lambda spot: (spot.rank.misses, *spot.rank[2:])))
    return sorted(found, key=lambda spot: spot.rank)


def _extends(spot: _Spot, best: _Spot, others: Sequence[Page]) -> bool:
    """Whether an element with a name of its own has all that the best place has, and on more pages."""
    is_fuller = spot.rank.rarity < best.rank.rarity and spot.rank.misses <= best.rank.misses
    pairs = ((best.place.read(page), spot.place.read(page)) for page in others)
    is_named = spot.place.kind == NAMED and not spot.rank.is_aside and spot.rank.is_cut <= best.rank.is_cut
    return is_fuller and is_named and all(one is None or is_alike(one, other) for one, other in pairs)


def shown_by(
    name: str,
    examples: Sequence[tuple[Page, str]],
    others: Sequence[Page],
    warn: Callable[[str], None],
    among: Among = bool,
) -> Shown:
    """`others` are more pages like those of the examples. They tell which places hold, and which disagree."""
    examples = [(page, " ".join(text.split())) for page, text in examples]
    others = [page for page in others if all(page.url != each.url for each, _ in examples)]
    spots = _spots(name, examples, others, among)
    if not spots:
        page, text = examples[0]
        if len(examples) > 1 and _spots(name, examples[:1], others, among):
            for each in examples[1:]:
                shown_by(name, [each], others, lambda _: None)
            raise UsageError(
                f"--example {name}: no one place holds the texts of all its examples; check them"
            )
        raise UsageError(f'--example {name}: {page.url} does not show "{text}"; copy the text from that page')
    best = next((each for each in spots if _extends(each, spots[0], others)), spots[0])
    left = [(page, text) for page, text in examples if not _gives(best.place, page, text)]
    fallbacks = shown_by(name, left, others, warn, among)[0] if left else ()
    rivals, is_told = [best.place], False
    # So short a text stands in many places by chance, and the likeliest of them is only a guess.
    is_guess = best.rank.lacks_name and all(len(text) <= _SHORT_TEXT for _, text in examples)
    for rank, place in (each for each in spots if each != best):
        is_less = rank.is_aside > best.rank.is_aside or (rank.is_cut > best.rank.is_cut and not is_guess)
        if rank[:2] != best.rank[:2] or is_less:
            continue
        pairs = ((page, best.place.read(page), place.read(page)) for page in others)
        if doubt := next((each for each in pairs if None not in each and not is_alike(*each[1:])), None):
            # A position is no match for a label or a name.
            rivals += [place] * (rank.kind < KINDS.index(POSITION) or rank.kind == best.rank.kind)
            if not is_told:
                is_told = True
                warn(
                    f"--example {name} fits both {best.place} and {place}; "
                    f'add an example from {doubt[0].url}, where one is "{doubt[1]}" and the other "{doubt[2]}"'
                )
    return tuple((place, *fallbacks) for place in rivals)
