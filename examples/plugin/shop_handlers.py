"""Handlers for the demo shop's seven interfaces. Each makes its own calls, so `--no-detect` works too."""

from collections.abc import Iterator
from typing import Any

from pageset import Call, Handler, Link, Response

SKU = "pageConfig.product.skuid"


class Price(Handler):
    name = "price"

    def discover(self, page: Response) -> Iterator[Call]:
        if sku := page.js(SKU):
            yield Call("/api/price", params={"ids": f"J_{sku}", "callback": "show"})

    async def handle(self, reply: Response) -> Any:
        return {"amount": float(reply.json()[0]["p"])}


class Stock(Handler):
    name = "stock"

    def discover(self, page: Response) -> Iterator[Call]:
        if sku := page.js(SKU):
            yield Call("/api/stock", params={"sku": sku})

    async def handle(self, reply: Response) -> Any:
        stock = reply.json()["stock"]
        return {"state": stock["state"], "quantity": stock["quantity"], "seller": stock["sellerId"]}


class Seller(Handler):
    name = "seller"
    after = "stock"

    def discover(self, stock: Response) -> Iterator[Call]:
        yield Call(f"/api/seller/{stock.json()['stock']['sellerId']}")

    async def handle(self, reply: Response) -> Any:
        seller = reply.json()
        return {"name": seller["name"], "rating": seller["rating"]}


class Description(Handler):
    name = "description"

    def discover(self, page: Response) -> Iterator[Call]:
        if sku := page.js(SKU):
            yield Call(f"/fragments/description/{sku}")

    async def handle(self, reply: Response) -> Any:
        return {"text": reply.css(".description p::text").get()}


class Reviews(Handler):
    name = "reviews"
    many = True

    def discover(self, page: Response) -> Iterator[Call]:
        if sku := page.js(SKU):
            yield Call("/api/reviews", params={"productId": sku, "page": 1})

    def follow(self, reply: Response) -> Iterator[Call]:
        reviews = reply.json()
        if reviews["page"] < reviews["maxPage"]:
            yield Call("/api/reviews", params={"productId": reply.page.js(SKU), "page": reviews["page"] + 1})

    async def handle(self, reply: Response) -> Any:
        rows = reply.json()["comments"]
        return [{"author": row["author"], "score": row["score"], "text": row["content"]} for row in rows]


class Variants(Handler):
    name = "variants"
    many = True

    def discover(self, page: Response) -> Iterator[Call]:
        if sku := page.js(SKU):
            yield Call(f"/api/variants/{sku}")

    def follow(self, reply: Response) -> Iterator[Link]:
        for item in reply.json()["items"]:
            yield Link(item["url"])

    async def handle(self, reply: Response) -> Any:
        return reply.json()["items"]


class Related(Handler):
    name = "related"
    many = True

    def discover(self, page: Response) -> Iterator[Call]:
        if sku := page.js(SKU):
            yield Call("/api/related", params={"sku": sku})

    def follow(self, reply: Response) -> Iterator[Link]:
        for row in reply.json()["data"]:
            yield Link(f"/item/{row['sku']}.html")

    async def handle(self, reply: Response) -> Any:
        return reply.json()["data"]
