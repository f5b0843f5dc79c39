"""A crawl's data as a table, its layouts, and where a value came from."""

import asyncio
import io
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from pageset.export import text
from pageset.export.history import COLUMNS, kin_of, point_of
from pageset.export.origins import origin_of_value, text_of_page
from pageset.export.reading import Voice, selected
from pageset.export.selection import Selection
from pageset.model.crawl import RUNNING
from pageset.model.errors import UsageError
from pageset.model.examples import examples_of
from pageset.model.identity import digest
from pageset.model.page_set import FINISHED
from pageset.server import schemas
from pageset.server.advice import told
from pageset.server.grids import Made
from pageset.server.service import Service
from pageset.server.views import TYPES, Id, Json, Limit, Offset, Serving, attachment
from pageset.store import crawls, layouts, tallies, trees

router = APIRouter(prefix="/api", tags=["tables"])

TableName = Literal["products", "variants", "reviews", "items", "comments", "pages"]
Search = Annotated[
    schemas.Text, Query(description="Words that a row's values must all hold, in any letter case.")
]
Sort = Annotated[schemas.Text, Query(description="A column's name; with - before it, in reverse.")]
Diff = Annotated[bool, Query(description="What changed since the crawl before, as `pageset diff` has it.")]


def _set_ids(connection: Any, crawl: str, records: list[dict[str, Any]]) -> list[str | None]:
    urls = {record["url"] for record in records if not record["jobId"]}
    found = {url: trees.set_at(connection, crawl, url) for url in urls}
    return [record.get("jobId") or found[record["url"]] for record in records]


async def _grid(
    service: Service, crawl: str, selection: Selection, *, wait: bool
) -> tuple[Made | None, object]:
    """With the state of the crawl as it is now."""

    def state(connection: Any) -> tuple[Any, ...]:
        record, counts = crawls.find_by_id(connection, crawl), tallies.sets_by_status(connection, crawl)
        before = selection.diff and crawls.baseline(connection, record)
        stamp: list[object] = [
            tallies.last_stored(connection, each.crawl_id) for each in (record, before) if each
        ]
        stamp += [digest(8, repr([each[:3] for each in record.options.examples]))]
        return record, stamp, sum(counts.get(status, 0) for status in FINISHED)

    record, stamp, sets = await service.read(state)
    made = await service.grids.get(
        record, selection, stamp, sets, is_running=record.status == RUNNING, wait=wait
    )
    return made, stamp


async def _rows(
    service: Service, crawl: str, selection: Selection, part: slice, q: str, sort: str, wait: bool
) -> Response:
    made, stamp = await _grid(service, crawl, selection, wait=wait)
    if made is None:
        return Json(
            {
                "items": [],
                "total": 0,
                "setIds": [],
                "columns": [],
                "rows": 0,
                "warnings": [],
                "current": False,
            }
        )
    grid = made.grid

    def read(connection: Any) -> Response:
        found = grid.find(q, sort)
        records = list(grid.records(found[part]))
        return Json(
            {
                "items": [dict(zip(grid.names, each["cells"], strict=True)) for each in records],
                "total": len(found),
                "setIds": _set_ids(connection, crawl, records),
                "columns": [
                    {"name": name, "filled": n} for name, n in zip(grid.names, grid.filled, strict=True)
                ],
                "rows": grid.size,
                "warnings": [
                    told(each)["fact"] for each in grid.warnings if grid.size or selection.interface
                ],
                "current": made.stamp == stamp,
            }
        )

    return await service.read(read)


@router.get("/crawls/{crawl}/rows", response_model=schemas.TableRows)
async def read_rows(
    service: Serving,
    crawl: Id,
    table: TableName | None = None,
    interface: Annotated[schemas.Name | None, Query()] = None,
    rows: Annotated[schemas.Text, Query(description="auto, a path or a CSS selector.")] = "",
    diff: Diff = False,
    q: Search = "",
    sort: Sort = "",
    limit: Limit = 100,
    offset: Offset = 0,
    wait: Annotated[bool, Query(description="false soon gives what there is; see `current`.")] = True,
) -> Response:
    """Some rows of a table, of an interface or of the changes. With none of these named, of `products`."""
    table = table or (None if interface or diff else "products")
    selection = Selection(table=table, interface=interface, rows=rows or None, diff=diff)
    return await _rows(service, crawl, selection, slice(offset, offset + limit), q, sort, wait)


@router.get("/sets/{page_set}/origin", response_model=schemas.Origin)
async def find_origin(
    service: Serving,
    page_set: Id,
    value: Annotated[str, Query(max_length=1000, description="A value, or its start.")],
    source: Annotated[str, Query(max_length=1000, description="What the table's `sources` has for it.")] = "",
    near: Annotated[
        str, Query(max_length=1000, description="A text of the same row, which tells it from others.")
    ] = "",
) -> Response:
    """The reply that a value came from, and the text around it."""
    return Json(await service.read(origin_of_value, page_set, value, source, near))


@router.post("/crawls/{crawl}/examples", response_model=schemas.Taught)
async def add_example(service: Serving, crawl: Id, asked: schemas.NewExample) -> Response:
    """As `--example`. A further example for a column, from another page, corrects it."""
    record, (new,) = (
        await service.read(crawls.find_by_id, crawl),
        examples_of([[asked.url, asked.name, asked.text]]),
    )
    kept = [
        each[:3]
        for each in record.options.examples
        if new.text and each[1] == new.name and each[0] != new.url
    ]
    selection = Selection(table=asked.table, examples=[*examples_of(kept), new], most_sets=1)
    warnings: list[str] = []

    def teach() -> None:
        with selected(service.database, record, selection, Voice(lambda _: None, warnings.append)):
            # What is said on leaving is about the one row that was read.
            said = [each.removeprefix("--example ") for each in warnings if each.startswith("--example ")]
        warnings[:] = said

    try:
        await asyncio.to_thread(teach)
    except UsageError as error:
        raise UsageError(str(error).removeprefix("--example").lstrip(": ")) from None
    service.grids.forget(crawl)
    return Json({"warnings": warnings})


@router.get("/sets/{page_set}/text", response_model=schemas.PageText)
async def read_text(service: Serving, page_set: Id) -> Response:
    """The words of the set's page, as the browser left it if it was rendered."""
    return Json({"text": await service.read(text_of_page, page_set)})


@router.get("/crawls/{crawl}/history", response_model=list[dict[str, Any]])
async def read_history(
    service: Serving,
    crawl: Id,
    url: Annotated[str, Query(max_length=2000, description="Only the product at this URL.")] = "",
    page_set: Annotated[schemas.Text, Query(alias="set", description="Or only that of this set.")] = "",
    format: Literal["json", "jsonl", "csv"] = "json",
) -> Response:
    """The rows of `pageset history`: each product's price and availability in each crawl of this one's name."""
    record, points = await service.read(crawls.find_by_id, crawl), []
    kin = await asyncio.to_thread(kin_of, service.database, record)
    if page_set:
        url = "".join(node.url for node in await service.read(trees.nodes, [page_set]) if len(kin) > 1)
    for each in kin if url or not page_set else ():
        found = await _products(service, each.crawl_id, url)
        points += [point_of(row, each) for row in found if url in ("", row["url"])]
    out = io.StringIO("\ufeff" * (format == "csv"))
    out.seek(0, io.SEEK_END)
    text.write_as(format, COLUMNS, points, out)
    headers = attachment(record, ["history"], format)
    return Response(out.getvalue().encode(errors="replace"), media_type=TYPES[format], headers=headers)


async def _products(service: Service, crawl: str, search: str) -> list[dict[str, Any]]:
    made, _ = await _grid(service, crawl, Selection(table="products"), wait=True)
    assert made
    grid = made.grid
    return await asyncio.to_thread(
        lambda: [
            dict(zip(grid.names, each["cells"], strict=True)) for each in grid.records(grid.find(search, ""))
        ]
    )


@router.get("/crawls/{crawl}/layouts", response_model=list[schemas.Layout])
async def list_layouts(service: Serving, crawl: Id) -> Response:
    """How the pages of each layout ran, and why."""
    await service.read(crawls.find_by_id, crawl)
    return Json(
        [
            {"name": each.name, "pattern": each.layout and each.layout.pattern, "pages": each.pages}
            | {"rendered": each.rendered, "way": each.account[0], "why": each.account[1]}
            for each in await service.read(layouts.tallies, crawl)
        ]
    )


@router.get(
    "/crawls/{crawl}/recipe", response_class=Response, responses={200: {"content": {"application/yaml": {}}}}
)
async def read_recipe(
    service: Serving, crawl: Id, layout: Annotated[schemas.Name | None, Query()] = None
) -> Response:
    """What the crawl learned of the site, or of one layout, as a recipe. Nothing is fetched for it."""
    from pageset.export.recipe_columns import with_columns
    from pageset.runners.learning.site import recipe_of

    record = await service.read(crawls.find_by_id, crawl)
    learned = await asyncio.to_thread(recipe_of, service.database, crawl, layout=layout)
    recipe = await asyncio.to_thread(with_columns, learned.recipe, service.database, crawl)
    return Response(recipe, media_type="application/yaml", headers=attachment(record, [layout], "yaml"))
