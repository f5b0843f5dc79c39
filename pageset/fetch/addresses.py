"""Keeps a public site from leading a crawl to a private address."""

import asyncio
import socket
from collections.abc import Awaitable, Callable

from pageset.fetch.scope import Scope
from pageset.model.errors import JobError
from pageset.model.urls import hostname, is_address, is_private

#: A name's addresses; none if it cannot be resolved.
Resolver = Callable[[str], Awaitable[list[str]]]


async def look_up(name: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, 0, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(entry[4][0]).partition("%")[0] for entry in found))


def refusal(name: str) -> JobError:
    return JobError("private_address", f"{name} is a private address, where a public site may not lead")


class AddressGuard:
    """A private address is open only where the user pointed to one: at that host, its site, and from there."""

    def __init__(self, scope: Scope, resolver: Resolver, *, allow_private: bool) -> None:
        self._scope = scope
        self._resolver = resolver
        self._allow_private = allow_private
        self._lookups: dict[str, asyncio.Future[list[str]]] = {}

    async def trusts(self, host: str, page_host: str, *, proxied: bool) -> bool | None:
        """None is a no for now, since a name could not be resolved."""
        verdict: bool | None = False
        if not self._allow_private:
            return False
        for named in (self._scope.named_host(host), self._scope.named_host(page_host)):
            if named is None:
                continue
            name = hostname(named)
            if is_address(name) or is_private(name):
                if is_private(name):
                    return True
            elif not proxied:
                if is_own := await self._resolves_privately(name):
                    return True
                verdict = None if is_own is None else verdict
        return verdict

    async def _resolves_privately(self, name: str) -> bool | None:
        # The first answer stands for the whole run: a public name that later turns private is refused.
        if name not in self._lookups:
            self._lookups[name] = asyncio.ensure_future(self._resolver(name))
        if found := await asyncio.shield(self._lookups[name]):
            return all(map(is_private, found))
        self._lookups.pop(name, None)
        return None
