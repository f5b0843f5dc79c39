"""From a body to its text, as a browser gets there."""

import re
from collections.abc import Callable

from w3lib.encoding import html_to_unicode, http_content_type_encoding

_SNIFFED = 1024
_BOMS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")
_MAGIC = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-", b"PK\x03\x04", b"wOF", b"\x1f\x8b")
_BINARY_TYPE = re.compile(
    r"(?:image|audio|video|font)/(?!svg)|protobuf|msgpack|cbor|grpc|/(?:pdf|zip|wasm)\b"
)
_STARTS_AS_TEXT = re.compile(rb"\s*[<{\[]")
_CALLBACK = re.compile(rb"\s*[\w$.]+\(")
_MARKUP = re.compile(rb"\s*<")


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


def decode(body: bytes, content_type: str, page: Callable[[], tuple[str, str]] | None) -> tuple[str, str]:
    """The encoding and the text. `page` gives the same for the page that asked for this body."""
    is_markup = _MARKUP.match(body) or (page is None and "html" in content_type and body[:1] not in b"{[")
    if not (is_markup or http_content_type_encoding(content_type)):
        # Only markup names its own charset. A script has its page's, and all else is UTF-8.
        is_script = "script" in content_type or _CALLBACK.match(body)
        content_type = f"text/plain; charset={page()[0] if page and is_script else 'utf-8'}"
    return html_to_unicode(content_type, body)
