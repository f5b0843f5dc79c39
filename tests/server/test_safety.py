import httpx
import pytest

from tests.server.serving import TOKEN
from tests.support.commands import run
from tests.support.site import page

PAGES = {"item": {"match": "/"}}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--server-name", "crawler.test"], "needs a token"),
        (["--token", "short"], "16 or more"),
        (["--redis", "127.0.0.1:1"], "--redis is not like"),
    ],
)
def test_it_refuses_to_start(flags, cause):
    assert cause in run("serve", "--port", 0, *flags, status=2).stderr


def test_a_port_in_use_is_named(site):
    port = site.host.partition(":")[2]
    assert f"port {port}: Address already in use" in run("serve", "--port", port, status=1).stderr


def test_the_token_is_needed_for_all_but_health(exposed):
    with httpx.Client(base_url=exposed.url, trust_env=False) as anyone:
        for path in ("/", "/api/crawls", "/metrics", "/tasks", "/openapi.json"):
            assert anyone.get(path).status_code == 401
            assert anyone.get(path, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
            assert anyone.get(path, auth=("me", TOKEN)).status_code == 200
        assert anyone.get("/", headers={"Authorization": b"Basic \xff"}).status_code == 401
        assert anyone.get("/task/stop?name=a", auth=("me", TOKEN)).status_code == 401
        assert anyone.get("/health").json() == {"status": "ok"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Host": "127.0.0.1.other.test"},
        {"Host": "[oops"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Referer": "http://other.test/page"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_foreign_hosts_and_other_sites_are_refused(server, site, headers):
    assert server.http.post("/api/crawls", json={"seeds": [site.url()]}, headers=headers).status_code == 403
    assert server.http.get("/task/end?name=a", headers=headers).status_code == 403


def test_its_own_names_and_origin_pass(server, exposed):
    assert server.http.get(
        "/tasks", headers={"Host": "localhost:1", "Origin": "http://localhost:1"}
    ).is_success
    assert exposed.http.get("/tasks", headers={"Host": "Crawler.test"}).is_success


def test_sizes_are_capped(exposed, site):
    assert exposed.http.post("/api/crawls", content=b" " * 4_000_001).status_code == 413
    assert exposed.http.post("/task/addAndRun", content=iter([b" " * 1_000_001] * 4)).status_code == 413
    seeds = [site.url("/a/{1-600}"), site.url("/b/{1-600}")]
    assert "more than 1,000" in exposed.post("/api/crawls", 400, seeds=seeds)["error"]
    recipe = {"seeds": seeds, "pages": PAGES}
    assert "more than 1,000" in exposed.post("/api/crawls", 400, recipe=recipe)["error"]
    task = {"request": [{"url": "http://127.0.0.1:{1-99999999999}/"}], "process": [{"type": "json"}]}
    assert "more than 1,000" in exposed.post("/task/addAndRun", **task)["msg"]


def test_a_client_gets_nothing_of_the_operators(server, site):
    recipe = {"seeds": [site.url("/?key=${env.SHOP_KEY}")], "pages": PAGES}
    assert "closed to clients" in server.post("/api/crawls", 400, recipe=recipe)["error"]
    for option in ("pluginPaths", "caFile", "allowPrivate"):
        refusal = server.post("/api/crawls", 400, seeds=[site.url()], options={option: "x"})
        assert "no such field" in refusal["error"]
    present, absent = (
        server.post("/api/crawls", 400, recipe={"seeds": [str(path)], "pages": PAGES})
        for path in (server.log, server.folder / "absent")
    )
    assert present == absent
    assert not site.requests
    site["/"] = page()
    server.wait(server.crawl(site.url()))
    assert "X-Operator" not in site.hits("/")[0].headers


def test_off_loopback_a_client_cannot_reach_private_addresses(exposed, start_server, site):
    site["/"] = page()
    path = exposed.crawl(site.url(), site.url().replace("127.0.0.1", "localhost"), options={"robots": False})
    exposed.wait(path)
    exposed.post(f"{path}/retry")
    exposed.wait(path)
    beside = start_server("--db", exposed.folder / "pageset.db")
    beside.post(f"{path}/retry")
    beside.wait(path)
    assert [each["errors"][0]["code"] for each in exposed.exported(path)] == ["private_address"] * 2
    assert not site.requests
