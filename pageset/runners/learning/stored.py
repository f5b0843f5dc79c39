"""A stored crawl's layouts as kinds of page, each with a few of its sets played again offline."""

from collections.abc import Iterator

from pageset.cascade.cascade import Cascade
from pageset.cascade.recording import Recording, as_response, as_seen
from pageset.learn.drafting import seen_of
from pageset.learn.kinds import Kind
from pageset.model.crawl import CrawlRecord
from pageset.model.layout import BROWSER, DETECTION, EMPTY_PLAN, PLAN
from pageset.model.page_set import SUCCEEDED
from pageset.model.records import Assignment
from pageset.model.traffic import Load, Seen, hrefs_in
from pageset.runners.launch import Launch
from pageset.runners.unstored.dry_run import DryRun, DrySet, dry_run
from pageset.store import frontier, layouts
from pageset.store.database import Database


def _calls(cascade: Cascade, recording: Recording) -> Iterator[Seen]:
    """The page's own calls in their order, and then those that only detection or the pager made."""
    played = {call.job_id: call for call in recording.calls}
    places = {job_id: place for place, job_id in enumerate(played)}
    for job in sorted(cascade.settled[1:], key=lambda job: places.get(job.job_id, len(places))):
        asked, exchange = played.get(job.job_id), job.outcome.exchange
        is_needed = job.status == SUCCEEDED or (asked and (asked.nature == "token" or not job.is_furniture))
        if exchange and job.response and is_needed:
            seen = as_seen(asked, exchange) if asked else seen_of(job.response)
            seen.interface = job.interface
            yield seen


def _load(run: DrySet) -> Load | None:
    cascade = run.cascade
    if not (cascade and cascade.page.status == SUCCEEDED and (page := cascade.page.outcome.exchange)):
        return None
    recording = run.recording or Recording()
    shown = hrefs_in("".join(recording.anchors))
    document = Seen("page", "GET", page.url, {}, "", as_response(page))
    load = Load(
        page.url, document, list(_calls(cascade, recording)), links=[*run.links, *shown], is_vetted=True
    )
    load.own_links = recording.own_links
    load.is_cut = any(job.error and job.error.code.endswith("_cap") for job in cascade.settled)
    return load


async def _loads(dry: DryRun, sets: list[Assignment]) -> list[Load]:
    return [load for each in sets if (load := _load(await dry.run_stored(each)))]


async def stored_kinds(database: Database, crawl: CrawlRecord) -> list[Kind]:
    compiled, access = Launch().prepare(crawl.options.changed(plugin_paths=[]), offline=True, only=())
    kinds = []
    with database.reading() as connection:
        items = layouts.of_items(connection, crawl.crawl_id)
        async with dry_run(
            crawl,
            compiled,
            access,
            offline=True,
            load_stored=lambda key: frontier.load_resource(connection, key),
        ) as dry:
            for layout in layouts.of_crawl(connection, crawl.crawl_id):
                chosen, spare = layouts.examples(connection, crawl.crawl_id, layout)
                is_idle = layout.mode == PLAN and layout.plan == EMPTY_PLAN
                needs_browser = layout.mode == BROWSER
                examples = frontier.stored_sets(
                    connection, chosen[:2] if is_idle or needs_browser else chosen
                )
                if loads := await _loads(dry, examples):
                    urls = [*(load.url for load in loads), *layouts.urls(connection, crawl.crawl_id, layout)]
                    kind = Kind(layout.name, loads, urls, is_proven=layout.is_trusted)
                    kind.is_item, kind.is_idle = layout.name in items, is_idle
                    kind.was_rendered = any(each.render for each in examples)
                    kind.was_detected = layout.mode == DETECTION or not kind.was_rendered
                    if needs_browser:
                        kind.render = layout.why
                    elif not is_idle:
                        kind.spare = await _loads(dry, frontier.stored_sets(connection, spare))
                    kinds.append(kind)
    return kinds
