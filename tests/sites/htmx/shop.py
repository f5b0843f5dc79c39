"""htmx over a Python server, in Spanish: every reply is a fragment of HTML.

Listings scroll without end. The stock is polled. Reviews load when scrolled to, and go on by a button. A
fragment's own URL, asked for without `HX-Request`, is refused. The cookie banner posts its consent, and
the wish list is written by a GET.
"""

from pathlib import Path

from aiohttp import web

from tests.sites.catalogue import CATEGORIES, REVIEWS_PER_PAGE
from tests.sites.shop import Shop, number, refusal

PAGE = """<!doctype html>
<html lang="es"><head><meta charset="utf-8"><title>{title}</title>
<script src="/static/htmx.min.js"></script>
<style>.tarjeta {{ height: 260px }} .ficha {{ min-height: 1400px }} .oculto {{ display: none }}
#cookies {{ position: fixed; right: 0; bottom: 0; background: #eee }}</style></head>
<body><nav><a href="/">La Ferretería</a> {menu}</nav>
<main><h1>{title}</h1>{body}</main>
<div id="cookies" role="dialog">Usamos cookies.
<button hx-post="/cookies/aceptar" hx-target="#cookies" hx-swap="delete">Aceptar y ver más</button></div>
</body></html>"""

PRODUCT = """<div class="ficha" data-sku="{sku}"><p>{description}</p>
<div hx-get="/fragmentos/{endpoint}?{parameter}={sku}" hx-trigger="load">Cargando…</div>
<div hx-get="/articulo/{id}/existencias" hx-trigger="load, every 2s"></div>
{notes}
<button hx-post="/cesta/anadir" hx-vals='{{"sku": "{sku}"}}' hx-swap="none">Añadir a la cesta</button>
<button hx-get="/favoritos/anadir?sku={sku}" hx-swap="none" title="Favoritos">♡</button>
<button class="oculto" hx-post="/cesta/anadir" hx-swap="none">Ver más</button>
<button disabled hx-post="/boletin" hx-swap="none">Avísame</button></div>
<h2>Opiniones</h2>
<div hx-get="/articulo/{id}/opiniones?desde=0" hx-trigger="revealed" hx-swap="outerHTML">Cargando…</div>"""

REVIEW = """<blockquote class="opinion"><p>{text}</p><cite>{author}</cite> <span>{rating}/5</span>
<button hx-post="/opiniones/{id}/votar" hx-swap="none">Útil</button></blockquote>"""


class Site(Shop):
    tools = ("npm",)
    product_path = "/articulo/{id}-{slug}.html"
    trap = r"^\w+ /(cesta/|favoritos/|cookies/|boletin|opiniones/\w+/votar)"
    renames = {
        "parameter": ("ref", "codigo"),
        "field": ("precio", "importe"),
        "endpoint": ("precio", "tarifa"),
    }

    @staticmethod
    def make(folder: Path) -> None:
        """htmx is served as npm ships it."""

    def routes(self) -> list[web.RouteDef]:
        return [
            web.static("/static", self.folder.parent / "node_modules/htmx.org/dist"),
            web.get("/", self.home),
            web.get("/seccion/{name}", self.category),
            web.get("/seccion/{name}/articulos", self.more_cards),
            web.get(r"/articulo/{id:\d+}-{slug}.html", self.product_page),
            web.get("/articulo/{id}/opiniones", self.review_page),
            web.get("/articulo/{id}/{part:existencias|garantia|aviso}", self.part),
            web.get("/fragmentos/{endpoint}", self.price),
        ]

    async def home(self, request: web.Request) -> web.Response:
        return _page("La Ferretería", "<p>De todo para la casa.</p>")

    async def category(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        return _page(name, self.cards(name, 1))

    async def more_cards(self, request: web.Request) -> web.Response:
        return _fragment(
            request, self.cards(request.match_info["name"], number(request.query.get("pagina"), 1))
        )

    def cards(self, name: str, page: int) -> str:
        listing = self.listing(name, (page - 1) * self.page_size)
        html = "".join(
            f'<div class="tarjeta"><a href="{self.product_path.format(**item)}">{item["name"]}</a></div>'
            for item in listing["items"]
        )
        if page * self.page_size < listing["total"]:
            url = f"/seccion/{name}/articulos?pagina={page + 1}"
            html += f'<div hx-get="{url}" hx-trigger="revealed" hx-swap="outerHTML">Cargando…</div>'
        return html

    async def product_page(self, request: web.Request) -> web.Response:
        product = self.product(request.match_info["id"])
        notes = "".join(
            f'<aside hx-get="/articulo/{product.id}/{part}" hx-trigger="load"></aside>'
            for part, text in (("garantia", product.warranty), ("aviso", product.extra))
            if text
        )
        return _page(product.name, PRODUCT.format(**product.card(), **self.names, notes=notes))

    async def price(self, request: web.Request) -> web.Response:
        amount = str(self.asked_for(request).price).replace(".", ",")
        return _fragment(request, f'<strong class="{self.names["field"]}">{amount} €</strong>')

    async def part(self, request: web.Request) -> web.Response:
        product, part = self.product(request.match_info["id"]), request.match_info["part"]
        texts = {
            "existencias": f"Quedan {product.stock}",
            "garantia": product.warranty,
            "aviso": product.extra,
        }
        return _fragment(request, f'<p class="{part}">{texts[part] or ""}</p>')

    async def review_page(self, request: web.Request) -> web.Response:
        product, offset = self.product(request.match_info["id"]), number(request.query.get("desde", 0))
        reviews, more = self.reviews(product, offset)
        html = "".join(REVIEW.format(**review) for review in reviews) or "<p>Aún no hay opiniones.</p>"
        if more:
            url = f"/articulo/{product.id}/opiniones?desde={offset + REVIEWS_PER_PAGE}"
            html += f'<button hx-get="{url}" hx-swap="outerHTML">Ver más opiniones</button>'
        return _fragment(request, html)


def _page(title: str, body: str) -> web.Response:
    menu = " ".join(f'<a href="/seccion/{name}">{name}</a>' for name in CATEGORIES)
    return web.Response(text=PAGE.format(title=title, menu=menu, body=body), content_type="text/html")


def _fragment(request: web.Request, html: str) -> web.Response:
    if request.headers.get("HX-Request") != "true":
        raise refusal(web.HTTPBadRequest, "only for htmx")
    return web.Response(text=html, content_type="text/html")
