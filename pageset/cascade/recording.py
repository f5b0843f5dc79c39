"""What a page did while it was played. `reparse` plays it again from this, and plans are learned from it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from pageset.fetch.exchange import Exchange
from pageset.model.compression import compress, decompress
from pageset.model.received import Received
from pageset.model.records import RenderRecord
from pageset.model.rendering import Cause
from pageset.model.secrets import Secrets
from pageset.model.traffic import Load, Role, Seen, Sent, hrefs_in


@dataclass(slots=True)
class Asked:
    """A call that passed the gate."""

    role: Role
    method: str
    url: str
    headers: dict[str, str]
    body: str
    started: float
    cause: Cause
    #: The gate's word for it.
    nature: str
    #: The jobs of its own and of the reply that led to it.
    job_id: str = ""
    parent_job_id: str = ""
    is_further: bool = False
    #: The set's own cookies that went with it, and those of them that scripts had written.
    cookies: dict[str, str] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    #: Where detection found it, if the page itself did not ask.
    source: str = "browser"

    @classmethod
    def of(cls, sent: Sent, cause: Cause, nature: str) -> "Asked":
        return cls(sent.role, sent.method, sent.url, sent.headers, sent.body, sent.started, cause, nature)

    def sent(self) -> Sent:
        return Sent(self.role, self.method, self.url, self.headers, self.body, started=self.started)


@dataclass(slots=True)
class Recording:
    #: Whether its scripts were read as well.
    detects: bool = True
    calls: list[Asked] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    #: The page that it went on to by itself.
    leads_to: list[str] = field(default_factory=list)
    #: URL, code, message, and whether it leaves the set partial.
    notes: list[tuple[str, str, str, bool]] = field(default_factory=list)
    clicks: list[str] = field(default_factory=list)
    #: The links that only playing the page gave.
    own_links: list[str] = field(default_factory=list)

    def stored(self, set_id: str, dom: str | None, secrets: Secrets) -> RenderRecord:
        text = secrets.mask_record(json.dumps(asdict(self)))
        html = secrets.mask_content((dom or "").encode(errors="replace"))
        return RenderRecord(set_id, compress(text.encode()), compress(html) if html else b"")

    @classmethod
    def restored(cls, record: RenderRecord, secrets: Secrets) -> "Recording":
        stored: dict[str, Any] = json.loads(secrets.unmask(decompress(record.record)))
        stored["calls"] = [Asked(**call) for call in stored["calls"]]
        return cls(**stored)

    def answered(self, reply_of: Callable[[str], Exchange | None]) -> list[tuple[Asked, Exchange]]:
        """Each call as it was last made."""
        last = {call.job_id: call for call in self.calls}
        return [(call, exchange) for call in last.values() if (exchange := reply_of(call.job_id))]

    def load(self, page: Exchange, reply_of: Callable[[str], Exchange | None]) -> Load:
        """`reply_of` gives a job's response, or None for one that is nothing to learn from."""
        document = Seen("page", "GET", page.url, {}, "", as_response(page))
        load = Load(page.url, document, links=hrefs_in("".join(self.anchors)), own_links=self.own_links)
        load.is_vetted, load.is_cut = True, any(code.endswith("_cap") for _, code, _, _ in self.notes)
        load.calls = [as_seen(call, exchange) for call, exchange in self.answered(reply_of)]
        return load


def as_response(exchange: Exchange) -> Received:
    return Received(exchange.url, body=exchange.body, status=exchange.status, headers=exchange.headers)


def as_seen(call: Asked, exchange: Exchange) -> Seen:
    headers = dict(call.headers)
    if call.cookies:
        headers["cookie"] = "; ".join(map("=".join, call.cookies.items()))
    seen = Seen(
        call.role, call.method, call.url, headers, call.body, as_response(exchange), started=call.started
    )
    seen.after_click, seen.written = call.cause in ("click", "try"), call.written
    return seen
