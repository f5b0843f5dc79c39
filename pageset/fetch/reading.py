"""A response's body: read and inflated, and never past the limit."""

import asyncio
import io
import zlib
from collections.abc import Callable
from contextlib import suppress

from pageset.fetch.exchange import Sink
from pageset.fetch.transports import Arrival
from pageset.model.errors import JobError

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
# An event stream need never end: what it sends in this time is its reply.
_STREAM_SECONDS = 2
_MOST_ENCODINGS = 5
_STEP = 1 << 20

#: From packed bytes and a limit to what they hold, up to a little past the limit, and whether they came to their end.
Inflate = Callable[[bytes, int], tuple[bytes, bool]]


def _zlib(packed: bytes, limit: int) -> tuple[bytes, bool]:
    # Servers send "deflate" both with and without its zlib header.
    is_bare = packed[0] & 0xF != 8 and not packed.startswith(b"\x1f\x8b")
    body = bytearray()
    while True:
        inflater = zlib.decompressobj(-15 if is_bare else 47)
        body += inflater.decompress(packed, limit + 1 - len(body))
        packed = inflater.unused_data
        if len(body) > limit or not packed.startswith(b"\x1f\x8b"):
            return bytes(body), inflater.eof


def _brotli(packed: bytes, limit: int) -> tuple[bytes, bool]:
    import brotli

    inflater = brotli.Decompressor()
    body = bytearray(inflater.process(packed, output_buffer_limit=_STEP))
    while len(body) <= limit and not inflater.is_finished():
        if not (part := inflater.process(b"", output_buffer_limit=_STEP)):
            break
        body += part
    return bytes(body), inflater.is_finished()


def _zstd(packed: bytes, limit: int) -> tuple[bytes, bool]:
    import zstandard

    # Only the reader can be held to a size, and only the other tells a frame that was cut.
    reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(packed), read_across_frames=True)
    body = bytearray()
    while len(body) <= limit and (part := reader.read(_STEP)):
        body += part
    while packed and len(body) <= limit:
        inflater = zstandard.ZstdDecompressor().decompressobj()
        inflater.decompress(packed)
        if not inflater.eof:
            return bytes(body), False
        packed = inflater.unused_data
    return bytes(body), True


_INFLATERS: dict[str, Inflate] = {
    "gzip": _zlib,
    "x-gzip": _zlib,
    "deflate": _zlib,
    "br": _brotli,
    "zstd": _zstd,
}


def _too_large(limit: int, name: str = "--max-body") -> JobError:
    return JobError("body_too_large", f"the body is larger than {limit:,} bytes ({name})")


def _inflated(body: bytes, encodings: str, limit: int, *, may_be_cut: bool) -> bytes:
    """Browsers pass over an encoding that they do not know, such as "utf-8" or "none"."""
    names = [name for each in encodings.lower().split(",") if (name := each.strip()) in _INFLATERS]
    if len(names) > _MOST_ENCODINGS:
        raise JobError("bad_encoding", f"the body is packed {len(names)} times over")
    for name in reversed(names):
        try:
            body, is_whole = _INFLATERS[name](body, limit) if body else (b"", True)
        except Exception as error:
            raise JobError("bad_encoding", f"the body is not valid {name}: {error}") from None
        if len(body) > limit and not may_be_cut:
            raise _too_large(limit)
        if not (is_whole or may_be_cut):
            raise JobError("body_cut", f"the {name} body ends before it is complete")
    return body[:limit]


def _check_length(arrival: Arrival, size: int) -> None:
    """An HTTP/2 stream can end in good order before its declared length."""
    declared = dict(arrival.headers).get("content-length", "")
    if (
        declared.isdecimal()
        and len(declared) < 20
        and size < int(declared)
        and arrival.status not in (204, 304)
    ):
        raise JobError("body_cut", f"the body ends after {size:,} of its {int(declared):,} bytes")


async def _gather(arrival: Arrival, parts: list[bytes], limit: int) -> bool:
    """False if there is more than the limit."""
    size = 0
    while size <= limit and (part := await arrival.read()) is not None:
        parts.append(part)
        size += len(part)
    return size <= limit


async def read_body(arrival: Arrival, limit: int, *, start_will_do: bool) -> bytes:
    """With `start_will_do`, a body past the limit is cut there, where otherwise it fails."""
    encodings, is_endless, declared = "", False, 0
    for name, value in arrival.headers:
        if name == "content-length":
            declared = int(value) if value.isdecimal() and len(value) < 20 else 0
        elif name == "content-encoding":
            encodings += f",{value}"
        elif name == "content-type":
            is_endless = value.startswith("text/event-stream")
    if declared > limit and not start_will_do:
        raise _too_large(limit)
    parts: list[bytes] = []
    fits = True
    if is_endless:
        with suppress(TimeoutError):
            async with asyncio.timeout(_STREAM_SECONDS):
                fits = await _gather(arrival, parts, limit)
    else:
        fits = await _gather(arrival, parts, limit)
    if fits and not is_endless:
        _check_length(arrival, sum(map(len, parts)))
    if not (fits or start_will_do):
        raise _too_large(limit)
    body = b"".join(parts)
    if not encodings:
        return body[:limit]
    body = _inflated(body, encodings, limit + is_endless, may_be_cut=start_will_do or is_endless)
    if len(body) > limit:
        raise _too_large(limit)
    return body


async def pour_body(arrival: Arrival, sink: Sink, limit_in_memory: int) -> None:
    """A body is asked for unpacked. One that comes packed all the same has to fit in memory."""
    file, headers = sink.file, dict(arrival.headers)
    file.seek(0)
    file.truncate()
    if headers.get("content-encoding", "identity") != "identity":
        file.write(await read_body(arrival, limit_in_memory, start_will_do=False))
        return
    while (part := await arrival.read(in_parts=True)) is not None:
        if file.tell() + len(part) > sink.limit:
            raise _too_large(sink.limit, sink.limit_name)
        file.write(part)
    _check_length(arrival, file.tell())
