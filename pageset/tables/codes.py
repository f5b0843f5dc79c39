"""A product's codes, brand and specifications where labels name them, and its id in a form or in the URL."""

import re
from collections.abc import Iterator

from pageset.heuristics.money import GAP
from pageset.heuristics.shapes import PRODUCT_WORDS, is_id_key
from pageset.heuristics.words import split_extension, split_url, squeezed, word_set, words
from pageset.tables import words as known
from pageset.tables.clues import UNKNOWN, Clue, sign
from pageset.tables.document import Document, line, naming
from pageset.tables.labels import Labelled
from pageset.tables.stock import availability_of
from pageset.tables.values import gtin_of, sku_of

_BETWEEN = rf"[\s.:：#№°\u200e\u200f{GAP}]"
_CODE = r"((?=[a-z./_-]{0,20}\d)[a-z0-9][a-z0-9./_-]{1,38}[a-z0-9])(?![\w%]|[.,]\d)"
_GTIN = re.compile(rf"(?:{known.GTIN_LABEL.pattern}){_BETWEEN}+([0-9][0-9-]{{7,16}})")
# A word may stand between a label and its colon: "Item number here: 123".
_SKU = [
    (re.compile(rf"(?<![a-zà-ÿа-я])({label.pattern})( \w+:)?{_BETWEEN}*{_CODE}"), weight)
    for label, weight in known.SKU_LABELS
]
_FORM_KEY = re.compile("(?:product)?sku|asin|pid|(?:products?|item|article)(?:id|code)|idproduct")
_MARKED = "[itemprop=sku],[data-sku],[data-product-sku],input[type=hidden][name]"
_CODE_NAMES = re.compile(
    r"\b(?:sku|reference|(?:product|item|article|cat|catalog|style) (?:code|number|no|ref|identifier))\b"
)
_SPECIFICATIONS = word_set(
    "spec specs specification specifications attribute attributes features properties details"
)
_NOT_SPECIFIED = (
    known.REVIEW_NAMES | known.HIDDEN_NAMES - {"hidden", "hide"} | {"cart", "chart", "guide", "tier"}
)
_BARE_CODE = re.compile(r"(?=.*\d)[\w./-]{3,40}")
_SURE_WORDS = PRODUCT_WORDS - {"listing", "detail", "details", "items"} | {"articulo"}
_ID = re.compile(
    r"(?:(?<=[-_.,])|^)(?:[a-z]{1,3}(?=\d{5}))?([A-Z]{0,3}\d{5,}|(?=[A-Z]*\d)[A-Z0-9]{8,})(?=[-_.,]|$)"
)


def labelled(document: Document) -> Iterator[Clue]:
    text = document.text
    lower = text.lower()
    if len(lower) != len(text):
        lower = "".join(character.lower()[0] for character in text)
    start = max(lower.find(line(document.heading).lower()[:30]), 0) if document.heading else 0
    for pattern, weight in _SKU:
        found = list(pattern.finditer(lower))
        by_label: dict[str, list[re.Match[str]]] = {}
        for each in found:
            by_label.setdefault(each[1], []).append(each)
        for label, matches in by_label.items():
            # Cards of other products repeat the label, each with a code of its own.
            crowded = len({each[3] for each in matches}) > 2
            first = next((each for each in matches if each.start() >= start - 300), matches[0])
            late = min(abs(first.start() - start) / 20_000, 0.5)
            code = text[first.start(3) : first.end(3)]
            yield Clue("sku", code, f'{document.origin} "{label}"', weight - 2.5 * crowded - late)
            if not crowded and weight > 5:
                yield sign("sku", 1.5)
    codes = {gtin_of(each[1]) for each in _GTIN.finditer(lower)} - {None}
    if len(codes) == 1:
        yield Clue("gtin", codes.pop(), f'{document.origin} "ean"', 4)


def by_label(document: Document, pairs: list[Labelled]) -> Iterator[Clue]:
    """From whole values beside whole labels, so that a code may be "Stool 16". The first of each label counts."""
    rows: dict[str, str] = {}
    for label, value, element, _ in {each.label.lower(): each for each in reversed(pairs)}.values():
        name, found = label.lower().rstrip(". #"), []
        is_short = len(value) <= 40 and len(value.split()) <= 3
        if known.MPN_LABEL.fullmatch(name) and is_short:
            found = [("mpn", sku_of(value), 5.0)]
        elif known.GTIN_LABEL.fullmatch(name) and is_short:
            # Some shops keep their own codes under this label.
            found = [("gtin", gtin_of(value), 4.0), ("sku", sku_of(value), 2.45 if gtin_of(value) else 4)]
        elif known.SKU_LABELS[0][0].fullmatch(name) and is_short:
            found = [("sku", sku_of(value), 9.1 if len(value.split()) < 3 else 5)]
        elif known.SKU_LABELS[1][0].fullmatch(name) and is_short and name != "id":
            found = [("sku", sku_of(value), 4.4)]
        elif re.fullmatch(r"mod(?:ell?o?|èle)(?: n\w+)?", name) and is_short:
            found = [("sku", sku_of(value), 4 if re.search(r"\d", value) else 2.45)]
        elif known.BRAND_LABEL.fullmatch(name) and len(value) <= 40:
            found = [("brand", value, 3.0 + name.startswith(("brand", "mar")))]
        elif known.STOCK_LABEL.fullmatch(name) and not document.setting(element).hidden:
            found = [("availability", availability_of(value) or UNKNOWN, 4.2)]
        for field, read, weight in found:
            yield Clue(field, read, f'{document.origin} "{name}"', weight, element)
        if found and found[0][0] == "sku" and found[0][2] > 5:
            yield sign("sku", 1.5)
    for label, value, element, is_row in pairs:
        setting = document.setting(element)
        is_listed = (
            is_row and setting.named(_SPECIFICATIONS, 5) and not known.STOCK_LABEL.fullmatch(label.lower())
        )
        is_table = element.tag in ("td", "dd") or is_listed
        if is_table and not setting.named(_NOT_SPECIFIED, 6):
            rows.setdefault(label, value)
    if rows:
        yield Clue("attributes", tuple(rows.items()), f"{document.origin} table", 4 + document.whole)


def marked(document: Document) -> Iterator[Clue]:
    """Codes in elements, attributes and hidden fields that are named for them. The first of each name counts."""
    places: set[str] = set()
    for distance, text, element in document.texts:
        is_code = -15 < distance < 120 and _BARE_CODE.fullmatch(text)
        if is_code and _CODE_NAMES.search(naming(element)) and document.is_own(element):
            yield document.clue("sku", text, element, 5.5)
            yield sign("sku", 1)
            break
    for element in document.tree.css(_MARKED)[:150]:
        attributes = element.attributes
        if element.tag == "input":
            key = squeezed(attributes.get("name") or "")
            if not _FORM_KEY.fullmatch(key):
                continue
            code, place, weight = attributes.get("value"), f"input[{key}]", 3.5 if "sku" in key else 2.5
        elif code := attributes.get("data-sku") or attributes.get("data-product-sku"):
            place, weight = "[data-sku]", 3.5
        else:
            code, place, weight = attributes.get("content") or line(element), "[itemprop=sku]", 4.5
        if place not in places and _is_code(code, weight) and document.is_own(element):
            places.add(place)
            yield Clue("sku", sku_of(code), f"{document.origin} {place}", weight)


def _is_code(value: str | None, weight: float) -> bool:
    """A small number that nothing calls a SKU is the number of a row in the shop's database."""
    return bool(sku_of(value)) and (weight > 3 or not re.fullmatch(r"\d{1,4}", value or ""))


def in_url(url: str) -> Iterator[Clue]:
    _, segments, pairs = split_url(url)
    if not _SURE_WORDS.isdisjoint(segment.lower() for segment in segments[:-1]):
        yield sign("url", 1)
    for name, value in pairs:
        if is_id_key(name) and not PRODUCT_WORDS.isdisjoint(words(name)) and _is_code(value, 0):
            yield Clue("sku", value, "url", 3)
            return
    for segment in reversed(segments):
        if found := _ID.findall(split_extension(segment)[0]):
            yield Clue("sku", found[-1], "url", 3)
            return
