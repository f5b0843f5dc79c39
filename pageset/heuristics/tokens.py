"""The names and values that belong to a visit and not to a page: credentials, tokens, clocks and timings."""

import re
from typing import Any

from pageset.heuristics.volatile import is_clock, is_opaque
from pageset.heuristics.words import squeezed
from pageset.model.secrets import CREDENTIAL_NAME

TOKEN_NAMES = (
    r"token|nonce|[cx]srf\w*|signature|(?:req(?:uest)?|trace|correlation|session|build|visitor|span)_?-?id"
)
# A name alone decides nothing: {"was": 30, "now": 20} is a price, and "processingTime": "3 days" a promise.
_VOLATILE = (
    (
        re.compile(rf"(?:{TOKEN_NAMES}|etag|formkey)$|^(?:sig|sid)$"),
        re.compile(r"(?![A-Z]?[a-z]+$)(?!\d{,4}$)\S+"),
    ),
    (re.compile("cursor$"), re.compile(r"\S*")),
    (
        re.compile(
            r"^(?:now|ts|(?:server|current)(?:time|timestamp|date)(?:ms)?|(?:generated|rendered|served|fetched)(?:at|on)?)$"
        ),
        re.compile(r"\d{9,}(?:\.\d+)?|.*\d\d(?::\d\d|-\d\d-\d\d).*"),
    ),
    (
        re.compile(
            r"^(?:took|qtime|durationms|elapsed\w*|(?:server|response|query|processing|execution|render)time(?:ms)?)$"
        ),
        re.compile(r"[\d.]+(?:e-\d+)? ?(?:[mµn]?s)?"),
    ),
)
_OF_A_SESSION = re.compile(r"passw|[cx]srf|nonce$|session(?:id|key)?$|^sid$|^xauth|secret|credential")
_OF_A_LIST = re.compile(r"page|next|continuation|cursor|signature")
_JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}\.")


def is_credential(label: str, value: Any) -> bool:
    """Whether a request's value lets its sender in. `X-Csrf` and `access_token` do, and `pageToken` does not."""
    name = squeezed(label)
    if not isinstance(value, str) or not value:
        return False
    if name == "key":
        return is_opaque(value)
    is_named = CREDENTIAL_NAME.search(name) or _OF_A_SESSION.search(name)
    return bool(_JWT.search(value) or (is_named and not _OF_A_LIST.search(name)))


def names_a_session(cookie: str) -> bool:
    return re.search(r"sess|sid|auth|token|login|jwt", cookie, re.IGNORECASE) is not None


def is_volatile(key: str, value: Any) -> bool:
    """Whether a reply's value is made for that reply, as `"took": 12` or a request's id is."""
    name = squeezed(key)
    return any(names.search(name) and values.fullmatch(str(value)) for names, values in _VOLATILE)


def is_passing(key: str, value: Any, now: float) -> bool:
    """Whether a value in a reply is one that no two loads share."""
    return is_clock(value, now) or is_volatile(key, value) or is_credential(key, value)
