"""What the shop sells. Every value is a pure function of an id, so a test can check each one."""

from typing import Any

DEFAULT_PRODUCTS = 100_000
SELLERS = 40
FIRST_SELLER = 5001
REVIEW_PAGES = 2
REVIEWS_PER_PAGE = 5
CATEGORIES = ["kettles", "pans", "knives", "lamps", "mugs", "blenders", "toasters", "scales"]

_NOUNS = ["Kettle", "Pan", "Knife", "Lamp", "Mug", "Blender", "Toaster", "Scale"]
_STYLES = ["Alpine", "Café", "Compact", "Classic", "Nordic", "Pro", "Rustic", "Studio", "Urban", "青花"]
_MATERIALS = ["steel", "copper", "glass", "bamboo", "enamel", "stoneware"]
_COLOURS = ["black", "white", "red", "sage", "navy", "sand"]
_NAMES = ["Ada", "Björn", "Chen", "Dara", "Émile", "Farah", "Goro", "Hana", "Ivo", "小王"]
_OPINIONS = [
    "Does what it says.",
    "Arrived early, well packed.",
    'Smaller than I expected, but "solid".',
    "Good value :)",
    "质量很好，物流很快。",
    "The second one we have bought.",
    "Hard to clean & a little loud.",
]


def _number(sku: int, salt: int, below: int) -> int:
    """A well-mixed number under `below`; far cheaper than seeding a generator."""
    mixed = (sku * 0x9E3779B97F4A7C15 + salt * 0xD1B54A32D192ED03) & 0xFFFFFFFFFFFFFFFF
    mixed = ((mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9) & 0xFFFFFFFFFFFFFFFF
    return (mixed >> 24) % below


def _pick(sku: int, salt: int, choices: list[str]) -> str:
    return choices[_number(sku, salt, len(choices))]


def category(sku: int) -> str:
    return CATEGORIES[(sku - 1) % len(CATEGORIES)]


def title(sku: int) -> str:
    return f"{_pick(sku, 1, _STYLES)} {_NOUNS[(sku - 1) % len(_NOUNS)]} No. {sku}"


def price(sku: int) -> float:
    return (490 + _number(sku, 2, 150_000)) / 100


def deal(sku: int) -> dict[str, Any]:
    return {"sku": sku, "name": title(sku), "price": round(price(sku) * 0.8, 2), "listPrice": price(sku)}


def quantity(sku: int) -> int:
    return max(0, _number(sku, 3, 220) - 20)


def stock_state(sku: int) -> str:
    return "in stock" if quantity(sku) else "sold out"


def seller_id(sku: int) -> int:
    return FIRST_SELLER + _number(sku, 4, SELLERS)


def seller(number: int) -> dict[str, Any]:
    """The seller with this id, which `seller_id` gives for a product."""
    name = f"{_pick(number, 5, _STYLES)} Goods {number}"
    return {"id": number, "name": name, "rating": (30 + _number(number, 6, 21)) / 10}


def description(sku: int) -> str:
    return f"{title(sku)} is made of {_pick(sku, 7, _MATERIALS)} and weighs {200 + _number(sku, 8, 1800)} g."


def colour(sku: int) -> str:
    return _pick(sku, 9, _COLOURS)


def reviews(sku: int, page: int | None = None) -> list[dict[str, Any]]:
    """One page of reviews, counted from 1, or all of them."""
    places = range(REVIEW_PAGES * REVIEWS_PER_PAGE)
    if page is not None:
        places = places[(page - 1) * REVIEWS_PER_PAGE : page * REVIEWS_PER_PAGE] if page > 0 else range(0)
    return [
        {
            "id": f"r{sku}-{place}",
            "author": _pick(sku, 20 + place, _NAMES),
            "score": 1 + _number(sku, 40 + place, 5),
            "content": _pick(sku, 60 + place, _OPINIONS),
        }
        for place in places
    ]


def variants(sku: int, products: int = DEFAULT_PRODUCTS) -> list[int]:
    return [1 + _number(sku, salt, products) for salt in range(100, 102)]


def related(sku: int, products: int = DEFAULT_PRODUCTS) -> list[int]:
    return [1 + _number(sku, salt, products) for salt in range(102, 110)]


def depths(seed: int, depth: int, products: int = DEFAULT_PRODUCTS) -> dict[int, int]:
    """Each product within `depth` page levels of `seed`, with its level: what a crawl should find."""
    found = {seed: 1}
    level = [seed]
    for reached in range(2, depth + 1):
        named = (other for sku in level for other in variants(sku, products) + related(sku, products))
        level = [sku for sku in dict.fromkeys(named) if sku not in found]
        found.update(dict.fromkeys(level, reached))
    return found


def expected(sku: int, products: int = DEFAULT_PRODUCTS) -> dict[str, Any]:
    """A product's data by interface, `page` aside, as the example plugin and recipe give it."""
    vendor = seller(seller_id(sku))
    return {
        "price": {"amount": price(sku)},
        "stock": {"state": stock_state(sku), "quantity": quantity(sku), "seller": seller_id(sku)},
        "seller": {"name": vendor["name"], "rating": vendor["rating"]},
        "description": {"text": description(sku)},
        "reviews": [{"author": r["author"], "score": r["score"], "text": r["content"]} for r in reviews(sku)],
        "variants": [{"url": f"/item/{n}.html", "colour": colour(n)} for n in variants(sku, products)],
        "related": [{"sku": n, "title": title(n)} for n in related(sku, products)],
    }
