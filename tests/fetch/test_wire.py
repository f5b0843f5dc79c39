"""What a browser reads, pageset reads."""

import email.utils
import time

import httpx
import pytest

import pageset
from pageset import Call, Handler
from pageset.model import received
from tests.support.commands import run
from tests.support.site import Reply, call, in_turn, link, page

GOOD = page(title="Good")


def raw(*headers, status="200 OK", body=GOOD):
    def answer(request):
        lines = [f"HTTP/1.1 {status}", "Connection: close", "Content-Type: text/html", *headers, "", body]
        request.stream.write("\r\n".join(lines).encode("latin-1"))

    return answer


def test_replies_that_bend_the_rules(site, crawl):
    length = f"Content-Length: {len(GOOD)}"
    bent = {
        "/length": raw(length, length),
        "/location": raw("Location: /good", "Location: /good", status="302 Found"),
        "/many": raw(*(f"X-{number}: 1" for number in range(150))),
        "/space": raw("X Powered By: us", length),
        "/gap": raw("X-Cache : hit"),
        "/folded": raw("X-Long: one", " two"),
        "/long": raw("Content-Security-Policy: " + "a" * 60_000),
        "/bare": raw(status="200"),
        "/latin": raw("X-Town: K\xf6ln"),
        "/hints": lambda request: request.stream.write(b"HTTP/1.1 103 Early Hints\r\n\r\n") and GOOD,
    }
    site.routes |= bent | {"/good": GOOD}
    sets = crawl(*bent, retries=0)
    assert {path: each.errors or each.data["page"]["title"] for path, each in sets.items()} == dict.fromkeys(
        bent, "Good"
    )


def test_a_205_is_empty(site, crawl_on_each):
    site["/"] = page("<script>fetch('/api/seen').then(r => r.json())</script>")
    site["/api/seen"] = Reply("", 205, {"Content-Type": "application/json"})
    assert crawl_on_each("/")["/"].status == "complete"


BIG = [f"{name}={name * 3900}" for name in "abc"]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (['sid="a\\054b"'], 'sid="a\\054b"'),
        (["a=1; Path=/caf%C3%A9", "b=1; Path=/cafe"], "a=1"),
        (BIG, "; ".join(BIG)),
        (["a=wide; Path=/", "a=near; Path=/caf%C3%A9/"], "a=near; a=wide"),
        (["a=1", "b=2", "c=3", "a=; Max-Age=0", "b=; Expires=Thu, 01-Jan-1970 00:00:01 GMT"], "c=3"),
        (['cart={"id": 1, "n":[2]}', "a[b]=x=y", "bare"], 'cart={"id": 1, "n":[2]}; a[b]=x=y; bare'),
        (["town=K\xf6ln"], "town=K\xf6ln"),
        (["a=1; Secure", "b=1; Domain=example.com", "c=1; Expires=nonsense; Partitioned"], "c=1"),
    ],
)
def test_cookies_go_back_byte_for_byte(site, crawl_on_each, given, sent):
    site["/"] = raw(*(f"Set-Cookie: {each}" for each in given), body=page(call("/café/stock")))
    site["/caf%C3%A9/stock"] = {}
    assert crawl_on_each("/")["/"].status == "complete"
    assert site.requests[-1].headers["Cookie"] == sent


def on_mock(seed, replies, **settings):
    """The requests of a crawl by URL. They go to a MockTransport, so no socket is opened."""
    seen = {}

    def answer(request):
        seen[str(request.url)] = request
        return replies.get(str(request.url)) or httpx.Response(404)

    pageset.crawl(seed, transport=httpx.MockTransport(answer), render="never", **settings)
    return seen


def test_a_cookies_domain_has_no_case_and_stays_within_the_site():
    seed, stock = "https://www.shop.example/", "https://api.shop.example/stock"
    cookies = [("Set-Cookie", each) for each in ("a=1; Domain=Shop.Example", "b=1", "c=1; Domain=example")]
    seen = on_mock(seed, {seed: httpx.Response(200, headers=cookies, html=page(call(stock)))})
    assert seen[stock].headers["Cookie"] == "a=1"


def test_credentials_do_not_follow_a_redirect_into_the_clear():
    secure, clear, back = "https://shop.example/", "http://shop.example/a", "https://shop.example/b"
    replies = {
        secure: httpx.Response(302, headers={"Location": clear}),
        clear: httpx.Response(302, headers={"Location": back}),
    }
    seen = on_mock(secure, replies, headers={"Authorization": "Bearer abcdefgh", "X-Key": "12345678"})
    has_them = [{"authorization", "x-key"} & set(seen[url].headers) for url in (secure, clear, back)]
    assert list(map(len, has_them)) == [2, 0, 2]


@pytest.mark.parametrize(
    "spell", [time.asctime, lambda when: time.strftime("%A, %d-%b-%y %H:%M:%S GMT", when)]
)
def test_a_date_in_retry_after_is_gmt_wherever_we_are(site, spell):
    when = []

    def busy(_):
        when.append(spell(time.gmtime(time.time() + 3)))
        return Reply("", 503, {"Retry-After": when[0]})

    site["/"] = in_turn(busy, lambda _: when.append(time.time()) or GOOD)
    run("crawl", site.url(), env={"TZ": "Asia/Shanghai"})
    assert when[1] > email.utils.mktime_tz((*email.utils.parsedate(when[0]), 0)) - 0.1


def test_a_robots_file_is_read_as_far_as_its_rfc_asks(site, make_site, crawl_on_each):
    site["/robots.txt"] = "User-agent: *\nDisallow: /closed\n" + "# padding\n" * 200_000
    broken, dead = make_site(), make_site()
    broken["/robots.txt"] = Reply("not gzip", 404, {"Content-Encoding": "gzip"})
    dead["/robots.txt"] = lambda request: None
    site["/open"] = site["/closed"] = broken["/"] = GOOD
    sets = crawl_on_each("/open", "/closed", broken.url(), dead.url(), max_body=100_000, retries=0)
    assert [each.status for each in sets.values()] == ["complete", "failed", "complete", "failed"]
    assert "robots.txt" in sets[dead.url()].errors[0]["message"]


def test_what_is_no_page_or_no_script_is_not_read_as_one(site, crawl):
    site["/manual"] = Reply(b"%PDF-1.7\n<a href='/inside'>x</a>" + call("/api/a").encode(), headers={})
    site["/"], site["/app.js"] = page("<script src='/app.js'></script>"), "<html>\nfetch('/api/b')\n</html>"
    assert [each.status for each in crawl("/", "/manual", depth=2, follow="all").values()] == ["complete"] * 2
    assert sorted(site.targets()) == ["/", "/app.js", "/manual"]


def test_a_document_is_never_decoded_as_a_seed_or_as_a_link(site, crawl, monkeypatch):
    decoded, decode = [], received.html_to_unicode
    monkeypatch.setattr(
        received, "html_to_unicode", lambda *given: decoded.append(given[1]) or decode(*given)
    )
    site["/manual"] = site["/other"] = Reply(b"%PDF-1.7\n<a href='/inside'>x</a>")
    site["/help"] = page(link("/other"))
    # A transport that is an object keeps the crawl in this process.
    sets = crawl("/manual", "/help", depth=2, transport=httpx.AsyncHTTPTransport())
    assert [each.status for each in sets.values()] == ["complete"] * 3
    assert set(decoded) - {b""} == {site.routes["/help"].encode()}


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE", "REPORT"])
def test_a_request_goes_out_as_it_was_written(site, crawl_on_each, method):
    target = "/a|b/%7e?q=[1]&r={x}^`&s=%zz"

    class Ask(Handler):
        name = "ask"

        def discover(self, page):
            yield Call(target, method=method, headers={"X-Name": "Zoë"})

    site["/"], site.otherwise = GOOD, {}
    assert crawl_on_each("/", handlers=[Ask], robots=False)["/"].data["ask"] == {}
    sent = site.requests[-1]
    assert (sent.method, sent.target, sent.headers["Host"]) == (method, target, site.host)
    assert sent.headers["X-Name"].encode("latin-1").decode() == "Zoë"
    assert sent.headers["User-Agent"].startswith("pageset/")
    assert not [name for name in sent.headers if name.lower().startswith("sec-")]
