"""Reading a product's fields from an object of JSON, by the names that its keys usually have."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pageset.heuristics.money import currency_of, mark_in, minor_digits, price_of
from pageset.heuristics.words import squeezed, word_set, words
from pageset.tables import words as known
from pageset.tables.stock import IN_STOCK, OUT_OF_STOCK
from pageset.tables.values import READERS

_FIELDS = {
    "name": "name title productname producttitle displayname itemname nom nombre nome titel titre bezeichnung",
    "description": """description descriptionhtml longdescription productdescription bodyhtml desc beschreibung
        descripcion descrizione descricao""",
    "sku": """sku skuid skucode productsku productcode itemnumber itemcode articlenumber artikelnummer
        reference partnumber""",
    "mpn": "mpn manufacturerpartnumber",
    "attributes": "specs specifications features additionalproperty",
    "gtin": "gtin gtin8 gtin12 gtin13 gtin14 ean ean13 upc isbn barcode",
    "brand": "brand brandname productbrand vendor manufacturer marke marque marca",
    "currency": "currency currencycode pricecurrency currencyiso devise moneda waehrung wahrung valuta moeda",
    "availability": """availability available isavailable availableforsale stock quantityavailable
        availablequantity bestand lagerbestand existencias""",
    "rating": "rating averagerating avgrating ratingvalue ratingaverage averagescore averageoverallrating",
    "reviewCount": "reviewcount reviewscount numreviews numberofreviews totalreviews ratingcount totalreviewcount",
    "images": "images image imageurl imageurls photos pictures gallery featuredimage mainimage",
    "breadcrumbs": "breadcrumbs breadcrumb",
}
_FIELD_OF = {key: field for field, keys in _FIELDS.items() for key in keys.split()}
_STOCK = re.compile(
    "(?:is|total|count|quantity|qty|units)?(?:in)?(?:stock|inventory)(?:status|state|level|quantity|qty|count)?"
)
_SOLD_OUT = re.compile("(?:is)?(?:soldout|outofstock)")
_QUANTITIES = word_set("quantity qty quantite cantidad menge state status level")
#: Where a price is an object, or a reply is about a price, these hold its number.
AMOUNT_KEYS = word_set(
    """amount value centamount p gross brutto net montant importe betrag valor raw cents current now final
    regular sale formatted min"""
)
_NOT_AMOUNTS = word_set(
    """id ids type code label currency symbol prefix suffix format display show has is enabled valid until date
    count percent percentage pct max high highest tax vat per discount decimals precision group level key"""
)
_PRICE_SPELLINGS = re.compile("displayprice|pricedisplay|taxincludedprice|price(?:incl|with)(?:tax|vat)")
_MINOR_UNITS = ("currency_minor_unit", "fractionDigits")


@lru_cache(maxsize=8192)
def _price_field(key: str, about_price: bool) -> tuple[str, float] | None:
    """Whether a key holds the price or the regular price, and how much surer or less sure than `price` it is."""
    parts = frozenset(words(key))
    if _PRICE_SPELLINGS.fullmatch(squeezed(key)):
        return "price", 0.2
    if squeezed(key) in ("msrp", "rrp", "uvp", "compareat"):
        return "regularPrice", 0
    is_price = bool(parts & known.PRICE_NAMES)
    if parts & (known.OTHER_AMOUNT_NAMES | _NOT_AMOUNTS | known.OTHER_PRODUCT_NAMES - known.FORMER_NAMES):
        return None
    if parts & known.FORMER_NAMES and (is_price or about_price):
        return "regularPrice", 0
    if is_price or (about_price and squeezed(key) in AMOUNT_KEYS):
        return "price", 0.4 if parts & known.CURRENT_NAMES else -0.1 * (len(parts) - is_price) - 0.2 * (
            "net" in parts
        )
    return None


def _prices(item: dict[str, Any], about_price: bool, depth: int = 0) -> Iterator[tuple[str, Any, str, float]]:
    digits = next(
        (item[key] for key in _MINOR_UNITS if type(item.get(key)) is int and 0 <= item[key] < 5), None
    )
    for key, value in item.items():
        if not value or not (kind := _price_field(key, about_price)):
            continue
        field, bonus = kind
        if isinstance(value, dict) and depth < 3:
            for inner, amount, path, more in _prices(value, True, depth + 1):
                former = field == "regularPrice" and inner == "price"
                yield field if former else inner, amount, f"{key}.{path}", bonus + more
            for name in value:
                if _FIELD_OF.get(squeezed(name)) == "currency":
                    yield "currency", _currency(value[name]), f"{key}.{name}", 0
        elif price := price_of(value):
            in_cents = not {"cent", "cents", "minor", "pence"}.isdisjoint(words(key))
            if in_cents and digits is None:
                codes = (
                    _currency(item[name]) for name in item if _FIELD_OF.get(squeezed(name)) == "currency"
                )
                price /= 10 ** minor_digits(currency_of(next(codes, None)))
            yield field, price / 10 ** (digits or 0), key, bonus
            if mark := mark_in(value):
                yield "currency", mark, key, -1


def _currency(value: Any) -> Any:
    return (value.get("code") or value.get("isoCode")) if isinstance(value, dict) else value


def _sells_anyway(item: dict[str, Any]) -> bool:
    """Shopify gives a count, mostly 0, also where it does not keep one or sells beyond it."""
    return not item.get("inventory_management", True) or item.get("inventory_policy") == "continue"


def fields_of(item: dict[str, Any], about: str = "") -> Iterator[tuple[str, Any, str, float]]:
    """Each field with its value, its key, and how much surer than usual it is. `about` names the object."""
    topic = frozenset(words(about))
    has_currency = any(_FIELD_OF.get(squeezed(key)) == "currency" for key in item)
    yield from _prices(item, has_currency or bool(topic & known.PRICE_NAMES))
    for key, value in item.items():
        name = "stock" if _STOCK.fullmatch(name := squeezed(key)) else name
        if value is None:
            continue
        if value is True and re.fullmatch("(?:is)?(?:on)?(?:back|pre)order(?:ed)?", name):
            yield "availability", "BackOrder" if "back" in name else "PreOrder", key, 3
        elif _FIELD_OF.get(name) == "availability" and not isinstance(value, bool) and _sells_anyway(item):
            continue
        elif isinstance(value, bool) and _SOLD_OUT.fullmatch(name):
            yield "availability", OUT_OF_STOCK if value else IN_STOCK, key, 0
        elif name in _QUANTITIES and (
            topic & {"stock", "stocks", "inventory", "availability"} or len(item) == 1
        ):
            is_flag = name in ("state", "status") and not isinstance(value, str)
            yield "availability", None if is_flag else READERS["availability"](value), key, -0.5
        elif (field := _FIELD_OF.get(name)) == "currency":
            yield field, _currency(value), key, 0
        elif field:
            if field == "images" and isinstance(value, dict):
                value = value.get("edges") or value.get("nodes") or value
            # A flag says whether it can be bought, and a count only how many there are.
            yield field, READERS[field](value), key, 0.1 * isinstance(value, bool)


def in_cents(item: dict[str, Any]) -> bool:
    """Shopify's product objects give whole cents, and say so nowhere."""
    variants = item.get("variants")
    first = variants[0] if isinstance(variants, list) and variants and isinstance(variants[0], dict) else item
    marks = {"public_title", "option1", "requires_shipping"}
    return type(first.get("price")) is int and not marks.isdisjoint(first)
