"""What a recipe's rate, priority and long lists come to in a running crawl."""

from pathlib import Path

import pageset
from tests.support.site import Reply, link, page

SHOP = """
pages:
  listing:
    match: /list
    LISTING
    links: {url: {css: "a::attr(href)", all: true}}
  product: {match: /item, PRODUCT}
"""


def recipe(listing="", product=""):
    Path("recipe.yaml").write_text(SHOP.replace("LISTING", listing).replace("PRODUCT", product))
    return "recipe.yaml"


def test_list_pages_keep_their_rate_while_products_run_free(site, crawl):
    site["/list"] = lambda request: page(*(link(f"/item?n={request.query['n']}-{n}") for n in range(10)))
    site["/item"] = page()
    assert len(crawl("/list?n={1-3}", recipe=recipe("rate: 1"))) == 33
    first, _, last = site.hits("/list")
    assert last.at - first.at > 1.8
    assert sum(request.at < last.at for request in site.hits("/item")) >= 10


def test_a_kind_of_higher_priority_goes_before_those_that_were_queued_first(site, crawl):
    site["/list"] = lambda request: Reply(page(link(f"/item?n={request.query['n']}")), delay=0.03)
    site["/item"] = page()
    crawl("/list?n={1-40}", recipe=recipe(product="priority: 1"), concurrency=1)
    assert site.hits("/item")[0].at < site.hits("/list")[25].at


def test_a_long_list_keeps_every_row_in_order(site, crawl):
    site["/list"] = lambda request: page(
        "<b>90</b>", *(f"<li>{request.query.get('p', 1)}.{n}</li>" for n in (1, 2))
    )
    rows = 'rows: {css: li}\n    fields: {text: {css: "::text"}}\n    paging: {param: p, pages: {css: "b::text"}}'
    expected = [{"text": f"{number}.{n}"} for number in range(1, 91) for n in (1, 2)]
    stored = pageset.crawl(site.url("/list"), recipe=recipe(rows))
    assert [each.data["page"] for each in stored.page_sets()] == [expected]
    assert [each.data["page"] for each in stored.reparse().page_sets()] == [expected]
