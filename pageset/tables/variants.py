"""The sizes, colours and other variants that a set's data lists."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, repeat
from typing import Any

from pageset.discover.markup import ancestry
from pageset.discover.menus import TRAITS, Choice, Menu, menus_in, menus_under
from pageset.heuristics.json_walk import as_list, first_of, members, walk
from pageset.heuristics.money import amounts, currency_of, price_of
from pageset.heuristics.words import split_url, squeezed, words
from pageset.model.job import CHOICES, PAGE
from pageset.tables import markup
from pageset.tables import words as known
from pageset.tables.clues import Clue, sign
from pageset.tables.document import Document, line
from pageset.tables.keys import fields_of, in_cents
from pageset.tables.page import Page
from pageset.tables.products import choose, clues_of
from pageset.tables.reader import Reader
from pageset.tables.repeats import children
from pageset.tables.replies import Subject
from pageset.tables.stock import OUT_OF_STOCK, availability_of, stock_in
from pageset.tables.values import plain, sku_of, text_of

Variant = dict[str, Any]

_PLURALS = {"sizes": "size", "colors": "color", "colours": "colour"}
_OPTION_LISTS = ("selectedoptions", "options", "attributes", "optionvalues", "variationvalues")
_AVOIDED = known.OTHER_THING_NAMES | known.REVIEW_NAMES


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
    found = {key: value for key, value in found.items() if value is not None}
    found = found or {key: value for key, value in item.items() if squeezed(key) in TRAITS}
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
            if menus := list(menus_under(key, listed)):
                yield [
                    _variant({}, []) | {"options": {m.trait: each.text}} for m in menus for each in m.choices
                ]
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


def _in_attributes(choice: Choice) -> Variant:
    """What attributes such as `data-price` and `data-sku` say."""
    return _variant({key[5:]: value for key, value in choice.fields.items() if key.startswith("data-")}, [])


def _choice(trait: str, choice: Choice, price: float | None) -> Variant:
    """From a text such as "Large (+$4.00)" or "Red - sold out"."""
    text, amount = choice.text, next(amounts(choice.text), None)
    said = stock_in(text.lower())
    name = amount.before if amount else re.sub(r"(.*)(?: [-–—] |\().*", r"\1", text) if said else text
    sold_out = known.OUT_OF_STOCK.search(name.lower())
    name = name[: sold_out.start() if sold_out else None].rstrip(" (+-−–—:") or text
    marked = _in_attributes(choice)
    state = OUT_OF_STOCK if "disabled" in choice.fields else said or marked["availability"]
    return marked | {"options": {trait: name}, "price": price, "availability": state}


def _prices(menu: Menu, base: float | None) -> tuple[list[float | None], bool]:
    """Each choice's price, and whether the menu names surcharges, by a sign or by naming none for some choices."""
    found = [next(amounts(each.text), None) for each in menu.choices]
    signs = [each and re.search(r"[+]|(?<=\()[-−]|[-−]$", each.before) for each in found]
    if any(signs) or (any(found) and not all(found)):
        more = [
            (each.value if each else 0) * (-1 if sign and sign[0] != "+" else 1)
            for each, sign in zip(found, signs, strict=True)
        ]
        return [base and round(base + each, 3) for each in more], True
    values = [
        e.value if e else _in_attributes(choice)["price"]
        for e, choice in zip(found, menu.choices, strict=True)
    ]
    # Unless one of them is the product's price, they could be either.
    return values if base is None or base in values else [None] * len(values), False


def _paid(text: str) -> float | None:
    """Of two amounts, the higher is the former price."""
    return min((each.value for each in amounts(text)), default=None)


def _in_table(menu: Menu) -> dict[str, Variant]:
    """Where each choice is a row of a table, the headings name its options, code and price. The keys are the texts."""
    table = next((each for each in ancestry(menu.control) if each.tag == "table"), None)
    head = table and table.css_first("tr")
    if not table or not head or head.css_first("input,select") or not head.css_first("th"):
        return {}
    found = {}
    for row, choice in zip(table.css("tr:has(input[type=radio])"), menu.choices, strict=False):
        cells = {line(name): line(cell) for name, cell in zip(children(head), children(row), strict=False)}
        paid = {name: price for name, text in cells.items() if (price := _paid(text))}
        named = {key for _, _, key, _ in fields_of(cells)} | paid.keys()
        options = {name: text for name, text in cells.items() if name and text and name not in named}
        found[choice.text] = _variant(cells | paid | {"options": options or None}, [])
    return found if len(found) == len(table.css("input[type=radio]")) else {}


def _in_forms(
    document: Document, menus: list[Menu], tabled: dict[str, Variant], price: float | None
) -> Iterator[list[Variant]]:
    for form in document.tree.css("form[data-product_variations]"):
        # WooCommerce's.
        with suppress(ValueError):
            listed = members(json.loads(form.attributes["data-product_variations"] or ""))
            yield [_variant(item | {"in_stock": item.get("is_in_stock")}, []) for item in listed]
    named = {row["price"] for row in tabled.values()}
    # Amounts among which the product's price is not may be surcharges.
    if price in named or named == {None}:
        yield list(tabled.values())
    elif len(menus) == 1:
        prices, is_surcharged = _prices(menus[0], price)
        rows = map(_choice, repeat(menus[0].trait), menus[0].choices, prices)
        has_amounts = any(any(amounts(each.text)) for each in menus[0].choices)
        yield [
            row | ({"isSurcharged": is_surcharged} if is_surcharged or not has_amounts else {})
            for row in rows
        ]
    else:
        # Which combinations of several menus exist, the page does not say, so each choice is a row.
        yield [_choice(menu.trait, each, None) for menu in menus for each in menu.choices]


def _as_chosen(page: Page, name: str | None, tabled: dict[str, Variant]) -> Iterator[Variant]:
    """From the replies to the choice of each option, which are read as a call for the product's price is."""
    for each in members(page.data.get(CHOICES)):
        options, reply = each.get("options") or {}, each.get("reply")
        is_page = isinstance(reply, str) and "<body" in reply
        about = {"title": name}
        shown = Page(page.url, {}, str(reply)) if is_page else Page(page.url, {PAGE: about, "price": [reply]})
        bodies = [document.tree.body for document in shown.documents.values() if document.tree.body]
        picked = [
            (m.trait, c.text) for body in bodies for m in menus_in(body) for c in m.choices if c.is_chosen
        ]
        # For a combination that it lacks, a shop answers with another.
        if all(options.get(trait, text) == text for trait, text in picked):
            clues = [sign("choice", 9), Clue("name", name or "", "html", 9), *clues_of(shown)]
            row = {
                field: clue.value for field, clue in (choose(clues, Reader(), page.countries) or {}).items()
            }
            found = {field: row.get(field) for field in _variant({}, [])}
            options = next((tabled[text]["options"] for text in options.values() if text in tabled), options)
            yield from [found | {"options": options}] * any(found.values())


def _shown_by_sku(document: Document, skus: Collection[str]) -> dict[str, float]:
    """The prices of a page that holds a block for each variant, named by its code, and shows one at a time."""
    found = {}
    for element in document.tree.css("[id],[data-sku]"):
        name = element.attributes.get("data-sku") or element.id or ""
        sku = next((each for each in (name, *re.split("[-_]", name, maxsplit=1)[1:]) if each in skus), None)
        if sku and len(text := line(element)) < 80 and (price := _paid(text)):
            found[sku] = price
    return found


def variant_links(page: Page, name: str) -> dict[str, str]:
    """The pages that a product's page offers as its sizes or colours, each with the choice that it stands for."""
    found = {}
    for _, text, element in page.document.texts:
        link = next((each for each in (element, element.parent) if each and each.tag == "a"), None)
        if link is None or not (href := page.document.target(link)) or not (url := page.absolute(href)):
            continue
        if len(split_url(url)[1]) != len(split_url(page.url)[1]) and not text.startswith(name):
            continue
        setting = page.document.setting(link)
        extends = text.startswith(name) and plain(text) != plain(name)
        is_card = any(
            e.css_first("img") for e in islice(ancestry(link.parent), 2) if not page.document.holds_heading(e)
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
    body = page.document.tree.body
    menus = list(menus_in(body, page.document.is_own)) if body else []
    # A product without choices may have a hidden menu of one.
    menus = [e for e in menus if e.choices[1:] or not (e.control and page.document.setting(e.control).hidden)]
    tabled = _in_table(menus[0]) if len(menus) == 1 else {}
    lists = [
        list(_as_chosen(page, product["name"], tabled)),
        *called,
        *_marked_up(page),
        *stated,
        *_in_forms(page.document, menus, tabled, product["price"]),
    ]

    def fullness(rows: list[Variant]) -> float:
        return sum(
            bool(value) + (key == "options" and bool(value) and "name" not in value)
            for row in rows
            for key, value in row.items()
            if key != "isSurcharged"
        )

    best = [dict(row) for row in max(lists, key=fullness) if row["sku"] or row["options"]]
    # Data may name an option as its menu's field is named, and the menu's label is what a visitor reads.
    traits = {menu.fields.get("name"): menu.trait for menu in menus}
    for row in best:
        row["options"] = {
            key if key.lower() in TRAITS else traits.get(key, key): text
            for key, text in row["options"].items()
        }
        if [*row["options"].values()] == [product["name"]] or "Default Title" in row["options"].values():
            row["options"] = {}
    # Many shops give a product without choices one variant.
    if len(best) == 1 and not best[0]["options"]:
        return []
    # A code that several variants share is the product's.
    counts = Counter(row["sku"] for row in best)
    by_sku = {row["sku"]: row for row in best if row["sku"] and counts[row["sku"]] == 1}
    for place, rows in enumerate(lists):
        for other in rows:
            if other["sku"] in by_sku:
                row = by_sku[other["sku"]]
                newer = ("price", "availability") if place <= len(called) else ()
                row |= {
                    key: value for key, value in other.items() if value and (not row[key] or key in newer)
                }
    shown = _shown_by_sku(page.document, by_sku) if not all(row["price"] for row in by_sku.values()) else {}
    for sku, price in shown.items() if product["price"] in shown.values() else ():
        by_sku[sku]["price"] = by_sku[sku]["price"] or price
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
