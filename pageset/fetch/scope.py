"""Which hosts a crawl may go to, and which of them get the user's headers."""

from collections.abc import Iterable

from pageset.model.errors import JobError, UsageError
from pageset.model.urls import host_of, hostname, resolve, site_of_host


def clean_host(text: str) -> str:
    """A host as typed, perhaps as a URL or with a wildcard, in the form that URLs have it."""
    given = text.strip().removeprefix("*.")
    url = resolve(None, given if "://" in given else f"http://{given}")
    if url is None:
        raise UsageError(f"{text!r} is no host; write it like api.example.com or 127.0.0.1:8000")
    return host_of(url).removesuffix(":443")


def out_of_scope(host: str, how: str = "it is on") -> JobError:
    return JobError("out_of_scope", f"{how} {host}, outside the crawl; --allow-host {host} lets it in")


class Scope:
    def __init__(self, seed_hosts: Iterable[str], allowed_hosts: Iterable[str]) -> None:
        self._seed_hosts = set(seed_hosts)
        self._seed_sites = {site_of_host(host): host for host in sorted(self._seed_hosts, reverse=True)}
        self._allowed = {clean_host(host) for host in allowed_hosts}

    def on_seed_site(self, host: str) -> bool:
        return site_of_host(host) in self._seed_sites

    def _is_allowed(self, host: str) -> bool:
        """An allowed host covers its subdomains and, if it names no port, every port."""
        if host in self._allowed:
            return True
        name = hostname(host)
        return any(name == allowed or name.endswith(f".{allowed}") for allowed in self._allowed)

    def admits(self, host: str) -> bool:
        return self.on_seed_site(host) or self._is_allowed(host)

    def named_host(self, host: str) -> str | None:
        """The host that the user wrote out and that brings `host` into the crawl, if there is one."""
        if host in self._seed_hosts or host in self._allowed or hostname(host) in self._allowed:
            return host
        return self._seed_sites.get(site_of_host(host))
