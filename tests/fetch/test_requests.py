"""Retries, redirects and limits."""

import gzip
import time
import zlib

import brotli
import pytest
import zstandard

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


def declares_2_gb(request):
    """Whoever waits for the body times out."""
    request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2000000000\r\n\r\n")
    time.sleep(4)


def test_passing_failures_are_retried_and_lasting_ones_are_not(site, crawl_on_each):
    faults = {"500": Reply("", 500), "429": Reply("", 429, {"Retry-After": "-5"}), "cut": cut}
    faults["gzip"] = encoded(gzip.compress(GOOD.encode())[:-12])
    faults["br"] = encoded(brotli.compress(GOOD.encode())[:-5], "br")
    faults["zstd"] = encoded(zstandard.compress(GOOD.encode())[:-5], "zstd")
    for name, fault in faults.items():
        site[f"/{name}"] = in_turn(fault, GOOD)
    site["/always"], site["/400"] = Reply("", 502), Reply("", 400)
    sets = crawl_on_each(*site.routes, retries=2)
    attempts = {path: (each.status, each.jobs[0].attempts) for path, each in sets.items()}
    assert attempts == {f"/{name}": ("complete", 2) for name in faults} | {
        "/always": ("failed", 3),
        "/400": ("failed", 1),
    }


def test_compressed_bodies(site, crawl_on_each):
    body = GOOD.encode()
    site["/gzip"] = encoded(gzip.compress(body[:20]) + gzip.compress(body[20:]))
    site["/zlib"] = encoded(zlib.compress(body), "deflate")
    site["/bare"] = encoded(zlib.compress(body, wbits=-15), "deflate")
    site["/twice"] = encoded(gzip.compress(gzip.compress(body)), "gzip, gzip")
    site["/br"], site["/zstd"] = (
        encoded(brotli.compress(body), "br"),
        encoded(zstandard.compress(body), "zstd"),
    )
    site["/mixed"], site["/none"] = (
        encoded(brotli.compress(gzip.compress(body)), "GZIP,br"),
        encoded(body, "none"),
    )
    sets = crawl_on_each(*site.routes, headers={"Accept-Encoding": "compress"})
    assert [each.data["page"]["title"] for each in sets.values()] == ["Good"] * 8
    assert site.requests[-1].headers["Accept-Encoding"] == "gzip, deflate, br, zstd"


def test_past_a_limit_that_job_fails_and_names_it(site, crawl_on_each):
    site["/bomb"], site["/large"], site["/slow"] = (
        encoded(gzip.compress(b" " * 20_000_000)),
        "x" * 200_000,
        dribble,
    )
    site["/hops"] = lambda request: redirect(f"/hops?n={int(request.query.get('n', 0)) + 1}")
    site["/loop"], site["/loop2"] = redirect("/loop2"), redirect("/loop")
    site["/file"], site["/good"] = redirect("file:///etc/passwd"), GOOD
    site["/br"] = encoded(brotli.compress(b" " * 20_000_000, quality=1), "br")
    site["/zstd"] = encoded(zstandard.compress(b" " * 20_000_000), "zstd")
    site["/declared"] = declares_2_gb
    expected = {
        "/br": ("body_too_large", "--max-body"),
        "/zstd": ("body_too_large", "--max-body"),
        "/declared": ("body_too_large", "--max-body"),
        "/bomb": ("body_too_large", "--max-body"),
        "/large": ("body_too_large", "--max-body"),
        "/slow": ("timeout", "--timeout"),
        "/hops": ("too_many_redirects", "--max-redirects"),
        "/loop": ("redirect_loop", "loop"),
        "/file": ("bad_redirect", "file:"),
        "/" + "u" * 300: ("url_too_long", "--max-url-length"),
    }
    sets = crawl_on_each(*expected, "/good", max_body=100_000, timeout=2, retries=0, max_url_length=300)
    for path, (code, words) in expected.items():
        assert (sets[path].status, sets[path].errors[0]["code"]) == ("failed", code)
        assert words in sets[path].errors[0]["message"]
    assert sets["/good"].status == "complete"


def test_an_endless_event_stream_gives_what_came_first(site, crawl_on_each):
    def stream(request):
        request.stream.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n\n")
        site.closing.wait(60)

    site["/"], site["/api/updates"] = page(call("/api/updates")), stream
    assert crawl_on_each("/")["/"].data["updates"] == ["data: 1\n\n"]


def test_a_dead_host_is_named(crawl_on_each):
    (found,) = crawl_on_each(f"http://127.0.0.1:{free_port()}/", retries=0).values()
    assert (found.status, found.errors[0]["code"]) == ("failed", "connection_error")


def test_raw_bytes_in_a_location_are_escaped_as_they_came(site, crawl_on_each):
    site["/"], site["/%D6%D0"] = redirect("/\xd6\xd0"), GOOD
    assert crawl_on_each("/")["/"].final_url == site.url("/%D6%D0")


@pytest.mark.parametrize(("status", "then"), [(302, ("GET", b"")), (307, ("POST", b'{"a":1}'))])
def test_a_redirected_post(site, crawl_on_each, status, then):
    class Post(Handler):
        name = "post"

        def discover(self, page):
            yield Call("/old", json={"a": 1})

    site["/"], site["/old"], site["/new"] = page(), redirect("/new", status), {}
    crawl_on_each("/", handlers=[Post])
    assert [(request.method, request.body) for request in site.hits("/new")] == [then]


def test_a_crawl_stays_on_its_site(site, make_site, crawl_on_each):
    other = make_site()
    other["/api/x"] = {}
    site["/"] = page(call(other.url("/api/x")), link(other.url("/page")), link("/away"))
    site["/away"] = redirect(other.url("/landing"))
    sets = crawl_on_each("/", depth=2, follow="all")
    assert not other.requests
    assert (sets["/"].status, sets["/"].jobs[1].code) == ("complete", "out_of_scope")
    assert f"--allow-host {other.host}" in sets["/away"].errors[0]["message"]
    assert crawl_on_each("/", allow_hosts=[other.host])["/"].data["x"] == [{}]
