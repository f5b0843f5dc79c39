"""Serves the shop, with latency, faults and counters. It speaks just enough HTTP to need no package."""

import asyncio
import json
import random
import socket
import struct
from collections import Counter
from contextlib import closing, suppress
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote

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

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.IncompleteReadError, ValueError):
            while not writer.is_closing():
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
                method, target, _ = first.split(" ")
                headers = {
                    name.lower(): text.strip() for name, _, text in (line.partition(":") for line in lines)
                }
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                is_json = headers.get("content-type", "").startswith("application/json")
                reply = await self._answer(method, target, body if is_json else b"")
                _send(
                    writer, reply, self._fault(target) if self.fault_rate else None, is_head=method == "HEAD"
                )
                if headers.get("connection", "").lower() == "close":
                    return

    async def _answer(self, method: str, target: str, body: bytes) -> Reply:
        path, _, query = target.partition("?")
        if path == "/__stats":
            stats = {"requests": self.kinds.total(), "kinds": self.kinds, "faults": self.faults}
            return json_reply(stats | {"traps": self.traps})
        kind, reply = self.site.answer(
            unquote(path), json.loads(body) if body else dict(parse_qsl(query, True))
        )
        self.kinds[kind] += 1
        if kind == "trap":
            self.traps.append(f"{method} {target}")
        if self.latency:
            await asyncio.sleep(self.latency)
        return reply

    def _fault(self, target: str) -> str | None:
        """Decided by the seed, the URL and its attempt, so the order of requests does not matter."""
        target = target.partition("&callback=")[0]
        self._asked[target] += 1
        dice = random.Random(f"{self.seed} {target} {self._asked[target]}")
        if (
            target == "/__stats"
            or self._failed[target] >= MOST_FAULTS_PER_URL
            or dice.random() >= self.fault_rate
        ):
            return None
        self._failed[target] += 1
        self.faults[fault := dice.choice(FAULTS)] += 1
        return fault


def _send(writer: asyncio.StreamWriter, reply: Reply, fault: str | None, *, is_head: bool) -> None:
    status, kind, body = reply.status, reply.content_type, reply.body
    if fault and fault.isdigit():
        status, kind, body = int(fault), "text/plain", b"Try again"
    head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n"
    head += "Retry-After: 1\r\n" * (status == 429) + "\r\n"
    if fault == "reset":
        # Lingering for no time makes the close a TCP reset.
        writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
        writer.transport.abort()
    elif fault == "cut":
        writer.write(head.encode() + body[: len(body) // 2])
        writer.close()
    else:
        writer.write(head.encode() + (b"" if is_head else body))


async def serve(server: Server, port: int) -> None:
    listener = await asyncio.start_server(server.talk, "127.0.0.1", port, backlog=1024)
    print(f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}", flush=True)
    await listener.serve_forever()
