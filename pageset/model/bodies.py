"""Tells a binary body from text."""

import re

_SNIFFED = 1024
_BOMS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_MAGIC = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"PK\x03\x04", b"wOF", b"\x1f\x8b")
_BINARY_TYPE = re.compile(
    r"(?:image|audio|video|font)/(?!svg)|protobuf|msgpack|cbor|grpc|/(?:pdf|zip|wasm)\b"
)
_STARTS_AS_TEXT = re.compile(rb"\s*[<{\[]")


def is_binary(body: bytes, content_type: str) -> bool:
    """The body decides, since content types often lie."""
    if _STARTS_AS_TEXT.match(body) or body.startswith(_BOMS) or "utf-16" in content_type.lower():
        return False
    if body.startswith(_MAGIC):
        return True
    start = body[:_SNIFFED]
    if "html" in content_type and b"<" in start[:200]:
        return False
    return b"\0" in start or bool(_BINARY_TYPE.search(content_type) and re.search(rb"[^\t-\r -~]", start))
