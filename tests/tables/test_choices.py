"""The call that a page makes when one of a product's options is chosen."""

from itertools import product as combinations
from urllib.parse import parse_qs

import pytest
from selectolax.lexbor import LexborHTMLParser

from pageset.discover.choice_calls import call_of, values_of
from pageset.discover.menus import menus_in
from pageset.heuristics.gate import judge
from pageset.model.traffic import Sent
from tests.layouts.shop import Shop, document
from tests.support.commands import exported, run
from tests.support.goods import BUY, linked_data
from tests.support.site import Reply, page

SIZES, COLOURS = {"11": "S", "12": "L"}, {"21": "Red", "22": "Blue"}


def form(number, colours=COLOURS):
    sizes = "".join(f'<option value="{value}">{text}' for value, text in SIZES.items())
    radios = "".join(
        f'<label><input type="radio" name="option[8]" value="{value}">{text}</label>'
        for value, text in colours.items()
    )
    return (
        f'<form><input type="hidden" name="id" value="{number}"><p>Size <select name="option[7]">{sizes}</select></p>'
        + f"<p>Colour {radios}</p>" * bool(colours)
        + f"{BUY}</form>"
    )


def test_each_combination_is_asked_for_and_no_write_is(site, crawl, rows, lightpanda):
    script = """<script>document.querySelector('form').addEventListener('change', (event) => {
        const body = new URLSearchParams(new FormData(event.target.form)).toString();
        for (const path of ['/product/refresh', '/cart/add']) fetch(path, {method: 'POST', body});
    })</script>"""
    writes = []

    def refresh(request):
        asked = {name: values[0] for name, values in parse_qs(request.body.decode()).items()}
        size, colour = asked["option[7]"], asked["option[8]"]
        found = {
            "sku": f"K{asked['id']}-{size}-{colour}",
            "price": int(asked["id"]) + int(size),
            "inStock": size == "11",
        }
        return Reply("", 404) if (size, colour) == ("12", "22") else found

    site["/product/refresh"], site["/cart/add"] = refresh, writes.append
    for number in range(30, 38):
        site[f"/item/{number}"] = page(
            '<p class="price">£9.00</p>', form(number), script, title=f"Kettle {number}"
        )
    crawl("/item/{30-37}", browser=lightpanda)
    wanted = [
        (
            f"K{n}-{size}-{colour}",
            {"Size": SIZES[size], "Colour": COLOURS[colour]},
            n + int(size),
            size == "11",
        )
        for n in range(30, 38)
        for size, colour in list(combinations(SIZES, COLOURS))[:3]
    ]
    for _ in range(2):
        assert [
            (r["sku"], r["options"], r["price"], r["availability"] == "InStock") for r in rows("variants")
        ] == wanted
        assert {(row["price"], row["status"]) for row in rows("products")} == {(9, "complete")}
        crawl.again("reparse")
    assert not writes and not all(each["rendered"] for each in rows())


def test_a_table_of_radio_buttons_and_a_list_each_have_their_own_call(site, crawl, rows, lightpanda):
    script = """<script>document.querySelector('form').addEventListener('change', ({target}) =>
        fetch(`/price/by-${target.type.slice(0, 5)}?variant=${target.value}`))</script>"""
    site["/price/by-radio"] = lambda request: {"price": 9, "inStock": request.query["variant"] == "11"}
    site["/price/by-selec"] = lambda request: {"price": 9, "inStock": request.query["variant"] == "12"}
    table = "".join(
        f"<tr><td><input type=radio name=variant value={n}><td>{e}<td>£9.00" for n, e in SIZES.items()
    )
    options = "".join(f"<option value={n}>{size}" for n, size in SIZES.items())
    menus = (
        f"<table><tr><th><th>Size<th>Price{table}</table>",
        f"Size <select name=variant>{options}</select>",
    )
    for n in range(30, 38):
        site[f"/item/{n}"] = document(
            f"Kettle {n}", f'<p class="price">£9.00<form>{menus[n % 2]}{BUY}</form>{script}'
        )
    crawl("/item/{30-37}", browser=lightpanda)
    stocked = [row["options"] for row in rows("variants") if row["availability"] == "InStock"]
    assert stocked == [{"Size": "S"}, {"Size": "L"}] * 4


@pytest.mark.parametrize(("table", "status"), [("reviews", 0), ("variants", 3)])
def test_a_refused_call_for_options_leaves_only_the_variants_short(site, lightpanda, table, status):
    script = """<script>document.querySelector('form').addEventListener('change', (event) =>
        fetch('/dispatch', {method: 'POST', body: new URLSearchParams(new FormData(event.target.form))}))</script>"""
    review = linked_data(review={"reviewBody": "Boils fast.", "author": "Ines"})
    shop = Shop(site, 4)
    shop.item = lambda n: document(f"Thing {n}", f'<p class="price">£9.00</p>{form(n)}{review}{script}')
    run("crawl", site.url("/"), "--table", table, "-o", "out.csv", "--browser", lightpanda, status=status)
    assert exported("--status", "partial") and not site.hits("/dispatch")


def asked(url, body, colours):
    """What the product 40 asks for with its first choices, given what the product 39 did with its last."""

    def chosen(number, index):
        menus = list(menus_in(LexborHTMLParser(form(number, colours)).body))
        return values_of(f"http://s/p/kettle-{number}", menus[0].control), [
            (m, m.choices[index]) for m in menus
        ]

    call = call_of(Sent("call", "POST", f"http://s{url}", {}, body), *chosen(39, -1))
    sent = call and call.is_general and call.sent(*chosen(40, 0))
    return sent and (sent.url.removeprefix("http://s"), sent.body)


@pytest.mark.parametrize(
    ("sample", "colours", "other"),
    [
        (
            ("/x?id=39&option[7]=12&option[8]=22", "q=1"),
            COLOURS,
            ("/x?id=40&option%5B7%5D=11&option%5B8%5D=21", "q=1"),
        ),
        (("/p/kettle-39?ajax=1&size=L", ""), {}, ("/p/kettle-40?ajax=1&size=S", "")),
        (("/api/39/sizes/12", ""), {}, ("/api/40/sizes/11", "")),
        (("/x", '{"product": "39", "variant": "12"}'), {}, ("/x", '{"product": "40", "variant": "11"}')),
        # An id that the page does not hold would be the sample's, and one menu of two says too little.
        (("/x?item=9039&size=L", ""), {}, False),
        (("/x?id=39&option[7]=12", ""), COLOURS, None),
    ],
)
def test_a_call_holds_for_other_products(sample, colours, other):
    assert asked(*sample, colours) == other


@pytest.mark.parametrize(
    ("path", "goes"),
    [("/index.php?controller=product", True), ("/api/reserve", False), ("/product/7/add-to-cart", False)],
)
def test_a_post_after_a_choice_goes_only_to_the_products_own_route(path, goes):
    verdict = judge(
        Sent("call", "POST", f"http://s{path}", {}, "size=2"), "http://s/p/7", "choice", signed_in=True
    )
    assert verdict.goes == goes and (verdict.as_guest or not goes)
