"""Which calls are one interface, which links one page, and which requests the same."""

import time
import uuid

import pytest

from pageset import Call, Handler
from pageset.discover.names import name_candidates
from tests.support.site import Reply, call, link, page, redirect


def interfaces(sets):
    return {name for each in sets.values() for name in each.data} - {"page"}


def test_a_slug_or_a_host_makes_no_new_interface(site, make_site, crawl):
    other = make_site()
    for each in (site, other):
        each.otherwise = {"n": 1}
        for number, slug in enumerate(("kettle", "pan", "tea-pot")):
            each[f"/item/{number}"] = page(call(f"/wapi/{slug}/stock"), call("/api/price"))
    sets = crawl("/item/{0-2}", other.url("/item/0"), render="never")
    assert interfaces(sets) == {"stock", "price"}


def test_what_one_page_tells_apart_stays_apart(site, crawl):
    site.otherwise = {"n": 1}
    paths = ["/v2/价格", "/v2/库存", "/api/retail/price", "/api/trade/price"]
    site["/p/1"] = Reply(page(*map(call, paths)), headers={"Content-Type": "text/html; charset=utf-8"})
    assert interfaces(crawl("/p/1", render="never")) == {"价格", "库存", "price", "trade_price"}


def test_sessions_and_campaigns_make_no_new_page(site, crawl):
    def product(asked):
        visit = uuid.uuid4().hex
        tails = (f";jsessionid={visit}", f"?utm_source={visit}&gclid=1", f"?sid={visit}")
        return page(
            *(link(f"/p/{number}{tail}") for number in (1, 2, 3) for tail in tails), link("/p/3?sid=7")
        )

    site.otherwise, site["/p/2"] = product, lambda asked: redirect(f"/p/2;jsessionid={uuid.uuid4().hex}")
    sets = crawl("/p/1?utm_medium=mail", depth=3, robots=False, render="never")
    assert sorted(sets) == ["/p/1?utm_medium=mail", "/p/2", "/p/3", "/p/3?sid=7"]


def test_preloaded_scripts_are_no_data(site, crawl):
    polyfill = """<link rel="modulepreload" href="/assets/a.js"><script>
    for (const link of document.querySelectorAll('link[rel="modulepreload"]')) fetch(link.href);
    fetch("/assets/late.js"); fetch("/products/pan.js")</script>"""
    script = {"Content-Type": "text/javascript"}
    site["/assets/a.js"] = site["/assets/late.js"] = Reply("export const a = () => 1", headers=script)
    site["/p/1"], site["/products/pan.js"] = page(polyfill), Reply('{"price": 3}', headers=script)
    found = crawl("/p/1", render="never")["/p/1"]
    assert [value for name, value in found.data.items() if name != "page"] == [[{"price": 3}]]
    assert not site.hits("/assets/a.js")


@pytest.mark.parametrize("part", ["headers", "params", "json"])
def test_a_call_that_holds_the_time_is_found_again(site, crawl, part):
    class Price(Handler):
        name, many = "price", True

        def discover(self, response):
            for region in ("eu", "us"):
                timed = {part: {"X-Timestamp": str(int(time.time() * 1000))}}
                yield Call(f"/api/price?in={region}", method="POST", **timed)

        def handle(self, reply):
            return [reply.json()]

    site["/p/1"], site["/api/price"] = page(), lambda asked: {"in": asked.query["in"]}
    crawl("/p/1", handlers=[Price], render="never")
    assert crawl.again("reparse", handlers=[Price])["/p/1"].data["price"] == [{"in": "eu"}, {"in": "us"}]


@pytest.mark.parametrize(
    ("headers", "times"),
    [
        ({}, 1),
        ({"Cache-Control": "max-age=600"}, 1),
        ({"Cache-Control": "max-age=600", "Age": "600"}, 3),
        ({"Cache-Control": "no-store"}, 3),
        ({"Set-Cookie": "token=1"}, 3),
    ],
)
def test_a_reply_that_another_names_is_shared_unless_http_forbids(site, crawl, headers, times):
    site["/p"] = page("<script>fetch('/api/offer').then(r => r.json()).then(d => fetch(d.by))</script>")
    site["/api/offer"] = {"by": "/api/seller"}
    site["/api/seller"] = Reply({"name": "Ann"}, headers=headers)
    crawl("/p?id={1-3}", render="never")
    assert len(site.hits("/api/seller")) == times


def test_htmx_requests_are_as_htmx_sends_them(site, crawl):
    site.otherwise = "<p>ok</p>"
    site["/p/1"] = page(
        """<input class=f name=size value=s><input class=f name=size value=m><input class=f name=key value=k>
        <main hx-target="#out" hx-include=".f" hx-vals='{"by": {"a": 1}, "ids": [1, 2]}'>
          <div id=one hx-get="/a" hx-trigger=load hx-params="not key"></div>
        </main><p id=out></p>
        <main hx-target="#out" hx-include=".f" hx-disinherit="*"><div id=two hx-get="/b" hx-trigger=load></div></main>
        <main hx-disable><div hx-get="/never" hx-trigger=load></div></main>"""
    )
    site["/b"], site["/p/2"] = Reply("", headers={"HX-Redirect": "/p/2"}), page()
    assert list(crawl("/p/1", depth=2, robots=False, render="never")) == ["/p/1", "/p/2"]
    (one,), (two,) = site.hits("/a"), site.hits("/b")
    assert one.target == "/a?size=s&size=m&by=%7B%22a%22%3A1%7D&ids=1&ids=2"
    assert (one.headers["HX-Trigger"], one.headers["HX-Target"]) == ("one", "out")
    assert (two.target, two.headers["HX-Target"]) == ("/b", "two")
    assert not site.hits("/never")


def test_calls_below_pages_in_different_lists_are_one_interface():
    pages = ("https://h.example/list/dev/thread/A7KQ2/", "https://h.example/list/users/thread/ZP4M9/")
    dev, users = (name_candidates(f"{page}replies", page) for page in pages)
    assert dev == users and dev[0] == "replies"
    assert name_candidates(f"{pages[0]}votes", pages[0])[-1] != dev[-1]


def test_the_routes_of_one_script_are_interfaces_of_their_own():
    urls = [f"https://shop.example/?s=goods/{route}&theme=dark" for route in ("comments", "qrcode")]
    assert [name_candidates(url)[0] for url in urls] == ["goods_comments", "goods_qrcode"]
