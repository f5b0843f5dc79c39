"""Retries, redirects and limits."""

import gzip
import ssl
import time
import zlib
from pathlib import Path

import pytest
import trustme

from pageset import Call, Handler
from tests.support.programs import free_port
from tests.support.site import Reply, call, in_turn, link, page, redirect

GOOD = page(title="Good")


def encoded(body, encoding="gzip"):
    return Reply(body, headers={"Content-Encoding": encoding})


def cut(request):
    request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n<html>")


def dribble(request):
    request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\n")
    for _ in range(5000):
        request.stream.write(b"x")
        time.sleep(0.05)


def test_passing_failures_are_retried_and_lasting_ones_are_not(site, crawl):
    faults = {"500": Reply("", 500), "429": Reply("", 429, {"Retry-After": "-5"}), "cut": cut}
    faults["gzip"] = encoded(gzip.compress(GOOD.encode())[:-12])
    for name, fault in faults.items():
        site[f"/{name}"] = in_turn(fault, GOOD)
    site["/always"], site["/400"] = Reply("", 502), Reply("", 400)
    sets = crawl(*site.routes, retries=2)
    attempts = {path: (each.status, each.jobs[0].attempts) for path, each in sets.items()}
    assert attempts == {f"/{name}": ("complete", 2) for name in faults} | {
        "/always": ("failed", 3),
        "/400": ("failed", 1),
    }


def test_compressed_bodies(site, crawl):
    body = GOOD.encode()
    site["/gzip"] = encoded(gzip.compress(body[:20]) + gzip.compress(body[20:]))
    site["/zlib"] = encoded(zlib.compress(body), "deflate")
    site["/bare"] = encoded(zlib.compress(body, wbits=-15), "deflate")
    sets = crawl(*site.routes, headers={"Accept-Encoding": "gzip, br, zstd"})
    assert [each.data["page"]["title"] for each in sets.values()] == ["Good"] * 3
    assert site.requests[-1].headers["Accept-Encoding"] == "gzip, deflate"


def test_past_a_limit_that_job_fails_and_names_it(site, crawl):
    site["/bomb"], site["/large"], site["/slow"] = (
        encoded(gzip.compress(b" " * 20_000_000)),
        "x" * 200_000,
        dribble,
    )
    site["/hops"] = lambda request: redirect(f"/hops?n={int(request.query.get('n', 0)) + 1}")
    site["/loop"], site["/loop2"] = redirect("/loop2"), redirect("/loop")
    site["/file"], site["/good"] = redirect("file:///etc/passwd"), GOOD
    expected = {
        "/bomb": ("body_too_large", "--max-body"),
        "/large": ("body_too_large", "--max-body"),
        "/slow": ("timeout", "--timeout"),
        "/hops": ("too_many_redirects", "--max-redirects"),
        "/loop": ("redirect_loop", "loop"),
        "/file": ("bad_redirect", "file:"),
        "/" + "u" * 300: ("url_too_long", "--max-url-length"),
    }
    sets = crawl(*expected, "/good", max_body=100_000, timeout=2, retries=0, max_url_length=300)
    for path, (code, words) in expected.items():
        assert (sets[path].status, sets[path].errors[0]["code"]) == ("failed", code)
        assert words in sets[path].errors[0]["message"]
    assert sets["/good"].status == "complete"


def test_an_endless_event_stream_gives_what_came_first(site, crawl):
    def stream(request):
        request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n")
        site.closing.wait(60)

    site["/"], site["/api/updates"] = page(call("/api/updates")), stream
    assert crawl("/")["/"].data["updates"] == ["data: 1\n\n"]


def test_a_dead_host_is_named(crawl):
    (found,) = crawl(f"http://127.0.0.1:{free_port()}/", retries=0).values()
    assert (found.status, found.errors[0]["code"]) == ("failed", "connection_error")


def test_raw_bytes_in_a_location_are_escaped_as_they_came(site, crawl):
    site["/"], site["/%D6%D0"] = redirect("/\xd6\xd0"), GOOD
    assert crawl("/")["/"].final_url == site.url("/%D6%D0")


@pytest.mark.parametrize(("status", "then"), [(302, ("GET", b"")), (307, ("POST", b'{"a":1}'))])
def test_a_redirected_post(site, crawl, status, then):
    class Post(Handler):
        name = "post"

        def discover(self, page):
            yield Call("/old", json={"a": 1})

    site["/"], site["/old"], site["/new"] = page(), redirect("/new", status), {}
    crawl("/", handlers=[Post])
    assert [(request.method, request.body) for request in site.hits("/new")] == [then]


def test_a_crawl_stays_on_its_site(site, make_site, crawl):
    other = make_site()
    other["/api/x"] = {}
    site["/"] = page(call(other.url("/api/x")), link(other.url("/page")), link("/away"))
    site["/away"] = redirect(other.url("/landing"))
    sets = crawl("/", depth=2, follow="all")
    assert not other.requests
    assert (sets["/"].status, sets["/"].jobs[1].code) == ("complete", "out_of_scope")
    assert f"--allow-host {other.host}" in sets["/away"].errors[0]["message"]
    assert crawl("/", allow_hosts=[other.host])["/"].data["x"] == [{}]


def test_a_private_ca(make_site, crawl):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    secure = make_site(tls=tls)
    secure["/"] = GOOD
    (refused,) = crawl(secure.url()).values()
    assert (refused.errors[0]["code"], "--ca-file" in refused.errors[0]["message"]) == ("tls_error", True)
    assert [each.status for each in crawl(secure.url(), ca_file=Path("ca.pem")).values()] == ["complete"]
