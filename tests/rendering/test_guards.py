"""Nothing that a page starts gets round the crawl's rules, and it only reads."""

import sqlite3
from contextlib import closing
from pathlib import Path

import zstandard

from tests.support.commands import run
from tests.support.site import Reply, page, redirect, script

JAVASCRIPT = {"Content-Type": "text/javascript"}


def every_way_to(url):
    """Code that tries to reach a URL by each means that a page has."""
    tries = [
        'fetch(u + "fetch")',
        'x = new XMLHttpRequest; x.open("GET", u + "xhr"); x.send()',
        'navigator.sendBeacon(u + "beacon", "x")',
        'new Image().src = u + "image"',
        'new WebSocket(u.replace("http", "ws") + "socket")',
        'new EventSource(u + "events")',
        'open(u + "window")',
        'add(`<iframe src="${u}frame"></iframe><link rel="prefetch" href="${u}prefetch">`)',
        'add(`<form action="${u}form"></form>`); document.forms[0].submit()',
        'add("<iframe></iframe>"); new frames[frames.length - 1].WebSocket(u.replace("http", "ws") + "inner")',
        'new Worker("/work.js?" + u)',
        'new SharedWorker("/work.js?" + u)',
        'navigator.serviceWorker.register("/work.js?" + u)',
        'fetch("/api/hop?to=" + u + "redirect")',
        'fetch("/api/price"); setTimeout(() => location = u + "leaving", 1000)',
    ]
    start = f'const u = "{url}", add = (html) => document.body.insertAdjacentHTML("beforeend", html);'
    return start + "".join(f"try {{ {each} }} catch {{}}\n" for each in tries)


def serve_tries(site, url):
    site["/"], site["/api/price"] = page(script(every_way_to(url))), {"p": 1}
    site["/api/hop"] = lambda request: redirect(request.query["to"])
    site["/work.js"] = Reply(
        'u = location.search.slice(1); fetch(u + "worker"); new WebSocket(u.replace("http", "ws") + "wsocket")',
        headers=JAVASCRIPT,
    )


def test_nothing_reaches_a_host_outside_the_crawl(site, make_site, render):
    other = make_site()
    serve_tries(site, other.url("/"))
    found = render("/")["/"]
    assert found.data["price"] == [{"p": 1}]
    assert site.hits("/api/hop")
    assert site.hits("/work.js")
    assert other.targets() == []
    assert any(f"--allow-host {other.host}" in (job.message or "") for job in found.jobs)


def test_nothing_reaches_what_robots_txt_forbids(site, render):
    site["/robots.txt"] = "User-agent: *\nDisallow: /private/"
    serve_tries(site, site.url("/private/"))
    assert render("/")["/"].data["price"] == [{"p": 1}]
    assert [target for target in site.targets() if target.startswith("/private/")] == []


def test_a_page_of_a_public_name_reaches_no_private_address(site, make_site, crawl, engine):
    """`site` is the proxy that plays the public host."""
    inner = make_site()
    tries = every_way_to(inner.url("/")) + f'add("<b></b>"); import("{inner.url("/module.js")}")'
    site["http://shop.example/"] = page(f'<script src="{inner.url("/app.js")}"></script>', script(tries))
    site["http://shop.example/api/price"] = {"p": 1}
    sets = crawl("http://shop.example/", render="always", browser=engine, proxies=[site.origin], depth=1)
    assert sets["http://shop.example/"].data["price"] == [{"p": 1}]
    assert inner.requests == []
    assert [target for target in site.targets() if target.startswith(inner.origin)] == []


def test_a_page_reads_no_file(site, render):
    Path("local.js").write_text('fetch("/api/told?v=script")')
    url = Path("local.js").absolute().as_uri()
    code = (
        f'fetch("{url}").then(r => r.text()).then(t => fetch("/api/told?v=" + t.length)); fetch("/api/price")'
    )
    site["/"] = page(f'<script src="{url}"></script><iframe src="{url}"></iframe>', script(code))
    site["/api/price"] = {"p": 1}
    assert render("/")["/"].data["price"] == [{"p": 1}]
    assert not site.hits("/api/told")


def stored_bytes():
    with closing(sqlite3.connect("pageset.db")) as connection:
        tables = [
            name for (name,) in connection.execute("select name from sqlite_master where type = 'table'")
        ]
        cells = [
            cell for name in tables for row in connection.execute(f"select * from {name}") for cell in row
        ]
    for cell in cells:
        raw = cell if isinstance(cell, bytes) else str(cell).encode()
        yield zstandard.decompress(raw, 10**7) if raw.startswith(zstandard.FRAME_HEADER) else raw


def test_no_secret_reaches_the_store(site, render):
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\tcookie-secret-12345\n")
    code = """const mine = document.cookie.split("=")[1]; document.body.append(mine);
        fetch("/api/search?s=" + mine, {method: "POST", body: mine, headers: {"X-Session": mine}})"""
    site["/"] = page(script(code))
    site["/api/search"] = lambda request: {"ok": request.body == b"cookie-secret-12345", "rows": [1]}
    found = render("/", cookies="cookies.txt", headers={"X-Key": "header-secret-12345"})["/"]
    assert found.data["search"][0]["ok"]
    assert site.hits("/api/search")[0].headers["X-Key"] == "header-secret-12345"
    assert [cell for cell in stored_bytes() if b"secret-12345" in cell] == []


def button(label, url, method="GET", attributes=""):
    code = f'document.currentScript.previousSibling.onclick = () => fetch("{url}", {{method: "{method}"}})'
    return f"<button {attributes}>{label}</button>{script(code)}"


def test_only_what_shows_more_is_clicked_and_no_write_goes_out(site, render):
    site["/look.css"] = Reply(".off { display: none }", headers={"Content-Type": "text/css"})
    site["/api/reviews"] = site["/api/specs"] = lambda request: {"of": request.path}
    site["/"] = page(
        '<link rel="stylesheet" href="/look.css">',
        button("Reviews", "/api/reviews", attributes='role="tab"'),
        button("Mehr anzeigen", "/api/specs"),
        button("Show more", "/api/hidden", attributes='class="off"'),
        button("Load more", "/api/disabled", attributes="disabled"),
        button("Add to cart", "/api/bought"),
        button("Accept all cookies", "/api/agreed"),
        button("Details", "/cart/add?id=7", "POST", 'role="tab"'),
        script('fetch("/api/wishlist/add", {method: "POST"}); fetch("/collect", {method: "POST"})'),
    )
    assert render("/")["/"].status == "complete"
    assert sorted(site.targets()) == ["/", "/api/reviews", "/api/specs", "/look.css"]


def test_a_call_that_may_write_is_refused_until_the_printed_flag_admits_it(site, lightpanda):
    site["/"], site["/rpc/zq"] = page(button("Reviews", "/rpc/zq", "POST", 'role="tab"')), {"rows": [1, 2]}
    said = run("crawl", site.url(), "--browser", lightpanda, status=3).stderr
    assert "call_refused" in said
    assert not site.hits("/rpc/zq")
    pattern = said.partition("--allow-call '")[2].partition("'")[0]
    run("crawl", site.url(), "--browser", lightpanda, "--allow-call", pattern)
    assert len(site.hits("/rpc/zq")) == 1


def test_click_settings_and_credentials_decide_what_is_clicked(site, crawl, lightpanda):
    site["/api/reviews"] = site["/api/specs"] = {"rows": [1]}
    site["/"] = page(
        button("Reviews", "/api/reviews", attributes='role="tab"'),
        button("Buy", "/api/specs", attributes='id="x"'),
    )

    def clicked(**settings):
        return set(crawl("/", browser=lightpanda, **settings)["/"].data) - {"page"}

    assert clicked(click=["never"]) == set()
    assert clicked(click=["#x"]) == {"reviews", "specs"}
    assert clicked(headers={"Cookie": "store=ch"}) == {"reviews"}
    assert site.hits("/api/reviews")[-1].headers["Cookie"] == "store=ch"


def test_with_credentials_a_doubtful_request_goes_without_them(site, render):
    site["/api/enrol"] = Reply({"ok": True}, headers={"Set-Cookie": "sid=guest; Path=/"})
    site["/api/price"] = site["/rpc/zq"] = {"p": 1}
    code = """fetch("/api/enrol", {method: "POST", headers: {"X-Sid": document.cookie}})
        .then(() => fetch("/api/price"));
        for (const url of ["/cart/clear.js", "/cart/add.js?id=1", "/api/pageview", "/api/heartbeat"]) fetch(url)"""
    site["/"] = page(f'<script src="/cart/change.js?line=1"></script><script>{code}</script>')
    site["/priced"] = page(script('fetch("/rpc/zq", {method: "POST"})'))
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tcookie-secret-12345\n")
    found = render("/", "/priced", cookies="cookies.txt")
    signed = {each.path for each in site.requests if "secret" in str(each.headers)} - {"/robots.txt"}
    assert signed == {"/", "/priced", "/api/price"}
    assert set(site.targets()) == signed | {"/api/enrol", "/rpc/zq"}
    assert (found["/"].status, found["/priced"].status) == ("complete", "partial")


def test_a_compare_button_and_a_review_forms_button_are_not_clicked(site, render):
    compare = button("<i></i>", "/zq/one", "POST", 'data-toggle="tooltip" data-original-title="Vertaa"')
    form = "<textarea></textarea>" + button("Continue", "/zq/two", "POST", 'type="button" id="button-review"')
    site["/"] = page(f'<div class="tab-content">{compare}<form id="form-review">{form}</form></div>')
    assert (render("/")["/"].status, site.targets()) == ("complete", ["/"])


def test_a_forbidden_script_and_an_empty_reply_leave_a_set_complete(site, render):
    site["/robots.txt"], site["/api/ratings"] = "User-agent: *\nDisallow: /modules/", Reply("", 200)
    site["/api/grades"] = Reply("", headers={"Content-Type": "application/json"})
    code = 'fetch("/api/ratings").then((reply) => reply.json()); fetch("/api/grades").then((reply) => reply.json())'
    site["/"] = page(f'<script src="/modules/a.js"></script><script>{code}</script>')
    assert render("/")["/"].errors == []


def test_a_quantity_is_not_stepped_up(site, render):
    site["/"] = page('<input value="1">', button("+", "/zq/price?count=2", "GET", ""))
    assert (render("/")["/"].status, site.targets()) == ("complete", ["/"])
