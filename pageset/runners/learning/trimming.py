"""Tries a recipe on its own samples with parts taken away, and keeps only those that the site insists on."""

from collections.abc import Awaitable, Callable, Sequence

from pageset.heuristics.parts import Slot, label_of
from pageset.heuristics.tokens import is_credential
from pageset.learn.model import Interface
from pageset.learn.recipe_text import write_recipe
from pageset.learn.study import Study
from pageset.learn.verifying import FAILED, MATCHES, Trial, compare
from pageset.model.traffic import Load

Choice = dict[Interface, set[Slot]]


class Trimmer:
    def __init__(self, study: Study, try_recipe: Callable[[str, Load], Awaitable[Trial]]) -> None:
        self.study, self._try_recipe = study, try_recipe
        # As few loads as show every interface; not the first, whose values a recipe may have frozen.
        self._loads = list(dict.fromkeys(self._best_load(one) for one in study.active))
        self.working: set[Interface] = set()
        self._failed: set[str] = set()

    @property
    def broken(self) -> int:
        return len(self.study.active) - len(self.working)

    def _best_load(self, one: Interface) -> Load:
        return next(load for load in reversed(self.study.loads) if load in one.loads)

    async def _trial(self) -> set[Interface]:
        """The interfaces that get what the browser got."""
        study = self.study
        recipe, _ = write_recipe([study])
        working = set(study.active)
        self._failed = set()
        for load in self._loads:
            results = compare(load, await self._try_recipe(recipe, load), study.loads)
            matched = {found.seen for found in results if found.verdict == MATCHES}
            working -= {one for one in study.active if not matched.issuperset(one.replies(load))}
            self._failed |= {found.interface for found in results if found.verdict == FAILED}
        return working

    async def _toggle(self, choice: Choice, keep: Callable[[Interface, set[Interface]], bool]) -> None:
        """Send what is omitted and omit what is sent, and undo it wherever `keep` says no."""
        choice = {one: slots for one, slots in choice.items() if slots}
        if not choice:
            return
        for one, slots in choice.items():
            one.omitted ^= slots
        working = await self._trial()
        for one, slots in choice.items():
            if not keep(one, working):
                one.omitted ^= slots

    async def _try_without(self, choice: Choice) -> None:
        await self._toggle(choice, lambda one, working: one in working)

    def _optional(self, one: Interface) -> set[Slot]:
        headers = {slot for slot in one.values if slot[0] == "header"}
        return (headers | {slot for slot in one.noise if slot[0] == "query"}) - one.omitted

    async def run(self) -> None:
        study = self.study
        guessed = {one: {slot for slot in one.untraced if slot[0] != "path"} for one in study.active}
        for one, slots in guessed.items():
            one.omitted |= slots
        self.working = await self._trial()
        if broken := [one for one in study.active if one not in self.working]:
            # Perhaps the site insists on something that usually means nothing.
            extra = {one: one.omitted - one.untraced for one in broken}
            await self._toggle(extra, lambda one, working: one in working)
            self.working = await self._trial()
        for one in study.active:
            if one not in self.working:
                one.omitted -= guessed[one]
            elif one.name in self._failed and one.paging and not one.paging_seen:
                one.paging, one.rows = {}, None
        await self._drop_headers([one for one in study.active if one in self.working])
        if study.is_shell and study.fetch:
            study.fetch = False
            study.fetch = not self.working <= await self._trial()
        for step in study.setup.steps:
            if step.for_cookies:
                step.for_cookies = False
                step.for_cookies = not self.working <= await self._trial()

    async def _drop_headers(self, interfaces: Sequence[Interface]) -> None:
        """All at once, which mostly works; then one name at a time where it did not."""

        def lets_in(one: Interface, slot: Slot) -> bool:
            return is_credential(label_of(slot), one.samples[0].slots.get(slot))

        await self._try_without(
            {one: {slot for slot in self._optional(one) if not lets_in(one, slot)} for one in interfaces}
        )
        for slot in sorted({slot for one in interfaces for slot in self._optional(one)}, key=str):
            await self._try_without({one: {slot} & self._optional(one) for one in interfaces})
