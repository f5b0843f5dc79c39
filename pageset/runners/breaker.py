"""Notices a host that refuses everything, before its whole queue has turned into failures."""

from pageset.model.page_set import QUEUED
from pageset.model.records import Assignment, SetResult

_LEAST_STREAK = 20


class Breaker:
    def __init__(self, sets_at_once: int, times_blocked: int) -> None:
        # Twice as patient after each stop, so that `resume` gets past a run of pages that really are closed.
        self.limit: int = max(_LEAST_STREAK, sets_at_once) * 2**times_blocked
        self._streaks: dict[str, list[tuple[str, bool]]] = {}

    def trips(self, assignment: Assignment, result: SetResult) -> bool:
        if result.refusal is None:
            self._streaks.pop(assignment.queue, None)
            return False
        streak = self._streaks.setdefault(assignment.queue, [])
        streak.append((assignment.set_id, assignment.status == QUEUED))
        return len(streak) >= self.limit

    def take_back(self, queue: str) -> list[str]:
        """The sets of the streak that were new, and so are to wait again."""
        return [set_id for set_id, was_new in self._streaks.pop(queue) if was_new]
