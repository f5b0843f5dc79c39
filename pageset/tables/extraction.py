"""From one stored set to its rows."""

import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pageset.discover.words import split_url
from pageset.model.compression import decompress
from pageset.model.jsontext import dumps
from pageset.model.received import Received
from pageset.tables import products
from pageset.tables import words as known
from pageset.tables.page import Page
from pageset.tables.profile import Profile
from pageset.tables.replies import Subject
from pageset.tables.reviews import reviews_of
from pageset.tables.values import named, plain, text_of
from pageset.tables.variants import variants_of

#: What is made of a set in one go: its row of `products`; that with its `variants` and `reviews`, which
#: costs twice as much; or its row of `pages`.
PRODUCT, GOODS, TEXT = "product", "goods", "text"


class Stored(NamedTuple):
    """A set as the store holds it, which is cheap to hand to another process."""

    url: str
    data: str
    #: The headers and the body of its page.
    served: tuple[str, bytes] | None
    dom: bytes | None
    claimed: frozenset[str]

    def opened(self) -> Page:
        html = ""
        if self.served:
            response = Received(self.url, body=decompress(self.served[1]), headers=json.loads(self.served[0]))
            html = "" if response.text.lstrip()[:1] in ("{", "[") else response.text
        dom = decompress(self.dom).decode(errors="replace") if self.dom else None
        return Page(self.url, json.loads(self.data), html, dom or None, self.claimed)


def profile_of(samples: Sequence[Stored]) -> Profile:
    found = []
    countries: tuple[str, ...] = ()
    for sample in samples:
        # Its fault is reported when its own rows are made.
        with suppress(Exception):
            found.append(products.clues_of(page := sample.opened()))
            countries = page.countries
    return products.profile_of(found, countries)


def _address(url: str) -> str:
    host, segments, _ = split_url(url)
    return re.sub(r"\.\w{3,4}$", "", "/".join([host, *segments]))


def _reviewed(page: Page) -> str | None:
    """For a page of reviews, such as /item/7/reviews?page=2, the address of the page that they are about."""
    host, segments, _ = split_url(page.url)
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
    return [f"{page.url} {name}", f"{page.home} {name}", json.dumps([host, name, *marks])]


def goods_of(page: Page, profile: Profile, *, whole: bool) -> dict[str, Any]:
    clues = products.clues_of(page)
    product = products.product_of(page, clues, profile)
    found: dict[str, Any] = {}
    if reviewed := _reviewed(page):
        found["reviewed"] = reviewed
    if product:
        found |= {
            "product": product,
            "variants": variants_of(page, Subject(page, clues), product) if whole else [],
            "keys": _keys(page, product),
            "address": _address(page.url),
            "isHome": page.home == page.url,
        }
    return found | {"reviews": reviews_of(page) if whole else []} if found else {}


def text_row(page: Page) -> dict[str, Any]:
    # It imports urllib3's SOCKS support, which complains of a package that is only needed for downloads.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura

    html = page.dom or page.html
    text = html and trafilatura.extract(
        html, output_format="markdown", include_comments=False, favor_recall=True, fast=True
    )
    found = {
        "title": page.described.get("title"),
        "description": page.described.get("description")
        or page.described.get("openGraph", {}).get("description"),
        "language": page.language,
        "text": text or None,
    }
    own = page.own_fields
    return found | {
        key: own[key] if isinstance(own[key], str) else text_of(own[key]) for key in found if own.get(key)
    }


def rows_of_each(work: Sequence[tuple[Stored, Profile]], part: str) -> list[str | Exception]:
    """For each set what is made of it, as JSON. A page that trips a reader costs only its own rows."""
    made: list[str | Exception] = []
    for stored, profile in work:
        try:
            page = stored.opened()
            made.append(
                dumps(text_row(page) if part == TEXT else goods_of(page, profile, whole=part == GOODS))
            )
        except Exception as error:
            made.append(error)
    return made
