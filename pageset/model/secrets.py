"""Keeps the user's credentials out of what is stored, by putting each one's name in its place."""

import html
import json
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import quote, quote_plus, unquote

#: A "given" value is a password or a token, and is hidden however short. A "suspect" is hidden unless the site shows it
#: to a guest too. A "sent" one is hidden in requests alone, as a site's own data may well hold it.
Standing = Literal["given", "suspect", "sent"]

# A shorter value cannot be told from a page number or a word, unless its name says what it is.
_SHORTEST = 6
_RENEWALS_KEPT = 4
_MOST_CHECKS = 5
CREDENTIAL_NAME = re.compile(
    r"(?:auth(?:orization)?|token|secret|pass(?:w(?:or)?d|code|phrase)?|pwd|jwt|bearer|credentials?|signature"
    r"|(?:api|access|app|auth|client|private|secret|license|subscription|x)[-_]?key|(?<![a-z])(?:pin|otp))$",
    re.IGNORECASE,
)
_SURE_NAME = re.compile(r"(?:access|api|auth|client|private)[-_]?[a-z]+$|passw", re.IGNORECASE)
_SESSION_NAME = re.compile(r"(?:sess(?:ion)?(?:[-_]?(?:id|key))?|sid|[cx]srf|key)$", re.IGNORECASE)
# A short word, a number, a time, a host, or text with spaces.
_EVERYDAY_VALUE = re.compile(r".{,7}|[A-Za-z_-]{,24}|[\d.,:/|TZ+-]+|[a-z0-9.-]+\.[a-z]{2,}(?::\d+)?|.* .*")
# A token in base64 may begin with a slash too.
_LOCATION = re.compile(r"https?://[^?@]*|(?:/(?:[a-z0-9._%-]*|[A-Za-z._-]{,16}\d?))+")
_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*')
_STAND_IN = re.compile(r'"~secret\.[\w.-]+\.number~"|~secret\.[\w.-]+~', re.ASCII)
#: How a site may spell a value, by the ending that the stand-in then gets.
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "": str,
    ".url": lambda value: quote(value, safe="", errors="replace"),
    ".path": lambda value: quote(value, errors="replace"),
    ".form": lambda value: quote_plus(value, errors="replace"),
    ".decoded": unquote,
    ".html": html.escape,
    ".js": lambda value: json.dumps(value)[1:-1],
    ".php": lambda value: json.dumps(value)[1:-1].replace("/", r"\/"),
}


@lru_cache(maxsize=256)
def _spelled(value: str) -> dict[str, str]:
    return {ending: spell(value) for ending, spell in _SPELLINGS.items()}


def stand_in(name: str) -> str:
    """Made of characters that no URL, header or JSON string needs to escape."""
    return f"~secret.{re.sub(r'[^A-Za-z0-9._-]', '_', name)}~"


def is_secret(value: object) -> bool:
    """Whether a value is long enough to hide, and more than the address of an API."""
    return isinstance(value, str) and len(value) >= _SHORTEST and not _LOCATION.fullmatch(value)


def is_given(name: str, value: str) -> bool:
    """Whether a header, a variable or a parameter is a credential. `key=kettle` is none, and `key=sk_4f9a7` is."""
    is_key = _SESSION_NAME.search(name) and not _EVERYDAY_VALUE.fullmatch(value)
    return bool(value and (CREDENTIAL_NAME.search(name) or is_key)) and not _LOCATION.fullmatch(value)


def is_token(name: str, value: str) -> bool:
    """Whether a seed's parameter is a credential. It may be the site's own data, so `token=ethereum` is none."""
    is_no_word = re.search(r"\d[A-Za-z]|[A-Za-z]\d|[^\W_]{16}", value) is not None
    is_named = name.lower() == "key" or CREDENTIAL_NAME.search(name) is not None
    is_sure = is_named and (is_no_word or _SURE_NAME.search(name) is not None)
    return is_sure and len(value) >= _SHORTEST and is_given(name, value)


def _standing(name: str, value: str) -> Standing | None:
    """Cookies and stored values are mostly the site's own notes, so their names alone make no short one a secret."""
    is_sites = name.startswith(("cookie.", "storage.", "setup."))
    if is_given(name, value) and not is_sites:
        return "given"
    if not is_secret(value):
        return None
    is_named = CREDENTIAL_NAME.search(name) or (_SESSION_NAME.search(name) and not name.startswith("var."))
    if is_named or not _EVERYDAY_VALUE.fullmatch(value):
        return "suspect"
    return "sent" if name.startswith(("env.", "setup.")) else None


def _pattern(text: str) -> str:
    """For a value that could be part of a longer word or number, and so counts only where it stands by itself."""
    if len(text) < 4:
        return rf"(?:^|(?<=[=:>\"'])|(?<=: )){re.escape(text)}(?=$|[&<\"',;}}\s])"
    if text.isalpha() and len(text) < 12:
        # The password of demo.shop.example may well be "demo".
        return rf"(?<![^\W_])(?<![\w/][./-]){re.escape(text)}(?![^\W_]|[./-]\w)"
    return rf"(?<![^\W_])(?<!\d[.,]){re.escape(text)}(?![^\W_]|[.,]\d)"


class _Finder(NamedTuple):
    """Finds some values in each of their spellings."""

    pattern: re.Pattern[str]
    stand_ins: dict[str, str]
    #: The spellings that count wherever they stand, the longest first.
    unmistakable: list[str]
    #: A text that has none of these holds no value, however it escapes them.
    hints: list[bytes]

    @classmethod
    def of(cls, named: list[tuple[str, str]], *, tells_spelling: bool) -> "_Finder":
        stand_ins: dict[str, str] = {}
        for name, value in named:
            for ending, text in _spelled(value).items():
                stand_ins.setdefault(text, stand_in(name + ending * tells_spelling))
        # Longest first, so that a secret which contains another goes whole. A stand-in is not masked again.
        texts = sorted(stand_ins, key=len, reverse=True)
        patterns = [_STAND_IN.pattern, *(_pattern(text) for text in texts if _EVERYDAY_VALUE.fullmatch(text))]
        unmistakable = [text for text in texts if not _EVERYDAY_VALUE.fullmatch(text)]
        hints = {max(re.findall("[A-Za-z0-9]+", unquote(value)), key=len, default="") for _, value in named}
        return cls(re.compile("|".join(patterns)), stand_ins, unmistakable, [hint.encode() for hint in hints])

    def in_text(self, text: str) -> str:
        for value in self.unmistakable:
            text = text.replace(value, self.stand_ins[value])
        return self.pattern.sub(lambda found: self.stand_ins.get(found[0], found[0]), text)

    def in_content(self, content: bytes) -> bytes:
        if not any(hint in content for hint in self.hints):
            return content
        text = content.decode(errors="surrogateescape")
        text = _in_values(text, self.in_text, self._in_number) if _is_json(text) else self._in_markup(text)
        return text.encode(errors="surrogateescape")

    def _in_number(self, number: str) -> str:
        hidden = self.stand_ins.get(number)
        return f'"{hidden[:-1]}.number~"' if hidden else number

    def _in_markup(self, text: str) -> str:
        # The JSON within a page is to stay JSON too.
        return self.in_text(re.sub(r'(?<=":)( ?)(\d+)(?=[,}])', lambda m: m[1] + self._in_number(m[2]), text))


def _is_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _in_values(text: str, in_string: Callable[[str], str], in_number: Callable[[str], str]) -> str:
    """Changes the strings and numbers of a JSON text, and leaves all else as it is written."""

    def change(found: re.Match[str]) -> str:
        if found[0][0] != '"':
            return in_number(found[0])
        value = json.loads(found[0])
        return found[0] if (changed := in_string(value)) == value else json.dumps(changed)

    return _JSON_VALUE.sub(change, text)


class Secrets:
    """`X-Pin: 48151` makes `{"pin": 48151}` into `{"pin": "~secret.header.X-Pin.number~"}`. `unmask` undoes that."""

    def __init__(self) -> None:
        self._values: dict[str, list[str]] = {}
        self._standing: dict[str, Standing | None] = {}
        self._checks: Counter[str] = Counter()
        self._index()

    def add(self, name: str, value: str) -> None:
        """`name` is such as "env.KEY", "setup.login.token", "header.X-Key" or "cookie.sid"."""
        standing = _standing(name, value) if value != stand_in(name) else None
        if standing is None or (value in self._standing and standing != "given"):
            return
        self._standing[value] = standing
        values = self._values.setdefault(name, [])
        values += [value] * (value not in values)
        # Some sites renew a cookie with every reply. The user's own, the first, always stays.
        for old in values[1:-_RENEWALS_KEPT]:
            values.remove(old)
            self._standing.pop(old, None)
        self._index()

    def _index(self) -> None:
        named = [(name, v) for name, values in self._values.items() for v in values if self._standing.get(v)]
        echoed = [(name, value) for name, value in named if self._standing[value] != "sent"]
        self._in_requests = _Finder.of(named, tells_spelling=False)
        self._in_records = _Finder.of(named, tells_spelling=True)
        self._in_content = _Finder.of(echoed, tells_spelling=True)
        self._latest = {
            stand_in(name + ending): text
            for name, values in self._values.items()
            for ending, text in _spelled(values[-1]).items()
        } | {f'"{stand_in(f"{name}.number")}"': values[-1] for name, values in self._values.items()}

    def suspects_in(self, content: bytes) -> list[str]:
        """The values for whose sake it is worth asking what a guest is shown. Each is given a few times."""
        found = [
            value
            for value, standing in self._standing.items()
            if standing == "suspect" and self._checks[value] < _MOST_CHECKS and shows(content, value)
        ]
        self._checks.update(found)
        return found

    def clear(self, value: str) -> None:
        """It has turned out to be the site's own data."""
        self._standing[value] = None
        self._index()

    def mask(self, text: str) -> str:
        """For a request's URL, body and headers, and for messages."""
        return self._in_requests.in_text(text) if self._values else text

    def mask_record(self, text: str) -> str:
        """For JSON that holds requests."""
        return self._in_records.in_content(text.encode()).decode()

    def mask_content(self, content: bytes) -> bytes:
        """For what a site sent, which may echo a credential. JSON stays JSON."""
        return self._in_content.in_content(content)

    def mask_data(self, text: str) -> str:
        return self.mask_content(text.encode()).decode() if self._values else text

    def unmask(self, content: bytes) -> bytes:
        """Stored content as it would be with this run's credentials."""
        if not self._values or b"~secret." not in content:
            return content

        def restore(text: str) -> str:
            return _STAND_IN.sub(lambda found: self._latest.get(found[0], found[0]), text)

        text = content.decode(errors="surrogateescape")
        text = re.sub(r'"~secret\.[\w.-]+\.number~"', lambda found: restore(found[0]), text)
        return (_in_values(text, restore, str) if _is_json(text) else restore(text)).encode(
            errors="surrogateescape"
        )


def shows(content: bytes, value: str) -> bool:
    return any(text.encode(errors="replace") in content for text in set(_spelled(value).values()))
