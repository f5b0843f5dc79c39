"""Keeps the user's credentials out of what is stored, by putting each one's name in its place."""

import json
import re
from urllib.parse import quote, quote_plus

# A shorter value cannot be told from a page number or a word.
_SHORTEST = 6
_RENEWALS_KEPT = 4
_CREDENTIAL_NAME = re.compile(r"auth|token|key|secret|pass|sess|sid\b|jwt|[cx]srf", re.IGNORECASE)
_EVERYDAY_VALUE = re.compile(r".{,7}|[A-Za-z_ -]{,24}|[0-9.:/ -]+")
_LOCATION = re.compile(r"https?://[^?@]*|/[^?]*")


def stand_in(name: str) -> str:
    """Made of characters that no URL, header or JSON string needs to escape."""
    return f"~secret.{re.sub(r'[^A-Za-z0-9._-]', '_', name)}~"


def is_secret(value: object) -> bool:
    """Whether a value is long enough to hide, and more than the address of an API."""
    return isinstance(value, str) and len(value) >= _SHORTEST and not _LOCATION.fullmatch(value)


def _stands_out(name: str, value: str) -> bool:
    """Whether to hide a value in what a site sends. A cookie may hold a city or a product's id, which are data."""
    return bool(_CREDENTIAL_NAME.search(name)) or not _EVERYDAY_VALUE.fullmatch(value)


def _forms(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    return {value, *(quote(raw, safe=safe) for safe in ("", "/")), quote_plus(raw), json.dumps(value)[1:-1]}


class Secrets:
    def __init__(self) -> None:
        self._values: dict[str, list[str]] = {}
        self._in_requests: dict[str, str] = {}
        self._in_content: dict[bytes, bytes] = {}
        self._latest: dict[bytes, bytes] = {}

    def add(self, name: str, value: str) -> None:
        """`name` is such as "env.KEY", "setup.login.token", "header.X-Key" or "cookie.sid"."""
        if value in self._in_requests or value == stand_in(name) or not is_secret(value):
            return
        # Only a recipe puts its values into URLs; a cookie's "london" turns up in one by chance.
        if _stands_out(name, value) or name.startswith(("env.", "setup.")):
            values = self._values.setdefault(name, [])
            values.append(value)
            # Some sites renew a cookie with every reply. The user's own, the first, always stays.
            del values[1:-_RENEWALS_KEPT]
            self._index()

    def _index(self) -> None:
        # Longest first, so that a secret which contains another goes whole.
        pairs = sorted(
            ((v, name) for name, values in self._values.items() for v in values), key=lambda p: -len(p[0])
        )
        self._in_requests = {form: stand_in(name) for value, name in pairs for form in _forms(value)}
        self._in_content = {
            form.encode(errors="replace"): stand_in(name).encode()
            for value, name in pairs
            if _stands_out(name, value)
            for form in _forms(value)
        }
        self._latest = {
            stand_in(name).encode(): values[-1].encode(errors="replace")
            for name, values in self._values.items()
        }

    def mask(self, text: str) -> str:
        """For a request's URL, body and headers, and for messages."""
        for value, hidden in self._in_requests.items():
            text = text.replace(value, hidden)
        return text

    def mask_content(self, content: bytes) -> bytes:
        """For what a site sent, which may echo a credential."""
        for value, hidden in self._in_content.items():
            content = content.replace(value, hidden)
        return content

    def mask_data(self, text: str) -> str:
        return self.mask_content(text.encode()).decode() if self._in_content else text

    def unmask(self, content: bytes) -> bytes:
        """Stored content as it would be with this run's credentials."""
        for hidden, value in self._latest.items():
            content = content.replace(hidden, value)
        return content
