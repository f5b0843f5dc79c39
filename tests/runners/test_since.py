import hashlib
import threading
from pathlib import Path

import pytest

import pageset
from tests.support.commands import comparable, exported, run, start
from tests.support.programs import wait_until
from tests.support.site import Reply, call, page, redirect, script

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def shop(site):
    """The bodies by path. It answers conditional requests, and notes what it sent whole."""
    bodies = {
        "/item/1": page(call("/price/1"), '<script src="/app.js"></script>'),
        "/app.js": "fetch('/stock/1')",
        "/price/1": {"amount": 10},
        "/stock/1": {"left": 3},
    }

    def answer(request):
        if request.path not in bodies:
            return Reply("", 404)
        tag = f'"{hashlib.sha1(str(bodies[request.path]).encode()).hexdigest()}"'
        if request.headers["If-None-Match"] == tag:
            return Reply("", 304, {"ETag": tag})
        site.whole.append(request.path)
        return Reply(bodies[request.path], headers={"ETag": tag})

    site.otherwise, site.whole = answer, []
    return bodies


def test_one_line_serves_every_night_and_the_new_crawl_is_whole(site, shop, db):
    site["/old"] = redirect("/item/1")
    nightly = ("crawl", site.url("/old"), "--since", "nightly", "--db", db)
    assert "No earlier crawl is named 'nightly'" in run(*nightly).stderr
    first, site.whole, shop["/price/1"] = pageset.open_crawl("nightly", db=db), [], {"amount": 9}
    run(*nightly)
    assert site.whole == ["/price/1"]
    before = exported("--db", db)
    assert (before[0]["data"]["price"], before[0]["data"]["stock"]) == ([{"amount": 9}], [{"left": 3}])
    run("delete", first.id, "--db", db)
    run("reparse", "--db", db)
    assert comparable(exported("--db", db)) == comparable(before)


def test_a_page_is_fetched_whole_if_its_304_lacks_the_cookie_that_it_came_with(site, crawl):
    date = {"Last-Modified": "Mon, 05 Jan 2026 10:00:00 GMT"}
    site["/"] = lambda request: (
        Reply("", 304)
        if request.headers["If-Modified-Since"]
        else Reply(page(call("/price")), headers=date | {"Set-Cookie": "visit=1"})
    )
    site["/price"] = lambda request: {"cookie": request.headers["Cookie"]}
    crawl("/")
    assert crawl("/", since=crawl.last.id)["/"].data["price"] == [{"cookie": "visit=1"}]
    assert [bool(each.headers["If-Modified-Since"]) for each in site.hits("/")] == [False, True, False]


def test_an_id_that_no_crawl_has_is_an_error(site):
    with pytest.raises(pageset.PagesetError, match="no crawl has the id"):
        pageset.crawl(site.url(), since="0123456789ab")


def test_a_layouts_rules_are_reused_after_one_check(site, crawl, lightpanda):
    for number in range(101, 117):
        site[f"/item/{number}"] = page(script("fetch(location.pathname.replace('item', 'api/price'))"))
        site[f"/api/price/{number}"] = {"price": number}
    first = crawl("/item/{101-116}", browser=lightpanda)
    second = crawl("/item/{101-116}", browser=lightpanda, since=crawl.last.id)
    assert [each.data["price"] for each in second.values()] == [[{"price": n}] for n in range(101, 117)]
    before, after = (sum(each.rendered for each in found.values()) for found in (first, second))
    assert before > after == 1


def test_a_night_that_is_killed_is_resumed_with_its_sitemap_validators_and_files(site, shop):
    shop["/sitemap.xml"] = "\n".join(site.url(f"/item/{number}") for number in range(6))
    for number in range(6):
        shop[f"/item/{number}"] = page(f'<img src="/{number}.png">', call("/price/1"))
        site[f"/{number}.png"] = PNG + bytes([number])
    Path("shop.yaml").write_text("sitemap: true\nsince: shop\npages: {item: {match: /item/}}")
    nightly = ("crawl", site.url("/item/0"), "--recipe", "shop.yaml", "--files", "saved")
    run(*nightly)
    before, site.whole, gate = exported(), [], threading.Event()
    site["/5.png"] = lambda _: gate.wait(60) and PNG + b"\5"
    with start(*nightly) as process:
        wait_until(lambda: len(site.hits("/5.png")) == 2)
        process.kill()
    gate.set()
    run("resume")
    assert pageset.open_crawl().id != before[0]["crawlId"]
    assert comparable(exported()) == comparable(before)
    assert not [path for path in site.whole if path.startswith("/item")]
    assert [each.suffix for each in Path("saved").iterdir()] == [".png"] * 6


def test_a_304_counts_only_for_the_same_version_and_visitor(site, crawl):
    def answer(headers, later=None):
        def reply(request):
            body = {"store": request.headers["Cookie"]}
            is_asked = request.headers["If-None-Match"]
            return Reply("", 304, headers | (later or {})) if is_asked else Reply(body, headers=headers)

        return reply

    names = ("varied", "other", "unstored", "same")
    site["/"] = page(*(call(f"/api/{name}") for name in names))
    site["/api/varied"] = answer({"ETag": '"1"', "Vary": "Cookie"})
    site["/api/other"] = answer({"ETag": '"1"'}, {"ETag": '"2"'})
    site["/api/unstored"] = answer({"ETag": '"1"', "Cache-Control": "no-store"})
    site["/api/same"] = answer({"ETag": '"1-gzip"', "Vary": "Accept-Encoding"}, {"ETag": '"1"'})
    crawl("/", since="nightly", headers={"Cookie": "store=de"})
    data = crawl("/", since="nightly", headers={"Cookie": "store=ch"})["/"].data
    assert [data[name][0]["store"][-2:] for name in names] == ["ch", "ch", "ch", "de"]
    site.requests.clear()
    crawl("/", since="nightly", headers={"Cookie": "store=ch"})
    assert len(site.hits("/api/varied")) == 1


def test_a_file_that_has_not_changed_is_not_fetched_again(site, shop, crawl):
    shop["/item/1"], shop["/a.png"] = page('<main><img src="/a.png" width="600"></main>'), PNG + b"a"
    first = crawl("/item/1", since="nightly", files="files")["/item/1"].files
    site.whole.clear()
    assert crawl("/item/1", since="nightly", files="files")["/item/1"].files == first != []
    assert site.whole == []
    Path(first[0]["path"]).unlink()
    crawl("/item/1", since="nightly", files="files")
    assert Path(first[0]["path"]).exists()
