"""For a server whose Content-Length is no number. A browser reads until it closes, and neither client library will."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from pageset.fetch.transports import Arrival, Outgoing
from pageset.fetch.trust import trusted_roots
from pageset.model.errors import JobError


@dataclass(slots=True)
class _Arrival:
    status: int
    headers: list[tuple[str, str]]
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def read(self, *, in_parts: bool = False) -> bytes | None:
        with suppress(OSError):
            return await self.reader.read(1 << 16) or None
        raise JobError("body_cut", "the connection broke before the body was complete")

    async def close(self) -> None:
        self.writer.transport.abort()


async def read_until_closed(request: Outgoing, address: str, ca_file: str | None) -> Arrival:
    """It asks by HTTP/1.0, in which a body ends with its connection."""
    url = urlsplit(request.url)
    tls = ssl.create_default_context(cadata=trusted_roots(ca_file)) if url.scheme == "https" else None
    lines = [f"GET {request.url.partition(url.netloc)[2]} HTTP/1.0", f"Host: {url.netloc}"]
    lines += [f"{name}: {value}" for name, value in request.headers.items()]
    try:
        port, name = url.port or (443 if tls else 80), url.hostname if tls else None
        reader, writer = await asyncio.open_connection(address, port, ssl=tls, server_hostname=name)
        writer.write("\r\n".join([*lines, "", ""]).encode(errors="surrogateescape"))
        first, *rest = (
            (await reader.readuntil(b"\r\n\r\n")).decode(errors="surrogateescape").strip().split("\r\n")
        )
        pairs = [
            (name.strip().lower(), value.strip()) for name, _, value in (line.partition(":") for line in rest)
        ]
        return _Arrival(int(first.split()[1]), pairs, reader, writer)
    except (OSError, EOFError, ValueError, IndexError, asyncio.LimitOverrunError):
        raise JobError("connection_error", "the answer is not valid HTTP: bad Content-Length") from None
