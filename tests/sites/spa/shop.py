"""A client-only Vue app, built by Vite: every route is the same empty shell.

All data but the price is GraphQL on one endpoint, paged by cursor, and so are the writes and the page-view
beacon. The price call is signed in the page and expires. The tabs are plain `div`s, "Load more" ends up
disabled, and a hidden button labelled "More" fills the cart.
"""

import hmac
import json
import time

from aiohttp import web

from tests.sites.catalogue import CATEGORIES
from tests.sites.shop import Shop, cursor_for, number, offset_of, refusal

SIGNING_KEY = b"northwind-web"
SIGNATURE_SECONDS = 30


class Site(Shop):
    product_path = "/p/{id}/{slug}"
    trap = r"^\w+ /graphql.*\bmutation\b"
    renames = {"parameter": ("sku", "code"), "field": ("price", "net"), "endpoint": ("pricing", "tariff")}

    def start(self) -> None:
        self._shell = (self.folder / "dist/index.html").read_text()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/graphql", self.graphql),
            web.get("/api/{endpoint}", self.price),
            web.static("/assets", self.folder / "dist/assets"),
            web.get("/{route:(?!graphql).*}", self.shell),
        ]

    async def shell(self, request: web.Request) -> web.Response:
        return web.Response(
            text=self._shell.replace('"CONFIG"', json.dumps(self.names)), content_type="text/html"
        )

    async def price(self, request: web.Request) -> web.Response:
        product, signed_at = self.asked_for(request), number(request.query.get("ts"))
        expected = hmac.new(SIGNING_KEY, f"{product.sku}:{signed_at}".encode(), "sha256").hexdigest()
        if request.query.get("sign") != expected or abs(time.time() - signed_at / 1000) > SIGNATURE_SECONDS:
            raise refusal(web.HTTPForbidden, "the signature is wrong or has expired")
        return web.json_response({"sku": product.sku, self.names["field"]: product.price, "currency": "GBP"})

    async def graphql(self, request: web.Request) -> web.Response:
        try:
            body = await request.json()
            if body["operationName"] not in body["query"]:
                raise KeyError(body["operationName"])
            return web.json_response({"data": self.resolve(body["operationName"], body["variables"])})
        except (ValueError, KeyError, TypeError, web.HTTPError):
            # As is usual in GraphQL, an error comes with status 200.
            return web.json_response({"data": None, "errors": [{"message": "The query is not valid."}]})

    def resolve(self, operation: str, variables: dict) -> dict:
        match operation:
            case "Menu":
                return {"categories": [{"name": name} for name in CATEGORIES]}
            case "CategoryProducts":
                offset = offset_of(variables.get("after"))
                listing = self.listing(variables["category"], offset)
                nodes = [{key: item[key] for key in ("id", "slug", "name")} for item in listing["items"]]
                return {"products": _connection(nodes, offset, offset + len(nodes) < listing["total"])}
            case "Product":
                product = self.product(variables["id"])
                card = {
                    key: value for key, value in product.card().items() if key not in ("slug", "category")
                }
                return {
                    "product": card | {"stock": product.stock, "compareAtPrice": None, "isInWishlist": False}
                }
            case "Reviews":
                offset = offset_of(variables.get("after"))
                reviews, more = self.reviews(self.product(variables["sku"]), offset)
                return {"reviews": _connection(reviews, offset, more)}
            case "Warranty":
                return {"warranty": self.product(variables["sku"]).warranty}
            case "Recall":
                return {"recall": self.product(variables["sku"]).extra}
        raise KeyError(operation)


def _connection(nodes: list[dict], offset: int, more: bool) -> dict:
    end = cursor_for(offset + len(nodes)) if nodes else None
    return {"edges": [{"node": node} for node in nodes], "pageInfo": {"hasNextPage": more, "endCursor": end}}
