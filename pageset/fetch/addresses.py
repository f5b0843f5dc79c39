"""Keeps a public site from leading a crawl to a private address."""

import asyncio
import socket
from typing import TYPE_CHECKING

from pageset.fetch.scope import Scope
from pageset.model.errors import JobError
from pageset.model.urls import hostname, is_address, is_private

if TYPE_CHECKING:
    from aiohttp.abc import AbstractResolver


def refusal(name: str) -> JobError:
    return JobError("private_address", f"{name} is a private address, where a public site may not lead")


class AddressGuard:
    """A private address is open only where the user pointed to one: at that host, its site, and from there."""

    def __init__(self, scope: Scope, resolver: "AbstractResolver", *, allow_private: bool) -> None:
        self._scope = scope
        self._resolver = resolver
        self._allow_private = allow_private
        self._lookups: dict[str, asyncio.Task[bool | None]] = {}

    async def trusts(self, host: str, page_host: str, *, proxied: bool) -> bool:
        if not self._allow_private:
            return False
        for named in (self._scope.named_host(host), self._scope.named_host(page_host)):
            if named is None:
                continue
            name = hostname(named)
            if is_address(name) or is_private(name):
                if is_private(name):
                    return True
            elif not proxied and await self._resolves_privately(name):
                return True
        return False

    async def _resolves_privately(self, name: str) -> bool:
        # The first answer stands for the whole run: a public name that later turns private is refused.
        if name not in self._lookups:
            self._lookups[name] = asyncio.create_task(self._look_up(name))
        private = await asyncio.shield(self._lookups[name])
        if private is None:
            self._lookups.pop(name, None)
        return bool(private)

    async def _look_up(self, name: str) -> bool | None:
        try:
            found = await self._resolver.resolve(name, 0, socket.AF_UNSPEC)
        except (OSError, UnicodeError):
            return None
        return all(is_private(result["host"]) for result in found)
