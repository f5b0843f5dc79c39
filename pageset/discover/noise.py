"""The values in a request that say nothing of what is asked for, and a request's identity without them."""

import re
from datetime import datetime
from typing import Any

from pageset.discover.parts import Slot, fingerprint, label_of, parts_of, request_of
from pageset.discover.words import squeezed
from pageset.model.traffic import Sent
from pageset.model.urls import CALLBACK, canonical

_SIGNATURE = re.compile(r"sig(?:n|nature|ned)?$|hmac|digest|checksum|hash$|^h5st$")
_RANDOM_NAME = re.compile(
    r"x?(?:request|req|correlation|trace|span|transaction)id|r|rnd|rand|random|nocache|cachebust(?:er)?|rsc|"
)
_DAY = 86_400


def is_opaque(value: Any) -> bool:
    """Whether a value looks made by a machine, as a token or a build's id does."""
    runs = (
        re.findall(r"[\w+=-]{12,}", value, re.ASCII) if isinstance(value, str) and len(value) < 4096 else []
    )
    return any(len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", run)) > 2 for run in runs)


def is_signature(slot: Slot) -> bool:
    return bool(_SIGNATURE.search(squeezed(label_of(slot)))) and "persistedQuery" not in slot


def is_clock(value: Any, now: float) -> bool:
    """Whether a value is the time at which it was sent."""
    text = str(value)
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
    is_random = bool(re.fullmatch(r"0\.\d{8,}", str(value))) or label == "_"
    is_named = (
        _RANDOM_NAME.fullmatch(squeezed(label)) and re.search(r"\d", str(value)) and len(str(value)) > 3
    )
    return is_random or bool(is_named) or is_clock(value, sent.started)


def is_signed(sent: Sent) -> bool:
    """Whether the page computed a value from the rest of the request, so that no other can be made of it."""
    return any(is_signature(slot) and len(str(value)) > 5 for slot, value in parts_of(sent).items())


def stable_parts(sent: Sent) -> dict[Slot, Any]:
    return {
        slot: value
        for slot, value in request_of(sent).items()
        if not (is_noise(slot, value, sent) or is_signature(slot))
    }


def likeness(sent: Sent) -> str:
    """Equal for requests that ask the same, whenever and by whom they were made."""
    path = canonical(sent.url.partition("?")[0], call=True)
    parts = sorted((str(slot), value) for slot, value in stable_parts(sent).items())
    return fingerprint([sent.method, path, sent.headers.get("next-action"), parts])
