"""Next.js with the App Router, in English.

Listings have a pager with real links, and links are prefetched. The stock comes from a server action on
load, and the cart is another server action on the same URL. Reviews are behind a tab and paged by number.
Every page sends a beacon.
"""

from pathlib import Path

from aiohttp import web

from tests.sites import building
from tests.sites.catalogue import REVIEWS_PER_PAGE
from tests.sites.shop import Shop, number, stop


class Site(Shop):
    product_path = "/products/{slug}"
    trap = r"^\w+ /api/(wishlist|newsletter|events|reviews/\w+/helpful)"
    renames = {
        "parameter": ("sku", "item"),
        "field": ("amount", "unitPrice"),
        "endpoint": ("price", "quote"),
        "build": ("first", "second"),
    }

    @staticmethod
    def make(folder: Path) -> None:
        # Two real builds, as each has its own build id and its own ids for the server actions.
        for release in Site.renames["build"]:
            building.run(["npm", "run", "build"], folder, RELEASE=release)

    def start(self) -> None:
        program = str(self.folder.parent / "node_modules/next/dist/bin/next")
        self._server = self.spawn_node(program, "start", "-H", "127.0.0.1", RELEASE=self.names["build"])

    def drift(self, kind: str) -> None:
        super().drift(kind)
        if kind == "build":
            old = self._server
            self.start()
            stop(old)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/products/{sku}/reviews", self.review_page),
            web.get("/api/products/{sku}/{note:warranty|recall}", self.note),
            web.get("/api/{endpoint}", self.price),
        ]

    async def price(self, request: web.Request) -> web.Response:
        product = self.asked_for(request)
        return web.json_response({"sku": product.sku, self.names["field"]: product.price, "currency": "USD"})

    async def review_page(self, request: web.Request) -> web.Response:
        product, page = self.product(request.match_info["sku"]), number(request.query.get("page", 1), 1)
        reviews, _ = self.reviews(product, (page - 1) * REVIEWS_PER_PAGE)
        pages = -(-len(product.reviews) // REVIEWS_PER_PAGE)
        return web.json_response({"reviews": reviews, "page": page, "totalPages": pages})

    async def note(self, request: web.Request) -> web.Response:
        product = self.product(request.match_info["sku"])
        text = product.warranty if request.match_info["note"] == "warranty" else product.extra
        return web.json_response({"text": text})
