"""Learning a layout's reader from its samples, from what the browser showed of them, and from their cards."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pageset.heuristics.json_walk import leaves
from pageset.tables.cards import Card
from pageset.tables.clues import GIVEN, Clue
from pageset.tables.columns import FIELDS
from pageset.tables.document import line, selector_of
from pageset.tables.page import Page
from pageset.tables.places import JSON, KINDS, Place, places_of
from pageset.tables.products import choose, clues_of
from pageset.tables.reader import VARYING, Reader
from pageset.tables.values import READERS, plain, text_of

#: How many sets of a layout its reader is learned from, and how many of them are wanted rendered.
SAMPLES, RENDERED_SAMPLES = 16, 6
LEAST_SAMPLES = 3
_TEACHABLE = ("name", "price", "regularPrice", "sku", "gtin", "mpn", "brand", "availability", "description")
_MOST_PLACES = 3

Chosen = dict[str, Clue]


class _Lesson(NamedTuple):
    page: Page
    #: What the served page gives by itself, and what is true.
    found: Any
    true: Any


def _decoration(reader: Reader, samples: Sequence[Sequence[Clue]]) -> Reader:
    """What never varies. One product under several URLs counts once, or all of it would seem decoration."""
    distinct = {
        frozenset(c.value for c in clues if c.field in ("name", "sku")): clues for clues in samples
    }.values()
    least = max(LEAST_SAMPLES, 0.85 * len(distinct))
    values = Counter(each for clues in distinct for each in {c[:3] for c in clues if c.field in VARYING})
    pictures = Counter(
        url for clues in distinct for url in {u for c in clues if c.field == "images" for u in c.value}
    )
    return replace(
        reader,
        # A few products of one kind may well share their specifications.
        constants=frozenset(
            each for each, n in values.items() if n >= (max(least, 8) if each[0] == "attributes" else least)
        ),
        pictures=frozenset(url for url, count in pictures.items() if count >= least),
    )


def _with_usual_places(reader: Reader, chosen: Sequence[Chosen | None]) -> Reader:
    products = [each for each in chosen if each]
    places = Counter((name, clue.place) for fields in products for name, clue in fields.items())
    least = max(LEAST_SAMPLES, 0.6 * len(products))
    return replace(reader, usual={name: place for (name, place), count in places.items() if count >= least})


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) < 0.005
    return (
        plain(one) == plain(other) if isinstance(one, str) and isinstance(other, str) else bool(one == other)
    )


def _places(column: str, lessons: list[_Lesson]) -> tuple[Place, ...]:
    """Places that give every true value between them, and no other. Later ones serve where the earlier are empty."""
    chosen: list[Place] = []
    left = lessons
    while len(chosen) < _MOST_PLACES and (known := [each for each in left if each.true is not None]):

        def fit(value: Any, true: Any = known[0].true) -> list[tuple[str, int]]:
            if (read := READERS[column](value)) is None:
                return []
            scales = (0, 2, 3) if isinstance(true, float) else (0,)
            return [("", scale) for scale in scales if _is_same(read / 10**scale if scale else read, true)]

        best: tuple[Any, ...] | None = None
        for place in (place for spot in places_of(known[0].page, fit) for place in spot):
            values = [READERS[column](place.read(each.page)) for each in left]
            if all(
                value is None or _is_same(value, each.true) for value, each in zip(values, left, strict=True)
            ):
                rest = [each for value, each in zip(values, left, strict=True) if value is None]
                rank = len(rest), not place.origin.startswith("data."), KINDS.index(place.kind)
                best = (rank, place, rest) if len(rest) < len(left) and (not best or rank < best[0]) else best
        if best is None:
            break
        chosen, left = [*chosen, best[1]], best[2]
    return tuple(chosen) if all(each.true is None for each in left) else ()


def places_for(reader: Reader, pages: Sequence[Page]) -> dict[str, Place]:
    """The one place of each column that has one on all these pages, and of each that was shown by example."""
    clues = ([*clues_of(page), *reader.clues(page)] for page in pages)
    rows = [choose(each, reader, pages[0].countries, is_item=True) or {} for each in clues]
    found: dict[str, Place] = {}
    for column in (
        ("name", "price", "regularPrice", "sku", "gtin", "mpn", "brand") if reader.of_products else ()
    ):
        true = [row[column].value if column in row else None for row in rows]
        # What markup gives is read from it under a recipe too, and that follows a sale better than one place does.
        is_marked = all(row[column].origin in ("jsonLd", "microdata") for row in rows if column in row)
        places = () if is_marked else _places(column, [*map(_Lesson, pages, true, true)])
        found |= {column: places[0]} if len(places) == 1 else {}
    found |= {column: places[0] for column, places in reader.taught.items()}
    return found | {name: rivals[0][0] for name, rivals in reader.examples.items()}


def _true_values(served: Sequence[Clue], shown: Sequence[Clue], chosen: Chosen) -> dict[str, Any]:
    """What a rendered page shows. A price that a script wrote there beats whatever its data says."""
    true = {name: clue.value for name, clue in chosen.items()}
    visible = [clue for clue in shown if clue.field == "price" and clue.origin == "dom" and clue.value]
    if visible and true.get("price") not in {clue.value for clue in visible}:
        best = max(visible, key=lambda clue: clue.weight)
        was_served = any(clue[:2] == best[:2] and clue.origin == "html" for clue in served)
        if best.weight >= 4 and not was_served and ("price" not in chosen or chosen["price"].weight < GIVEN):
            true["price"] = best.value
    return true


def _fills(pages: Sequence[Page]) -> tuple[tuple[str, Place], ...]:
    """Each element in which the browser showed a long text from a reply, with that text's place."""
    seen: Counter[tuple[str, Place]] = Counter()
    for page in pages:
        served, shown = page.served.document, page.document
        texts = plain(served.text)
        for name, reply in page.replies():
            for path, value in leaves(reply):
                text = plain(text_of(value) or "").replace(" ", "")
                if (
                    len(text) < 30
                    or any(isinstance(step, int) for step in path)
                    or text in texts.replace(" ", "")
                ):
                    continue
                holders = (e for e in shown.tree.css("body *") if text in plain(line(e)).replace(" ", ""))
                selectors = (selector_of(each) for each in reversed(list(holders)))
                if text in plain(shown.text).replace(" ", ""):
                    selector = next((each for each in selectors if served.tree.css_first(each)), "body")
                    seen[selector, Place(f"data.{name}", JSON, path)] += 1
    return tuple(each for each, count in seen.items() if 2 * count >= len(pages))


def learned(
    reader: Reader, pages: Sequence[Page], card_of: Callable[[Page, str], Card | None], is_item: bool
) -> Reader:
    """`reader` holds what the user gave, and the styles that the pages were opened with."""
    served = [clues_of(page.served) for page in pages]
    shown = {index: clues_of(page) for index, page in enumerate(pages) if page.dom}
    reader = _decoration(reader, served)

    def rows(reader: Reader, samples: dict[int, list[Clue]]) -> dict[int, Chosen | None]:
        return {i: choose(clues, reader, pages[i].countries, is_item=is_item) for i, clues in samples.items()}

    alone = rows(reader, dict(enumerate(served)))
    seen = rows(_decoration(reader, list(shown.values())), shown)
    judged = [
        bool(each)
        for each in (seen if len(seen) >= LEAST_SAMPLES and any(seen.values()) else alone | seen).values()
    ]
    share = max(sum(judged) / len(judged), sum(map(bool, alone.values())) / len(alone))
    if len(pages) >= LEAST_SAMPLES:
        reader = replace(
            reader, of_products=True if share >= 0.7 else False if share <= 0.25 and is_item else None
        )
    reader = _with_usual_places(reader, list(alone.values()))
    alone = rows(reader, dict(enumerate(served)))
    truths = {i: _true_values(served[i], shown[i], chosen) for i, chosen in seen.items() if chosen}
    lessons: dict[str, list[_Lesson]] = {column: [] for column in FIELDS}
    for index, page in enumerate(pages):
        found = {name: clue.value for name, clue in (alone[index] or {}).items()}
        if index in truths:
            for column in FIELDS:
                lessons[column].append(_Lesson(page.served, found.get(column), truths[index].get(column)))
        elif (card := card_of(page, found.get("name") or "")) and len(card) == 1:
            # A card may show another price than its page, so it teaches only where the page shows none.
            is_visible = any(
                c[:2] == ("price", found.get("price")) and c.origin == "html" for c in served[index]
            )
            if not is_visible and not truths:
                lessons["price"].append(_Lesson(page, found.get("price"), card[0]))
    taught, rendered, untrue = {}, set(), set()
    for column, each in lessons.items():
        wrong = [one for one in each if one.true is not None and not _is_same(one.found, one.true)]
        is_loose = column in ("description", "images", "breadcrumbs", "attributes")
        if not wrong or (is_loose and all(one.found for one in wrong)):
            continue
        # One value on all pages could come from anywhere.
        varies = len({one.true for one in each}) > 1 or (len(each) == 1 and column == "price")
        if column in _TEACHABLE and (varies or column == "brand") and (places := _places(column, each)):
            taught[column] = places
        elif truths:
            rendered.add(column)
            untrue |= (
                {column} if not is_loose and 2 * sum(bool(one.found) for one in wrong) > len(each) else set()
            )
    currencies = {
        each["currency"].value: each["currency"]
        for each in (alone | seen).values()
        if each and "currency" in each
    }
    currency = next(iter(currencies.values())) if len(currencies) == 1 else None
    return replace(
        reader,
        currency=currency and Clue("currency", currency.value, f"layout {currency.place}", 1),
        taught=taught,
        rendered=frozenset(rendered - ({"currency"} if currency else set())),
        untrue=frozenset(untrue - {"currency"}),
        fills=_fills([pages[index] for index in shown]),
    )
