"""Start, list, watch and steer crawls."""

import asyncio
import dataclasses
import json
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from pageset.model.crawl import RUNNING
from pageset.model.errors import PagesetError, UsageError
from pageset.model.jsontext import dumps
from pageset.model.requests import Seed
from pageset.server import shapes, vetting
from pageset.server.service import CANCELLED, PAUSED, WAITING
from pageset.server.settings import API
from pageset.server.views import Id, Json, Limit, Offset, Serving, crawl_view, crawl_views

router = APIRouter(prefix="/api/crawls", tags=["crawls"])

_WATCH_SECONDS = 0.5


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.post("", status_code=201, response_model=shapes.Crawl)
async def start_crawl(service: Serving, asked: shapes.NewCrawl) -> Response:
    """The crawl is stored when the reply comes, and goes on after a restart."""
    settings, urls = service.settings, [seed.url for seed in asked.seeds]
    if not urls and asked.recipe is None:
        raise UsageError("there is no seed: give seeds, or a recipe that has some")
    await asyncio.to_thread(vetting.check_seeds, urls, settings.max_seeds)
    chosen = asked.options.model_dump()
    if asked.recipe is not None:
        text = asked.recipe if isinstance(asked.recipe, str) else json.dumps(asked.recipe, indent=1)
        await vetting.check_recipe(text, "recipe", asked.variables, urls, settings.max_seeds)
        chosen["recipe_text"] = text
    launch = dataclasses.replace(settings.for_client(chosen, asked.headers), variables=asked.variables)
    seeds = [Seed(seed.url, seed.context or {}) for seed in asked.seeds]
    crawl_id = await service.start(API, launch, seeds, asked.name)
    return Json(await crawl_view(service, crawl_id), 201, {"Location": f"{router.prefix}/{crawl_id}"})


@router.get("", response_model=shapes.Crawls)
async def list_crawls(
    service: Serving,
    source: Annotated[list[Literal["api", "task", "redis", "command"]] | None, Query()] = None,
    name: Annotated[shapes.Name | None, Query()] = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """Newest first."""
    return Json(await crawl_views(service, source or (), name, limit, offset))


@router.get("/{crawl}", response_model=shapes.Crawl)
async def read_crawl(service: Serving, crawl: Id) -> Response:
    return Json(await crawl_view(service, crawl))


@router.get(
    "/{crawl}/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
async def watch_crawl(service: Serving, crawl: Id) -> Response:
    """Server-sent events: the crawl whenever it changes. The stream ends when the crawl stops."""
    first = await crawl_view(service, crawl)

    async def events() -> AsyncIterator[str]:
        view, sent = first, None
        while not service.closing:
            # A comment keeps a proxy from closing a quiet stream.
            yield ":\n\n" if view == sent else f"data: {dumps(view)}\n\n"
            if view["status"] not in (RUNNING, WAITING):
                return
            await asyncio.sleep(_WATCH_SECONDS)
            try:
                sent, view = view, await crawl_view(service, crawl)
            except PagesetError as error:
                yield f"event: error\ndata: {dumps({'error': str(error)})}\n\n"
                return

    return EventStream(events())


@router.post("/{crawl}/pause", response_model=shapes.Crawl)
async def pause_crawl(service: Serving, crawl: Id) -> Response:
    """It stays paused over a restart."""
    await service.halt(crawl, PAUSED)
    return Json(await crawl_view(service, crawl))


@router.post("/{crawl}/cancel", response_model=shapes.Crawl)
async def cancel_crawl(service: Serving, crawl: Id) -> Response:
    """Its finished sets stay."""
    await service.halt(crawl, CANCELLED)
    return Json(await crawl_view(service, crawl))


@router.post("/{crawl}/resume", response_model=shapes.Crawl)
async def resume_crawl(service: Serving, crawl: Id, given: shapes.Credentials | None = None) -> Response:
    """Run the unfinished sets. A crawl that had headers must be given them again."""
    await service.again(crawl, "resume", given.headers if given else {})
    return Json(await crawl_view(service, crawl))


@router.post("/{crawl}/retry", response_model=shapes.Crawl)
async def retry_crawl(service: Serving, crawl: Id, given: shapes.Credentials | None = None) -> Response:
    """Run the partial, failed and skipped sets of a finished crawl. Only what failed is fetched."""
    await service.again(crawl, "retry", given.headers if given else {})
    return Json(await crawl_view(service, crawl))
