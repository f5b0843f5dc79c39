"""Turns what the user asked for into a run, of a new crawl or a stored one."""

import dataclasses
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from itertools import chain
from typing import TYPE_CHECKING

from pageset.model.access import Access, Copied
from pageset.model.errors import NotFound, UsageError
from pageset.model.examples import examples_of, merged
from pageset.model.options import ALWAYS, AUTO, Options
from pageset.model.rendering import HOW_TO_GET_ONE
from pageset.runners.launch import Launch
from pageset.runners.messages import Remote
from pageset.runners.supervisor.pool import Pool

if TYPE_CHECKING:
    from pageset.model.crawl import CrawlRecord
    from pageset.model.requests import Seed
    from pageset.runners.supervisor.local_run import CrawlRun
    from pageset.runners.supervisor.transactions import Mode
    from pageset.seeds.sitemaps import SitemapFile
    from pageset.store.database import Database

_SEEDS_REMEMBERED = 100
# Below this many requests in flight, one worker keeps up.
_CONCURRENCY_PER_WORKER = 16


def _seed_of(copied: Copied | None) -> list["Seed"]:
    from pageset.model.requests import Seed

    if copied and copied.method != "GET":
        raise UsageError(
            f"the request of --curl is a {copied.method}, so give a page as the seed; "
            "`pageset probe --curl` drafts a recipe for it"
        )
    return [Seed(copied.url.replace("{", "%7B").replace("}", "%7D"))] if copied else []


def _earlier(database: "Database", reference: str) -> "CrawlRecord | None":
    from pageset.store import crawls

    with database.reading() as connection:
        try:
            latest = crawls.find(connection, reference)
            is_by_name = latest.name == reference and not crawls.is_good(connection, latest)
            return (is_by_name and crawls.previous(connection, latest)) or latest
        except NotFound:
            if crawls.is_id(reference) and len(reference) == 12:
                raise
    return None


def _require_browser(launch: Launch, options: Options, access: Access) -> None:
    if options.render == ALWAYS and not launch.may_render:
        raise UsageError("this server renders no pages, since it was not started with --render")
    if options.render == ALWAYS and not (access.browsers or launch.fleet):
        raise UsageError(f"--render always needs a browser: {HOW_TO_GET_ONE}")


def _run_class(launch: Launch) -> "type[CrawlRun]":
    """A crawl runs here, or is submitted to the fleet and watched from here."""
    from pageset.runners.supervisor.local_run import CrawlRun

    if not launch.fleet:
        return CrawlRun
    from pageset.runners.fleet.submission import Submission

    return Submission


def new_run(
    pool: Pool,
    open_database: Callable[[], "Database"],
    launch: Launch,
    seeds: Iterable["Seed"],
    *,
    listed: "Iterator[Seed | SitemapFile] | None" = None,
    name: str | None = None,
    complain: Callable[[str], None] = lambda _: None,
) -> "CrawlRun":
    """Store a new crawl and give its run. The database is opened only once all else is known to be good."""
    from pageset.browser.programs import unconfined
    from pageset.model.crawl import CrawlState
    from pageset.runners.seeding import Seeding
    from pageset.runners.sitemap_seeding import Sitemaps

    options = launch.first_options()
    compiled, access = launch.prepare(options)
    _require_browser(launch, options, access)
    plan = compiled.plan
    depth = options.depth or (1 if options.recipe_text is None else plan.depth)
    compiled.options = dataclasses.replace(
        options,
        depth=depth,
        follow=plan.follow if plan.follow and options.follow == AUTO else options.follow,
        may_deepen=options.table is not None and options.depth is None and options.recipe_text is None,
        max_pages=options.max_pages or plan.max_pages,
        sitemap=options.sitemap or plan.sitemap,
    )
    seeding, sitemaps = Seeding(compiled, access), Sitemaps(compiled, access, launch.max_seeds)
    seeds = list(seeds)
    given = seeds or ((plan.seeds or _seed_of(access.copied)) if listed is None else ())
    seeding.take_tokens(() if launch.stores_tokens else given)
    typed = seeding.checked(given, sitemaps.concern)
    every = chain(
        sitemaps.expanded(typed) if any(map(sitemaps.concern, typed)) else typed,
        seeding.screened(listed or (), sitemaps, complain),
    )
    if (first := next(every, None)) is None:
        raise sitemaps.why_no_seed() or UsageError(
            "there is no seed: give a URL, --seeds FILE or a recipe with seeds"
        )
    database, state, notices = open_database(), CrawlState(unread_sitemaps=sitemaps.unread), []
    if listed is None and len(typed) <= _SEEDS_REMEMBERED:
        state.typed_seeds = [seeding.masked(seed.url) for seed in typed]
    if given is plan.seeds:
        state.typed_seeds = []
    since = launch.since or plan.since
    if since and (earlier := _earlier(database, since)):
        examples = merged(earlier.options.examples, examples_of(launch.settings.get("examples") or ()))
        currency = compiled.options.currency or earlier.options.currency
        compiled.options = compiled.options.changed(
            since=earlier.crawl_id, examples=examples, currency=currency
        )
        # Or which of two interfaces gets a name would be left to chance, and look like a change.
        taken = compiled.handler_names
        state.interface_names = {k: v for k, v in earlier.state.interface_names.items() if v not in taken}
    elif since:
        notices.append(f"No earlier crawl is named {since!r}, so this one is made in full")
    if not options.files and any(kind.files for kind in plan.kinds):
        notices.append("The recipe names files, which are saved only with --files DIR")
    # Tonight's crawl must have the name that tomorrow's --since looks for.
    name = name or plan.name or (since if since and not (earlier and earlier.name != since) else None)
    crawl = seeding.create_crawl(database, chain([first], every), name, state)
    run = _run_class(launch)(pool, database, crawl, compiled, access)
    for notice in filter(None, [sitemaps.account(), unconfined(access.browsers), *notices]):
        run.progress.notice(notice)
    return run


def next_run(
    pool: Pool, database: "Database", launch: Launch, reference: str | None, mode: "Mode"
) -> "CrawlRun":
    """A further run of a stored crawl."""
    from pageset.store import crawls

    if launch.since or any(launch.settings.get(name) for name in ("sitemap", "table", "language")):
        raise UsageError("since, sitemap, table and language belong to the start of a crawl")
    with database.reading() as connection:
        crawl = crawls.with_seed_scope(connection, crawls.find(connection, reference))
    depth, crawl.options = launch.settings.get("depth"), launch.options(had := crawl.options)
    if depth and (crawl.state.is_unlimited or had.depth is None or depth < had.depth):
        limit = "unlimited" if crawl.state.is_unlimited else had.depth or "unlimited"
        raise UsageError(f"--depth can only grow, and this crawl's is {limit}")
    if depth:
        crawl.options = dataclasses.replace(crawl.options, may_deepen=False)
    compiled, access = launch.prepare(crawl.options, offline=mode == "reparse")
    names = compiled.handler_names
    if mode != "reparse":
        _require_browser(launch, crawl.options, access)
        if lacking := access.lacks(crawl.state.needs, crawl.seed_hosts):
            raise UsageError(
                f"crawl {crawl.crawl_id} had {' and '.join(lacking)}, which pageset never stores; give the same again"
            )
        crawl.state.needs = access.names(crawl.seed_hosts)
    replaced = mode == "reparse" and (launch.handlers or launch.recipe)
    if (lacking := sorted(set(crawl.state.handler_names) - set(names))) and not replaced:
        raise UsageError(
            f"crawl {crawl.crawl_id} had the handlers {', '.join(lacking)}; pass or install them again"
        )
    crawl.state.handler_names = names
    return _run_class(launch)(pool, database, crawl, compiled, access, mode)


@asynccontextmanager
async def local_pool(launch: Launch) -> AsyncIterator[Pool]:
    """Worker processes, unless some handlers or the transport are objects, which only this process has."""
    given = Options().changed(**launch.settings)
    in_process = None
    if launch.handler_objects or not isinstance(launch.transport, str | None):
        from pageset.runners.worker.worker import Worker

        def in_process(supervisor: Remote) -> Worker:
            return Worker(supervisor, lambda crawl, _: pool.runs[0].compiled)

    expected = 0 if launch.fleet else max(1, given.concurrency // _CONCURRENCY_PER_WORKER)
    workers = None if launch.fleet else given.workers
    # What they will most likely need, so that they import it while this process opens the store.
    preload = ["pageset.recipes.compiler" if launch.recipe else "pageset.discover.detector"]
    preload += ["pageset.learn.plans"] * bool(not launch.recipe and (given.table or (given.depth or 1) > 1))
    async with Pool(workers, expected=expected, in_process=in_process, preload=preload) as pool:
        yield pool
