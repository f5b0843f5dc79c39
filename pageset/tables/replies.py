"""A product in a set's replies, in its inline state, and in the fields of a recipe or a plugin."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pageset.heuristics.json_walk import Spot, as_list, fragments, members, named, place, walk
from pageset.heuristics.money import amounts, bare_amount
from pageset.heuristics.shapes import PRODUCT_WORDS
from pageset.heuristics.words import squeezed, word_set
from pageset.tables import words as known
from pageset.tables.clues import GIVEN, UNKNOWN, VARIANT, Clue, sign
from pageset.tables.codes import by_label, labelled
from pageset.tables.columns import FIELDS
from pageset.tables.keys import AMOUNT_KEYS, fields_of, in_cents
from pageset.tables.labels import labelled_in
from pageset.tables.page import Page
from pageset.tables.shown import DESCRIPTION_NAMES, files_of, prose, shown
from pageset.tables.shown_prices import shown_prices
from pageset.tables.values import READERS, plain, text_of

_AVOIDED = (
    known.OTHER_THING_NAMES
    | known.REVIEW_NAMES
    | known.VARIANT_NAMES - {"variant", "variation", "size", "option"}
)
_NAME_KEYS = ("name", "title", "productName", "product_name", "displayName", "productTitle")
_ID_KEYS = ("id", "sku", "slug", "handle", "productId", "product_id", "skuId", "itemId", "code", "urlKey")
_PICTURE = re.compile(r"(?:https?:)?/\S*\.(?:jpe?g|png|webp|avif)(?:\?\S*)?", re.IGNORECASE)
_WRAPPERS = word_set("data result results response payload body d a attributes props pageprops node reply")
# What a call brought is newer than what the page was served with, but the page knows its own name better.
_REPLY_WEIGHTS = {"price": 9.0, "regularPrice": 8.0, "currency": 8.0, "availability": 8.0}
_OF_A_NAMED_THING = frozenset({"name", "description", "images", "brand", "breadcrumbs", "attributes"})


def _name_in(item: dict[str, Any]) -> str | None:
    return next((item[key] for key in _NAME_KEYS if isinstance(item.get(key), str)), None)


def _lone_products(page: Page) -> Iterator[Spot]:
    """The objects that a reply is, or wraps, as `{"data": {"product": …}}` does."""
    for name, reply in (each for each in page.replies() if not named(each[0], _AVOIDED)):
        for spot in takewhile(lambda each: len(each.path) < 4, walk(reply, name, _AVOIDED)):
            key = next((step for step in reversed(spot.path) if step not in _WRAPPERS), "")
            is_plural = len(spot.path) > 1 and key == spot.path[-1] and key.endswith("s")
            if isinstance(spot.value, dict) and not (spot.listed or is_plural) and named(key, PRODUCT_WORDS):
                yield spot


class Subject:
    """What is known of the page's product, by which to tell its data from that of others."""

    def __init__(self, page: Page, clues: list[Clue]) -> None:
        self.names = {plain(clue.value) for clue in clues if clue.field == "name" and clue.value}
        self.ids = page.url_parts | {
            clue.value.lower() for clue in clues if clue.field == "sku" and clue.value
        }
        if all(clue.place == "head title" for clue in clues if clue.field == "name" and clue.value):
            # An app is served with one title for all its pages, and then the product that it asks for names itself.
            asked = [name for spot in _lone_products(page) if (name := _name_in(spot.value))]
            if len(set(asked)) == 1:
                self.names.add(plain(asked[0]))

    def is_it(self, item: dict[str, Any]) -> bool | None:
        """None if the object does not say what it is about."""
        name = _name_in(item)
        if name and plain(name) in self.names:
            return True
        ids = [str(item[key]).lower() for key in _ID_KEYS if isinstance(item.get(key), str | int)]
        # A small number is the id of many things.
        if any(each in self.ids and (len(each) > 3 or not (name and self.names)) for each in ids):
            return True
        return False if name and self.names else None


def given(page: Page) -> Iterator[Clue]:
    """The fields of a recipe or a plugin that have a column's name. A seller's `name` is not the product's."""
    holders = [("page", page.own_fields)]
    for name, value in page.replies():
        if name in page.claimed and not named(name, _AVOIDED):
            holders += [(name, value)] if isinstance(value, dict) else [(name, {name: value})]
    by_name = {squeezed(field): field for field in FIELDS}
    for name, holder in holders:
        for key, value in holder.items():
            if (field := by_name.get(squeezed(key))) and value is not None:
                read = 0.0 if field == "price" and value == 0 else READERS[field](value)
                if read is None and field in ("availability", "gtin"):
                    read = text_of(value)
                yield Clue(field, read, f"data.{name} {key}", GIVEN)
                if field == "price" and read is not None:
                    yield sign("given", 4)


def _pictures_in(item: dict[str, Any]) -> tuple[tuple[str, ...], str] | None:
    """The first list whose every member names a picture's file, under whatever key, and that key."""
    for key, value in item.items():
        files = [next(filter(_PICTURE.fullmatch, map(str, each.values())), "") for each in members(value)]
        if files and all(files) and not named(key, _AVOIDED | {"brands", "badges", "labels"}):
            return tuple(files), key
    return None


def _read(spot: Spot, is_it: bool | None, weights: dict[str, float], usual: float) -> Iterator[Clue]:
    item = spot.value
    scale = 100 if in_cents(item) else 1
    found = list(fields_of(item, " ".join(step for step in spot.path[-2:] if step not in _WRAPPERS)))
    variants = members(item.get("variants")) if is_it else []
    if variants and not any(field == "price" for field, *_ in found):
        chosen = next((each for each in variants if each.get("available")), variants[0])
        wanted = ("price", "regularPrice", "currency", *(["sku", "gtin"] if len(variants) == 1 else []))
        found += [(f, v, f"variants.{key}", more - 1) for f, v, key, more in fields_of(chosen) if f in wanted]
    found += [(VARIANT, v, key, 0) for each in variants for f, v, key, _ in fields_of(each) if f == "price"]
    fields = {field for field, value, *_ in found if value is not None}
    if len(pictured := [each for each in found if each[0] == "images" and each[1]]) > 1:
        # A gallery may leave out the cover, or repeat it in another size.
        cover, *_, gallery = sorted(pictured, key=lambda each: (len(each[1]), each[2].endswith("s")))
        is_repeated = files_of(cover[1]) <= files_of(gallery[1]) or not gallery[2].endswith("s")
        found.append(("images", gallery[1] if is_repeated else cover[1] + gallery[1], gallery[2], 0.1))
    if is_it and "name" in fields and "images" not in fields and (pictures := _pictures_in(item)):
        found.append(("images", *pictures, -2))
    is_product = bool(fields & {"price", "sku", "gtin"}) or named(spot.path[-1], PRODUCT_WORDS)
    for field, value, key, bonus in found:
        if field in _OF_A_NAMED_THING and not (is_product and (is_it or "name" in fields)):
            continue
        if field in ("price", "regularPrice", VARIANT):
            value /= scale
        yield Clue(field, value, place(spot.path, key), weights.get(field, usual) + bonus)
    if is_it and "name" in fields and fields & {"price", "sku"}:
        yield sign("data", 1.5)


def _in_json(value: Any, name: str, subject: Subject, *, is_reply: bool) -> Iterator[Clue]:
    # Below an object that is the product, or that is another, nothing need say so again.
    verdicts: dict[int, bool] = {}
    for spot in walk(value, name, _AVOIDED):
        item = spot.value
        inherited = verdicts.get(id(item))
        is_it = subject.is_it(item) if isinstance(item, dict) else None
        if is_it is None:
            is_it = inherited if not spot.listed or inherited is False or isinstance(item, list) else None
        if is_it is not None:
            children = item.values() if isinstance(item, dict) else item
            # A page's own object has a title too, and holds the product.
            if is_it or any(key in item for key in ("price", "sku")):
                verdicts.update((id(child), is_it) for child in children if isinstance(child, dict | list))
        if not isinstance(item, dict) or is_it is False:
            continue
        keyed = spot.path[-1].lower() in subject.ids and len(spot.path) > 1
        if is_reply and (is_it or keyed or (not spot.listed and len(spot.path) <= 4)):
            sure = is_it or keyed or all(step in _WRAPPERS or _is_topic(step) for step in spot.path[1:])
            yield from _read(spot, is_it, _REPLY_WEIGHTS if sure else {}, 5 if sure else 2.5)
        elif is_it or (not spot.listed and named(spot.path[-1], PRODUCT_WORDS)):
            yield from _read(spot, is_it, {"description": 5}, 4 if is_it else 3)


def _is_topic(key: str) -> bool:
    return key.isdigit() or named(key, PRODUCT_WORDS | known.PRICE_NAMES | AMOUNT_KEYS | {"stock", "offer"})


def _in_fragment(page: Page, name: str, html: str) -> Iterator[Clue]:
    document = page.fragment(name, html)
    for clue in (*shown_prices(document, about_price=named(name, known.PRICE_NAMES)), *shown(document)):
        # A fragment that is little but a price is the price.
        sure = (
            clue.field in _REPLY_WEIGHTS
            and clue.weight >= 2.9
            and clue.value != UNKNOWN
            and len(document.texts) < 30
        )
        yield clue._replace(weight=clue.weight + 4.5 * sure)
    yield from labelled(document)
    yield from by_label(document, labelled_in(document))
    if named(name, DESCRIPTION_NAMES) and document.tree.body:
        yield Clue("description", prose(document.tree.body), f"data.{name} text", 5)


def in_replies(page: Page, subject: Subject) -> Iterator[Clue]:
    for name, reply in page.replies():
        if named(name, _AVOIDED) and not named(name, known.PRICE_NAMES):
            # A recipe may keep a list's pages whole, and the first has the totals.
            for first in members(as_list(reply)[:1]) if named(name, known.REVIEW_NAMES) else ():
                yield from _review_summary(name, first)
            continue
        yield from _in_json(reply, f"data.{name}", subject, is_reply=True)
        for html in fragments(reply):
            yield from _in_fragment(page, name, html)
        if named(name, known.PRICE_NAMES) and isinstance(reply, str | int | float) and len(str(reply)) < 30:
            amount = next(amounts(str(reply)), None) or bare_amount(str(reply).strip())
            yield Clue("price", (amount and amount.value) or None, f"data.{name} text", 8)
        elif named(name, DESCRIPTION_NAMES) and name in page.claimed:
            yield Clue("description", text_of(reply), f"data.{name} text", 5)
    for name, state in page.states():
        yield from _in_json(state, name, subject, is_reply=False)


def _review_summary(name: str, reply: dict[str, Any]) -> Iterator[Clue]:
    for key, value in reply.items():
        if squeezed(key) in (
            "total",
            "totalresults",
            "totalcount",
            "totalreviews",
            "reviewcount",
            "commentsnb",
        ):
            yield Clue("reviewCount", READERS["reviewCount"](value), f"data.{name} {key}", 5)
        elif squeezed(key) in ("average", "averagerating", "avgrating", "averagescore"):
            yield Clue("rating", READERS["rating"](value), f"data.{name} {key}", 5)
