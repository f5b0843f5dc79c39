import json
import secrets
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from pageset.export.noise import Visits
from tests.support.commands import exported, run
from tests.support.goods import product
from tests.support.site import Reply, call, link, page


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
    shop.prices, site["/item/3"] = {1: 9.5, 2: None, 3: None, 4: 40.5}, Reply("", 404)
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
    assert [each["url"][-1] for each in exported("--changed")] == ["1", "3", "4"]


def test_one_new_review_is_one_item(shop, crawl):
    shop()
    shop.reviews.insert(0, {"id": 4, "text": "Review 4"})
    shop()
    assert [(each["change"], each["field"], each["new"]) for each in changes("--items")] == [
        ("added", "reviews.items", shop.reviews[0])
    ]
    assert crawl.last.export("new.jsonl", table="reviews", changed=True) == 1
    assert json.loads(Path("new.jsonl").read_text())["text"] == "Review 4"


def test_changes_are_measured_from_the_last_good_crawl_and_only_where_both_looked(site, make_site, crawl):
    def night(*seeds, depth=2):
        crawl(*seeds or ["/"], name="nightly", depth=depth, retries=0, follow="all")
        return crawl.last.id

    site["/"] = page(link("/item/1"), link("/item/2"))
    site["/item/1"], site["/item/2"] = product("Kettle", "€10.00"), product("Pan", "€20.00")
    good, home = night(), site.routes["/"]
    site["/"] = Reply("", 500)
    night()
    site["/"], site["/item/2"] = home, product("Pan", "€15.00")
    night()
    assert f"From crawl {good}" in run("diff").stderr
    assert [(each["field"], each["old"], each["new"]) for each in changes()] == [("products.price", 20, 15)]
    assert [each["url"] for each in exported("--changed")] == [site.url("/item/2")]
    prices = [json.loads(line) for line in run("history", "nightly", "--format", "jsonl").stdout.splitlines()]
    assert [row["price"] for row in prices if row["name"] == "Pan"] == [20, 15]
    assert crawl.last.history(site.url("/item/2")) == [row for row in prices if row["name"] == "Pan"]

    night(depth=1)
    assert {each["change"] for each in changes() + changes("--table", "products")} == {"unknown"}
    other = make_site()
    other["/"] = page()
    night(other.url())
    assert "no crawl" in run("diff", status=1).stderr


def test_a_name_alone_makes_no_value_a_clock_or_a_token():
    differ = Visits(None, None).differ
    data = [
        ("now", 20, 15),
        ("processingTime", "2 days", "3 days"),
        ("signature", "Blue", "Gold"),
        ("sid", 7, 8),
    ]
    assert all(differ(old, new, key) for key, old, new in data)
    noise = [("now", 1767225600, 1767312000), ("processingTime", 3, 12), ("signature", "a9f3c1", "77be02")]
    assert not any(differ(old, new, key) for key, old, new in noise)
