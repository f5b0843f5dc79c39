"""A product in JSON-LD, microdata and Open Graph."""

import re
from collections.abc import Iterator
from typing import Any

from pageset.heuristics.json_walk import as_list
from pageset.heuristics.money import mark_in, price_of
from pageset.heuristics.words import split_url
from pageset.tables.clues import NET, ONLY_RATINGS, VARIANT, Clue, sign
from pageset.tables.page import Page
from pageset.tables.stock import IN_STOCK, availability_of
from pageset.tables.values import READERS, plain, text_of

Item = dict[str, Any]

_PRODUCTS = frozenset(
    {"product", "productgroup", "productmodel", "individualproduct", "someproducts", "vehicle", "car"}
)
# These are products only when they are on offer.
_GOODS = frozenset({"book", "softwareapplication", "videogame", "movie", "musicalbum", "course"})
_OTHER_PAGES = frozenset({"collectionpage", "searchresultspage", "newsarticle", "blogposting", "recipe"})
_HOLDERS = ("@graph", "mainEntity", "mainEntityOfPage", "about", "itemOffered", "breadcrumb", "object")
_PROPERTIES = (
    ("name", "name", 6),
    ("description", "description", 6),
    ("sku", "sku", 6),
    ("sku", "productID", 4.5),
    ("sku", "productGroupID", 4.5),
    *(("gtin", key, 6) for key in ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn", "ean")),
    ("mpn", "mpn", 6),
    ("attributes", "additionalProperty", 4.5),
    ("brand", "brand", 6),
    ("brand", "manufacturer", 4),
    ("images", "image", 6),
)
_GRAPH = (
    ("name", "title", 3),
    ("description", "description", 2.9),
    ("images", "image", 4),
    ("price", "product:sale_price:amount", 5.5),
    *(("price", f"{prefix}price:amount", 4.5) for prefix in ("product:", "")),
    *(("currency", f"{prefix}price:currency", 5) for prefix in ("product:", "")),
    *(("availability", f"{prefix}availability", 4.5) for prefix in ("product:", "")),
    *(("brand", f"{prefix}brand", 4.5) for prefix in ("product:", "")),
    ("regularPrice", "product:original_price:amount", 4),
    ("sku", "product:retailer_item_id", 4),
    *(("gtin", key, 4) for key in ("product:ean", "product:upc", "upc", "book:isbn")),
)


def types_of(item: Item) -> set[str]:
    return {
        str(each).strip().rpartition("/")[2].rpartition(":")[2].lower() for each in as_list(item.get("@type"))
    }


def objects(value: Any) -> list[Item]:
    return [each for each in as_list(value) if isinstance(each, dict)]


def _resolved(value: Any, by_id: dict[str, Item], depth: int = 3) -> Any:
    """With each `{"@id": …}` replaced by the item that it names."""
    if isinstance(value, list):
        return [_resolved(each, by_id, depth) for each in value]
    if not isinstance(value, dict) or not depth:
        return value
    whole = by_id.get(str(value.get("@id")), {}) | value
    return {key: _resolved(each, by_id, depth - 1) for key, each in whole.items()}


def items(page: Page) -> Iterator[tuple[str, Item]]:
    """The things that the page is marked up with, but not the members of a list."""
    for origin in ("jsonLd", "microdata"):
        found = level = objects(page.described.get(origin))
        for _ in range(3):
            level = [inner for item in level for key in _HOLDERS for inner in objects(item.get(key))]
            found = found + level
        by_id = {str(item["@id"]): item for item in found if "@id" in item and len(item) > 2}
        for item in found:
            yield origin, _resolved(item, by_id) if by_id and types_of(item) & _PRODUCTS else item


def main_products(page: Page) -> list[tuple[str, Item]]:
    """The items that describe the product which the page is about."""
    found = [
        (origin, item)
        for origin, item in items(page)
        if types_of(item) & _PRODUCTS or (types_of(item) & _GOODS and item.get("offers"))
    ]
    heading = page.document.heading
    shown = plain(heading.text(separator=" ")) if heading else ""

    def fit(item: Item) -> float:
        name = text_of(item.get("name")) or ""
        url = page.absolute(text_of(item.get("url")) or "#") or ""
        is_here = "url" in item and url.partition("#")[0] in (page.url, page.described.get("canonical"))
        return max(page.document.similarity(name), float(plain(name) == shown != "")) + 0.5 * is_here

    fits = [fit(item) for _, item in found]
    best = max(fits, default=0)
    if best >= 0.6:
        return [
            each for each, own in zip(found, fits, strict=True) if own >= max(best - 0.05, 0.6) or own >= 0.95
        ]
    # A lone product is the page's unless it says that it lives elsewhere.
    names = {text_of(item.get("name")) for _, item in found} - {None}
    return found if len(names) <= 1 and (best > 0.3 or not any("url" in item for _, item in found)) else []


def offers_of(item: Item) -> list[Item]:
    offers = objects(item.get("offers"))
    return [inner for offer in offers for inner in (offer, *objects(offer.get("offers")))]


def _is_former(specification: Item) -> bool:
    return any(
        word in str(specification.get("priceType")) for word in ("Strikethrough", "ListPrice", "MSRP", "SRP")
    )


def _is_for_all(specification: Item) -> bool:
    """Whether it is what anybody pays for one, and not a member's price, a charge, an instalment or a unit price."""
    conditions = ("validForMemberTier", "eligibleCustomerType", "billingDuration", "billingIncrement")
    amounts = [
        *objects(specification.get("referenceQuantity")),
        *objects(specification.get("eligibleQuantity")),
    ]
    return not (
        _is_former(specification)
        or any(map(specification.get, conditions))
        or any("charge" in kind for kind in types_of(specification))
        or re.search(
            "Install?ment|Subscription|Fee|Downpayment", str(specification.get("priceComponentType"))
        )
        or any(
            str(each.get("minValue", 1)) != "1" or each.get("unitCode", "C62") != "C62" for each in amounts
        )
    )


def offer_price(offer: Item) -> tuple[Any, Any, bool]:
    """An offer's price and currency as they were written, and whether that is before tax."""
    holders = [offer, *filter(_is_for_all, objects(offer.get("priceSpecification")))]
    prices = [
        (as_list(each[key])[0], str(each.get("valueAddedTaxIncluded")).lower() == "false")
        for each in holders
        for key in ("price", "lowPrice")
        if each.get(key)
    ]
    net = {price_of(written) for written, is_net in prices if is_net}
    written = min((written for written, _ in prices), key=lambda each: price_of(each) in net, default=None)
    currency = next((each["priceCurrency"] for each in holders if each.get("priceCurrency")), None)
    return written, text_of(currency) or mark_in(written), price_of(written) in net


def _is_asked_for(page: Page, offer: Item) -> bool:
    """Whether the page's URL names this offer, as `?variant=44102` does."""
    named = set(split_url(text_of(offer.get("url")) or "")[2])
    return bool(named) and named <= set(split_url(page.url)[2])


def _offered(page: Page, origin: str, item: Item) -> Iterator[Clue]:
    variants = objects(item.get("hasVariant"))
    offers = offers_of(item) or [offer for each in variants for offer in offers_of(each)] or [item]
    # The offer that the URL names comes first, then those that are new and can be bought.
    ranked = sorted(
        offers,
        key=lambda offer: (
            not _is_asked_for(page, offer),
            bool(re.search("Used|Refurb|Damaged", str(offer.get("itemCondition")))),
            availability_of(offer.get("availability")) != IN_STOCK,
        ),
    )
    if state := next(filter(None, (availability_of(offer.get("availability")) for offer in ranked)), None):
        # Where each variant is an item of its own, one that can be bought speaks for the product.
        weight = 6.2 if _is_asked_for(page, ranked[0]) else 6.1 if state == IN_STOCK else 6
        yield Clue("availability", state, f"{origin} offers.availability", weight)
    rank = 0
    for offer in ranked[:50]:
        written, currency, is_net = offer_price(offer)
        if not (price := price_of(written)):
            if str(offer.get("price")) in ("0", "0.0", "0.00") and len(offers) == 1:
                yield Clue(VARIANT, 0.0, f"{origin} offers.price", 0)
            continue
        if is_net:
            yield Clue(NET, price, f"{origin} offers.price", 0)
        if len(offers) > 1:
            yield Clue(VARIANT, price, f"{origin} offers.price", 0)
        yield Clue("price", price, f"{origin} offers.price", 5 if rank else 6)
        yield Clue("currency", (price, currency), f"{origin} offers.priceCurrency", 5 if rank else 6)
        rank += 1
        for former in filter(_is_former, objects(offer.get("priceSpecification"))):
            yield Clue(
                "regularPrice",
                (price, price_of(former.get("price"))),
                f"{origin} offers.priceSpecification",
                6,
            )
    if len(named := {offer_price(offer)[1] for offer in offers} - {None}) == 1:
        yield Clue("currency", named.pop(), f"{origin} offers.priceCurrency", 5)
    if len({text_of(offer.get("sku")) for offer in offers} - {None}) == 1:
        for field, key, weight in _PROPERTIES:
            if field in ("sku", "gtin", "mpn"):
                value = next(filter(None, (READERS[field](offer.get(key)) for offer in offers)), None)
                yield Clue(field, value, f"{origin} offers.{key}", weight - 1)


def _is_row_number(page: Page, sku: Any) -> bool:
    """Templates give the product's number in the database where they have no code for it."""
    return bool(re.fullmatch(r"\d{1,4}", str(sku))) and (isinstance(sku, int) or sku in page.url_parts)


def marked_up(page: Page, products: list[tuple[str, Item]]) -> Iterator[Clue]:
    # Several items with the page's name are its variants, whose codes are not the product's.
    varied = (
        len({text_of(item.get("sku")) for origin, item in products if origin == products[0][0]} - {None}) > 1
    )
    graph = page.described.get("openGraph", {})
    for origin, item in products[:20]:
        if len(offers := offers_of(item)) == 1 and len(as_list(offers[0].get("image"))) > len(
            as_list(item.get("image"))
        ):
            # The product has its cover, and its one offer the gallery.
            yield Clue("images", READERS["images"](offers[0]["image"]), f"{origin} offers.image", 6.1)
        is_range = all("aggregateoffer" in types_of(each) for each in offers) and not item.get("sku")
        yield sign("markup", 2 if is_range else 4)
        if _is_row_number(page, item.get("sku")):
            yield Clue("sku", READERS["sku"](item.get("mpn")), f"{origin} mpn", 5)
            item = {key: value for key, value in item.items() if key != "sku"}
        for field, key, weight in _PROPERTIES:
            if key in item:
                value = READERS[field](item[key])
                doubtful = field == "sku" and (varied or " " in (value or ""))
                # Templates name the shop where a product has no brand, so another source must agree.
                is_filler = field == "brand" and value == graph.get("site_name")
                yield Clue(field, value, f"{origin} {key}", -1 if is_filler else weight - 3.5 * doubtful)
        for rating in objects(item.get("aggregateRating")):
            count = rating.get("reviewCount", rating.get("ratingCount"))
            if "reviewCount" not in rating:
                yield sign(ONLY_RATINGS, 0)
            yield Clue("rating", READERS["rating"](rating), f"{origin} aggregateRating", 6)
            yield Clue("reviewCount", READERS["reviewCount"](count), f"{origin} aggregateRating", 6)
        yield from _offered(page, origin, item)
    for origin, item in items(page):
        if "breadcrumblist" in types_of(item):
            yield Clue("breadcrumbs", _trail(item), f"{origin} BreadcrumbList", 6)
        elif types_of(item) & _OTHER_PAGES and not products:
            yield sign("other page", -2)
        elif "offer" in types_of(item) and not products:
            yield from (clue._replace(weight=clue.weight - 2) for clue in _offered(page, origin, item))
    if str(graph.get("type")).lower().removeprefix("og:") in ("product", "product.item"):
        yield sign("og:type", 2)
    for field, key, weight in _GRAPH:
        if key in graph:
            yield Clue(field, READERS[field](graph[key]), f"openGraph {key}", weight)
    yield Clue("description", text_of(page.described.get("description")), "head description", 2.8)


def _trail(item: Item) -> tuple[str, ...] | None:
    steps = objects(item.get("itemListElement"))
    steps.sort(key=lambda step: READERS["reviewCount"](step.get("position")) or 0)
    return READERS["breadcrumbs"]([step.get("name") or objects(step.get("item")) for step in steps])  # type: ignore[no-any-return]
