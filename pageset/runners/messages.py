"""Method calls between the supervisor and a worker, sent one way and in order."""

import asyncio
import pickle
import struct
from collections.abc import Callable
from typing import Any

Message = tuple[str, tuple[Any, ...]]

HEADER = struct.Struct("!Q")


def frame(messages: list[Message]) -> bytes:
    payload = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(payload)) + payload


def deliver(target: object, messages: list[Message]) -> None:
    for method, arguments in messages:
        getattr(target, method)(*arguments)


class Remote:
    """Stands in for the other side. The calls of one turn of the loop travel together."""

    def __init__(self, send: Callable[[list[Message]], object]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._waiting: list[Message] = []

    def __getattr__(self, method: str) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            if not self._waiting:
                self._loop.call_soon(self.flush)
            self._waiting.append((method, arguments))

        setattr(self, method, call)
        return call

    def flush(self) -> None:
        if self._waiting:
            messages, self._waiting = self._waiting, []
            self._send(messages)
