"""What one page says about itself, and which pages share a layout."""

import random

import pytest

from pageset.heuristics.shapes import item_key
from pageset.layouts.features import markup_features
from pageset.layouts.fingerprint import closest, fingerprint_of
from pageset.layouts.plain_pages import is_plain
from pageset.layouts.reading import read_page
from pageset.model.layout import Layout
from pageset.model.received import Received
from tests.layouts.shop import cards, document, product

GRID = cards(f"/p/{n}" for n in range(20))


def received(html, path="/c/tools"):
    return Received(
        f"http://shop.example{path}", body=html.encode(), headers={"content-type": "text/html; charset=utf-8"}
    )


@pytest.mark.parametrize(
    ("line", "total"),
    [
        ("<p>Showing 21 to 40 of 240 (12 Pages)</p>", 240),
        ("<form><b>240</b> results - showing <b>1</b> to <b>20</b>.</form>", 240),
        ("<p>Näytetään 1–20 / 1 240</p>", 1240),
        ("<p>1.240 Artikel</p>", 1240),
        ('<span class="toolbar-amount">20 z 75 položek</span>', 75),
        ("<p>Page 1 of 12</p>", None),
        ("<p>In use for 2 weeks, and it does what it should. Eva (21 Nov 2025)</p>", None),
        ("<p>Updated at 23:01:20</p>", None),
        ("<p>Free delivery on 30 items over £50</p>", None),
        ('<label>Red items (45)</label><a href="/sale">45 products on sale</a>', None),
        ("<p>Rated by 300 reviews of these products</p>", None),
    ],
)
def test_a_listing_declares_its_total(line, total):
    reading = read_page(received(document("Tools", line + GRID)))
    assert (reading.total, reading.lists, reading.sells) == (total, True, 0)


@pytest.mark.parametrize(
    ("body", "is_listing"),
    [
        (cards(["/p/1"]), True),
        ('<div class="slider"><span>£5</span><span>£90</span></div>' + GRID, True),
        ('<p class="price">£9.50</p><form action="/cart"></form><p>20 items left</p>' + GRID, False),
        (
            "".join(f'<div><a href="/p/{n}" id="buy"><h1>Pan {n}</h1><b>£5</b></a></div>' for n in "123"),
            True,
        ),
        (
            "".join(
                f'<div><a href="/p/{n}"><img>Pan {n}</a><b>£5</b><i class="cart"></i></div>' for n in "31231"
            ),
            True,
        ),
    ],
    ids=["one card", "a price slider", "a product with many related ones", "cards with an h1", "a carousel"],
)
def test_a_listing_is_told_from_a_product(body, is_listing):
    assert read_page(received(document("Title", body))).lists == is_listing


def test_cards_are_found_however_they_are_wrapped():
    chance = random.Random(3)
    for _ in range(60):
        count, width = chance.randint(2, 14), chance.randint(1, 5)
        parts = [
            '<a href="/p/{0}"><img src="/{0}.png"></a>',
            '<h2><a href="/p/{0}">Thing {0}</a></h2>',
            *chance.sample(
                ['<a href="/brand/acme">Acme</a>', "<b>$4</b>", '<a href="/cart/add?id={0}">Buy</a>'], 2
            ),
        ]
        chance.shuffle(parts)
        boxes = [f'<div class="c{n % 3}">{"".join(parts).format(n)}</div>' for n in range(count)]
        rows = "".join(f"<div>{''.join(boxes[at : at + width])}</div>" for at in range(0, count, width))
        zones = read_page(received(document("Tools", rows))).parts.zones
        assert {url for url, zone in zones.items() if zone == "card"} == {
            f"http://shop.example/p/{n}" for n in range(count)
        }


def layouts_of(pages):
    found = []
    for path, html in pages.items():
        page = received(html, path)
        mark = fingerprint_of(page, read_page(page))
        if not closest(mark, found):
            found.append(Layout(mark.name, mark.pattern, sorted(mark.structure)))
    return [layout.name for layout in found]


def test_one_template_under_many_folders_is_one_layout():
    folders = (f"{a}{b}s" for a in "bcdfg" for b in ("oot", "ike", "amp"))
    assert layouts_of({f"/{folder}/blue-thing": product(folder) for folder in folders}) == ["product"]


@pytest.mark.parametrize("route", ["/index.php?route=product/{}&id={}", "/?s=goods/{}/{}"])
def test_routes_in_the_query_are_told_apart(route):
    pages = {route.format("product", n): product(f"Thing {n}") for n in (1, 2)}
    pages |= {route.format("category", n): document("Tools", GRID) for n in (1, 2)}
    assert len(layouts_of(pages)) == 2


def test_the_urls_of_one_item_share_a_key():
    def keys(*paths):
        return {item_key(f"http://shop.example{path}") for path in paths}

    assert len(keys("/c/men/p/red-hat", "/p/red-hat?from=sale", "/red-hat/")) == 1
    assert len(keys("/index.php?route=p/p&product_id=4", "/index.php?route=p/p&path=2&product_id=4")) == 1
    assert len(keys("/hat-1/index.html", "/hat-2/index.html", "/index.php?route=c/c&path=2")) == 3


TERMS = f"<p>{'These are our terms. ' * 12}</p>"
FIVE = cards(f"/item/thing-{n}" for n in range(5))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (TERMS, True),
        ('<form><input name="mail"><div id="error"></div><button>Send</button></form>', True),
        ("<p>Showing 1 to 5 of 5</p>" + FIVE, True),
        ("<p>Showing 1 to 5 of 9</p>" + FIVE + '<a href="?page=2">Next</a>', True),
        ("<p>Showing 1 to 5 of 9</p>" + FIVE, False),
        (FIVE, False),
        ("", False),
        (TERMS + '<div id="grid"></div>', False),
        (TERMS + '<ul class="grid">Loading…</ul>', False),
        (TERMS + "<product-grid></product-grid>", False),
        (TERMS + "<button>Show the range</button>", False),
        (TERMS + '<p class="price">£5.00</p>', False),
    ],
)
def test_a_page_is_plain_only_if_a_browser_could_add_no_product(body, expected):
    page = Received("https://shop.example/c/tools", body=document("Tools", body).encode())
    assert is_plain(page, read_page(page)) == expected


def test_a_key_that_names_its_page_is_no_flag():
    state = '<script>s = {"product-Blue Lamp": true, "on-sale": true, hasReviews: !0}</script>'
    assert {each for each in markup_features(state) if "any" in each} == {"any on-sale", "any hasReviews"}


def test_a_hash_in_a_class_makes_no_page_unlike_another():
    def features(token):
        return markup_features(f'<div class="related view-id-{token}"></div>')

    assert features("9f3a0c1e7b2dd41c") == features("07be55aa19cf30e2") != set()


def test_what_stands_beside_the_main_content_is_frame_where_only_an_id_tells_that():
    beside = '<div><p class="price">£0.00</p><a id="basket" href="/basket">Your basket</a></div>'
    reading = read_page(received(f'{beside}<div id="main_content"><h2>Tools</h2>{GRID}</div>'))
    assert (reading.sells, reading.lists) == (0, True)


def test_a_page_with_only_the_frames_basket_and_price_search_is_no_product():
    frame = '<div class="top"><input id="price_from"><a class="cart">Basket</a>' + "".join(
        f'<span class="{name}">{name}</span>' for name in "abcdefghijklmn"
    )
    pages = {
        "/blue-kettle": '<p class="cost">£9.50</p><em class="tag">New</em><ol class="facts"><li class="fact">Steel',
        "/contacts": '<address class="office">Dock Road 4</address><dl class="hours"><dt class="day">Monday',
    }
    kettle, contacts = (
        fingerprint_of(page := received(document("Title", f"{frame}</div>{own}"), path), read_page(page))
        for path, own in pages.items()
    )
    assert closest(contacts, [Layout("product", kettle.pattern, sorted(kettle.structure))]) is None
