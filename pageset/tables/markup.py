"""A product in JSON-LD, microdata and Open Graph."""

from collections.abc import Iterator
from typing import Any

from pageset.tables.clues import Clue, sign
from pageset.tables.money import mark_in, price_of
from pageset.tables.page import Page
from pageset.tables.values import IN_STOCK, READERS, as_list, availability_of, plain, text_of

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


def items(page: Page) -> Iterator[tuple[str, Item]]:
    """The things that the page is marked up with, but not the members of a list."""
    for origin in ("jsonLd", "microdata"):
        level = objects(page.described.get(origin))
        for _ in range(4):
            yield from ((origin, item) for item in level)
            level = [inner for item in level for key in _HOLDERS for inner in objects(item.get(key))]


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
        return max(page.document.likeness(name), float(plain(name) == shown != "")) + 0.5 * is_here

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


def offer_price(offer: Item) -> tuple[Any, Any]:
    """An offer's price and currency, as they were written."""
    holders = [offer, *(each for each in objects(offer.get("priceSpecification")) if not _is_former(each))]
    written = next(
        (as_list(each[key])[0] for each in holders for key in ("price", "lowPrice") if each.get(key)), None
    )
    currency = next((each["priceCurrency"] for each in holders if each.get("priceCurrency")), None)
    return written, text_of(currency) or mark_in(written)


def _offered(page: Page, origin: str, item: Item) -> Iterator[Clue]:
    variants = objects(item.get("hasVariant"))
    offers = offers_of(item) or [offer for each in variants for offer in offers_of(each)] or [item]
    states = [availability_of(offer.get("availability")) for offer in offers]
    if known := [state for state in states if state]:
        # Where each variant is an item of its own, one that can be bought speaks for the product.
        state, weight = (IN_STOCK, 6.1) if IN_STOCK in known else (known[0], 6)
        yield Clue("availability", state, f"{origin} offers.availability", weight)
    # The variant that the URL names comes first, then those that can be bought.
    ranked = sorted(
        zip(offers, states, strict=True),
        key=lambda each: (
            page.absolute(text_of(each[0].get("url")) or "#-") != page.url,
            each[1] != IN_STOCK,
        ),
    )
    rank = 0
    for offer, _ in ranked[:50]:
        written, currency = offer_price(offer)
        if price := price_of(written):
            yield Clue("price", price, f"{origin} offers.price", 5 if rank else 6)
            yield Clue("currency", currency, f"{origin} offers.priceCurrency", 6)
            rank += 1
        for former in filter(_is_former, objects(offer.get("priceSpecification"))):
            yield Clue(
                "regularPrice", price_of(former.get("price")), f"{origin} offers.priceSpecification", 6
            )
    if len({text_of(offer.get("sku")) for offer in offers} - {None}) == 1:
        for field, key, weight in _PROPERTIES:
            if field in ("sku", "gtin"):
                value = next(filter(None, (READERS[field](offer.get(key)) for offer in offers)), None)
                yield Clue(field, value, f"{origin} offers.{key}", weight - 1)


def marked_up(page: Page, products: list[tuple[str, Item]]) -> Iterator[Clue]:
    # Several items with the page's name are its variants, whose codes are not the product's.
    varied = (
        len({text_of(item.get("sku")) for origin, item in products if origin == products[0][0]} - {None}) > 1
    )
    for origin, item in products[:20]:
        is_range = all("aggregateoffer" in types_of(each) for each in offers_of(item)) and not item.get("sku")
        yield sign("markup", 2 if is_range else 4)
        for field, key, weight in _PROPERTIES:
            if key in item:
                value = READERS[field](item[key])
                doubtful = field == "sku" and (varied or " " in (value or ""))
                yield Clue(field, value, f"{origin} {key}", weight - 3.5 * doubtful)
        for rating in objects(item.get("aggregateRating")):
            count = rating.get("reviewCount", rating.get("ratingCount"))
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
    graph = page.described.get("openGraph", {})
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
