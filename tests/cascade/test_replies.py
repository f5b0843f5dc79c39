"""What sites really send, and the built-in handlers."""

import json
from pathlib import Path

import pytest

from pageset import Call, Handler
from tests.support.commands import run
from tests.support.site import Reply, call, page, redirect


def typed(body, content_type):
    return Reply(body, headers={"Content-Type": content_type})


def test_built_in_handlers_decode_every_kind_of_reply(site, crawl):
    cases = {
        "jsonp": (typed('cb({"t":"ok :)"})', "text/javascript"), {"t": "ok :)"}),
        "guarded": (typed("while(1);[1]", "application/json"), [1]),
        "prefixed": (typed(")]}'\n[1]", "application/json"), [1]),
        "bom": (typed(b"\xef\xbb\xbf{}", "application/json"), {}),
        "mistyped": (typed('{"a":1}', "text/html"), {"a": 1}),
        "untyped": (typed('{"a":1}', None), {"a": 1}),
        "loose": (typed('["a\nb"]', "application/json"), ["a\nb"]),
        "gbk": (typed('["國"]'.encode("gbk"), "application/json; charset=gb2312"), ["國"]),
        "meta": (typed('["é <meta charset=gbk>"]', "application/json"), ["é <meta charset=gbk>"]),
        "fragment": (typed("<p>國</p>".encode("gbk"), "text/html; charset=gb2312"), "<p>國</p>"),
        "feed": (
            typed('<r n="1"><i>a</i><i>b</i><!-- c --></r>', "text/xml"),
            {"r": {"@n": "1", "i": ["a", "b"]}},
        ),
        "words": (typed("in stock", "text/plain"), "in stock"),
        "binary": (typed(b"\0\1", "application/x-thing"), {"contentType": "application/x-thing", "bytes": 2}),
    }
    site["/"] = page(*(call(f"/api/{name}") for name in cases))
    for name, (reply, _) in cases.items():
        site[f"/api/{name}"] = reply
    found = crawl("/")["/"]
    assert {name: found.data[name] for name in cases} == {name: [value] for name, (_, value) in cases.items()}


def test_a_seed_that_is_json_is_its_own_data(site, crawl):
    site["/api"] = {"a": 1}
    assert crawl("/api")["/api"].data == {"page": {"a": 1}}


def test_values_that_databases_refuse_are_stored_and_exported(site, db):
    long_url = "/" + "".join(f"{n * 2654435761 % 2**32:x}" for n in range(640))
    site[long_url] = page(call("/api/odd"))
    site["/api/odd"] = typed(
        '["a\\u0000b", NaN, 1e999, 9007199254740993, 1%s, "\\ud800"]' % ("0" * 30), "text/json"
    )
    run("crawl", site.url(long_url), "--db", db)
    line = run("export", "--db", db).stdout
    found = json.loads(line, parse_constant=pytest.fail)
    assert found["url"] == site.url(long_url)
    assert found["data"]["odd"] == [["a\0b", None, None, 9007199254740993, 10**30, "\ud800"]]
    assert "9007199254740993" in run("export", "--db", db, "--format", "csv").stdout


class Price(Handler):
    name, match = "price", "/api/price"

    def handle(self, reply):
        return reply.json()


@pytest.mark.parametrize(("body", "code"), [("<h3>Wait</h3>", "bad_reply"), ("[" * 5000, "too_deep")])
def test_a_reply_that_cannot_be_read_fails_that_call_and_its_body_is_kept(site, crawl, body, code):
    site["/"], site["/api/price"], site["/api/stock"] = page(call("/api/price"), call("/api/stock")), body, {}
    found = crawl("/", handlers=[Price])["/"]
    assert (found.status, found.data["price"], found.data["stock"]) == ("partial", None, [{}])
    assert found.errors[0]["code"] == code
    assert run("show", site.url("/"), "--interface", "price", "--raw").stdout == body


def test_urls_resolve_as_in_a_browser_and_go_out_as_written(site, crawl):
    links = [
        "x",
        "/a%23b/c%252Fd",
        "/q?b=2&amp;a=1&amp;flag",
        "/&#9731;",
        "http://[oops",
        "/s?q=\xe9",
        "../up#top",
    ]
    body = '<base href="v2/">' + "".join(f'<a href="{href}">a</a>' for href in links)
    site["/a/p"] = typed(page(body).encode("cp1252"), "text/html; charset=windows-1252")
    crawl("/a/p", depth=2, follow="all")
    expected = {"/a/p", "/a/v2/x", "/a%23b/c%252Fd", "/q?b=2&a=1&flag", "/%E2%98%83", "/s?q=%E9", "/a/up"}
    assert sorted(site.targets()) == sorted(expected)


def test_every_reading_of_a_response(site, crawl):
    class Everything(Handler):
        name = "everything"

        def discover(self, page):
            yield Call("/api", params={"sku": page.js("config.product.id"), "tag": ["a&b", "é"]})

        def handle(self, reply):
            return [
                *(reply.status, reply.headers["X-NOTE"], reply.jmespath("sku"), reply.body[:2].decode()),
                *(reply.page.css("i::text").get(), reply.parent.xpath("//h1/text()").get(), reply.job.url),
            ]

    site["/"] = page("<script>var config = {product: {id: 7}}</script>") + "<i>after the end</i>"
    site["/api"] = lambda request: Reply(request.query, headers={"x-note": "n"})
    url = site.url("/api?sku=7&tag=a%26b&tag=%C3%A9")
    expected = [200, "n", "7", '{"', "after the end", "A page", url]
    assert crawl("/", handlers=[Everything])["/"].data["everything"] == expected


FORM = '<form method="post"><input name="u"><input type="password" name="p"></form>'


@pytest.mark.parametrize("answer", [redirect("/users/sign_in?next=1"), page(FORM, title="Log in"), FORM])
def test_a_login_page_in_place_of_data_is_a_failure(site, crawl, answer):
    site["/users/sign_in"] = page("Welcome")
    site["/secret"] = site["/api/orders"] = answer
    site["/open"] = page(call("/api/orders"), FORM, title="Kettle")
    sets = crawl("/secret", "/open")
    assert [(each.status, each.errors[0]["code"]) for each in sets.values()] == [
        ("failed", "login_page"),
        ("partial", "login_page"),
    ]


def test_a_script_that_cannot_be_fetched_leaves_the_set_partial_until_retried(site, crawl):
    site["/"], site["/app.js"] = page('<script src="/app.js"></script>'), Reply("", 500)
    site["/api/price"] = {"p": 1}
    assert crawl("/", retries=0)["/"].errors[0]["code"] == "script_unread"
    assert crawl.again("reparse")["/"].status == "partial"
    site["/app.js"] = typed('fetch("/api/price")', "text/javascript")
    assert crawl.again("retry")["/"].data["price"] == [{"p": 1}]
    assert crawl.again("reparse")["/"].status == "complete"
    assert len(site.hits("/app.js")) == 2


def test_a_404_past_the_last_page_ends_an_open_ended_list(site, crawl):
    site["/p"], site["/api?page=1"], site["/api?page=2"] = page(), [1], [2]
    rows = "{url: /api, paging: {param: page}, rows: {json: '@'}}"
    Path("recipe.yaml").write_text(f"pages: {{p: {{match: /p, interfaces: {{numbers: {rows}}}}}}}")
    found = crawl("/p", recipe="recipe.yaml")["/p"]
    assert (found.status, found.data["numbers"], found.jobs[-1].code) == ("complete", [1, 2], "paging_end")


def test_a_404_within_a_list_of_known_length_is_no_end_of_it(site, crawl):
    site["/"] = page(call("/api/reviews?page=1"))
    site["/api/reviews"] = lambda request: {
        "page": int(request.query["page"]),
        "maxPage": 3,
        "rows": [request.query],
    }
    site["/api/reviews?page=2"] = Reply("", 404)
    found = crawl("/")["/"]
    assert (found.status, found.data["reviews"]) == ("partial", None)
