"""Weighing a set's clues: whether it is a product's page, and which value each column gets."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pageset.tables import codes, markup, replies
from pageset.tables.clues import GIVEN, SIGN, STRUCK, Clue
from pageset.tables.columns import FIELDS
from pageset.tables.money import currency_of
from pageset.tables.page import Page
from pageset.tables.profile import Profile, decoration, with_places
from pageset.tables.shown import shown
from pageset.tables.shown_prices import shown_prices
from pageset.tables.values import OUT_OF_STOCK, plain, text_of

# Below this weight a value would be a guess.
_LEAST = {"price": 2.2, "sku": 2.4}
_ENOUGH_SIGNS = 3.0
# What a second source adds, as a share of its weight.
_AGREEMENT = 0.3
_TITLE_PARTS = re.compile(r" [|–—·•-] | :: ")


def clues_of(page: Page) -> list[Clue]:
    document = page.document
    found = [
        *replies.given(page),
        *markup.marked_up(page, markup.main_products(page)),
        *shown(document),
        *shown_prices(document),
        *codes.labelled(document),
        *codes.marked(document),
        *codes.in_url(page.home),
        *(codes.in_url(page.url) if page.url != page.home else ()),
    ]
    if title := text_of(page.own_fields.get("title")):
        found.append(Clue("name", title, "data.page title", 6))
    found += replies.in_replies(page, replies.Subject(page, found))
    if title := text_of(page.described.get("title")):
        found.append(Clue("name", _TITLE_PARTS.split(title)[0], "head title", 2))
    return [clue for clue in found if clue.value is not None]


def _best(clues: Sequence[Clue], least: float = 0) -> Clue | None:
    """The strongest clue of the value that has most behind it. On a tie the earlier wins."""
    by_value: dict[Any, dict[str, Clue]] = defaultdict(dict)
    for clue in clues:
        if clue.weight >= GIVEN:
            return clue
        same = by_value[plain(clue.value).replace(" ", "") if isinstance(clue.value, str) else clue.value]
        if clue.origin not in same or clue.weight > same[clue.origin].weight:
            same[clue.origin] = clue
    best, most = None, least
    for same in by_value.values():
        first, *others = sorted(same.values(), key=lambda clue: -clue.weight)
        weight = first.weight + _AGREEMENT * sum(max(other.weight, 0) for other in others[:2])
        # Markup, tags and state are often written from one stale value, so they cannot outvote a call.
        weight = min(weight, first.weight + 2.5)
        if weight > most:
            best, most = first._replace(weight=weight), weight
    return best


def _price(by_field: dict[str, list[Clue]]) -> Clue | None:
    prices = by_field["price"]
    values = {clue.value for clue in prices}
    visible = {clue.value for clue in prices if clue.origin in ("html", "dom") and clue.weight > 2.4}
    struck = {clue.value for clue in by_field[STRUCK]} - visible
    is_shown = any(clue.origin in ("html", "dom") and clue.weight >= 4 for clue in prices)
    weighed = []
    for clue in prices:
        if clue.weight < GIVEN and clue.origin not in ("html", "dom"):
            if clue.value not in visible and clue.value / 100 in values:
                clue = clue._replace(value=clue.value / 100)
            elif clue.value in struck and any(value < clue.value for value in visible):
                continue
            elif is_shown and clue.value not in visible and clue.weight < 5:
                # Tags for trackers are often net of tax, or of another variant.
                clue = clue._replace(weight=clue.weight - 1.5)
        weighed.append(clue)
    # A "regular price" that stands alone is the price.
    alone = [
        clue
        for clue in by_field["regularPrice"] + by_field[STRUCK]
        if clue.weight != 1 and clue.weight < GIVEN
    ]
    return _best(weighed, _LEAST["price"]) or (
        alone[0] if 0 < len({clue.value for clue in alone}) < 3 else None
    )


def _regular_price(by_field: dict[str, list[Clue]], price: Clue | None) -> Clue | None:
    found = by_field["regularPrice"] + by_field[STRUCK]
    return _best(
        [c for c in found if c.weight >= GIVEN or (price and price.value < c.value < 20 * price.value)]
    )


def _currency(clues: list[Clue], price: Clue | None, countries: tuple[str, ...]) -> Clue | None:
    found = []
    for clue in clues:
        amount, mark = clue.value if isinstance(clue.value, tuple) else (None, clue.value)
        if clue.weight >= GIVEN or (price and amount in (None, price.value)):
            # A sign that needs a country yields to any code.
            weight = clue.weight if clue.weight >= GIVEN or currency_of(mark) else 0.5
            if code := currency_of(mark, countries):
                found.append(clue._replace(value=code, weight=max(weight, 0.5)))
    return _best(found)


def choose(
    clues: Sequence[Clue], profile: Profile, countries: tuple[str, ...] = ()
) -> dict[str, Clue] | None:
    """The clue that each column takes, or None if this is no product's page."""
    by_field: dict[str, list[Clue]] = defaultdict(list)
    for clue in profile.weighed(clues):
        by_field[clue.field].append(clue)
    price = _price(by_field)
    signs = {clue.value: clue.weight for clue in sorted(by_field[SIGN], key=lambda clue: clue.weight)}
    is_sold_out = any(clue.value == OUT_OF_STOCK and clue.weight >= 4 for clue in by_field["availability"])
    if is_sold_out and price and price.weight < 3.5 and "lone price" not in signs:
        # What is sold out often has no price, and other goods are offered in its place.
        price = None
    special = {
        "price": price,
        "regularPrice": _regular_price(by_field, price),
        "currency": _currency(by_field["currency"], price, countries) or profile.currency_of(price),
    }
    best = {n: special[n] if n in special else _best(by_field[n], _LEAST.get(n, 0)) for n in FIELDS}
    chosen = {name: clue for name, clue in best.items() if clue}
    if price:
        signs["price"] = 2.5 if price.weight >= 7 else 1.5
    if any(clue.weight >= 4 for clue in by_field["availability"]):
        signs["stock"] = 1
    if signs.get("sku", 0) > 1:
        # One labelled code: the cards below the heading are of other products.
        signs.pop("listing", None)
    if "sku" in chosen:
        signs.setdefault("sku", 0.5)
    if profile.of_products:
        signs["layout"] = 1.5
    return chosen if sum(signs.values()) >= _ENOUGH_SIGNS and ("name" in chosen or price) else None


def profile_of(samples: Sequence[Sequence[Clue]], countries: tuple[str, ...]) -> Profile:
    """From the clues of some sets of one layout."""
    profile = decoration(samples)
    return with_places(profile, [choose(clues, profile, countries) for clues in samples])


def product_of(page: Page, clues: Sequence[Clue], profile: Profile) -> dict[str, Any] | None:
    """The columns that are read from the site, and `sources`."""
    chosen = choose(clues, profile, page.countries)
    if chosen is None:
        return None
    row = {name: chosen[name].value if name in chosen else None for name in FIELDS}
    row["images"] = list(dict.fromkeys(filter(None, map(page.absolute, row["images"] or ())))) or None
    row["breadcrumbs"] = list(row["breadcrumbs"] or ()) or None
    return row | {"sources": {name: clue.place for name, clue in chosen.items() if row[name] is not None}}
