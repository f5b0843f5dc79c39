"""What every shop sells, and the check that an export holds it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

CATEGORIES = ("kitchen", "garden", "workshop")
REVIEWS_PER_PAGE = 4

_COLOURS = ("blue", "copper", "ivory", "olive", "scarlet", "slate", "amber")
_THINGS = ("kettle", "lantern", "trowel", "clamp", "colander", "bucket", "mallet", "whisk", "sieve")
_AUTHORS = ("Ines", "Tomasz", "Priya", "Kofi", "Maren", "Yusuf", "Akiko")
_OPINIONS = (
    "Sturdy and well made",
    "Smaller than it looks",
    "Came a day early",
    "Does the job",
    "A good gift",
)
_REVIEW_MARK = re.compile(r"order Q(\d+)X\d+Z")


@dataclass(frozen=True)
class Review:
    id: str
    text: str
    author: str
    rating: int


@dataclass
class Product:
    id: int
    slug: str
    category: str
    name: str
    description: str
    sku: str
    price: float
    stock: int
    reviews: list[Review]
    #: One product in four has a warranty, which takes a call of its own.
    warranty: str | None
    #: One in fifty has a recall notice, which takes another.
    extra: str | None
    url: str = ""

    def card(self) -> dict:
        """What a page may show without a call. It holds none of the values that are checked."""
        shown = {key: getattr(self, key) for key in ("id", "slug", "category", "name", "description", "sku")}
        return shown | {"hasWarranty": bool(self.warranty), "hasRecall": bool(self.extra)}


def make_product(number: int) -> Product:
    series, place = divmod(number - 1, len(_COLOURS) * len(_THINGS))
    name = f"{_COLOURS[place % len(_COLOURS)]} {_THINGS[place % len(_THINGS)]}"
    if series:
        name += f" mk{series + 1}"
    reviews = [
        Review(
            id=f"r{number}x{index}",
            text=f"{_OPINIONS[(number + index) % len(_OPINIONS)]}, order Q{number}X{index}Z.",
            author=_AUTHORS[(number + index) % len(_AUTHORS)],
            rating=1 + (number + index * 3) % 5,
        )
        for index in range(number * 5 % 11)
    ]
    # Prices and stocks are unique up to 9,000 products. No price ends in 0, so it reads the same as a
    # number and as text, and no id or count is as long as a stock.
    cents = 10_000 + number * 3571 % 9000 * 10 + 1 + number % 9
    return Product(
        id=number,
        slug=name.replace(" ", "-"),
        category=CATEGORIES[number % len(CATEGORIES)],
        name=name.title(),
        description=f"A {name} for daily use, made to pattern D{number}P.",
        sku=f"SK{number:05}",
        price=cents / 100,
        stock=20_000 + number * 7919 % 70_000,
        reviews=reviews,
        warranty=f"Covered by plan W{number}Y" if number % 4 == 2 else None,
        extra=f"Recall notice N{number}C" if number % 50 == 29 else None,
    )


def problems(products: list[Product], records: Iterable[dict]) -> list[str]:
    """What is missing from, or wrong in, the exported sets. Interface names and shapes play no part."""
    sets: dict[str, list[dict]] = {}
    for record in records:
        for url in {record["url"], record.get("finalUrl") or record["url"]}:
            sets.setdefault(url, []).append(record)
    found = []
    for product in products:
        if product.url not in sets:
            found.append(f"{product.url}: no set")
        for record in sets.get(product.url, ()):
            found += [f"{product.url}: {fault}" for fault in _faults(product, json.dumps(record["data"]))]
    return found


def table_problems(products: list[Product], product_rows: list[dict], review_rows: list[dict]) -> list[str]:
    """Where the tables `products` and `reviews` differ from the truth."""
    true = Counter((p.url, p.name, p.price, p.description) for p in products)
    true.update((p.url, r.text, r.author, r.rating) for p in products for r in p.reviews)
    got = Counter((row["url"], row["name"], row["price"], row["description"]) for row in product_rows)
    got.update((row["url"], row["text"], row["author"], row["rating"]) for row in review_rows)
    return [f"no row {row}" for row in true - got] + [f"a wrong row {row}" for row in got - true]


def _faults(product: Product, data: str) -> Iterator[str]:
    # An escaped line break or currency sign before a number would pass for a letter.
    data = re.sub(r"\\+(?:[nrt]|u[0-9a-fA-F]{4})", " ", data)
    for name, value in (("price", product.price), ("stock", product.stock)):
        digits = str(value).replace(".", "[.,]")
        if not re.search(rf"(?<![\w.]){digits}(?!\w)", data):
            yield f"no {name} ({value})"
    for name, text in (("warranty", product.warranty), ("extra", product.extra)):
        if text and text not in data:
            yield f"no {name} ({text})"
    if missing := sum(review.text not in data for review in product.reviews):
        yield f"{missing} of {len(product.reviews)} reviews missing"
    if others := {int(number) for number in _REVIEW_MARK.findall(data)} - {product.id}:
        yield f"holds reviews of products {sorted(others)}"
