"""What the small example sites share."""

import argparse
import socket

from aiohttp import web


def serve(routes: web.RouteTableDef, default_port: int) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, default=default_port, help="0 picks a free port")
    listener = socket.create_server(("127.0.0.1", parser.parse_args().port))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    app = web.Application()
    app.add_routes(routes)
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=0.1)
