"""Serves the shop, with latency, faults and counters."""

import asyncio
import random
import socket
import struct
from collections import Counter

from aiohttp import web

from examples.shop.site import Reply, Site, json_reply

FAULTS = ["reset", "cut", "500", "502", "503", "429"]
# Faults are transient: three retries always get through.
MOST_FAULTS_PER_URL = 2


class Server:
    def __init__(self, site: Site, *, latency: float, faults: float, seed: int) -> None:
        self.site, self.latency, self.fault_rate, self.seed = site, latency, faults, seed
        self.kinds: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.traps: list[str] = []
        self._asked: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()

    async def __call__(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/__stats":
            stats = {"requests": self.kinds.total(), "kinds": self.kinds, "faults": self.faults}
            return _response(json_reply(stats | {"traps": self.traps}))
        query = await request.json() if request.content_type == "application/json" else request.query
        kind, reply = self.site.answer(request.path, query)
        self.kinds[kind] += 1
        if kind == "trap":
            self.traps.append(f"{request.method} {request.raw_path}")
        if self.latency:
            await asyncio.sleep(self.latency)
        if self.fault_rate and (fault := self._fault(request.raw_path)):
            self.faults[fault] += 1
            return _fail(request, reply, fault)
        return _response(reply)

    def _fault(self, target: str) -> str | None:
        """Decided by the seed, the URL and its attempt, so the order of requests does not matter."""
        target = target.partition("&callback=")[0]
        self._asked[target] += 1
        dice = random.Random(f"{self.seed} {target} {self._asked[target]}")
        if self._failed[target] >= MOST_FAULTS_PER_URL or dice.random() >= self.fault_rate:
            return None
        self._failed[target] += 1
        return dice.choice(FAULTS)


def _response(reply: Reply) -> web.Response:
    return web.Response(body=reply.body, status=reply.status, headers={"Content-Type": reply.content_type})


def _fail(request: web.BaseRequest, reply: Reply, fault: str) -> web.Response:
    if fault.isdigit():
        headers = {"Retry-After": "1"} if fault == "429" else {}
        return web.Response(status=int(fault), text="Try again", headers=headers)
    if transport := request.transport:
        if fault == "cut":
            head = (
                f"HTTP/1.1 200 OK\r\nContent-Type: {reply.content_type}\r\nContent-Length: {len(reply.body)}"
            )
            transport.write(head.encode() + b"\r\n\r\n" + reply.body[: len(reply.body) // 2])
            transport.close()
        else:
            # Lingering for no time makes the close a TCP reset.
            linger = struct.pack("ii", 1, 0)
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            transport.abort()
    return web.Response()


async def serve(server: Server, port: int) -> None:
    loop = asyncio.get_running_loop()
    listener = await loop.create_server(web.Server(server, access_log=None), "127.0.0.1", port, backlog=1024)
    print(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", flush=True)
    await listener.serve_forever()
