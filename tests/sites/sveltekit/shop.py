"""SvelteKit, in French, behind the shop's proxy.

Listings scroll without end, by cursor. The API wants a cookie that a script sets, and the price's path holds
the id of the release. The stock is polled from another site, which needs `--allow-host`. Reviews are in a
`details` element, buttons have only icons, another product's `__data.json` is preloaded, and the beacon is
a picture.
"""

import re

from aiohttp import web

from tests.sites.shop import Shop, cursor_for, offset_of, refusal

WAREHOUSE = "stock.entrepot.test"


class Site(Shop):
    hosts = ("comptoir.test", WAREHOUSE)
    allowed_hosts = (WAREHOUSE,)
    product_path = "/article/{slug}"
    trap = r"^\w+ /(api/(panier|favoris)|collect\.gif)"
    renames = {
        "parameter": ("id", "article"),
        "field": ("prix", "montant"),
        "endpoint": ("prix", "tarif"),
        "build": ("b7f3a91c", "e04d5c2b"),
    }

    def start(self) -> None:
        self.spawn_node("build", ORIGIN=self.origin)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/rayons/{name}", self.more_cards),
            web.get("/api/articles/{id}/avis", self.review_page),
            web.get("/api/articles/{id}/{note:garantie|rappel}", self.note),
            web.get("/api/{build}/{endpoint}", self.price),
            web.get("/niveaux/{sku}", self.stock),
        ]

    async def more_cards(self, request: web.Request) -> web.Response:
        _admit(request)
        offset = offset_of(request.query.get("cursor"))
        listing = self.listing(request.match_info["name"], offset)
        return _paged(listing["items"], offset, offset + self.page_size < listing["total"])

    async def review_page(self, request: web.Request) -> web.Response:
        _admit(request)
        offset = offset_of(request.query.get("cursor"))
        reviews, more = self.reviews(self.product(request.match_info["id"]), offset)
        return _paged(reviews, offset, more)

    async def note(self, request: web.Request) -> web.Response:
        _admit(request)
        product = self.product(request.match_info["id"])
        text = product.warranty if request.match_info["note"] == "garantie" else product.extra
        return web.json_response({"texte": text})

    async def price(self, request: web.Request) -> web.Response:
        _admit(request)
        if request.match_info["build"] != self.names["build"]:
            raise refusal(web.HTTPNotFound, "no such release")
        return web.json_response({self.names["field"]: self.asked_for(request).price, "devise": "EUR"})

    async def stock(self, request: web.Request) -> web.Response:
        if request.host != WAREHOUSE:
            raise refusal(web.HTTPNotFound, "not found")
        return web.json_response({"quantite": self.product(request.match_info["sku"]).stock})


def _admit(request: web.Request) -> None:
    if not re.fullmatch(r"[0-9a-f]{16}", request.cookies.get("visiteur", "")):
        raise refusal(web.HTTPForbidden, "the visitor's cookie is needed")


def _paged(items: list[dict], offset: int, more: bool) -> web.Response:
    return web.json_response({"items": items, "cursor": cursor_for(offset + len(items)) if more else None})
