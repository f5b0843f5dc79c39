"""What the pages of one layout show together: where each field is, and what is only decoration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pageset.tables.clues import GIVEN, Clue

#: How many sets of a layout its profile is made from.
SAMPLES = 8
LEAST_SAMPLES = 3
_VARYING = ("name", "price", "sku", "gtin", "description")
# Markup or a call that gives every product one price is believed; a banner is not.
_SURE_PRICE = 4.0


@dataclass(frozen=True)
class Profile:
    #: Each field, value and place that nearly every page has.
    constants: frozenset[tuple[str, Any, str]] = frozenset()
    #: The pictures that nearly every page has.
    pictures: frozenset[str] = frozenset()
    #: Where most pages have each field.
    places: dict[str, str] = field(default_factory=dict)
    of_products: bool = False
    #: For each place of a price that has no currency beside it, the one that the browser showed it with.
    currencies: dict[str, Clue] = field(default_factory=dict)

    def currency_of(self, price: Clue | None) -> Clue | None:
        return self.currencies.get(price.place) if price else None

    def weighed(self, clues: Sequence[Clue]) -> list[Clue]:
        found = []
        for clue in clues:
            usual = self.places.get(clue.field)
            if clue.weight >= GIVEN:
                pass
            elif clue.field == "images":
                if not (own := tuple(url for url in clue.value if url not in self.pictures)):
                    continue
                clue = clue._replace(value=own)
            elif clue.field in _VARYING and clue[:3] in self.constants:
                if clue.field != "price" or clue.weight < _SURE_PRICE or usual not in (None, clue.place):
                    continue
                clue = clue._replace(weight=2.5 + clue.weight / 100)
            elif usual == clue.place:
                clue = clue._replace(weight=clue.weight + 1)
            elif usual and clue.field == "price" and clue.weight < _SURE_PRICE:
                clue = clue._replace(weight=clue.weight - 1)
            found.append(clue)
        return found


def decoration(samples: Sequence[Sequence[Clue]]) -> Profile:
    """What never varies. One product under several URLs counts once, or all of it would seem decoration."""
    distinct = {frozenset(c.value for c in clues if c.field == "name"): clues for clues in samples}
    if len(distinct) < LEAST_SAMPLES:
        return Profile()
    least = max(LEAST_SAMPLES, 0.85 * len(distinct))
    values = Counter(
        each for clues in distinct.values() for each in {c[:3] for c in clues if c.field in _VARYING}
    )
    pictures = Counter(
        url
        for clues in distinct.values()
        for url in {u for c in clues if c.field == "images" for u in c.value}
    )
    return Profile(
        frozenset(each for each, count in values.items() if count >= least),
        frozenset(url for url, count in pictures.items() if count >= least),
    )


def with_places(profile: Profile, chosen: Sequence[dict[str, Clue] | None]) -> Profile:
    """`chosen` has each sample's fields, or None for a sample that is no product."""
    products = [each for each in chosen if each]
    places = Counter((name, clue.place) for fields in products for name, clue in fields.items())
    least = max(LEAST_SAMPLES, 0.6 * len(products))
    usual = {name: place for (name, place), count in places.items() if count >= least}
    of_products = len(products) >= max(LEAST_SAMPLES, 0.7 * len(chosen))
    priced = [(each["price"], each["currency"]) for each in products if {"price", "currency"} <= each.keys()]
    currencies = {
        price.place: currency._replace(place=f"layout {currency.place}")
        for price, currency in priced
        if currency.origin == "dom" and price.origin != "dom"
    }
    agree = len({currency.value for _, currency in priced}) == 1
    return Profile(profile.constants, profile.pictures, usual, of_products, currencies if agree else {})
