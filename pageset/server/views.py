"""What the routes share: the service, JSON replies, and a crawl as clients see it."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Path, Query, Request, Response

from pageset.export.overview import crawl_overview
from pageset.model.crawl import FINISHED, INTERRUPTED, RUNNING, CrawlRecord
from pageset.model.jsontext import dumps
from pageset.model.page_set import GONE, PRESENT, QUEUED
from pageset.model.urls import host_of
from pageset.model.warnings import remedies_of
from pageset.runners.seeding import seeds_to_come
from pageset.server.advice import told
from pageset.server.schemas import ID_PATTERN
from pageset.server.service import WAITING, Service
from pageset.store import crawls, server_tables, trees


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
Id = Annotated[str, Path(pattern=ID_PATTERN)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
TYPES = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Json(Response):
    """Written as exports are, so that long integers stay exact and any text from a site can go out."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return dumps(content).encode()


def attachment(crawl: CrawlRecord, parts: Iterable[str | None], extension: str) -> dict[str, str]:
    """A download whose name tells it from the others."""
    title = crawl.name or host_of(crawl.first_seed)
    words = (re.sub(r"[^\w.]+", "-", part)[:40].strip("-.") for part in (title, *parts) if part)
    name = "-".join([*filter(None, words), crawl.crawl_id])
    plain = re.sub(r"[^\w.-]", "_", name := f"{name}.{extension}", flags=re.ASCII)
    whole = f"; filename*=UTF-8''{quote(name)}" * (plain != name)
    return {"Content-Disposition": f'attachment; filename="{plain}"{whole}'}


def _outcome(connection: Any, crawl: CrawlRecord, sets: dict[str, int]) -> dict[str, Any]:
    """What a status of `finished` does not tell."""
    limit, to_come, is_over = crawl.options.max_pages, seeds_to_come(crawl.state), crawl.status == FINISHED
    got_nothing = is_over and not any(sets[status] for status in PRESENT)
    before = crawls.baseline(connection, crawl)
    # Unnamed crawls from other seeds have nothing to do with each other.
    is_related = before and (crawl.name or crawl.options.since or before.first_seed == crawl.first_seed)
    return {
        "seedsToCome": to_come,
        "table": crawl.options.table,
        "examples": list(dict.fromkeys(each[1] for each in crawl.options.examples)),
        "limitReached": limit if is_over and (sets[QUEUED] or to_come) else None,
        "failure": trees.first_error(connection, crawl.crawl_id) if got_nothing else None,
        "before": before.crawl_id if before and is_related else None,
        "beforeAt": before.created_at if before and is_related else None,
        "seedsGone": trees.matching(connection, crawl.crawl_id, statuses=[GONE], max_depth=1, limit=0)[1]
        if sets[GONE]
        else 0,
    }


def _warning_told(warning: dict[str, Any]) -> dict[str, Any]:
    found = told(warning["message"])
    return found | {"remedies": found["remedies"] or remedies_of(warning["code"], warning["subject"])}


async def _views(service: Service, choose: Any) -> dict[str, Any]:
    def read(connection: Any) -> dict[str, Any]:
        ids, total = choose(connection)
        items = []
        for crawl_id in ids:
            crawl, entry = crawls.find_by_id(connection, crawl_id), server_tables.find(connection, crawl_id)
            view = crawl_overview(service.database, connection, crawl)
            view |= {"source": entry.source if entry else server_tables.COMMAND, "needs": crawl.state.needs}
            view["warnings"] = [each | _warning_told(each) for each in view["warnings"]]
            view |= _outcome(connection, crawl, view["sets"])
            # What the server noted is void once the command line has run the crawl.
            entry = entry if entry and crawl.run <= entry.run else None
            view["problem"] = entry and entry.problem
            if entry and entry.due and not entry.problem and view["status"] == INTERRUPTED:
                view["status"] = WAITING
            items.append(view)
        return {"items": items, "total": total}

    # A run may begin or end while the store is read.
    before = dict(service.live)
    found = await service.read(read)
    for view in found["items"]:
        if live := service.live.get(view["crawlId"]) or before.get(view["crawlId"]):
            view["status"] = WAITING if live.waiting else RUNNING
            view |= {"problem": "; ".join(live.run.progress.notices[live.told :][-3:]) or None}
            view |= {"limitReached": None, "failure": None}
        view["trouble"] = (
            told(view["problem"] or view["failure"]) if view["problem"] or view["failure"] else None
        )
    return found


async def crawl_view(service: Service, crawl_id: str) -> dict[str, Any]:
    view: dict[str, Any] = (await _views(service, lambda _: ([crawl_id], 1)))["items"][0]
    return view


async def crawl_views(
    service: Service, sources: Sequence[str], name: str | None, limit: int, offset: int = 0
) -> dict[str, Any]:
    return await _views(
        service, lambda connection: server_tables.newest_ids(connection, sources, name, limit, offset)
    )
