"""The head of the frontier, in memory: a short buffer for each host, so that a slow one holds up no other."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pageset.model.records import Assignment

_LEAST_BUFFER = 64
_MOST_BUFFERED = 4096
_QUEUES_AT_A_TIME = 256


class Want(NamedTuple):
    queue: str
    limit: int
    held: set[str]


@dataclass(slots=True)
class _Queue:
    buffer: deque[Assignment] = field(default_factory=deque)
    running: set[str] = field(default_factory=set)
    #: Buffered, running, or finished and not yet committed; with their depths.
    held: dict[str, int] = field(default_factory=dict)


class Queues:
    def __init__(self, sets_at_once: int, *, exact_order: bool) -> None:
        """`exact_order` reads no further ahead than there is room, so that a later, better set goes first."""
        self._at_once = sets_at_once
        self._ahead = 0 if exact_order else max(sets_at_once, _LEAST_BUFFER)
        self._queues: dict[str, _Queue] = {}
        # Dicts as ordered sets: queues that may have more in the store, and those with a set ready to go.
        self._unread: dict[str, None] = {}
        self._ready: dict[str, None] = {}
        self._buffered = 0
        self.closed: set[str] = set()

    def fed(self, names: Iterable[str]) -> None:
        self._unread |= dict.fromkeys(name for name in names if name not in self.closed)

    @property
    def idle(self) -> bool:
        return not self._queues and not self._unread

    def has_more(self, name: str) -> bool:
        return name in self._unread or (name in self._queues and bool(self._queues[name].buffer))

    @property
    def well_stocked(self) -> bool:
        """Whether the workers have enough to go on with while a commit gathers."""
        return self._buffered > self._ahead // 2

    def shallowest(self) -> int | None:
        return min((min(queue.held.values()) for queue in self._queues.values()), default=None)

    def wants(self) -> list[Want]:
        wanted: list[Want] = []
        share = max(2, _MOST_BUFFERED // (len(self._unread) or 1))
        room = _MOST_BUFFERED - self._buffered
        for name in self._unread:
            if room <= 0 or len(wanted) >= _QUEUES_AT_A_TIME:
                break
            queue = self._queues.get(name) or _Queue()
            count = min(self._at_once + self._ahead - len(queue.running), share) - len(queue.buffer)
            if count > 0 and len(queue.buffer) <= self._ahead * 3 // 4:
                wanted.append(Want(name, count, set(queue.held)))
                room -= count
        return wanted

    def stock(self, name: str, assignments: Iterable[Assignment], *, drained: bool) -> None:
        self._unread.pop(name, None)
        if name in self.closed:
            return
        if not drained:
            self._unread[name] = None
        for assignment in assignments:
            queue = self._queues.setdefault(name, _Queue())
            queue.buffer.append(assignment)
            queue.held[assignment.set_id] = assignment.depth
            self._buffered += 1
        self._review(name)

    def _review(self, name: str) -> None:
        queue = self._queues.get(name)
        if queue and queue.buffer and len(queue.running) < self._at_once:
            self._ready[name] = None
        elif queue and not queue.held:
            del self._queues[name]

    def next(self) -> Assignment | None:
        """Queues take turns."""
        name = next(iter(self._ready), None)
        if name is None:
            return None
        del self._ready[name]
        queue = self._queues[name]
        assignment = queue.buffer.popleft()
        queue.running.add(assignment.set_id)
        self._buffered -= 1
        self._review(name)
        return assignment

    def finished(self, assignment: Assignment) -> None:
        self._queues[assignment.queue].running.discard(assignment.set_id)
        self._review(assignment.queue)

    def committed(self, assignment: Assignment) -> None:
        if queue := self._queues.get(assignment.queue):
            queue.held.pop(assignment.set_id, None)
            self._review(assignment.queue)

    def close(self, name: str) -> set[str]:
        """Hand out no more of a queue's sets, and give those that are running."""
        self.closed.add(name)
        self._unread.pop(name, None)
        self._ready.pop(name, None)
        queue = self._queues.pop(name)
        self._buffered -= len(queue.buffer)
        return queue.running
