"""Exports, sent while they are made."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, BinaryIO, Literal, cast

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from pageset.export.exporting import export
from pageset.export.selection import Selection, statuses_of
from pageset.server import schemas
from pageset.server.table_routes import Diff, Search, Sort, TableName
from pageset.server.views import TYPES, Id, Serving, attachment
from pageset.store import crawls

router = APIRouter(prefix="/api", tags=["page sets"])

_CHUNK = 256 * 1024
# An export holds a thread and a snapshot of the store, so a client that stops reading is dropped.
_STALLED_SECONDS = 300


async def _chunks(write: Callable[[BinaryIO], object]) -> AsyncIterator[bytes]:
    """What `write` writes in a thread. A socket pair makes it wait for the client, and fail if that leaves."""
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    theirs.settimeout(_STALLED_SECONDS)

    def work() -> None:
        with theirs:
            out = theirs.makefile("wb")
            try:
                write(cast(BinaryIO, out))
                out.flush()
            finally:
                with contextlib.suppress(OSError):
                    out.close()

    # Not the loop's own threads, which slow clients could use up.
    thread = ThreadPoolExecutor(1, "pageset export")
    written = thread.submit(work)
    thread.shutdown(wait=False)
    with ours:
        while chunk := await asyncio.get_running_loop().sock_recv(ours, _CHUNK):
            yield chunk
    await asyncio.wrap_future(written)


@router.get(
    "/crawls/{crawl}/export",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in TYPES.values()}}},
)
async def export_crawl(
    service: Serving,
    crawl: Id,
    format: Literal["jsonl", "json", "csv", "parquet", "xlsx"] = "jsonl",
    table: TableName | None = None,
    status: Annotated[list[str] | None, Query()] = None,
    kind: Annotated[schemas.Name | None, Query()] = None,
    layout: Annotated[schemas.Name | None, Query()] = None,
    interface: Annotated[schemas.Name | None, Query()] = None,
    columns: Annotated[schemas.Text, Query(description="Such as url,price.amount.")] = "",
    rows: Annotated[schemas.Text, Query(description="auto, a path or a CSS selector.")] = "",
    changed: bool = False,
    jobs: bool = False,
    links: bool = False,
    partial_rows: Annotated[bool, Query(alias="partialRows")] = False,
    bom: bool = False,
    url: Annotated[schemas.Text, Query(description="A part of each set's URL.")] = "",
    sets: Annotated[bool, Query(description="A workbook of whole sets, not of the tables.")] = False,
    diff: Diff = False,
    q: Search = "",
    sort: Sort = "",
) -> Response:
    """The finished sets. Most parameters are flags of `pageset export`, and the rest are as for `rows`."""
    record = await service.read(crawls.find_by_id, crawl)
    names = [name.strip() for name in columns.split(",") if name.strip()]
    selection = Selection(
        statuses_of(status),
        kind,
        interface,
        names,
        jobs,
        links,
        layout=layout,
        table=table,
        rows=rows or None,
        changed=changed,
        partial_rows=partial_rows,
        bom=bom,
        url=url,
        whole_sets=sets,
        diff=diff,
        search=q,
        sort=sort,
    )
    chunks = _chunks(lambda out: export(service.database, record, selection, None, format, into=out))
    # A bad selection fails here, while it can still be answered with an error.
    first = await anext(chunks, b"")

    async def body() -> AsyncIterator[bytes]:
        async with contextlib.aclosing(chunks):  # type: ignore[type-var]
            yield first
            async for chunk in chunks:
                yield chunk

    headers = attachment(
        record,
        [table or interface or "sets", "changes" * (diff or changed), layout, *selection.statuses, url, q],
        format,
    )
    return StreamingResponse(body(), media_type=TYPES[format], headers=headers)
