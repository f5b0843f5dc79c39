# ruff: noqa: E501 (each sample script stays on one line)
"""Scripts that other scripts load."""

import pytest

from tests.discover import pages
from tests.discover.pages import ORIGIN, made, site, skipped

LOADER = """function load(src, done) {
  var tag = document.createElement('script'); tag.src = src; tag.onload = done; document.head.appendChild(tag) }"""
FILES = {
    "/js/stock.js": "function stock(sku) { return fetch('/api/stock/' + sku).then(r => r.json()) }",
    "/js/self.js": "fetch('/api/self/' + sku)",
    "/js/module.js": "import {root} from './root.js'; export const start = id => fetch(root + '/module/' + id)",
    "/js/root.js": "export const root = '/api'",
    "/api/stock/7": {"seller": 5},
}


def calls_of(script, files=FILES):
    fetched = []

    def answer(url):
        fetched.append(url.removeprefix(ORIGIN))
        return site(files)(url)

    calls = pages.calls_of(
        f"<h1>A page</h1><button></button><script>var sku = 7; {LOADER}; {script}</script>", answer
    )
    return calls, [url for url in fetched if ".js" in url]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("load('/js/self.js')", ["/api/self/7"]),
        ("load('/js/stock.js', () => stock(sku).then(d => fetch('/api/seller/' + d.seller)))", ["/api/stock/7", "/api/seller/5"]),
        ("$.getScript('/js/stock.js', () => stock(8))", ["/api/stock/8"]),
        ("$.getScript('/js/stock.js').done(() => stock(8))", ["/api/stock/8"]),
        ("document.write('<script src=\"/js/self.js\"><\\/script>')", ["/api/self/7"]),
        ("import('/js/module.js').then(module => module.start(sku))", ["/api/module/7"]),
        ("stock = fetch('/api/stock/7').then(() => load('/js/self.js'))", ["/api/stock/7", "/api/self/7"]),
        ("load('https://code.jquery.com/jquery.min.js', () => $.get('/api/a'))", ["/api/a"]),
        ("var s = document.createElement('script'); s.addEventListener('load', () => stock(9)); s.src = '/js/stock.js'", ["/api/stock/9"]),
    ],
)  # fmt: skip
def test_a_loaded_script_is_read_before_what_waits_for_it(script, expected):
    calls, _ = calls_of(script)
    assert (made(calls), skipped(calls)) == (expected, {})


def test_a_cache_buster_is_left_off():
    calls, fetched = calls_of("load('/js/self.js?t=' + Date.now())")
    assert (made(calls), fetched) == (["/api/self/7"], ["/js/self.js"])


def test_scripts_of_trackers_clicks_and_actions_are_not_fetched():
    calls, fetched = calls_of(
        """load('https://www.googletagmanager.com/gtm.js?id=1'); load('/cart/clear.js');
        document.querySelector('button').onclick = () => load('/js/self.js')"""
    )
    assert (fetched, made(calls), skipped(calls)) == ([], [], {"/cart/clear.js": "action"})


def test_a_long_chain_of_loading_ends_with_a_note():
    calls, fetched = calls_of("load('/1.js')", {f"/{n}.js": f"load('/{n + 1}.js')" for n in range(1, 20)})
    assert (len(fetched), skipped(calls)) == (4, {"/5.js": "script_unread"})


def test_each_page_gets_its_own_script_and_a_tracker_costs_no_evaluation(evaluations):
    files = {f"/js/{kind}.js": f"fetch('/api/{kind}' + location.pathname)" for kind in "ab"}
    script = """load('/js/' + location.pathname[1] + '.js?t=' + Math.random());
        load('https://www.facebook.com/pixel.js?from=' + location.href)"""
    paths = [f"/{kind}/{number}" for number in range(20) for kind in "ab"]
    html = f"<h1>A page</h1><script>{LOADER}; {script}</script>"
    found = pages.calls_by_page({ORIGIN + path: html for path in paths}, site(files))
    assert [made(found[ORIGIN + path]) for path in paths] == [[f"/api/{path[1]}{path}"] for path in paths]
    assert len(evaluations) == 4  # For each kind, before its script came and after.


@pytest.mark.parametrize(
    "script", ["require(['jquery', 'shop/reviews'], () => {})", "seajs.use('shop/reviews')"]
)
def test_a_module_that_a_loader_finds_by_name_is_reported(script):
    (call,) = calls_of(script)[0]
    assert call.skipped == "script_limit"
    assert "shop/reviews" in call.detail
