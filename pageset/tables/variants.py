"""The sizes, colours and other variants that a set's data lists."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pageset.discover.words import squeezed, word_set, words
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.document import line
from pageset.tables.keys import fields_of, in_cents
from pageset.tables.money import currency_of, price_of
from pageset.tables.page import Page
from pageset.tables.replies import VARIANT_NAMES, Subject
from pageset.tables.values import OUT_OF_STOCK, as_list, availability_of, named, sku_of, stock_in, text_of
from pageset.tables.walking import first_of, members, walk

Variant = dict[str, Any]

_TRAITS = word_set(
    """size color colour material pattern style flavor flavour capacity length width weight finish scent
    farbe taille couleur talla taglia colore maat kleur"""
)
_PLURALS = {"sizes": "size", "colors": "color", "colours": "colour"}
_OPTION_LISTS = ("selectedoptions", "options", "attributes", "optionvalues", "variationvalues")
_AVOIDED = known.OTHER_THING_NAMES | known.REVIEW_NAMES
_PROMPT = re.compile(r"^\W*$|choose|select|wähle|chois|elige|selecc|scegli|kies", re.IGNORECASE)


def _options(item: dict[str, Any], names: list[str], usual: str) -> dict[str, str]:
    """`names` are those of the product's options, for a variant that gives only their values."""
    given = first_of(item, _OPTION_LISTS)
    found: dict[Any, Any] = {}
    if isinstance(given, dict):
        found = {re.sub(r"^attribute_(?:pa_)?", "", key): value for key, value in given.items()}
    elif pairs := members(given) or markup.objects(item.get("additionalProperty")):
        found = {
            text_of(first_of(pair, ("name", "code", "label"))): first_of(pair, ("value", "option"))
            for pair in pairs
        }
    elif values := as_list(given) or [
        item[key] for key in ("option1", "option2", "option3") if item.get(key)
    ]:
        found = {names[i] if i < len(names) else f"option{i + 1}": value for i, value in enumerate(values)}
    found = found or {key: value for key, value in item.items() if squeezed(key) in _TRAITS}
    found = found or {usual: first_of(item, ("name", "title", "label", "value"))}
    return {key: text for key, value in found.items() if key and (text := text_of(value))}


def _variant(item: dict[str, Any], names: list[str], usual: str = "name") -> Variant:
    fields: dict[str, Any] = {}
    for field, value, *_ in sorted(fields_of(item), key=lambda each: -each[3]):
        if value is not None:
            fields.setdefault(field, value)
    price = fields.get("price")
    return {
        "sku": fields.get("sku"),
        "options": _options(item, names, usual),
        "price": price / 100 if price and in_cents(item) else price,
        "currency": fields.get("currency"),
        "availability": fields.get("availability"),
    }


def _in_json(value: Any, name: str, subject: Subject) -> Iterator[list[Variant]]:
    for spot in walk({name: value}, "", _AVOIDED):
        if not isinstance(holder := spot.value, dict):
            continue
        is_it = subject.is_it(holder)
        if is_it is False or (spot.listed and not is_it):
            continue
        names = [text_of(each) or "" for each in as_list(holder.get("options"))]
        for key, listed in holder.items():
            last = (words(key) or ("",))[-1]
            if last not in VARIANT_NAMES:
                continue
            if items := members(listed):
                rows = [_variant(item, names, _PLURALS.get(last, "name")) for item in items]
                # "Options" are also settings of all kinds, and the names of a product's choices.
                if last != "options" or any(row["sku"] or row["price"] for row in rows):
                    yield rows
            elif last in _PLURALS and isinstance(listed, list) and len(spot.path) > 1 and is_it:
                yield [_variant({_PLURALS[last]: each}, []) for each in listed]


def _marked_up(page: Page) -> Iterator[list[Variant]]:
    def variant(item: markup.Item, offer: markup.Item) -> Variant:
        price, currency = markup.offer_price(offer)
        return {
            "sku": sku_of(item.get("sku") or offer.get("sku")),
            "options": _options(item, [], "name"),
            "price": price_of(price),
            "currency": currency,
            "availability": availability_of(offer.get("availability")),
        }

    products = [item for origin, item in markup.main_products(page) if origin == "jsonLd"]
    for product in products:
        yield [
            variant(item, (markup.offers_of(item) or [{}])[0])
            for item in markup.objects(product.get("hasVariant"))
        ]
        # Offers without codes of their own are those of several sellers.
        offers = [offer for offer in markup.offers_of(product) if offer.get("sku")]
        if len({str(offer["sku"]) for offer in offers}) > 1:
            yield [variant(offer, offer) for offer in offers]
    if len({text_of(item.get("sku")) for item in products} - {None}) > 1:
        yield [variant(item, (markup.offers_of(item) or [{}])[0]) for item in products]


def _in_forms(page: Page) -> Iterator[list[Variant]]:
    document = page.document
    menus = []
    for element in document.tree.css("select,form[data-product_variations]"):
        attributes = element.attributes
        if element.tag == "form":
            # WooCommerce's.
            try:
                listed = members(json.loads(attributes["data-product_variations"] or ""))
            except ValueError:
                continue
            yield [_variant(item | {"in_stock": item.get("is_in_stock")}, []) for item in listed]
            continue
        naming = " ".join(attributes.get(key) or "" for key in ("name", "id", "aria-label"))
        trait = next(
            (word for word in words(naming) if word in _TRAITS), "name" if "variant" in naming.lower() else ""
        )
        if trait and not named(naming, word_set("page sort filter font")) and document.is_own(element):
            menus.append((trait, element))
    # Which combinations of several menus exist, the page does not say, so each choice is a row.
    yield [
        _variant({}, [])
        | {"options": {trait: text}, "availability": _state(text, "disabled" in option.attributes)}
        for trait, menu in menus
        for option in menu.css("option")
        if option.attributes.get("value", "-") and not _PROMPT.search(text := line(option))
    ]


def _state(text: str, disabled: bool) -> str | None:
    return OUT_OF_STOCK if disabled else stock_in(text.lower())


def variants_of(page: Page, subject: Subject, product: dict[str, Any]) -> list[Variant]:
    """The fullest list. Other lists fill its gaps, by SKU, and a call's price and stock replace the page's."""
    called = [rows for name, reply in page.replies() for rows in _in_json(reply, name, subject)]
    stated = [rows for name, state in page.states() for rows in _in_json(state, name, subject)]
    lists = [*called, *_marked_up(page), *stated, *_in_forms(page)]

    def fullness(rows: list[Variant]) -> float:
        return sum(
            bool(value) + (key == "options" and bool(value) and "name" not in value)
            for row in rows
            for key, value in row.items()
        )

    best = [dict(row) for row in max(lists, key=fullness) if row["sku"] or row["options"]]
    for row in best:
        if row["options"].get("name") == product["name"] or "Default Title" in row["options"].values():
            row["options"] = {}
    # Many shops give a product without choices one variant.
    if len(best) == 1 and not best[0]["options"]:
        return []
    by_sku = {row["sku"]: row for row in best if row["sku"]}
    for place, rows in enumerate(lists):
        for other in rows:
            if other["sku"] in by_sku:
                row = by_sku[other["sku"]]
                newer = ("price", "availability") if place < len(called) else ()
                row |= {
                    key: value for key, value in other.items() if value and (not row[key] or key in newer)
                }
    for row in best:
        if (
            row["price"]
            and product["price"]
            and row["price"] > 30 * product["price"]
            and row["price"] % 1 == 0
        ):
            row["price"] /= 100
        row["currency"] = (
            (currency_of(row["currency"], page.countries) or product["currency"]) if row["price"] else None
        )
    return list({json.dumps(row): row for row in best}.values())
