"""What a layout's reader learns from the browser, from the cards and from the other pages."""

import pytest

from pageset.tables.extraction import goods_of
from pageset.tables.page import Page
from pageset.tables.products import clues_by_places
from pageset.tables.reader import Reader
from pageset.tables.teaching import learned, still_holds
from tests.support.commands import run
from tests.support.goods import BUY, linked_data, product
from tests.support.site import Reply, link, page

COUNT = 12
PRICES = [round(10.37 + 3.11 * number, 2) for number in range(COUNT)]
SHOW = "document.querySelector('#p').textContent = '£' + ({}).toFixed(2)"
FETCH = "fetch('/api/{}/{}').then(r => r.json()).then(found => {})"


def name(number):
    return f"Kettle {chr(65 + number)}"


def scripted(script, *parts, number):
    return page('<p class="price" id="p"></p>', *parts, f"<script>{script}</script>", title=name(number))


def fill(site):
    """A layout for each way in which only the browser shows which value is the price."""
    site["/shop.css"] = Reply(
        ".a {text-decoration: line-through} .m {display: none}", headers={"Content-Type": "text/css"}
    )
    for number, price in enumerate(PRICES):
        cents = round(100 * price)
        site[f"/api/offer/{number}"] = {"kp": cents, "ref": 7000 + number}
        site[f"/key/{number}"] = scripted(
            FETCH.format("offer", number, SHOW.format("found.kp / 100")), BUY, number=number
        )
        site[f"/api/fee/{number}"] = {"cost": price}
        site[f"/post/{number}"] = scripted(
            FETCH.format("fee", number, SHOW.format("found.cost")), "<hr>" * 9, number=number
        )
        state = f'var product = {{"name": "{name(number)}", "price": {cents}}};'
        site[f"/cents/{number}"] = scripted(
            state + SHOW.format("product.price / 100"), f"<form>{BUY}</form>", number=number
        )
        site[f"/sheet/{number}"] = page(
            f'<link rel="stylesheet" href="/shop.css"><p class="price m">£{price - 5:.2f}</p>',
            f'<p class="price">£{price:.2f}</p><p class="a">£{price + 9:.2f}</p>{BUY}',
            '<script>fetch("/api/offer/0")</script>',
            title=name(number),
        )


@pytest.mark.parametrize("kind", ["key", "post", "cents", "sheet"])
def test_every_row_has_the_price_that_the_samples_showed(site, crawl, rows, lightpanda, kind):
    fill(site)
    crawl(f"/{kind}/{{0-{COUNT - 1}}}", browser=lightpanda)
    found = rows("products")
    assert [(row["name"], row["price"], row["currency"]) for row in found] == [
        (name(number), price, "GBP") for number, price in enumerate(PRICES)
    ]
    assert len({row["sources"]["price"] for row in found}) == 1
    assert all(
        row["regularPrice"] == (round(row["price"] + 9, 2) if kind == "sheet" else None) for row in found
    )
    if kind == "key":
        assert (
            not all(each["rendered"] for each in rows()) and found[0]["sources"]["price"] == "data.offer kp"
        )
        crawl(f"/key/{{0-{COUNT - 1}}}", browser=lightpanda, since=crawl.last.id)
        assert [row["price"] for row in rows("products")] == PRICES
        run("recipe", "-o", "shop.yaml")
        # Only the reader that it takes over can tell a crawl without a browser what `kp` is.
        crawl(f"/key/{{0-{COUNT - 1}}}", render="never", since=crawl.last.id)
        assert [row["price"] for row in rows("products")] == PRICES
        crawl(f"/key/{{0-{COUNT - 1}}}", recipe="shop.yaml")
        assert [row["price"] for row in rows("products")] == PRICES
        crawl(f"/key/{{0-{COUNT - 1}}}", browser=lightpanda, render="always")
        assert [row | {"fetchedAt": 0, "jobId": 0} for row in rows("products")] == [
            row | {"fetchedAt": 0, "jobId": 0} for row in found
        ]


def test_a_page_unlike_the_samples_is_read_by_the_rules():
    def item(number, price="<b class='price'>£{}.00</b>", more=""):
        html = page(f"<div>{price.format(number)}{BUY}{more}</div>", title=name(number % 26))
        return Page(f"http://s/item/{number}", {}, html)

    samples = [item(number) for number in range(10, 15)]
    reader = Reader.restored(learned(Reader(), samples, lambda *_: None, True).stored())
    on_sale = item(60, "<b class='price'><del>£{}.00</del> £45.00</b>")
    pages = [item(50), on_sale, item(70, more="<p>Brand: Alder</p>")]
    assert [bool(clues_by_places(each, reader, None)) for each in pages] == [True, False, False]
    found = [goods_of(each, reader, whole=False, is_item=True)["product"] for each in pages]
    assert [(row["price"], row["regularPrice"], row["brand"]) for row in found] == [
        (50, None, None),
        (45, 60, None),
        (70, None, "Alder"),
    ]
    assert not clues_by_places(item(50, more="Sold out"), reader, None)
    assert not clues_by_places(item(50), reader, [49.0])
    assert still_holds(reader, [item(number) for number in range(20, 25)], lambda *_: None)
    assert not still_holds(reader, [item(n, "<i>£{}.00</i>") for n in range(20, 25)], lambda *_: None)


def test_a_page_that_combines_what_the_samples_had_apart_keeps_its_former_price():
    def item(number, *, has_sizes=False, on_sale=False):
        former = f"<s>£{number + 9}.00</s>" * on_sale
        body = f"<div class=sizes>{former}{BUY}</div>" if has_sizes else former + BUY
        html = page(f"<div><b class=price>£{number}.00</b>{body}</div>", title=name(number % 26))
        return Page(f"http://s/item/{number}", {}, html)

    samples = [item(10), item(11), item(12, on_sale=True), item(13, on_sale=True), item(14, has_sizes=True)]
    reader = Reader.restored(learned(Reader(), samples, lambda *_: None, True).stored())
    assert clues_by_places(item(50, has_sizes=True), reader, None)
    both = goods_of(item(50, has_sizes=True, on_sale=True), reader, whole=False, is_item=True)["product"]
    assert (both["price"], both["regularPrice"]) == (50, 59)


def test_one_sample_that_is_sold_out_teaches_no_place_for_the_stock():
    def item(number, votes, said):
        data = {"facts": [{"votes": votes}]}
        served, shown = (
            page(f"<b class=price>£{number}.00</b><p>{e}</p>", title=name(number)) for e in ("", said)
        )
        return Page(f"http://s/item/{number}", data, served, shown if said else None)

    samples = [item(1, 0, "Sold out"), *(item(number, 5, "In stock") for number in range(2, 7))]
    reader = learned(Reader(), samples, lambda *_: None, True)
    assert goods_of(item(9, 0, ""), reader, whole=False, is_item=True)["product"]["availability"] is None


def test_a_price_in_a_shadow_root(site, crawl, rows, lightpanda):
    script = (
        "document.querySelector('#p').attachShadow({mode: 'open'}).innerHTML = '<b>£' + 6 * 7 + '.50</b>'"
    )
    site["/item/1"] = scripted(script, BUY, number=0)
    crawl("/item/1", browser=lightpanda, render="always")
    assert [row["price"] for row in rows("products")] == [42.5]


def listing(prices):
    card = '<li class="card"><a href="/item/{0}"><img src="/{0}.jpg">{1}</a><b class="price">£{2:.2f}</b>'
    return page(
        f"<ul>{''.join(card.format(n, name(n), price) for n, price in enumerate(prices))}</ul>",
        title="Kettles",
    )


def test_cards_teach_a_price_without_a_browser_and_name_one_that_differs(site):
    site["/"] = listing(PRICES)
    for number, price in enumerate(PRICES):
        site[f"/item/{number}"] = page(
            f'<div id="buy" data-kp="{round(100 * price)}">{BUY}</div>', title=name(number)
        )
    run("crawl", site.url("/"), "--render", "never", "--table", "products", "-o", "p.csv")
    export = ("export", "--table", "products", "--columns", "price", "--format", "csv")
    assert sorted(map(float, run(*export).stdout.split()[1:])) == PRICES
    for number, price in enumerate(PRICES):
        site[f"/item/{number}"] = product(name(number), f"£{price + (number == 3):.2f}")
    done = run("crawl", site.url("/"), "--render", "never", "--table", "products", "-o", "p.csv")
    assert f"{site.url('/item/3')} has 20.7, and its card 19.7" in " ".join(done.stderr.split())


def test_sizes_with_pages_of_their_own_and_translations_are_one_product(site, crawl, rows):
    sizes = {"S": 20, "L": 24}
    site["/item/1"] = product(
        "Shirt", "£20", "<p>SKU: S-1</p>", *(f'<a href="/item/{s}">Shirt ({s})</a>' for s in sizes)
    )
    for size, price in sizes.items():
        site[f"/item/{size}"] = product(f"Shirt ({size})", f"£{price}", f"<p>SKU: S-1-{size}</p>")
    languages = '<link rel="alternate" hreflang="en" href="/pan"><link rel="alternate" hreflang="de" href="/de/pfanne">'
    site["/pan"], site["/de/pfanne"] = product("Pan", "£5", languages), product("Pfanne", "£5", languages)
    crawl("/item/S", "/item/1", "/item/L", "/pan", "/de/pfanne")
    assert [row["name"] for row in rows("products")] == ["Shirt", "Pan"]
    assert [(row["url"], row["sku"], row["options"], row["price"]) for row in rows("variants")] == [
        (site.url("/item/1"), f"S-1-{size}", {"name": size}, price) for size, price in sizes.items()
    ]


def test_fewer_reviews_than_a_page_declares_make_the_table_short(site):
    review = '<div class="review"><b class="author">Ines</b><p>Boils fast.</p></div>'
    rated = linked_data(name="Kettle", aggregateRating={"ratingValue": 4, "reviewCount": 39})
    site["/item/1"] = product("Kettle", "$9", rated, review, link("/about"))
    done = run(
        "crawl", site.url("/item/1"), "--table", "reviews", "-o", "r.csv", "--currency", "cad", status=3
    )
    assert "has 1 of 39" in " ".join(done.stderr.split())
    export = ("export", "--table", "products", "--columns", "currency", "--format", "csv")
    assert [run(*export, *more).stdout.split()[1] for more in ((), ("--currency", "AUD"))] == ["CAD", "AUD"]
    assert "ISO 4217" in run(*export, "--currency", "$", status=2).stderr


def test_an_articles_text_that_comes_by_a_call(site, crawl, rows, lightpanda):
    texts = [
        f"Kettle number {number} boiled sooner than the rest, as we found in a long series of trials."
        for number in range(COUNT)
    ]
    for number, text in enumerate(texts):
        site[f"/api/body/{number}"] = {"body": text}
        site[f"/news/{number}"] = page(
            '<p class="byline">By Ines Roy</p><time datetime="2025-03-03">Monday</time>',
            '<article id="p">Loading…</article>',
            '<div class="cookie-notice"><p>'
            + "We and our partners use cookies on this site. " * 9
            + "</p></div>",
            f"<script>{FETCH.format('body', number, 'p.textContent = found.body')}</script>",
            title=name(number),
        )
    for settings in ({"browser": lightpanda}, {"render": "never"}):
        crawl(f"/news/{{0-{COUNT - 1}}}", **settings)
        for row, text in zip(rows("pages"), texts, strict=True):
            assert text in row["text"] and "Loading" not in row["text"] and "cookies" not in row["text"]
            assert (row["author"], row["date"]) == ("Ines Roy", "2025-03-03")
