"""A bookshop in GBK, labelled gb2312 as such sites are: paged shelves, a page for each book, and notes."""

import json

from aiohttp import web

from examples.sites.serving import serve

SHELVES = {"novels": "小说", "poems": "诗词"}
PER_SHELF = 12
PER_PAGE = 5

routes = web.RouteTableDef()


def books_on(shelf: str) -> range:
    first = 100 * (list(SHELVES).index(shelf) + 1)
    return range(first, first + PER_SHELF)


def title(book: int) -> str:
    return f"三國志 第{book}卷"


def price(book: int) -> float:
    return book * 10 + 0.5


def notes(book: int) -> list[dict[str, object]]:
    return [{"stars": 1 + (book + n) % 5, "text": f"好书 {book}-{n}"} for n in range(book % 3)]


def _html(body: str) -> web.Response:
    page = f'<html><head><meta charset="gb2312"><title>书店</title></head><body>{body}</body></html>'
    return web.Response(body=page.encode("gbk"), headers={"Content-Type": "text/html"})


def _json(value: object) -> web.Response:
    return web.Response(
        text=json.dumps(value, ensure_ascii=False), content_type="application/json", charset="gbk"
    )


@routes.get(r"/{shelf:novels|poems}/")
async def shelf_page(request: web.Request) -> web.Response:
    shelf, start = request.match_info["shelf"], int(request.query.get("start", 0))
    rows = "".join(
        f'<li class="book" data-isbn="{book}"><h3><a href="/book/{book}.html">{title(book)}</a></h3>'
        f'<span class="price">￥{price(book):,.2f}</span></li>'
        for book in books_on(shelf)[start : start + PER_PAGE]
    )
    more = (
        f'<a class="next" href="?start={start + PER_PAGE}">下一页</a>' if start + PER_PAGE < PER_SHELF else ""
    )
    return _html(f"<h1>{SHELVES[shelf]}</h1><ul>{rows}</ul>{more}")


@routes.get(r"/book/{book:\d+}.html")
async def book_page(request: web.Request) -> web.Response:
    book = int(request.match_info["book"])
    facts = f"<dt>书号</dt><dd>{book}</dd><dt>出版</dt><dd>2020年3月{book % 28 + 1}日</dd>"
    return _html(f"<h1>{title(book)}</h1><dl>{facts}</dl>")


@routes.get(r"/api/notes/{book:\d+}")
async def book_notes(request: web.Request) -> web.Response:
    return _json({"result": {"notes": notes(int(request.match_info["book"]))}})


@routes.get("/api/books")
async def feed(request: web.Request) -> web.Response:
    start = int(request.query.get("start", 0))
    rows = [{"isbn": book, "title": title(book)} for book in books_on("novels")[start : start + PER_PAGE]]
    more = {"next": start + PER_PAGE} if start + PER_PAGE < PER_SHELF else {}
    return _json({"books": rows, "paging": more})


if __name__ == "__main__":
    serve(routes, 8001)
