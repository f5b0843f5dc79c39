# ruff: noqa: E501 (each sample script or page stays on one line)
import pytest

from pageset.discover.detector import Detector
from tests.discover.pages import PAGE_URL, calls_of, made, response, site, skipped

DEMANDWARE = "/on/demandware.store/Sites-a-Site/en_GB"


@pytest.mark.parametrize(
    ("html", "url", "header"),
    [
        ('<div data-url="/a"></div>', "/a", None),
        ('<DIV DATA-AJAX-URL="/a"><i class="spinner"></i> Loading…</DIV>', "/a", None),
        ('<base href="/v2/"><section data-reviews-src="a/b"></section>', "/v2/a/b", None),
        ('<div data-hx-get="/a" data-hx-trigger="every 5s"></div>', "/a", "HX-Request"),
        ('<p hx-vals=\'{"a": 1}\'><b hx-get="/a?z=0" hx-trigger="load"></b></p>', "/a?z=0&a=1", "HX-Request"),
        ('<turbo-frame id="f" src="/a"></turbo-frame>', "/a", "Turbo-Frame"),
        ('<div id="d" up-defer up-href="/a"></div>', "/a", "X-Up-Target"),
        ('<include-fragment src="/a" accept="text/fragment+html"></include-fragment>', "/a", "Accept"),
        ('<amp-list src="/a"></amp-list>', "/a?__amp_source_origin=https%3A%2F%2Fshop.example", "AMP-Same-Origin"),
        ('<link rel="preload" as="fetch" href="/page-data/a.json">', "/page-data/a.json", None),
        ('<link rel="alternate" type="application/json" href="/wp-json/wp/v2/p/7">', "/wp-json/wp/v2/p/7", None),
        ('<product-recommendations data-url="/r?limit=4" data-product-id="7" data-section-id="s">',
         "/r?limit=4&product_id=7&section_id=s", None),
        (f'<div data-url="{DEMANDWARE}/Product-Reviews?pid=7"></div>', f"{DEMANDWARE}/Product-Reviews?pid=7", None),
        ('<script type="text/x-magento-init">{"*": {"r": {"productReviewUrl": "/review/product/listAjax/id/7/",'
         '"removeUrl": "/x"}}}</script>', "/review/product/listAjax/id/7/", None),
        ('<table data-toggle="table" data-url="/a"><tr><th>Name</table>', "/a", None),
        ("""<table data-ajax='{"url": "/a"}'></table>""", "/a", None),
        ("""<div data-init="@get('/a')"></div>""", "/a", "Datastar-Request"),
        ('<script type="application/json" id="__NUXT_DATA__" data-src="/_payload.json"></script>', "/_payload.json", None),
        ("<body onload=\"fetch('/a')\">", "/a", None),
        ("<div id=a data-url='/a'></div><script>fetch($('#a').data('url')+'?id=7')</script>", "/a?id=7", None),
    ],
)  # fmt: skip
def test_a_marker_gives_a_call(html, url, header):
    calls = calls_of(html)
    assert (made(calls), skipped(calls)) == ([url], {})
    assert header is None or header in calls[0].headers


@pytest.mark.parametrize(
    ("html", "reason"),
    [
        ('<div hx-get="/a"></div>', "user_action"),
        ('<div hx-delete="/a" hx-trigger="load"></div>', "not_get"),
        ('<div hx-get="/a" hx-trigger="load" hx-vals="js:{a: f()}"></div>', "unresolved"),
        ('<div hx-get="/logout" hx-trigger="load"></div>', "action"),
        ('<turbo-frame src="/a" disabled></turbo-frame>', "user_action"),
        ('<div up-defer="manual" up-href="/a"></div>', "user_action"),
        ('<link rel="prefetch" as="fetch" href="/a">', "user_action"),
        (f'<div data-url="{DEMANDWARE}/Cart-AddProduct"></div>', "action"),
        (f'<div data-url="{DEMANDWARE}/Page-SetLocale"></div>', "action"),
        (f'<div data-url="{DEMANDWARE}/ConsentTracking-SetSession"></div>', "action"),
        ('<div class="add-to-cart" data-url="/a"></div>', "action"),
        ('<table data-url="/a" data-method="post"></table>', "not_get"),
        ('<a href="/a" data-method="delete">x</a>', "not_get"),
        ('<a href="/a" data-remote="true">x</a>', "action"),
        ("""<a href="#" data-post='{"action": "/a"}'>x</a>""", "not_get"),
        ('<div wire:init="load"></div>', "not_get"),
    ],
)
def test_a_marker_that_is_no_read_at_load_is_reported(html, reason):
    assert [call.skipped for call in calls_of(html)] == [reason]


@pytest.mark.parametrize(
    "html",
    [
        '<button data-url="/a"></button>',
        '<a href="/b"><span data-url="/a"></span></a>',
        '<div data-url="/a">Deutsch</div>',
        '<div data-contextpathurl="/product"></div>',
        '<div data-api="/api/v2"></div><div data-url="/search?q="></div>',
        '<div data-url="/de/item/7.html"></div>',
        '<div class="share" data-url="/a"></div>',
        f'<div data-href="{PAGE_URL}"></div>',
        '<div data-src="/a.jpg"></div><img data-src="/a">',
        '<div data-url="/a/{{id}}"></div><div data-url="/a/${id}"></div>',
        '<div data-url="true"></div><div data-url="javascript:go()"></div><div data-url="http://[oops"></div>',
        '<template><div data-url="/a"></div></template><!-- <div data-url="/a"></div> -->',
    ],
)
def test_what_is_no_interface_is_left_alone(html):
    assert calls_of(html) == []


def test_fragments_are_analysed_in_turn_and_resolve_against_the_page():
    files = {"/parts/a": '<div data-url="b/c"></div>', "/item/b/c": {"html": '<div data-url="/d"></div>'}}
    assert made(calls_of('<div data-url="/parts/a"></div>', site(files))) == ["/parts/a", "/item/b/c", "/d"]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<nav><a href="/">Home</a></nav><div id="root"></div><script src="/app.js"></script>', True),
        (
            '<body><noscript>Enable JavaScript to use this shop, please and thanks</noscript><script src="/app.js"></script>',
            True,
        ),
        ('<div id="root"></div><script>fetch("/api/item")</script>', False),
        ('<div id="root"><h1>Kettle</h1></div><script src="/app.js"></script>', False),
        ("<p>Short</p>", False),
    ],
)
def test_an_app_shell_is_recognised(html, expected):
    detector, page = Detector(5), response(PAGE_URL, html)
    assert detector.app_shell(page, detector.calls(page, {})) is expected
