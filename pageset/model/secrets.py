"""Keeps the user's credentials out of what is stored, by putting each one's name in its place."""

import json
import re
from urllib.parse import quote, quote_plus

# A shorter value cannot be told from a page number or a word.
_SHORTEST = 6
_SHORTEST_IN_CONTENT = 8
_WORD = re.compile(r"[A-Za-z_ -]{1,15}|[a-z]{2}[-_][A-Z]{2}")
_LOCATION = re.compile(r"https?://[^?@]*|/[^?]*")


def stand_in(name: str) -> str:
    """Made of characters that no URL, header or JSON string needs to escape."""
    return f"~secret.{re.sub(r'[^A-Za-z0-9._-]', '_', name)}~"


def is_secret(value: object) -> bool:
    """Whether a value is long enough to hide, and more than the address of an API."""
    return isinstance(value, str) and len(value) >= _SHORTEST and not _LOCATION.fullmatch(value)


class Secrets:
    def __init__(self) -> None:
        self._in_requests: dict[str, str] = {}
        self._in_content: dict[bytes, bytes] = {}
        self._latest: dict[bytes, bytes] = {}

    def add(self, name: str, value: str) -> None:
        if value in self._in_requests or value == stand_in(name) or not is_secret(value):
            return
        forms = {value, quote(value, safe=""), quote(value), quote_plus(value), json.dumps(value)[1:-1]}
        found = self._in_requests | dict.fromkeys(forms, stand_in(name))
        # Longest first, so that a secret which contains another goes whole.
        self._in_requests = dict(sorted(found.items(), key=lambda pair: -len(pair[0])))
        if len(value) >= _SHORTEST_IN_CONTENT and not _WORD.fullmatch(value):
            hidden = stand_in(name).encode()
            self._in_content |= {form.encode(errors="replace"): hidden for form in forms}
            self._latest[hidden] = value.encode(errors="replace")

    def mask(self, text: str) -> str:
        """For a request's URL, body and headers, and for messages."""
        for value, hidden in self._in_requests.items():
            text = text.replace(value, hidden)
        return text

    def mask_content(self, content: bytes) -> bytes:
        """For what a site sent, which may echo a credential. Values that read like plain words stay."""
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
