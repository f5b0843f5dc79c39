"""Notices a host that refuses everything, before its whole queue has turned into failures."""

import json
from collections import deque
from dataclasses import dataclass

from pageset.model.page_set import COMPLETE, QUEUED
from pageset.model.records import Assignment, SetResult

_LEAST_STREAK = 20


@dataclass(slots=True)
class _Trouble:
    #: The latest new sets that were not complete, with their errors as JSON.
    recent: deque[tuple[str, str]]
    refused_in_a_row: int = 0
    good_in_a_row: int = 0


class Breaker:
    def __init__(self, sets_at_once: int, times_blocked: int) -> None:
        # Twice as patient after each stop, so that `resume` gets past a run of pages that really are closed.
        self.limit: int = max(_LEAST_STREAK, sets_at_once) * 2**times_blocked
        self._troubles: dict[str, _Trouble] = {}

    def trips(self, assignment: Assignment, result: SetResult) -> bool:
        queue, good = assignment.queue, result.status == COMPLETE
        if good and queue not in self._troubles:
            return False
        trouble = self._troubles.setdefault(queue, _Trouble(deque(maxlen=5 * self.limit)))
        trouble.refused_in_a_row = trouble.refused_in_a_row + 1 if result.refusal else 0
        trouble.good_in_a_row = trouble.good_in_a_row + 1 if good else 0
        if not good and assignment.status == QUEUED:
            trouble.recent.append((assignment.set_id, result.errors))
        if trouble.good_in_a_row > self.limit:
            del self._troubles[queue]
        return trouble.refused_in_a_row >= self.limit

    def take_back(self, queue: str) -> list[str]:
        """The sets that are to wait again: those of the streak, and those that the block caught half-way."""
        recent = list(self._troubles.pop(queue).recent)
        codes = {error["code"] for _, errors in recent[-self.limit :] for error in json.loads(errors)}
        return [
            set_id for set_id, errors in recent if any(error["code"] in codes for error in json.loads(errors))
        ]
