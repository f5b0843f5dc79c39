"""YiSpider's routes. A task is a crawl with its name; the latest of a name is the one that is meant."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any, ParamSpec

from fastapi import APIRouter, Request, Response

from pageset.model.crawl import FINISHED, RUNNING
from pageset.model.errors import NotFound, PagesetError, UsageError
from pageset.model.jsontext import storable
from pageset.server import schemas, vetting
from pageset.server.nodes import list_nodes
from pageset.server.service import CANCELLED, PAUSED, WAITING, Conflict, Given, Service
from pageset.server.settings import TASK
from pageset.server.views import Json, Serving, crawl_views
from pageset.store import crawls

P = ParamSpec("P")

router = APIRouter(tags=["YiSpider"])

_TASKS_LISTED = 1000
_ANY_BODY = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}
}


def _in_envelope(route: Callable[P, Awaitable[Any]]) -> Callable[P, Awaitable[Response]]:
    """YiSpider's clients expect HTTP 200, with the verdict in the body."""

    @functools.wraps(route)
    async def answer(*arguments: P.args, **named: P.kwargs) -> Response:
        try:
            data = await route(*arguments, **named)
        except PagesetError as error:
            return Json({"code": "400", "msg": str(error)})
        return Json({"code": "200", "msg": "success"} | ({} if data is None else {"data": data}))

    return answer


async def _latest(service: Service, name: str) -> dict[str, Any] | None:
    return next(iter((await crawl_views(service, [TASK], storable(name), 1))["items"]), None)


async def _task(service: Service, name: str) -> dict[str, Any]:
    if not name:
        raise UsageError("name the task with ?name=")
    if task := await _latest(service, name):
        return task
    raise NotFound(f"there is no task {name!r}; GET /tasks lists them")


async def _start(service: Service, text: str | None) -> None:
    launch = service.settings.for_client({"recipe_text": text, "recipe_origin": "task"}, {})
    await service.start(TASK, launch, [], None)


@router.post("/task/addAndRun", response_model=schemas.TaskReply, openapi_extra=_ANY_BODY)
@_in_envelope
async def add_and_run_task(service: Serving, request: Request) -> None:
    """The body is the task, whatever its content type."""
    try:
        text = (await request.body()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("the task is not UTF-8 text") from None
    name = await vetting.check_recipe(text, "task", {}, [], service.settings.max_seeds)
    latest = await _latest(service, name or "")
    if latest and latest["status"] in (RUNNING, WAITING):
        raise Conflict(f"the task {name!r} is running; stop or end it first")
    await _start(service, text)


@router.get("/task/run", response_model=schemas.TaskReply)
@_in_envelope
async def run_task(service: Serving, name: str = "") -> None:
    """Go on with a stopped task, or run one that has ended afresh."""
    task = await _task(service, name)
    if task["status"] in (FINISHED, CANCELLED):
        await _start(service, (await service.read(crawls.find_by_id, task["crawlId"])).options.recipe_text)
    elif task["status"] not in (RUNNING, WAITING):
        await service.again(task["crawlId"], "resume", Given())


async def _halt(service: Service, name: str, status: str) -> None:
    task = await _task(service, name)
    if task["status"] not in (FINISHED, CANCELLED):
        await service.halt(task["crawlId"], status)


@router.get("/task/stop", response_model=schemas.TaskReply)
@_in_envelope
async def stop_task(service: Serving, name: str = "") -> None:
    """Pause it."""
    await _halt(service, name, PAUSED)


@router.get("/task/end", response_model=schemas.TaskReply)
@_in_envelope
async def end_task(service: Serving, name: str = "") -> None:
    """Cancel it."""
    await _halt(service, name, CANCELLED)


@router.get("/tasks", response_model=schemas.TaskReply)
@_in_envelope
async def list_tasks(service: Serving) -> list[dict[str, Any]]:
    """`data` holds the latest crawl of each task."""
    latest: dict[str, dict[str, Any]] = {}
    for view in (await crawl_views(service, [TASK], None, _TASKS_LISTED))["items"]:
        latest.setdefault(view["name"], view)
    return list(latest.values())


@router.get("/nodes", response_model=schemas.TaskReply)
@_in_envelope
async def read_nodes(service: Serving) -> list[dict[str, Any]]:
    """`data` holds `name`, `alive`, `lastSeen` and `doing` for each node."""
    return await list_nodes(service)
