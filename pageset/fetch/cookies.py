"""Cookies: the user's session, which all sets use, and what each set's own responses add to it."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import yarl

from pageset.model.errors import UsageError
from pageset.model.secrets import Secrets

if TYPE_CHECKING:
    import aiohttp

SetCookie = tuple[str, str]  # the URL that set it, and the header's value


def cookie_name(header: str) -> str:
    return header.partition("=")[0].strip()


class Jar:
    def __init__(self) -> None:
        # Most sets never get a cookie.
        self._jar: aiohttp.CookieJar | None = None

    def store(self, cookies: Iterable[SetCookie]) -> None:
        for url, header in cookies:
            if self._jar is None:
                from aiohttp import CookieJar

                self._jar = CookieJar(unsafe=True, quote_cookie=False)
            self._jar.update_cookies_from_headers([header], yarl.URL(url, encoded=True))

    def sent_to(self, url: str) -> dict[str, str]:
        if self._jar is None:
            return {}
        found = self._jar.filter_cookies(yarl.URL(url, encoded=True))
        return {name: morsel.coded_value for name, morsel in found.items()}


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
        fields = [*line.split(None, 6), ""][:7]
        flags = [field.upper() for field in fields[1:4:2]]
        if (
            len(fields) < 7
            or set(flags) - {"TRUE", "FALSE"}
            or not fields[4].lstrip("-").replace(".", "").isdigit()
        ):
            raise UsageError(
                f"{path}:{number}: not a Netscape cookie line, which has seven fields: "
                "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value"
            )
        domain, _, cookie_path, _, expiry, name, value = fields
        if 0 < int(expiry.partition(".")[0] or 0) < time.time():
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
