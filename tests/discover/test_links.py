import itertools

import pytest

from pageset.discover.detector import Detector
from pageset.discover.names import name_candidates
from pageset.heuristics.shapes import url_shape
from tests.discover.pages import ORIGIN, PAGE_URL, response


def links_of(body, path=None, page=PAGE_URL):
    source = response(ORIGIN + path, body, response(page, "<p>")) if path else response(page, body)
    return {
        link.url.removeprefix(ORIGIN): link.similar
        for link in Detector(5).links(source, {url_shape(page)})
        if not link.refusal
    }


def test_anchors_are_resolved_and_marked_as_similar():
    html = "".join(
        f'<a href="{h}">x</a>' for h in ("8.html#top", "http://[oops", "/c/garden-cart-sale", "#x")
    )
    assert links_of(html) == {"/item/8.html": True, "/c/garden-cart-sale": False}


def test_a_page_about_an_api_is_a_page():
    pages = ["/docs/v2/api/client", "/api/client.html", "/#/api/client"]
    html = "".join(f'<a href="{href}">x</a>' for href in [*pages, "/api/client", "/docs/api/all.json"])
    assert list(links_of(html)) == pages


@pytest.mark.parametrize(
    "paths", [["/item/7.html"], ["/de/p/7"], ["/7.html"], ["/#!item/7"], ["/item/7.html", "/Blog/first-post"]]
)
def test_asking_for_similar_links_alone_loses_none(paths):
    starts = (
        "",
        "/",
        "../",
        " /",
        ORIGIN + "/",
        ORIGIN.upper() + "/",
        "//" + ORIGIN.partition("//")[2] + "/",
    )
    ends = (
        "item/{}.html",
        "%69tem/{}.html",
        "{}.html",
        "de/p/{}",
        "de/x/p/{}",
        "#!item/{}",
        "Blog/a-{}",
        "c/{}",
    )
    hrefs = [start + end.format(n) for n, (start, end) in enumerate(itertools.product(starts, ends), 10)]
    page = response(ORIGIN + paths[0], "".join(f'<a href="{href}">x</a>' for href in hrefs))
    shapes = {url_shape(ORIGIN + path) for path in paths}
    similar = [link.url for link in Detector(5).links(page, shapes) if link.similar]
    assert len(similar) >= 4
    assert [link.url for link in Detector(5).links(page, shapes, only_similar=True)] == similar


def test_a_relative_link_is_resolved_for_each_page():
    detector = Detector(5)
    for folder in "ab":
        page = response(f"{ORIGIN}/{folder}/", '<a href="x">x</a>')
        assert [link.url for link in detector.links(page, ())] == [f"{ORIGIN}/{folder}/x"]


@pytest.mark.parametrize(
    "anchor",
    [
        *(
            f'<a href="{href}">x</a>'
            for href in (
                "/cart/add?sku=7",
                "/item/8.html?add-to-cart=8",
                "/item/8.html?action=add_product",
                "/item/8.html?_wpnonce=abc",
                "/item/8.html?currency=EUR",
                "/account/logout",
                "/users/sign_out",
                "/index.php?route=account/wishlist",
                "/reviews/5/vote",
                "/myb/List?SubmitAction.AddToListVI=x",
                "/addtobasket.php?id=1",
                "/on/demandware.store/Sites-a/en/Login-Logout",
                "/manual.pdf",
                "/api/item/8",
                "/item/{{id}}.html",
                "mailto:a@shop.example",
            )
        ),
        '<a href="/item/8.html" data-method="delete">x</a>',
        '<a href="/s/9f">Log out</a>',
    ],
)
def test_what_may_change_something_or_is_no_page_is_not_a_link(anchor):
    assert links_of(anchor) == {}


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/api/x", {"a": [{"url": "/item/8.html", "image": "/i/8", "more": "/api/y"}]}, ["/item/8.html"]),
        ("/api/x?sku=7", {"data": [{"sku": 7}, {"sku": 8, "sellerId": 5012}]}, ["/item/8.html"]),
        ("/api/x", {"rows": [{"productId": "8"}]}, ["/item/8.html"]),
        ("/api/related/7", {"items": [{"id": 8, "brand": {"id": 3}}]}, ["/item/8.html"]),
        ("/api/x", {"relatedIds": [8, 9], "sizes": [40]}, ["/item/8.html", "/item/9.html"]),
        ("/api/x", {"html": '<a href="9.html">x</a>'}, ["/item/9.html"]),
        ("/api/products/7/reviews", {"items": [{"id": 8, "userId": 9}]}, []),
        ("/api/seller/5012", {"id": 5012}, []),
        ("/r?page=1", {"next": "/r?page=2"}, []),
        ("/r?page=1", '<a href="/r?page=2">2</a>', []),
    ],
)
def test_links_in_replies(path, body, expected):
    assert list(links_of(body, path)) == expected


def test_bare_ids_follow_the_form_of_the_pages_url():
    assert list(links_of({"related": [{"id": 8}]}, "/x", f"{ORIGIN}/view.php?id=7")) == ["/view.php?id=8"]
    assert list(links_of([{"handle": "cup"}], "/related", f"{ORIGIN}/products/blue-kettle")) == [
        "/products/cup"
    ]
    assert list(links_of({"rows": [{"bookId": 8, "sku": 9}]}, "/x", f"{ORIGIN}/book/7/")) == ["/book/8/"]
    assert links_of({"related": [{"id": 123457}]}, "/x", f"{ORIGIN}/blue-kettle-123456.html") == {}


SHAPES = [
    ["/item/7.html", "/item/1234.html?from=list"],
    ["/products/kettle", "/products/iphone-15-pro", "/collections/sale/products/cup?variant=3"],
    ["/Blue-Kettle/dp/B07FW264WL/ref=x", "/dp/B01HQRIQUA"],
    ["/kitchen/blue-kettle-123456.html", "/garden/tools/red-spade-654321.html?cgid=tools"],
    ["/blue-kettle-p-12.html", "/spade-p-345.html"],
    [
        "/index.php?route=product/product&product_id=4",
        "/index.php?path=2&route=product/product&product_id=51",
    ],
    ["/index.php?route=product/category&path=2"],
    ["/product.php?id=5", "/product.php?id=77&ref=a"],
    ["/100012043978.html", "/5.html"],
    ["/book/dune", "/book/war-and-peace"],
    ["/#/show/5", "/#/show/6"],
    ["/c/kitchen?page=2", "/c/garden"],
    ["/nest-mini/chalk/p4781720", "/moisturiser/p3182808"],
    ["/boats/motor/calypso", "/hifi-audio/tv/remote-control"],
    ["/help/delivery"],
    ["/about"],
]
INTERFACES = {
    "seller": ["/api/seller/5012", "/api/seller/77", "/api/seller/ab12cd"],
    "reviews": [
        "/api/products/blue-kettle/reviews?page=1",
        "/api/products/cup/reviews?cursor=abc&sort=price",
    ],
    "price": ["/ajax.php?action=price&id=7&callback=a1", "/ajax.php?id=8&action=price"],
    "stock": ["/ajax.php?action=stock&id=7"],
    "offers": ["/api/v1/offers/7.json"],
    "seller_info": ["/seller/getInfo?id=1"],
    "description": ["/fragments/description-7.html", "/fragments/description-88.html"],
}


def test_pages_of_one_kind_share_a_shape_and_other_kinds_do_not():
    shapes = [{url_shape(ORIGIN + path) for path in group} for group in SHAPES]
    assert [found for found in shapes if len(found) > 1] == []
    assert len(set.union(*shapes)) == len(SHAPES)
    assert url_shape(PAGE_URL) == "shop.example/item/{id}.html"


@pytest.mark.parametrize("name", INTERFACES)
def test_an_interface_has_the_same_names_on_every_page(name):
    first, *others = (name_candidates(ORIGIN + path) for path in INTERFACES[name])
    assert first[0] == name
    assert all(names == first for names in others)


def test_different_interfaces_differ_in_their_last_name():
    paths = [group[0] for group in INTERFACES.values()] + [
        "/api/v2/offers/7.json",
        "/api/seller",
        "/api/page",
        "/7",
    ]
    for one, other in itertools.combinations(
        [ORIGIN + p for p in paths] + ["https://b.example/api/seller/1"], 2
    ):
        assert name_candidates(one)[-1] != name_candidates(other)[-1]
        assert "page" not in name_candidates(one)


def test_the_pages_own_slug_is_an_id():
    kettle, cup = (
        name_candidates(f"{ORIGIN}/api/price/{slug}", f"{ORIGIN}/p/{slug}") for slug in ("kettle", "tea-cup")
    )
    assert kettle == cup
    assert kettle[0] == "price"


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("companies", []),
        ("relatedCompanies", []),
        ("staff", []),
        ("similarJobs", ["/job/901"]),
        ("results", ["/job/901"]),
    ],
)
def test_a_list_of_another_noun_gives_no_links(name, links):
    assert list(links_of({name: [{"id": 901}]}, "/api/job/1", ORIGIN + "/job/2")) == links
