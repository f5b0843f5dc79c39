"""Gathers the calls of many sets until they can go out as one request."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass, field

from pageset.fetch.exchange import Outcome
from pageset.model.contract import Batch
from pageset.model.received import Received
from pageset.model.requests import PlannedCall
from pageset.model.waiting import wait_at_most

#: A batch that is not full goes out once no call has joined it for this long.
_LINGER_SECONDS = 0.75

#: Sends the merged call, and gives its outcome and, if it succeeded, the whole reply.
Send = Callable[[Sequence[PlannedCall]], Awaitable[tuple[Outcome, Received | None]]]


@dataclass(slots=True)
class _Group:
    send: Send
    calls: list[PlannedCall] = field(default_factory=list)
    full: asyncio.Event = field(default_factory=asyncio.Event)


class Batcher:
    def __init__(self) -> None:
        self._open: dict[Hashable, tuple[_Group, asyncio.Task[tuple[Outcome, Received | None]]]] = {}
        self._tasks: set[asyncio.Task[tuple[Outcome, Received | None]]] = set()

    async def join(self, batch: Batch, call: PlannedCall, send: Send) -> tuple[Outcome, Received | None]:
        """The first call's `send` serves the whole batch."""
        key: Hashable = (id(batch), batch.group(call))
        if key not in self._open:
            group = _Group(send)
            task = asyncio.create_task(self._send_when_ready(key, group))
            self._open[key] = (group, task)
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        group, task = self._open[key]
        group.calls.append(call)
        if len(group.calls) >= batch.size:
            del self._open[key]
            group.full.set()
        return await asyncio.shield(task)

    async def _send_when_ready(self, key: Hashable, group: _Group) -> tuple[Outcome, Received | None]:
        joined = 0
        while not group.full.is_set() and joined < (joined := len(group.calls)):
            await wait_at_most(_LINGER_SECONDS, group.full)
        if not group.full.is_set():
            del self._open[key]
        return await group.send(group.calls)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
