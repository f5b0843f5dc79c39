"""A bookshop in GBK, labelled gb2312 as such sites are: paged shelves, a page for each book, and notes."""

import json

from examples.sites.serving import Reply, Request, Routes, serve

SHELVES = {"novels": "小说", "poems": "诗词"}
PER_SHELF = 12
PER_PAGE = 5

routes = Routes()


def books_on(shelf: str) -> range:
    first = 100 * (list(SHELVES).index(shelf) + 1)
    return range(first, first + PER_SHELF)


def title(book: int) -> str:
    return f"三國志 第{book}卷"


def price(book: int) -> float:
    return book * 10 + 0.5


def notes(book: int) -> list[dict[str, object]]:
    return [{"stars": 1 + (book + n) % 5, "text": f"好书 {book}-{n}"} for n in range(book % 3)]


def _html(body: str) -> Reply:
    page = f'<html><head><meta charset="gb2312"><title>书店</title></head><body>{body}</body></html>'
    return Reply(page.encode("gbk"), "text/html")


def _json(value: object) -> Reply:
    return Reply(json.dumps(value, ensure_ascii=False).encode("gbk"), "application/json; charset=gbk")


@routes(r"GET /(?P<shelf>novels|poems)/")
def shelf_page(request: Request) -> object:
    shelf, start = request.values["shelf"], int(request.values.get("start", 0))
    rows = "".join(
        f'<li class="book" data-isbn="{book}"><h3><a href="/book/{book}.html">{title(book)}</a></h3>'
        f'<span class="price">￥{price(book):,.2f}</span></li>'
        for book in books_on(shelf)[start : start + PER_PAGE]
    )
    more = (
        f'<a class="next" href="?start={start + PER_PAGE}">下一页</a>' if start + PER_PAGE < PER_SHELF else ""
    )
    return _html(f"<h1>{SHELVES[shelf]}</h1><ul>{rows}</ul>{more}")


@routes(r"GET /book/(?P<book>\d+).html")
def book_page(request: Request) -> object:
    book = int(request.values["book"])
    facts = f"<dt>书号</dt><dd>{book}</dd><dt>出版</dt><dd>2020年3月{book % 28 + 1}日</dd>"
    return _html(f"<h1>{title(book)}</h1><dl>{facts}</dl>")


@routes(r"GET /api/notes/(?P<book>\d+)")
def book_notes(request: Request) -> object:
    return _json({"result": {"notes": notes(int(request.values["book"]))}})


@routes("GET /api/books")
def feed(request: Request) -> object:
    start = int(request.values.get("start", 0))
    rows = [{"isbn": book, "title": title(book)} for book in books_on("novels")[start : start + PER_PAGE]]
    more = {"next": start + PER_PAGE} if start + PER_PAGE < PER_SHELF else {}
    return _json({"books": rows, "paging": more})


if __name__ == "__main__":
    serve(routes, 8001)
