"""240 products in three levels of categories, 20 to a page. Oscar ships no sitemap.

40 are parents of three sizes, and show the price of the first. Offers apply in the basket, so they change no page's
price. A page shows three reviews, and the rest lie below it, 20 to a page.
"""

import io
import random
from decimal import Decimal
from itertools import product

from django.core.files.base import ContentFile
from django.core.management import call_command
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.partner.strategy import Selector
from oscar.core.loading import get_model
from PIL import Image

Product = get_model("catalogue", "Product")
SHELVES = {
    "Home > Kitchen": ["Kettle", "Frying Pan"],
    "Home > Lighting": ["Desk Lamp", "Lantern"],
    "Clothing > Tops": ["T-Shirt", "Jumper"],
    "Clothing > Outerwear": ["Parka", "Gilet"],
    "Outdoors > Camping": ["Tent", "Stove"],
    "Outdoors > Cycling": ["Helmet", "Pannier"],
}
BRANDS = ["Alder", "Brixham", "Côte", "Dunmore", "Eddie's"]
KINDS = ["Classic", "Pro 2", "Compact", "Heritage"]
SAID = [
    "Does what it says and arrived a day early.",
    "Smaller than I expected, but well made.",
    "My second one; the first lasted six years.",
    "Not worth £40, I sent it back.",
]


def create(model, **fields):
    return get_model(*model.split(".")).objects.create(**fields)


def stock(item, partner, price, count):
    fields = {"partner_sku": f"W{item.pk}", "price": price, "price_currency": "GBP", "num_in_stock": count}
    create("partner.StockRecord", product=item, partner=partner, **fields)


def add_picture_and_reviews(item, n):
    picture = io.BytesIO()
    Image.new("RGB", (60, 60), (n, 255 - n, 90)).save(picture, "JPEG")
    get_model("catalogue", "ProductImage")(product=item).original.save(
        f"p{n}.jpg", ContentFile(picture.getvalue())
    )
    for j in range(47 if n % 80 == 7 else n % 7 if n % 3 == 0 else 0):
        said = {
            "score": 1 + (n + j) % 5,
            "title": f"Verdict {n}.{j}",
            "body": f"{SAID[j % 4]} (review-{n}-{j})",
        }
        create(
            "reviews.ProductReview",
            product=item,
            name=f"Buyer {j}",
            email="b@example.invalid",
            status=1,
            **said,
        )


def add_offer(name, items):
    offered = create("offer.Range", name=name, is_public=True)
    for item in items:
        offered.add_product(item)
    condition = create("offer.Condition", range=offered, type="Count", value=1)
    benefit = create("offer.Benefit", range=offered, type="Percentage", value=20)
    create("offer.ConditionalOffer", name=name, description="20% off", condition=condition, benefit=benefit)


def fill():
    chance, made = random.Random(1), []
    goods, partner = (
        create("catalogue.ProductClass", name="Goods"),
        create("partner.Partner", name="Warehouse"),
    )
    for code in ("size", "brand"):
        create("catalogue.ProductAttribute", product_class=goods, name=code.title(), code=code, type="text")
    things = [(shelf, thing) for shelf, things in SHELVES.items() for thing in things]
    for n, ((shelf, thing), kind, brand) in enumerate(product(things, KINDS, BRANDS), 1):
        price = chance.randrange(4, 150 if n % 10 else 1900) + Decimal(chance.choice([".99", ".50", ".00"]))
        name, has_sizes = f"{brand} {kind} {thing}", shelf.startswith("Clothing") and n % 2
        item = Product(title=name, product_class=goods, upc=f"OS-{1000 + n}")
        item.structure = "parent" if has_sizes else "standalone"
        item.description = (
            f"<p>The {name} is guaranteed for {2 + n % 4} years. Free delivery on orders over £50.</p>"
        )
        item.attr.brand = brand
        item.save()
        item.categories.add(create_from_breadcrumbs(f"{shelf} > {thing}s"))
        for step, size in enumerate("SML" if has_sizes else ""):
            child = Product(
                title=f"{name} ({size})", parent=item, structure="child", upc=f"{item.upc}-{size}"
            )
            child.attr.size = size
            child.save()
            stock(child, partner, price + 2 * step, 5)
        if not has_sizes:
            stock(item, partner, price, 1 + n % 30 if n % 9 else 0)
        add_picture_and_reviews(item, n)
        made.append(item)
    for place, rank in product(range(0, len(made), 4), (1, 2)):
        other = made[(place + 7 * rank) % len(made)]
        create("catalogue.ProductRecommendation", primary=made[place], recommendation=other, ranking=rank)
    add_offer("Spring sale", made[::8])
    add_offer("Clearance", made[3::20])
    call_command("rebuild_index", interactive=False, verbosity=0)


def truth():
    strategy = Selector().strategy()
    for item in Product.objects.filter(parent=None):
        offer = strategy.fetch_for_parent(item) if item.is_parent else strategy.fetch_for_product(item)
        yield {
            "path": item.get_absolute_url(),
            "name": item.title,
            "price": float(offer.price.incl_tax),
            "currency": "GBP",
            "sku": item.upc,
            "brand": item.attr.brand,
            "availability": "InStock" if offer.availability.is_available_to_buy else "OutOfStock",
            "reviews": [
                {"text": each.body, "title": each.title, "author": each.name, "rating": each.score}
                for each in item.reviews.all()
            ],
            "variants": [
                {
                    "path": each.get_absolute_url(),
                    "sku": each.upc,
                    "price": float(each.stockrecords.get().price),
                }
                for each in item.children.all()
            ],
        }
