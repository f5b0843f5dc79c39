"""Values that one worker computes for all: robots.txt, scripts, a login."""

import asyncio
import math
import pickle
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from pageset.model.errors import StoreError

_VALUES_KEPT = 500

#: Gets the pickled value, or None, which tells that worker to compute and publish it.
Answer = Callable[[Any], None]


class Registry:
    def __init__(self, load_stored: Callable[[str], Awaitable[Any]]) -> None:
        self._load_stored = load_stored
        self._values: OrderedDict[str, tuple[Any, float]] = OrderedDict()
        #: The first in line is computing the value.
        self._lines: dict[str, list[tuple[object, Answer]]] = {}
        self._lookups: dict[str, asyncio.Task[None]] = {}

    def want(self, key: str, asker: object, answer: Answer, *, stored: bool) -> None:
        value, expires = self._values.get(key, (None, 0))
        if expires > time.monotonic():
            self._values.move_to_end(key)
            answer(value)
            return
        line = self._lines.setdefault(key, [])
        line.append((asker, answer))
        if len(line) == 1 and key not in self._lookups:
            if stored:
                self._lookups[key] = asyncio.create_task(self._look_up(key))
            else:
                answer(None)

    async def _look_up(self, key: str) -> None:
        try:
            value = await self._load_stored(key)
        except StoreError:
            value = None
        del self._lookups[key]
        if value is not None:
            self._settle(key, pickle.dumps(value), math.inf, self._lines.pop(key, []))
        elif line := self._lines.get(key):
            line[0][1](None)

    def publish(self, key: str, value: Any, seconds: float) -> None:
        self._settle(key, value, seconds, self._lines.pop(key, [])[1:])

    def _settle(self, key: str, value: Any, seconds: float, waiting: list[tuple[object, Answer]]) -> None:
        self._values[key] = (value, time.monotonic() + seconds)
        if len(self._values) > _VALUES_KEPT:
            self._values.popitem(last=False)
        for _, answer in waiting:
            answer(value)

    def abandon(self, dead: object) -> None:
        for key, line in list(self._lines.items()):
            rest = self._lines[key] = [place for place in line if place[0] is not dead]
            if not rest:
                del self._lines[key]
            elif line[0][0] is dead and key not in self._lookups:
                rest[0][1](None)
