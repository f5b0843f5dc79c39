"""One recipe for a whole site, from a crawl of it: a stored one, or a short one that is made for the purpose."""

import dataclasses
import shlex
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pageset.learn.comparing import GAPS, Check, Learned, compare
from pageset.learn.kinds import Kind, arrange, study_kind, worth_writing
from pageset.learn.recipe_text import write_recipe
from pageset.model.access import Access
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import PagesetError, UsageError
from pageset.model.identity import canonical
from pageset.model.options import AUTO, NEVER, Options
from pageset.model.requests import Seed
from pageset.runners.launch import Launch
from pageset.runners.learning.replaying import Replayer
from pageset.runners.learning.stored import stored_kinds
from pageset.runners.starting import local_pool, new_run
from pageset.store import crawls, frontier
from pageset.store.database import Database

_MOST_SEEDS, _MOST_TAKEN = 100, 4
_SHORT_CRAWL = {"depth": 5, "max_pages": 400, "pages_per_shape": 40, "follow": "all", "workers": 1}


class _SiteRecipe:
    def __init__(
        self, crawl: CrawlRecord, kinds: Sequence[Kind], seeds: Sequence[str], reach: dict[str, Any]
    ) -> None:
        self._crawl, self._seeds, self._reach = crawl, seeds, reach
        self._kinds = arrange(kinds)
        needs = crawl.state.needs
        self._given = [need.removeprefix("header ") for need in needs if need.startswith("header ")]
        self._flags = [need.replace("header ", "-H ") for need in needs]
        self._studies = {kind: study_kind(kind, self._given) for kind in self._kinds}

    def _written(self) -> Learned:
        options = self._crawl.options
        flags = [*self._flags, *(f"--exclude {shlex.quote(pattern)}" for pattern in options.exclude)]
        flags += [f"--language {options.language}"] if options.language else []
        if any(kind.render for kind in self._kinds):
            flags += [f"--allow-call {shlex.quote(pattern)}" for pattern in options.allow_calls]
            flags += [f"--click {shlex.quote(click)}" for click in options.click]
        # The order of the kinds decides only where their patterns overlap.
        studies, hosts = worth_writing(self._studies), options.allow_hosts
        return Learned(*write_recipe(studies, flags, seeds=self._seeds, hosts=hosts, reach=self._reach))

    def _study_again(self, kind: Kind) -> None:
        self._studies[kind] = study_kind(kind, self._given)

    async def _widen(self, kind: Kind, replayer: Replayer) -> None:
        """Study also the spare pages that show something new."""
        recipe, taken = self._written().recipe, 0
        for load in kind.spare:
            replay = await replayer.run(load, recipe, recording=[*kind.loads, load], retries=1)
            if any(found.verdict in GAPS for found in compare(load, replay, [*kind.loads, load])):
                kind.loads.append(load)
                self._study_again(kind)
                recipe, taken = self._written().recipe, taken + 1
                if kind.render or kind.detect or taken == _MOST_TAKEN:
                    return

    async def _check(self, kind: Kind, replayer: Replayer, *, is_live: bool) -> Check:
        """Mends what the recipe misses on the kind's pages, if need be by having them rendered."""
        await self._widen(kind, replayer)
        recipe = self._written().recipe
        for load in kind.loads:
            is_asked = is_live and not kind.is_proven and load is kind.loads[-1]
            replay = await replayer.run(load, recipe, recording=None if is_asked else kind.loads, retries=1)
            check = Check(load.url, compare(load, replay, kind.loads))
            if gap := next((found for found in check.findings if found.verdict in GAPS), None):
                kind.give_up(f"the rules for {gap.interface} do not hold on {load.url} ({gap.verdict})")
            reached = set(map(canonical, replay.links))
            if missed := next((url for url in load.own_links if canonical(url) not in reached), None):
                kind.give_up(f"only scripts show links such as {missed}")
        if kind.render or kind.detect:
            self._study_again(kind)
        return check

    async def learned(self, access: Access | None) -> Learned:
        """With `access`, the kinds that the crawl had no reason to trust are tried on the site."""
        options = dataclasses.replace(
            _whole(self._crawl.options), render=NEVER, plugin_paths=[], follow="all", table=None
        )
        replayer = Replayer(options, access or Access(), list(self._seeds))
        plain = [kind for kind in self._kinds if not (kind.render or kind.is_idle or kind.detect)]
        checks = {kind: await self._check(kind, replayer, is_live=access is not None) for kind in plain}
        learned = self._written()
        learned.checks = [check for kind, check in checks.items() if not (kind.render or kind.detect)]
        learned.checked_on = "the pages that it learned from"
        return learned


async def recipe_of(
    database: Database, reference: str | None, access: Access | None = None, *, layout: str | None = None
) -> Learned:
    """What a crawl learned, or only of one `layout`. Without `access` it needs neither network nor browser.

    With `access` the crawl was only a short one, and the recipe goes further.
    """
    with database.reading() as connection:
        crawl = crawls.with_seed_scope(connection, crawls.find(connection, reference))
        seeds = frontier.seed_urls(connection, crawl.crawl_id, _MOST_SEEDS + 1)
    if crawl.options.recipe_text is not None:
        return Learned(crawl.options.recipe_text, ["The crawl ran under this recipe, and learned no more."])
    kinds = await stored_kinds(database, dataclasses.replace(crawl, options=_whole(crawl.options)))
    if not kinds:
        raise UsageError(
            f"crawl {crawl.crawl_id} has no page with a layout; `pageset learn {crawl.first_seed}` learns from the site"
        )
    if layout is not None:
        if not (kinds := [kind for kind in kinds if kind.name == layout]):
            raise UsageError(f'crawl {crawl.crawl_id} has no page of a layout "{layout}" to learn from')
        seeds = [load.url for load in kinds[0].loads]
    reach = {"follow": AUTO} if access or layout else _reach_of(crawl)
    learned = await _SiteRecipe(crawl, kinds, seeds[:_MOST_SEEDS], reach).learned(access)
    if len(seeds) > _MOST_SEEDS:
        learned.notes.append(
            f"Only the first {_MOST_SEEDS} seeds are written; give a crawl all with --seeds."
        )
    if crawl.options.plugin_paths:
        learned.notes.append("The crawl's handlers are not in the recipe; give them to a crawl again.")
    if unseen := [kind.name for kind in kinds if not kind.was_rendered]:
        learned.notes.append(
            f"No browser ran the pages of {', '.join(unseen)}, so their calls are only detection's."
        )
    return learned


def _reach_of(crawl: CrawlRecord) -> dict[str, Any]:
    reach = {"follow": crawl.options.follow, "depth": crawl.depth, "sitemap": crawl.options.sitemap}
    return {key: value for key, value in reach.items() if value}


def _whole(options: Options) -> Options:
    return dataclasses.replace(options, pages_per_shape=None)


async def learn_site(launch: Launch, urls: Sequence[str], say: Callable[[str], None]) -> Learned:
    launch = dataclasses.replace(launch, settings=launch.settings | _SHORT_CRAWL | {"render": AUTO})
    say(f"Crawling a few pages of each layout from {urls[0]}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Database(str(Path(folder, "learn.db")), create=True) as database,
    ):
        async with local_pool(launch) as pool:
            run = new_run(pool, lambda: database, launch, [Seed(url) for url in urls])
            await run.run()
        with database.reading() as connection:
            if problem := frontier.seed_problem(connection, run.crawl.crawl_id):
                raise PagesetError(f"cannot load {urls[0]}: {problem}")
        learned = await recipe_of(database, run.crawl.crawl_id, run.access)
    learned.notes += [f"{each['message']}; {each['advice']}" for each in run.crawl.state.warnings]
    return learned
