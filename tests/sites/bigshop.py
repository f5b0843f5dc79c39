"""A large shop, shaped as real ones are. It needs only the standard library.

    with BigShop(2000, sitemap=False) as shop:
        ...  # crawl shop.url, then compare with shop.truth() and shop.requests

    python -m tests.sites.bigshop PORT PRODUCTS [--no-facets] [--no-locales] [--no-paths] [--no-calendar] [--no-sitemap]

Its category tree is five levels deep, with 243 leaves. A listing shows all products below it, 24 to a page, and links
to its filters and orders, whose canonical URL is the bare listing. A product is linked below every category above it,
and has one canonical URL. There are five languages, a blog, an endless calendar and a sitemap. Price and stock come by
fetch(), and replies carry ETags.

For another process, /_truth gives the products and the requests seen (?brief leaves the products out), /_reset clears
the counts, and /_night changes every tenth price.
"""

import json
import re
import sys
import threading
import zlib
from collections import Counter, defaultdict
from functools import lru_cache
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

LEVELS = [
    ["women", "men", "kids"],
    ["clothing", "shoes", "accessories"],
    ["sport", "casual", "formal"],
    ["summer", "winter", "all-year"],
    ["basic", "premium", "outlet"],
]
FACETS = {
    "colour": ["black", "white", "red", "blue", "green", "grey"],
    "size": ["xs", "s", "m", "l", "xl"],
    "brand": ["acme", "borel", "cato", "dune", "elm", "fjord", "gant", "hale"],
}
SORTS = ["price-asc", "price-desc", "newest", "name"]
ADJECTIVES = ["classic", "slim", "cosy", "light", "rugged", "soft", "urban"]
NOUNS = ["jacket", "shirt", "boot", "scarf", "trouser", "sneaker", "belt", "hat", "coat", "dress", "sock"]
PER_PAGE, PER_SITEMAP, POSTS = 24, 5000, 60
HTML, JSON, XML = "text/html; charset=utf-8", "application/json", "application/xml"
NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
APP = """var id = document.getElementById('product').dataset.id;
fetch('/api/price?id=' + id).then(function (r) { return r.json(); }).then(function (d) {
  document.getElementById('price').textContent = '$' + d.price.toFixed(2);
  document.getElementById('stock').textContent = d.inStock ? 'In stock' : 'Sold out'; });"""


def leaf(number):
    return tuple(LEVELS[depth][number // 3**depth % 3] for depth in range(5))


def name(number):
    return f"{ADJECTIVES[number % 7].title()} {NOUNS[number % 11].title()} {number}"


def path_of(number):
    return "/p/" + name(number).lower().replace(" ", "-")


def trait(number, facet):
    return FACETS[facet][zlib.crc32(f"{facet}{number}".encode()) % len(FACETS[facet])]


def entry(href, text, more="", inner=""):
    return f'<li><a{more} href="{escape(href)}">{text}</a>{inner}</li>'


def listed(entries, kind=""):
    return f'<ul class="{kind}">{"".join(entries)}</ul>' if kind else f"<ul>{''.join(entries)}</ul>"


class BigShop:
    def __init__(
        self, products, port=0, *, facets=True, locales=True, paths=True, calendar=True, sitemap=True
    ):
        self.count, self.night = products, 0
        self.facets, self.paths, self.calendar, self.sitemap = facets, paths, calendar, sitemap
        self.locales = ["", "/de", "/fr", "/es", "/it"] if locales else []
        #: Requests by kind. A kind in brackets counts some of the others again.
        self.counts = Counter()
        self.fetched = set()
        self.below = defaultdict(list)
        for number in range(1, products + 1):
            for depth in range(1, 6):
                self.below[leaf(number)[:depth]].append(number)
        self.matching = lru_cache(4096)(self._matching)
        self.lock = threading.Lock()
        self.server = _Server(("127.0.0.1", port), _Answer)
        self.server.shop = self
        self.origin = f"http://127.0.0.1:{self.server.server_port}"
        self.url = f"{self.origin}/"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    @property
    def requests(self):
        return sum(count for kind, count in self.counts.items() if not kind.startswith("("))

    def price(self, number):
        return round(5 + number * 7919 % 19500 / 100 + (self.night if number % 10 == 0 else 0), 2)

    def truth(self):
        return [
            {"url": self.origin + path_of(n), "sku": f"SKU{n:06}", "name": name(n), "price": self.price(n)}
            for n in range(1, self.count + 1)
        ]

    def _matching(self, path, filters, sort):
        found = [n for n in self.below[path] if all(trait(n, facet) == value for facet, value in filters)]
        keys = [self.price, lambda n: -self.price(n), lambda n: -n, name]
        return sorted(found, key=keys[SORTS.index(sort)]) if sort in SORTS else found

    def _cards(self, locale, numbers, kind, path=()):
        under = "/c/" + "/".join(path) if path and self.paths else ""
        card = '<li class="product-card"><a href="{}"><img src="/img/{}.jpg" alt="">{}</a></li>'
        return listed((card.format(locale + under + path_of(n), n, name(n)) for n in numbers), kind)

    def _page(self, locale, here, title, body, canonical=None, head=""):
        menu = (
            entry(f"{locale}/c/{a}", a, inner=listed(entry(f"{locale}/c/{a}/{b}", b) for b in LEVELS[1]))
            for a in LEVELS[0]
        )
        codes = {each: each[1:] or "en" for each in self.locales}
        switch = (entry(each + here, code, f' hreflang="{code}"') for each, code in codes.items())
        alternates = "".join(
            f'<link rel="alternate" hreflang="{code}" href="{self.origin}{each}{canonical or here}">'
            for each, code in codes.items()
        )
        events = f'<a href="{locale}/events/2026/12">Events</a>' * self.calendar
        return (
            f'<!doctype html><html lang="{locale[1:] or "en"}"><head><meta charset="utf-8">'
            f'<title>{title} | Big Shop</title><link rel="canonical" href="{self.origin}{locale}{canonical or here}">'
            f'{alternates}{head}</head><body><header><a href="{locale}/">Big Shop</a><nav>{listed(menu, "menu")}</nav>'
            f"{listed(switch, 'languages')}</header><main><h1>{title}</h1>{body}</main><footer>"
            f'<a href="{locale}/blog">Blog</a> {events} <a href="{locale}/about">About</a></footer></body></html>'
        )

    def _listing(self, locale, path, query):
        here = "/c/" + "/".join(path)
        found = self.matching(path, tuple((f, query[f]) for f in FACETS if f in query), query.get("sort"))
        number, last = int(query.get("page", 1)), max(1, -(-len(found) // PER_PAGE))
        if number > last:
            return None

        def link(text, more="", **change):
            pairs = (query | {"page": None} | change).items()
            new = urlencode(sorted(pair for pair in pairs if pair[1] and pair != ("page", 1)))
            return entry(f"{locale}{here}?{new}".rstrip("?"), text, more)

        body = listed((entry(f"{locale}{here}/{c}", c) for c in [*LEVELS, []][len(path)]), "subcategories")
        if self.facets:
            filters = (
                f"<h3>{facet}</h3>" + listed((link(value, **{facet: value}) for value in values), "facet")
                for facet, values in FACETS.items()
            )
            body += f'<aside class="filters">{"".join(filters)}</aside>'
            body += listed((link(sort, sort=sort) for sort in SORTS), "sort")
        body += f'<p class="count">{len(found)} products</p>'
        body += self._cards(locale, found[(number - 1) * PER_PAGE : number * PER_PAGE], "grid", path)
        near = sorted({1, last, *range(max(1, number - 2), min(last, number + 2) + 1)})
        following = [link("Next", ' rel="next"', page=number + 1)] * (number < last)
        body += listed([*(link(n, page=n) for n in near), *following], "pagination")
        canonical = here + (f"?page={number}" if number > 1 and len(query) == 1 else "")
        whole = f"{here}?{urlencode(sorted(query.items()))}".rstrip("?")
        return self._page(locale, whole, " / ".join(path).title(), body, canonical)

    def _product(self, locale, here, n):
        data = {"@context": "https://schema.org", "@type": "Product", "name": name(n), "sku": f"SKU{n:06}"}
        data |= {"brand": trait(n, "brand"), "image": f"{self.origin}/img/{n}.jpg"}
        crumbs = "".join(
            f'<a href="{locale}/c/{"/".join(leaf(n)[:depth])}">{step}</a> '
            for depth, step in enumerate(leaf(n), 1)
        )
        related = self._cards(locale, ((n + 243 * k - 1) % self.count + 1 for k in range(1, 5)), "related")
        body = (
            f'<nav class="breadcrumb">{crumbs}</nav><div id="product" data-id="{n}">'
            f'<img src="/img/{n}.jpg" alt="{name(n)}"><span class="price" id="price"></span><span id="stock"></span>'
            f"<p>A {name(n).lower()} in {trait(n, 'colour')}.</p></div><h2>Related</h2>{related}"
            '<script src="/static/app.js"></script>'
        )
        head = f'<script type="application/ld+json">{json.dumps(data)}</script>'
        return self._page(locale, here, name(n), body, path_of(n), head)

    def _control(self, path, query):
        if path == "/_reset":
            self.counts.clear()
            self.fetched.clear()
        self.night += path == "/_night"
        found = {"products": self.count, "requests": self.requests, "by_kind": self.counts}
        found["distinct_products_fetched"] = len(self.fetched)
        return found | ({"items": self.truth()} if path == "/_truth" and "brief" not in query else {})

    def answer(self, target):
        """The kind of request, the content type and the body, which is None for a 404."""
        parts = urlsplit(target)
        path, query = parts.path, dict(parse_qsl(parts.query))
        if path in ("/_truth", "/_reset", "/_night"):
            return None, JSON, json.dumps(self._control(path, parts.query))
        if path == "/robots.txt":
            named = f"Sitemap: {self.origin}/sitemap.xml\n" * self.sitemap
            return "robots", "text/plain", f"User-agent: *\nDisallow: /cart\n{named}"
        if path == "/sitemap.xml" and self.sitemap:
            child = f"<sitemap><loc>{self.origin}/sitemap-products-{{}}.xml</loc></sitemap>"
            children = "".join(map(child.format, range(-(-self.count // PER_SITEMAP))))
            return "sitemap", XML, f"<sitemapindex {NAMESPACE}>{children}</sitemapindex>"
        if found := re.fullmatch(r"/sitemap-products-(\d+)\.xml", path):
            numbers = range(1, self.count + 1)[int(found[1]) * PER_SITEMAP :][:PER_SITEMAP]
            urls = "".join(f"<url><loc>{self.origin}{path_of(n)}</loc></url>" for n in numbers)
            return "sitemap", XML, f"<urlset {NAMESPACE}>{urls}</urlset>"
        if path == "/static/app.js":
            return "script", "text/javascript", APP
        if path == "/api/price" and query.get("id", "").isdigit():
            n = int(query["id"])
            offer = {"id": n, "price": self.price(n), "currency": "USD", "inStock": n % 9 > 0}
            return "price", JSON, json.dumps(offer)
        if path.startswith("/img/"):
            return "image", "image/jpeg", b"\xff\xd8\xff\xe0" + path.encode().ljust(20000, b".")
        locale = next((each for each in self.locales[1:] if f"{path}/".startswith(f"{each}/")), "")
        if locale:
            self.counts["(of these, in another locale)"] += 1
        kind, body = self._html(locale, path[len(locale) :] or "/", query)
        return kind, HTML, body

    def _html(self, locale, here, query):
        if here == "/":
            cards = self._cards(locale, range(1, min(self.count, 12) + 1), "grid")
            return "home", self._page(locale, here, "Welcome", cards)
        if (found := re.fullmatch(r"(/c/.+)?/p/[a-z-]+-(\d+)", here)) and 1 <= int(found[2]) <= self.count:
            self.fetched.add(int(found[2]))
            kind = "product under a category" if found[1] else "product"
            return kind, self._product(locale, here, int(found[2]))
        if here.startswith("/c/") and (category := tuple(here[3:].split("/"))) in self.below:
            kind = "filtered or sorted listing" if set(query) - {"page"} else "listing"
            return kind, self._listing(locale, category, query)
        if here == "/blog":
            posts = (entry(f"{locale}/blog/style-notes-{n}", f"Style notes {n}") for n in range(POSTS))
            return "blog", self._page(locale, here, "Blog", listed(posts))
        if found := re.fullmatch(r"/blog/style-notes-(\d+)", here):
            card = self._cards(locale, [int(found[1]) % self.count + 1], "")
            body = f"<article><p>What to wear this week.</p>{card}</article>"
            return "blog", self._page(locale, here, f"Style notes {found[1]}", body)
        if found := re.fullmatch(r"/events/(\d+)/(\d+)(/\d+)?", here):
            month = int(found[1]) * 12 + int(found[2]) - 1
            days = "".join(
                f'<td><a href="{locale}{here}/{d}">{d}</a></td>' for d in range(1, 29) if not found[3]
            )
            turns = "".join(
                f'<a href="{locale}/events/{other // 12}/{other % 12 + 1}">{word} month</a>'
                for other, word in ((month - 1, "Previous"), (month + 1, "Next"))
            )
            body = f"<table><tr>{days}</tr></table><p>No events.</p>{turns}"
            return "calendar", self._page(locale, here, "Events", body)
        if here == "/about":
            return "about", self._page(locale, here, "About", "<p>We sell things.</p>")
        return "404", None


class _Answer(BaseHTTPRequestHandler):
    protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

    def do_GET(self):
        shop = self.server.shop
        with shop.lock:
            kind, content_type, body = shop.answer(self.path)
            status, body = (404, "Not found") if body is None else (200, body)
            body = body if isinstance(body, bytes) else body.encode()
            tag = f'"{zlib.crc32(body):x}"'
            if status == 200 and self.headers.get("If-None-Match") == tag:
                status, body = 304, b""
                shop.counts["(of these, 304)"] += 1
            if kind:
                shop.counts[kind] += 1
        self.send_response(status)
        for header in (("Content-Type", content_type), ("Content-Length", len(body)), ("ETag", tag)):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


if __name__ == "__main__":
    left_out = {flag.removeprefix("--no-"): False for flag in sys.argv[3:]}
    BigShop(int(sys.argv[2]), int(sys.argv[1]), **left_out).server.serve_forever()
