"""The job that every rival does: the demo shop to a depth, each product's values written as a JSON line."""

import asyncio
import json
import re
import sys
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from parsel import Selector

CONCURRENCY = 64
ORIGIN, DEPTH, OUTPUT = sys.argv[1], int(sys.argv[2]), sys.argv[3]
INTERFACES = {"price", "stock", "seller", "description", "reviews", "variants", "related"}
SEED = f"{ORIGIN}/item/1.html"

Get = Callable[[str], Awaitable[str]]

_sellers: dict[int, asyncio.Future[str]] = {}


def record(url: str, title: str | None, replies: dict[str, Any]) -> dict[str, Any]:
    stock, seller = json.loads(replies["stock"])["stock"], json.loads(replies["seller"])
    price = replies["price"]
    comments = [row for page in replies["reviews"] for row in json.loads(page)["comments"]]
    return {
        "url": url,
        "title": title,
        "price": {"amount": float(json.loads(price[price.index("(") + 1 : price.rindex(")")])[0]["p"])},
        "stock": {"state": stock["state"], "quantity": stock["quantity"], "seller": stock["sellerId"]},
        "seller": {"name": seller["name"], "rating": seller["rating"]},
        "description": {"text": Selector(replies["description"]).css(".description p::text").get()},
        "reviews": [
            {"author": row["author"], "score": row["score"], "text": row["content"]} for row in comments
        ],
        "variants": json.loads(replies["variants"])["items"],
        "related": json.loads(replies["related"])["data"],
    }


def interface_of(url: str) -> str | None:
    return next(iter(INTERFACES.intersection(urlsplit(url).path.split("/"))), None)


class Replies:
    """What a browser has got for one page so far."""

    def __init__(self) -> None:
        self.texts: dict[str, Any] = {"reviews": []}

    def add(self, url: str, text: str) -> None:
        if (name := interface_of(url)) == "reviews":
            self.texts[name] = sorted([*self.texts[name], text], key=lambda page: json.loads(page)["page"])
        else:
            self.texts[name] = text

    @property
    def are_whole(self) -> bool:
        pages = self.texts["reviews"]
        return (
            self.texts.keys() == INTERFACES and bool(pages) and len(pages) == json.loads(pages[0])["maxPage"]
        )


def links(product: dict[str, Any]) -> list[str]:
    paths = [row["url"] for row in product["variants"]] + [
        f"/item/{row['sku']}.html" for row in product["related"]
    ]
    return [ORIGIN + path for path in paths]


async def gather_product(url: str, page: Selector, get: Get) -> dict[str, Any]:
    """As a careful spider does it: calls side by side, and each seller fetched once."""
    sku = re.search(r"skuid: (\d+)", page.xpath("//script[not(@src)]/text()").get())[1]

    async def stock_and_seller() -> tuple[str, str]:
        stock = await get(f"{ORIGIN}/api/stock?sku={sku}")
        seller = json.loads(stock)["stock"]["sellerId"]
        if seller not in _sellers:
            _sellers[seller] = asyncio.ensure_future(get(f"{ORIGIN}/api/seller/{seller}"))
        return stock, await _sellers[seller]

    async def reviews() -> list[str]:
        address = f"{ORIGIN}/api/reviews?productId={sku}&page="
        first = await get(f"{address}1")
        return [
            first,
            *await asyncio.gather(
                *(get(f"{address}{n}") for n in range(2, json.loads(first)["maxPage"] + 1))
            ),
        ]

    plain = {
        "price": f"/api/price?ids=J_{sku}&callback=cb",
        "description": f"/fragments/description/{sku}",
        "variants": f"/api/variants/{sku}",
        "related": f"/api/related?sku={sku}",
    }
    (stock, seller), pages, *texts = await asyncio.gather(
        stock_and_seller(), reviews(), *(get(ORIGIN + path) for path in plain.values())
    )
    replies = dict(zip(plain, texts, strict=True)) | {"stock": stock, "seller": seller, "reviews": pages}
    return record(url, page.css("h1::text").get(), replies)


async def crawl(visit: Callable[[int, str], Awaitable[dict[str, Any]]], at_once: int) -> None:
    """A queue for the rivals that bring none."""
    queue: asyncio.Queue[tuple[str, int]] = asyncio.Queue()
    queue.put_nowait((SEED, 1))
    seen = {SEED}

    async def work(number: int) -> None:
        while True:
            url, depth = await queue.get()
            product = await visit(number, url)
            print(json.dumps(product), file=output)
            for link in links(product) if depth < DEPTH else ():
                if link not in seen:
                    seen.add(link)
                    queue.put_nowait((link, depth + 1))
            queue.task_done()

    with open(OUTPUT, "w") as output:  # noqa: ASYNC230
        async with asyncio.TaskGroup() as group:
            workers = [group.create_task(work(number)) for number in range(at_once)]
            await queue.join()
            for worker in workers:
                worker.cancel()
