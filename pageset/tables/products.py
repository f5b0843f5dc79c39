"""Weighing a set's clues: whether it is a product's page, and which value each column gets."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pageset.heuristics.money import currency_of
from pageset.tables import codes, markup, replies
from pageset.tables.cards import Card
from pageset.tables.clues import ELSEWHERE, GIVEN, NET, SIGN, STRUCK, TAUGHT, UNKNOWN, VARIANT, Clue, sign
from pageset.tables.columns import FIELDS
from pageset.tables.document import selector_of
from pageset.tables.features import features_of
from pageset.tables.page import Page
from pageset.tables.reader import Reader
from pageset.tables.reviews import shown_posts
from pageset.tables.shown import files_of, pictures, ratings, shown, uncut
from pageset.tables.shown_prices import shown_prices
from pageset.tables.stock import OUT_OF_STOCK
from pageset.tables.values import plain, text_of

# Below this weight a value would be a guess.
_LEAST = {"price": 2.2, "sku": 2.4}
_VISIBLE = ("html", "dom")
_ENOUGH_SIGNS = 3.0
# What a second source adds, as a share of its weight.
_AGREEMENT = 0.3
# The currency that a page's scripts are set to, which tells what a bare $ stands for.
_SETTING = "currency setting"
_CURRENCY_SETTING = re.compile(r"""urrency(?:_?[cC]ode)?\\?["']? ?[:=] ?\\?["']([A-Z]{3})\\?["']""")
_CURRENCY_COOKIE = re.compile(r"(?i:currency\w*)=([A-Z]{3})\b")
_CURRENCY_MENUS = "form[id*=currenc],form[name*=currenc],select[name*=currenc]"
_TITLE_PARTS = re.compile(r" [|–—·•-] | :: ")


def _currency_setting(page: Page) -> str | None:
    """The one code in the page's cookies, or in its scripts, or in its menu of currencies with the sign $."""
    for pattern, text in ((_CURRENCY_COOKIE, page.cookies), (_CURRENCY_SETTING, page.html)):
        if len(found := set(pattern.findall(text))) == 1:
            return str(found.pop())
    menus = page.document.tree.css(_CURRENCY_MENUS) if "urrenc" in page.html else ()
    named = {code for menu in menus for code in re.findall(r"\b[A-Z]{3}\b", menu.html or "")}
    dollars = [code for code in named if currency_of("$", (code[:2],)) == code]
    return dollars[0] if len(dollars) == 1 else None


def _declared(page: Page) -> Iterator[Clue]:
    """What needs no place: a recipe's fields, markup, pictures, labels, the URL and the title."""
    yield from replies.given(page)
    yield from markup.marked_up(page, markup.main_products(page))
    yield from pictures(page.document)
    yield from codes.by_label(page.document, page.labelled())
    yield from (clue for url in dict.fromkeys((page.home, page.url)) for clue in codes.in_url(url))
    yield Clue("name", text_of(page.own_fields.get("title")), "data.page title", 6)
    if title := text_of(page.described.get("title")):
        yield Clue("name", _TITLE_PARTS.split(title)[0], "head title", 2)


def clues_of(page: Page) -> list[Clue]:
    """All that the rules for a lone page find."""
    document = page.document
    found = [
        *_declared(page),
        *shown(document),
        *shown_prices(document),
        *ratings(document, lambda: shown_posts(page, document, only_reviews=True)),
        *codes.labelled(document),
        *codes.marked(document),
        Clue(_SETTING, _currency_setting(page), "html currency", 0),
    ]
    found += replies.in_replies(page, replies.Subject(page, found))
    found += list(uncut(document, found))
    return [clue for clue in found if clue.value is not None]


def placed_clues(page: Page, reader: Reader) -> list[Clue]:
    """What stands at the reader's places, and what the page declares."""
    page = page.narrowed(reader.boxes)
    found = [sign("places", _ENOUGH_SIGNS), *_declared(page), *reader.clues(page, is_familiar=True)]
    return [clue for clue in found if clue.value is not None]


def gaps_in(clues: Sequence[Clue]) -> set[str]:
    """The columns that nothing speaks for, as features."""
    return {f"no {name}" for name in set(FIELDS).difference(clue.field for clue in clues)}


def clues_by_places(page: Page, reader: Reader, card: Card | None) -> list[Clue] | None:
    """None if the page is unlike the samples, or its card shows another price: the rules then look at all of it."""
    if not reader.features or not (features := features_of(page, reader)) <= reader.features:
        return None
    clues = placed_clues(page, reader)
    prices = {clue.value for clue in clues if clue.field == "price"}
    is_doubted = card and prices and prices.isdisjoint(card)
    is_known = all(
        gap in reader.heralds and features.isdisjoint(reader.heralds[gap]) for gap in gaps_in(clues)
    )
    return clues if is_known and not is_doubted else None


def _best(clues: Sequence[Clue], least: float = 0) -> Clue | None:
    """The strongest clue of the value that has most behind it. On a tie the earlier wins."""
    by_value: dict[Any, dict[str, Clue]] = defaultdict(dict)
    for clue in clues:
        if clue.weight >= TAUGHT:
            return max(clues, key=lambda each: each.weight)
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


def _price(by_field: dict[str, list[Clue]], reader: Reader) -> Clue | None:
    prices = [clue for clue in by_field["price"] if clue.value or clue.weight >= GIVEN]
    shown = [clue for clue in prices if clue.origin in _VISIBLE and clue.weight > 2.4]
    visible, written = {clue.value for clue in shown}, {clue.value for clue in prices}
    struck, net, variants = ({clue.value for clue in by_field[name]} for name in (STRUCK, NET, VARIANT))
    sure = _best([clue for clue in shown if clue.weight >= 4])
    weighed = []
    for clue in prices:
        if clue.weight < TAUGHT and clue.origin not in _VISIBLE and clue.value not in visible:
            # The page itself says that a whole number is in cents, by giving the same price in units.
            if scaled := next(
                (each for each in (clue.value / 100, clue.value / 1000) if each in written), None
            ):
                clue = clue._replace(value=scaled)
            elif (clue.value in struck and any(value < clue.value for value in visible)) or (
                clue.value in net and any(clue.value < value < 1.3 * clue.value for value in written)
            ):
                continue
            elif sure and sure.value in variants and (clue.value in variants or clue.origin == "jsonLd"):
                # Its data gives the cheapest variant or a base price, and the page shows the variant that is chosen.
                continue
            elif sure and clue.weight < 5:
                # Tags for trackers are often net of tax, or of another variant.
                clue = clue._replace(weight=clue.weight - 1.5)
        elif clue.weight < TAUGHT and clue.value in struck and _is_undercut(clue, by_field[STRUCK], shown):
            continue
        weighed.append(clue)
    # Zero is a placeholder, unless it stands where the other pages have their prices.
    free = [c for c in by_field["price"] if not c.value and c.origin in _VISIBLE and c.weight > 2.4]
    is_usual = free and (
        reader.usual.get("price") == free[0].place or any(not c.value for c in by_field[VARIANT])
    )
    if is_usual and not any(clue.weight > free[0].weight for clue in weighed):
        return free[0]
    # A "regular price" or a price before tax that stands alone is the price.
    alone = [
        clue
        for clue in by_field["regularPrice"] + by_field[STRUCK] + by_field[NET]
        if clue.weight != 1 and clue.weight < TAUGHT and isinstance(clue.value, float) and clue.value
    ]
    return _best(weighed, _LEAST["price"]) or (
        alone[0] if 0 < len({clue.value for clue in alone}) < 3 else None
    )


def _is_undercut(clue: Clue, struck: list[Clue], shown: list[Clue]) -> bool:
    """Whether it is the first of several prices that stand side by side."""
    is_first = any(each.value == clue.value and each.weight < 0.5 for each in struck)
    return clue.origin in _VISIBLE and is_first and any(each.value < clue.value for each in shown)


def _regular_price(by_field: dict[str, list[Clue]], price: Clue | None) -> Clue | None:
    found = []
    for clue in by_field["regularPrice"] + by_field[STRUCK]:
        # An offer's former price goes with that offer's price.
        paid, former = clue.value if isinstance(clue.value, tuple) else (None, clue.value)
        is_higher = (
            price
            and former
            and paid in (None, price.value)
            and price.value < former < 20 * (price.value or former)
        )
        if clue.weight >= GIVEN or is_higher:
            found.append(clue._replace(value=former))
    return _best(found)


def _description(clues: list[Clue]) -> Clue | None:
    """Markup and tags mostly hold the summary, or the start, of the one that the page shows whole."""
    best, shown = _best(clues), [clue for clue in clues if clue.origin in _VISIBLE and clue.weight >= 3.8]
    if best is None or not shown or best.weight >= TAUGHT:
        return best
    whole, start = max(shown, key=lambda clue: len(clue.value)), plain(best.value)
    is_summary = any(plain(clue.value) == start for clue in shown) or (
        best.value.endswith(("...", "…")) and plain(whole.value).startswith(start[:-10])
    )
    return (
        whole
        if is_summary and len(whole.value) > len(best.value) and not plain(whole.value).endswith(start)
        else best
    )


def _images(clues: list[Clue]) -> Clue | None:
    """Markup and tags mostly name only the first picture of the gallery."""
    if (best := _best(clues)) is None or best.weight >= TAUGHT:
        return best
    return next((c for c in clues if c.origin in _VISIBLE and files_of(best.value) < files_of(c.value)), best)


def _currency(
    clues: list[Clue], price: Clue | None, countries: tuple[str, ...], given: str | None
) -> Clue | None:
    found = []
    for clue in clues:
        amount, mark = clue.value if isinstance(clue.value, tuple) else (None, clue.value)
        if clue.weight >= GIVEN or (price and amount in (None, price.value)):
            # A sign that needs a country yields to any code.
            weight = clue.weight if clue.weight >= GIVEN or currency_of(mark) else 0.5
            if code := currency_of(mark) or (None if given else currency_of(mark, countries)):
                found.append(clue._replace(value=code, weight=max(weight, 0.5)))
    return _best(found)


def choose(
    clues: Sequence[Clue], reader: Reader, countries: tuple[str, ...] = (), *, is_item: bool = False
) -> dict[str, Clue] | None:
    """The clue that each column takes, or None if this is no product's page. `is_item` is the crawl's judgement."""
    by_field: dict[str, list[Clue]] = defaultdict(list)
    for clue in reader.weighed(clues):
        by_field[clue.field].append(clue)
    price = _price(by_field, reader)
    signs = {clue.value: clue.weight for clue in sorted(by_field[SIGN], key=lambda clue: clue.weight)}
    is_sold_out = any(clue.value == OUT_OF_STOCK and clue.weight >= 4 for clue in by_field["availability"])
    if is_sold_out and price and price.origin in _VISIBLE and price.place != reader.usual.get("price"):
        # What is sold out often has no price, and other goods are offered in its place.
        is_offer = f"{ELSEWHERE} {price.value}" in signs or (
            price.weight < 3.5 and signs.keys().isdisjoint(("lone price", "named price"))
        )
        price = None if is_offer else price
    # A currency's code begins with that of its country.
    countries = (*(clue.value[:2] for clue in by_field[_SETTING]), *countries)
    currency = _currency(by_field["currency"], price, countries, reader.given_currency)
    given = Clue("currency", reader.given_currency, "--currency", 1) if reader.given_currency else None
    special = {
        "price": price,
        "regularPrice": _regular_price(by_field, price),
        "images": _images(by_field["images"]),
        "description": _description(by_field["description"]),
        "currency": currency or (reader.currency or given if price else None),
    }
    best = {n: special[n] if n in special else _best(by_field[n], _LEAST.get(n, 0)) for n in FIELDS}
    chosen = {name: clue for name, clue in best.items() if clue and clue.value != UNKNOWN}
    name, about = chosen.get("name"), chosen.get("description")
    meant = {
        clue.value for clue in by_field["description"] if clue.origin in _VISIBLE or clue.weight >= GIVEN
    }
    if name and about and about.value in name.value and about.value not in meant:
        # Templates fill their tags with the name.
        del chosen["description"]
    if "mpn" in chosen and "sku" in chosen and chosen["mpn"][1:3] == (chosen["sku"].value, "jsonLd mpn"):
        # Templates fill it with the shop's own code.
        del chosen["mpn"]
    if (
        "rating" in chosen
        and chosen["rating"].weight < 2.5
        and not (best["reviewCount"] and best["reviewCount"].value)
    ):
        del chosen["rating"]
    if price:
        signs["price"] = 2.5 if price.weight >= 7 else 1.5
    if any(clue.weight >= 4 for clue in by_field["availability"]):
        signs["stock"] = 1
    if signs.get("sku", 0) > 1 or is_item:
        # One labelled code: the cards below the heading are of other products.
        signs.pop("listing", None)
    if "sku" in chosen:
        signs.setdefault("sku", 0.5)
    if is_item:
        signs["item"] = 1.5 if reader.of_products is None else 3 if reader.of_products else -1.5
    elif reader.of_products:
        signs["layout"] = 1.5
    return chosen if sum(signs.values()) >= _ENOUGH_SIGNS and ("name" in chosen or price) else None


def source_of(clue: Clue) -> str:
    is_labelled = clue.place.endswith('"')
    return clue.place if clue.node is None or is_labelled else f"{clue.origin} {selector_of(clue.node)}"


def row_of(page: Page, chosen: dict[str, Clue]) -> dict[str, Any]:
    """The columns that are read from the site, and `sources`."""
    row = {name: chosen[name].value if name in chosen else None for name in FIELDS}
    row["images"] = list(dict.fromkeys(filter(None, map(page.absolute, row["images"] or ())))) or None
    row["breadcrumbs"] = list(row["breadcrumbs"] or ()) or None
    row["attributes"] = dict(row["attributes"] or ()) or None
    return row | {"sources": {name: source_of(chosen[name]) for name in FIELDS if row[name] is not None}}
