"""What a page did while it was played. `reparse` plays it again from this, and plans are learned from it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from pageset.cascade.archive import restore
from pageset.cascade.running_job import RunningJob
from pageset.fetch.exchange import Exchange
from pageset.model.compression import compress, decompress
from pageset.model.page_set import IGNORED
from pageset.model.received import Received
from pageset.model.records import Assignment, RenderRecord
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
    #: The interfaces of the long polls that it was refused.
    polls: list[str] = field(default_factory=list)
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

    def load(self, page: Exchange, replies: Mapping[str, Exchange]) -> Load:
        """`replies` are by job id. A call that has none is left out, and any other is as it was last made."""
        document = Seen("page", "GET", page.url, {}, "", as_response(page))
        load = Load(page.url, document, links=hrefs_in("".join(self.anchors)), own_links=self.own_links)
        load.is_vetted, load.is_cut = True, any(code.endswith("_cap") for _, code, _, _ in self.notes)
        last = {call.job_id: call for call in self.calls if call.job_id in replies}
        load.calls = [_as_seen(call, replies[job_id]) for job_id, call in last.items()]
        return load


def stored_load(sample: Assignment, secrets: Secrets) -> Load | None:
    """A stored set as the browser loaded it, without its furniture. None if it was not rendered."""
    jobs = {job.job_id: job for job in sample.jobs}
    records = ((key, sample.responses.get(job.response_id or "")) for key, job in jobs.items())
    replies = {key: restore(record, secrets) for key, record in records if record}
    if sample.render is None or sample.set_id not in replies:
        return None
    recording = Recording.restored(sample.render, secrets)
    for call in recording.calls:
        job = jobs.get(call.job_id)
        if call.nature == "visitor" or (job and job.code == "not_data" and call.nature != "token"):
            replies.pop(call.job_id, None)
    load = recording.load(replies[sample.set_id], replies)
    for seen in load.calls:
        job = jobs[seen.job_id]
        seen.interface, seen.is_needed = job.interface, job.status != IGNORED and job.source != "paging"
    return load


def as_response(exchange: Exchange) -> Received:
    return Received(exchange.url, body=exchange.body, status=exchange.status, headers=exchange.headers)


def as_seen(job: RunningJob) -> Seen | None:
    """None if it got no response."""
    if job.outcome.exchange is None:
        return None
    seen = Seen.of_sent(job.request.sent(), as_response(job.outcome.exchange))
    seen.interface = job.interface
    return seen


def _as_seen(call: Asked, exchange: Exchange) -> Seen:
    seen = Seen.of_sent(call.sent(), as_response(exchange))
    if call.cookies:
        seen.headers = call.headers | {"cookie": "; ".join(map("=".join, call.cookies.items()))}
    seen.after_click, seen.written, seen.job_id = call.cause in ("click", "try"), call.written, call.job_id
    return seen
