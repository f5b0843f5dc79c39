"""From what a site wrote to a column's value. What is no such value gives None."""

import html
import re
from collections.abc import Callable
from typing import Any

from pageset.heuristics.json_walk import as_list
from pageset.heuristics.money import price_of
from pageset.heuristics.words import word_list
from pageset.recipes.convert import to_number, to_text
from pageset.tables.stock import availability_of

# "Size <XL> fits" is no HTML, which closes a tag or has one that needs no closing.
_HTML = re.compile(r"</[a-zA-Z][\w-]*>|<(?:br|p|li|img|hr)\b[^<>]*>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{2,8};")
_UNFILLED = re.compile(r"\{\{.*\}\}|\$\{.*\}|\$[a-z_]{4,}|(?i:null|undefined|none|n/a|nan)")
_NOT_WORD = re.compile(r"[\W_]+")
_WRAPPED = word_list(
    "name text value rendered html @value displayName display_name title label nickname username"
)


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
    text = str(value)
    if _HTML.search(text):
        text = to_text(text)
    else:
        text = " ".join(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split())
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


def pairs_of(value: Any) -> tuple[tuple[str, str], ...] | None:
    """Names and values, from an object of them or a list of objects that each hold one."""
    if isinstance(value, dict) and "value" not in value:
        found = list(value.items())
    else:
        listed = (each for each in as_list(value) if isinstance(each, dict))
        found = [
            (each.get("name") or each.get("label"), each.get("value", each.get("values"))) for each in listed
        ]
    texts = ((text_of(name), ", ".join(texts_of(each) or ())) for name, each in found)
    return tuple((name, text) for name, text in texts if name and text) or None


READERS: dict[str, Callable[[Any], Any]] = {
    "name": text_of,
    "price": price_of,
    "regularPrice": price_of,
    "currency": text_of,
    "sku": sku_of,
    "gtin": gtin_of,
    "mpn": sku_of,
    "attributes": pairs_of,
    "brand": text_of,
    "availability": availability_of,
    "rating": rating_of,
    "reviewCount": count_of,
    "description": text_of,
    "images": urls_of,
    "breadcrumbs": texts_of,
}
