"""What gets a crawl into a site. It lives in memory only; the store learns no more than the names."""

import base64
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from pageset.model.secrets import is_given
from pageset.model.urls import host_of, hostname, is_address, origin_of, resolve, site_of

_LOGIN = re.compile(r"(?P<scheme>https?://)(?P<login>[^/?#]*)@(?P<host>[^/?#]*)", re.IGNORECASE)


# They belong to the one request, or to its connection.
_NO_CREDENTIALS = re.compile(
    r"Accept(-Encoding)?|Alt-Used|Cache-Control|Connection|Content-.*|Cookie|Host|If-.*|Origin|Pragma|Priority|Range"
    r"|Referer|Sec-Fetch-.*|Te|Upgrade-Insecure-Requests|X-Requested-With"
)


@dataclass(frozen=True, repr=False, slots=True)
class Copied:
    """The request of --curl."""

    url: str
    method: str
    #: With names in title case.
    headers: dict[str, str]
    body: str | None

    @property
    def lasting_headers(self) -> dict[str, str]:
        return {name: value for name, value in self.headers.items() if not _NO_CREDENTIALS.fullmatch(name)}

    @property
    def cookies(self) -> list[tuple[str, str]]:
        """The command does not tell their domain, so they go to all of its site."""
        name, site = hostname(host_of(self.url)), site_of(self.url)
        place = "; Path=/" + f"; Domain={site}" * (
            name.endswith(site) and "." in name and not is_address(name)
        )
        place += "; Secure" * self.url.startswith("https")
        pairs = [pair.strip() for pair in self.headers.get("Cookie", "").split(";") if pair.strip()]
        # One name may stand twice, for two paths or domains. An attribute of our own keeps the two apart.
        names = [pair.partition("=")[0] for pair in pairs]
        return [
            (origin_of(self.url) + "/", pair + place + f"; Twin={names[:index].count(name)}")
            for index, (name, pair) in enumerate(zip(names, pairs, strict=True))
        ]


@dataclass(repr=False, slots=True)
class Access:
    #: For the seeds' sites alone.
    headers: dict[str, str] = field(default_factory=dict)
    #: As (URL, Set-Cookie value).
    cookies: list[tuple[str, str]] = field(default_factory=list)
    #: What the browser finds in each origin's localStorage.
    storage: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Its headers and cookies are for its own site alone.
    copied: Copied | None = None
    proxies: list[str] = field(default_factory=list)
    #: An Authorization value for each host whose seed held `user:password@`.
    logins: dict[str, str] = field(default_factory=dict)
    #: The environment that a recipe may read, and as `var.NAME` each --var that is a credential.
    env: dict[str, str] = field(default_factory=dict)

    #: An httpx transport in place of pageset's own, or its MODULE:NAME.
    transport: object = None
    #: Makes this machine a route of its own, as each proxy is, with a rate of its own.
    own_route: str = ""
    #: This machine's browsers, as (engine, path): the one to use, and the one that takes over from it.
    browsers: Sequence[tuple[str, str]] = ()
    #: Where this machine saves files.
    files_folder: str | None = None

    @property
    def has_credentials(self) -> bool:
        return bool(self.headers or self.cookies or self.logins or self.storage or self.copied)

    def given(self) -> list[tuple[str, str]]:
        """The values, by name, that may stand in a URL: a recipe's, and the tokens in a copied one."""
        pairs = parse_qsl(urlsplit(self.copied.url).query) if self.copied else []
        return [
            *(
                (name if name.startswith("var.") else f"env.{name}", value)
                for name, value in self.env.items()
            ),
            *((f"curl.{name}", value) for name, value in pairs if is_given(name, value)),
        ]

    def take_login(self, url: str) -> str:
        """A seed without its `user:password@`, which becomes a header for that host and so is never stored."""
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
        if self.cookies or self.storage:
            names.add("--cookies")
        names |= {f"--var {name[4:]}" for name in self.env if name.startswith("var.")}
        if self.copied:
            names.add("--curl")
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
