"""A small shop whose URLs, lists and faults each test chooses."""

import re

from tests.support.site import Reply

MENU = ("tools", "toys")


def document(title, body, head="", lang="en", menu=""):
    links = "".join(f'<a href="/c/{name}">{name}</a>' for name in MENU)
    return (
        f'<!doctype html><html lang="{lang}"><head><title>{title}</title>{head}</head><body>'
        f'<header><a href="/">Shop</a><nav>{links}{menu}</nav></header>'
        f"<main><h1>{title}</h1>{body}</main></body></html>"
    )


def cards(urls):
    items = (
        f'<li class="card {"odd" if at % 2 else "even"}"><a href="{url}"><img src="/i.png" alt=""></a>'
        f'<h3><a href="{url}">Thing {at}</a></h3><span>£{at + 1}.00</span></li>'
        for at, url in enumerate(urls)
    )
    return f'<ul class="grid">{"".join(items)}</ul>'


def product(name, price=9.5, more="", **frame):
    body = (
        f'<div class="product"><p class="price">£{price:.2f}</p><p class="about">All about the {name}.</p>'
        f'<form action="/cart" method="post"><button>Add to basket</button></form></div>{more}'
    )
    return document(name, body, **frame)


class Shop:
    """Two categories of `size` products each, five to a page."""

    def __init__(self, site, size=12, *, declares=True, menu="", head=""):
        self.site, self.size, self.declares, self.menu, self.head = site, size, declares, menu, head
        self.ids = {name: range(at * size + 1, (at + 1) * size + 1) for at, name in enumerate(MENU)}
        site["/"] = lambda _: document("Welcome", self.featured, self.head, menu=self.menu)
        self.featured = cards(map(self.path, (1, 2)))
        site.otherwise = self.answer

    def path(self, number, category=None):
        return f"/item/thing-{number}"

    def extras(self, category):
        return ""

    def shown(self, category, query):
        return list(self.ids[category])

    def listing(self, category, query):
        ids, number = self.shown(category, query), int(query.get("page", 1))
        some = ids[(number - 1) * 5 : number * 5]
        count = (
            f"<p>Showing {number * 5 - 4} to {number * 5 - 5 + len(some)} of {self.total(category, ids)}</p>"
        )
        kept = "".join(f"{name}={value}&" for name, value in query.items() if name != "page")
        pager = f'<a href="?{kept}page={number + 1}">Next</a>' * (number * 5 < len(ids))
        grid = cards(self.path(each, category) for each in some)
        return document(
            category, count * self.declares + grid + pager + self.extras(category), menu=self.menu
        )

    def total(self, category, ids):
        return len(ids)

    def item(self, number):
        return product(f"Thing {number}", number + 0.5, menu=self.menu)

    def answer(self, request):
        if found := re.search(r"thing-(\d+)", request.path):
            return self.item(int(found[1]))
        category = request.path.removeprefix("/c/")
        return self.listing(category, request.query) if category in self.ids else Reply("", 404)


def sitemap(urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
