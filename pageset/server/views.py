"""What the routes share: the service, JSON replies, and a crawl as clients see it."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response

from pageset.export.overview import crawl_overview
from pageset.model.crawl import INTERRUPTED, RUNNING
from pageset.model.jsontext import dumps
from pageset.server.service import WAITING, Service
from pageset.server.shapes import ID_PATTERN
from pageset.store import crawls, served


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
Id = Annotated[str, Path(pattern=ID_PATTERN)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


class Json(Response):
    """Written as exports are, so that long integers stay exact and any text from a site can go out."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return dumps(content).encode()


async def _views(service: Service, choose: Any) -> dict[str, Any]:
    def read(connection: Any) -> dict[str, Any]:
        ids, total = choose(connection)
        items = []
        for crawl_id in ids:
            crawl, entry = crawls.find_by_id(connection, crawl_id), served.find(connection, crawl_id)
            view = crawl_overview(service.database, connection, crawl)
            view |= {"source": entry.source if entry else served.COMMAND, "needs": crawl.state.needs}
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
            view["problem"] = "; ".join(live.run.progress.notices[-3:]) or None
    return found


async def crawl_view(service: Service, crawl_id: str) -> dict[str, Any]:
    view: dict[str, Any] = (await _views(service, lambda _: ([crawl_id], 1)))["items"][0]
    return view


async def crawl_views(
    service: Service, sources: Sequence[str], name: str | None, limit: int, offset: int = 0
) -> dict[str, Any]:
    return await _views(
        service, lambda connection: served.newest_ids(connection, sources, name, limit, offset)
    )
