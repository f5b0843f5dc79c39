"""The values in a request that say nothing of what is asked for, and a request's identity without them."""

import re
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl

from pageset.heuristics.json_walk import last_key
from pageset.heuristics.parts import Slot, fingerprint, label_of, parts_of, request_of
from pageset.heuristics.words import squeezed, word_set
from pageset.model.identity import canonical
from pageset.model.jsontext import JsonPath, flatten
from pageset.model.received import Received
from pageset.model.traffic import Sent
from pageset.model.urls import CALLBACK

_SIGNATURE = re.compile(r"sig(?:n|nature|ned)?$|hmac|digest|checksum|hash$|^h5st$")
_RANDOM_NAME = re.compile(
    r"x?(?:request|req|correlation|trace|span|transaction)id|r|rnd|rand|random|nocache|cachebust(?:er)?|rsc|"
)
_TELLING_HEADER = re.compile(r"next-action|range|x-(?:page|offset|cursor)")
_CHANGING = re.compile(r"[\da-f]{12,}|\d+")
_DAY = 86_400
#: Keys of a reply that only says how the request went.
ENVELOPE = word_set(
    """ok success succeeded status code message msg error errors errno errmsg done result received accepted
    recorded logged saved jsonrpc typename"""
)


def is_opaque(value: Any) -> bool:
    """Whether a value looks made by a machine, as a token or a build's id does."""
    runs = (
        re.findall(r"[\w+=-]{12,}", value, re.ASCII) if isinstance(value, str) and len(value) < 4096 else []
    )
    return any(len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) > 2 for run in runs)


def lasting_names(names: str) -> list[str]:
    """Classes or ids without the numbers and hashes that differ from page to page, as in `view-id-9f3a0c1e7b2d`."""
    return _CHANGING.sub("", names).split()


def is_signature(slot: Slot) -> bool:
    return bool(_SIGNATURE.search(squeezed(label_of(slot)))) and "persistedQuery" not in slot


def is_clock(value: Any, now: float) -> bool:
    """Whether a value is the time at which it was sent."""
    if len(text := str(value)) < 10:
        return False
    if re.fullmatch(r"1\d{9}(?:\d{3})?(?:\.\d+)?", text):
        return min(abs(float(text) - now), abs(float(text) / 1000 - now)) < _DAY
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d", text):
        try:
            return abs(datetime.fromisoformat(text).timestamp() - now) < _DAY
        except ValueError:
            return False
    return False


def is_noise(slot: Slot, value: Any, sent: Sent) -> bool:
    """Whether a value is a clock, a random number or a counter, which the reply does not depend on."""
    if slot[0] == "path":
        return False
    label = label_of(slot)
    if label == "id" and (*slot[:-1], "jsonrpc") in parts_of(sent):
        return True
    if slot[0] == "query" and CALLBACK.fullmatch(label):
        return True
    if label == "nonce" and is_signed(sent):
        return True
    if len(str(value)) <= 3:
        return label == "_"
    is_random = bool(re.fullmatch(r"0\.\d{8,}", str(value))) or label == "_"
    is_named = _RANDOM_NAME.fullmatch(squeezed(label)) and re.search(r"\d", str(value))
    return is_random or bool(is_named) or is_clock(value, sent.started)


def is_signed(sent: Sent) -> bool:
    """Whether the page computed a value from the rest of the request, so that no other can be made of it."""
    return any(is_signature(slot) and len(str(value)) > 5 for slot, value in parts_of(sent).items())


def is_made_anew(sent: Sent) -> bool:
    """Whether any part of a request, its headers included, is of the moment."""
    return any(
        is_noise(slot, value, sent) or squeezed(label_of(slot)).endswith(("nonce", "timestamp", "date"))
        if slot[0] == "header"
        else is_noise(slot, value, sent)
        for slot, value in parts_of(sent).items()
    )


def stable_parts(sent: Sent) -> dict[Slot, Any]:
    return {
        slot: value
        for slot, value in request_of(sent).items()
        if not (is_noise(slot, value, sent) or is_signature(slot))
    }


def stable_key(sent: Sent) -> str:
    """Equal for requests that ask the same, whenever and by whom they were made."""
    path = canonical(sent.url.partition("?")[0], call=True)
    parts = sorted((str(slot), value) for slot, value in stable_parts(sent).items())
    telling = sorted(pair for pair in sent.headers.items() if _TELLING_HEADER.fullmatch(pair[0]))
    return fingerprint([sent.method, path, telling, parts])


def as_first_page(sent: Sent) -> Sent:
    """`?id=7&page=1` asks for what `?id=7` does."""
    url = re.sub(r"&page=1(?=&|$)|(?<=\?)page=1(?:&|$)", "", sent.url).removesuffix("?")
    return Sent(sent.role, sent.method, url, sent.headers, sent.body)


def loose_key(method: str, url: str) -> tuple[str, str, frozenset[tuple[str, str]]]:
    """To PHP and its like, `post=4`, `post[]=4` and `post[0]=4` are one request."""
    path, _, query = canonical(url, call=True).partition("?")
    pairs = ((re.sub(r"\[\d*\]$", "", name), value) for name, value in parse_qsl(query, True))
    return method, path, frozenset(pairs)


def is_receipt(reply: Received, data: Any) -> bool:
    """Whether a reply, with this JSON value, holds no data but only word that the request arrived."""
    if data is None:
        return reply.text.strip().lower() in ("", "ok", "success", "null")
    return not isinstance(data, list) and all(
        not path or _only_acknowledges(path, v) for path, v in flatten(data)
    )


def _only_acknowledges(path: JsonPath, value: Any) -> bool:
    key = squeezed(last_key(path))
    if key in ("status", "result"):
        return squeezed(str(value)) in ENVELOPE | {"true", "none", "0", "1", "200", "queued"}
    return len(path) < 3 and (key in ENVELOPE or (key, value) == ("data", None) or path == ("id",))
