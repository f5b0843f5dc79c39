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
_MARKUP = re.compile(rb"\s*<")
_THREE_BYTES = re.compile(rb"[\xe0-\xf4]")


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


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True


def decode(body: bytes, content_type: str, page: Callable[[], tuple[str, str]] | None) -> tuple[str, str]:
    """The encoding and the text. `page` gives the same for the page that asked for this body."""
    is_json = "json" in content_type.lower() and not _MARKUP.match(body)
    is_code = (
        is_json or "script" in content_type or body[:1] in (b"{", b"[") or (page and not _MARKUP.match(body))
    )
    if not is_code or http_content_type_encoding(content_type):
        return html_to_unicode(content_type, body)
    # A <meta charset> inside one of its strings must not be believed.
    encoding = "utf-8"
    if page and not body.isascii():
        is_data = is_json or body[:1] in (b"{", b"[")
        # JSONP and scripts take the page's. Other text is seldom valid as UTF-8 by chance, unless it is short.
        if not (_is_utf8(body) and (is_data or _THREE_BYTES.search(body))):
            encoding = page()[0]
    return html_to_unicode(f"text/plain; charset={encoding}", body)
