"""Finding the places at which a layout's pages have their columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pageset.discover.markup import ancestry
from pageset.heuristics import json_walk
from pageset.tables.clues import GIVEN, ONLY_RATINGS, Clue
from pageset.tables.columns import FIELDS
from pageset.tables.document import paths_to
from pageset.tables.features import features_of
from pageset.tables.page import Page
from pageset.tables.places import JSON, KINDS, LABEL, NAMED, Place, by_names, json_in, patterns_for, places_of
from pageset.tables.products import choose, gaps_in, placed_clues
from pageset.tables.reader import Reader, value_of
from pageset.tables.values import READERS, plain
from pageset.tables.variants import variant_links

Chosen = dict[str, Clue]
_MOST_PLACES, _MOST_SEARCHES = 4, 4
# These are read on every page, so a column that they give needs no place.
_DECLARED = ("jsonLd", "microdata", "openGraph", "head", "url", "layout", "--currency")


class Lesson(NamedTuple):
    page: Page
    true: Any
    #: Where the rules found it. Without one, the whole set is searched for it.
    clue: Clue | None = None
    #: All that the rules found.
    others: Sequence[Clue] = ()

    @property
    def needs_place(self) -> bool:
        clue = self.clue
        is_declared = clue and (clue.origin in _DECLARED or clue.weight == GIVEN or clue.place == "html img")
        return self.true is not None and not is_declared


def is_same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) < 0.005
    return (
        plain(one) == plain(other) if isinstance(one, str) and isinstance(other, str) else bool(one == other)
    )


def _of_clue(page: Page, clue: Clue) -> Iterator[Place]:
    """The ways to say where the rules found a value."""
    # A key that is an id, which a clue writes as `*`, leads to one product only.
    for root in (root for origin, root in json_in(page) if origin == clue.origin and "*" not in clue.place):
        paths = {path[:end]: None for path, _ in json_walk.leaves(root) for end in range(1, len(path) + 1)}
        for path in (each for each in paths if isinstance(each[-1], str)):
            *keys, last = (step for step in path if isinstance(step, str))
            if json_walk.place((clue.origin, *keys), last) == clue.place:
                scales = (0, 2, 3) if isinstance(clue.value, float) else (0,)
                ways = dict.fromkeys((by_names(path, root), path))
                yield from (Place(clue.origin, JSON, way, scale=scale) for way in ways for scale in scales)
    if document := page.document_of(clue.origin):
        named = (each.label for each in page.labelled(clue.origin))
        yield from (
            Place(clue.origin, LABEL, e) for e in named if f'"{e.lower().rstrip(". #")}"' in clue.place
        )
        if clue.node is not None and not clue.place.endswith('"'):
            yield from (Place(clue.origin, NAMED, path) for path in paths_to(document, clue.node))


def _anywhere(column: str, lesson: Lesson) -> Iterator[Place]:
    def fit(value: Any) -> list[tuple[str, int]]:
        read, true = READERS[column](value), lesson.true
        scales = () if read is None else (0, 2, 3) if isinstance(true, float) else (0,)
        whole = [("", scale) for scale in scales if is_same(read / 10**scale if scale else read, true)]
        is_within = lesson.clue and isinstance(value, str) and len(value) < 200 and true in value
        return whole or [(pattern, 0) for pattern in (patterns_for(true, value)[:4] if is_within else ())]

    return (place for spot in places_of(lesson.page, fit) for place in spot)


def places_for(column: str, lessons: Sequence[Lesson]) -> tuple[tuple[Place, ...], bool]:
    """Places that give no wrong value, and whether they give all the true ones between them."""
    verdicts: dict[Place, list[bool | None]] = {}

    def consider(places: Iterator[Place], lesson: Lesson) -> None:
        for place in places:
            if place not in verdicts and is_same(value_of(column, place, lesson.page), lesson.true):
                values = ((value_of(column, place, each.page), each.true) for each in lessons)
                verdicts[place] = [None if value is None else is_same(value, true) for value, true in values]

    searches = 0
    for index, lesson in enumerate(lessons):
        if not lesson.needs_place or any(each[index] and False not in each for each in verdicts.values()):
            continue
        alike = (
            each for each in lesson.others if each[:2] == (column, lesson.true) and each.origin == "html"
        )
        for clue in (lesson.clue, *alike) if lesson.clue else ():
            if not any(each[index] for each in verdicts.values()) or clue is lesson.clue:
                consider(_of_clue(lesson.page, clue), lesson)
        # A code could be found by itself, but any number would do for "in stock".
        is_sought = not lesson.clue or (
            column in ("sku", "gtin") and not any(e[index] for e in verdicts.values())
        )
        if is_sought and (searches := searches + 1) <= _MOST_SEARCHES:
            consider(_anywhere(column, lesson), lesson)
    chosen: list[Place] = []
    left = list(range(len(lessons)))

    def rank(place: Place) -> tuple[int, bool, int]:
        gain = sum(bool(verdicts[place][index]) and lessons[index].needs_place for index in left)
        is_wrong = any(verdicts[place][index] is False for index in left)
        return 0 if is_wrong else -gain, not place.origin.startswith("data."), KINDS.index(place.kind)

    while len(chosen) < _MOST_PLACES and verdicts and rank(best := min(verdicts, key=rank))[0]:
        chosen.append(best)
        left = [index for index in left if not verdicts[best][index]]
    return tuple(chosen), not any(lessons[index].needs_place for index in left)


def _boxes(page: Page, row: Chosen) -> Iterator[str]:
    """Where the labelled values lie that a row has."""
    rows = dict(row["attributes"].value) if "attributes" in row else {}
    nodes = {clue.node.mem_id for clue in row.values() if clue.node and clue.place.endswith('"')}
    values = {clue.value for clue in row.values() if clue.place.endswith('"')}
    for pair in page.labelled():
        if pair.label in rows or pair.element.mem_id in nodes or pair.value in values:
            around = list(ancestry(pair.element.parent))
            box = next((each for each in around[:4] if each.tag in ("table", "dl", "ul")), around[0])
            yield paths_to(page.document, box)[0]


def _depth(page: Page, clues: Sequence[Clue]) -> int:
    shown = [clue for clue in clues if clue.field == "price" and clue.origin == "html" and clue.node]
    node = max(shown, key=lambda clue: clue.weight).node if shown else None
    above = {each.mem_id for each in ancestry(node.parent)} if node else set()
    return next((depth for depth, e in enumerate(page.document.around_heading) if e.mem_id in above), 2)


def is_read_rightly(reader: Reader, page: Page, by_rules: list[Clue], by_places: list[Clue]) -> bool:
    """Whether both kinds of clues make the same row."""
    row, found = (
        choose(each, reader, page.countries, is_item=True) or {}
        for each in ([*by_rules, *reader.clues(page)], by_places)
    )
    if not row or ("name" in row and variant_links(page, row["name"].value)):
        return False
    return row.keys() == found.keys() and all(is_same(found[name].value, row[name].value) for name in row)


def placed(
    reader: Reader, pages: Sequence[Page], clues: Sequence[list[Clue]], rows: Sequence[Chosen | None]
) -> Reader:
    """With the places that give these rows, and the features of the pages on which they do."""
    products = [(page, found, row) for page, found, row in zip(pages, clues, rows, strict=True) if row]
    places = {}
    for column in (each for each in FIELDS if each not in reader.taught):
        lessons = [
            Lesson(page, row[column].value, row[column], found)
            for page, found, row in products
            if column in row
        ]
        # Where the rules miss a column on a rare page, its place knows better.
        if len(lessons) < 0.9 * len(products) or column not in reader.usual:
            lessons += (Lesson(page, None) for page, _, row in products if column not in row)
        places[column] = places_for(column, lessons)[0]
    depths = sorted(_depth(page, found) for page, found, _ in products)
    reader = replace(
        reader,
        places={column: each for column, each in places.items() if each} | reader.places,
        boxes=tuple(sorted({box for page, _, row in products for box in _boxes(page, row)})),
        depth=depths[len(depths) * 3 // 4] if depths else 0,
    )
    right, wrong, beside_gap = set(), [], defaultdict[str, set[str]](set)
    for page, found, row in zip(pages, clues, rows, strict=True):
        at_places = placed_clues(page, reader)
        features = features_of(page, reader) | gaps_in(at_places)
        if row and is_read_rightly(reader, page, found, at_places):
            right |= features | {clue.value for clue in found if clue.value == ONLY_RATINGS}
            for gap in gaps_in(at_places):
                beside_gap[gap] |= features
        else:
            wrong.append(features)
    # If nothing tells a sample that is misread from the rest, nothing would tell another page either.
    if any(each <= right for each in wrong):
        return reader
    heralds = {gap: sorted(right - beside) for gap, beside in beside_gap.items()}
    return replace(reader, features=frozenset(right), heralds=heralds)
