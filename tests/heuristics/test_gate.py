"""The gate's table of cases."""

import json
import re

import pytest

from pageset.heuristics.gate import admitting_pattern, judge, judge_link
from pageset.model.traffic import Sent

SITE = "https://shop.example"
PAGE = SITE + "/products/follow-me-kettle"


def sent(text, role="call"):
    """Such as `POST /api/x a=1`, with a form or JSON after the URL."""
    method, url, body = [*text.split(" ", 2), ""][:3]
    kind = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
    return Sent(role, method, url if "://" in url else SITE + url, {"content-type": kind}, body)


def graphql(query):
    return "POST /graphql " + json.dumps({"query": query})


NATURES = {
    "read": [
        "GET /api/price?id=7",
        "GET /api/products/follow-me-kettle/stock",
        "GET /products/blue-kettle.js",
        "GET /api/session",
        "GET /index.php?route=product/product/review&product_id=7",
        "GET https://fast.a.klaviyo.com/reviews/api/client_reviews/7/?limit=5",
        "POST /api/getPrice id=7",
        "POST /?s=category/datalist category_id=3&page=1&page_size=20",
        "POST /api/reviews id=7&page=2",
        "POST /api/reviews/search text=handle",
        "POST /?wc-ajax=get_variation product_id=7",
        graphql("query Cart { cart { id } }"),
    ],
    "token": [
        "POST /api/guest-token",
        "POST /api/session/refreshToken",
        graphql("mutation CreateGuestSession { a }"),
    ],
    "visitor": ["GET /cart.js", "GET /api/wishlist/count", "GET /index.php?route=common/cart/info"],
    "file": ["GET /locales/de.json", "GET /static/lazy.js", "GET /img/like.svg"],
    "unknown": [
        "POST /api/reviews",
        "POST /api/enrol",
        "POST /api/enrol page=2",
        "POST /tz/ zone=UTC",
        "GET /api/killSession",
        "GET /index.php?rt=common/view_count/product&product_id=7",
        "POST /remote/v1/product-attributes/7 action=add&product_id=7&attribute%5B3%5D=9",
        graphql("").replace('"query": ""', '"operationName": "Zq"'),
    ],
    "write": [
        "GET /cart/clear.js",
        "GET /cart/add.js?id=1",
        "GET /de/cart/change.js?line=1",
        "GET /cart/add.png?id=1",
        "GET /api/destroySession",
        "GET /api/item/7?_method=DELETE",
        "PUT /api/price",
        "POST /cart",
        "POST /api/reviews rating=5&text=Fine",
        "POST /wp-comments-post.php",
        "POST /index.php?route=product/compare/add product_id=7",
        "POST /index.php?route=product/product/write&product_id=7",
        "POST /index.php?route=checkout/cart.add",
        "POST /api/search password=x",
        graphql("mutation EndSession { a }"),
    ],
    "beacon": [
        "GET /api/pageview",
        "GET /api/heartbeat",
        "POST /api/events",
        "GET https://www.google-analytics.com/j/x",
        "POST https://a.klaviyo.com/client/profiles",
    ],
}


@pytest.mark.parametrize("nature", NATURES)
def test_what_a_call_would_do(nature):
    assert {text: judge(sent(text), PAGE).nature for text in NATURES[nature]} == dict.fromkeys(
        NATURES[nature], nature
    )


def passage(request, cause, signed_in):
    verdict = judge(request, PAGE, cause, signed_in=signed_in)
    return "no" if not verdict.goes else "guest" if verdict.as_guest else "yes"


@pytest.mark.parametrize(
    ("text", "role", "expected"),
    [
        # At load and after a click; then the same with credentials.
        ("GET /api/reviews?id=7", "call", "yes yes yes yes"),
        ("GET /api/reviews/7/hyodyllinen", "call", "yes yes yes guest"),
        ("GET /module/blockwishlist/action?action=getAllWishlist", "call", "yes no guest no"),
        ("POST /api/enrol", "call", "yes no guest no"),
        ("POST /api/guest-token", "call", "yes no yes no"),
        ("POST /cart/add", "call", "no no no no"),
        ("GET /kosar/urites.js", "call", "yes yes guest guest"),
        ("GET /cart/clear.js", "script", "no no no no"),
        ("GET /cart/change.js?line=1", "script", "no no no no"),
        ("GET /logout.js", "script", "no no no no"),
        ("GET /assets/add-to-cart.min.js", "script", "yes yes yes yes"),
        ("GET /bolt/cart/clear.js", "script", "yes yes guest guest"),
        ("GET /js/cart.js", "script", "yes yes yes yes"),
        ("GET https://storage.googleapis.com/shop/app.js", "script", "yes yes yes yes"),
        ("GET https://static.klaviyo.com/onsite/js/klaviyo.js", "script", "yes yes yes yes"),
    ],
)
def test_whether_and_as_whom_it_goes(text, role, expected):
    found = [
        passage(sent(text, role), cause, signed) for signed in (False, True) for cause in ("load", "click")
    ]
    assert " ".join(found) == expected


PAGES = """/gifts/pixel-9 /gifts/switch-2 /gifts/canvas-shopping-bag /gifts/temperature-data-logger /pixel-9 /switch-2
    /canvas-shopping-bag /temperature-data-logger /t-shirts/vote /products/follow-me /product/clear-basket/
    /p/like /gifts/basket /basket/ballon /pay/monthly-phones /catalogue/log-in-the-woods_12/ /track/12
    /Save-The-Date-Cards /shop/Add-On-Shelf.html /garden-cart.php /c/trolley /sign-out-sheet /en/gifts/switch
    /index.php?route=product/product&product_id=7 /c/bags?type=basket /shop?view=list"""
LISTED = "/basket /en/cart/ /shopping-bag /checkout /vote /accounts/login/ /index.php?route=account/wishlist"
ACTIONS = """/logout /fi/accounts/logout/ /users/sign_out /cart/add?id=1 /basket/add/5/ /cart/clear
    /wishlist/index/add/product/5 /reviews/5/vote
    /like.php?id=3 /shop/add-to-cart/5 /wishlist/remove/7 /item?add-to-cart=8 /item?_wpnonce=abc /?mylogout=
    /item?currency=EUR /index.php?route=account/logout /index.php?route=checkout/cart/add /vote?id=7
    /kettle_1/reviews/add/ /index.php?rt=account/logout /index.php?rt=checkout/cart&remove=7
    /index.php?route=checkout/cart.remove /on/demandware.store/Sites-a/en/Login-Logout /addtobasket.php?id=1"""


def test_a_link_is_opened_unless_it_is_evidently_an_action():
    paths = " ".join([PAGES, LISTED, ACTIONS]).split()
    assert [path for path in paths if judge_link(SITE + path).goes] == PAGES.split()
    assert [
        path for path in paths if judge_link(SITE + path, listed=True).goes
    ] == f"{PAGES} {LISTED}".split()


def test_what_an_anchor_says_of_itself():
    assert judge_link(PAGE, {"class": "button add_to_cart_button"}, "Select options").goes
    assert not judge_link(PAGE, {"data-method": "delete"}).goes
    assert not judge_link(SITE + "/s/9f", {}, "Log out").goes


@pytest.mark.parametrize(
    ("text", "same", "others"),
    [
        (
            "POST /index.php?route=a/zq&product_id=7",
            "POST /index.php?route=a/zq&product_id=8",
            ["POST /index.php?route=product/compare/add", "POST /index.php", "POST /x.php?route=a/zq"],
        ),
        (
            "POST /ajax action=zq",
            "POST /ajax action=zq&id=2",
            ["POST /ajax action=zq_add", "POST /b action=zq"],
        ),
        ("POST /zq/7", "POST /zq/81", ["POST /zq/delete", "DELETE /zq/7", "POST /zq/7/vote", "POST /a/zq/7"]),
        ("POST /products/follow-me-kettle/zq", "POST /products/mug/zq", ["POST /cart/add/zq"]),
    ],
)
def test_the_printed_pattern_admits_one_operation(text, same, others):
    for page in (PAGE, SITE + "/index.php?route=product/product"):
        pattern = admitting_pattern(sent(text), page)
        assert re.fullmatch("[^']+", pattern)
        assert not any(judge(sent(each), page, "click", allowed=[pattern]).goes for each in others)
    pattern = admitting_pattern(sent(text), PAGE)
    assert all(judge(sent(each), PAGE, "click", allowed=[pattern]).goes for each in (text, same))
