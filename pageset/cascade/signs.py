"""What a finished set shows that may add up to a warning about the crawl."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pageset.cascade.cascade import Cascade
from pageset.cascade.running_job import RunningJob
from pageset.model.contract import SetHandler
from pageset.model.job import PAGE
from pageset.model.page_set import FAILED, SUCCEEDED
from pageset.model.urls import host_of
from pageset.model.warnings import NOTED, Signs

#: An interface's name, handler, jobs and value.
Handled = tuple[str, SetHandler | None, list[RunningJob], Any]


def signs_of(cascade: Cascade, interfaces: Iterable[Handled]) -> Signs:
    signs: Signs = defaultdict(dict)
    for name, handler, works, value in interfaces:
        if name != PAGE and (sent := [work for work in works if work.outcome.attempts and work.parent]):
            signs["interface_failed"][name] = _failure(sent)
        if handler and handler.is_declared and value is not None:
            records = value if isinstance(value, list) else [value]
            if handler.many and any(work.status == SUCCEEDED for work in works):
                signs["no_rows"][name] = int(not records)
            for field in (f for f in handler.fields if records and f not in handler.optional):
                is_empty = all(record.get(field) in (None, "", []) for record in records)
                signs["empty_field"][f"{name}.{field}"] = int(is_empty)
    for work in cascade.works:
        _note(work, signs)
    chain = cascade.chain
    if not (chain.kind.fetch or cascade.jobs.calls_made):
        signs["nothing_asked"][chain.kind.name] = 1
    if chain.has_plugins:
        # One that takes the page, or only names links, has no job of its own to show.
        present = {work.job.interface for work in cascade.works}
        for handler in chain.named:
            if not handler.is_declared and handler.after != PAGE:
                is_idle = present.isdisjoint((handler.name, handler.after))
                signs["idle_handler"][handler.name] = (
                    int(is_idle) and f'no set has the interface "{handler.after}"'
                )
    return signs


def _failure(sent: list[RunningJob]) -> int | str:
    """Why no call of an interface gave anything."""
    if not all(work.status == FAILED or work.says_no for work in sent):
        return 0
    return sent[0].error.code if sent[0].error else "its reply says so"


def _note(work: RunningJob, signs: Signs) -> None:
    error, interface = work.error, work.job.interface
    if work.is_furniture:
        return
    if work.errors_beside:
        signs["reply_errors"].setdefault(interface, work.errors_beside)
    if error and error.code in NOTED:
        signs[error.code].setdefault(interface, error.message)
    elif error and error.code == "out_of_scope" and not work.outcome.exchange:
        from pageset.heuristics.hosts import is_tracker

        host = host_of(work.job.url)
        if host and host in error.message and not is_tracker(work.job.url):
            signs["out_of_scope"][host] = 1
