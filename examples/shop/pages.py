"""The shop's HTML. What all pages share is built once."""

from html import escape

from examples.shop import catalog

LISTED = 24

_ROOMS = ["Kitchen", "Dining", "Living room", "Bedroom", "Bathroom", "Garden", "Office", "Workshop"]
_SHELVES = ["New in", "Best sellers", "Gifts", "Essentials", "Outlet", "Brands"]
_TOPICS = ["Delivery", "Returns", "Payment", "Warranty", "Contact", "Stores", "Careers", "Privacy"]


def _menu() -> str:
    parts = ['<nav class="menu"><ul>']
    for number, room in enumerate(_ROOMS):
        parts.append(f'<li class="room"><span>{room}</span><div class="flyout">')
        for column, shelf in enumerate(_SHELVES):
            parts.append(f'<section class="shelf"><h4>{shelf}</h4><ul>')
            for name in catalog.CATEGORIES:
                href = f"/c/{name}?shelf={number}{column}"
                link = f'<a class="menu-link" title="{room}" href="{href}">{name.title()}</a>'
                parts.append(f'<li class="entry">{link}<i class="icon icon-next"></i></li>')
            parts.append("</ul></section>")
        parts.append("</div></li>")
    return "".join(parts) + "</ul></nav>"


def _footer() -> str:
    columns = "".join(
        f'<dl class="help"><dt>{topic}</dt>'
        + "".join(f'<dd><a href="/help/{topic.lower()}#{n}">{topic}, part {n}</a></dd>' for n in range(1, 9))
        + "</dl>"
        for topic in _TOPICS
    )
    return f"<footer>{columns}<p>A demo shop. Nothing here is for sale.</p></footer></body></html>"


_HEAD = """<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><link rel="stylesheet" href="/static/shop.css">"""
_HEADER = f"""</head><body><header><a class="logo" href="/">Demo shop</a>
<form action="/search"><input name="q" aria-label="Search"><button>Search</button></form>
<a href="/cart">Cart</a> <a href="/account/logout">Sign out</a></header>{_menu()}""".encode()
_FOOTER = _footer().encode()

STYLE = b"""
body { font: 16px/1.5 system-ui, sans-serif; margin: 0; color: #222 }
header, .menu > ul, footer { display: flex; flex-wrap: wrap; gap: 1.5rem; padding: .75rem 2rem; margin: 0 }
header { background: #f3efe7 } .logo { font-weight: 700; margin-right: auto } a { color: #175d8d }
.menu { position: relative; border-bottom: 1px solid #ddd } .menu ul { list-style: none }
.flyout { display: none; position: absolute; left: 0; right: 0; padding: 1rem 2rem; background: #fafafa }
.room:hover .flyout { display: flex; gap: 2rem } .shelf ul { padding: 0 }
main { max-width: 50rem; margin: 2rem auto; padding: 0 1rem } #price { font-size: 2rem; color: #b12704 }
footer { background: #f3f3f3; font-size: 13px } dd { margin: 0 }
"""


def _page(head: str, main: str) -> bytes:
    return b"".join([(_HEAD + head).encode(), _HEADER, f"<main>{main}</main>".encode(), _FOOTER])


def product(sku: int) -> bytes:
    title, category = escape(catalog.title(sku)), catalog.category(sku)
    return _page(
        f"""<title>{title} | Demo shop</title><meta property="og:title" content="{title}">
<meta name="description" content="Buy {title} at the demo shop.">
<link rel="canonical" href="/item/{sku}.html">
<link rel="preload" as="fetch" href="/api/variants/{sku}" crossorigin>
<script>var pageConfig = {{api: "/api", product: {{skuid: {sku}, category: "{category}"}}}};</script>
<script src="/static/product.js" defer></script>""",
        f"""<p class="crumbs"><a href="/">Home</a> / <a href="/c/{category}">{category.title()}</a></p>
<h1>{title}</h1><div id="price"></div><p id="stock"></p><p id="seller"></p><ul id="variants"></ul>
<p><a class="button" href="/cart/add?sku={sku}">Add to cart</a>
<button id="buy-now">Buy now</button>
<button id="wish" data-url="/wishlist/add?sku={sku}">Save for later</button></p>
<form method="post" action="/cart/add"><input type="hidden" name="sku" value="{sku}">
<input type="number" name="count" value="2" aria-label="How many"><button>Add several</button></form>
<h2>Description</h2><div id="description" data-url="/fragments/description/{sku}"></div>
<h2>Reviews</h2><div id="reviews" data-url="/api/reviews?productId={sku}&amp;page=1"></div>
<h2>Customers also viewed</h2><ul id="related"></ul>""",
    )


def deal(sku: int) -> bytes:
    """An empty shell, as a client-side app serves: its script asks for everything by POST."""
    return _page(
        '<title>Deal | Demo shop</title><script src="/static/deal.js" defer></script>',
        '<div id="app"></div>',
    )


def description(sku: int) -> bytes:
    text = escape(catalog.description(sku))
    return f'<div class="description"><p>{text}</p><ul><li>Two-year warranty</li></ul></div>'.encode()


def listing(category: str, page: int, products: int) -> bytes:
    skus = range(catalog.CATEGORIES.index(category) + 1, products + 1, len(catalog.CATEGORIES))
    items = "".join(
        f'<li><a class="product" href="/item/{sku}.html">{escape(catalog.title(sku))}</a></li>'
        for sku in skus[(page - 1) * LISTED : page * LISTED]
    )
    more = f'<a rel="next" href="/c/{category}?page={page + 1}">Next</a>' if page * LISTED < len(skus) else ""
    name = category.title()
    return _page(f"<title>{name} | Demo shop</title>", f"<h1>{name}</h1><ul>{items}</ul>{more}")


def plain(heading: str) -> bytes:
    links = "".join(f'<li><a href="/c/{name}">{name.title()}</a></li>' for name in catalog.CATEGORIES)
    return _page(f"<title>{heading}</title>", f"<h1>{heading}</h1><ul>{links}</ul>")
