"""The web page as a team would run it: with Postgres, a fleet and a token, behind TLS and under a path."""

import pytest

from tests.browser import chromium
from tests.runners.test_fleet import Fleet
from tests.server.firefox import firefox
from tests.server.page import downloaded, expect, pressed, rows_of
from tests.server.serving import EXPOSED, TOKEN
from tests.support.goods import product
from tests.support.programs import nginx, wait_until
from tests.support.site import call


@pytest.fixture
def url(postgres, start_server, site, certificate):
    for number, name in enumerate(["Blue kettle", "Red kettle", "Blue pan"]):
        site[f"/item/{number}"] = product(name, "…", call(f"/api/price/{number}"))
        site[f"/api/price/{number}"] = {"price": 10.5 + number, "currency": "EUR"}
    with Fleet(postgres.new_database()) as fleet:
        server = start_server(*EXPOSED, "--allow-private", "--fleet", "--db", fleet.db)
        fleet.add("far-away")
        with nginx(certificate, server.url, "/tools/pageset") as url:
            yield url + "/"


def test_from_a_url_to_a_table_in_chromium(url, site):
    with chromium() as browser:
        tab = browser.new_page(
            ignore_https_errors=True, http_credentials={"username": "me", "password": TOKEN}
        )
        tab.goto(url)
        pressed(tab, "Start a crawl")
        tab.locator("[name=seeds]").fill(site.url("/item/{0-2}"))
        pressed(tab, "Start")
        expect(tab.locator("#data-count")).to_have_text("3 rows")
        expect(tab.locator("#nodes")).to_contain_text("far-away")
        tab.get_by_label("Search the table").fill("pan")
        expect(rows_of(tab)).to_have_count(1)
        assert ["Blue pan" in line for line in downloaded(tab)[1].splitlines()] == [False, True]
        pressed(tab, "12.5")
        expect(tab.locator("#origin mark")).to_have_text("12.5")
        tab.once("dialog", lambda question: question.accept())
        pressed(tab, "Remove")
        expect(tab.locator("#welcome")).to_be_visible()

        stranger = browser.new_page(
            ignore_https_errors=True, http_credentials={"username": "me", "password": "no"}
        )
        stranger.goto(url)
        expect(stranger.get_by_role("heading")).to_have_text("This server needs its token")


def test_from_a_url_to_a_table_in_firefox(url, site, tmp_path):
    with firefox(tmp_path / "profile") as tab:
        tab.send("Navigate", url=url.replace("://", f"://me:{TOKEN}@"))
        tab.click("#new")
        tab.type("[name=seeds]", site.url("/item/{0-2}"))
        tab.click("#start .primary")
        wait_until(lambda: tab.text("#data-count") == "3 rows")
        tab.type("#search", "pan")
        wait_until(lambda: tab.text("#data-count") == "1 of 3 rows")
        tab.click("#grid td.number a")
        assert tab.text("#origin mark") == "12.5"
        assert tab.text("#set-url") == site.url("/item/2")
