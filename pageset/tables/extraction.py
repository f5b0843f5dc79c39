"""From one stored set to its rows."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pageset.heuristics.json_walk import named
from pageset.heuristics.lists import is_part_of, names_reviews
from pageset.heuristics.shapes import PRODUCT_WORDS, is_id_key
from pageset.heuristics.words import split_url, squeezed
from pageset.model.compression import decompress
from pageset.model.jsontext import dumps
from pageset.model.received import Received
from pageset.tables import items, products
from pageset.tables import words as known
from pageset.tables.cards import Card, cards_of
from pageset.tables.clues import GIVEN, ONLY_RATINGS, VARIANT, Clue
from pageset.tables.columns import FIELDS
from pageset.tables.page import Page
from pageset.tables.reader import Reader, shown_value
from pageset.tables.replies import Subject
from pageset.tables.reviews import posts_of
from pageset.tables.styles import Styles
from pageset.tables.text import text_row
from pageset.tables.values import READERS, plain
from pageset.tables.variants import variant_links, variants_of

#: What is made of a set in one go: its row of `products`; that with its `variants` and `reviews`, which costs more;
#: its row of `pages`; its cells as an item; the rows of its lists; its comments; or the prices on its cards.
PRODUCT, GOODS, TEXT, CELLS, LISTS, COMMENTS, CARDS = (
    "product",
    "goods",
    "text",
    "cells",
    "lists",
    "comments",
    "cards",
)


_NO_PAGE = re.compile(r"\s*(?:[{\[]|(?:<\?[^>]*>\s*)*<(?:rss|feed|rdf:RDF)\b)")


class Stored(NamedTuple):
    """A set as the store holds it, which is cheap to hand to another process."""

    url: str
    data: str
    #: The headers and the body of its page.
    served: tuple[str, bytes] | None
    dom: bytes | None
    claimed: frozenset[str]
    #: Whether the crawl counts it as one of the site's items. None is unknown.
    is_item: bool | None = None
    #: Whether every set of its layout was rendered, so that all rows can have what only a browser shows.
    all_rendered: bool = False
    card: Card | None = None

    def opened(self, styles: Styles) -> Page:
        html = cookies = ""
        if self.served:
            response = Received(self.url, body=decompress(self.served[1]), headers=json.loads(self.served[0]))
            html = "" if _NO_PAGE.match(response.text) else response.text
            cookies = response.header("set-cookie")
        dom = decompress(self.dom).decode(errors="replace") if self.dom else None
        return Page(self.url, json.loads(self.data), html, dom or None, self.claimed, styles, cookies)


def _address(url: str) -> str:
    host, segments, pairs = split_url(url)
    if ids := [f"{name}={value}" for name, value in pairs if is_id_key(name) and named(name, PRODUCT_WORDS)]:
        return f"{host}?{ids[0]}"
    return re.sub(r"\.\w{3,4}$", "", "/".join([host, *segments]))


def _slug(url: str) -> str:
    host, segments, _ = split_url(url)
    return f"{host} {segments[-1] if segments else ''}"


def _reviewed(page: Page) -> str | None:
    """For a page of reviews, such as /item/7/reviews?page=2, the address of the page that they are about."""
    host, segments, pairs = split_url(page.url)
    if any(named(value, known.REVIEW_NAMES) for _, value in pairs[:1]):
        # A route in the query names the reviews, and an id or the path's last step the product.
        return _address(page.url) if "?" in _address(page.url) else _slug(page.url)
    if names_reviews(page.url):
        return _address(page.url)
    for place, segment in enumerate(segments):
        if (
            place
            and re.fullmatch(r"[a-z]+(?:-page-\d+|\.\w+)?", segment)
            and named(segment, known.REVIEW_NAMES)
        ):
            return _address("//" + "/".join([host, *segments[:place]]))
    return None


def _keys(page: Page, product: dict[str, Any]) -> list[str]:
    """Two sets that share any of these show one product."""
    host, name = split_url(page.url)[0].removeprefix("www."), plain(product["name"] or "")
    marks = (
        [product["sku"]] if product["sku"] else [product[key] for key in ("price", "description", "images")]
    )
    return [f"{page.url} {name}", f"{page.home} {name}", json.dumps([host, name, *marks]), *page.translations]


def _home(page: Page) -> dict[str, Any]:
    """A canonical URL on another host, such as a mirror's, is no address for a row."""
    is_own = split_url(page.home)[0] == split_url(page.url)[0]
    # WordPress names the last page of a product's reviews as its canonical URL.
    return {"home": page.home, "isOwnHome": is_own and not is_part_of(page.home, page.url)}


def _examples(page: Page, reader: Reader) -> dict[str, tuple[Any, str] | None]:
    return {name: shown_value(rivals, page) for name, rivals in reader.examples.items()}


def _chosen(
    page: Page, reader: Reader, clues: list[Clue], is_item: bool, all_rendered: bool
) -> tuple[dict[str, Clue], list[Clue]]:
    """A row is read from what was served, so that it does not matter whether its page was a sample."""
    clues = [clue for clue in clues if clue.field not in reader.untrue or clue.weight >= GIVEN]
    # Only a product's name and price are worth having on some rows and not on others.
    wanted = reader.rendered if all_rendered else reader.rendered & {"name", "price", "regularPrice"}
    if page.dom and (wanted or reader.of_products is None):
        shown = products.clues_of(page)
        seen = products.choose(shown, reader, page.countries, is_item=is_item) or {}
        if seen and reader.of_products is None:
            clues += (clue for clue in shown if clue.field == "sign")
        clues += (clue._replace(weight=GIVEN - 1) for name, clue in seen.items() if name in wanted)
    return products.choose(clues, reader, page.countries, is_item=is_item) or {}, clues


def _product(page: Page, reader: Reader, chosen: dict[str, Clue], all_rendered: bool) -> dict[str, Any]:
    row = products.row_of(page, chosen)
    by_name = {squeezed(field): field for field in FIELDS}
    for name, found in _examples(page if all_rendered and page.is_drawn else page.served, reader).items():
        field = by_name.get(squeezed(name))
        value = found and (READERS[field](found[0]) if field else found[0])
        if field in ("images", "breadcrumbs", "attributes"):
            value = None if field == "attributes" else value and list(value)
        row[field or name] = value
        row["sources"].pop(field, None)
        row["sources"] |= {field or name: found[1]} if found and value is not None else {}
    return row


def goods_of(
    page: Page,
    reader: Reader,
    *,
    whole: bool,
    is_item: bool | None = None,
    all_rendered: bool = False,
    card: Card | None = None,
) -> dict[str, Any]:
    served, found = page.served, dict[str, Any]()
    if reviewed := _reviewed(served):
        found["reviewed"] = reviewed
    if is_item is False and not whole:
        return found and found | {"reviews": []}
    placed = products.clues_by_places(served, reader, card)
    clues = placed or [*products.clues_of(served), *reader.clues(served)]
    chosen, clues = _chosen(page, reader, clues, bool(is_item), all_rendered)
    if chosen:
        product = _product(page, reader, chosen, all_rendered)
        variants = variants_of(served, Subject(served, clues), product) if whole else []
        if whole and not variants and page.dom and all_rendered:
            variants = variants_of(page, Subject(page, clues), product)
        prices = [clue for clue in clues if clue.field == "price"]
        is_sure = len({clue.origin for clue in prices if clue.value == product["price"]}) > 1
        visible = (c for c in prices if c.origin == "html" and c.weight > 2.4 and c.value != product["price"])
        counts_ratings = ONLY_RATINGS in reader.features or any(clue.value == ONLY_RATINGS for clue in clues)
        found |= {
            "product": product,
            "variants": variants,
            "variantLinks": variant_links(served, product["name"]) if product["name"] and not placed else {},
            "keys": _keys(served, product),
            "addresses": [_address(page.url), _address(served.home), _slug(served.home)],
            **_home(served),
            # For the cards to check: the prices that they may show as well, and those to take if they do.
            "fairPrices": [
                product["price"],
                *(clue.value for clue in clues if clue.field in (VARIANT, "net")),
            ],
            "otherPrices": []
            if is_sure or "price" in reader.examples or (product["price"] and chosen["price"].weight >= 7)
            else [(c.value, products.source_of(c)) for c in visible],
            "declared": None if counts_ratings else product["reviewCount"],
        }
    if not (found and whole):
        return found and found | {"reviews": []}
    reviews = posts_of(served, only_reviews=True, are_all=bool(reviewed) and not chosen)
    if not reviews and page.dom and all_rendered:
        reviews = posts_of(page, only_reviews=True)
    return found | {"reviews": reviews, "language": page.language}


def _made(stored: Stored, reader: Reader, part: str) -> dict[str, Any]:
    page = stored.opened(reader.styles)
    if part in (PRODUCT, GOODS):
        told = {"is_item": stored.is_item, "all_rendered": stored.all_rendered, "card": stored.card}
        return goods_of(page, reader, whole=part == GOODS, **told)  # type: ignore[arg-type]
    if part == CARDS:
        return cards_of(page)
    # A page that is drawn by scripts alone is read as the browser left it, if all its layout's pages can be.
    is_drawn = stored.all_rendered and page.is_drawn
    shown = page if is_drawn else page.served
    if part == TEXT:
        return text_row(page.served if reader.fills else shown, reader)
    found = {"language": page.language, **_home(shown)}
    if part == COMMENTS:
        return found | {"comments": posts_of(shown, only_reviews=False), "isBelow": bool(_reviewed(shown))}
    if part == LISTS:
        return found | {"lists": items.rows_of(shown)}
    examples = _examples(shown, reader)
    return found | {
        "cells": items.cells_of(shown),
        "examples": {name: each and each[0] for name, each in examples.items()},
    }


def rows_of_each(work: Sequence[tuple[Stored, Reader]], part: str) -> list[str | Exception]:
    """For each set what is made of it, as JSON. A page that trips a reader costs only its own rows."""
    made: list[str | Exception] = []
    for stored, reader in work:
        try:
            made.append(dumps(_made(stored, reader, part)))
        except Exception as error:
            made.append(error)
    return made
