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
    works: list[RunningJob] = field(default_factory=list)
    value: Any = None
    json: str = "null"
    #: As JSON, the rows that came of a list that failed.
    partial: str | None = None

    @property
    def failed(self) -> bool:
        lacking = [
            work
            for work in self.works
            if work.is_lacking and work.error and work.error.code not in codes.CUTS
        ]
        if any(work.status == SUCCEEDED for work in self.works):
            # Such as a next page that was only inferred and is not there.
            return not all(map(never_existed, lacking))
        return bool(lacking)


def interfaces_of(chain: Chain, works: list[RunningJob]) -> list[Interface]:
    """In the order of a set's data. The page's job comes first."""
    page = works[0]
    found = {PAGE: Interface(PAGE, chain.page)}
    found |= {handler.name: Interface(handler.name, handler) for handler in chain.named}
    for work in works:
        # A note on a link, a script or a call that detection left is no interface.
        if (
            work.outcome.attempts or work.outcome.error or work.maker or work is page
        ) and not work.is_furniture:
            name = work.job.interface
            found.setdefault(name, Interface(name, None)).works.append(work)
    if page.handler:
        found[page.handler.name].works.insert(0, page)
    return [each for each in found.values() if each.works or _fill_unasked(each, found)]


def _fill_unasked(interface: Interface, all_: Mapping[str, Interface]) -> bool:
    """Whether an interface that got no call has a value: null if what it waits for failed, else no rows."""
    handler = interface.handler
    if handler and handler.is_declared:
        return True
    if handler is None or "discover" not in handler.methods:
        return False
    before, seen = all_.get(handler.after), {interface.name}
    while before and not before.works and before.handler and before.name not in seen:
        seen.add(before.name)
        before = all_.get(before.handler.after)
    if before and before.failed:
        interface.handler = None
        return True
    return handler.many and before is not None and bool(before.works)
