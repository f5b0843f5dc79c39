"""TLS, HTTP/2, and transports of the user's own."""

import asyncio
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import trustme
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.events import RequestReceived

import pageset
from pageset.fetch.transports import Outgoing
from pageset.fetch.transports.native import NativeTransport
from pageset.fetch.trust import trusted_roots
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


@contextmanager
def http2_server(certificate, answer):
    """`answer` gets the connection and the id of each request's stream. HTTP/1.1 is answered with a page."""
    tls = tls_with(certificate)
    tls.set_alpn_protocols(["h2", "http/1.1"])

    class Serving(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), tls.wrap_socket(self.request, server_side=True) as stream:
                if stream.selected_alpn_protocol() != "h2":
                    stream.recv(65536)
                    stream.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\n<p>")
                    return
                connection = H2Connection(H2Configuration(client_side=False))
                connection.initiate_connection()
                while data := stream.recv(65536):
                    for event in connection.receive_data(data):
                        if isinstance(event, RequestReceived):
                            answer(connection, event.stream_id)
                    stream.sendall(connection.data_to_send())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Serving) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"https://127.0.0.1:{server.server_address[1]}/"
        server.shutdown()


def test_an_http_2_stream_that_ends_early_or_asks_for_http_1(crawl, certificate):
    def cut(connection, stream):
        connection.send_headers(stream, [(":status", "200"), ("content-length", "99")])
        connection.send_data(stream, b"<p>a", end_stream=True)

    def refuse(connection, stream):
        connection.reset_stream(stream, ErrorCodes.HTTP_1_1_REQUIRED)

    for answer, codes in ((cut, ["body_cut"]), (refuse, [])):
        with http2_server(certificate, answer) as url:
            (found,) = crawl(url, ca_file="ca.pem", robots=False, retries=0).values()
        assert [error["code"] for error in found.errors] == codes


def test_a_host_with_a_final_dot_and_roots_in_two_folders(make_site, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("shop.example").configure_cert(tls)
    secure = make_site(tls=tls)
    authority.cert_pem.write_to_path(tmp_path / "abcd1234.0")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", f"{tmp_path / 'none'}:{tmp_path}")
    Path("roots.pem").write_text(trusted_roots(None))

    async def status():
        transport = NativeTransport(
            ca_file=str(tmp_path / "roots.pem"), name="shop.example.", addresses=["127.0.0.1"]
        )
        url = secure.url().replace("127.0.0.1", "shop.example.")
        return (await transport.send(Outgoing("GET", url, {}, b""))).status

    assert asyncio.run(status()) == 404
    assert secure.requests[0].headers["Host"].startswith("shop.example.:")


def test_a_socks_4_proxy_is_given_the_name():
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as threads:

        def greeting():
            with server.accept()[0] as client:
                return client.recv(100)

        server.settimeout(30)
        heard = threads.submit(greeting)
        proxy = f"socks4://127.0.0.1:{server.getsockname()[1]}"
        pageset.crawl("http://shop.localhost/", proxies=[proxy], robots=False, retries=0)
        assert b"shop.localhost" in heard.result()


def test_a_content_length_that_is_no_number_is_passed_over(site, crawl):
    site["/"] = Reply(page(title="Kettle"), headers={"Content-Length": "abc"})
    assert crawl("/")["/"].data["page"]["title"] == "Kettle"
