"""How the server is doing: health, metrics and the chart's samples."""

import asyncio
from collections.abc import Mapping

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from pageset.export.files import missing_formats
from pageset.model.errors import StoreError
from pageset.model.page_set import FAILED, FINISHED, IGNORED, SKIPPED, SUCCEEDED
from pageset.server import schemas
from pageset.server.views import Json, Serving
from pageset.store import server_tables

router = APIRouter(tags=["server"])

# Each is `pageset_NAME_total`, with its help and the values of its label `status`.
_COUNTERS = {
    "sets": ("Page sets finished.", (*FINISHED, SKIPPED)),
    "jobs": ("Jobs finished.", (SUCCEEDED, FAILED, SKIPPED, IGNORED)),
    "requests": ("HTTP requests sent, retries included.", ("",)),
    "redis_messages": ("Messages taken from Redis.", ("accepted", "rejected")),
    "redis_published": ("Page sets added to the Redis stream.", ("",)),
}


def _metric(name: str, kind: str, meaning: str, values: Mapping[str, int]) -> str:
    lines = [f"# HELP pageset_{name} {meaning}", f"# TYPE pageset_{name} {kind}"]
    for status, value in values.items():
        label = f'{{status="{status}"}}' if status else ""
        lines.append(f"pageset_{name}{label} {value}")
    return "\n".join(lines) + "\n"


@router.get("/health", response_model=schemas.Health, openapi_extra={"security": []})
async def health(service: Serving) -> Response:
    """503 when the store does not answer; `degraded` when Redis does not. It needs no token."""
    try:
        await service.read(server_tables.outbox_head, 1)
    except StoreError:
        return Json({"status": "down", "error": "the store does not answer"}, 503)
    return Json({"status": "degraded" if service.troubles else "ok"})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Serving) -> Response:
    """In Prometheus's text format."""
    totals, live = service.activity.totals(), list(service.live.values())
    parts = [
        _metric(f"{name}_total", "counter", meaning, {status: totals[name, status] for status in statuses})
        for name, (meaning, statuses) in _COUNTERS.items()
    ]
    waiting = sum(each.waiting for each in live)
    gauges = {
        "crawls": ("Crawls that this server holds.", {"running": len(live) - waiting, "waiting": waiting}),
        "sets_queued": ("Unfinished sets of running crawls.", {"": sum(e.run.progress.queued for e in live)}),
        "sets_unpublished": (
            "Sets that wait for Redis.",
            {"": await service.read(server_tables.outbox_size)},
        ),
    }
    parts += [_metric(name, "gauge", *gauge) for name, gauge in gauges.items()]
    return PlainTextResponse("".join(parts), media_type="text/plain; version=0.0.4")


@router.get("/api/activity", response_model=schemas.Activity)
async def read_activity(service: Serving) -> Response:
    """Throughput and errors for each second of the last five minutes, and what is out of order."""
    missing = await asyncio.to_thread(missing_formats)
    return Json(
        {"samples": list(service.activity.samples), "troubles": service.troubles, "missingFormats": missing}
    )
