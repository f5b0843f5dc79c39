"""A small real HTTP server on loopback, whose pages a test writes."""

import contextlib
import json
import threading
import time
from base64 import b64encode
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


def redirect(location, status=302, **headers):
    return Reply("", status, {"Location": location, **headers})


def page(*parts, title="A page"):
    head = f"<head><title>{title}</title></head>"
    return f"<!doctype html><html>{head}<body><h1>{title}</h1>{''.join(parts)}</body></html>"


def call(url):
    """A tag that makes a browser load `url`."""
    return f'<div hx-get="{url}" hx-trigger="load"></div>'


def script(code):
    """Code that only a browser runs: detection does not read through `eval`."""
    return f"<script>eval(decodeURIComponent(escape(atob('{b64encode(code.encode()).decode()}'))))</script>"


def link(url):
    return f'<a href="{url}">more</a>'


def in_turn(*answers):
    """Each answer once, and the last from then on."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes
    at: float
    stream: object
    client: str

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2]))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        site = self.server.site
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            self.command, self.path, self.headers, body, time.monotonic(), self.wfile, self.client_address[0]
        )
        with site.lock:
            site.requests.append(request)
            site.in_flight += 1
            site.most_in_flight = max(site.most_in_flight, site.in_flight)
        try:
            answer = site.routes.get(request.target, site.routes.get(request.path, site.otherwise))
            while callable(answer):
                answer = answer(request)
            reply = answer if isinstance(answer, Reply) else Reply(answer)
            site.closing.wait(reply.delay)
        finally:
            with site.lock:
                site.in_flight -= 1
        if answer is None:
            self.close_connection = True
            return
        body, kind = reply.body, "text/html"
        if isinstance(body, dict | list):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = do_REPORT = answer

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class Site:
    """`site["/path"]` is text, bytes, JSON data, a Reply, or a function of the request that gives one of them.

    A function that gives None has the connection closed, after whatever it wrote to `request.stream`.
    """

    def __init__(self, tls=None):
        self.routes = {}
        self.otherwise = Reply("not found", 404)
        self.requests = []
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.in_flight = self.most_in_flight = 0
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __setitem__(self, path, answer):
        self.routes[path] = answer

    def url(self, path="/"):
        return self.origin + path

    def hits(self, path):
        return [request for request in self.requests if path in (request.path, request.target)]

    def targets(self):
        """What was asked for, robots.txt aside."""
        return [request.target for request in self.requests if request.path != "/robots.txt"]

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
