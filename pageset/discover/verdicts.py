"""Whether a request that was seen is made, and if not, why."""

import re
from collections.abc import Mapping

from pageset.discover.safety import action_in_url
from pageset.discover.words import split_extension, split_url, without_numbers, word_set
from pageset.model.received import Received
from pageset.model.requests import PlannedCall

ASSET_EXTENSIONS = word_set(
    """apk avi avif bmp css csv dmg doc docx eot exe flv gif glb gz heic ico jfif jpeg jpg m3u8 m4a map
    mjs mov mp3 mp4 mpd ogg otf pdf png ppt pptx rar svg swf tar tif tiff ttf usdz wasm wav webm
    webmanifest webp woff woff2 xls xlsx zip"""
)
#: Text that a template engine was meant to fill in.
UNFILLED = re.compile(
    r"\{\{|\$\{|<%|\{%|#\{|\{[\w.]*\}|%7B(?:%7B|[\w.]*%7D)|\[\[|--\w+--|/:[a-z]|__[A-Za-z_]+__|%[sd](?![0-9a-fA-F])"
)
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
# A browser does not let a script set these.
_FORBIDDEN_HEADERS = re.compile(
    r"accept-(charset|encoding)|connection|content-length|cookie2?|expect|host|keep-alive|origin|referer|te"
    r"|trailer|transfer-encoding|upgrade|user-agent|via|(proxy|sec)-.*",
    re.IGNORECASE,
)
_OVERRIDES = re.compile(r"(?:x-(?:http-)?method(?:-override)?|_method)", re.IGNORECASE)


def is_asset(url: str) -> bool:
    return split_extension(url.partition("#")[0].partition("?")[0])[1] in ASSET_EXTENSIONS


def skip(call: PlannedCall, reason: str, detail: str) -> PlannedCall:
    """Mark a call as not made. The first reason stands."""
    if call.skipped is None:
        call.skipped, call.detail = reason, detail
    return call


def judged(
    page: Received,
    reference: str,
    source: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    template: bool = False,
) -> PlannedCall | None:
    """A call for a reference on the page, skipped if it may change something. None if it is no interface."""
    url = reference if template and reference.startswith("{") else page.resolve(reference)
    if url is None or is_asset(url) or not reference.strip() or reference.startswith("#"):
        return None
    url = url.partition("#")[0]
    if template:
        url = url.replace("%7B", "{").replace("%7D", "}")
    sendable = {
        name: value.strip()
        for name, value in (headers or {}).items()
        if _HEADER_NAME.fullmatch(name)
        and _HEADER_VALUE.fullmatch(value)
        and not _FORBIDDEN_HEADERS.fullmatch(name)
    }
    overriding = [*sendable.items(), *split_url(url)[2]] if sendable or "_method" in url else []
    method = next((value.upper() for name, value in overriding if _OVERRIDES.fullmatch(name)), method)
    call = PlannedCall(url, method=method, headers=sendable or None, source=source)
    if "{" in method:
        return skip(call, "unresolved", "its method could not be worked out")
    if method != "GET":
        return skip(call, "not_get", f"it is a {method}, and detection sends only GET")
    if action_in_url(without_numbers(url), call=True):
        slug = tuple(split_extension(last)[0] for last in split_url(page.url)[1][-1:] if "-" in last)
        if word := action_in_url(url, call=True, innocent=slug):
            return skip(call, "action", f'"{word}" in its URL suggests that it changes something')
    return call
