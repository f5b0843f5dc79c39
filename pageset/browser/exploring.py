"""Scrolls a page and clicks what shows more of it, for as long as that brings anything."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from pageset.browser.tab import Tab
from pageset.discover.controls import Control, Purpose, purpose_of
from pageset.heuristics.words import without_numbers
from pageset.model.errors import JobError
from pageset.model.options import DEFAULT_MAX_PAGING, Options
from pageset.model.rendering import Cause, Network, Rendered, Setting

# The milliseconds of the page's own time that pass after each step.
_AFTER_STEP = 3_000
_AFTER_SWEEP, _LONGEST_SWEEP = 300, 2_000
# Steps that only get what the pager has fetched already. A few are taken, in case it stopped too soon.
_STEPS_BEHIND_THE_PAGER = 20
# Controls that look alike are left once this many of them brought nothing.
_FRUITLESS = {"more": 3, "panel": 3, "unsure": 1}
_FRUITLESS_TRIES = 15
_ORDER = ("more", "panel", "unsure")


@dataclass(slots=True)
class _Candidate:
    control: Control
    purpose: Purpose
    #: Equal for controls that probably do the same.
    family: tuple[str, ...]


class Explorer:
    def __init__(
        self, tab: Tab, network: Network, options: Options, setting: Setting, result: Rendered
    ) -> None:
        self._tab, self._network, self._options, self._setting, self._result = (
            tab,
            network,
            options,
            setting,
            result,
        )
        self._candidates: dict[int, _Candidate] = {}
        self._ready: list[int] = []
        self._dismissed: list[int] = []
        self._fruitless: Counter[tuple[str, ...]] = Counter()
        self._behind: Counter[tuple[str, ...]] = Counter()
        self._tries = self._scrolls = self._elements = 0
        self._may_scroll = True

    async def run(self, url: str) -> None:
        await self._tab.settle(round(self._setting.wait * 1000))
        await self._tab.ask("stir")
        await self._tab.settle(_AFTER_STEP)
        for choice in self._setting.choices:
            self._tab.traffic.begin_step("choice")
            await self._tab.ask("choose", *choice)
            await self._tab.settle(_AFTER_STEP)
        if self._setting.choices:
            return
        await self._look()
        await self._sweep(url)
        await self._scroll(url)
        while (number := self._next()) is not None:
            if len(self._result.clicks) >= self._options.max_clicks:
                message = (
                    f"the page has more to show after {self._options.max_clicks:,} clicks (--max-clicks)"
                )
                self._network.note(url, JobError("click_cap", message), missing=True)
                return
            if await self._click(number):
                await self._scroll(url)

    async def _look(self) -> None:
        setting, network = self._setting, self._network
        wanted = ",".join(setting.selectors) if setting.selectors or setting.clicks != "never" else None
        seen = await self._tab.ask("look", wanted, self._dismissed)
        self._dismissed = []
        if seen["anchors"]:
            network.take_anchors(seen["anchors"])
        for url in seen["links"]:
            network.take_link(url)
        for url in seen["sockets"]:
            self._tab.traffic.refuse_stream(url)
        self._result.script_error = self._result.script_error or seen.get("error")
        self._elements, self._may_scroll, self._ready = seen["elements"], seen["scrolls"], seen["ready"]
        for number, described in seen["described"].items():
            self._consider(int(number), described)

    def _consider(self, number: int, described: dict[str, Any]) -> None:
        is_chosen = described.pop("chosen")
        described["around"] = tuple(described["around"])
        control = Control(**described)
        purpose = "more" if is_chosen else purpose_of(control)
        if purpose and not is_chosen and self._setting.clicks != "auto":
            purpose = None
        if purpose is None:
            self._candidates.pop(number, None)
            self._dismissed.append(number)
            return
        attributes = control.attributes
        names = (control.label, attributes.get("id"), attributes.get("aria-controls"), control.icons)
        family = (
            control.tag,
            attributes.get("class") or "",
            *(without_numbers(name or "") for name in names),
        )
        self._candidates[number] = _Candidate(control, purpose, family)

    def _next(self) -> int | None:
        """A list is read to its end before another panel is opened, which might take its place."""
        open_ones = [
            (_ORDER.index(each.purpose), place, number)
            for place, number in enumerate(self._ready)
            if (each := self._candidates.get(number))
            and self._fruitless[each.family] < _FRUITLESS[each.purpose]
            and (each.purpose != "unsure" or self._tries < _FRUITLESS_TRIES)
        ]
        return min(open_ones)[2] if open_ones else None

    async def _step(self, cause: Cause, family: tuple[str, ...], function: str, *arguments: Any) -> bool:
        """Whether it is worth taking again."""
        network = self._network
        progress, before = network.progress, (network.calls, self._elements)
        self._tab.traffic.begin_step(cause)
        await self._tab.ask(function, *arguments)
        await self._tab.settle(_AFTER_STEP)
        await self._look()
        if network.progress > progress:
            self._behind[family] = 0
            return True
        self._behind[family] += 1
        has_grown = network.calls > before[0] or (self._elements > before[1] and cause != "try")
        return has_grown and self._behind[family] < _STEPS_BEHIND_THE_PAGER

    async def _sweep(self, url: str) -> None:
        self._tab.traffic.begin_step("scroll")
        for _ in range(_LONGEST_SWEEP):
            if not await self._tab.ask("sweep"):
                return
            await self._tab.settle(_AFTER_SWEEP)
            await self._look()
        error = JobError("paging_cap", f"its list has not ended after {_LONGEST_SWEEP:,} views")
        self._network.note(url, error, missing=True)

    async def _scroll(self, url: str) -> None:
        limit = self._options.max_paging or DEFAULT_MAX_PAGING
        while self._may_scroll and self._scrolls <= limit and await self._step("scroll", (), "scroll"):
            self._scrolls += 1
            if self._scrolls > limit:
                error = JobError("paging_cap", f"the page still grows after {limit:,} scrolls (--max-paging)")
                self._network.note(url, error, missing=self._options.max_paging is None)

    async def _click(self, number: int) -> bool:
        each = self._candidates[number]
        self._result.clicks.append(str(each.control))
        is_try, calls = each.purpose == "unsure", self._network.calls
        brought = await self._step("try" if is_try else "click", each.family, "click", number)
        if not brought:
            self._fruitless[each.family] += 1
            self._tries += is_try
        if not brought or each.purpose == "panel" or (is_try and calls == self._network.calls):
            self._candidates.pop(number, None)
            self._dismissed.append(number)
        return brought or each.purpose == "panel"
