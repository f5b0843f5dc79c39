import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import chromium
from tests.server.serving import TOKEN
from tests.support.site import Reply, call, in_turn, link, page

MARKUP = "<img src=x onerror=document.title='ran'>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a server's page, which may load nothing from elsewhere and throw nothing."""
    faults = []
    with browser.new_context(http_credentials={"username": "me", "password": TOKEN}) as context:

        def visit(server, path=""):
            tab = context.new_page()
            tab.on("pageerror", faults.append)
            tab.on(
                "request", lambda request: request.url.startswith(server.url) or faults.append(request.url)
            )
            tab.goto(f"{server.url}/#{path.rpartition('/')[2]}")
            return tab

        yield visit
    assert faults == []


def test_a_crawl_is_started_read_retried_and_downloaded(visit, server, site):
    site["/item/1"], site["/item/2"] = page(link("/item/2")), page(call("/api/note"))
    site["/api/note"] = in_turn(Reply("", 403), {MARKUP: MARKUP, "id": 9007199254740993})
    tab = visit(server)
    tab.keyboard.press("n")
    tab.get_by_label("Seeds").fill(f"{site.host}/item/{{2-1}}")
    tab.get_by_label("Name", exact=True).fill(MARKUP)
    tab.get_by_label("Depth").fill("2")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("a range counts up")
    tab.get_by_label("Seeds").fill(f"{site.host}/item/1")
    tab.get_by_role("button", name="Start", exact=True).click()
    expect(tab.locator("#crawl-name")).to_have_text(MARKUP)
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    expect(tab.locator("#interfaces tr", has_text="note")).to_contain_text("http_403 ×1")
    expect(tab.locator("#nodes")).to_contain_text("alive")
    expect(tab.locator("#chart")).to_have_attribute("aria-label", re.compile(r"up to (?!0 )\S+ sets"))

    tab.get_by_role("treeitem", expanded=False).focus()
    tab.keyboard.press("ArrowRight")
    expect(tab.get_by_role("treeitem")).to_have_count(2)
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("list", name="Errors")).to_contain_text("403 Forbidden")
    expect(tab.locator(".waterfall .span")).to_have_count(2)

    tab.get_by_role("button", name="Retry").click()
    data = tab.get_by_role("region", name="Data")
    expect(data).to_contain_text(f'"{MARKUP}": "{MARKUP}"')
    expect(data).to_contain_text("9007199254740993")
    expect(tab.locator("main img, aside img")).to_have_count(0)
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download").click()
    lines = Path(download.value.path()).read_text().splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["complete", "complete"]
    with tab.expect_download() as download:
        tab.locator(".waterfall").get_by_role("link", name="page").click()
    assert Path(download.value.path()).read_text() == site.routes["/item/2"]


def test_a_paused_crawl_asks_for_its_credentials_again(visit, server, site, gate):
    site["/"] = gate.page
    tab = visit(server, server.crawl(site.url(), headers={"X-Key": "first-key"}))
    tab.get_by_role("button", name="Pause").click()
    tab.get_by_role("button", name="Resume").click()
    gate.set()
    headers = tab.get_by_role("dialog").get_by_label("Headers")
    expect(headers).to_have_value("X-Key: ")
    headers.fill("X-Key: second-key")
    tab.get_by_role("button", name="Go on").click()
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    assert site.hits("/")[-1].headers["X-Key"] == "second-key"


def test_a_large_level_opens_a_part_at_a_time_and_is_filtered(visit, exposed, site):
    tab = visit(exposed, exposed.crawl(site.url("/p/{1-1000}"), options={"maxPages": 3, "robots": False}))
    rows = tab.get_by_role("treeitem")
    expect(rows).to_have_count(101)
    rows.first.focus()
    tab.keyboard.press("End")
    tab.keyboard.press("Enter")
    expect(rows).to_have_count(201)
    expect(rows.nth(100)).to_be_focused()
    tab.keyboard.press("/")
    tab.keyboard.type("/p/99")
    expect(rows).to_have_count(11)
    tab.get_by_label("Filter by URL").fill("")
    tab.get_by_label("Filter by status").select_option("failed")
    expect(rows).to_have_count(3)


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


def test_products_are_searched_and_lead_to_their_set(visit, server, site):
    for number, name in enumerate(["Blue kettle", "Red kettle", "Blue pan"]):
        site[f"/item/{number}"] = page(
            f'<p class="price">€{number + 10}.50</p><button>Add to cart</button>', title=name
        )
    path = server.crawl(site.url("/item/{0-2}"))
    server.wait(path)
    assert [row["price"] for row in server.get(f"{path}/rows", q="BLUE", offset=1)["items"]] == [12.5]
    tab = visit(server, path)
    tab.get_by_label("Table", exact=True).select_option("products")
    expect(tab.locator("#rows tbody tr")).to_have_count(3)
    tab.get_by_label("Search the table").fill("kettle blue")
    expect(tab.locator("#rows tbody tr")).to_have_count(1)
    tab.locator("#rows").get_by_role("link", name="Blue kettle").click()
    expect(tab.get_by_role("region", name="Data")).to_contain_text("Blue kettle")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="All as CSV").click()
    assert Path(download.value.path()).read_text().startswith("url,name,price,")
