"""Read what a crawl stored: its tree, sets, jobs, bodies and interfaces."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from pageset.export.overview import node_entry
from pageset.export.selection import statuses_of
from pageset.model.compression import decompress
from pageset.model.errors import NotFound
from pageset.model.job import PAGE
from pageset.model.page_set import SET_STATUSES, SKIPPED, SUCCEEDED, PageSet
from pageset.model.urls import resolve
from pageset.server import schemas
from pageset.server.advice import told
from pageset.server.views import Id, Json, Limit, Offset, Serving
from pageset.store import crawls, sets, tallies, trees

router = APIRouter(prefix="/api", tags=["page sets"])

# The first word that a body's type holds.
_EXTENSIONS = {
    "json": ".json",
    "html": ".html",
    "xml": ".xml",
    "script": ".js.txt",
    "csv": ".csv",
    "text/": ".txt",
}


def _listing(connection: Any, nodes: Sequence[trees.Node], total: int, exact: str | None = None) -> Response:
    counts = trees.child_counts(connection, [node.set_id for node in nodes])
    items: list[dict[str, Any]] = [
        node_entry(node) | {"children": counts.get(node.set_id, 0)} for node in nodes
    ]
    for item in items:
        item["errors"] = [error | told(error["message"]) for error in item["errors"]]
    return Json({"items": items, "total": total, "exact": exact})


def _extension(content_type: str) -> str:
    known = (extension for word, extension in _EXTENSIONS.items() if word in content_type.lower())
    return next(known, ".bin")


def _page_set(connection: Any, set_id: str, with_jobs: bool) -> PageSet:
    for found in sets.by_id(connection, [set_id], with_jobs=with_jobs):
        return found
    raise NotFound(f"there is no page set {set_id}")


@router.get("/crawls/{crawl}/tree", response_model=schemas.SetNodes)
async def read_tree(
    service: Serving,
    crawl: Id,
    parent: Annotated[str | None, Query(pattern=schemas.ID_PATTERN)] = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """The sets directly below `parent`, or without it the seeds."""

    def read(connection: Any) -> Response:
        crawls.find_by_id(connection, crawl)
        if parent is None:
            total = trees.seed_count(connection, crawl)
        elif any(node.crawl_id == crawl for node in trees.nodes(connection, [parent])):
            total = trees.child_counts(connection, [parent]).get(parent, 0)
        else:
            raise NotFound(f"crawl {crawl} has no page set {parent}")
        return _listing(connection, trees.children(connection, crawl, parent, limit, offset), total)

    return await service.read(read)


@router.get("/crawls/{crawl}/sets", response_model=schemas.SetNodes)
async def list_sets(
    service: Serving,
    crawl: Id,
    status: Annotated[list[str] | None, Query(description="Such as partial,failed.")] = None,
    url: Annotated[schemas.Text, Query(description="A part of the URL, in any letter case.")] = "",
    layout: Annotated[schemas.Name | None, Query()] = None,
    rendered: Annotated[bool, Query(description="Only those that ran in the browser.")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """The sets of every level that pass the filters."""
    statuses = statuses_of(status, SET_STATUSES)

    def read(connection: Any) -> Response:
        whole = resolve(crawls.find_by_id(connection, crawl).first_seed, url) if url else None
        filters: dict[str, Any] = {
            "statuses": statuses,
            "url_part": url,
            "layout": layout,
            "rendered": rendered,
        }
        found = trees.matching(connection, crawl, **filters, limit=limit, offset=offset)
        return _listing(connection, *found, whole and trees.set_at(connection, crawl, whole))

    return await service.read(read)


@router.get("/crawls/{crawl}/interfaces", response_model=list[schemas.Interface])
async def list_interfaces(service: Serving, crawl: Id) -> Response:
    """Success and latency of each interface. It reads every job of the crawl."""
    await service.read(crawls.find_by_id, crawl)
    found: dict[str, dict[str, Any]] = {}
    for tally in await service.read(tallies.jobs_by_outcome, crawl):
        entry = found.setdefault(
            tally.interface,
            {
                "interface": tally.interface,
                "jobs": Counter(),
                "codes": Counter(),
                "causes": [],
                "meanSeconds": None,
            },
        )
        entry["jobs"][tally.status] += tally.jobs
        if tally.code:
            entry["codes"][tally.code] += tally.jobs
            cause = {"code": tally.code, "status": tally.status, "jobs": tally.jobs}
            entry["causes"].append(cause | {"message": tally.example_message} | told(tally.example_message))
        elif tally.status == SUCCEEDED:
            entry["meanSeconds"] = tally.seconds
    # The page first, and last those that were never called.
    order = sorted(found, key=lambda name: (name != PAGE, set(found[name]["jobs"]) == {SKIPPED}, name))
    return Json([found[name] for name in order])


@router.get("/sets/{page_set}", response_model=schemas.PageSet)
async def read_set(service: Serving, page_set: Id) -> Response:
    return Json((await service.read(_page_set, page_set, False)).to_dict())


@router.get("/sets/{page_set}/path", response_model=schemas.SetNodes)
async def read_path(service: Serving, page_set: Id) -> Response:
    """The sets from its seed down to it."""

    def read(connection: Any) -> Response:
        if not (path := trees.path_to(connection, page_set)):
            raise NotFound(f"there is no page set {page_set}")
        return _listing(connection, path, len(path))

    return await service.read(read)


@router.get("/sets/{page_set}/jobs", response_model=schemas.Jobs)
async def list_jobs(service: Serving, page_set: Id, limit: Limit = 100, offset: Offset = 0) -> Response:
    """The page's job, and after each job those that its response named."""
    jobs = (await service.read(_page_set, page_set, True)).jobs or []
    levels: dict[str | None, int] = {}
    for job in jobs:
        levels[job.job_id] = levels.get(job.parent_job_id, -1) + 1
    items = [
        job.to_dict()
        | told(job.message)
        | {"level": levels[job.job_id], "started": job.started, "elapsed": job.elapsed}
        for job in jobs[offset : offset + limit]
    ]
    return Json({"items": items, "total": len(jobs)})


@router.get(
    "/sets/{page_set}/jobs/{job}/body",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
async def read_body(service: Serving, page_set: Id, job: Id) -> Response:
    """The stored bytes, always as a download. `X-Original-Content-Type` has the type that the site gave."""

    def read(connection: Any) -> Response:
        stored = sets.response_of(connection, page_set, job)
        if stored is None:
            raise NotFound(f"page set {page_set} holds no response for the job {job}")
        original = dict(json.loads(stored.headers)).get("content-type", "")
        headers = {
            "Content-Disposition": f'attachment; filename="{job}{_extension(original)}"',
            "Content-Security-Policy": "sandbox; default-src 'none'",
            "X-Original-Content-Type": "".join(sign for sign in original if " " <= sign <= "~").strip(),
        }
        return Response(decompress(stored.body), media_type="application/octet-stream", headers=headers)

    return await service.read(read)
