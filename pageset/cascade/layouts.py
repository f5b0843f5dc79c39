"""What one worker knows of a crawl's layouts. The store decides; most pages need not ask it."""

import time
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from pageset.cascade.runner_port import RunnerPort
from pageset.layouts.fingerprint import Fingerprint, closest
from pageset.model.layout import BROWSER, Layout, Question, Role

# Another worker may have found a gap meanwhile. The sets that ran on regardless are run again.
_TRUSTED_SECONDS = 2
_HOSTS_KEPT = 2000


class Turn(NamedTuple):
    layout: Layout
    role: Role
    #: What made the page look new.
    news: Collection[str] = ()


@dataclass(slots=True)
class _Known:
    layout: Layout
    marks: frozenset[str]
    heard: float = field(default_factory=time.monotonic)
    #: Run off the browser since.
    pages: int = 0


class Layouts:
    def __init__(self, runner: RunnerPort) -> None:
        self._runner = runner
        self._by_host: OrderedDict[str, dict[str, _Known]] = OrderedDict()

    def _known(self, look: Fingerprint) -> _Known | None:
        among = self._by_host.get(look.pattern.partition("/")[0], {})
        layout = closest(look, (known.layout for known in among.values()))
        return among[layout.name] if layout else None

    async def turn(
        self, set_id: str, look: Fingerprint, marks: Collection[str], can_render: bool | None
    ) -> Turn:
        """How a page is to run. With None for `can_render`, only its layout is wanted."""
        known = self._known(look)
        if known:
            layout = known.layout
            if can_render is None or layout.way == BROWSER:
                return Turn(layout, "render" if can_render else "lacking")
            is_fresh = time.monotonic() - known.heard < _TRUSTED_SECONDS
            is_due = can_render and layout.pages + known.pages >= layout.next_check and not layout.leases
            is_usual = layout.is_trusted and not (layout.inherited or layout.news(marks, known.marks))
            if is_usual and is_fresh and not is_due:
                known.pages += 1
                return Turn(layout, "go")
        return await self._ask(set_id, look, marks, can_render, known)

    async def second_thoughts(
        self, set_id: str, look: Fingerprint, marks: Collection[str], can_render: bool
    ) -> Turn | None:
        """For a page that has run off the browser, if its replies look new."""
        known = self._known(look)
        if known and not known.layout.news(marks, known.marks):
            return None
        return await self._ask(set_id, look, marks, can_render, known)

    async def _ask(
        self,
        set_id: str,
        look: Fingerprint,
        marks: Collection[str],
        can_render: bool | None,
        known: _Known | None,
    ) -> Turn:
        pages = 0
        if known:
            # The others go on meanwhile, and do not all ask.
            pages, known.pages, known.heard = known.pages, 0, time.monotonic()
        question = Question(set_id, look.pattern, look.name, look.structure, list(marks), pages, can_render)
        layout, role = await self._runner.ask_layout(question)
        among = self._by_host.setdefault(look.pattern.partition("/")[0], {})
        before, fresh = among.get(layout.name), _Known(layout, frozenset(layout.marks))
        fresh.pages = (before.pages if before else 0) + (role == "go")
        among[layout.name] = fresh
        if len(self._by_host) > _HOSTS_KEPT:
            self._by_host.popitem(last=False)
        return Turn(layout, role, layout.news(marks, fresh.marks))
