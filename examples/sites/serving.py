"""What the small example sites share."""

import argparse
import json
import re
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl


class Request(NamedTuple):
    #: The named groups of its route, and its parameters.
    values: dict[str, str]
    headers: Any
    json: Any


class Reply(NamedTuple):
    body: bytes
    content_type: str = "text/plain"
    status: int = 200


Answer = Callable[[Request], object]


class Routes(dict[str, Answer]):
    """`@routes("GET /book/(?P<id>.+)")` adds one. What it gives goes as JSON, unless it is a `Reply`."""

    def __call__(self, pattern: str) -> Callable[[Answer], Answer]:
        return lambda answer: self.setdefault(pattern, answer)


def serve(routes: Routes, default_port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            path, _, query = self.path.partition("?")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply: object = Reply(b"Not found", status=404)
            for pattern, answer in routes.items():
                if found := re.fullmatch(pattern, f"{self.command} {path}"):
                    values = dict(parse_qsl(query)) | found.groupdict()
                    reply = answer(Request(values, self.headers, json.loads(body) if body else None))
            if not isinstance(reply, Reply):
                reply = Reply(json.dumps(reply).encode(), "application/json")
            self.send_response_only(reply.status)
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)

        do_GET = do_POST = answer

    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, default=default_port, help="0 picks a free port")
    ThreadingHTTPServer.request_queue_size = 128
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    with suppress(KeyboardInterrupt):
        server.serve_forever()
