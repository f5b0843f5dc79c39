"""From what a site wrote to a column's value. What is no such value gives None."""

import re
from collections.abc import Callable
from typing import Any

from pageset.discover.words import squeezed, words
from pageset.model.errors import JobError
from pageset.recipes.convert import to_date, to_number, to_text
from pageset.tables import words as known
from pageset.tables.money import price_of

IN_STOCK, OUT_OF_STOCK = "InStock", "OutOfStock"
_STATES = {
    **dict.fromkeys(("instock", "available", "limitedavailability", "lowstock", "onlineonly"), IN_STOCK),
    **dict.fromkeys(("instoreonly", "true"), IN_STOCK),
    **dict.fromkeys(("outofstock", "oos", "soldout", "unavailable", "notavailable", "false"), OUT_OF_STOCK),
    **dict.fromkeys(("preorder", "presale"), "PreOrder"),
    **dict.fromkeys(("backorder", "onbackorder"), "BackOrder"),
    "discontinued": "Discontinued",
}
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?>|&#?\w{2,8};")
_UNFILLED = re.compile(r"\{\{.*\}\}|\$\{.*\}|\$[a-z_]{4,}|(?i:null|undefined|none|n/a|nan)")
_NOT_WORD = re.compile(r"[\W_]+")
_WRAPPED = (
    "name",
    "text",
    "value",
    "rendered",
    "html",
    "@value",
    "displayName",
    "title",
    "label",
    "nickname",
)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def plain(text: str) -> str:
    """Text for comparing: lower-case letters and digits, with one space between words."""
    return _NOT_WORD.sub(" ", text.lower()).strip()


def text_of(value: Any) -> str | None:
    """Text on one line, also out of HTML or of an object that wraps it."""
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, dict):
        value = next((value[key] for key in _WRAPPED if value.get(key)), None)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    text = to_text(value) if _TAG.search(str(value)) else " ".join(str(value).split())
    return text if text and not _UNFILLED.fullmatch(text) else None


def sku_of(value: Any) -> str | None:
    text = re.sub(r"(?i)^(?:sku|mpn|isbn|upc|ref)\s*[:#]\s*", "", text_of(value) or "")
    return text if 0 < len(text) <= 64 and text != "0" else None


def gtin_of(value: Any) -> str | None:
    """Only with the right check digit."""
    digits = re.sub(r"[ -]", "", text_of(value) or "")
    if not re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", digits) or not int(digits):
        return None
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
    return None if total % 10 else digits


def availability_of(value: Any) -> str | None:
    """From a state's name, a sentence, a flag or a quantity."""
    if isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal()):
        return IN_STOCK if float(value) > 0 else OUT_OF_STOCK
    text = (text_of(value.get("@id", value) if isinstance(value, dict) else value) or "")[:200]
    return _STATES.get(squeezed(text.rstrip("/").rpartition("/")[2])) or stock_in(text.lower())


def stock_in(text: str) -> str | None:
    return (
        OUT_OF_STOCK if known.OUT_OF_STOCK.search(text) else IN_STOCK if known.IN_STOCK.search(text) else None
    )


def rating_of(value: Any) -> float | None:
    if isinstance(value, dict):
        value = next(
            (value[key] for key in ("ratingValue", "value", "average", "rating") if key in value), None
        )
    if isinstance(value, str) and (first := re.search(r"\d+(?:[.,]\d+)?", value)):
        value = first[0].replace(",", ".")
    number = to_number(value)
    return number if number and 0 < number <= 100 else None


def count_of(value: Any) -> int | None:
    number = to_number(value)
    return int(number) if number is not None and 0 <= number < 1e9 and number.is_integer() else None


def date_of(value: Any) -> str | None:
    """ISO 8601. A date that may be day first or month first is unknown."""
    text = text_of(value)
    if not text or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text
    try:
        return to_date(text)
    except JobError:
        return None


def urls_of(value: Any) -> tuple[str, ...] | None:
    """Pictures, as they were written."""
    found = []
    for item in as_list(value):
        if isinstance(item, dict):
            item = item.get("node", item)
        if isinstance(item, dict):
            item = next((item[key] for key in ("url", "contentUrl", "src", "href") if item.get(key)), None)
        if isinstance(item, str) and re.search(r"[/.]", item) and not item.startswith("data:"):
            found.append(item.strip())
    return tuple(dict.fromkeys(found)) or None


def texts_of(value: Any) -> tuple[str, ...] | None:
    return tuple(filter(None, map(text_of, as_list(value)))) or None


def _is_hash(name: str) -> bool:
    parts = words(name)
    return len(parts) > 7 and sum(map(len, parts)) < 3 * len(parts) and name.count("/") + name.count(" ") == 0


def named(name: str, names: frozenset[str]) -> bool:
    """Whether a key or a class holds one of these words. A hash holds none, though it may spell one."""
    return not (names.isdisjoint(words(name)) or _is_hash(name))


READERS: dict[str, Callable[[Any], Any]] = {
    "name": text_of,
    "price": price_of,
    "regularPrice": price_of,
    "currency": text_of,
    "sku": sku_of,
    "gtin": gtin_of,
    "brand": text_of,
    "availability": availability_of,
    "rating": rating_of,
    "reviewCount": count_of,
    "description": text_of,
    "images": urls_of,
    "breadcrumbs": texts_of,
}
