"""What tells whether a page is built like the samples that its layout's places were learned from."""

import re
from functools import lru_cache

from pageset.heuristics.money import GAP, mark_in
from pageset.model.jsontext import dumps
from pageset.tables.page import Page
from pageset.tables.reader import Reader
from pageset.tables.stock import stock_in
from pageset.tables.words import IN_STOCK

_NAMES = re.compile(r'="(?:(?<=class=")|(?<= id="))[^"]*')
_MARKUP = re.compile(r'<\w+|class="[^"]*|line-through|display: ?none| disabled| hidden=')
_FILLED_KEY = re.compile(r'"([A-Za-z_@]+":(?:"[A-Z]{3}"|(?!null|false|""|\[\])))')
_MOST_AMOUNTS = 4


@lru_cache(maxsize=8192)
def _names(attribute: str, prefix: str) -> frozenset[str]:
    """A long list with an id in it, as a page's body often has, names the product and its categories."""
    names = attribute.rpartition('"')[2].split()
    own = [prefix + name for name in names if not re.search(r"\d", name)]
    return frozenset(own if len(own) == len(names) or len(names) < 4 else ())


@lru_cache(maxsize=8192)
def _said(text: str) -> tuple[str, ...]:
    """What a short text is: a label, an amount with its words, or a word on the stock."""
    found = [f"label {text.partition(':')[0]}"] * (":" in text[:40])
    if len(text) < 40 and "+" not in text and mark_in(text):
        found.append("#" + re.sub(r"\d[\d.,]*", "", text))
    lower = " ".join(text.lower().split())
    if (state := stock_in(lower)) or IN_STOCK.search(lower):
        found.append(f"stock {state}")
    return tuple(found) if len(text) <= 80 else ()


def features_of(page: Page, reader: Reader) -> set[str]:
    """The names in the product's part of a page, the tags and short texts by its price, and its data's keys.

    So a sale adds `near <del` or `compareAt":`, and a first table of specifications adds `<table`.
    """
    origins = {place.origin for places in reader.places.values() for place in places}
    data = [*page.replies(), *(each for each in page.states() if each[0] in origins)]
    found = set(_FILLED_KEY.findall(dumps(data))) if data else set()
    around = page.document.around_heading[:-1]
    if around:
        near, wide = (around[: reader.depth + more][-1] for more in (1, 3))
        html = wide.html or ""
        found.update(*(_names(each, "") for each in set(_NAMES.findall(html))))
        found.update(tag for tag in ("<table", "<dl") if tag in html)
        found.update(*(_names(each, "near ") for each in set(_MARKUP.findall(near.html or ""))))
        said = [each for text in near.text(separator=GAP, strip=True).split(GAP) for each in _said(text[:81])]
        found.update(said, [f"{min(sum(each[0] == '#' for each in said), _MOST_AMOUNTS)} amounts"])
    return found
