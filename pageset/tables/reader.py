"""What the pages of one layout show together: where each column is, and what is only decoration."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageset.tables.clues import TAUGHT, Clue
from pageset.tables.columns import VERSION
from pageset.tables.page import Page
from pageset.tables.places import JSON, LABEL, Place
from pageset.tables.shown import CONVERSIONS
from pageset.tables.styles import Rule, Styles
from pageset.tables.values import READERS

VARYING = ("name", "price", "sku", "gtin", "mpn", "description", "attributes")
# Markup or a call that gives every product one price is believed; a banner is not.
_SURE_PRICE = 4.0
_LAST_RESORT = 0.05

#: A column that the user showed by example: the places that fit the examples, each with its fallbacks.
Shown = tuple[tuple[Place, ...], ...]


@dataclass(frozen=True)
class Reader:
    """It is learned once for a layout, and reads all its sets alike. Without one a page is read alone."""

    styles: Styles = field(default_factory=Styles)
    #: Each field, value and place that nearly every page has.
    constants: frozenset[tuple[str, Any, str]] = frozenset()
    #: The pictures that nearly every page has.
    pictures: frozenset[str] = frozenset()
    #: Where most pages have each field.
    usual: dict[str, str] = field(default_factory=dict)
    #: Whether its pages are products. None leaves that to each page.
    of_products: bool | None = None
    #: The one that all samples show their prices in.
    currency: Clue | None = None
    #: Where each column stands that the page's markup does not give. A later place serves where the earlier are empty.
    places: dict[str, tuple[Place, ...]] = field(default_factory=dict)
    #: The columns whose places the browser or the cards taught, since a page's own words get them wrong.
    taught: frozenset[str] = frozenset()
    #: The selectors of the elements that hold labelled values.
    boxes: tuple[str, ...] = ()
    #: The features of the samples that the places read rightly. A page with another one is read by the rules.
    features: frozenset[str] = frozenset()
    #: For each column that some samples lack, the features that only the others have, as a sale's badge.
    heralds: dict[str, list[str]] = field(default_factory=dict)
    #: How many levels above the heading the block with the price lies.
    depth: int = 0
    #: The columns that only the browser shows.
    rendered: frozenset[str] = frozenset()
    #: Of those, the ones for which the served page has only a placeholder.
    untrue: frozenset[str] = frozenset()
    #: The elements that a script fills with text from a reply.
    fills: tuple[tuple[str, Place], ...] = ()
    examples: dict[str, Shown] = field(default_factory=dict)
    #: The user's word for a currency sign that several countries share.
    given_currency: str | None = None

    def stored(self) -> str:
        """As JSON. The examples are kept with the crawl."""
        return json.dumps([VERSION, vars(self) | {"examples": {}, "fills": ()}], default=list)

    @classmethod
    def restored(cls, stored: str) -> "Reader | None":
        """None if another version stored it."""
        version, parts = json.loads(stored)
        if version != VERSION:
            return None
        sets = {
            name: frozenset(_frozen(parts[name])) for name in parts if getattr(cls, name, 0) == frozenset()
        }
        typed = {
            "styles": Styles(
                {key: [Rule(*each) for each in _frozen(v)] for key, v in parts["styles"].items()}
            ),
            "currency": parts["currency"] and Clue(*parts["currency"]),
            "places": {column: restored_places(each) for column, each in parts["places"].items()},
            "boxes": tuple(parts["boxes"]),
        }
        return cls(**parts | sets | typed)

    def clues(self, page: Page, *, is_familiar: bool = False) -> Iterator[Clue]:
        """On a page unlike the samples, a place that was not taught serves only where the rules find nothing."""
        for column, places in self.places.items():
            weight = TAUGHT if is_familiar or column in self.taught else _LAST_RESORT
            for place in places if weight == TAUGHT or column in self.usual else ():
                if (value := value_of(column, place, page)) is not None:
                    yield Clue(column, value, str(place), weight)
                    break

    def weighed(self, clues: Sequence[Clue]) -> list[Clue]:
        found = []
        for clue in clues:
            usual = self.usual.get(clue.field)
            if clue.weight >= TAUGHT:
                pass
            elif clue.field == "images":
                if not (own := tuple(url for url in clue.value if url not in self.pictures)):
                    continue
                clue = clue._replace(value=own)
            elif clue.field in VARYING and clue[:3] in self.constants:
                if clue.field != "price" or clue.weight < _SURE_PRICE or usual not in (None, clue.place):
                    continue
                clue = clue._replace(weight=2.5 + clue.weight / 100)
            elif usual == clue.place and clue.field not in ("availability", "price"):
                clue = clue._replace(weight=clue.weight + 1)
            elif usual and clue.field == "price" and clue.weight < _SURE_PRICE:
                # Where the price mostly stands, a sale may leave the former one, so that place gains little.
                clue = clue._replace(weight=clue.weight + (0.05 if usual == clue.place else -0.5))
            elif usual and clue.field == "sku" and clue.place == "url":
                continue
            found.append(clue)
        return found


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def restored_places(stored: list[Any]) -> tuple[Place, ...]:
    return tuple(Place(*each) for each in _frozen(stored))


def value_of(column: str, place: Place, page: Page) -> Any:
    """What a place holds, converted for a column of `products`."""
    is_text = place.kind in (JSON, LABEL) or place.attribute or place.pattern or place.scale
    if is_text or column not in CONVERSIONS or not (document := page.document_of(place.origin)):
        return READERS[column](place.read(page, objects=True))
    values = (CONVERSIONS[column](document, element) for element in place.elements(page))
    return next((value for value in values if value is not None), None)


def shown_value(rivals: Shown, page: Page) -> tuple[Any, str] | None:
    """The value and its place. Where the places that fit the examples disagree, there is none."""
    found = [
        next(((value, str(place)) for place in places if (value := place.read(page)) is not None), None)
        for places in rivals
    ]
    values = [each for each in found if each]
    return values[0] if found[0] and all(is_alike(each[0], values[0][0]) for each in values) else None


def is_alike(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.casefold().split() == other.casefold().split()
    if one is None or other is None:
        return one is other
    return bool(one == other or (READERS["price"](one) or one) == READERS["price"](other))
