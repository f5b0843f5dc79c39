import json
import logging
from pathlib import Path

import pytest

import pageset
from examples.running import running
from tests.support.commands import exported, run
from tests.support.site import Reply, call, link, page


def told(crawl):
    return [(each["code"], each["subject"], each["sets"]) for each in crawl.last.warnings]


def three_pages(site, *parts):
    for number in (1, 2, 3):
        site[f"/p/{number}"] = page(*(part.replace("#", str(number)) for part in parts))
    return "/p/{1-3}"


def recipe(text):
    Path("recipe.yaml").write_text(text)
    return "recipe.yaml"


@pytest.mark.parametrize(
    "failure",
    [Reply("no", 404), {"success": False}, {"code": 500, "msg": "busy", "data": None}, {"status": "error"}],
)
def test_an_interface_that_fails_everywhere_draws_a_warning_and_is_retried(site, crawl, failure):
    site["/api/price"], site["/api/stock"] = failure, {"ok": True, "error": None}
    sets = crawl(three_pages(site, call("/api/price?id=#"), call("/api/stock?id=#")), render="never")
    assert {each.status for each in sets.values()} == {"complete"}
    assert told(crawl) == [("interface_failed", "price", 3)]

    site["/api/price"] = {"amount": 3}
    site.requests.clear()
    assert [each.data["price"] for each in crawl.again("retry").values()] == [[{"amount": 3}]] * 3
    assert sorted(site.targets()) == [f"/api/price?id={number}" for number in (1, 2, 3)]
    assert told(crawl) == []


def test_an_interface_that_answers_somewhere_draws_none(site, crawl):
    site["/api/coupon"], site["/api/coupon?id=2"] = {"success": False}, {"success": True, "off": 5}
    crawl(three_pages(site, call("/api/coupon?id=#")))
    assert told(crawl) == []


def test_warnings_are_of_the_whole_crawl_and_not_of_its_last_run(site, crawl, db):
    seeds = three_pages(site)
    site["/p/3"] = page("<b>here</b>")
    text = "pages: {item: {match: /p/, fields: {bold: {css: 'b::text'}}}}"
    crawl(seeds, recipe=recipe(text), max_pages=2, db=db)
    crawl.again("resume", max_pages=3)
    (warning,) = crawl.last.warnings
    assert warning["message"] == "the field page.bold was empty on 2 of 3 item pages"
    assert warning["url"] == site.url("/p/1")


def test_every_front_gives_the_same_warnings(site, caplog):
    site["/api/reviews"] = {"rows": []}
    seeds = site.url(three_pages(site))
    recipe("pages: {item: {match: /p/, interfaces: {reviews: {url: /api/reviews, rows: {json: rows}}}}}")
    done = run("crawl", seeds, "--recipe", "recipe.yaml", "--log", "log.jsonl")
    (warning,) = json.loads(run("crawls", "--json").stdout)[0]["warnings"]
    assert warning["code"] == "no_rows"
    assert " ".join(done.stderr.split()).count(f"{warning['message']} (no_rows) {warning['advice']}") == 1
    assert warning.items() <= json.loads(Path("log.jsonl").read_text().splitlines()[-1]).items()
    crawl = pageset.open_crawl()
    assert crawl.warnings == [warning]
    with caplog.at_level(logging.WARNING, "pageset"):
        crawl.reparse()
    assert [record.pageset for record in caplog.records] == [{"event": "warning", **warning}]


def test_strict_turns_a_warning_into_status_3(site):
    text = "pages: {item: {match: /p/, fetch: false}}"
    assert (
        "nothing_asked"
        in run("crawl", site.url("/p/1"), "--recipe", recipe(text), "--strict", status=3).stderr
    )
    run("crawl", site.url("/p/1"), "--recipe", recipe(f"strict: true\n{text}"), status=3)
    run("reparse", "--no-strict")


def test_a_host_that_was_left_out_is_named_but_not_a_tracker(site, make_site, crawl):
    other = make_site()
    crawl(three_pages(site, call(other.url("/api/reviews?id=#")), call(other.url("/matomo.php?id=#"))))
    assert told(crawl) == [("out_of_scope", other.host, 3)]
    crawl(three_pages(site, call(other.url("/matomo.php?id=#"))))
    assert told(crawl) == []


def test_a_recipe_that_takes_one_page_of_many(site, crawl):
    site["/api/reviews"] = {"rows": [{"id": 1}], "total": 9, "hasMore": True}
    text = "pages: {item: {match: /p/, interfaces: {reviews: {url: /api/reviews, rows: {json: rows}}}}}"
    found = crawl(three_pages(site), recipe=recipe(text))
    assert {(each.status, each.errors[0]["code"]) for each in found.values()} == {("partial", "list_short")}


def test_a_handler_that_never_ran(site, crawl):
    class Seller(pageset.Handler):
        name, after = "seller", "stok"

    crawl(three_pages(site), handlers=[Seller])
    assert told(crawl) == [("idle_handler", "seller", 3)]


def test_a_facet_trap_is_named_and_a_large_catalogue_is_not(site, crawl):
    facets = [f"/shop?colour={a}&size={b}&brand={c}" for a in range(7) for b in range(7) for c in range(7)]
    items = [f"/index.php?route=product&id={number}" for number in range(300)]
    pages = [f"/list?cat={cat}&page={number}" for cat in range(20) for number in range(20)]
    site["/"] = page(*map(link, facets + items + pages))
    crawl("/", depth=2, follow="all", max_pages=1)
    assert told(crawl) == [("trap", site.url("/shop?…"), 0)]


def test_a_healthy_crawl_has_none_and_its_summary_fits_a_screen():
    with running() as shop:
        done = run("crawl", f"{shop}/item/1.html", "--depth", 2, "--strict")
    assert len(done.stderr.splitlines()) < 40


def test_how_a_list_ended_is_told_and_its_rows_are_not_lost(site):
    def reviews(asked):
        item, number = asked.query["id"], int(asked.query["page"])
        rows = [{"id": f"{number}-{row}"} for row in range(2)]
        return Reply("down", 500) if (item, number) == ("3", 3) else {"total": 6, "rows": rows * (number < 4)}

    site["/api/reviews"] = reviews
    seeds = site.url(three_pages(site, call("/api/reviews?id=#&page=1")))
    assert "16 of 18" in run("crawl", seeds, "--retries", 0, status=3).stderr
    whole, _, cut = exported("--jobs")
    assert whole["jobs"][1]["ending"] == {"how": "total", "rows": 6, "total": 6}
    assert cut["jobs"][1]["ending"] == {"how": "failed", "rows": 4, "total": 6}
    assert "6 of 6 rows: its declared total was reached" in run("show", site.url("/p/1")).stdout
    assert cut["data"]["reviews"] is None
    assert len(exported("--interface", "reviews")) == 12
    assert len(exported("--interface", "reviews", "--partial-rows")) == 16
