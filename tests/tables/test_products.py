import csv
import json

import pytest

from pageset.tables.columns import FIELDS
from tests.support.commands import run
from tests.support.goods import BUY, cards, linked_data, product
from tests.support.site import Reply, call, link, page

NAME = "Blue kettle"
OFFER = {"price": "24.90", "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}


def flight(*pushes):
    return "".join(f"<script>self.__next_f.push([1,{json.dumps(text)}])</script>" for text in pushes)


PAGES = {
    "struck out": ('<del>€30.00</del> <span class="price">€24.90</span>' + BUY, {"regularPrice": 30}),
    "a shipping threshold first": ("<p>Free shipping over €50</p><p>24,90 €</p>" + BUY, {"currency": "EUR"}),
    "cents apart": ('<p class="price">£<b>24</b><sup>90</sup></p>' + BUY, {"currency": "GBP"}),
    "a saving and instalments": ("<p>Save €5.10</p><p>€2.08/month</p><b>€24.90</b>" + BUY, {}),
    "related products": (f'<b class="price">€24.90</b>{BUY}<h2>More</h2>{cards("€9", "€8", "€7")}', {}),
    "a dollar of no country": ('<p class="price">$24.90</p>' + BUY, {"currency": None}),
    "labels": (
        "<b>€24.90</b><p>Sold out</p><dl><dt>Item no.</dt><dd>K-77</dd><dt>EAN</dt><dd>4006381333931</dd></dl>",
        {"sku": "K-77", "gtin": "4006381333931", "availability": "OutOfStock", "brand": None},
    ),
    "JSON-LD": (
        linked_data(name="Red pan", url="/item/9", offers={"price": 3})
        + linked_data(
            name=NAME,
            sku="K1",
            brand={"name": "Acme"},
            image="/k.jpg",
            offers=OFFER,
            description="<p>Hot &amp; blue</p>",
        ),
        {"sku": "K1", "brand": "Acme", "availability": "InStock", "description": "Hot & blue"},
    ),
    "stale markup": (
        linked_data(name=NAME, offers={"price": 30}) + '<s>€30.00</s><b class="price">€24.90</b>',
        {"regularPrice": 30},
    ),
    "microdata": (
        '<div itemscope itemtype="https://schema.org/Product"><meta itemprop="sku" content="K2">'
        '<div itemprop="offers" itemscope><meta itemprop="price" content="24.90"></div></div>',
        {"sku": "K2"},
    ),
    "Shopify's cents": (
        f'<script>var meta = {{product: {{title: "{NAME}", price: 2490, variants: '
        f"[{{price: 2490, option1: 'S'}}]}}}}</script>{BUY}",
        {},
    ),
    "state under a hash that spells Ad": (
        f'<b>€24.90</b>{BUY}<script>var state = {{"$fWlkDvOgilcX24uUnAubJduS1D6MrtegEyrOvSveYAdI": '
        f'{{product: {{name: "{NAME}", sku: "K4", brand: "$metabrand"}}}}}}</script>',
        {"sku": "K4", "brand": None},
    ),
    "Next.js": (
        flight('1:["$","div",null,{"product":"$2"}]\n2:{"name":"Blue ke', 'ttle","sku":"K3","price":24.9}\n'),
        {"sku": "K3"},
    ),
}


@pytest.mark.parametrize("case", PAGES)
def test_a_lone_page_gives_what_a_buyer_pays(site, crawl, rows, case):
    html, more = PAGES[case]
    site["/kettle"] = page(html, title=NAME)
    crawl("/kettle", detect=False)
    (row,) = rows("products")
    assert row == row | {"url": site.url("/kettle"), "name": NAME, "price": 24.9} | more
    assert set(row["sources"]) == {name for name in FIELDS if row[name] is not None}


@pytest.mark.parametrize(
    "reply",
    [
        {"amount": 19.5, "currency": "EUR"},
        {"data": {"product": {"price": {"centAmount": 1950, "currencyCode": "EUR"}}}},
        {"price": "19,50 €", "related": [{"name": "Pan", "price": 3}]},
        '<span class="now">19,50 €</span>',
        Reply(
            '0:{"a":"$@1","b":"build"}\n1:{"price":19.5,"currency":"EUR"}\n',
            headers={"Content-Type": "text/x-component"},
        ),
    ],
)
def test_a_call_beats_the_placeholder(site, crawl, rows, reply):
    site["/item/1"], site["/api/price"] = product(NAME, "€99.00", call("/api/price")), reply
    crawl("/item/1")
    (row,) = rows("products")
    assert (row["price"], row["currency"]) == (19.5, "EUR")
    assert row["sources"]["price"].startswith("data.price")


@pytest.mark.parametrize(
    ("title", "heading"),
    [("Blue kettle | Shop", "<span>New!</span> Blue kettle"), ("Blue - kettle", "Blue <span>kettle</span>")],
)
def test_a_badge_in_the_heading_is_not_part_of_the_name(site, crawl, rows, title, heading):
    site["/kettle"] = f'<title>{title}</title><h1>{heading}</h1><b class="price">€24.90</b>{BUY}'
    crawl("/kettle")
    assert [row["name"] for row in rows("products")] == [NAME]


def drawn_by_a_script(site, count):
    """Only a script says that the price is in euros, and what the brand is."""
    for number in range(count):
        site[f"/api/price/{number}"] = {"price": 10.5 + number}
        site[f"/item/{number}"] = page(
            f'<p class="price" id="price"></p><p id="maker"></p>{BUY}<script>maker.textContent = "Brand: Acme";'
            f"fetch('/api/price/{number}').then(r => r.json())"
            ".then(found => price.textContent = found.price + '0 €')</script>",
            title=f"Kettle {chr(65 + number)}",
        )


def test_a_currency_that_only_the_browser_shows_holds_for_its_layout(site, crawl, rows, lightpanda):
    drawn_by_a_script(site, 12)
    crawl("/item/{0-11}", browser=lightpanda)
    found = rows("products")
    assert [row["currency"] for row in found] == ["EUR"] * 12
    assert {row["sources"]["currency"] for row in found} == {"layout dom p#price"}
    run("recipe", "-o", "shop.yaml")
    crawl("/item/{0-11}", recipe="shop.yaml")
    assert [row["currency"] for row in rows("products")] == ["EUR"] * 12


def test_what_only_the_browser_shows_is_no_change(site, crawl, rows, lightpanda):
    drawn_by_a_script(site, 2)
    crawl("/item/{0-1}", name="shop", render="always", browser=lightpanda)
    assert [row["brand"] for row in rows("products")] == ["Acme"] * 2
    site["/api/price/1"] = {"price": 3}
    crawl("/item/{0-1}", name="shop", render="never")
    changes = run("diff", "--table", "products", "--format", "csv").stdout.split()
    assert changes[1:] == [f"changed,{site.url('/item/1')},price,11.5,3.0"]


def test_other_pages_give_no_product(site, crawl, rows):
    others = {
        "/kettles": page(cards("€9.00", "€8.00", "€7.00"), title="Kettles"),
        "/pans": page(cards("€9.00"), title="Pans"),
        "/shipping": page("<p>Delivery costs €4.90, and is free over €50.</p>", title="Shipping"),
        "/blog/why-boil-12345678": page(
            "<p>We paid €24.90 for ours, and it was worth it.</p>", title="Why boil"
        ),
        "/item/2": Reply(product(), 404),
    }
    site.routes |= others | {"/item/1": product()}
    crawl("/item/1", *others)
    assert [row["url"] for row in rows("products")] == [site.url("/item/1")]
    assert len(rows("pages")) == 6


def test_a_product_with_two_urls_is_one_row_and_a_namesake_another(site, crawl, rows):
    home = '<link rel="canonical" href="/item/1">'
    site["/sale/kettle"] = site["/item/1"] = product(NAME, "€24.90", home, "<p>SKU: K-1</p>")
    site["/item/2"] = product(NAME, "€24.90", "<p>SKU: K-2</p>")
    crawl("/sale/kettle", "/item/1", "/item/2")
    assert [(row["url"], row["sku"]) for row in rows("products")] == [
        (site.url("/item/1"), "K-1"),
        (site.url("/item/2"), "K-2"),
    ]


def test_what_never_varies_in_a_layout_is_decoration(site, crawl, rows):
    for number in range(5):
        site[f"/item/{number}"] = page(
            '<meta name="description" content="The best shop for all your kitchen needs">',
            f'<b>€5.00</b><img class="main" src="/banner.jpg"><img class="main" src="/{number}.jpg">',
            f"<p>Colour</p><p>Blue</p><i>€2{number}.00</i>{BUY}",
            title=f"Kettle {chr(65 + number)}",
        )
    crawl("/item/{0-4}")
    assert [(row["price"], row["description"], row["images"]) for row in rows("products")] == [
        (20 + number, None, [site.url(f"/{number}.jpg")]) for number in range(5)
    ]


def test_a_recipes_field_corrects_one_column(site, crawl, rows, tmp_path):
    site["/item/1"] = product(NAME, "€24.90", "<p>SKU: K-1</p><i id=club>€21.00</i>")
    recipe = tmp_path / "shop.yaml"
    recipe.write_text("pages:\n  product:\n    match: /item/\n    fields:\n      price: {css: '#club'}\n")
    crawl("/item/1", recipe=recipe)
    (row,) = rows("products")
    assert (row["name"], row["sku"], row["price"], row["sources"]["price"]) == (
        NAME,
        "K-1",
        21,
        "data.page price",
    )


VARIANTS = {
    "JSON-LD": linked_data(
        name=NAME,
        hasVariant=[{"sku": f"K-{size}", "size": size, "offers": OFFER} for size in "SL"],
        **{"@type": "ProductGroup"},
    ),
    "a reply": call("/api/product"),
    "WooCommerce": "<form data-product_variations='{}'></form>".format(
        json.dumps(
            [
                {
                    "sku": f"K-{size}",
                    "attributes": {"attribute_pa_size": size},
                    "display_price": 24.9,
                    "is_in_stock": True,
                }
                for size in "SL"
            ]
        )
    ),
}


@pytest.mark.parametrize("case", VARIANTS)
def test_variants(site, crawl, rows, case):
    site["/item/1"] = product(NAME, "€24.90", VARIANTS[case])
    listed = [{"sku": f"K-{size}", "option1": size, "price": 2490, "available": True} for size in "SL"]
    site["/api/product"] = {"title": NAME, "options": ["size"], "variants": listed}
    crawl("/item/1")
    same = {"url": site.url("/item/1"), "price": 24.9, "currency": "EUR", "availability": "InStock"}
    assert rows("variants") == [same | {"sku": f"K-{size}", "options": {"size": size}} for size in "SL"]


def test_variants_in_a_wrapped_list_of_their_own(site, crawl, rows):
    site["/item/1"] = product(NAME, "€24.90", call("/api/variants"))
    site["/api/variants"] = {"items": [{"colour": "red"}, {"colour": "navy"}]}
    crawl("/item/1")
    assert [row["options"] for row in rows("variants")] == [{"colour": "red"}, {"colour": "navy"}]


def test_a_variant_that_must_be_chosen_has_no_price(site, crawl, rows):
    menu = '<select name="size"><option value="">Size</option><option>S</option><option disabled>L</option></select>'
    site["/item/1"] = product(NAME, "€24.90", menu)
    crawl("/item/1")
    assert [(row["options"], row["price"], row["availability"]) for row in rows("variants")] == [
        ({"size": "S"}, None, None),
        ({"size": "L"}, None, "OutOfStock"),
    ]


def test_pages_have_their_main_text_as_markdown(site, crawl, rows):
    story = "<p>Water boils sooner in a <b>narrow</b> kettle, as we found in a long series of trials.</p>" * 5
    site["/"] = (
        '<html lang="en-GB"><title>Boiling</title><meta name="description" content="On kettles">'
        f"<nav>{link('/cart')}</nav><article><h1>Boiling</h1><h2>Trials</h2>{story}</article><footer>Imprint</footer>"
    )
    crawl("/")
    (row,) = rows("pages")
    assert (row["title"], row["description"], row["language"]) == ("Boiling", "On kettles", "en-GB")
    assert "## Trials" in row["text"] and "**narrow**" in row["text"] and "Imprint" not in row["text"]


def test_one_command_gives_the_csv_and_says_how_full_it_is(site, db):
    site["/item/1"] = product("=1+1 kettle", "€24.90", link("/item/2"), "<p>SKU: K-1</p>")
    site["/item/2"] = product("Pan", "€5")
    done = run("crawl", site.url("/item/1"), "--depth", 2, "--db", db, "--table", "products", "-o", "p.csv")
    with open("p.csv") as file:
        found = list(csv.DictReader(file))
    assert [(row["name"], row["price"], row["gtin"]) for row in found] == [
        ("'=1+1 kettle", "24.9", ""),
        ("Pan", "5.0", ""),
    ]
    assert "price 100%" in done.stderr and "sku 50%" in done.stderr
    assert 'did you mean "products"' in run("export", "--db", db, "--table", "product", status=2).stderr
