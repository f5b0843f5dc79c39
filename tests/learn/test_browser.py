"""`verify`, and what reaches the browser: the fetching flags, and a user's own hands."""

import json
import secrets
import ssl
from pathlib import Path

import trustme

from tests.browser import chromium_program
from tests.support.commands import exported, run, start
from tests.support.programs import free_port, wait_until
from tests.support.site import Reply, link, page, redirect

QUICK = ("--wait", 0.3)


def fetching(*urls):
    """A script that asks for these URLs, in which ID is the page's."""
    calls = "".join(f'fetch("{url}".replace("ID", location.pathname.split("/").pop()));' for url in urls)
    return f"<script>{calls}</script>"


def test_verify_tells_gaps_from_what_is_not_one(browser, site):
    calls = fetching(
        "/api/price?id=ID", "/api/stock?id=ID&shop=2", "/api/notes/ID", "/api/menu", "/api/cart/add?id=ID"
    )
    site.routes |= {f"/p/{n}": page(calls, link(f"/p/{3 - n}")) for n in (1, 2)}
    site["/api/price"] = lambda asked: {"cents": asked.query["id"], "served": secrets.token_hex(4)}
    site["/api/stock"] = lambda asked: {"left": int(asked.query["shop"]), "of": asked.query["id"]}
    site.routes |= {f"/api/notes/{n}": {"note": n} for n in (1, 2)}
    site.routes |= {"/api/menu": ["a"], "/api/cart/add": {"ok": True}}
    interfaces = {
        "price": {"url": "/api/price?id=${page.id}"},
        "stock": {"url": "/api/stock?id=${page.id}&shop=1"},
    }

    def verify(status):
        kind = {"fields": {"id": {"url": r"/p/(\d+)"}}, "interfaces": interfaces}
        Path("recipe.json").write_text(json.dumps({"pages": {"thing": kind}}))
        done = run("verify", site.url("/p/1"), "--recipe", "recipe.json", "--json", *QUICK, status=status)
        return {row["interface"]: row for row in json.loads(done.stdout)["pages"][0]["interfaces"]}

    rows = verify(3)
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "price": "matches",
        "stock": "differs",
        "notes": "missing",
        "menu": "same everywhere",
        "add": "left out",
    }
    assert rows["stock"]["detail"] == "left: the browser got 2, the recipe 1"
    interfaces |= {
        "stock": {"url": "/api/stock?id=${page.id}&shop=2"},
        "notes": {"url": "/api/notes/${page.id}"},
    }
    assert verify(0)["notes"]["verdict"] == "matches"


def test_verify_is_not_misled_by_two_pages_that_share_a_seller(browser, site):
    script = """<script>fetch("/api/stock/" + location.pathname.split("/").pop()).then(reply => reply.json())
        .then(stock => fetch("/api/seller/" + stock.seller))</script>"""
    for n, seller in {1: 501, 2: 501, 3: 502}.items():
        site[f"/p/{n}"] = page(script, link("/p/2"), link("/p/3"))
        site[f"/api/stock/{n}"], site[f"/api/seller/{seller}"] = {"seller": seller}, {"stars": seller % 5}
    kind = {"fields": {"id": {"url": r"/p/(\d+)"}}, "interfaces": {"stock": {"url": "/api/stock/${page.id}"}}}
    Path("recipe.json").write_text(json.dumps({"pages": {"thing": kind}}))
    done = run("verify", site.url("/p/1"), "--recipe", "recipe.json", "--json", *QUICK, status=3)
    rows = json.loads(done.stdout)["pages"][0]["interfaces"]
    assert {row["interface"]: row["verdict"] for row in rows} == {"stock": "matches", "seller": "missing"}


def test_late_calls_any_encoding_and_a_token_that_is_bound_to_its_page(browser, site):
    tokens = {}
    script = """<script>(async () => {
      const n = location.pathname.match(/\\d+$/)[0], {csrf} = await (await fetch("/api/hello")).json();
      const {rel} = await (await fetch("/api/more?id=" + n, {headers: {"X-Csrf": csrf}})).json();
      document.body.innerHTML = rel.map((r) => `<a href="/${r.shelf}/${r.name}-${r.id}">x</a>`).join("");
      fetch("/api/chinese?id=" + n); fetch("/api/plain?id=" + n); fetch("/api/json?id=" + n);
      setTimeout(() => fetch("/api/late?id=" + n), 700);
    })()</script>"""

    def row(n):
        return {"id": n, "shelf": ("tea", "pots")[n % 2], "name": "abcdefg"[n % 7] * 3}

    def path(n):
        return "/{shelf}/{name}-{id}".format(**row(n))

    def document(_):
        tokens[visit := secrets.token_hex(4)] = secrets.token_hex(12)
        return Reply(page(script), headers={"Set-Cookie": f"visit={visit}; Path=/"})

    def token(asked):
        return tokens.get(asked.headers.get("Cookie", "").removeprefix("visit="))

    def more(asked):
        rows = [row((int(asked.query["id"]) + k) % 9 + 100) for k in (0, 2)]
        return {"rel": rows} if asked.headers["X-Csrf"] == token(asked) else Reply("", 403)

    def encoded(text, encoding, kind):
        return lambda asked: Reply(
            (text % asked.query["id"]).encode(encoding), headers={"Content-Type": kind}
        )

    site.routes |= {path(n): document for n in range(100, 109)}
    site["/api/hello"] = lambda asked: {"csrf": token(asked)} if token(asked) else Reply("", 403)
    site["/api/chinese"] = encoded('{"name": "水壶 %s"}', "gbk", "application/json; charset=gbk")
    site["/api/plain"] = encoded("<p>Größe %s</p>", "utf-8", "text/html")
    site["/api/json"] = encoded('{"name": "Größe %s"}', "utf-8", "text/plain")
    site.routes |= {"/api/more": more, "/api/late": lambda asked: {"late": asked.query["id"]}}
    done = run("learn", site.url(path(100)), site.url(path(101)), "-o", "recipe.yaml", *QUICK, status=None)
    assert done.returncode == 0, done.stdout
    run("crawl", "--recipe", "recipe.yaml")
    sets = {each["url"]: each["data"] for each in exported()}
    assert {url: data["late"] for url, data in sets.items()} == {
        site.url(path(n)): {"late": str(n)} for n in range(100, 109)
    }


def test_credentials_reach_the_seeds_site_alone_and_picked_pages_obey_robots(browser, make_site):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    site, other = make_site(tls=tls), make_site(tls=tls)

    def guarded(answer):
        def check(asked):
            is_in = asked.headers["X-Key"] == "open-sesame" and "sid=c00kie-value" in asked.headers.get(
                "Cookie", ""
            )
            return answer(asked) if is_in else Reply("", 403)

        return check

    scripts = f'<script src="/moved.js"></script><script src="{other.url("/lib.js")}"></script>'
    html = page(scripts, fetching("/api/price?id=ID"), *(link(f"/p/{n}") for n in (2, 3, 4)))
    site.routes |= {f"/p/{n}": guarded(lambda _: html) for n in (1, 2, 3, 4)}
    site["/api/price"] = guarded(lambda asked: {"of": asked.query["id"]})
    site["/moved.js"] = redirect(other.url("/moved.js"))
    site["/robots.txt"] = "User-agent: *\nDisallow: /p/4\n"
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tc00kie-value\n")
    flags = ("-H", "X-Key: open-sesame", "--cookies", "cookies.txt", "--ca-file", "ca.pem")
    run("learn", site.url("/p/1"), "-o", "recipe.yaml", *flags, *QUICK)

    assert site.hits("/p/3") and not site.hits("/p/4")
    assert set(other.targets()) == {"/moved.js", "/lib.js"}
    assert not any(asked.headers["X-Key"] for asked in other.requests)
    text = Path("recipe.yaml").read_text()
    assert "/api/price" in text and "open-sesame" not in text and "c00kie" not in text


def test_the_browser_goes_through_the_proxy_and_a_redirect_takes_no_header_away(browser, site, make_site):
    proxy, other = make_site(), make_site()
    for n in (1, 2):
        proxy[site.url(f"/p/{n}")] = page('<script src="/moved.js"></script>', fetching("/api/price?id=ID"))
    proxy[site.url("/api/price")] = lambda asked: {"of": asked.query["id"]}
    proxy[site.url("/moved.js")] = redirect(other.url("/moved.js"))
    flags = ("--proxy", proxy.origin, "-H", "X-Key: open-sesame", *QUICK)
    run("learn", site.url("/p/1"), site.url("/p/2"), "-o", "recipe.yaml", *flags)
    assert not site.requests and not other.requests
    assert {asked.headers["X-Key"] for asked in proxy.hits(site.url("/moved.js"))} == {"open-sesame"}
    assert {asked.headers["X-Key"] for asked in proxy.hits(other.url("/moved.js"))} == {None}


def test_a_login_and_a_click_in_the_window_are_learned(browser, site):
    from playwright.sync_api import sync_playwright

    form = '<form method="post" action="/login"><input name="user"><input name="password"><button>In</button></form>'
    button = """<button onclick="fetch('/api/specs?id=' + location.pathname.slice(3))">Specs</button>"""

    def inside(answer):
        return lambda asked: (
            answer if "sid=s3ss10n" in asked.headers.get("Cookie", "") else redirect("/login")
        )

    def login(asked):
        is_right = asked.body == b"user=ann&password=hunter2hunter2"
        return redirect("/p/1", **{"Set-Cookie": "sid=s3ss10n; Path=/"}) if is_right else page(form)

    site.routes |= {f"/p/{n}": inside(page(button, title=n)) for n in (1, 2, 3)}
    site.routes |= {"/login": login, "/api/specs": inside(lambda asked: {"weight": asked.query["id"]})}
    port = free_port()
    # The test takes the user's place through the debugging port, so it needs no display.
    script = Path("chromium").absolute()
    script.write_text(
        f'#!/bin/sh\nexec {chromium_program()} --headless --remote-debugging-port={port} "$@"\n'
    )
    script.chmod(0o755)
    with start(
        "learn", site.url("/p/1"), site.url("/p/2"), "-o", "recipe.yaml", "--headed", "--browser", script
    ) as learning:
        for n in (1, 2):
            while "Close its tab" not in (line := learning.stderr.readline()):
                assert line
            wait_until(lambda n=n: site.hits("/login" if n == 1 else "/p/2"), seconds=30)
            with sync_playwright() as playwright:
                hands = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
                (tab,) = [tab for context in hands.contexts for tab in context.pages if site.host in tab.url]
                if n == 1:
                    tab.fill("[name=user]", "ann")
                    tab.fill("[name=password]", "hunter2hunter2")
                    tab.click("text=In")
                with tab.expect_response("**/api/specs*") as reply:
                    tab.click("text=Specs")
                reply.value.finished()
                tab.wait_for_timeout(500)
                tab.close()
        said = learning.stderr.read()
    assert learning.returncode == 0, said
    assert "hunter2" not in Path("recipe.yaml").read_text()
    env = {"SITE_USER": "ann", "SITE_PASSWORD": "hunter2hunter2"}
    run("crawl", site.url("/p/3"), "--recipe", "recipe.yaml", env=env)
    assert exported()[0]["data"]["specs"] == {"weight": "3"}


def test_a_page_that_cannot_be_loaded_and_a_browser_that_is_not_there(browser, site):
    assert "it answered 404" in run("learn", site.url("/p/1"), "-o", "r.yaml", *QUICK, status=1).stderr
    assert (
        "--browser" in run("learn", site.url("/p/1"), "-o", "r.yaml", "--browser", "./none", status=2).stderr
    )
    assert not Path("r.yaml").exists()
