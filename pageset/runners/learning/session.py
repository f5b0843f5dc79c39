"""`learn` and `verify` from start to end."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from itertools import islice
from pathlib import Path

from pageset.heuristics.parts import operation_of, segments
from pageset.learn.har import read_har
from pageset.learn.kinds import Kind, arrange
from pageset.learn.pages import by_kind, more_pages, pages_of, pattern_of
from pageset.learn.plans import omit_untraced_headers
from pageset.learn.recipe_text import write_recipe
from pageset.learn.steps import Steps
from pageset.learn.study import Study
from pageset.learn.verifying import (
    DIFFERS,
    GAPS,
    MISSING,
    Check,
    Learned,
    Trial,
    check_recorded,
    compare,
    may_share_by_chance,
)
from pageset.learn.vetting import data_calls
from pageset.model.errors import PagesetError, UsageError
from pageset.model.identity import canonical
from pageset.model.options import NEVER, Options
from pageset.model.traffic import Load
from pageset.model.urls import origin_of, site_of, without_anchor
from pageset.runners.launch import Launch
from pageset.runners.learning.loading import BrowserSettings, Loader, loader
from pageset.runners.learning.trials import try_live
from pageset.runners.learning.trimming import Trimmer
from pageset.seeds import patterns
from pageset.seeds.reading import seed_url

_SAMPLES = 3
_PICKS_TRIED = 8
# This many pages must agree before a call that holds an id counts as common to all.
_WITNESSES = 5


class Session:
    def __init__(self, launch: Launch, urls: Sequence[str], say: Callable[[str], None]) -> None:
        self.options = launch.options(Options())
        self.compiled, self._access = launch.prepare(self.options)
        typed = (without_anchor(self._access.take_login(seed_url(url))) for url in urls)
        self.urls = list(dict.fromkeys(typed))
        self._say = say
        self._loads: list[Load] = []
        self._refused: set[str] = set()

    def _browsing(self, settings: BrowserSettings) -> AbstractAsyncContextManager[Loader]:
        return loader(self.options, self._access, self.urls, settings, self._say)

    async def _load(self, browser: Loader, url: str, *, watch: bool = False) -> Load:
        self._say(f"Loading {url}{' again' * any(load.url == url for load in self._loads)}")
        self._loads.append(await (browser.watch(url) if watch else browser.load(url)))
        return self._loads[-1]

    async def _pick(self, browser: Loader, like: Sequence[Load], first: Sequence[str] = ()) -> Load | None:
        """Load one more page of the kind."""
        known = self._refused | {canonical(load.url) for load in self._loads}
        fresh = (url for url in (*first, *more_pages(like)) if canonical(url) not in known)
        for url in islice(fresh, _PICKS_TRIED):
            self._refused.add(canonical(url))
            try:
                load = await self._load(browser, url)
            except PagesetError as error:
                self._say(str(error))
                continue
            if canonical(load.url) not in known and _is_like(load, like):
                return load
            self._loads.remove(load)
        return None

    async def _check(
        self, browser: Loader, load: Load, recipe: str | None = None, env: Mapping[str, str] | None = None
    ) -> Check:
        """More loads are made only to explain a gap: it may be a value that always changes, or a common call."""
        trial = await try_live(
            self.options.changed(recipe_text=recipe), self._access, self.urls, load, env or {}
        )

        def verdicts() -> set[str]:
            return {found.verdict for found in compare(load, trial, self._loads)}

        def needs_another_page() -> bool:
            pages = len({other.url for other in self._loads})
            if pages < 2:
                return MISSING in verdicts()
            return pages < _WITNESSES and may_share_by_chance(compare(load, trial, self._loads))

        seeds = [seed_url(next(patterns.expand(seed.url))) for seed in self.compiled.plan.seeds[:_SAMPLES]]
        chain = self.compiled.chain_for(load.url)
        seeds = [url for url in seeds if self.compiled.chain_for(url) is chain and _same_site(url, load.url)]
        while needs_another_page() and await self._pick(browser, [load], seeds):
            pass
        if verdicts() & {DIFFERS, MISSING} and sum(other.url == load.url for other in self._loads) < 2:
            await self._load(browser, load.url)
        return Check(load.url, compare(load, trial, self._loads))

    async def verify(self, settings: BrowserSettings) -> list[Check]:
        for url in self.urls:
            if self.compiled.chain_for(url) is None:
                raise UsageError(f"{url} fits no page kind of {self.options.recipe_origin}")
        async with self._browsing(settings) as browser:
            loads = [await self._load(browser, url, watch=settings.headed) for url in self.urls]
            return [await self._check(browser, load) for load in loads]

    def _flags(self) -> list[str]:
        """The credentials that a crawl must be given too."""
        access = self._access
        headers = dict.fromkeys([*access.headers, *["Authorization"] * bool(access.logins)])
        return [*(f"-H {name}" for name in headers), *["--cookies"] * bool(access.cookies)]

    async def _try_draft(self, study: Study, recipe: str, load: Load) -> Trial:
        options = self.options.changed(recipe_text=recipe, retries=1, render=NEVER)
        return await try_live(options, self._access, self.urls, load, study.setup.env)

    async def _study(self, samples: list[Load]) -> Study:
        given = [
            *self._access.headers,
            *self.options.open_headers,
            *["authorization"] * bool(self._access.logins),
        ]
        best: Trimmer | None = None
        for use_setup in (True, False):
            study = Study(samples, given, use_setup=use_setup)
            trimmer = Trimmer(study, partial(self._try_draft, study))
            await trimmer.run()
            if best is None or trimmer.broken < best.broken:
                best = trimmer
            # A token may be good for one page only.
            if not (trimmer.broken and study.setup.steps):
                break
        assert best
        return best.study

    async def learn(self, settings: BrowserSettings) -> Learned:
        async with self._browsing(settings) as browser:
            samples = [await self._load(browser, url, watch=settings.headed) for url in self.urls]
            while (
                len(self.urls) == 1
                and len(samples) < _SAMPLES
                and (load := await self._pick(browser, samples))
            ):
                samples.append(load)
            # A second load of one page shows which values change by themselves.
            samples.append(await self._load(browser, samples[-1].url))
            for is_last in (False, True):
                study = await self._study(samples)
                learned = Learned(*write_recipe([study], self._flags()))
                unseen = await self._pick(browser, samples)
                learned.checked_on = (
                    "a page that it did not learn from" if unseen else "a sample, for want of another page"
                )
                check = await self._check(browser, unseen or samples[0], learned.recipe, study.setup.env)
                learned.checks = [check]
                if is_last or not unseen or not _teaches_more(check, study):
                    break
                self._say("That page has more to teach; learning from it too")
                samples += [load for load in self._loads if load.url == unseen.url]
        return _with_warnings(learned, samples)

    async def learn_from_har(self, path: Path) -> Learned:
        loads = read_har(path, self._say)
        wanted = {canonical(url) for url in self.urls}
        if absent := wanted - {canonical(load.url) for load in loads}:
            raise UsageError(f"{path} has no load of {min(absent)}")
        named = [load for load in loads if canonical(load.url) in wanted]
        groups = [named] if named else by_kind(loads)
        if not groups:
            raise UsageError(
                f"{path} shows no page that made a call; open the network tab, reload, and export it"
            )
        kinds = {Kind(pattern_of(group).noun, pages_of(group, loads)): group for group in groups}
        leads_to, setup, studies = list(map(pattern_of, groups)), Steps(), []
        for kind in arrange(list(kinds)):
            studies.append(study := Study(kinds[kind], self._access.headers, leads_to=leads_to, setup=setup))
            study.match = kind.match if len(kinds) > 1 else study.match
            omit_untraced_headers(study)
        learned = Learned(*write_recipe(studies, self._flags()), checked_on="the recording, with no network")
        learned.checks = await check_recorded(learned.recipe, {**self._access.env, **setup.env}, groups)
        samples = [load for group in groups for load in group]
        if not any("cookie" in seen.headers for load in samples for seen in load.calls):
            learned.notes.append(
                "The HAR holds no cookies. If the site needs a login, crawl with --cookies or -H."
            )
        return _with_warnings(learned, samples)


def _same_site(url: str, other: str) -> bool:
    return origin_of(url) == origin_of(other)


def _is_like(load: Load, others: Sequence[Load]) -> bool:
    """A link of the right form may still lead to another kind of page, which makes other calls."""

    def topics(one: Load) -> set[tuple[str, int]]:
        calls = [seen for seen in data_calls(one) if seen.succeeded]
        return {
            (operation_of(seen) or "".join(segments(seen.url)[:-1][:2]), len(segments(seen.url)))
            for seen in calls
        }

    expected = topics(others[0])
    return 2 * len(topics(load) & expected) >= len(expected) or len(expected) < 2


def _teaches_more(check: Check, study: Study) -> bool:
    """Whether a gap is more than the calls that are known to be beyond a recipe."""
    gaps = {found.interface for found in check.results if found.verdict in GAPS}
    return len(gaps) > sum(bool(one.untraced - one.omitted) for one in study.active)


def _with_warnings(learned: Learned, samples: Sequence[Load]) -> Learned:
    if not any(map(data_calls, samples)):
        learned.notes.append("The pages made no calls for data. If they do so late, raise --wait.")
    if len({site_of(load.url) for load in samples}) > 1:
        learned.notes.append(
            "The pages are on different sites; learn from each by itself for a surer recipe."
        )
    if len({load.url for load in samples}) == 1:
        learned.notes.append("One page cannot show which values vary; give a second for a surer recipe.")
    return learned
