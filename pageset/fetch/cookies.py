"""Cookies: the user's session, which all sets use, and what each set's own responses add to it."""

import calendar
import math
import re
import time
from collections.abc import Iterable
from email.utils import parsedate_tz
from pathlib import Path
from typing import NamedTuple

from pageset.model.errors import UsageError
from pageset.model.secrets import Secrets
from pageset.model.urls import host_of, hostname, is_address, site_of_host

SetCookie = tuple[str, str]  # the URL that set it, and the header's value

_PATH = re.compile(r"https?://[^/]*([^?#]*)")
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# A browser's limits.
_LARGEST = 4096
_MOST = 3000


def cookie_name(header: str) -> str:
    return header.partition("=")[0].strip()


class _Place(NamedTuple):
    name: str
    domain: str
    has_subdomains: bool
    path: str
    #: Tells apart the cookies of one name in a copied request.
    twin: str


class _Held(NamedTuple):
    value: str
    is_secure: bool
    until: float


def _path_of(url: str) -> str:
    return (found[1] if (found := _PATH.match(url)) else "") or "/"


def _expiry(attributes: dict[str, str]) -> float:
    if re.fullmatch(r"-?[0-9]{1,18}", age := attributes.get("max-age", "")):
        return time.time() + int(age)
    try:
        return calendar.timegm(date[:6]) if (date := parsedate_tz(attributes.get("expires"))) else math.inf
    except (ValueError, OverflowError):
        return math.inf


def _parsed(url: str, header: str) -> tuple[_Place, _Held] | None:
    pair, *rest = header.split(";")
    name, _, value = (part.strip(" \t") for part in (pair if "=" in pair else f"={pair}").partition("="))
    if not (name or value) or len(name) + len(value) > _LARGEST or _CONTROLS.search(pair):
        return None
    attributes = {
        key.strip().lower(): text.strip() for key, _, text in (each.partition("=") for each in rest)
    }
    host, domain = hostname(host_of(url)), attributes.get("domain", "").lower().removeprefix(".")
    if domain and domain != host:
        # The site's own domain is the widest that it may name.
        is_above = host.endswith(f".{domain}") and len(domain) >= len(site_of_host(host))
        if not is_above or is_address(host):
            return None
    path = attributes.get("path", "")
    path = path if path.startswith("/") else _path_of(url).rpartition("/")[0] or "/"
    return _Place(name, domain or host, bool(domain), path, attributes.get("twin", "0")), _Held(
        value, "secure" in attributes, _expiry(attributes)
    )


class Jar:
    """RFC 6265, with values kept byte for byte. The jars of the standard library and of aiohttp change them."""

    def __init__(self) -> None:
        self._held: dict[_Place, _Held] = {}

    def store(self, cookies: Iterable[SetCookie]) -> None:
        for place, held in filter(None, (_parsed(*cookie) for cookie in cookies)):
            if held.until <= time.time():
                self._held.pop(place, None)
            elif place in self._held or len(self._held) < _MOST:
                self._held[place] = held

    def pairs_for(self, url: str) -> list[tuple[str, str]]:
        """In the order of a Cookie header: longer paths first, then older cookies."""
        if not self._held:
            return []
        host, path, now = hostname(host_of(url)), _path_of(url), time.time()
        found = [
            (place, held.value)
            for place, held in self._held.items()
            if (host == place.domain or (place.has_subdomains and host.endswith(f".{place.domain}")))
            and (path == place.path or path.startswith(place.path.removesuffix("/") + "/"))
            and held.until > now
            and (not held.is_secure or url.startswith("https"))
        ]
        return [(place.name, value) for place, value in sorted(found, key=lambda each: -len(each[0].path))]

    def sent_to(self, url: str) -> dict[str, str]:
        return dict(reversed(self.pairs_for(url)))


class SessionJar(Jar):
    """Cookies from the user's file and from a recipe's setup. Their values are secrets."""

    def __init__(self, secrets: Secrets) -> None:
        super().__init__()
        self._secrets = secrets
        self.names: set[str] = set()

    def store(self, cookies: Iterable[SetCookie]) -> None:
        for url, header in cookies:
            name = cookie_name(header)
            self.names.add(name)
            self._secrets.add(f"cookie.{name}", header.partition(";")[0].partition("=")[2].strip())
            super().store([(url, header)])


def parse_cookie_file(path: Path, text: str) -> list[SetCookie]:
    """The live cookies of a Netscape file, as curl and browser extensions write it."""
    cookies, expired = [], 0
    for number, line in enumerate(text.splitlines(), 1):
        line = line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        # Editors turn tabs into spaces and trim the tab before an empty value.
        fields = [*(line.split("\t", 6) if line.count("\t") > 4 else line.split(None, 6)), ""][:7]
        flags = [field.upper() for field in fields[1:4:2]]
        if (
            len(fields) < 7
            or set(flags) - {"TRUE", "FALSE"}
            or not re.fullmatch(r"-?[0-9]*(?:\.[0-9]+)?", fields[4])
        ):
            raise UsageError(
                f"{path}:{number}: not a Netscape cookie line, which has seven fields: "
                "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value"
            )
        domain, _, cookie_path, _, expiry, name, value = fields
        if 0 < float(expiry.rstrip("-") or 0) < time.time():
            expired += 1
            continue
        header = f"{name}={value}; Path={cookie_path}"
        if flags[0] == "TRUE":
            header += f"; Domain={domain}"
        if flags[1] == "TRUE":
            header += "; Secure"
        cookies.append((f"https://{domain.lstrip('.').lower()}/", header))
    if not cookies:
        cause = "all its cookies have expired; export them again" if expired else "it holds no cookies"
        raise UsageError(f"{path}: {cause}")
    return cookies
