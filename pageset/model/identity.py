"""Ids come from what a job asks for, so they survive resume, retry and reparse, whatever the order.

What these functions give is stored. A change to one makes a released database unreadable.
"""

import json
import re
from collections.abc import Mapping
from hashlib import blake2b
from string import digits
from typing import TYPE_CHECKING, Any, Protocol

from pageset.model.urls import CALLBACK, is_route

if TYPE_CHECKING:
    from pageset.model.requests import PlannedCall
    from pageset.model.secrets import Secrets

SET_ID_LENGTH = 20
#: The first part of a request's key leaves its headers out.
KEY_WITHOUT_HEADERS = 12
_DIGITS = tuple(digits)
_WITHIN_NUMBER = (*_DIGITS, ".")
_CALLBACK_PAIR = re.compile(f"(?:{CALLBACK.pattern})=", re.IGNORECASE)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")


class _Sent(Protocol):
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes


def digest(length: int, *parts: str) -> str:
    text = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(text, digest_size=length // 2).hexdigest()


def _normal_escape(match: re.Match[str]) -> str:
    character = chr(int(match[0][1:], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


def canonical(url: str, *, call: bool = False) -> str:
    """The form in which two resolved URLs are compared. It never goes on the wire.

    A page keeps its `#/` or `#!` route; a call loses its JSONP callback name.
    """
    head, _, fragment = url.partition("#")
    if "%" in head:
        head = _ESCAPE.sub(_normal_escape, head)
    path, _, query = head.partition("?")
    if query:
        pairs = [
            pair
            for pair in query.replace("+", "%20").split("&")
            if pair and not pair.startswith("_=") and not (call and _CALLBACK_PAIR.match(pair))
        ]
        # Sorted by name alone: the order of a repeated parameter's values can matter.
        pairs.sort(key=lambda pair: pair.partition("=")[0])
        if pairs:
            path = f"{path}?{'&'.join(pairs)}"
    return f"{path}#{fragment}" if not call and is_route(fragment) else path


def set_id(crawl_id: str, url: str, *variant: str) -> str:
    """The id of the set for a page. `variant` tells apart what else makes it a page of its own."""
    return digest(SET_ID_LENGTH, crawl_id, canonical(url), *filter(None, variant))


def context_key(context: Mapping[str, Any]) -> str:
    return json.dumps(context, sort_keys=True, default=str) if context else ""


def _without(url: str, value: str) -> str:
    """Takes `value` out wherever it is not part of a longer number. A pattern would be compiled for each value."""
    kept, done, at = "", 0, url.find(value) if value else -1
    while at >= 0:
        end = at + len(value)
        if not (url.endswith(_WITHIN_NUMBER, 0, at) or url.startswith(_DIGITS, end)):
            kept, done = kept + url[done:at], end
        at = url.find(value, max(at + 1, done))
    return kept + url[done:]


def request_key(request: _Sent, call: "PlannedCall", secrets: "Secrets", *, batched: bool = False) -> str:
    """Equal for requests that are the same. Generated values do not count, and a secret counts by its name."""
    if call.is_played:
        return digest(KEY_WITHOUT_HEADERS, call.stable_key)
    url = secrets.mask(request.url)
    for value in call.generated:
        url = _without(url, value)
    body = secrets.mask(request.body.decode(errors="surrogateescape")) if request.body else ""
    key = digest(KEY_WITHOUT_HEADERS, request.method, canonical(url, call=True), body, "batched" * batched)
    if not request.headers:
        return key
    headers = sorted(f"{name.lower()}:{secrets.mask(value)}" for name, value in request.headers.items())
    return key + digest(8, *headers)
