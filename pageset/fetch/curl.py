"""A browser's "Copy as cURL", in the quoting of bash or cmd. It is only parsed."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress

from pageset.model.access import Copied
from pageset.model.errors import UsageError
from pageset.model.urls import resolve

LONGEST = 1_000_000
_BASH = re.compile(
    r"""(?P<gap>(?:\s|\\[ \t]*\n|(?<=\s)#[^\n]*)+)|\$'(?P<escaped>(?:[^'\\]|\\.)*)'|'(?P<single>[^']*)'"""
    r"""|"(?P<double>(?:[^"\\]|\\.)*)"|\\(?P<one>.)|(?P<bare>[^\s'"\\$]+|\$)|(?P<open>.)""",
    re.DOTALL,
)
_CMD = re.compile(
    r"""(?P<gap>\s+)|"(?P<double>(?:[^"\\]|\\.|"")*)"|(?P<bare>[^\s"]+)|(?P<open>.)""", re.DOTALL
)
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|([0-7]{1,3})|(.))", re.DOTALL
)
_BYTES = re.compile(r"(?<!\\)(?:\\x[89a-fA-F][0-9a-fA-F]|\\[23][0-7]{2})+")
_CONTROLS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_START = re.compile(r"^[ \t]*(?:[$>%][ \t]+)?curl(?:\.exe)?(?=\s)", re.MULTILINE | re.IGNORECASE)
_AS_HEADER = {"-A": "User-Agent", "--user-agent": "User-Agent", "-e": "Referer", "--referer": "Referer"}
_AS_HEADER |= {"-b": "Cookie", "--cookie": "Cookie"}
_DATA = ("-d", "--data", "--data-raw", "--data-binary", "--data-ascii")
_WITH_VALUE = {*_AS_HEADER, *_DATA, "-H", "--header", "-X", "--request", "-u", "--user", "--url"}
_HARMLESS = re.compile(r"-[sSkLgiv]+|--(?:compressed|insecure|globoff|location|silent|path-as-is|http[\d.]+)")


def _unescaped(found: re.Match[str]) -> str:
    if found[5]:
        return _CONTROLS.get(found[5], found[5])
    return chr(min(int(found[4], 8) if found[4] else int(found[1] or found[2] or found[3], 16), 0x10FFFF))


def _as_utf8(run: re.Match[str]) -> str:
    """To bash, `\\xc3\\xb6` is two bytes, of one letter. Firefox writes that letter as `\\xf6`."""
    with suppress(UnicodeError):
        return _ESCAPE.sub(_unescaped, run[0]).encode("latin-1").decode()
    return run[0]


def _words(command: str) -> Iterator[str]:
    is_cmd = re.match(r"""[^'"]*(?:\^"|"[^"\n]*"[^\n]* \^[ \t]*\n)""", command)
    if is_cmd:
        # A caret takes the line's end away; the line break that follows it at once is meant.
        command = re.sub(r"\^[ \t]*\n(\n?)|\^(.)", lambda found: found[2] or found[1] or " ", command)
    word: str | None = None
    for part in (_CMD if is_cmd else _BASH).finditer(command + "\n"):
        kind = str(part.lastgroup)
        text = part[kind]
        if kind == "open":
            raise ValueError("a quote is never closed; was all of it copied?")
        if kind == "gap":
            if word is not None:
                yield word
            word = None
            continue
        if kind == "escaped":
            # Browsers write a character beyond the first plane as two escapes.
            text = _BYTES.sub(_as_utf8, text)
            text = _ESCAPE.sub(_unescaped, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        elif kind == "double":
            text = re.sub(r'\\(["\\])|"(")' if is_cmd else r'\\(["\\$`])|\\\n()', r"\1\2", text)
        word = (word or "") + text


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if word in _WITH_VALUE:
            if (value := next(words, None)) is None:
                raise ValueError(f"{word} has no value; was all of it copied?")
            yield word, value
        elif word[:2] in _WITH_VALUE:
            yield word[:2], word[2:]
        elif word in (";", "&", "&&", "|", "curl"):
            raise ValueError("it holds more than one command; copy a single request")
        elif not word.startswith("-"):
            yield "--url", word
        elif not _HARMLESS.fullmatch(word):
            raise ValueError(f"the option {word.partition('=')[0][:40]} is not one that a browser writes")


def _copied(command: str) -> Copied:
    urls, method, data, headers = [], "", [], {}
    for option, value in _options(_words(command)):
        if option == "--url":
            # curl takes brackets and braces for a pattern, so browsers put a backslash before them.
            urls.append(re.sub(r"\\([][{}])", r"\1", value))
        elif option in ("-X", "--request"):
            method = value.upper()
        elif option in _DATA:
            if value.startswith("@") and option != "--data-raw":
                raise ValueError(f"{option} names a file, which is not read")
            data.append(value)
        elif option in ("-u", "--user"):
            headers["Authorization"] = f"Basic {base64.b64encode(value.encode()).decode()}"
        elif option in _AS_HEADER:
            headers[_AS_HEADER[option]] = value
        elif not value.startswith(":"):
            name, _, text = value.partition(":")
            headers[name.strip().removesuffix(";").title()] = text.strip()
    # The words themselves stay out of the message, since a stray one may be a secret.
    if len(urls) != 1 or not (url := resolve(None, urls[0])):
        raise ValueError(
            f"it must hold one http(s) URL, and has {len(urls)} words that are no option's value"
        )
    if "=" not in (headers.get("Cookie") or "="):
        raise ValueError("its cookies are the name of a file; give that to --cookies")
    if data:
        headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
    return Copied(url, method or ("POST" if data else "GET"), headers, "&".join(data) if data else None)


def parse_curl(name: str, text: str) -> Copied:
    if len(text) > LONGEST:
        raise UsageError(f"{name} is longer than {LONGEST:,} characters")
    text = re.sub(r"\r\n?", "\n", text).rstrip().removesuffix("\n```")
    if (start := _START.search(text)) is None:
        raise UsageError(f'{name} holds no curl command; use "Copy as cURL" in the browser\'s Network panel')
    if re.match(r"\s*[‘“]", text[start.end() :]):
        raise UsageError(
            f"{name} has curly quotes, as a word processor makes them; paste it into a plain editor"
        )
    try:
        return _copied(text[start.end() :])
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None
