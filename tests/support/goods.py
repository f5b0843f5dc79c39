"""Parts of a shop's pages."""

import json

from tests.support.site import page

BUY = "<button>Add to cart</button>"


def linked_data(**item):
    return f'<script type="application/ld+json">{json.dumps({"@type": "Product"} | item)}</script>'


def product(name="Blue kettle", price="€24.90", *parts):
    return page(f'<p class="price">{price}</p>', BUY, *parts, title=name)


def cards(*prices):
    each = (
        '<li class="card"><a href="/item/{0}"><img src="/{0}.jpg">Thing {0}</a><b class="price">{1}</b>' + BUY
    )
    return f"<ul>{''.join(each.format(number, price) for number, price in enumerate(prices, 50))}</ul>"
