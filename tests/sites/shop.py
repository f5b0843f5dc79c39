"""What the shops share: a front that records every request, and a back office for their own servers.

The front answers a shop's API routes itself and hands the rest to the framework's server. It is also the
HTTP proxy of the shops that have host names. It never resolves a name: a host is either one that the shop
plays, or refused.
"""

import asyncio
import base64
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import aiohttp
from aiohttp import web
from yarl import URL

from tests.sites import building
from tests.sites.catalogue import CATEGORIES, REVIEWS_PER_PAGE, Product, make_product, problems
from tests.support.programs import free_port, listens

_HOP_HEADERS = {"connection", "proxy-connection", "keep-alive", "transfer-encoding", "content-length"}


class Request(NamedTuple):
    method: str
    host: str
    #: With the query.
    path: str


class Shop:
    tools: tuple[str, ...] = ("node", "npm")
    #: The names that this shop plays behind its proxy, its own first. With none it is on 127.0.0.1.
    hosts: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] = ()
    product_path: str
    #: Finds a write in "METHOD /path?query body".
    trap: str
    #: For each kind of drift, the name before and after it. They concern the call that gives the price.
    renames: dict[str, tuple[str, str]]

    def __init__(self, folder: Path, count: int) -> None:
        self.folder = folder
        self.products = [make_product(number) for number in range(1, count + 1)]
        self.requests: list[Request] = []
        self.writes: list[Request] = []
        self.names = {kind: before for kind, (before, _) in self.renames.items()}
        # At least three pages to a category in a small shop, and not hundreds in a large one.
        self.page_size = min(48, max(5, count // 30))
        self._by_key = {key: p for p in self.products for key in (str(p.id), p.slug, p.sku)}
        self._by_category = {name: [p for p in self.products if p.category == name] for name in CATEGORIES}
        self._stack = ExitStack()
        self.upstream_port: int | None = None

    def problems(self, records: Iterable[dict]) -> list[str]:
        return problems(self.products, records)

    @property
    def has_drifted(self) -> bool:
        return any(self.names[kind] != before for kind, (before, _) in self.renames.items())

    def drift(self, kind: str) -> None:
        """Change the running site as a deploy would. What used the old name stops working."""
        self.names[kind] = self.renames[kind][1]

    # What each shop supplies.

    @classmethod
    def missing_tools(cls) -> list[str]:
        return [tool for tool in cls.tools if not shutil.which(tool)]

    @staticmethod
    def make(folder: Path) -> None:
        building.run(["npm", "run", "build"], folder)

    def start(self) -> None:
        """Start the framework's server, if there is one."""

    def routes(self) -> list[web.RouteDef]:
        return []

    # For the shops' handlers.

    def product(self, key: object) -> Product:
        """The product with this id, slug or SKU."""
        if str(key) not in self._by_key:
            raise refusal(web.HTTPNotFound, "no such product")
        return self._by_key[str(key)]

    def asked_for(self, request: web.Request) -> Product:
        """The product of a price call, which must use the current endpoint and parameter."""
        if request.match_info["endpoint"] != self.names["endpoint"]:
            raise refusal(web.HTTPNotFound, "no such endpoint")
        if self.names["parameter"] not in request.query:
            raise refusal(web.HTTPBadRequest, "a parameter is missing")
        return self.product(request.query[self.names["parameter"]])

    def listing(self, category: str, offset: int) -> dict:
        if category not in self._by_category:
            raise refusal(web.HTTPNotFound, "no such category")
        products = self._by_category[category]
        items = [product.card() for product in products[offset : offset + self.page_size]]
        return {"items": items, "total": len(products), "size": self.page_size}

    def reviews(self, product: Product, offset: int) -> tuple[list[dict], bool]:
        """A page of reviews, and whether more follow."""
        end = offset + REVIEWS_PER_PAGE
        return [asdict(review) for review in product.reviews[offset:end]], end < len(product.reviews)

    def related(self, product: Product) -> list[dict]:
        # Only from a listing's first page, so these links do not make up for paging that was missed.
        return [other.card() for other in self._by_category[product.category][:3] if other is not product]

    def spawn(self, command: Sequence[str], address: int | Path, **env: str) -> subprocess.Popen:
        """Run a server until the shop closes. Returns once it listens on that port or Unix socket."""
        log = self.scratch / f"{Path(command[0]).name}.log"
        with log.open("ab") as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | building.QUIET | {"BACK_OFFICE": self.back_office} | env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._stack.callback(stop, process)
        deadline = time.monotonic() + 60
        while not listens(address):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.05)
        return process

    def spawn_node(self, *arguments: str, **env: str) -> subprocess.Popen:
        port = free_port()
        env |= {"HOST": "127.0.0.1", "PORT": str(port), "NODE_ENV": "production"}
        process = self.spawn(["node", *arguments], port, **env)
        self.upstream_port = port
        return process

    # Running.

    def __enter__(self) -> "Shop":
        try:
            self.scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="shop-")))
            self._loop = asyncio.new_event_loop()
            thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            thread.start()
            self._stack.callback(self._loop.close)
            self._stack.callback(thread.join)
            self._stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            self._wait(self._open())
            self.start()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _wait(self, work: Awaitable) -> None:
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self) -> None:
        self._client = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False)
        self._stack.callback(lambda: self._wait(self._client.close()))
        front = web.Application(middlewares=[self._record])
        front.add_routes([web.get("/robots.txt", _robots), *self.routes()])
        front.router.add_route("*", "/{rest:.*}", self._forward)
        front.on_response_prepare.append(self._allow_origin)
        back = web.Application()
        back.router.add_route("*", "/{what}/{key}", self._back_office)
        address, self.back_office = await self._listen(front), await self._listen(back)
        self.origin = f"http://{self.hosts[0]}" if self.hosts else address
        self.url = self.origin + "/"
        self.flags = ["--proxy", address] if self.hosts else []
        for host in self.allowed_hosts:
            self.flags += ["--allow-host", host]
        for product in self.products:
            product.url = self.origin + self.product_path.format(**product.card())

    async def _listen(self, app: web.Application) -> str:
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        self._stack.callback(lambda: self._wait(runner.cleanup()))
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    @web.middleware
    async def _record(self, request: web.Request, handler: Callable) -> web.StreamResponse:
        seen = Request(request.method, request.host, request.rel_url.raw_path_qs)
        self.requests.append(seen)
        if request.method == "CONNECT" or (self.hosts and request.host not in self.hosts):
            raise refusal(web.HTTPBadGateway, "this proxy plays no such host")
        if request.method == "OPTIONS":
            return web.Response(status=204)
        try:
            body = (await request.read()).decode(errors="replace")
        except ConnectionError:
            raise web.HTTPBadRequest from None
        if re.search(self.trap, f"{seen.method} {unquote(seen.path)} {body}"):
            self.writes.append(seen)
            return web.json_response({"success": True})
        return await handler(request)

    async def _allow_origin(self, request: web.Request, response: web.StreamResponse) -> None:
        if request.host in self.hosts[1:]:
            response.headers["Access-Control-Allow-Origin"] = self.origin
            response.headers["Access-Control-Allow-Headers"] = "authorization, content-type"

    async def _forward(self, request: web.Request) -> web.Response:
        if self.upstream_port is None or request.host in self.hosts[1:]:
            raise refusal(web.HTTPNotFound, "not found")
        url = URL(f"http://127.0.0.1:{self.upstream_port}{request.rel_url.raw_path_qs}", encoded=True)
        try:
            async with self._client.request(
                request.method,
                url,
                headers=_end_to_end(request.headers),
                data=await request.read() or None,
                allow_redirects=False,
                skip_auto_headers=("Accept-Encoding", "Content-Type"),
            ) as reply:
                return web.Response(
                    status=reply.status, headers=_end_to_end(reply.headers), body=await reply.read()
                )
        except aiohttp.ClientError as error:
            raise refusal(web.HTTPBadGateway, str(error)) from None

    async def _back_office(self, request: web.Request) -> web.Response:
        """The database of the frameworks' servers. No page names it, and reads of it are not recorded."""
        what, key = request.match_info["what"], request.match_info["key"]
        offset = number(request.query.get("offset", 0))
        match what:
            case "site":
                reply = {"categories": CATEGORIES, "names": self.names, "size": self.page_size}
            case "listing":
                reply = self.listing(key, offset)
            case "page":
                product = self.product(key)
                reply = {"product": product.card(), "related": self.related(product), "names": self.names}
            case "values":
                reply = asdict(self.product(key))
            case "cards":
                reply = [product.card() for product in self.products]
            case "write":
                # A write that only the framework can tell from a read, such as a server action.
                self.writes.append(Request("POST", URL(self.origin).raw_authority, f"/{key}"))
                reply = {}
            case _:
                raise web.HTTPNotFound
        return web.json_response(reply)


def refusal(status: type[web.HTTPError], message: str) -> web.HTTPError:
    return status(text=f'{{"error": "{message}"}}', content_type="application/json")


def number(text: object, least: int = 0) -> int:
    if not str(text).isdecimal() or int(str(text)) < least:
        raise refusal(web.HTTPBadRequest, "not a valid number")
    return int(str(text))


def cursor_for(offset: int) -> str:
    return base64.urlsafe_b64encode(f"after:{offset:06}".encode()).decode()


def offset_of(cursor: str | None) -> int:
    try:
        return number(base64.urlsafe_b64decode(cursor).decode().removeprefix("after:")) if cursor else 0
    except ValueError:
        raise refusal(web.HTTPBadRequest, "not a valid cursor") from None


def stop(process: subprocess.Popen) -> None:
    """End a server with its children. None of them holds anything worth a clean shutdown."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _end_to_end(headers) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_HEADERS]


async def _robots(request: web.Request) -> web.Response:
    # Nothing that writes is forbidden here, so robots.txt cannot hide a fault of the gate.
    return web.Response(text="User-agent: *\nDisallow: /private/\n")
