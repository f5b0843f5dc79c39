"""Start, list, watch and steer crawls."""

import asyncio
import dataclasses
import json
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic.alias_generators import to_camel

from pageset.fetch.curl import parse_curl
from pageset.model.access import Copied
from pageset.model.errors import UsageError
from pageset.model.options import Options
from pageset.model.requests import Seed
from pageset.runners.counting import MISSING, listed_urls
from pageset.server import schemas, vetting
from pageset.server.advice import told
from pageset.server.service import CANCELLED, PAUSED, Given
from pageset.server.settings import API
from pageset.server.views import Id, Json, Limit, Offset, Serving, crawl_view, crawl_views
from pageset.store import crawls, frontier

router = APIRouter(prefix="/api/crawls", tags=["crawls"])

_MOST_SEEDS_TOLD = 10_000


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _copied(asked: schemas.Credentials) -> Copied | None:
    return parse_curl("curl", asked.curl) if asked.curl else None


def _given(asked: schemas.Credentials | None, max_pages: int | None = None) -> Given:
    if asked is None:
        return Given()
    for name, value in asked.headers.items():
        if not value.strip():
            raise UsageError(f"the header {name} is empty")
    return Given(asked.headers, _copied(asked), max_pages, asked.variables)


@router.post("", status_code=201, response_model=schemas.Crawl)
async def start_crawl(service: Serving, asked: schemas.NewCrawl) -> Response:
    """The crawl is stored when the reply comes, and goes on after a restart."""
    settings, urls = service.settings, [seed.url for seed in asked.seeds]
    if not (urls or asked.recipe or asked.curl):
        raise UsageError("there is no seed: give seeds, or a recipe that has some")
    await asyncio.to_thread(vetting.check_seeds, urls, settings.max_seeds)
    chosen = asked.options.model_dump()
    if asked.recipe is not None:
        text = asked.recipe if isinstance(asked.recipe, str) else json.dumps(asked.recipe, indent=1)
        await vetting.check_recipe(text, "recipe", asked.variables, urls, settings.max_seeds)
        chosen["recipe_text"] = text
    launch = dataclasses.replace(settings.for_client(chosen, asked.headers), variables=asked.variables)
    launch.curl = _copied(asked)
    seeds = [Seed(seed.url, seed.context or {}) for seed in asked.seeds]
    crawl_id = await service.start(API, launch, seeds, asked.name)
    return Json(await crawl_view(service, crawl_id), 201, {"Location": f"{router.prefix}/{crawl_id}"})


@router.get("", response_model=schemas.Crawls)
async def list_crawls(
    service: Serving,
    source: Annotated[list[Literal["api", "task", "redis", "command"]] | None, Query()] = None,
    name: Annotated[schemas.Name | None, Query()] = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """Newest first."""
    return Json(await crawl_views(service, source or (), name, limit, offset))


@router.get("/{crawl}", response_model=schemas.Crawl)
async def read_crawl(service: Serving, crawl: Id) -> Response:
    return Json(await crawl_view(service, crawl))


@router.delete("/{crawl}", status_code=204)
async def delete_crawl(service: Serving, crawl: Id) -> None:
    """With all that it stored, except saved files. If this server is running it, it stops first."""
    await service.delete(crawl)


@router.get("/{crawl}/request", response_model=schemas.CrawlRequest)
async def read_request(service: Serving, crawl: Id) -> Response:
    """What would start it again, with `since`. Credentials are not among it, nor over 10,000 seeds."""
    record = await service.read(crawls.find_by_id, crawl)
    if (seeds := record.state.typed_seeds) is None:
        seeds = await service.read(frontier.seed_urls, crawl, _MOST_SEEDS_TOLD + 1)
    had, usual = record.options, Options()
    names = (name for name in schemas.CrawlOptions.model_fields if getattr(had, name) != getattr(usual, name))
    options = {to_camel(name): getattr(had, name) for name in names} | {"since": crawl}
    if had.examples:
        options["examples"] = [each[:3] for each in had.examples]
    if had.files:
        options["files"] = True
    return Json(
        {"seeds": seeds if len(seeds) <= _MOST_SEEDS_TOLD else [], "name": record.name, "options": options}
        | {"recipe": had.recipe_text, "variables": had.variables}
    )


@router.get("/{crawl}/coverage", response_model=schemas.ListedUrls)
async def list_uncovered(
    service: Serving,
    crawl: Id,
    reason: Annotated[
        schemas.Name, Query(alias="list", description="missing, or a reason of notOpened.")
    ] = MISSING,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """The URLs of `pageset coverage --list`."""
    found = await service.read(listed_urls, await service.read(crawls.find_by_id, crawl), reason)
    items = [{"url": url, "remark": told(remark)["fact"]} for url, remark in found[offset : offset + limit]]
    return Json({"items": items, "total": len(found)})


@router.get(
    "/{crawl}/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
async def watch_crawl(request: Request, service: Serving, crawl: Id) -> Response:
    """Server-sent events: the crawl whenever it changes. The stream ends when the crawl stops."""
    await service.read(crawls.find_by_id, crawl)
    return EventStream(request.app.state.watches.events(crawl), headers={"X-Accel-Buffering": "no"})


@router.post("/{crawl}/pause", response_model=schemas.Crawl)
async def pause_crawl(service: Serving, crawl: Id) -> Response:
    """It stays paused over a restart."""
    await service.halt(crawl, PAUSED)
    return Json(await crawl_view(service, crawl))


@router.post("/{crawl}/cancel", response_model=schemas.Crawl)
async def cancel_crawl(service: Serving, crawl: Id) -> Response:
    """Its finished sets stay."""
    await service.halt(crawl, CANCELLED)
    return Json(await crawl_view(service, crawl))


@router.post("/{crawl}/resume", response_model=schemas.Crawl)
async def resume_crawl(service: Serving, crawl: Id, given: schemas.Further | None = None) -> Response:
    """Run the unfinished sets. A crawl that had headers must be given them again."""
    await service.again(crawl, "resume", _given(given, given.max_pages if given else None))
    return Json(await crawl_view(service, crawl))


@router.post("/{crawl}/retry", response_model=schemas.Crawl)
async def retry_crawl(service: Serving, crawl: Id, given: schemas.Credentials | None = None) -> Response:
    """Run the partial, failed and skipped sets of a finished crawl. Only what failed is fetched."""
    await service.again(crawl, "retry", _given(given))
    return Json(await crawl_view(service, crawl))
