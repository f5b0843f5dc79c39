"""Learning a layout's reader from its samples, from what the browser showed of them, and from their cards."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pageset.heuristics.json_walk import leaves
from pageset.tables.cards import Card
from pageset.tables.clues import GIVEN, Clue
from pageset.tables.columns import FIELDS
from pageset.tables.document import line, selector_of
from pageset.tables.page import Page
from pageset.tables.places import JSON, Place
from pageset.tables.placing import Chosen, Lesson, is_read_rightly, is_same, placed, places_for
from pageset.tables.products import choose, clues_by_places, clues_of
from pageset.tables.reader import VARYING, Reader
from pageset.tables.values import plain, text_of

#: How many sets of a layout its reader is learned from, and how many more are taken because they were rendered.
SAMPLES, RENDERED_SAMPLES = 32, 6
LEAST_SAMPLES = 3
_TEACHABLE = ("name", "price", "regularPrice", "sku", "gtin", "mpn", "brand", "availability", "description")

CardOf = Callable[[Page, str], Card | None]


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


def fills_of(pages: Sequence[Page]) -> tuple[tuple[str, Place], ...]:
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


def _row(reader: Reader, page: Page, clues: list[Clue], is_item: bool) -> Chosen | None:
    return choose([*clues, *reader.clues(page)], reader, page.countries, is_item=is_item)


def _taught(reader: Reader, lessons: dict[str, list[tuple[Any, Lesson]]], is_seen: bool) -> Reader:
    """Each lesson comes with what the served page gives by itself. `is_seen` says that the browser gave them."""
    places, rendered, untrue = {}, set(), set()
    for column, each in lessons.items():
        wrong = [found for found, one in each if one.true is not None and not is_same(found, one.true)]
        is_loose = column in ("description", "images", "breadcrumbs", "attributes")
        if not wrong or (is_loose and all(wrong)):
            continue
        # One value on all pages could come from anywhere.
        varies = len({one.true for _, one in each}) > 1 or (len(each) == 1 and column == "price")
        if column == "availability":
            # Some other value is zero or false on any one page that is sold out.
            varies = sum(count > 1 for count in Counter(one.true for _, one in each).values()) > 1
        is_teachable = column in _TEACHABLE and (varies or column == "brand")
        found, is_whole = places_for(column, [one for _, one in each]) if is_teachable else ((), False)
        if is_whole:
            places[column] = found
        elif is_seen and not (column == "currency" and reader.currency):
            rendered.add(column)
            if not is_loose and column != "currency" and 2 * sum(map(bool, wrong)) > len(each):
                untrue.add(column)
    return replace(
        reader,
        places=places,
        taught=frozenset(places),
        rendered=frozenset(rendered),
        untrue=frozenset(untrue),
    )


def _card_lessons(
    pages: Sequence[Page], served: Sequence[list[Clue]], rows: Sequence[Chosen | None], card_of: CardOf
) -> Iterator[tuple[Any, Lesson]]:
    """A card may show another price than its page, so it teaches only where the page shows none."""
    for page, clues, row in zip(pages, served, rows, strict=True):
        found = {name: clue.value for name, clue in (row or {}).items()}
        card = card_of(page, found.get("name") or "") or []
        if len(card) == 1 and not any(
            c[:2] == ("price", found.get("price")) and c.origin == "html" for c in clues
        ):
            yield found.get("price"), Lesson(page, card[0])


def learned(reader: Reader, pages: Sequence[Page], card_of: CardOf, is_item: bool) -> Reader:
    """`reader` holds what the user gave, and the styles that the pages were opened with."""
    plains = [page.served for page in pages]
    served = [clues_of(page) for page in plains]
    shown = {index: clues_of(page) for index, page in enumerate(pages) if page.dom}
    reader = _decoration(reader, served[:SAMPLES])

    def rows(reader: Reader) -> list[Chosen | None]:
        return [_row(reader, page, clues, is_item) for page, clues in zip(plains, served, strict=True)]

    alone, in_browser = rows(reader), _decoration(reader, list(shown.values()))
    in_browser = replace(in_browser, pictures=in_browser.pictures | reader.pictures)
    seen = {index: _row(in_browser, pages[index], clues, is_item) for index, clues in shown.items()}
    both = [seen.get(index, row) for index, row in enumerate(alone)]
    judged = list(seen.values()) if len(seen) >= LEAST_SAMPLES and any(seen.values()) else both
    share = max(sum(map(bool, each)) / len(each) for each in (judged, alone))
    if len(pages) >= LEAST_SAMPLES:
        reader = replace(
            reader, of_products=True if share >= 0.7 else False if share <= 0.25 and is_item else None
        )
    reader = _with_usual_places(reader, alone[:SAMPLES])
    alone = rows(reader)
    currencies = {
        row["currency"].value: row["currency"] for row in (*both, *alone) if row and "currency" in row
    }
    for code, first in currencies.items() if len(currencies) == 1 else ():
        reader = replace(reader, currency=Clue("currency", code, f"layout {first.place}", 1))
    truths = {index: _true_values(served[index], shown[index], row) for index, row in seen.items() if row}
    lessons = {
        column: [
            (
                (clue := (alone[index] or {}).get(column)) and clue.value,
                Lesson(plains[index], true.get(column)),
            )
            for index, true in truths.items()
        ]
        for column in FIELDS
    }
    if not truths:
        lessons["price"] += _card_lessons(plains, served, alone, card_of)
    reader = _taught(reader, lessons, bool(truths))
    return (
        placed(reader, plains[:SAMPLES], served[:SAMPLES], rows(reader)[:SAMPLES])
        if reader.of_products
        else reader
    )


def still_holds(reader: Reader, pages: Sequence[Page], card_of: CardOf) -> bool:
    """Whether an earlier crawl's reader reads most of today's samples by its places, and all of those rightly."""
    found = [clues_by_places(page.served, reader, card_of(page, "")) for page in pages]

    def holds(page: Page, at_places: list[Clue] | None) -> bool:
        served = clues_of(page.served)
        seen = page.dom and choose(shown := clues_of(page), reader, page.countries, is_item=True)
        true, row = (
            _true_values(served, shown, seen) if seen else {},
            _row(reader, page.served, served, True) or {},
        )
        checked = {"price", *reader.taught}.intersection(true) - reader.rendered
        is_as_shown = all(name in row and is_same(row[name].value, true[name]) for name in checked)
        return is_as_shown and (not at_places or is_read_rightly(reader, page.served, served, at_places))

    return 4 * sum(map(bool, found)) >= 3 * len(pages) and all(map(holds, pages, found))
