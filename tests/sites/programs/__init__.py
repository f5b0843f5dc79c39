"""Programs that others wrote, with their own templates, filled through their own models. Their databases are the truth.

    with serve("oscar") as site:
        ...  # crawl site.url with site.flags
        assert not faults(site.truth, tables) and not site.writes

They come from PyPI and npm, and are installed once, in the cache. EverShop needs Node and Postgres.
"""

import hashlib
import http.client
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from filelock import FileLock

from tests.sites import building
from tests.sites.shop import stop
from tests.support.programs import Postgres, free_port, listens, wait_until

NAMES = ("oscar", "evershop", "hyperkitty")
_HERE = Path(__file__).parent
_DJANGO = ["v/bin/python", "django_site.py"]
_EVERSHOP = ["node", "--require", "./loopback.cjs", "node_modules/@evershop/evershop/dist/bin/evershop.js"]


class Running(NamedTuple):
    url: str
    #: Real pages name outside hosts, so a crawl goes through a proxy that refuses those.
    flags: list[str]
    truth: list[dict]
    writes: list[str]


def _installed(name):
    sources = sorted(path for path in [*(_HERE / name).iterdir(), _HERE / "django_site.py"] if path.is_file())
    folder = (
        building.cache()
        / f"{name}-{hashlib.sha256(b''.join(map(Path.read_bytes, sources))).hexdigest()[:10]}"
    )
    with FileLock(building.cache() / "build.lock"):
        if (folder / ".done").exists():
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        for inner in ("config", "media", "public"):
            (folder / inner).mkdir(parents=True)
        for path in sources:
            shutil.copy(path, folder)
        if name == "evershop":
            (folder / "config" / "default.json").write_text("{}")
            commands = [["npm", "install", "--no-audit", "--no-fund"], [*_EVERSHOP, "build"]]
        else:
            install = ["v/bin/pip", "install", "--no-deps", "-r", "requirements.txt"]
            commands = [[sys.executable, "-m", "venv", "v"], install, [*_DJANGO, "fill"]]
        for command in commands:
            building.run(command, folder)
        (folder / ".done").touch()
    return folder


def _start(stack, command, folder, port, **env):
    env = os.environ | building.QUIET | env
    process = subprocess.Popen(
        command, cwd=folder, env=env, stdout=subprocess.DEVNULL, start_new_session=True
    )
    stack.callback(stop, process)
    wait_until(lambda: listens(port), 240)


def _django(stack, folder, port):
    _start(stack, [*_DJANGO, "serve", str(port)], folder, port)
    return json.loads(subprocess.check_output([*_DJANGO, "truth"], cwd=folder))


def _evershop(stack, folder, port):
    import psycopg

    db = stack.enter_context(closing(Postgres())).new_database()
    parts = urlsplit(db)
    env = {"DB_HOST": parts.hostname, "DB_PORT": str(parts.port), "DB_NAME": parts.path[1:]}
    env |= {"DB_USER": parts.username, "DB_PASSWORD": "none", "DB_SSLMODE": "disable"}
    env |= {"PORT": str(port), "EVERSHOP_HOME_URL": f"http://127.0.0.1:{port}"}
    for sitemap in folder.glob("public/sitemap*"):
        sitemap.unlink()
    _start(stack, [*_EVERSHOP, "start"], folder, port, **env)
    building.run(["node", "fill.mjs"], folder, **env)
    with psycopg.connect(db) as connection:
        return connection.execute((folder / "truth.sql").read_text()).fetchone()[0]


class _Proxy(BaseHTTPRequestHandler):
    def relay(self):
        host = f"127.0.0.1:{self.server.upstream}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if urlsplit(self.path).netloc != host:
            self.send_error(403)
            return
        is_query = "graphql" in self.path and b"mutation" not in body
        if self.command not in ("GET", "HEAD") and not is_query:
            self.server.writes.append(f"{self.command} {self.path}")
        with closing(http.client.HTTPConnection(host)) as upstream:
            upstream.request(self.command, self.path.partition(host)[2], body or None, dict(self.headers))
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in ("transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = relay

    def log_message(self, *_):
        pass


@contextmanager
def serve(name):
    folder, port = _installed(name), free_port()
    with ExitStack() as stack:
        truth = (_evershop if name == "evershop" else _django)(stack, folder, port)
        proxy = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Proxy))
        proxy.upstream, proxy.writes = port, []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        stack.callback(proxy.shutdown)
        flags = ["--proxy", f"http://127.0.0.1:{proxy.server_port}"]
        # EverShop shows a bare $, and names its currency nowhere.
        flags += ["--currency", "USD"] * (name == "evershop")
        yield Running(f"http://127.0.0.1:{port}/", flags, truth, proxy.writes)
