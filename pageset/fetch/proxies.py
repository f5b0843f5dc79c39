"""The route that a request takes: a proxy of the pool, one from the environment, or none."""

import itertools
import random
import re
import time
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote, urlsplit

from pageset.model.access import environment_proxies, goes_direct
from pageset.model.errors import UsageError
from pageset.model.identity import digest

_SCHEMES = ("http", "https", "socks4", "socks5", "socks5h")
_AS_VENDORS_LIST_IT = re.compile(r"(?P<address>[\w.-]+:\d+):(?P<user>[^:@]+):(?P<password>.+)")
_FIRST_REST = 15
_LONGEST_REST = 600


def clean_proxy(text: str, where: str = "--proxy") -> str:
    """A proxy's URL. The message for a bad one leaves it out, as it may hold a password."""
    url = text.strip()
    if listed := _AS_VENDORS_LIST_IT.fullmatch(url):
        url = f"{quote(listed['user'], safe='')}:{quote(listed['password'], safe='')}@{listed['address']}"
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme in _SCHEMES and parts.hostname and (parts.port or parts.scheme.startswith("http")):
            return url
    except ValueError:
        pass
    raise UsageError(
        f"{where}: write a proxy as scheme://user:password@host:port, where the scheme is one of "
        f"{', '.join(_SCHEMES)} and special characters in the password are percent-encoded"
    )


def parse_proxy_file(path: object, text: str) -> list[str]:
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    proxies = [clean_proxy(line, f"{path}:{number}") for number, line in lines if line and line[0] != "#"]
    if not proxies:
        # Or the crawl would quietly go out directly.
        raise UsageError(f"{path} holds no proxy")
    return proxies


@lru_cache(maxsize=1024)
def _from_environment(origin: str, settings: tuple[tuple[str, str], ...]) -> str | None:
    scheme, _, host = origin.partition("://")
    proxies = dict(settings)
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or goes_direct(host, proxies):
        return None
    return clean_proxy(proxy, f"{scheme.upper()}_PROXY or ALL_PROXY")


class ProxyPool:
    def __init__(
        self, proxies: Sequence[str], direct_route: str = "", *, heeds_environment: bool = True
    ) -> None:
        self._direct_route = direct_route
        self.proxies = list(proxies)
        # Workers start at different places, or the first proxy would get the first request of each.
        self._turns = itertools.count(random.randrange(len(proxies) or 1))
        self._rests: dict[tuple[str, str], tuple[float, float]] = {}
        self._environment = tuple(environment_proxies().items()) if heeds_environment else ()

    def pick(self, host: str) -> str | None:
        """The next proxy that is not resting, else the one whose rest ends first. None without a pool."""
        if not self.proxies:
            return None
        now = time.monotonic()
        for _ in self.proxies:
            proxy = self.proxies[next(self._turns) % len(self.proxies)]
            if self._rests_until(proxy, host) <= now:
                return proxy
        return min(self.proxies, key=lambda proxy: self._rests_until(proxy, host))

    def route(self, proxy: str | None) -> str:
        """The name under which requests this way are paced. It holds no password."""
        return digest(8, proxy) if proxy else self._direct_route

    def from_environment(self, origin: str) -> str | None:
        return _from_environment(origin, self._environment) if self._environment else None

    def _rests_until(self, proxy: str, host: str) -> float:
        return max(self._rests.get((proxy, place), (0.0, 0.0))[0] for place in ("", host))

    def rest(self, proxy: str, host: str = "") -> None:
        """Rest a proxy for one host that refuses it, or for all. Each rest in a row is twice as long."""
        now = time.monotonic()
        until, seconds = self._rests.get((proxy, host), (0, _FIRST_REST / 2))
        if until <= now:
            seconds = min(seconds * 2, _LONGEST_REST)
            self._rests[proxy, host] = (now + seconds, seconds)

    def worked(self, proxy: str, host: str) -> None:
        now = time.monotonic()
        for key in ((proxy, ""), (proxy, host)):
            if key in self._rests and self._rests[key][0] <= now:
                del self._rests[key]
