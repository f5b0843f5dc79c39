"""Each kind of value that shops write in more than one way, read from pages directly."""

import json
import random

import pytest

from pageset.heuristics.money import GAP, amounts, currency_of, joined, price_of
from pageset.tables.dates import DateOrder, date_of
from pageset.tables.extraction import goods_of
from pageset.tables.page import Page
from pageset.tables.reader import Reader
from pageset.tables.stock import availability_of
from pageset.tables.styles import styles_in
from tests.support.goods import BUY, linked_data

NAME = "Blue kettle"
PRICE = f'<p class="price">£60.00</p>{BUY}'
SOLD, STOCKED = "https://schema.org/OutOfStock", "https://schema.org/InStock"


def read(body, name=NAME, url="https://shop.example/kettle", **replies):
    html = f"<html lang=en><title>{name}</title><main><div><h1>{name}</h1>{body}</div></main>"
    page = Page(url, {key: [reply] for key, reply in replies.items()}, html, styles=styles_in(html))
    return goods_of(page, Reader(), whole=True)


def offered(*offers, **item):
    return linked_data(name=NAME, offers=[{"priceCurrency": "GBP"} | offer for offer in offers], **item)


def specified(first):
    return offered({"priceSpecification": [{"price": 7} | first, {"price": 60}]}) + BUY


GRAPH = [
    {"@type": "Product", "name": NAME, "offers": {"@id": "#offer"}, "brand": {"@id": "#brand"}},
    {"@type": "Offer", "@id": "#offer", "price": 60, "priceCurrency": "GBP"},
    {"@type": "Brand", "@id": "#brand", "name": "Acme"},
]
FORMER = {"priceType": "https://schema.org/StrikethroughPrice", "price": 90}
STORY = ["A kettle of brushed steel, made to last for many years.", "It holds two litres.", "Mind the steam."]
OPTIONS = (
    '<h4>Size</h4><select name="variant"><option data-price="60.00">S<option data-price="75.00">L</select>'
)
CASES = {
    "a base price in markup": (offered({"price": 77.99}) + PRICE + OPTIONS, {}),
    "a description that markup cuts short": (
        offered({"price": 60}, description=" ".join(STORY)[:66] + "...")
        + f"{PRICE}<div class=copy><p>{'<p>'.join(STORY)}</div><div>Write to us</div>",
        {"description": " ".join(STORY)},
    ),
    "a trail with a label": (
        f'<ul class="breadcrumbs"><li>You are here:<li><a href="/">Home</a><li>Kitchen</ul>{PRICE}',
        {"breadcrumbs": ["Home", "Kitchen"]},
    ),
    "a list of one property": (
        f'{PRICE}<ul class="properties"><li><span class="label">Details</span><ul><li>Material: Steel</ul></ul>',
        {"attributes": {"Material": "Steel"}},
    ),
    "a strip of thumbnails": (
        '<p class=photo><img src="/a.jpg"></p><p><img class=small src="/a.jpg"><img class=small src="/b.jpg">'
        f'<p><img src="/seal.jpg">{PRICE}<p>{" ".join(STORY * 15)}',
        {"images": [f"https://shop.example/{each}.jpg" for each in "ab"]},
    ),
    "a gallery in the offer": (
        offered({"price": 60, "image": ["/1/a.jpg", "/2/a.jpg"]}, image="/0/a.jpg") + BUY,
        {"images": [f"https://shop.example/{each}/a.jpg" for each in "12"]},
    ),
    "a logo on the goods": (
        f'<p class=gallery><a href="/with-logo.jpg"><img src="/s.jpg"></a><img src="/logo.png">{PRICE}',
        {"images": ["https://shop.example/with-logo.jpg"]},
    ),
    "pictures as backgrounds": (
        offered({"price": 60}, image="/thumbs/a.jpg__850x850_q85.jpg")
        + "".join(
            f'<p class=gallery><a href="/{e}.jpg"><i style="background-image:url(/s.jpg)"></i></a>'
            for e in "ab"
        )
        + PRICE,
        {"images": [f"https://shop.example/{each}.jpg" for each in "ab"]},
    ),
    "an input that buys": (
        '<p class="price">£60.00</p><input type="submit" value="Buy">',
        {"availability": "InStock"},
    ),
    "a labelled rating": (f'{PRICE}<p class="rating">Current rating: 3.7</p>', {"rating": 3.7}),
    "a labelled number of ratings": (f'{PRICE}<p class="rating">Ratings: 3</p>', {"rating": None}),
    "a base for links": (
        f'<base href="/shop/"><p class=gallery><img src="files/a.jpg">{PRICE}',
        {"images": ["https://shop.example/shop/files/a.jpg"]},
    ),
    "one picture in two folders": (
        f'<p class=gallery><img src="/mini/a.jpg"><img data-original="/big/a.jpg" src="/mini/a.jpg">{PRICE}',
        {"images": ["https://shop.example/mini/a.jpg"]},
    ),
    "the name as a description": (offered({"price": 60}, description=NAME) + BUY, {"description": None}),
    "the name as the shown description": (
        f'{offered({"price": 60}, description=NAME)}{BUY}<p id="description">{NAME}</p>',
        {"description": NAME},
    ),
    "names and values in a list": (
        f'{PRICE}<ul class="features"><li><i><b>Weight</b></i><i class="features_value">2 kg</i>'
        "<li>Availability: Yes</ul>",
        {"attributes": {"Weight": "2 kg"}},
    ),
    "sizes after a dot": (
        offered({"price": 60}, image="/a.200x200.jpg")
        + "".join(f'<p class=gallery><a href="/{e}.400x400.jpg"><img src="/{e}.60x60.jpg"></a>' for e in "ab")
        + PRICE,
        {"images": [f"https://shop.example/{each}.400x400.jpg" for each in "ab"]},
    ),
    "a code with a space": (f"<ul><li>Product Code: Stool 16</li></ul>{PRICE}", {"sku": "Stool 16"}),
    "a model": (f"<p>Model: OAK-45</p>{PRICE}", {"sku": "OAK-45"}),
    "the shop's code as a UPC": (
        f"{PRICE}<table><tr><th>UPC<td>a897fe39</table>",
        {"sku": "a897fe39", "gtin": None},
    ),
    "a row's number": (f'{PRICE}<input type="hidden" name="product_id" value="42">', {"sku": None}),
    "a row's number in markup": (offered({"price": 60}, sku=7, mpn="GAP-1") + BUY, {"sku": "GAP-1"}),
    "none in stock": (f"<p>0 Units in Stock</p>{PRICE}", {"availability": "OutOfStock"}),
    "the one dollar in a menu of currencies": (
        '<form id="form-currency"><a href="EUR">€ Euro</a><a href="CAD">$ Dollar</a></form>'
        + PRICE.replace("£", "$"),
        {"currency": "CAD"},
    ),
    "two dollars in it": (
        '<form id="form-currency"><a href="USD">$</a><a href="CAD">$</a></form>' + PRICE.replace("£", "$"),
        {"currency": None},
    ),
    "the stars of a review's form": (
        f'{PRICE}<form><p class="stars"><a class="star-5" href="#">5 of 5 stars</a></p></form>',
        {"rating": None},
    ),
    "a brand's logo": (f'{PRICE}<p><b>Brand:</b> <a href="/m/1"><img alt="Acme"></a></p>', {"brand": "Acme"}),
    "a star beside the rating": (f'<div><i class="bi-star"></i> 4.5</div>{PRICE}', {"rating": 4.5}),
    "a gallery of which markup has the first": (
        offered({"price": 60}, image="/a.jpg")
        + '<div class="gallery"><img src="/a-400x400.jpg"><img src="/a-90x90.jpg">'
        + f'<a href="/b.jpg"><img src="/b-90x90.jpg"></a></div>{BUY}',
        {"images": ["https://shop.example/a-400x400.jpg", "https://shop.example/b.jpg"]},
    ),
    "a product with a logo on it": (
        f'<img src="/kettle-with-logo.jpg" alt="{NAME}"><img src="/acme-logo.png" alt="Acme">'
        f'<img src="/no-image.png" alt="{NAME}">{PRICE}{BUY}',
        {"images": ["https://shop.example/kettle-with-logo.jpg"]},
    ),
    "a linked brand": (
        f'<ul><li>Brand: <a href="/acme">Acme</a><li>Type: <a href="/t">Pot</a></ul>{PRICE}',
        {"brand": "Acme"},
    ),
    "specifications": (
        f"{PRICE}<dl><dt>MPN<dd>X-1<dt>Warranty<dd>2 years</dl>",
        {"mpn": "X-1", "attributes": {"MPN": "X-1", "Warranty": "2 years"}},
    ),
    "list, special and sale": (
        f'<h2 id="prices"><span>£100.00</span> <span>£80.00</span><br><span>Sale: £60.00</span></h2>{BUY}',
        {"regularPrice": 100},
    ),
    "two prices, one after the other": (
        f'<p class="price"><b>£75.00</b> <b>£60.00</b></p>{BUY}',
        {"regularPrice": 75},
    ),
    "a style sheet strikes one": (
        f"<style>.p .b {{text-decoration: line-through}}</style>"
        f'<p class="p"><i class="a">£60</i> <i class="b">£75</i></p>{BUY}',
        {"regularPrice": 75},
    ),
    "a style sheet hides one": (
        f"<style>.m {{display: none}} .s {{display: none}} .s.on {{display: block}}</style>"
        f'<p class="price m">£45</p><p class="price s on">£60</p>{BUY}',
        {},
    ),
    "a range": (f'<p class="price"><b>£60.00</b> – <b>£75.00</b></p>{BUY}', {"regularPrice": None}),
    "a shadow root": (
        f'<x-price><template shadowrootmode="open"><b>£60.00</b></template></x-price>{BUY}',
        {},
    ),
    "pre-order first": (
        f"<ul><li>Availability: Pre-Order</ul><h2>£60.00</h2>{BUY}",
        {"availability": "PreOrder"},
    ),
    "a delivery time": (f"<ul><li>Availability: 2-3 Days</ul>{PRICE}", {"availability": None}),
    "a phrase that is not understood": (f"<p>Ikke på lager</p>{PRICE}", {"availability": None}),
    "a class beside such a phrase": (
        f'<p class="stock out-of-stock">Není skladem</p>{PRICE}',
        {"availability": "OutOfStock"},
    ),
    "a disabled button": (
        '<p class="price">£60</p><button disabled>Add to cart</button>',
        {"availability": "OutOfStock"},
    ),
    "tax behind each": (f'<p class="price">£50 ex. VAT £60 inc. VAT</p>{BUY}', {"regularPrice": None}),
    "tax apart": (
        f'<p class="price"><b>£50</b> ex. VAT</p><p class="price"><b>£60</b> inc. VAT</p>{BUY}',
        {},
    ),
    "tax before": (f"<ul><li><h2>£60.00</h2><li>Ex Tax: £50.00</ul>{BUY}", {"regularPrice": None}),
    "only a price before tax": (f'<p class="price">£60 + VAT</p>{BUY}', {}),
    "markup before tax": (
        offered({"priceSpecification": {"price": 50, "valueAddedTaxIncluded": False}}) + PRICE,
        {},
    ),
    "sold out, and another offered": (
        '<p>SKU: K-1</p><p>Sold out</p><div><a href="/pan">Consider this item</a> <b class="price">£12.99</b></div>'
        + linked_data(name=NAME, sku="K-1"),
        {"price": None},
    ),
    "free": (
        offered({"price": 0})
        + f'<p class="price">£0.00</p><label><input type="radio">Gift box (+£3.00)</label>{BUY}',
        {"price": 0},
    ),
    "free in a picture": (
        f'<h2 id="prices"><s>£100.00</s> <b>Save: 5% off</b><img title="Free!" src="/f.png"></h2>{BUY}',
        {"price": 0, "regularPrice": 100},
    ),
    "a member's price first": (specified({"validForMemberTier": {"name": "Gold"}}), {}),
    "delivery first": (specified({"@type": "DeliveryChargeSpecification"}), {}),
    "an instalment first": (specified({"priceComponentType": "https://schema.org/Installment"}), {}),
    "a used offer first": (offered({"price": 40, "itemCondition": "UsedCondition"}, {"price": 60}), {}),
    "two currencies": (
        offered({"price": 70, "priceCurrency": "EUR"}, {"price": 60}) + PRICE,
        {"currency": "GBP"},
    ),
    "references": (
        f'<script type="application/ld+json">{json.dumps({"@graph": GRAPH})}</script>',
        {"brand": "Acme"},
    ),
    "another offer's former price": (
        offered({"price": 60}, {"price": 70, "priceSpecification": FORMER}),
        {"regularPrice": None},
    ),
    "pictures in srcset": (
        f'{PRICE}<img alt="{NAME}" srcset="/k-1.jpg 300w, /k,2.jpg 900w">',
        {"images": ["https://shop.example/k,2.jpg"]},
    ),
    "a review's stars": (
        f'{PRICE}<div id="reviews"><div class="review"><b class="author">Ines</b>'
        '<i class="rating">4/5</i><p>Good.</p></div></div>',
        {"rating": None},
    ),
    "a count that is a link": (f'<p><a href="/kettle/reviews">4 reviews</a></p>{PRICE}', {"reviewCount": 4}),
    "stars in a class": (f'<p class="star-rating Three"></p>{PRICE}', {"rating": 3}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_page(case):
    body, more = CASES[case]
    row = read(body)["product"]
    assert row == row | {"name": NAME, "price": 60} | more


@pytest.mark.parametrize(
    ("name", "shown", "price"), [("Pixel 8", "$499.00", 499), ("Kettle Pro 2", "£91.50", 91.5)]
)
def test_a_number_in_a_name_is_no_price(name, shown, price):
    assert read(f'<p class="price">{shown}</p>{BUY}', name)["product"]["price"] == price


def test_the_offer_that_the_url_names_has_its_own_stock():
    offers = offered(
        {"price": 5, "availability": STOCKED},
        {"price": 60, "availability": SOLD, "url": "/kettle?variant=44102"},
    )
    row = read(offers, url="https://shop.example/kettle?variant=44102&utm=x")["product"]
    assert (row["price"], row["availability"]) == (60, "OutOfStock")


def shopify(*variants):
    return {
        "title": NAME,
        "price": 500,
        "variants": [{"option1": str(each["price"])} | each for each in variants],
    }


@pytest.mark.parametrize(
    ("shown", "reply", "expected"),
    [
        ("", {"price": {"centAmount": 5000, "currencyCode": "JPY"}}, {"price": 5000}),
        ("", {"price": {"centAmount": 12500, "currencyCode": "KWD"}}, {"price": 12.5}),
        ("$45.00", shopify({"price": 500}, {"price": 4500}), {"price": 45}),
        ("", {"price": 9, "is_in_stock": True, "is_on_backorder": True}, {"availability": "BackOrder"}),
        (
            "",
            {"price": 9, "inventory_quantity": 0, "inventory_management": None},
            {"availability": "InStock"},
        ),
    ],
)
def test_a_reply(shown, reply, expected):
    row = read(f'<p class="price">{shown}</p>{BUY}', product=reply)["product"]
    assert row == row | expected


def test_an_app_with_one_title_takes_its_product_from_the_reply():
    sizes = [{"name": f"{NAME} {e}", "options": [{"name": e}], "sku": f"K-{e}", "price": 60} for e in "SL"]
    pictures = [{"name": "a.jpg", "preview": "/assets/a.jpg"}]
    item = {"id": "1", "name": NAME, "countInStock": 0, "assets": pictures, "variants": sizes}
    data = {"detail": [{"data": {"product": item}}], "menu": [{"data": {"collection": {"name": "Kitchen"}}}]}
    found = goods_of(Page("https://s.example/p/x", data, "<title>Store</title>"), Reader(), whole=True)
    assert [found["product"][key] for key in ("name", "price", "availability", "images")] == [
        NAME,
        60,
        "OutOfStock",
        ["https://s.example/assets/a.jpg"],
    ]
    assert [(each["sku"], each["options"]) for each in found["variants"]] == [
        (f"K-{size}", {"name": f"{NAME} {size}"}) for size in "SL"
    ]


def test_a_menu_without_a_label_and_a_hidden_menu_of_one():
    notes = "<div><span>Rating:</span><i>none</i><span>Delivery:</span><i>tomorrow</i></div>"
    options = '<option data-sku="K-S" data-stock="4">S<option data-sku="K-L" data-stock="0">L'
    found = read(f'{PRICE}{notes}<select name="variant">{options}</select>')["variants"]
    assert [(each["options"], each["sku"], each["availability"]) for each in found] == [
        ({"name": "S"}, "K-S", "InStock"),
        ({"name": "L"}, "K-L", "OutOfStock"),
    ]
    assert not read(f'{PRICE}<select name="variant" class="hidden"><option>Standard</select>')["variants"]


@pytest.mark.parametrize("gallery", [["/b.jpg"], ["/a.jpg", "/b.jpg"]])
def test_a_cover_comes_once_before_its_gallery(gallery):
    found = read(BUY, product={"name": NAME, "price": 5, "image": "/a.jpg", "images": gallery})
    assert found["product"]["images"] == [f"https://shop.example/{each}.jpg" for each in "ab"]


def test_variants_far_apart_keep_their_prices():
    reply = {"name": NAME, "price": 5, "variants": [{"size": "S", "price": 5}, {"size": "XL", "price": 200}]}
    assert [each["price"] for each in read(BUY, product=reply)["variants"]] == [5, 200]


def test_variants_in_menus_buttons_and_state():
    def variants(body):
        return [(each["options"], each["price"]) for each in read(PRICE + body)["variants"]]

    menu = '<p><label for="v">Size</label>'
    menu += '<select id="v" name="var_1"><option value="">Pick<option>S<option>L (+£4.00)</select>'
    assert variants(menu) == [({"Size": "S"}, 60), ({"Size": "L"}, 64)]
    assert variants(OPTIONS) == [({"Size": "S"}, 60), ({"Size": "L"}, 75)]
    assert variants(OPTIONS.replace("60.00", "5.00")) == [({"Size": "S"}, None), ({"Size": "L"}, None)]
    coded = json.dumps([{"option1": size, "sku": f"K-{size}"} for size in "SL"])
    blocks = '<p id="offer-K-S">£60.00<p id="offer-K-L" style="display:none"><s>£90.00</s> £75.00</p>'
    named = menu.replace("var_1", "option1").replace(" (+£4.00)", "")
    assert variants(f"<script>var variations = {coded}</script>{blocks}{named}") == [
        ({"Size": "S"}, 60),
        ({"Size": "L"}, 75),
    ]
    radio = '<input type="radio" name="variant_id">'
    rows = (
        f"<tr><td>{radio}<td>{NAME}<td>1 l<td>£60.00<tr><td>{radio}<td>{NAME}<td>2 l<td><s>£90.00</s> £75.00"
    )
    table = f"<table><tr><th><th>Name<th>Volume<th>Price{rows}</table>"
    assert variants(table) == [({"Volume": "1 l"}, 60), ({"Volume": "2 l"}, 75)]
    cells = (f"<div><div>{radio}</div><div>{size}</div><div>£{n}.00</div></div>" for size, n in ["S6", "L7"])
    assert variants("<h3>Size</h3>" + "".join(cells).replace(".00", "0.00")) == [
        ({"Size": "S"}, 60),
        ({"Size": "L"}, 70),
    ]
    buttons = "".join(
        f'<label><input type="radio" name="group[2]">{each}</label>' for each in ("Red", "Blue")
    )
    assert variants(f"<div><b>Colour: Red</b><p>{buttons}</div>") == [
        ({"Colour": "Red"}, None),
        ({"Colour": "Blue"}, None),
    ]
    group = {
        "variantAttributes": [
            {"attributeName": "Color", "options": [{"optionText": "Red"}, {"optionText": "Tan"}]}
        ]
    }
    state = f"<script>var state = {json.dumps({'product': {'name': NAME, 'variantGroup': group}})}</script>"
    assert variants(state) == [({"Color": "Red"}, None), ({"Color": "Tan"}, None)]
    assert not variants(
        '<select name="quantity"><option>1<option>2</select><select name="sort"><option>Size</select>'
    )


@pytest.mark.parametrize(
    ("written", "amount"),
    [
        ("KWD 12.500", 12.5),
        ("12,500 TND", 12.5),
        ("KWD 1,250", 1250),
        ("€ 0.125", 0.125),
        ("1.299 €", 1299),
        ("₹1,23,456", 123456),
    ],
)
def test_amounts(written, amount):
    assert ([each.value for each in amounts(f"Pixel 8 {written}")][-1], price_of(written)) == (amount, amount)


def test_two_elements_numbers_stay_apart():
    assert [each.value for each in amounts(joined(f"Rated 4 out of 5{GAP}100,50 €"))] == [100.5]


def test_amounts_as_each_locale_writes_them():
    from babel.numbers import format_currency

    chance = random.Random(1)
    places = {
        "de_DE": "EUR",
        "fr_FR": "EUR",
        "en_GB": "GBP",
        "pl_PL": "PLN",
        "pt_BR": "BRL",
        "sv_SE": "SEK",
        "en_IN": "INR",
    }
    for locale, code in places.items():
        for _ in range(50):
            price = chance.randrange(1, 10 ** chance.randrange(2, 9)) / 100
            (found,) = amounts(" ".join(format_currency(price, code, locale=locale).split()))
            assert (found.value, currency_of(found.mark, (locale[-2:],))) == (price, code)


@pytest.mark.parametrize(
    ("state", "phrases"),
    [
        (
            "InStock",
            "In stock|Only 3 left in stock|In stock (5 available)|In stock, ships today|Sofort lieferbar|På lager",
        ),
        ("OutOfStock", "Not currently in stock|Nicht auf Lager|In stock: no|0 in stock"),
        ("BackOrder", "Available on backorder"),
        (
            None,
            "Ikke på lager|Není skladem|Back in stock soon|Ei varastossa|Nincs raktáron|"
            "Não está em stock|In stock soon",
        ),
    ],
)
def test_stock_phrases(state, phrases):
    assert {phrase: availability_of(phrase) for phrase in phrases.split("|")} == dict.fromkeys(
        phrases.split("|"), state
    )


def test_dates_in_a_pages_language_and_in_its_sites_order():
    assert date_of("Bewertet am 3. März 2025", "de") == date_of("Mar 3rd, 2025") == "2025-03-03"
    order, unclear = DateOrder(), date_of("05/10/2025")
    order.see(unclear, "en")
    assert order.settled(unclear) is None
    order.see(date_of("23/10/2025"), "en")
    assert order.settled(unclear) == "2025-10-05"


STARS = '<span><i class="fa fa-star"></i></span>' * 4 + '<span><i class="fa fa-star-o"></i></span>'
TEXT = "Size <XL> fits me well."
SHOWN = TEXT.replace("<", "&lt;")
REVIEWS = {
    "a table": f"<table><tr><td><strong>Ines Roy</strong><td>3 March 2025"
    f"<tr><td colspan=2><p>{SHOWN}</p>{STARS}</table>",
    "a byline": f'<article class="review"><h3 class="star-rating Four">Good</h3><p>{SHOWN}</p>'
    '<p><small>Reviewed by <b>Ines Roy</b> on 3 Mar 2025 | <a href="#r">Link</a></small></p></article>',
    "a signature": f'<div class="review"><i data-rating="4"></i><p>{SHOWN} — Ines Roy, 3 March 2025</p></div>',
    "a grade": {
        "comments": [{"content": TEXT, "customer_name": "Ines Roy", "grade": "4", "date_add": "2025-03-03"}]
    },
    "Yotpo": {
        "response": {
            "reviews": [
                {
                    "content": TEXT,
                    "score": 4,
                    "created_at": "2025-03-03",
                    "user": {"user_id": 7, "display_name": "Ines Roy"},
                }
            ]
        }
    },
    "Stamped": {
        "data": [{"reviewMessage": TEXT, "reviewRating": 4, "author": "Ines Roy", "reviewDate": "2025-03-03"}]
    },
}


@pytest.mark.parametrize("case", REVIEWS)
def test_a_reviews_parts_are_apart(case):
    shown = f'<div id="reviews">{REVIEWS[case]}</div>' * isinstance(REVIEWS[case], str)
    for found in (read(PRICE + shown, reviews=REVIEWS[case]), *([read(PRICE + shown)] if shown else [])):
        said = [(each["text"], each["author"], each["rating"], each["date"]) for each in found["reviews"]]
        assert said == [(TEXT, "Ines Roy", 4, "2025-03-03")]


def test_recent_comments_are_no_reviews():
    entry = '<li class="recentcomments"><span class="comment-author-link">Ines</span>'
    entry += ' on <a href="/pan#comment-{}">Red pan</a>'
    assert not read(f'{PRICE}<ul id="recentcomments">{entry.format(1)}{entry.format(2)}</ul>')["reviews"]


@pytest.mark.parametrize(
    ("choices", "prices"),
    [
        (("S", "L £5.00"), [60, 65]),
        (("S £60.00", "L £70.00"), [60, 70]),
        (("S £2.00", "L £5.00"), [None, None]),
    ],
)
def test_an_amount_in_a_menu_is_a_price_only_beside_the_products_own(choices, prices):
    menu = "".join(f"<option>{each}" for each in choices)
    found = read(f'{PRICE}<h5>Size</h5><div><select name="option[3]">{menu}</select></div>')["variants"]
    assert [(each["options"], each["price"]) for each in found] == [
        ({"Size": size}, price) for size, price in zip("SL", prices, strict=True)
    ]
