"""A place as the field of a recipe."""

import json
import re
from collections.abc import Iterable
from typing import Any

from parsel import css2xpath

from pageset.tables.extraction import goods_of
from pageset.tables.page import Page
from pageset.tables.places import AFTER, JSON, LABEL, Place
from pageset.tables.reader import Reader
from pageset.tables.values import READERS

_OF_ONE_VALUE = (
    "name",
    "price",
    "regularPrice",
    "sku",
    "gtin",
    "mpn",
    "brand",
    "availability",
    "description",
)
_TYPES = {"price": "number", "regularPrice": "number"}


def _quoted(text: str) -> str:
    """For XPath, which has no escapes."""
    return f'"{text}"' if '"' not in text else "concat('" + text.replace("'", "', \"'\", '") + "', '')"


def _jmespath(path: tuple[Any, ...]) -> str:
    def name(key: str) -> str:
        return key if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else json.dumps(key)

    written = ""
    for step in path:
        if isinstance(step, tuple):
            written += f"[?{name(step[0])} == `{json.dumps(step[1])}`] | [0]"
        else:
            written += f"[{step}]" if isinstance(step, int) else f".{name(step)}"
    return written.lstrip(".") or "@"


def places_to_write(reader: Reader, pages: Iterable[Page]) -> dict[str, Place]:
    """The place of each column that one field gives on all these pages. The tables read the rest as they do now."""
    found = {column: reader.places[column][0] for column in _OF_ONE_VALUE if column in reader.places}
    shown: dict[str, Place] = {}
    for page in pages:
        row = goods_of(page, reader, whole=False, is_item=True).get("product", {})
        found = {
            c: p for c, p in found.items() if c in reader.taught or READERS[c](p.read(page)) == row.get(c)
        }
        shown |= {name: rivals[0][0] for name, rivals in reader.examples.items() if rivals[0][0].read(page)}
    return found | shown


def field_of(column: str, place: Place) -> dict[str, Any] | None:
    """None for a place in the page's markup, which the tables read under a recipe as well."""
    steps: list[dict[str, Any]]
    if place.kind == JSON and place.origin == "state":
        steps = [{"js": place.where[0]}, {"json": _jmespath(place.where[1:])}]
    elif place.kind == JSON:
        if not place.origin.startswith("data."):
            return None
        steps = [{"json": _jmespath(place.where)}]
    elif place.kind in (LABEL, AFTER):
        label = (place.where if place.kind == LABEL else place.where[0]).rstrip(" :")
        block = f"//{css2xpath(place.within)}" if place.within else "//body"
        own = f"text()[normalize-space(translate(., ':', '')) = {_quoted(label)}]"
        within = (
            f"substring-after({block}//text()[starts-with(normalize-space(), {_quoted(f'{label}:')})], ':')"
        )
        following = f"({block}//{own})[1]/following::text()[normalize-space()][1]"
        steps = [{"xpath": f"normalize-space(concat({within}, {following}))"}]
    elif place.attribute:
        steps = [{"css": f"{place.where}::attr({place.attribute})"}]
    else:
        steps = [{"css": place.where}, *[{"xpath": "normalize-space()"}] * bool(place.pattern)]
    steps += [{"regex": place.pattern}] * bool(place.pattern)
    field = steps.pop()
    while steps:
        field = steps.pop() | {"then": field}
    kind = "number" if place.scale else _TYPES.get(column, "text")
    return field | {"type": kind} | ({"divide": 10**place.scale} if place.scale else {})
