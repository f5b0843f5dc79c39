"""A finished set's jobs, grouped by the interface whose value they give."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pageset.cascade.chain import Chain
from pageset.cascade.running_job import RunningJob, never_existed
from pageset.model import codes
from pageset.model.contract import SetHandler
from pageset.model.job import PAGE
from pageset.model.page_set import SUCCEEDED


@dataclass(slots=True)
class Interface:
    name: str
    #: None where the built-in decoders serve.
    handler: SetHandler | None
    jobs: list[RunningJob] = field(default_factory=list)
    value: Any = None
    json: str = "null"
    #: As JSON, the rows that came of a list that failed.
    partial: str | None = None

    @property
    def failed(self) -> bool:
        lacking = [
            job for job in self.jobs if job.is_lacking and job.error and job.error.code not in codes.CUTS
        ]
        if any(job.status == SUCCEEDED for job in self.jobs):
            # Such as a next page that was only inferred and is not there.
            return not all(map(never_existed, lacking))
        return bool(lacking)


def interfaces_of(chain: Chain, jobs: list[RunningJob]) -> list[Interface]:
    """In the order of a set's data. The page's job comes first."""
    page = jobs[0]
    found = {PAGE: Interface(PAGE, chain.page)}
    found |= {handler.name: Interface(handler.name, handler) for handler in chain.named}
    for job in jobs:
        # A note on a link, a script or a call that detection left is no interface.
        if (job.outcome.attempts or job.outcome.error or job.maker or job is page) and not job.is_furniture:
            name = job.interface
            found.setdefault(name, Interface(name, None)).jobs.append(job)
    if page.handler:
        found[page.handler.name].jobs.insert(0, page)
    return [each for each in found.values() if each.jobs or _fill_unasked(each, found)]


def _fill_unasked(interface: Interface, all_: Mapping[str, Interface]) -> bool:
    """Whether an interface that got no call has a value: null if what it waits for failed, else no rows."""
    handler = interface.handler
    if handler and handler.is_declared:
        return True
    if handler is None or "discover" not in handler.methods:
        return False
    before, seen = all_.get(handler.after), {interface.name}
    while before and not before.jobs and before.handler and before.name not in seen:
        seen.add(before.name)
        before = all_.get(before.handler.after)
    if before and before.failed:
        interface.handler = None
        return True
    return handler.many and before is not None and bool(before.jobs)
