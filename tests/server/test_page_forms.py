"""The web page's form, and what a crawl's card says and offers."""

import base64

import pytest

from tests.server.page import expect, pressed, rows_of
from tests.support.goods import product
from tests.support.programs import free_port
from tests.support.site import call, link, page


def start(tab, seeds, **fields):
    pressed(tab, "New crawl")
    for name, value in {"seeds": seeds, **fields}.items():
        # It may lie in a folded section.
        tab.locator(f"[name={name}]").evaluate("(field, value) => field.value = value", value)
    pressed(tab, "Start")


def test_a_home_page_alone_gives_the_products(visit, server, site):
    site["/"], site["/all"] = page(link("/all")), page(link("/item/1"), link("/item/2"))
    site["/item/1"], site["/item/2"] = product("Blue kettle"), product("Red pan", "€9.00")
    tab = visit(server)
    start(tab, site.host)
    expect(rows_of(tab)).to_contain_text(["Blue kettle", "Red pan"])
    pressed(tab, "New crawl")
    expect(tab.locator("[name=seeds]")).to_have_value("")


def test_a_mistake_is_named_by_its_label_where_it_can_be_seen(visit, server, site):
    tab = visit(server)
    tab.set_viewport_size({"width": 800, "height": 420})
    mistakes = [
        ("seeds", f"{site.url('/a')},{site.url('/b')}", "is several URLs"),
        ("follow", "similiar", '“Follow”: "similiar" would be taken for a pattern; did you mean similar?'),
        ("concurrency", "999", "“In flight per host”: "),
        ("maxPages", "9999999999", "“Most pages”: "),
        ("allowCalls", "(", "“Allowed calls”: '(' is no regular expression"),
        ("headers", "X-Key: ", "“Headers”: X-Key has no value"),
    ]
    for name, value, message in mistakes:
        tab.reload()
        start(tab, **{"seeds": site.url(), name: value})
        alert, field = tab.get_by_role("dialog").get_by_role("alert"), tab.locator(f"[name={name}]")
        expect(alert).to_contain_text(message)
        expect(alert).to_be_in_viewport(ratio=1)
        expect(field).to_be_focused()
        expect(field).to_have_value(value)
    assert site.requests == []


@pytest.mark.parametrize("cause", ["404", "connect"])
def test_a_crawl_that_got_nothing_says_why_and_keeps_the_form(visit, server, site, cause):
    seed = site.url("/none") if cause == "404" else f"http://127.0.0.1:{free_port()}/none"
    tab = visit(server)
    start(tab, seed, retries="0", name=cause)
    expect(tab.locator("#crawl-name")).to_have_text(cause)
    expect(tab.locator("#crawl-status")).to_have_text("failed")
    expect(tab.locator("#problem")).to_contain_text(cause, ignore_case=True)
    pressed(tab, "New crawl")
    expect(tab.locator("[name=seeds]")).to_have_value(seed)


def test_a_price_that_is_always_404_draws_a_warning_until_a_retry_gets_it(visit, server, site):
    for number in range(3):
        site[f"/item/{number}"] = page(f"<script>fetch('/api/price?id={number}')</script>", call("/cart/add"))
    tab = visit(server, server.crawl(site.url("/item/{0-2}")) + "?view=interfaces")
    expect(tab.locator("#warnings")).to_contain_text("failed on every page")
    expect(tab.locator("#warnings")).to_contain_text("“Retry” asks again")
    expect(tab.locator("#crawl-status")).to_have_text("finished with gaps")
    expect(tab.locator("#interfaces tr", has_text="add")).to_contain_text("3 not sent: ")
    site["/api/price"] = {"price": 5}
    pressed(tab, "Retry")
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    expect(tab.locator("#warnings")).to_be_hidden()


def test_credentials_are_asked_for_again_in_plain_fields(visit, server, site, gate):
    site["/"] = gate.page
    path = server.crawl(f"http://me:old@{site.host}/", headers={"X-Key": "first-key"})
    assert server.get(f"{path}/request")["seeds"] == [site.url()]
    tab = visit(server, path)
    pressed(tab, "Pause")
    pressed(tab, "Resume")
    gate.set()
    tab.get_by_label("User name").fill("me")
    tab.get_by_label("Password", exact=True).fill("pä:ss")
    pressed(tab, "Go on")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("“X-Key”: it is needed")
    tab.keyboard.type("second-key\n")
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    sent = site.hits("/")[-1].headers
    assert (sent["X-Key"], base64.b64decode(sent["Authorization"][6:]).decode()) == ("second-key", "me:pä:ss")


def test_a_limit_is_told_and_lifted_and_a_cancelled_crawl_has_no_queue(visit, server, site, gate):
    site.otherwise, site["/p/9"] = page(), gate.page
    tab = visit(server, server.crawl(site.url("/p/{1-9}"), options={"maxPages": 2, "robots": False}))
    expect(tab.locator("#limit")).to_contain_text("limit of 2 pages, and knows of 7 more")
    pressed(tab, "Go on")
    tab.get_by_role("dialog").get_by_role("button", name="Go on").click()
    expect(tab.locator("#counts li")).to_have_text(["8 complete", "1 queued"])
    tab.once("dialog", lambda question: question.accept())
    pressed(tab, "Cancel")
    expect(tab.locator("#counts li")).to_have_text(["8 complete", "1 not run"])
