"""The Chrome DevTools Protocol, over Chromium's pipe or Lightpanda's private socket."""

import asyncio
import itertools
import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import unix_connect
from websockets.exceptions import WebSocketException

from pageset.model.jsontext import dumps

Listener = Callable[[str, dict[str, Any]], None]

#: The event that every listener gets when the connection ends.
CLOSED = "closed"
LARGEST_MESSAGE = 2**29


class CommandFailed(Exception):
    pass


class EngineGone(Exception):
    """The engine, or the page in it, has ended."""


class Connection:
    def __init__(
        self,
        incoming: AsyncIterator[str | bytes],
        write: Callable[[str], Awaitable[None]],
        abort: Callable[[], None],
    ) -> None:
        self._write, self._abort = write, abort
        self._ids = itertools.count(1)
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        #: By session.
        self.listeners: dict[str, Listener] = {}
        self._reading = asyncio.create_task(self._read(incoming))

    @classmethod
    async def over_pipe(cls, pipe: socket.socket) -> "Connection":
        reader, writer = await asyncio.open_unix_connection(sock=pipe.dup(), limit=LARGEST_MESSAGE)

        async def incoming() -> AsyncIterator[bytes]:
            while True:
                yield (await reader.readuntil(b"\0"))[:-1]

        async def write(text: str) -> None:
            writer.write(text.encode() + b"\0")

        return cls(incoming(), write, writer.transport.abort)

    @classmethod
    async def over_socket(cls, path: str) -> "Connection":
        ws = await unix_connect(
            path, "ws://localhost/", max_size=LARGEST_MESSAGE, compression=None, ping_interval=None
        )
        return cls(aiter(ws), ws.send, ws.transport.abort)

    @property
    def is_open(self) -> bool:
        return not self._reading.done()

    async def _read(self, incoming: AsyncIterator[str | bytes]) -> None:
        try:
            with suppress(WebSocketException, EOFError, OSError, asyncio.LimitOverrunError):
                async for text in incoming:
                    # Not orjson, which refuses the lone surrogates that a page's strings may hold.
                    message = json.loads(text)
                    if "id" not in message:
                        if listener := self.listeners.get(message.get("sessionId", "")):
                            listener(message["method"], message.get("params") or {})
                    elif (answer := self._answers.get(message["id"])) and not answer.done():
                        answer.set_result(message)
        finally:
            for listener in list(self.listeners.values()):
                listener(CLOSED, {})
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_result({})

    async def _post(self, number: int, method: str, session: str, params: dict[str, Any]) -> None:
        if not self.is_open:
            raise EngineGone
        command = {"id": number, "method": method, "params": params} | (
            {"sessionId": session} if session else {}
        )
        try:
            await self._write(dumps(command))
        except (WebSocketException, OSError, RuntimeError):
            raise EngineGone from None

    async def tell(self, method: str, session: str, **params: Any) -> None:
        """A command whose answer is not waited for."""
        await self._post(next(self._ids), method, session, params)

    async def send(self, method: str, session: str = "", **params: Any) -> dict[str, Any]:
        number = next(self._ids)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            await self._post(number, method, session, params)
            message = await answer
        finally:
            del self._answers[number]
        if not message:
            raise EngineGone
        if "error" in message:
            raise CommandFailed(f"{method}: {message['error'].get('message')}")
        result: dict[str, Any] = message.get("result") or {}
        return result

    def close(self) -> None:
        self._abort()
        self._reading.cancel()
