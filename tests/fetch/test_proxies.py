"""Through real proxies. Each goes out from a loopback address of its own, which the site can see."""

import socketserver
import ssl
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme

from pageset import PagesetError
from tests.support.commands import exported, run
from tests.support.programs import free_port, need, serving
from tests.support.site import Reply, call, page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")

HTTP, SOCKS = "127.0.0.2", "127.0.0.3"


@pytest.fixture(scope="module")
def proxies(tmp_path_factory):
    http_port, socks_port = free_port(), free_port()
    config = tmp_path_factory.mktemp("proxy") / "tinyproxy.conf"
    config.write_text(
        f"Port {http_port}\nListen 127.0.0.1\nBind {HTTP}\nBasicAuth ann pass-word-1\nMaxClients 100\n"
    )
    socks = ["-i", "127.0.0.1", "-p", str(socks_port), "-b", SOCKS, "-u", "bob", "-P", "p@ss"]
    with ExitStack() as stack:
        stack.enter_context(serving([need("tinyproxy"), "-d", "-c", config], http_port))
        stack.enter_context(serving([need("microsocks"), *socks], socks_port))
        yield {
            HTTP: f"http://ann:pass-word-1@127.0.0.1:{http_port}",
            SOCKS: f"socks5://bob:p%40ss@127.0.0.1:{socks_port}",
        }


@pytest.fixture
def shop(site):
    site["/p"] = lambda request: Reply(
        page(call("/api/who")), headers={"Set-Cookie": f"from={request.client}"}
    )
    site["/api/who"] = lambda request: {"client": request.client, "cookie": request.headers["Cookie"]}
    return site


def test_a_set_stays_on_one_proxy_with_its_cookies_and_nothing_goes_direct(shop, proxies):
    Path("proxies.txt").write_text("\ufeff# ours\r\n" + "\r\n\r\n".join(proxies.values()))
    run("crawl", shop.url("/p?n={1-12}"), "--proxy-file", "proxies.txt", env={"NO_PROXY": "*"})
    assert {request.client for request in shop.requests} == {HTTP, SOCKS}
    for each in exported():
        (who,) = each["data"]["who"]
        assert who["cookie"] == f"from={who['client']}"
    assert b"pass-word-1" not in Path("pageset.db").read_bytes()
    assert "--proxy" in run("resume", status=2).stderr


def test_the_rate_holds_for_each_proxy(shop, proxies, crawl):
    crawl("/p?n={1-8}", proxies=list(proxies.values()), rate=10)
    for address in proxies:
        times = [request.at for request in shop.requests if request.client == address]
        assert times[-1] - times[0] > (len(times) - 1) / 10 - 0.15
    assert {request.client for request in shop.requests[:6]} == {HTTP, SOCKS}


def test_a_dead_proxy_is_rested(shop, proxies, crawl):
    sets = crawl("/p?n={1-40}", proxies=[f"http://127.0.0.1:{free_port()}", proxies[SOCKS]])
    assert [each.status for each in sets.values()] == ["complete"] * 40
    assert sum(each.jobs[0].attempts > 1 for each in sets.values()) <= 8


@pytest.mark.parametrize("path", ["/p", "/api/who"])
def test_a_banned_proxy_is_rested_and_its_sets_move_whole(shop, proxies, crawl, path):
    serve = shop.routes[path]
    shop[path] = lambda request: Reply("", 403) if request.client == HTTP else serve
    sets = crawl("/p?n={1-40}", proxies=list(proxies.values()))
    assert [each.data["who"] for each in sets.values()] == [
        [{"client": SOCKS, "cookie": f"from={SOCKS}"}]
    ] * 40
    assert len([request for request in shop.hits(path) if request.client == HTTP]) < 15


@pytest.mark.parametrize("kind", [HTTP, SOCKS])
def test_a_wrong_password_fails_and_is_not_shown(shop, proxies, crawl, kind):
    (found,) = crawl("/p", proxies=[proxies[kind].replace("@127", "wrong@127")], retries=0).values()
    assert (found.status, shop.requests) == ("failed", [])
    assert "wrong" not in str(found.errors)


@pytest.mark.parametrize("kind", [HTTP, SOCKS])
def test_https_through_a_proxy(make_site, proxies, crawl, kind):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    secure = make_site(tls=tls)
    secure["/"] = page()
    (found,) = crawl(secure.url(), proxies=[proxies[kind]], ca_file="ca.pem").values()
    assert (found.status, {request.client for request in secure.requests}) == ("complete", {kind})


def test_socks_4(site, crawl):
    class Socks4(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.read(9))
            self.wfile.write(b"\0\x5a" + bytes(6))
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n<title>By proxy</title>")

    asked = []
    with socketserver.TCPServer(("127.0.0.1", 0), Socks4) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        sets = crawl("/", proxies=[f"socks4://127.0.0.1:{proxy.server_address[1]}"], robots=False)
    assert (sets["/"].data["page"]["title"], asked[0][:2], site.requests) == ("By proxy", b"\4\1", [])


def test_the_usual_variables(shop, proxies, crawl, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxies[HTTP])
    assert crawl("/p")["/p"].data["who"][0]["client"] == HTTP
    monkeypatch.delenv("HTTP_PROXY")
    with pytest.raises(PagesetError, match="proxy"):
        crawl.again("retry")
    monkeypatch.setenv("ALL_PROXY", proxies[SOCKS])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert crawl("/p")["/p"].data["who"][0]["client"] == "127.0.0.1"
    monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.0/8")
    assert crawl("/p")["/p"].data["who"][0]["client"] == "127.0.0.1"


def test_a_bad_proxy_list_is_refused(site):
    Path("empty.txt").write_text("# none yet\n")
    assert "holds no proxy" in run("crawl", site.url(), "--proxy-file", "empty.txt", status=2).stderr
    assert (
        "hunter2" not in run("crawl", site.url(), "--proxy", "ftp://a:hunter2@127.0.0.1:1", status=2).stderr
    )
