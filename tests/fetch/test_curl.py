import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pageset
from pageset.fetch.curl import parse_curl
from tests.support.commands import exported, run
from tests.support.site import Reply, page

BODY = '{"q":"it\'s 5% ^ off!\\n","é":1}'
POSTS = {
    "chrome": r"""curl 'https://a.example/api?x=1&y=2' \
  -H 'content-type: application/json' \
  -b 'sid=abc; b="c"' \
  --data-raw $'{"q":"it\'s 5% ^ off\u0021\\n","\u00e9":1}'""",
    "chrome, cmd": r'''curl ^"https://a.example/api?x=1^&y=2^" ^
  -H ^"content-type: application/json^" ^
  -b ^"sid=abc; b=^\^"c^\^"^" ^
  --data-raw ^"^{^\^"q^\^":^\^"it's 5^% ^^ off^!^\^\n^\^",^\^"é^\^":1^}^"''',
    "firefox": r"""curl 'https://a.example/api?x=1&y=2' --compressed -X POST -H 'Content-Type: application/json' """
    r"""-H 'Cookie: sid=abc; b="c"' --data-raw $'{"q":"it\'s 5% ^ off\041\\n","\xe9":1}'""",
    "safari": r"""curl 'https://a.example/api?x=1&y=2' \
-X 'POST' \
-H 'Content-Type: application/json' \
-H 'Cookie: sid=abc; b="c"' \
--data-binary $'{"q":"it\'s 5% ^ off!\\n","é":1}'""",
}


@pytest.mark.parametrize("browser", POSTS)
def test_each_browsers_quoting(browser):
    copied = parse_curl("f", POSTS[browser].replace("\n", "\r\n"))
    assert (copied.url, copied.method, copied.body) == ("https://a.example/api?x=1&y=2", "POST", BODY)
    assert copied.headers == {"Content-Type": "application/json", "Cookie": 'sid=abc; b="c"'}


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("ab '\"\\$`^#%\n;&é", max_size=30))
def test_what_a_shell_would_pass_is_what_is_read(body):
    assert parse_curl("f", shlex.join(["curl", "http://a.example/", "--data-raw", body])).body == body


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fetch('https://a.example/')", "no curl command"),
        ("curl 'https://a.example/' -H 'a: b", "never closed"),
        ("curl https://a.example/ -d @notes.txt", "names a file"),
        ("curl https://a.example/ ; touch ran", "more than one command"),
        ("curl https://a.example/ -d a=1", "is a POST"),
    ],
)
def test_refusals(text, cause):
    Path("copied.txt").write_text(text)
    with pytest.raises(pageset.PagesetError, match=cause):
        pageset.crawl(curl="copied.txt")


def test_it_gives_the_seed_and_credentials_that_stay_on_its_site(site, make_site):
    other = make_site()
    site["/item/1"] = other["/"] = page()
    copied = f"curl '{site.url('/item/1')}' -H 'X-Key: key-12345' -H 'If-None-Match: 1' -b 'sid=session-1'"
    run("crawl", "--curl", "-", input=copied)
    sent = site.hits("/item/1")[0].headers
    assert (sent["X-Key"], sent["Cookie"], sent["If-None-Match"]) == ("key-12345", "sid=session-1", None)
    assert "had --curl" in run("retry", status=2).stderr
    run("crawl", other.url(), "--curl", "-", input=copied)
    assert other.hits("/")[0].headers["X-Key"] is None
    assert not any(b"key-12345" in file.read_bytes() for file in Path().glob("pageset.db*") if file.is_file())


@pytest.mark.parametrize("has_page", [True, False])
def test_probe_drafts_the_interface_of_a_post(site, has_page):
    site["/item/4711"] = site["/item/4712"] = page()
    site["/api/offers"] = lambda request: (
        {"price": json.loads(request.body)["id"]} if request.headers["X-Key"] else Reply("", 401)
    )
    Path("copied.txt").write_text(
        f"curl {site.url('/api/offers')} -H 'X-Key: key-12345' -H 'Content-Type: application/json' "
        + f"-H 'Referer: {site.url('/item/4711')}' " * has_page
        + """--data-raw '{"id":4711}'"""
    )
    run("probe", "--curl", "copied.txt", "-o", "shop.yaml")
    assert "key-12345" not in Path("shop.yaml").read_text()
    run("crawl", *[site.url("/item/4712")] * has_page, "--recipe", "shop.yaml", "--curl", "copied.txt")
    assert exported()[0]["data"]["offers"]["price"] == 4711 + has_page


@pytest.mark.parametrize("wrap", [list, lambda cookies: {"cookies": cookies, "origins": []}])
def test_cookies_as_json(site, crawl, wrap):
    site["/"] = page()
    cookie = {"domain": "127.0.0.1", "path": "/", "value": "EUR"}
    cookies = [cookie | {"name": "currency", "expires": -1}, cookie | {"name": "old", "expirationDate": 5.5}]
    Path("state.json").write_text(json.dumps(wrap(cookies)))
    crawl("/", cookies="state.json")
    assert site.hits("/")[0].headers["Cookie"] == "currency=EUR"


def test_a_storage_state_reaches_the_browsers_storage(site, crawl, engine):
    site["/"] = page("<script>fetch('/api/price?in=' + localStorage.getItem('currency'))</script>")
    site["/api/price"] = {"price": 5}
    origins = [{"origin": site.origin, "localStorage": [{"name": "currency", "value": "CHF"}]}]
    Path("state.json").write_text(json.dumps({"cookies": [], "origins": origins}))
    crawl("/", cookies="state.json", render="always", browser=engine)
    assert [each.target for each in site.hits("/api/price")] == ["/api/price?in=CHF"]
