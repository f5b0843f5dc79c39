"""The routes, the page and the guard as one application."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from pageset.model.errors import NotFound, PagesetError, StoreError
from pageset.server import (
    crawl_routes,
    export_routes,
    schemas,
    set_routes,
    status_routes,
    table_routes,
    yispider_routes,
)
from pageset.server.advice import refusal
from pageset.server.guard import Guard
from pageset.server.service import Conflict, Service
from pageset.server.views import Json
from pageset.server.watching import Watches
from pageset.store.locks import Busy

_STATIC = Path(__file__).with_name("static")
# The first that fits. Any other error is the request's.
_STATUSES = {NotFound: 404, Conflict: 409, Busy: 409, StoreError: 503}
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Error, "description": "The request is refused; `error` says why."},
    503: {"model": schemas.Error, "description": "The store does not answer."},
}


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return Json(refusal(schemas.describe(error.errors())), 400)
    if isinstance(error, HTTPException):
        return Json({"error": error.detail}, error.status_code, error.headers)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    return Json(refusal(str(error)), status)


def make_app(service: Service) -> ASGIApp:
    app = FastAPI(
        title="pageset",
        version=version("pageset"),
        # FastAPI's own viewers load their code from a CDN.
        docs_url=None,
        redoc_url=None,
        responses=_ERRORS,
        exception_handlers=dict.fromkeys((PagesetError, RequestValidationError, HTTPException), _explain),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.watches = service, Watches(service)
    for routes in (crawl_routes, set_routes, table_routes, export_routes, status_routes, yispider_routes):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    if service.settings.token:
        spec = app.openapi()
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"token": []}]
    return Guard(app, service.settings)
