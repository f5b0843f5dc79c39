"""What one worker knows of a crawl's layouts. The store decides; most pages need not ask it."""

import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from pageset.cascade.runner_port import RunnerPort
from pageset.layouts.fingerprint import Fingerprint, closest
from pageset.layouts.policy import alarms
from pageset.model.layout import BROWSER, Decision, Layout, Question

# Another worker may have found a gap meanwhile. The sets that ran on regardless are run again.
_TRUSTED_SECONDS = 2
_HOSTS_KEPT = 2000


class Answer(NamedTuple):
    """A set's layout, and what its policy has decided for that set."""

    layout: Layout
    decision: Decision
    #: What made the page look new.
    alarms: Collection[str] = ()


@dataclass(slots=True)
class _Known:
    layout: Layout
    features: frozenset[str]
    heard: float = field(default_factory=time.monotonic)
    #: Run without the browser since.
    pages: int = 0


class Layouts:
    def __init__(self, runner: RunnerPort) -> None:
        self._runner = runner
        self._by_host: OrderedDict[str, dict[str, _Known]] = OrderedDict()

    def _known(self, fingerprint: Fingerprint) -> _Known | None:
        among = self._by_host.get(fingerprint.pattern.partition("/")[0], {})
        layout = closest(fingerprint, (known.layout for known in among.values()))
        return among[layout.name] if layout else None

    async def ask(
        self,
        set_id: str,
        fingerprint: Fingerprint,
        features: Collection[str],
        can_render: bool | None,
        before_waiting: Callable[[], None],
    ) -> Answer:
        """How a page is to run. With None for `can_render`, only its layout is wanted.

        `before_waiting` is called if the set may have to wait for samples.
        """
        known = self._known(fingerprint)
        if known:
            layout = known.layout
            if can_render is None or layout.mode == BROWSER:
                return Answer(layout, "render" if can_render else "lacking")
            is_fresh = time.monotonic() - known.heard < _TRUSTED_SECONDS
            is_due = can_render and layout.pages + known.pages >= layout.next_check and not layout.leases
            is_usual = layout.is_trusted and not (
                layout.inherited or alarms(layout, features, known.features)
            )
            if is_usual and is_fresh and not is_due:
                known.pages += 1
                return Answer(layout, "run")
        if can_render and not (known and known.layout.is_trusted):
            before_waiting()
        return await self._ask_store(set_id, fingerprint, features, can_render, known)

    async def recheck(
        self, set_id: str, fingerprint: Fingerprint, features: Collection[str], can_render: bool
    ) -> Answer | None:
        """For a page that has run without the browser, if its replies look new."""
        known = self._known(fingerprint)
        if known and not alarms(known.layout, features, known.features):
            return None
        return await self._ask_store(set_id, fingerprint, features, can_render, known)

    async def _ask_store(
        self,
        set_id: str,
        fingerprint: Fingerprint,
        features: Collection[str],
        can_render: bool | None,
        known: _Known | None,
    ) -> Answer:
        pages = 0
        if known:
            # The others go on meanwhile, and do not all ask.
            pages, known.pages, known.heard = known.pages, 0, time.monotonic()
        question = Question(
            set_id,
            fingerprint.pattern,
            fingerprint.name,
            fingerprint.structure,
            list(features),
            pages,
            can_render,
        )
        layout, decision = await self._runner.ask_layout(question)
        among = self._by_host.setdefault(fingerprint.pattern.partition("/")[0], {})
        before, fresh = among.get(layout.name), _Known(layout, frozenset(layout.features))
        fresh.pages = (before.pages if before else 0) + (decision == "run")
        among[layout.name] = fresh
        if len(self._by_host) > _HOSTS_KEPT:
            self._by_host.popitem(last=False)
        return Answer(layout, decision, alarms(layout, features, fresh.features))
