"""Stored bodies are single Zstandard frames."""

import threading

import zstandard

# Making a compressor costs more than compressing a small reply, and one may not be shared between threads.
_local = threading.local()


def compress(body: bytes) -> bytes:
    if not hasattr(_local, "compressor"):
        _local.compressor = zstandard.ZstdCompressor(level=1)
    frame: bytes = _local.compressor.compress(body)
    return frame


def decompress(frame: bytes) -> bytes:
    return zstandard.decompress(frame)
