"""What a finished set shows that may add up to a warning about the crawl."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from pageset.cascade.chain import Chain
from pageset.cascade.interfaces import Interface
from pageset.cascade.running_job import RunningJob
from pageset.model.job import PAGE
from pageset.model.page_set import FAILED, SUCCEEDED
from pageset.model.urls import host_of
from pageset.model.warnings import NOTED, Signs


def signs_of(chain: Chain, settled: Sequence[RunningJob], interfaces: Iterable[Interface]) -> Signs:
    signs: Signs = defaultdict(dict)
    for name, handler, jobs, value in map(attrgetter("name", "handler", "jobs", "value"), interfaces):
        if name != PAGE and (sent := [job for job in jobs if job.outcome.attempts and job.parent]):
            signs["interface_failed"][name] = _failure(sent)
        if handler and handler.is_declared and value is not None:
            records = value if isinstance(value, list) else [value]
            if handler.many and any(job.status == SUCCEEDED for job in jobs):
                signs["no_rows"][name] = int(not records)
            for field in (f for f in handler.fields if records and f not in handler.optional):
                is_empty = all(record.get(field) in (None, "", []) for record in records)
                signs["empty_field"][f"{name}.{field}"] = int(is_empty)
    for job in settled:
        _note(job, signs)
    if not (chain.kind.fetch or any(job.call for job in settled)):
        signs["nothing_asked"][chain.kind.name] = 1
    if chain.has_plugins:
        # One that takes the page, or only names links, has no job of its own to show.
        present = {job.interface for job in settled}
        for handler in chain.named:
            if not handler.is_declared and handler.after != PAGE:
                is_idle = present.isdisjoint((handler.name, handler.after))
                signs["idle_handler"][handler.name] = (
                    int(is_idle) and f'no set has the interface "{handler.after}"'
                )
    return signs


def _failure(sent: list[RunningJob]) -> int | str:
    """Why no call of an interface gave anything."""
    if not all(job.status == FAILED or job.says_no for job in sent):
        return 0
    return sent[0].error.code if sent[0].error else "its reply says so"


def _note(job: RunningJob, signs: Signs) -> None:
    error, interface = job.error, job.interface
    if job.is_furniture:
        return
    if job.errors_beside:
        signs["reply_errors"].setdefault(interface, job.errors_beside)
    if error and error.code in NOTED:
        signs[error.code].setdefault(interface, error.message)
    elif error and error.code == "out_of_scope" and not job.outcome.exchange:
        from pageset.heuristics.hosts import is_tracker

        host = host_of(job.url)
        if host and host in error.message and not is_tracker(job.url):
            signs["out_of_scope"][host] = 1
