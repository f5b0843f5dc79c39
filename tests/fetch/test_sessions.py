import base64
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

import pageset
from pageset import Call, Handler, PagesetError
from tests.support.commands import exported, run
from tests.support.site import Reply, call, link, page, redirect


def everything_stored():
    with closing(sqlite3.connect("pageset.db")) as connection:
        bodies = [
            zstandard.decompress(body).decode()
            for (body,) in connection.execute("SELECT body FROM responses")
        ]
        return "\n".join([*connection.iterdump(), *bodies])


def test_a_pages_cookies_and_address_reach_its_own_calls(site, crawl):
    def product(request):
        if "seen" not in request.headers.get("Cookie", ""):
            return redirect(request.target, **{"Set-Cookie": "seen=1"})
        return Reply(page(call("/api/price")), headers={"Set-Cookie": f"sku={request.query['n']}; Path=/api"})

    site["/p"], site["/api/price"] = (
        product,
        lambda r: [sorted(r.headers["Cookie"].split("; ")), r.headers["Referer"]],
    )
    for path, each in crawl("/p?n={1-9}").items():
        assert each.data["price"] == [[["seen=1", f"sku={path[-1]}"], site.url(path)]]


def test_credentials_stay_on_the_seeds_site(site, make_site, crawl):
    class Keyed(Handler):
        name = "keyed"

        def discover(self, page):
            yield Call("/hop", headers={"X-Key": "the-handlers-key"})

    other = make_site()
    site["/"], site["/hop"], other["/landing"] = page(), redirect(other.url("/landing")), {}
    headers = {
        "Authorization": "Bearer abc123def456",
        "X-Team": "blue",
        "Accept-Language": "de",
        "User-Agent": "me",
    }
    crawl("/", headers=headers, handlers=[Keyed], allow_hosts=[other.host])
    assert {name: site.hits("/hop")[0].headers[name] for name in headers} == headers
    for request in other.requests:
        assert not {"Authorization", "X-Team", "X-Key"} & set(request.headers)
        assert (request.headers["Accept-Language"], request.headers["User-Agent"]) == ("de", "me")
    assert other.hits("/landing")[0].headers["Referer"] == site.url("/")


def test_secrets_are_never_stored_and_must_be_given_again(site):
    def echo(request):
        body = {name: request.headers[name] for name in ("Authorization", "Cookie", "X-Api-Key")}
        return Reply(body, headers={"Set-Cookie": "sid=renewed-session-77"})

    site["/p/1"], site["/p/2"], site["/api/me"] = page(call("/api/me"), link("/p/2")), page(), echo
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tsession-cookie-42\n")
    flags = ["--bearer", "bearer-token-99", "--cookies", "cookies.txt", "-H", "X-Api-Key: api-key-1234"]
    first = run("crawl", site.url("/p/1"), *flags, "--log", "log.jsonl")
    assert site.hits("/api/me")[0].headers["Cookie"] == "sid=session-cookie-42"
    refusal = run("resume", "--depth", 2, *flags[:2], status=2).stderr
    assert "--cookies and header X-Api-Key" in refusal
    run("resume", "--depth", 2, *flags)
    assert site.hits("/p/2")[0].headers["Authorization"] == "Bearer bearer-token-99"
    seen = everything_stored() + json.dumps(exported("--jobs")) + Path("log.jsonl").read_text() + first.stderr
    assert "~secret.header.Authorization~" in seen
    assert not [
        s for s in ("bearer-token-99", "session-cookie-42", "renewed-session-77", "api-key-1234") if s in seen
    ]


@pytest.mark.parametrize("in_url", [False, True])
def test_basic_auth(site, in_url):
    site["/"] = page()
    run(
        "crawl",
        *([site.url().replace("//", "//ann:p%40ss@")] if in_url else [site.url(), "--auth", "ann:p@ss"]),
    )
    assert site.hits("/")[0].headers["Authorization"] == f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert "ann:" not in everything_stored()


LINE = "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tabc"


@pytest.mark.parametrize(
    "content",
    [
        f"# Netscape HTTP Cookie File\n\n#HttpOnly_{LINE}\n".encode(),
        f"\ufeff{LINE}\r\n".encode(),
        LINE.replace("\t0\t", "\t\t").encode(),
        f"{LINE}\r\n".encode("utf-16"),
        f"  {LINE.expandtabs()}  \n127.0.0.1\tFALSE\t/\tFALSE\t5\told\tx\n.b.example\tTRUE\t/\tFALSE\t0\tb\ty".encode(),
    ],
)
def test_cookie_files_as_they_are_saved(site, crawl, content):
    site["/"] = page()
    Path("cookies.txt").write_bytes(content)
    crawl("/", cookies="cookies.txt")
    assert site.hits("/")[0].headers["Cookie"] == "sid=abc"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\nsid=abc; b=c", "cookies.txt:2: not a Netscape"),
        ("", "no cookies"),
        (LINE.replace("\t0", "\t5"), "expired"),
    ],
)
def test_a_bad_cookie_file_says_why(crawl, content, cause):
    Path("cookies.txt").write_text(content)
    with pytest.raises(PagesetError, match=cause):
        crawl("/", cookies="cookies.txt")


def test_a_header_cannot_smuggle_another(crawl):
    with pytest.raises(PagesetError, match="HTTP forbids"):
        crawl("/", headers={"X-A": "1\r\nX-B: 2"})


RECIPE = """
seeds: ["ORIGIN/p?n={1-30}"]
setup:
  form: {url: "ORIGIN/login", fields: {csrf: {css: "input::attr(value)"}}}
  login:
    url: ORIGIN/session
    form: {password: "${env.SHOP_PASSWORD}", csrf: "${setup.form.csrf}"}
    fields: {token: {json: token}}
pages:
  product:
    match: /p
    interfaces:
      price: {url: /api/price, params: {token: "${setup.login.token}"}}
"""


def test_a_login_runs_once_for_all_workers_and_again_when_it_expires(site):
    tokens = []

    def log_in(request):
        if (
            request.body != b"password=open-sesame-1&csrf=csrf-value-5"
            or request.headers["Cookie"] != "pre=1"
        ):
            return Reply("", 401)
        tokens.append(f"token-number-{len(tokens)}")
        return Reply({"token": tokens[-1]}, headers={"Set-Cookie": f"sid=cookie-for-{tokens[-1]}"})

    def price(request):
        expired = len(tokens) == 1 and len(site.hits("/api/price")) > 10
        good = (
            request.query["token"] == tokens[-1] and f"cookie-for-{tokens[-1]}" in request.headers["Cookie"]
        )
        return {"p": 1} if good and not expired else Reply("", 401)

    site["/login"] = Reply('<input value="csrf-value-5">', headers={"Set-Cookie": "pre=1"})
    site["/session"], site["/p"], site["/api/price"] = log_in, page(), price
    Path("recipe.yaml").write_text(RECIPE.replace("ORIGIN", site.origin))
    assert "SHOP_PASSWORD" in run("crawl", "--recipe", "recipe.yaml", status=2).stderr
    wrong = run("crawl", "--recipe", "recipe.yaml", env={"SHOP_PASSWORD": "wrong"}, status=1)
    assert 'setup step "login"' in wrong.stderr
    run("crawl", "--recipe", "recipe.yaml", "--workers", 2, env={"SHOP_PASSWORD": "open-sesame-1"})
    assert len(tokens) == 2
    asked = len(site.requests)
    run("reparse")
    assert ([each["data"]["price"] for each in exported()], len(site.requests)) == ([{"p": 1}] * 30, asked)
    assert not [
        secret for secret in ("token-number", "open-sesame", "csrf-value") if secret in everything_stored()
    ]


def test_everyday_cookie_values_are_not_taken_out_of_the_data(site, crawl):
    site["/"], site["/api/london"] = page(call("/api/london")), {"city": "london", "sku": "100012043978"}
    found = crawl("/", headers={"Cookie": "city=london; viewed=100012043978"})["/"]
    assert found.data["london"] == [site.routes["/api/london"]]
    assert crawl.again("reparse")["/"].data == found.data


def test_a_sites_script_on_another_host_is_read_without_credentials(site, make_site, crawl):
    cdn = make_site()
    cdn["/shop.js"] = Reply('fetch("/api/price")', headers={"Content-Type": "text/javascript"})
    site["/p"], site["/api/price"] = page(f'<script src="{cdn.url("/shop.js")}"></script>'), {"p": 1}
    Path("cookies.txt").write_text(LINE)
    sets = crawl("/p?n={1-3}", headers={"X-Key": "the-users-key"}, cookies="cookies.txt")
    assert [each.data["price"] for each in sets.values()] == [[{"p": 1}]] * 3
    assert cdn.targets() == ["/shop.js"]
    assert not any({"X-Key", "Cookie"} & set(request.headers) for request in cdn.requests)


def test_what_a_guest_is_shown_too_is_no_secret(site, crawl):
    product, session = "550e8400-e29b-41d4-a716-446655440000", "9f8a7b6c5d4e3f2a1b0c"
    site["/p/blue-kettle-2000"] = page(call("/api/item"), link("/p/blue-kettle-2000"))
    site["/api/item"] = lambda request: {
        "id": product,
        "updated": 1767225600,
        "you": session * (session in request.headers.get("Cookie", "")),
    }
    cookies = f"viewed=blue-kettle-2000; last={product}; session_start=1767225600; zq={session}"
    found = crawl("/p/blue-kettle-2000", headers={"Cookie": cookies, "authority": site.host})
    assert found["/p/blue-kettle-2000"].data["item"] == [
        {"id": product, "updated": 1767225600, "you": "~secret.cookie.zq~"}
    ]
    assert everything_stored().count("~secret.") == everything_stored().count("~secret.cookie.zq~")


def test_a_password_a_pin_a_copied_token_and_a_key_are_hidden_however_they_come(site):
    site["/p"] = page("<p>Hello ann (pw42)</p>")
    site["/api/price"] = lambda request: {"pin": int(request.headers["X-Pin"]), "key": request.query["key"]}
    recipe = 'pages: {item: {interfaces: {price: {url: "/api/price?key=${vars.key}"}}}}'
    Path("recipe.yaml").write_text(recipe)
    Path("copied.txt").write_text(f"curl '{site.url('/p?access_token=tok93x')}'")
    flags = ["--curl", "copied.txt", "--auth", "ann:pw42", "-H", "X-Pin: 48151"]
    said = run("crawl", "--recipe", "recipe.yaml", *flags, "--var", "key=sk_live_4f9a7").stderr
    assert site.targets() == ["/p?access_token=tok93x", "/api/price?key=sk_live_4f9a7"]
    seen = everything_stored() + json.dumps(exported("--jobs")) + said
    assert [each for each in ("pw42", "48151,", "tok93x", "sk_live") if each in seen] == []
    assert "--var key" in run("retry", *flags, status=2).stderr
    run("retry", *flags, "--var", "key=sk_live_4f9a7")
    run("reparse")
    assert [each["status"] for each in exported()] == ["complete"]


@pytest.mark.parametrize("how", ["typed", "pattern", "file"])
def test_a_token_in_a_seed_is_sent_and_never_stored(site, how):
    site["/p/1"] = page('<a href="/p/2?access_token=tok93x">ethereum</a>')
    site["/p/2"] = Reply("", 503)
    urls = [site.url(f"/p/{n}?access_token=tok93x&token=ethereum") for n in (1, 2)]
    Path("seeds.txt").write_text("\n".join(urls))
    seeds = {"typed": urls, "pattern": [urls[0].replace("/1?", "/{1-2}?")], "file": ["--seeds", "seeds.txt"]}
    said = run("crawl", *seeds[how], "--retries", 0, status=3).stderr
    assert "--var access_token" in run("retry", status=2).stderr
    site["/p/2"] = page()
    run("retry", "--var", "access_token=tok93x")
    assert sorted(site.targets()) == [url.removeprefix(site.origin) for url in (*urls, urls[1])]
    seen = everything_stored() + json.dumps(exported("--jobs", "--links")) + said
    assert "tok93x" not in seen and "token=ethereum" in seen


@pytest.mark.parametrize("pair", ["api_key=sesame", "access_token=48151623", "token=qwrtzpsdfghjklxcvb"])
def test_a_token_of_any_form_is_hidden_wherever_it_stands_in_a_file(site, pair):
    Path("seeds.txt").write_text(
        "\n".join(site.url(f"/p?n={n}" + f"&{pair}" * (n > 140)) for n in range(150))
    )
    site["/p"] = page()
    run("crawl", "--seeds", "seeds.txt", "--max-pages", 1)
    assert "n=149" in everything_stored() and pair.partition("=")[2] not in everything_stored()


def test_a_copied_request_goes_out_as_curl_would_send_it(site):
    site.otherwise = page()
    url = site.url(r"/docs/html/?filter\[color\]=red")
    Path("copied.txt").write_text(rf"curl '{url}' -b 'a=1; b=2; a=3' -H $'X-City: K\xc3\xb6ln'")
    run("crawl", "--curl", "copied.txt")
    (request,) = site.hits("/docs/html/")
    assert (request.query, request.headers["Cookie"]) == ({"filter[color]": "red"}, "a=1; b=2; a=3")
    assert request.headers["X-City"].encode("latin-1").decode() == "Köln"
    site["/api/html/"] = {"rows": [{"a": 1}]}
    Path("copied.txt").write_text(f"curl '{site.url('/api/html/')}' -H 'Referer: {site.url('/p/1')}'")
    run("probe", "--curl", "copied.txt", "-o", "shop.yaml")
    run("crawl", site.url("/p/1"), "--recipe", "shop.yaml")


def test_a_session_outlives_a_crawl_in_a_language_that_no_list_holds(site, crawl):
    done = []

    def is_member(request):
        return "sid=member-session" in request.headers.get("Cookie", "")

    def shown(*parts, title="Bolt"):
        def answer(request):
            own = link("/fiok/kilepes") + link("/fiok/rendelesek") + '<a href="/viszlat">Viszlát</a>'
            menu = f'<nav><a href="/bolt">Bolt</a><a href="/">Főoldal</a>{own * is_member(request)}</nav>'
            return page(menu, *parts, title=title).replace(
                "PRICE", "€5.00" if is_member(request) else "€9.00"
            )

        return answer

    def act(answer):
        return lambda request: (done.append(request.target) if is_member(request) else None) or answer

    names = ("kanna", "bogre", "tal")
    card = '<li><a href="/{0}"><img src="/a.jpg">{0}</a> PRICE <a href="/kosarba/{1}">Kosárba</a></li>'
    site["/"] = shown()
    site["/bolt"] = shown("<ul>", *(card.format(name, number) for number, name in enumerate(names)), "</ul>")
    for name in (*names, "rejtett"):
        site[f"/{name}"] = shown(
            f'<p class="price">PRICE</p><button name="cart">+</button><a href="/{name}?kedvenc=1">♥</a>',
            title=name,
        )
        site[f"/{name}?kedvenc=1"] = act(site.routes[f"/{name}"])
    site["/fiok/rendelesek"] = lambda request: page() if is_member(request) else Reply("", 401)
    site["/fiok/kilepes"], site["/viszlat"] = act(Reply("", 401)), act(page("Viszlát!"))
    listed = ("/rejtett", "/viszlat", "/fiok/kilepes", "/logout", "/cart/add?id=1", "/kosarba/9")
    site["/sitemap.xml"] = (
        f"<urlset>{''.join(f'<url><loc>{site.url(each)}</loc></url>' for each in listed)}</urlset>"
    )
    site.otherwise = act(redirect("/bolt"))
    site["/robots.txt"] = f"Sitemap: {site.url('/sitemap.xml')}"
    for follow in ("auto", "all"):
        crawl("/", table="products", follow=follow, headers={"Cookie": "sid=member-session"})
        assert [each for each in done if not each.startswith(("/products.json", "/wp-json"))] == []
        prices = {
            row["url"].removeprefix(site.origin): row["price"] for row in exported("--table", "products")
        }
        assert prices == {f"/{name}": 5 for name in (*names, "rejtett")}


def test_a_shop_behind_a_login_is_crawled_by_its_lists(site, crawl):
    def private(body):
        return lambda request: body if request.headers["Cookie"] else Reply("", 401)

    site["/"] = private(
        page('<nav><a href="/category/kannak">Kannák</a><a href="/kilepes">Kilépés</a></nav>')
    )
    site["/category/kannak"] = private(page(*(f'<a href="/aru?n={n}">Áru {n}</a>' for n in (1, 2))))
    site["/aru"] = site["/kilepes"] = private(page())
    found = crawl("/", depth=3, follow="all", headers={"Cookie": "sid=member-session"})
    assert {each.status for each in found.values()} == {"complete"}
    assert (len(found), [each.headers["Cookie"] for each in site.hits("/kilepes")]) == (4, [None])


def test_only_the_fetcher_sends_and_it_asks_the_gate_at_every_hop(site, crawl):
    sources = {path: path.read_text() for path in Path(pageset.__file__).parent.rglob("*.py")}
    assert [
        path.name for path, text in sources.items() if "Outgoing(" in text and "class Outgoing" not in text
    ] == ["fetcher.py"]
    site["/"] = page(
        link("/hop"),
        call("/api/hop"),
        '<script src="/hop.js"></script><script src="/cart/clear.js"></script>',
    )
    site["/hop"] = site["/api/hop"] = site["/hop.js"] = redirect("/cart/add?id=1")
    crawl("/", depth=2, follow="all")
    assert sorted(site.targets()) == ["/", "/api/hop", "/hop", "/hop.js"]
    assert crawl.last.counts()["skipped"] == 1
