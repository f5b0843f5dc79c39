import pytest

from examples.running import running
from examples.shop import catalog
from tests.support.commands import exported, run


@pytest.mark.parametrize("sku", [1, 4321])
def test_a_draft_from_one_product_gets_another(sku):
    with running() as shop:
        run("probe", f"{shop}/item/{sku}.html", "-o", "draft.yaml")
        run("crawl", f"{shop}/item/77.html", "--recipe", "draft.yaml", "--depth", 2)
    sets = {found["url"].removeprefix(shop): found["data"] for found in exported()}
    assert set(sets) == {f"/item/{number}.html" for number in catalog.depths(77, 2)}
    data = sets["/item/77.html"]
    assert data["page"]["title"] == catalog.title(77)
    assert float(data["price"][0]["p"]) == catalog.price(77)
    assert data["seller"] == catalog.seller(catalog.seller_id(77))
    assert data["reviews"] == catalog.reviews(77)
    assert data["description"]["text"].startswith(catalog.description(77))


def test_values_are_traced_to_the_url_the_dom_and_replies(site):
    script = """<script>
    const slug = location.pathname.split("/").pop();
    fetch("/api/facts/" + slug + ".json?lang=en&t=" + Date.now());
    fetch("/api/talk?thread=" + document.querySelector("meta[name=thread]").content);
    fetch("/api/maker?sku=" + document.getElementById("box").dataset.sku)
      .then(r => r.json()).then(d => fetch(d.links.profile));
    </script>"""
    for slug, number in (("red-kettle", 1), ("pan", 2)):
        tags = (
            f'<meta name="thread" content="t{number}x"><h1>{slug}</h1><p id="box" data-sku="K{number}">a</p>'
        )
        site.routes |= {
            f"/products/{slug}": tags + script,
            f"/api/facts/{slug}.json": {"of": slug},
            f"/api/maker?sku=K{number}": {"links": {"profile": f"/api/profile/{number}"}},
            f"/api/profile/{number}": {"number": number},
        }

    def talk(asked):
        later = "cursor" in asked.query
        return {
            "posts": [{"in": asked.query["thread"], "later": later}],
            "nextCursor": None if later else "c==",
        }

    site.routes["/api/talk"] = talk
    run("probe", f"{site.origin}/products/red-kettle", "-o", "draft.yaml")
    run("crawl", f"{site.origin}/products/pan", "--recipe", "draft.yaml")
    (found,) = exported()
    assert found["data"]["facts"] == {"of": "pan"}
    assert found["data"]["profile"] == {"number": 2}
    assert found["data"]["talk"] == [{"in": "t2x", "later": False}, {"in": "t2x", "later": True}]
    assert [asked.target for asked in site.hits("/api/facts/pan.json")] == ["/api/facts/pan.json?lang=en"]
