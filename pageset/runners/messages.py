"""Method calls between the supervisor and a worker, sent one way and in order."""

import asyncio
import pickle
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from pageset.fetch.slots import PacerLink

if TYPE_CHECKING:
    from pageset.fetch.pacer import Lane
    from pageset.model.access import Access
    from pageset.model.crawl import CrawlRecord
    from pageset.model.layout import Question
    from pageset.model.records import Assignment, Record

Message = tuple[str, tuple[Any, ...]]

HEADER = struct.Struct("!Q")


class ToWorker(Protocol):
    def open_crawl(self, record: "CrawlRecord", access: "Access", offline: bool) -> None: ...
    def close_crawl(self, crawl_id: str) -> None: ...
    def run_set(self, crawl_id: str, assignment: "Assignment") -> None: ...
    def drop_set(self, crawl_id: str, set_id: str) -> None: ...
    def take_choices(
        self, crawl_id: str, follow: dict[str, str], items: list[str], listings: list[str]
    ) -> None: ...
    def answer(self, ticket: int, value: Any) -> None: ...
    def granted(self, lane: "Lane", lease: float) -> None: ...
    def revoked(self, host: str) -> None: ...


class ToSupervisor(PacerLink, Protocol):
    """A call with a ticket is a question, and `ToWorker.answer` brings that ticket back."""

    def opened(self) -> None: ...
    def closed(self, crawl_id: str) -> None: ...
    def cannot_run(self, crawl_id: str, message: str) -> None: ...
    def loaded(self, share_of_a_core: float) -> None: ...
    def stepping(self, step: str | None) -> None: ...
    def records(self, crawl_id: str, records: "list[Record]", requests_sent: int) -> None: ...
    def publish(self, crawl_id: str, key: str, value: bytes, seconds: float) -> None: ...
    def want(self, ticket: int, crawl_id: str, key: str, stored: bool) -> None: ...
    def name_interface(self, ticket: int, crawl_id: str, candidates: Sequence[str]) -> None: ...
    def ask_layout(self, ticket: int, crawl_id: str, question: "Question") -> None: ...
    def load_samples(self, ticket: int, crawl_id: str, set_ids: Sequence[str]) -> None: ...


def frame(messages: list[Message]) -> bytes:
    payload = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(payload)) + payload


def deliver(target: ToWorker | ToSupervisor, messages: list[Message]) -> None:
    for method, arguments in messages:
        getattr(target, method)(*arguments)


class Remote:
    """Stands in for the other side, as either protocol. The calls of one turn of the loop travel together."""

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
