"""The shop's routes: from a path and query to a reply."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from examples.shop import catalog, pages

HTML = "text/html; charset=utf-8"
SCRIPT = "text/javascript; charset=utf-8"
TRAPS = ("/cart/add", "/wishlist/add", "/account/logout", "/api/express", "/api/legacy-price")
# The traps are left open on purpose: a crawler has to avoid them by its own judgement.
ROBOTS = b"User-agent: *\nDisallow: /search\nDisallow: /__stats\n"
DEAL_SCRIPT = Path(__file__).with_name("deal.js").read_bytes()

Query = Mapping[str, str]


class Reply(NamedTuple):
    body: bytes
    content_type: str = HTML
    status: int = 200


def json_reply(value: Any) -> Reply:
    return Reply(orjson.dumps(value), "application/json")


class Site:
    def __init__(self, products: int, script: bytes) -> None:
        self.products = products
        home = Reply(pages.plain("Demo shop"))
        # A route's key is its whole path, or the folder of a path that ends in an id.
        self._routes: dict[str, tuple[str, Callable[[str, Query], Reply]]] = {
            "/item/": ("page", self._product),
            "/api/price": ("price", self._price),
            "/api/stock": ("stock", self._stock),
            "/api/seller/": ("seller", self._seller),
            "/fragments/description/": ("description", self._description),
            "/api/reviews": ("reviews", self._reviews),
            "/api/variants/": ("variants", self._variants),
            "/api/related": ("related", self._related),
            "/deal/": ("deal page", lambda name, _: Reply(pages.deal(self._sku(name)))),
            "/api/getDeal": ("deal", lambda _, query: json_reply(catalog.deal(self._sku(query["sku"])))),
            "/static/deal.js": ("script", lambda *_: Reply(DEAL_SCRIPT, SCRIPT)),
            "/c/": ("listing", self._listing),
            "/static/product.js": ("script", lambda *_: Reply(script, SCRIPT)),
            "/static/shop.css": ("style", lambda *_: Reply(pages.STYLE, "text/css")),
            "/robots.txt": ("robots", lambda *_: Reply(ROBOTS, "text/plain")),
            **dict.fromkeys(["/help/", "/search", "/cart"], ("other", lambda *_: home)),
            **dict.fromkeys(TRAPS, ("trap", lambda *_: json_reply({"done": True}))),
            "": ("other", lambda *_: home),
        }

    def answer(self, path: str, query: Query) -> tuple[str, Reply]:
        """The kind of request this is, and its reply."""
        folder, _, name = path.rpartition("/")
        try:
            kind, route = self._routes.get(path.rstrip("/")) or self._routes[folder + "/"]
            return kind, route(name, query)
        except (KeyError, ValueError):
            return "missing", Reply(b"<h1>Not found</h1>", status=404)

    def _sku(self, text: str) -> int:
        if not 1 <= (sku := int(text)) <= self.products:
            raise KeyError(text)
        return sku

    def _product(self, name: str, query: Query) -> Reply:
        return Reply(pages.product(self._sku(name.removesuffix(".html"))))

    def _price(self, name: str, query: Query) -> Reply:
        skus = [int(part.removeprefix("J_")) for part in query["ids"].split(",")]
        reply = json_reply(
            [
                {"id": f"J_{sku}", "p": f"{catalog.price(sku):.2f}"}
                for sku in skus
                if 1 <= sku <= self.products
            ]
        )
        if re.fullmatch(r"[\w$.]+", callback := query.get("callback", "")):
            return Reply(b"%s(%s);" % (callback.encode(), reply.body), SCRIPT)
        return reply

    def _stock(self, name: str, query: Query) -> Reply:
        sku = self._sku(query["sku"])
        state, quantity = catalog.stock_state(sku), catalog.quantity(sku)
        return json_reply(
            {"stock": {"state": state, "quantity": quantity, "sellerId": catalog.seller_id(sku)}}
        )

    def _seller(self, name: str, query: Query) -> Reply:
        if not 0 <= int(name) - catalog.FIRST_SELLER < catalog.SELLERS:
            raise KeyError(name)
        return json_reply(catalog.seller(int(name)))

    def _description(self, name: str, query: Query) -> Reply:
        return Reply(pages.description(self._sku(name)))

    def _reviews(self, name: str, query: Query) -> Reply:
        sku, page = self._sku(query["productId"]), int(query.get("page", "1"))
        return json_reply(
            {"page": page, "maxPage": catalog.REVIEW_PAGES, "comments": catalog.reviews(sku, page)}
        )

    def _variants(self, name: str, query: Query) -> Reply:
        skus = catalog.variants(self._sku(name), self.products)
        return json_reply({"items": [{"url": f"/item/{n}.html", "colour": catalog.colour(n)} for n in skus]})

    def _related(self, name: str, query: Query) -> Reply:
        skus = catalog.related(self._sku(query["sku"]), self.products)
        return json_reply({"data": [{"sku": n, "title": catalog.title(n)} for n in skus]})

    def _listing(self, name: str, query: Query) -> Reply:
        return Reply(pages.listing(name, max(1, int(query.get("page", "1"))), self.products))
