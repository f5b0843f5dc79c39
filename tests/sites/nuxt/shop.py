"""Nuxt, in German, behind the shop's proxy.

Listings go on by "Mehr laden" and an offset, and their `_payload.json` is prefetched. The API is on a
subdomain and wants a guest token, which the page fetches on load. The offer's reply names the further calls
that a product needs. Reviews load when scrolled to, from a stand-in for Bazaarvoice. It has a cookie banner.
"""

import secrets

from aiohttp import web

from tests.sites.catalogue import REVIEWS_PER_PAGE
from tests.sites.shop import Shop, number, refusal

API = "api.hausrat.test"
REVIEWS = "api.bazaarvoice.com"
REVIEWS_KEY = "caHausratPublicDisplayKey01"


class Site(Shop):
    hosts = ("www.hausrat.test", API, REVIEWS)
    product_path = "/produkt/{slug}"
    trap = r"^\w+ /(v1/(warenkorb|merkzettel|einwilligung)|data/submitfeedback)"
    renames = {
        "parameter": ("sku", "nummer"),
        "field": ("preis", "brutto"),
        "endpoint": ("angebot", "kondition"),
    }

    def start(self) -> None:
        self._tokens: set[str] = set()
        self.spawn_node(".output/server/index.mjs")

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/auth/guest", self.guest),
            web.get("/v1/artikel/{id}/{note:garantie|rueckruf}", self.note),
            web.get("/v1/{endpoint}", self.offer),
            web.get("/data/reviews.json", self.review_page),
        ]

    async def guest(self, request: web.Request) -> web.Response:
        token = secrets.token_urlsafe(24)
        self._tokens.add(token)
        return web.json_response({"accessToken": token, "expiresIn": 1800})

    def admit(self, request: web.Request) -> None:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.host != API or token not in self._tokens:
            raise refusal(web.HTTPUnauthorized, "a guest token is needed")

    async def offer(self, request: web.Request) -> web.Response:
        self.admit(request)
        product = self.asked_for(request)
        notes = [name for name, text in (("garantie", product.warranty), ("rueckruf", product.extra)) if text]
        return web.json_response(
            {self.names["field"]: product.price, "bestand": product.stock, "hinweise": notes}
        )

    async def note(self, request: web.Request) -> web.Response:
        self.admit(request)
        product = self.product(request.match_info["id"])
        text = product.warranty if request.match_info["note"] == "garantie" else product.extra
        return web.json_response({"text": text})

    async def review_page(self, request: web.Request) -> web.Response:
        if request.host != REVIEWS or request.query.get("passkey") != REVIEWS_KEY:
            raise refusal(web.HTTPForbidden, "the passkey is not valid")
        product = self.product(request.query.get("Filter", "").removeprefix("ProductId:"))
        offset = number(request.query.get("Offset", 0))
        results = [
            {
                "Id": review["id"],
                "ProductId": product.sku,
                "ReviewText": review["text"],
                "UserNickname": review["author"],
                "Rating": review["rating"],
            }
            for review in self.reviews(product, offset)[0]
        ]
        paging = {"Limit": REVIEWS_PER_PAGE, "Offset": offset, "TotalResults": len(product.reviews)}
        return web.json_response(paging | {"Results": results, "HasErrors": False, "Errors": []})
