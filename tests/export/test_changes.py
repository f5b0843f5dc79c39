import json
import secrets
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.commands import exported, run
from tests.support.goods import product
from tests.support.site import Reply, call


@pytest.fixture
def shop(site, crawl):
    """Three products, whose replies are full of tokens and clocks. Calling it crawls them."""

    def night():
        crawl(*(f"/item/{number}" for number in night.prices), name="nightly")

    def price(request):
        amount = night.prices[int(request.query["id"])]
        until = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        noise = {
            "csrfToken": secrets.token_hex(3),
            "at": time.time(),
            "until": until,
            "r": "a1" + secrets.token_hex(16),
        }
        form = f'<input name="_token" value="{secrets.token_hex(4)}">'
        return {"amount": amount, "form": form} | noise if amount else Reply("", 403)

    def reviews(request):
        number = int(request.query.get("page", 1))
        items = night.reviews if request.query["id"] == "1" else []
        return {
            "items": items[2 * number - 2 : 2 * number],
            "page": number,
            "hasMore": len(items) > 2 * number,
        }

    night.prices = {1: 10.5, 2: 20.5, 3: 30.5}
    night.reviews = [{"id": number, "text": f"Review {number}"} for number in (3, 2, 1)]
    site["/api/price"], site["/api/reviews"] = price, reviews
    for number in range(1, 5):
        calls = call(f"/api/price?id={number}"), call(f"/api/reviews?id={number}&page=1")
        site[f"/item/{number}"] = product(f"Kettle {number}", "", *calls)
    return night


def changes(*flags):
    return json.loads(run("diff", "--json", *flags).stdout)


def test_at_first_all_is_new_and_then_tokens_and_clocks_are_no_change(shop):
    shop()
    assert len(exported("--changed")) == 3
    shop()
    assert exported("--changed") == changes() == []


def test_a_price_feed(shop, site, crawl):
    shop()
    shop.prices = {1: 9.5, 2: None, 4: 40.5}
    shop()
    feed = [
        (each["change"], each["url"][-1], each["column"], each["old"], each["new"])
        for each in changes("--table", "products")
    ]
    assert sorted(feed, key=lambda each: each[1]) == [
        ("changed", "1", "price", 10.5, 9.5),
        ("unknown", "2", "price", 20.5, None),
        ("gone", "3", "price", 30.5, None),
        ("added", "4", "price", None, 40.5),
    ]
    assert [row["price"] for row in exported("--changed", "--table", "products")] == [9.5, 40.5]
    assert [each["url"][-1] for each in exported("--changed")] == ["1", "4"]


def test_one_new_review_is_one_item(shop, crawl):
    shop()
    shop.reviews.insert(0, {"id": 4, "text": "Review 4"})
    shop()
    assert [(each["change"], each["field"], each["new"]) for each in changes("--items")] == [
        ("added", "reviews.items", shop.reviews[0])
    ]
    assert crawl.last.export("new.jsonl", table="reviews", changed=True) == 1
    assert json.loads(Path("new.jsonl").read_text())["text"] == "Review 4"
