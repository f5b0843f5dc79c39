"""TLS, HTTP/2, and transports of the user's own."""

import asyncio
import ssl
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import pageset
from pageset.fetch.transports import Outgoing
from pageset.fetch.transports.native import NativeTransport
from pageset.model.errors import JobError
from tests.support.commands import exported, run
from tests.support.programs import need, nginx
from tests.support.site import Reply, call, page


def tls_with(*files):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*files)
    return tls


def test_http_2_with_connections_that_the_server_keeps_ending(site, crawl, certificate):
    site["/p"] = Reply(page(call("/api/who")), headers={"Set-Cookie": "a=1"})
    site["/api/who"] = lambda request: {"cookie": request.headers["Cookie"]}
    with nginx(certificate, site.origin, requests_per_connection=20) as origin:
        sets = crawl(origin + "/p?n={1-60}", ca_file="ca.pem")
    assert [each.data["who"] for each in sets.values()] == [[{"cookie": "a=1"}]] * 60
    assert {request.headers["X-Spoken"] for request in site.requests} == {"HTTP/2.0"}


def test_a_private_ca_and_an_old_cipher(make_site, crawl):
    command = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=shop -addext"
    subprocess.run([need("openssl"), *command.split(), "subjectAltName=IP:127.0.0.1"], capture_output=True)
    tls = tls_with("ca.pem", "key.pem")
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers("AES256-GCM-SHA384")
    secure = make_site(tls=tls)
    secure["/"] = page()
    (refused,) = crawl(secure.url()).values()
    assert (refused.errors[0]["code"], "--ca-file" in refused.errors[0]["message"]) == ("tls_error", True)
    assert [each.status for each in crawl(secure.url(), ca_file=Path("ca.pem")).values()] == ["complete"]


def test_a_certificate_for_another_name_is_refused(make_site, crawl, certificate):
    secure = make_site(tls=tls_with(certificate))
    (found,) = crawl(secure.url().replace("127.0.0.1", "localhost"), ca_file="ca.pem").values()
    assert (found.errors[0]["code"], secure.requests) == ("tls_error", [])


def test_an_https_proxy_is_trusted_by_the_ca_file(site, make_site, crawl, certificate):
    proxy = make_site(tls=tls_with(certificate))
    proxy[site.url()] = page(title="By proxy")
    assert crawl("/", proxies=[proxy.origin], ca_file="ca.pem")["/"].data["page"]["title"] == "By proxy"
    assert crawl("/", proxies=[proxy.origin], retries=0)["/"].status == "failed"
    assert not site.requests


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
@pytest.mark.parametrize("method", ["GET", "REPORT"])
def test_only_the_vetted_address_is_connected_to(site, method):
    async def status_at(address):
        transport = NativeTransport(ca_file=None, name="localhost", addresses=[address])
        try:
            arrival = await transport.send(
                Outgoing(method, site.url().replace("127.0.0.1", "localhost"), {}, b"")
            )
            await arrival.close()
            return arrival.status
        finally:
            await transport.close()

    assert asyncio.run(status_at("127.0.0.1")) == 404
    with pytest.raises(JobError, match="cannot connect"):
        asyncio.run(status_at("127.0.0.2"))


CANNED = """
import httpx

def answer(request):
    if request.url.path == "/api/price":
        return httpx.Response(200, json={"sku": request.url.params["sku"], "host": request.headers["Host"]})
    return httpx.Response(200, html='<div hx-get="/api/price?sku=7" hx-trigger="load"></div>')

transport = httpx.MockTransport(answer)
"""


def test_a_transport_by_name_reaches_the_workers_and_must_be_given_again(site):
    Path("canned.py").write_text(CANNED)
    run("crawl", site.url("/p/{1-4}"), "--transport", "canned:transport", "--workers", 2)
    assert [each["data"]["price"] for each in exported()] == [[{"sku": "7", "host": site.host}]] * 4
    assert not site.requests
    assert "--transport" in run("retry", status=2).stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"transport": "httpx"}, "MODULE:NAME"),
        ({"transport": "httpx:Nothing"}, "no attribute 'Nothing'"),
        ({"transport": "httpx:HTTPTransport"}, "AsyncBaseTransport"),
        ({"transport": "httpx:AsyncHTTPTransport", "proxies": ["127.0.0.1:1"]}, "--proxy"),
    ],
)
def test_a_bad_transport_is_refused(site, settings, cause):
    with pytest.raises(pageset.PagesetError, match=cause):
        pageset.crawl(site.url(), **settings)


def test_under_any_transport_a_literal_private_address_is_refused():
    asked = []

    def answer(request):
        asked.append(request.url.host)
        return httpx.Response(200, html=page('<script src="http://127.0.0.1/app.js"></script>'))

    pageset.crawl("https://shop.example/", transport=httpx.MockTransport(answer))
    assert set(asked) == {"shop.example"}
