import shutil

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from examples.running import running
from examples.shop import catalog


def test_depth_four_reaches_about_1100_products():
    assert 1080 <= len(catalog.depths(1, 4)) <= 1111


def test_a_product_page_is_as_heavy_as_a_real_one():
    with running(products=10) as shop:
        page = httpx.get(f"{shop}/item/1.html")
        assert httpx.get(f"{shop}/item/11.html").status_code == 404
    assert 52_000 < len(page.content) < 60_000
    assert 1400 < len(LexborHTMLParser(page.text).css("*")) < 1600


def test_every_fault_occurs_and_passes():
    with running(faults=0.9, seed=1) as shop, httpx.Client(base_url=shop) as client:
        failures = 0
        for sku in range(1, 30):
            for _ in range(3):
                try:
                    stock = client.get(f"/api/stock?sku={sku}").raise_for_status().json()["stock"]
                    break
                except httpx.HTTPError:
                    failures += 1
            else:
                pytest.fail(f"product {sku} failed three times")
            assert stock["sellerId"] == catalog.seller_id(sku)
        faults = client.get("/__stats").json()["faults"]
    assert set(faults) == {"reset", "cut", "500", "502", "503", "429"}
    assert sum(faults.values()) == failures


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_every_interface_and_only_a_click_springs_a_trap():
    from playwright.sync_api import expect, sync_playwright

    with running() as shop, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{shop}/item/7.html")
        expect(page.locator("#price")).to_have_text(f"${catalog.price(7):.2f}")
        expect(page.locator("#seller")).to_contain_text(catalog.seller(catalog.seller_id(7))["name"])
        expect(page.locator("#description p")).to_have_text(catalog.description(7))
        expect(page.locator("#reviews p")).to_have_count(10)
        expect(page.locator("#variants a")).to_have_text([catalog.colour(n) for n in catalog.variants(7)])
        expect(page.locator("#related a")).to_have_text([catalog.title(n) for n in catalog.related(7)])
        assert httpx.get(f"{shop}/__stats").json()["traps"] == []
        page.click("#buy-now")
        page.wait_for_url("**/cart")
        assert httpx.get(f"{shop}/__stats").json()["traps"] == ["GET /api/express?sku=7"]
