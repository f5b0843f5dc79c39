"""Transports only move bytes: no redirects, cookies, retries, limits or inflating."""

from typing import NamedTuple, Protocol


class Outgoing(NamedTuple):
    method: str
    #: Resolved and without a fragment. It goes out as it stands.
    url: str
    #: Bytes that are no UTF-8 stand in a value as surrogates, here and in an arrival's.
    headers: dict[str, str]
    body: bytes


class Arrival(Protocol):
    """A response whose body has yet to be read."""

    status: int
    #: With lower-case names.
    headers: list[tuple[str, str]]

    async def read(self, *, in_parts: bool = False) -> bytes | None:
        """The next part of the body as it was sent; then None. Unless `in_parts`, it may well be all of it."""

    async def close(self) -> None: ...


class Transport(Protocol):
    async def send(self, request: Outgoing) -> Arrival:
        """It, and reading, raise JobError."""

    async def close(self) -> None: ...
