"""The sizes, colours and other variants that a set's data lists."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from selectolax.lexbor import LexborNode

from pageset.heuristics.json_walk import as_list, first_of, members, named, walk
from pageset.heuristics.money import amounts, currency_of, price_of
from pageset.heuristics.words import squeezed, word_set, words
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.document import Document, ancestors, line, texts_in
from pageset.tables.keys import fields_of, in_cents
from pageset.tables.page import Page
from pageset.tables.replies import Subject
from pageset.tables.stock import OUT_OF_STOCK, availability_of, stock_in
from pageset.tables.values import plain, sku_of, text_of

Variant = dict[str, Any]

_TRAITS = word_set(
    """size color colour material pattern style flavor flavour capacity length width weight finish scent
    farbe taille couleur talla taglia colore maat kleur"""
)
_PLURALS = {"sizes": "size", "colors": "color", "colours": "colour"}
_OPTION_LISTS = ("selectedoptions", "options", "attributes", "optionvalues", "variationvalues")
_AVOIDED = known.OTHER_THING_NAMES | known.REVIEW_NAMES
_NO_CHOICES = (
    known.OTHER_AMOUNT_NAMES | known.REVIEW_NAMES | {"page", "sort", "font", "quantity", "qty", "rating"}
)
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


def _choices(traits: Any) -> Iterator[dict[str, str]]:
    """From a list of traits, each with its name and its options."""

    def under(item: dict[str, Any], *endings: str) -> str | None:
        return next(
            (text_of(item[key]) for end in endings for key in item if words(key)[-1:] == (end,)), None
        )

    for trait in members(traits):
        for option in members(first_of(trait, ("options", "values"))):
            if (name := under(trait, "name", "label", "code")) and (
                value := under(option, "text", "label", "value")
            ):
                yield {name: value}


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
            if last == "attributes" and "variant" in words(key):
                yield [_variant({}, []) | {"options": each} for each in _choices(listed)]
            if last not in known.VARIANT_NAMES or not last.endswith(("s", "en")):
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
        price, currency, _ = markup.offer_price(offer)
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


def _trait(document: Document, control: LexborNode, others: set[str]) -> str | None:
    """What a menu or a group of radio buttons chooses, if that is something about the product."""
    attributes = control.attributes
    naming = " ".join(attributes.get(key) or "" for key in ("name", "id"))
    blocks = (each for each in islice(ancestors(control), 5) if not document.holds_heading(each))
    texts = (
        text for block in blocks for text, element in islice(texts_in(block), 1) if element.tag != "option"
    )
    labels = [
        each for each in document.tree.css("label[for]") if each.attributes["for"] == attributes.get("id")
    ]
    said = (
        [line(each) for each in labels] + [attributes.get("aria-label") or ""]
        if control.tag == "select"
        else []
    )
    label = next((each for each in (*said, *texts) if each and len(each) < 40 and each not in others), "")
    label = re.sub(r"(?i)^(?:choose|select)(?: an?| your)? ", "", label.partition(":")[0].strip(" *"))
    trait = next((word for word in words(naming) if word in _TRAITS), None)
    is_choice = (
        trait or named(label, _TRAITS) or re.search("(?i)option|vari|attrib|^(?:var_|group|id\\[)", naming)
    )
    if not is_choice or named(f"{naming} {label}", _NO_CHOICES) or not document.is_own(control):
        return None
    return label if label and (not trait or named(label, _TRAITS)) else trait or "name"


def _menus(document: Document) -> Iterator[tuple[str, list[tuple[str, bool]]]]:
    """Each trait with its choices, and whether each is disabled."""
    groups: dict[Any, list[LexborNode]] = {}
    for control in document.tree.css("select,input[type=radio][name]"):
        groups.setdefault(control.attributes.get("name") or control.mem_id, []).append(control)
    for controls in groups.values():
        options = controls[0].css("option") or controls
        labels = {each.attributes["for"]: line(each) for each in document.tree.css("label[for]")}
        texts = [
            line(e) or labels.get(e.id) or line(e.parent or e) or e.attributes.get("title") or ""
            for e in options
        ]
        if trait := _trait(document, controls[0], set(texts)):
            listed = zip(texts, options, strict=True)
            yield (
                trait,
                [
                    (t, "disabled" in e.attributes)
                    for t, e in listed
                    if e.attributes.get("value", "-") and not _PROMPT.search(t)
                ],
            )


def _choice(trait: str, text: str, is_disabled: bool, base: float | None) -> Variant:
    """From a text such as "Large (+$4.00)" or "Red - sold out". `base` is the price without a surcharge."""
    name, price = re.split(r" [-–—] | ?\(", text)[0], base
    if amount := next(amounts(text), None):
        sign = re.search(r"[+]|(?<=\()[-−]|[-−]$", amount.before)
        price = (
            amount.value
            if not sign
            else base and round(base + amount.value * (1 if sign[0] == "+" else -1), 3)
        )
        name = amount.before.rstrip(" (+-−–—:")
    state = OUT_OF_STOCK if is_disabled else stock_in(text.lower())
    options = {trait: name if amount or (state and not is_disabled) or stock_in(text.lower()) else text}
    return _variant({}, []) | {"options": options, "price": price, "availability": state}


def _in_forms(document: Document, price: float | None) -> Iterator[list[Variant]]:
    for form in document.tree.css("form[data-product_variations]"):
        # WooCommerce's.
        with suppress(ValueError):
            listed = members(json.loads(form.attributes["data-product_variations"] or ""))
            yield [_variant(item | {"in_stock": item.get("is_in_stock")}, []) for item in listed]
    menus = list(_menus(document))
    # A menu that names surcharges says thereby that its other choices have none.
    is_priced = len(menus) == 1 and any(
        re.search(r"[+(]-?\W{0,2}\w{0,3}\W?\d", text) and any(amounts(text)) for text, _ in menus[0][1]
    )
    # Which combinations of several menus exist, the page does not say, so each choice is a row.
    yield [
        _choice(trait, *each, price if is_priced else None) for trait, choices in menus for each in choices
    ]


def variant_links(page: Page, name: str) -> dict[str, str]:
    """The pages that a product's page offers as its sizes or colours, each with the choice that it stands for."""
    found = {}
    for _, text, element in page.document.texts:
        link = next((each for each in (element, element.parent) if each and each.tag == "a"), None)
        if link is None or not (href := page.document.target(link)) or not (url := page.absolute(href)):
            continue
        setting = page.document.setting(link)
        extends = text.startswith(name) and plain(text) != plain(name)
        is_card = any(
            e.css_first("img") for e in islice(ancestors(link), 2) if not page.document.holds_heading(e)
        )
        if ((extends and not is_card) or setting.named(known.VARIANT_NAMES, 4)) and not (
            setting.in_frame or setting.elsewhere
        ):
            found[url] = text.removeprefix(name).strip(" -–—,()") or text
    return found


def variants_of(page: Page, subject: Subject, product: dict[str, Any]) -> list[Variant]:
    """The fullest list. Other lists fill its gaps, by SKU, and a call's price and stock replace the page's."""
    called = [rows for name, reply in page.replies() for rows in _in_json(reply, name, subject)]
    stated = [rows for name, state in page.states() for rows in _in_json(state, name, subject)]
    lists = [*called, *_marked_up(page), *stated, *_in_forms(page.document, product["price"])]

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
    # The product's own price is that of one variant, which shows whether theirs are in cents.
    prices = {row["price"] for row in best if row["price"]}
    scale = next(
        (each for each in (1, 100, 1000) if product["price"] in {price / each for price in prices}), 1
    )
    for row in best:
        row["price"] = row["price"] and row["price"] / scale
        row["currency"] = (
            (currency_of(row["currency"], page.countries) or product["currency"]) if row["price"] else None
        )
    return list({json.dumps(row): row for row in best}.values())
