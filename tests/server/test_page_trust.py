"""The web page says what is so: of credentials, coverage, changes and its own connection."""

import csv
import re
import signal

from tests.server.page import downloaded, expect, pressed, rows_of
from tests.server.serving import EXPOSED
from tests.sites.bigshop import BigShop
from tests.support.goods import product
from tests.support.programs import free_port, wait_until
from tests.support.site import Reply, call, link, page


def finished(server, *seeds, **fields):
    server.wait(path := server.crawl(*seeds, **fields))
    return path


def test_one_sites_credentials_never_reach_another(visit, server, site, make_site, gate):
    other, site["/"] = make_site(), gate.page
    other.otherwise = page()
    tab = visit(server)
    seeds, headers = tab.locator("[name=seeds]"), tab.locator("[name=headers]")

    def sign_in():
        pressed(tab, "New crawl")
        seeds.fill(site.url())
        tab.get_by_text("Signing in").click()
        headers.fill("Cookie: sid=only-for-the-first")
        expect(tab.locator("#signing-in summary")).to_contain_text("1 set")

    sign_in()
    pressed(tab, "Start")
    wait_until(lambda: site.hits("/"))
    pressed(tab, "New crawl")
    seeds.fill(other.url("/started"))
    pressed(tab, "Start")
    wait_until(lambda: other.hits("/started"))

    # A draft outlives the first crawl's first page, and loses its credentials with its site.
    sign_in()
    pressed(tab, "Close")
    gate.set()
    pressed(tab, "New crawl")
    expect(headers).to_have_value("Cookie: sid=only-for-the-first")
    seeds.fill(other.url("/draft"))
    pressed(tab, "Start")
    wait_until(lambda: other.hits("/draft"))
    assert (site.hits("/")[0].headers["Cookie"], {each.headers["Cookie"] for each in other.requests}) == (
        "sid=only-for-the-first",
        {None},
    )


def test_a_ticked_box_holds_and_a_lost_connection_is_told(visit, start_server, site):
    server = start_server("--no-robots", "--port", free_port(), *EXPOSED, "--allow-private")
    site["/robots.txt"], site.otherwise = "User-agent: *\nDisallow: /", page()
    tab = visit(server)
    pressed(tab, "New crawl")
    tab.locator("[name=seeds]").fill(site.url("/p/1"))
    pressed(tab, "Start")
    expect(tab.locator("#problem")).to_contain_text("robots.txt forbids it. “Obey robots.txt” changes this")
    assert site.targets() == []
    server.process.send_signal(signal.SIGSTOP)
    try:
        expect(tab.locator("#trouble")).to_have_text("The server does not answer.")
        expect(tab.locator("#nodes")).not_to_contain_text("alive")
    finally:
        server.process.send_signal(signal.SIGCONT)
    server.stop()
    server.flags = (*server.flags, "--token", "another-token-than-before")
    server.start()
    expect(tab.locator("#trouble")).to_contain_text("sign in")
    expect(tab.locator("#no-crawl")).to_be_hidden()


def test_the_card_leads_with_coverage_and_lists_what_is_behind_it(visit, server, site, gate):
    with BigShop(30) as shop:
        tab = visit(server, finished(server, shop.url, options={"table": "products"}))
    expect(tab.locator("#coverage-count")).to_contain_text("30 of 30 products")
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    tab.locator("#not-opened a").first.click()
    expect(tab.locator("#listed-urls li").first).to_contain_text(shop.url)

    site["/"] = page(*(f'<li><a href="/item/{n}"><img src="/a.jpg">Pan {n}</a> €5.00</li>' for n in range(4)))
    site["/item/3"] = lambda request: gate.page(request) and Reply("", 403)
    for number in range(3):
        site[f"/item/{number}"] = product(f"Pan {number}")
    tab = visit(server, server.crawl(site.url(), options={"table": "products"}))
    expect(tab.locator("#crawl-bar [role=progressbar]")).to_have_attribute(
        "aria-valuenow", re.compile("[1-4]")
    )
    gate.set()
    expect(tab.locator("#coverage-count")).to_contain_text("3 of 4 products")
    expect(tab.locator("#crawl-status")).to_have_text("finished with gaps")
    pressed(tab, "1 missing")
    expect(tab.locator("#listed-urls li")).to_have_text([re.compile("/item/3.*403")])


def test_a_dead_link_is_no_gap_and_a_dead_seed_is(visit, server, site):
    site["/item/1"], site["/api/price"] = page(link("/item/2"), call("/api/price")), {"price": 5}
    tab = visit(server, finished(server, site.url("/item/1"), options={"depth": 2}) + "?table=data.price")
    expect(rows_of(tab)).to_have_count(1)
    expect(tab.locator("#data-notes")).to_be_hidden()
    expect(tab.locator("#crawl-status")).to_have_text("finished")
    tab = visit(server, finished(server, site.url("/item/{1-2}")))
    expect(tab.locator("#crawl-status")).to_have_text("finished with gaps")


def test_changes_name_the_product_and_what_differs_and_a_set_has_its_history(visit, server, site):
    def night(price, word):
        about = f'<div class="description">{"It boils water. " * 30}Its lid is {word}.</div>'
        site["/item/1"] = product("Café kettle", price, about)
        return finished(server, site.url("/item/1"), name="Küche 青花", options={"retries": 0})

    good = night("£1,193.48", "red")
    site["/item/1"] = Reply("", 500)
    finished(server, site.url("/item/1"), name="Küche 青花", options={"retries": 0})
    tab = visit(server, night("£1,093.48", "blue") + "?view=changes")
    expect(tab.locator("#data-notes")).to_contain_text(good[-12:])
    expect(rows_of(tab)).to_have_text(
        [re.compile("Café kettle.*1193.481093.48"), re.compile("….*red.*….*blue")]
    )
    tab.get_by_label("Table", exact=True).select_option(label="all data")
    expect(rows_of(tab).first).to_contain_text("products.price")

    pressed(tab, "Data")
    name, text = downloaded(tab)
    assert (name[:8], text[0]) == ("Küche-青花", "\ufeff")
    pressed(tab, "1093.48")
    expect(tab.locator("#origin mark")).to_have_text("1,093.48")
    expect(tab.locator("#history circle")).to_have_count(2)
    lines = downloaded(tab, tab.get_by_role("link", name="Download this history"))[1].splitlines()
    assert [line.split(",")[4] for line in lines] == ["price", "1193.48", "1093.48"]
    tab.keyboard.press("Escape")
    expect(rows_of(tab).first.locator(":focus")).to_have_count(1)


def test_values_are_sorted_searched_and_traced_as_people_read_them(server, site):
    names = {"Zebra": "£9.00", "Éclair café": "£1,193.48", "apple": "£80.00"}
    site["/item/1"] = product("Kettle", "€12.50", call("/api/offers"), call("/api/reviews?page=1"))
    site["/api/offers"] = [{"shop": name, "asks": price} for name, price in names.items()]
    for number in (1, 2):
        rows = [{"rating": 4, "text": f"Review {number}.{n} of the kettle"} for n in (1, 2)]
        site[f"/api/reviews?page={number}"] = {"reviews": rows, "page": number, "pages": 2}
    path = finished(server, site.url("/item/1"))

    def shops(**query):
        return [row["shop"][0] for row in server.get(f"{path}/rows", interface="offers", **query)["items"]]

    assert (shops(sort="asks"), shops(sort="shop"), shops(q="cafe")) == ([*"ZaÉ"], [*"aÉZ"], ["É"])
    (set_id,) = server.get(f"{path}/rows", q="12.50")["setIds"]
    found = server.get(f"/api/sets/{set_id}/origin", value="4", near="Review 2.2 of the kettle")
    assert (found["found"], found["after"][:21]) == ("4", ', "text": "Review 2.2')


def test_clicks_and_keys_reach_what_they_were_meant_for(visit, start_server, site, gate):
    server = start_server()
    site.otherwise, site["/product/120"] = page(), Reply("", 403)
    first = finished(server, site.url("/product/120"), site.url("/product/12"))
    tab = visit(server, first + "?view=sets")
    tab.get_by_label("Filter by URL").fill("/product/12")
    tab.keyboard.press("Enter")
    expect(tab.locator("#set-url")).to_have_text(site.url("/product/12"))
    site["/product/120"] = gate.page
    tab.get_by_role("button", name="Retry").dblclick(delay=150)
    expect(tab.locator("#crawl-status")).to_have_text("running")
    # A row that is drawn anew while the button is down keeps its link.
    row = tab.locator("#crawls a").first.element_handle()
    gate.set()
    expect(tab.locator("#crawls .badge")).to_have_text("finished")
    assert row.evaluate("node => node.isConnected")

    for _ in range(10):
        server.crawl(site.url("/product/1"))
    pressed(tab, "Older")
    expect(tab.locator("#crawl-range")).to_have_text("11–11 of 11")
    tab.once("dialog", lambda question: question.accept())
    pressed(tab, "Remove")
    expect(tab.locator("#crawls li")).to_have_count(10)


def test_a_column_is_added_and_corrected_by_pointing(visit, server, site):
    for number in range(1, 7):
        made = f'<p>Made in <b class="town">Town{number}</b></p>' if number < 6 else "<h4>Town6</h4>"
        trap = f'<img src="{site.url("/seen.png")}"><script>document.title = "ran"</script>'
        site[f"/item/{number}"] = product(f"Pan {number}", "€5.00", made, trap)
    options = {"table": "products", "examples": [[site.url("/item/1"), "title", "Pan 1"]]}
    tab = visit(server, path := finished(server, site.url("/item/{1-6}"), options=options))

    def point(number, label):
        rows_of(tab).nth(number - 1).get_by_role("link").first.click()
        expect(tab.locator("#set-text")).to_contain_text(f"Town{number}")
        select = "(pre, word) => { const at = pre.textContent.indexOf(word); getSelection().setBaseAndExtent("
        tab.locator("#set-text").evaluate(
            select + "pre.firstChild, at, pre.firstChild, at + 5) }", f"Town{number}"
        )
        expect(tab.get_by_label("The value")).to_have_value(f"Town{number}")
        tab.get_by_label("The column's name").fill("origin")
        pressed(tab, label)

    point(1, "Add the column")
    expect(tab.get_by_role("columnheader", name="origin")).to_contain_text("83.3%")
    point(6, "Correct the column")
    expect(tab.get_by_role("columnheader", name="origin")).to_contain_text("100%")
    rows = csv.DictReader(downloaded(tab)[1].splitlines())
    assert [row["origin"] for row in rows] == [f"Town{number}" for number in range(1, 7)]
    assert (site.hits("/seen.png"), "ran" in tab.title()) == ([], False)
    tab.get_by_label("The value").fill("Nowhere")
    pressed(tab, "Correct the column")
    expect(tab.locator("#point-note")).to_contain_text('does not show "Nowhere"')
    pressed(tab, "Remove the column")
    expect(tab.get_by_role("columnheader", name="origin")).to_have_count(0)
    assert server.get(path)["examples"] == ["title"]
