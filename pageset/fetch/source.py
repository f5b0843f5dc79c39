"""The one protocol for who answers a request: the network, or something that stands in for it."""

from collections.abc import Callable
from typing import Protocol

from pageset.fetch.exchange import Exchange, Outcome, Request, Visit

#: Raises JobError for a 2xx that is no success.
Judge = Callable[[Exchange], None]


class Source(Protocol):
    async def fetch(self, request: Request, visit: Visit, judge: Judge | None = None) -> Outcome:
        """Never raises for a failed request."""
