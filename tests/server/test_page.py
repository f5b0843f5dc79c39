"""The web page's data, sets and views."""

import csv
import json
import re
from pathlib import Path

import pytest

from tests.browser import node_file
from tests.server.page import downloaded, expect, pressed, rows_of
from tests.support.goods import product
from tests.support.programs import free_port, wait_until
from tests.support.site import Reply, call, in_turn, link, page, redirect

MARKUP = "<img src=x onerror=document.title='ran'>"
NAMES = ["Blue kettle", "Red kettle", "Blue pan"]


@pytest.fixture
def shop(site):
    for number, name in enumerate(NAMES):
        site[f"/item/{number}"] = product(name, "…", call(f"/api/price/{number}"))
        site[f"/api/price/{number}"] = {"price": 10.5 + number, "currency": "EUR"}
    return site


def finished(server, *seeds, **fields):
    server.wait(path := server.crawl(*seeds, **fields))
    return path


def test_a_crawl_is_started_read_retried_and_downloaded(visit, server, site):
    site["/item/1"], site["/item/2"] = page(link("/item/2"), title="&lt;img src=x>"), page(call("/api/note"))
    site["/api/note"] = in_turn(Reply("", 403), {MARKUP: MARKUP, "id": 9007199254740993})
    tab = visit(server)
    tab.keyboard.press("n")
    tab.locator("[name=seeds]").fill(f"{site.host}/item/1")
    tab.get_by_label("Name", exact=True).fill(MARKUP)
    tab.get_by_label("Depth").fill("2")
    tab.keyboard.press("Enter")
    expect(tab.locator("#crawl-name")).to_have_text(MARKUP)
    expect(tab.locator("#crawl-status")).to_have_text("finished with gaps")
    expect(tab.locator("#data-notes")).to_contain_text("these are the pages")
    expect(rows_of(tab).first).to_contain_text("<img src=x>")
    expect(tab.locator("#nodes")).to_contain_text("alive")
    expect(tab.locator("#chart")).to_have_attribute("aria-label", re.compile(r"up to (?!0 )\S+ sets"))
    pressed(tab, "Interfaces")
    expect(tab.locator("#interfaces tr", has_text="note")).to_contain_text(
        "1 failed: The server answered 403"
    )

    pressed(tab, "Page sets")
    tab.get_by_role("treeitem", expanded=False).focus()
    tab.keyboard.press("ArrowRight")
    expect(tab.get_by_role("treeitem")).to_have_count(2)
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("list", name="Errors")).to_contain_text("403 Forbidden")
    expect(tab.locator(".waterfall .span")).to_have_count(2)
    tab.get_by_label("Filter by status").select_option("partial")
    expect(tab.locator("#tree-note")).to_have_text("1 matching set")
    name, text = downloaded(tab)
    assert "-partial-" in name
    assert [json.loads(line)["status"] for line in text.splitlines()] == ["partial"]

    pressed(tab, "Retry")
    data = tab.locator("#set-data")
    expect(data).to_contain_text(f'"{MARKUP}": "{MARKUP}"')
    expect(data).to_contain_text("9007199254740993")
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    expect(tab.locator("main img, aside img")).to_have_count(0)
    name, text = downloaded(tab, tab.locator(".waterfall").get_by_role("link", name="page"))
    assert (Path(name).suffix, text) == (".html", site.routes["/item/2"])


def test_the_table_fills_and_is_searched_sorted_downloaded_and_traced(visit, server, shop, gate):
    shop["/about"] = gate.page
    tab = visit(server, server.crawl(shop.url("/item/{0-2}"), shop.url("/about")))
    expect(tab.locator("#data-count")).to_have_text("3 rows so far")
    gate.set()
    expect(tab.locator("#data-count")).to_have_text("3 rows")
    expect(tab.get_by_role("columnheader", name="sku")).to_contain_text("0%")
    expect(tab.get_by_role("columnheader", name="currency")).to_contain_text("100%")
    tab.get_by_label("Search the table").fill("BLUE")
    expect(tab.locator("#data-count")).to_have_text("2 of 3 rows")
    for order in ("ascending", "descending"):
        pressed(tab, "price")
        expect(tab.locator("th[aria-sort]")).to_have_attribute("aria-sort", order)
    tab.reload()
    expect(rows_of(tab)).to_contain_text(["Blue pan", "Blue kettle"])
    assert [row["price"] for row in csv.DictReader(downloaded(tab)[1].splitlines())] == ["12.5", "10.5"]

    pressed(tab, "12.5")
    expect(tab.locator("#origin mark")).to_have_text("12.5")
    reply = downloaded(tab, tab.locator("#origin a"))[1]
    assert json.loads(reply) == shop.routes["/api/price/2"]
    expect(tab.locator("#set-url")).to_have_text(shop.url("/item/2"))


def test_an_interface_tells_of_the_rows_that_it_lacks(visit, server, shop):
    shop["/api/price/1"] = Reply("", 403)
    tab = visit(server, finished(server, shop.url("/item/{0-2}")))
    tab.get_by_label("Table", exact=True).select_option(label="price")
    expect(rows_of(tab)).to_have_count(2)
    expect(tab.locator("#data-notes")).to_contain_text("1 set lacks some or all rows of price.")


def test_a_second_crawl_shows_what_changed_and_is_removed(visit, server, shop):
    first = finished(server, shop.url("/item/{0-2}"), options={"retries": 1, "robots": False})
    shop["/api/price/1"] = {"price": 9.99, "currency": "EUR"}
    tab = visit(server, first)
    pressed(tab, "Run again")
    expect(tab.locator("[name=seeds]")).to_have_value(shop.url("/item/{0-2}"))
    pressed(tab, "Start")
    pressed(tab, "Changes")
    expect(rows_of(tab)).to_have_text([re.compile(r"changedRed kettle.*/item/1price11\.59\.99")])
    second = "/api/crawls/" + re.search(r"#(\w+)", tab.url)[1]
    assert server.get(second)["before"] in first
    assert server.get(f"{second}/request")["options"].items() >= {"retries": 1, "robots": False}.items()

    tab.once("dialog", lambda question: question.dismiss())
    pressed(tab, "Remove")
    server.get(second)
    tab.once("dialog", lambda question: question.accept())
    pressed(tab, "Remove")
    expect(tab.locator("#crawl-facts")).to_contain_text(first[-12:])
    server.get(second, 404)
    expect(visit(server, second).locator("#no-crawl")).to_contain_text("no such crawl")


def test_a_layout_tells_how_it_ran_and_gives_its_recipe(visit, server, shop):
    tab = visit(server, finished(server, shop.url("/item/{0-2}")))
    pressed(tab, "Layouts")
    expect(tab.locator("#layouts tr")).to_contain_text(["HTTP"])
    assert "detect: true" in downloaded(tab, tab.locator("#layouts").get_by_text("Download"))[1]
    tab.locator("#layouts").get_by_role("link", name="3 pages").click()
    expect(tab.locator("#tree-note")).to_have_text("3 matching sets")


def test_the_address_brings_back_a_deep_set_and_its_filter(visit, server, site):
    for level in range(1, 4):
        site[f"/p/{level}"] = page(link(f"/p/{level + 1}"))
    site["/p/4"], site["/p/%E8%8A%B1%E7%93%B6"] = redirect("/p/%E8%8A%B1%E7%93%B6"), page()
    tab = visit(server, finished(server, site.url("/p/1"), options={"depth": 4}) + "?view=sets")
    for typed in ("花瓶", site.url("/p/花瓶"), site.url("/p/4#reviews")):
        tab.get_by_label("Filter by URL").fill(typed)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("treeitem", selected=True)).to_be_focused()
        expect(tab.get_by_role("treeitem")).to_have_count(1)
    expect(tab.locator("#set-ways")).to_contain_text("/p/花瓶")
    pressed(tab, "Open JSON")
    tab.wait_for_url("**/api/sets/*")
    tab.go_back()
    tab.reload()
    expect(tab.get_by_label("Filter by URL")).to_have_value(typed)
    expect(tab.get_by_role("treeitem")).to_contain_text(["/p/4"])
    tab.get_by_label("Filter by URL").fill("")
    expect(tab.get_by_role("treeitem")).to_have_count(4)
    tab.reload()
    expect(tab.get_by_role("treeitem", selected=True)).to_have_attribute("aria-level", "4")
    tab.locator("#set-ways a").click()
    expect(tab.locator("#set-url")).to_have_text(site.url("/p/3"))


def test_no_set_shows_under_anothers_name_and_trouble_ends_when_it_does(visit, start_server, shop):
    server = start_server("--port", free_port())
    other, path = (finished(server, shop.url("/item/{0-1}")) for _ in range(2))
    stranger = server.exported(other)[0]["jobId"]
    tab = visit(server, path + "?view=sets")
    tab.get_by_role("treeitem").first.click()
    expect(tab.locator("#set")).to_contain_text("Blue kettle")
    server.stop()
    tab.get_by_role("treeitem").last.click()
    expect(tab.locator("#set-note")).to_have_text("The server does not answer.")
    expect(tab.locator("#set")).not_to_contain_text("Blue kettle")
    expect(tab.locator("#trouble")).to_be_visible()
    server.start()
    expect(tab.locator("#set")).to_contain_text("Red kettle")
    expect(tab.locator("#trouble")).to_be_hidden()
    for wrong, cause in {
        stranger: "another crawl",
        "0" * 20: "no such page set",
        "x": "no such page set",
    }.items():
        tab.goto(f"{server.url}/#{path[-12:]}/{wrong}")
        expect(tab.locator("#set-note")).to_contain_text(cause)
        expect(tab.locator("#set-body")).to_be_hidden()


def test_later_jobs_stay_while_the_crawl_runs(visit, server, site, gate):
    site["/a"], site["/b"] = page(*(call(f"/api/part/{n}") for n in range(120))), gate.page
    site.otherwise = {"part": 1}
    path = server.crawl(site.url("/a"), site.url("/b"), options={"robots": False})
    (first,) = wait_until(lambda: server.exported(path))
    tab = visit(server, f"{path}/{first['jobId']}")
    indent = tab.locator("#jobs tr").last.locator("td").first.get_attribute("style")
    pressed(tab, "Later jobs")
    gate.set()
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    expect(tab.locator("#job-pages")).to_contain_text("101–121 of 121")
    expect(tab.locator("#jobs td").first).to_have_attribute("style", indent)


def test_a_large_level_opens_a_part_at_a_time_and_is_filtered(visit, exposed, site):
    path = exposed.crawl(site.url("/p/{1-1000}"), options={"maxPages": 3, "robots": False})
    tab = visit(exposed, path + "?view=sets")
    rows = tab.get_by_role("treeitem")
    expect(rows).to_have_count(101)
    rows.first.focus()
    tab.keyboard.press("End")
    tab.keyboard.press("Enter")
    expect(rows).to_have_count(201)
    expect(rows.nth(100)).to_be_focused()
    tab.keyboard.press("/")
    tab.keyboard.type("/p/99")
    tab.keyboard.press("ArrowDown")
    expect(rows).to_have_count(11)
    expect(rows.first).to_be_focused()
    tab.get_by_label("Filter by URL").fill("")
    tab.get_by_label("Filter by status").select_option("failed")
    expect(rows).to_have_count(3)


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (1180, "dark"), (360, "light")])
def test_each_view_fits_the_screen_and_passes_axe(visit, server, shop, width, scheme):
    shop["/api/price/1"] = Reply("", 403)
    tab = visit(server, finished(server, shop.url("/item/{0-2}")))
    tab.set_viewport_size({"width": width, "height": 700})
    tab.emulate_media(color_scheme=scheme)
    tab.evaluate(node_file("axe-core/axe.min.js").read_text() + ";0")

    def check(ready):
        expect(tab.locator(ready).first).to_be_visible()
        found = tab.evaluate("axe.run({preload: false})")["violations"]
        assert [
            (each["id"], node["html"], node["failureSummary"]) for each in found for node in each["nodes"]
        ] == []
        assert tab.evaluate("document.documentElement.scrollWidth") <= width

    pressed(tab, "Blue pan")
    expect(tab.locator("#set-url")).to_be_in_viewport()
    check("#origin mark")
    tab.keyboard.press("Escape")
    check("#grid td")
    for view, ready in {
        "Page sets": "#tree li",
        "Layouts": "#layouts td",
        "Interfaces": "#interfaces td",
    }.items():
        pressed(tab, view)
        check(ready)
    tab.locator("#crawls a").first.scroll_into_view_if_needed()
    tab.locator("#crawls a").first.click()
    expect(tab.locator("#crawl-name")).to_be_in_viewport()
    pressed(tab, "New crawl")
    for summary in tab.locator("summary").all():
        summary.click()
    check("[name=recipe]")


def test_another_sites_page_cannot_steer_it(browser, server, site):
    seed = json.dumps({"seeds": [site.url("/seed")]})
    site["/"] = page(
        f"<img src='{server.url}/task/end?name=a'>"
        f"<script>sent = fetch('{server.url}/api/crawls', {{method: 'POST', mode: 'no-cors', body: '{seed}'}})"
        ".catch(() => {})</script>"
    )
    before = server.get("/api/crawls")["total"]
    with browser.new_page() as tab:
        tab.goto(site.url())
        tab.evaluate("sent")
        with tab.expect_response(f"{server.url}/tasks") as response:
            tab.evaluate(f"location = '{server.url}/tasks'")
        assert response.value.status == 403
    assert server.get("/api/crawls")["total"] == before
