import asyncio

from pageset_handlers.page import Page
from tests.discover.pages import PAGE_URL, response


def data_of(html):
    return asyncio.run(Page().handle(response(PAGE_URL, html)))


def test_a_page_gives_its_head_structured_data_and_state():
    html = """<title> Blue
    kettle</title><meta name="Description" content="Boils."><link rel="canonical" href="7.html">
    <meta property="og:title" content="Kettle"><meta property="product:price:amount" content="9">
    <script type="application/ld+json">[{"@type": "Product"}]</script><script type="application/ld+json">{oops</script>
    <script id="__NEXT_DATA__" type="application/json">{"props": 1}</script>
    <script type="application/json" data-sveltekit-fetched data-url="/api/a">{"body": "{\\"b\\": 2}"}</script>
    <script>window.__STATE__ = {id: 7}; window.dataLayer = window.dataLayer || []</script>
    <div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Kettle</h1>
    <img itemprop="image" src="/a.png"><img itemprop="image" src="/b.png">
    <p itemprop="offers" itemscope><meta itemprop="price" content="9"></p></div><svg><title>Icon</title></svg>"""
    images = ["https://shop.example/a.png", "https://shop.example/b.png"]
    assert data_of(html) == {
        "title": "Blue kettle",
        "description": "Boils.",
        "canonical": PAGE_URL,
        "openGraph": {"title": "Kettle", "product:price:amount": "9"},
        "jsonLd": [{"@type": "Product"}],
        "microdata": [
            {
                "@type": "https://schema.org/Product",
                "name": "Kettle",
                "image": images,
                "offers": {"price": "9"},
            }
        ],
        "state": {"__STATE__": {"id": 7}, "__NEXT_DATA__": {"props": 1}, "/api/a": {"b": 2}},
    }


def test_empty_keys_are_left_out():
    assert data_of("<title></title><p>Text") == {}
