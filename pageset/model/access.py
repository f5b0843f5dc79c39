"""What gets a crawl into a site. It lives in memory only; the store learns no more than the names."""

import base64
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

_LOGIN = re.compile(r"(?P<scheme>https?://)(?P<login>[^/?#]*)@(?P<host>[^/?#]*)", re.IGNORECASE)


@dataclass(repr=False, slots=True)
class Access:
    #: For the seeds' sites alone.
    headers: dict[str, str] = field(default_factory=dict)
    #: As (URL, Set-Cookie value).
    cookies: list[tuple[str, str]] = field(default_factory=list)
    proxies: list[str] = field(default_factory=list)
    #: An Authorization value for each host whose seed held `user:password@`.
    logins: dict[str, str] = field(default_factory=dict)
    #: The environment that a recipe may read.
    env: dict[str, str] = field(default_factory=dict)

    #: An httpx transport in place of pageset's own, or its MODULE:NAME.
    transport: object = None
    #: Makes this machine a route of its own, as each proxy is, with a rate of its own.
    own_route: str = ""
    #: This machine's browsers, as (engine, path): the one to use, and the one that takes over from it.
    browsers: Sequence[tuple[str, str]] = ()

    @property
    def has_credentials(self) -> bool:
        return bool(self.headers or self.cookies or self.logins)

    def take_login(self, url: str) -> str:
        """A seed without its `user:password@`, which becomes a header for that host and so is never stored."""
        from pageset.model.urls import host_of, resolve

        found = _LOGIN.match(url)
        if found is None:
            return url
        user, _, password = found["login"].partition(":")
        credentials = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
        host = host_of(resolve(None, found["scheme"] + found["host"]) or "")
        self.logins[host] = f"Basic {credentials}"
        return found["scheme"] + url[found.start("host") :]

    def names(self, seed_hosts: Iterable[str]) -> list[str]:
        """What a later run of the same crawl must be given again."""
        names = {f"header {name.title()}" for name in self.headers}
        if self.logins:
            names.add("header Authorization")
        if self.cookies:
            names.add("--cookies")
        if self.transport is not None:
            names.add("--transport")
        elif self.proxies or _environment_has_proxy(seed_hosts):
            names.add("--proxy")
        return sorted(names)

    def lacks(self, needs: Iterable[str], seed_hosts: Iterable[str]) -> list[str]:
        return sorted(set(needs) - set(self.names(seed_hosts)))


def environment_proxies() -> dict[str, str]:
    """HTTP_PROXY and its like, by scheme, with NO_PROXY under "no"."""
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return {}
    import urllib.request

    return urllib.request.getproxies_environment()


def goes_direct(host: str, proxies: dict[str, str]) -> bool:
    """Whether NO_PROXY has the host: by name, or as curl reads it, within a network such as 10.0.0.0/8."""
    import ipaddress
    import urllib.request

    from pageset.model.urls import hostname

    for entry in re.split(r"[,\s]+", proxies.get("no", "")):
        with suppress(ValueError):
            if ipaddress.ip_address(hostname(host)) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return bool(urllib.request.proxy_bypass_environment(host, proxies))  # type: ignore[attr-defined]


def _environment_has_proxy(hosts: Iterable[str]) -> bool:
    proxies = environment_proxies()
    is_set = not proxies.keys().isdisjoint(("http", "https", "all"))
    return is_set and not all(goes_direct(host, proxies) for host in hosts)
