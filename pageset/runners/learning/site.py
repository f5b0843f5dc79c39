"""One recipe for a whole site, from a crawl of it: a stored one, or a short one that is made for the purpose."""

import dataclasses
import json
import shlex
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa

from pageset.cascade.archive import restore
from pageset.cascade.recording import as_response, stored_load
from pageset.learn.kinds import Kind, arrange, as_pages, keys_of_plan
from pageset.learn.plans import PlanLearner
from pageset.learn.recipe_text import as_text, seed_of, with_variables
from pageset.learn.steps import Steps
from pageset.learn.verifying import Learned, check_recorded
from pageset.learn.writing import page_fields
from pageset.model.crawl import CrawlRecord
from pageset.model.errors import PagesetError, UsageError
from pageset.model.layout import BROWSER, DETECTION, EMPTY_PLAN, LINKS, PLAN
from pageset.model.options import AUTO
from pageset.model.received import Received
from pageset.model.records import Assignment
from pageset.model.rendering import Lesson
from pageset.model.requests import Seed
from pageset.model.secrets import Secrets
from pageset.model.traffic import Load
from pageset.model.urls import host_of
from pageset.runners.launch import Launch
from pageset.runners.starting import local_pool, new_run
from pageset.store import crawls, frontier, layouts
from pageset.store.database import Database

_MOST_SEEDS, _PAGES_READ = 100, 3
_SHORT_CRAWL = {"depth": 5, "max_pages": 400, "pages_per_shape": 40, "follow": "all", "workers": 1}


def _pages_of(sets: Sequence[Assignment]) -> list[Received]:
    ids = ((each, job.response_id) for each in sets for job in each.jobs if job.job_id == each.set_id)
    return [as_response(restore(each.responses[key], Secrets())) for each, key in ids if key]


def _loads_of(sets: Sequence[Assignment]) -> list[Load]:
    return [load for each in sets if (load := stored_load(each, Secrets()))]


def _plan_of(kind: Kind, sets: Sequence[Assignment]) -> Lesson:
    """With neither a plan nor a reason to render, the kind's calls are left to detection."""
    modes = {layout.mode for layout in kind.layouts}
    if BROWSER in modes:
        return Lesson(None, next(layout.why for layout in kind.layouts if layout.mode == BROWSER))
    if modes == {PLAN} and len({layout.plan for layout in kind.layouts}) == 1:
        return Lesson(kind.layouts[0].plan)
    if all(each.ran and each.ran.mode == LINKS for each in sets):
        return Lesson(EMPTY_PLAN)
    if modes == {DETECTION} or not (loads := _loads_of(sets)):
        return Lesson(None)
    # The crawl had too few of its pages to make a plan, rendered them all, or told them apart by more than the URL.
    lesson = PlanLearner().study_and_check(loads)
    needs_browser = any(layout.browser_adds or not layout.samples for layout in kind.layouts)
    return lesson if needs_browser else Lesson(lesson.plan)


def _fill(kind: Kind, connection: sa.Connection, crawl_id: str, *, has_items: bool) -> None:
    """Have a kind's pages get their calls as they did in the crawl."""
    names = [layout.name for layout in kind.layouts]
    sets = frontier.stored_sets(
        connection, [each for name in names for each in layouts.examples(connection, crawl_id, name)]
    )
    plan, kind.why_rendered, _ = _plan_of(kind, sets)
    has_calls = plan is not None and "interfaces" in json.loads(plan)["kind"]
    # A field goes before what the tables read by themselves, and a <title> has the site's name in it.
    fields = page_fields(_pages_of(sets[:_PAGES_READ]), ["h1"]) if sets and (has_items or has_calls) else {}
    if plan:
        kind.keys = keys_of_plan(plan, fields, *layouts.interfaces(connection, crawl_id, names))
    else:
        kind.keys = {"render" if kind.why_rendered else "detect": True} | (
            {"fields": fields} if fields else {}
        )


def _kinds_of(connection: sa.Connection, crawl_id: str, only: str | None) -> list[Kind]:
    items = layouts.of_items(connection, crawl_id)
    wanted = (each for each in layouts.of_crawl(connection, crawl_id) if only in (None, each.name))
    pages = ((each, layouts.urls(connection, crawl_id, each)) for each in wanted)
    kinds = arrange([Kind(layout.name, urls, [layout]) for layout, urls in pages if urls])
    for kind in kinds:
        _fill(kind, connection, crawl_id, has_items=any(layout.name in items for layout in kind.layouts))
    return kinds


def _flags_of(crawl: CrawlRecord, *, renders: bool) -> list[str]:
    """What a crawl under the recipe must be given too."""
    options = crawl.options
    valued = {"--exclude": options.exclude, "--language": [options.language] if options.language else []}
    valued |= {"--allow-call": options.allow_calls, "--click": options.click} if renders else {}
    needs = (need.replace("header ", "-H ") for need in crawl.state.needs)
    return [*needs, *(f"{flag} {shlex.quote(value)}" for flag, values in valued.items() for value in values)]


def _hosts_of(connection: sa.Connection, crawl: CrawlRecord, kinds: Sequence[Kind]) -> list[str]:
    """A URL that is taken whole from a reply does not write its host out."""
    interfaces = (each for kind in kinds for each in kind.keys.get("interfaces", {}).items())
    names = [name for name, interface in interfaces if interface["url"].startswith("${")]
    called = map(host_of, layouts.called_urls(connection, crawl.crawl_id, names))
    return sorted({*crawl.options.allow_hosts, *called}.difference(crawl.seed_hosts))


def recipe_of(
    database: Database, reference: str | None, *, layout: str | None = None, is_short: bool = False
) -> Learned:
    """What a crawl learned, or only of one `layout`. The recipe goes further than a crawl that `is_short`."""
    with database.reading() as connection:
        crawl = crawls.with_seed_scope(connection, crawls.find(connection, reference))
        if crawl.options.recipe_text is not None:
            return Learned(
                crawl.options.recipe_text, ["The crawl ran under this recipe, and learned no more."]
            )
        kinds = _kinds_of(connection, crawl.crawl_id, layout)
        seeds = frontier.seed_urls(connection, crawl.crawl_id, _MOST_SEEDS + 1)
        hosts = _hosts_of(connection, crawl, kinds)
    if not kinds and layout is not None:
        raise UsageError(f'crawl {crawl.crawl_id} has no page of a layout "{layout}" to learn from')
    if not kinds:
        raise UsageError(
            f"crawl {crawl.crawl_id} has no page with a layout; `pageset learn {crawl.first_seed}` learns from the site"
        )
    seeds, secrets = kinds[0].urls[:_PAGES_READ] if layout else seeds, Steps()
    reach = {"follow": crawl.options.follow, "depth": crawl.depth, "sitemap": crawl.options.sitemap}
    pages = as_pages(kinds)
    recipe: dict[str, Any] = {
        "name": urlsplit(seeds[0]).hostname,
        "seeds": [seed_of(url, secrets) for url in seeds[:_MOST_SEEDS]],
    }
    recipe |= {
        "strict": True,
        **({"follow": AUTO} if is_short or layout else reach),
        "hosts": hosts,
        "pages": pages,
    }
    rendered = [kind for kind in kinds if kind.why_rendered and kind.name in pages]
    flags = _flags_of(crawl, renders=bool(rendered))
    needs = [f"Learned with {', '.join(flags)}; give the same to a crawl."] if flags else []
    needs += (
        [f"Secrets are not written. Set in the environment: {', '.join(secrets.env)}"] if secrets.env else []
    )
    notes = [
        f"Pages of the kind {kind.name} are rendered, so a crawl needs a browser: {kind.why_rendered}."
        for kind in rendered
    ]
    if len(seeds) > _MOST_SEEDS:
        notes.append(f"Only the first {_MOST_SEEDS} seeds are written; give a crawl all with --seeds.")
    if crawl.options.plugin_paths:
        notes.append("The crawl's handlers are not in the recipe; give them to a crawl again.")
    text = as_text({key: value for key, value in recipe.items() if value}, ["The plans of a crawl.", *needs])
    return Learned(with_variables(text), [*notes, *needs])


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
        crawl_id = run.crawl.crawl_id
        with database.reading() as connection:
            if problem := frontier.seed_problem(connection, crawl_id):
                raise PagesetError(f"cannot load {urls[0]}: {problem}")
            planned = (each for each in layouts.of_crawl(connection, crawl_id) if each.mode == PLAN)
            samples = [_loads_of(frontier.stored_sets(connection, each.samples[-1:])) for each in planned]
        learned = recipe_of(database, crawl_id, is_short=True)
    learned.checks = await check_recorded(
        learned.recipe, run.access.env, [each for each in samples if each and each[0].calls]
    )
    learned.checked_on = "the pages that it learned from"
    learned.notes += [f"{each['message']}; {each['advice']}" for each in run.crawl.state.warnings]
    return learned
