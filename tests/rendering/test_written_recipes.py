"""`pageset recipe` and `learn` write what a crawl did, and a crawl under that gives the same tables."""

import json
from pathlib import Path

from pageset.learn.kinds import Kind, arrange
from tests.support.commands import exported, run
from tests.support.site import Reply, link, page

CRAWL = ("--table", "products", "-o", "products.csv")


def script(site, code):
    """Only a browser can tell what it asks for."""
    app = f"const get = url => window['fet' + 'ch'](url).then(r => r.json()); {code}"
    site["/app.js"] = Reply(app, headers={"Content-Type": "text/javascript"})
    return '<script src="/app.js"></script>'


def product(number, *more):
    offer = {"@type": "Offer", "price": number, "priceCurrency": "EUR"}
    markup = json.dumps({"@type": "Product", "name": f"Kettle {number}", "offers": offer})
    return page(f"<h1>Kettle {number}</h1>", f'<script type="application/ld+json">{markup}</script>', *more)


def cards(numbers, path):
    card = '<li class="card"><a href="{0}"><img src="/k.png">Kettle {1}</a> <b>{1},00 €</b></li>'
    return f"<ul>{''.join(card.format(path.format(n), n) for n in numbers)}</ul>"


def prices():
    return {row["url"]: row["price"] for row in exported("--table", "products")}


def test_a_recipe_finds_the_pages_that_its_crawl_did_and_no_more(site):
    site["/"] = page(link("/kettles"), link("/about"), link("/cart/add?id=1"))
    site["/about"] = page("<h1>About us</h1>", link("/old-kettle"))
    site["/old-kettle"] = Reply("", status=301, headers={"Location": "/p/10"})

    def listing(request):
        start = 16 if "page" in request.query else 10
        pager = '<a rel="next" href="/kettles?page=2">Next</a>' * (start == 10)
        return page("<h1>Kettles</h1>", cards(range(start, start + 6), "/p/{}"), pager)

    site["/kettles"] = listing
    for number in range(10, 22):
        site[f"/p/{number}"] = product(number)
    run("crawl", site.url(), *CRAWL, "--render", "never")
    first, pages = prices(), {record["url"] for record in exported()}
    run("recipe", "-o", "shop.yaml")
    assert "links:" not in Path("shop.yaml").read_text()
    assert "cards show 12" in run("crawl", "--recipe", "shop.yaml", *CRAWL).stderr
    assert (prices(), {record["url"] for record in exported()}) == (first, pages)
    assert not site.hits("/cart/add")


def test_ids_that_a_script_collects_as_keys_are_traced(site, lightpanda):
    app = script(
        site,
        """const ids = {};
        document.querySelectorAll('.stars').forEach(each => ids[each.dataset.id] = true);
        get('/api/grades?' + Object.keys(ids).map(id => 'ids[]=' + id).join('&'))""",
    )
    site["/"] = page(*(link(f"/p/{n}") for n in range(10, 22)))
    site["/api/grades"] = {"grades": [{"stars": 4}]}
    for n in range(10, 22):
        stars = (f'<i class="stars" data-id="{id}"></i>' for id in (100 + n, 9, n, 100 + n)[: 3 + n % 2])
        site[f"/p/{n}"] = product(n, '<p data-id="1">Related</p>', *stars, app)
    run("crawl", site.url(), "--depth", 2, "--browser", lightpanda)
    assert sum(record["rendered"] for record in exported()) < 8
    run("recipe", "-o", "shop.yaml")
    assert "|unique|sort}" in Path("shop.yaml").read_text()


def test_learn_finds_the_reviews_behind_more_when_the_first_are_inline(site, lightpanda):
    def reviews(number, at):
        return [{"id": 100 * number + n, "text": f"Review {n} of {number}"} for n in range(7)][3 * at - 3 :][
            :3
        ]

    app = script(
        site,
        """let at = 1;
        const button = document.querySelector('button');
        button.onclick = async () => {
            const more = await get(`/api/reviews/${location.pathname.slice(3)}?page=${++at}`);
            more.reviews.forEach(each => button.insertAdjacentHTML('beforebegin', `<p>${each.text}</p>`));
            if (3 * at >= more.total) button.remove();
        }""",
    )
    for n in range(10, 15):
        inline = "".join(f"<p>{each['text']}</p>" for each in reviews(n, 1))
        site[f"/p/{n}"] = product(n, f"<section>{inline}<button>Show more reviews</button></section>", app)
        site[f"/api/reviews/{n}"] = lambda request, n=n: {
            "reviews": reviews(n, int(request.query["page"])),
            "total": 7,
        }
    run("learn", site.url("/p/10"), site.url("/p/11"), "-o", "item.yaml", "--browser", lightpanda)
    run("crawl", site.url("/p/14"), "--recipe", "item.yaml")
    assert all(f"Review {n} of 14" in json.dumps(exported()[0]["data"]) for n in range(3, 7))


def test_a_recipe_pages_a_list_that_the_crawls_pager_did_and_follows_its_seed_to_another_kind(
    site, lightpanda
):
    app = script(
        site,
        """const id = location.pathname.slice(3);
        get(`/api/reviews?item=${id}`).then(first => get('/api/author/' + first.author))""",
    )

    def reviews(request):
        number, at = int(request.query["item"]), int(request.query.get("page", 1))
        rows = [{"id": 10 * number + n, "text": f"Review {n}"} for n in range(5 if number == 17 else 2)]
        more = f"/api/reviews?item={number}&page={at + 1}" if 2 * at < len(rows) else None
        return {"author": 900 + number, "reviews": rows[2 * at - 2 : 2 * at], "next": more}

    site["/"], site["/api/reviews"] = Reply("", status=302, headers={"Location": "/kettles"}), reviews
    site["/kettles"] = page("<h1>Kettles</h1>", cards(range(10, 19), "/p/{}"))
    for n in range(10, 19):
        site[f"/p/{n}"], site[f"/api/author/{900 + n}"] = product(n, app), {"name": f"Author {n}"}

    def got():
        return {each["url"]: each["data"].get("reviews") for each in exported() if "/p/" in each["url"]}

    run("crawl", site.url(), *CRAWL, "--browser", lightpanda)
    first = got()
    run("recipe", "-o", "shop.yaml")
    assert "paging: {auto: true}" in Path("shop.yaml").read_text()
    run("crawl", "--recipe", "shop.yaml", *CRAWL)
    assert got() == first and len(first[site.url("/p/17")]) == 3


def test_pages_of_one_script_come_to_the_kinds_of_their_routes():
    def kind(name, route, count):
        return Kind(name, [f"https://h.example/index.php?route={route}&product_id={n}" for n in range(count)])

    kinds = arrange([kind("product", "product/product", 150), kind("reviews", "product/review", 120)])
    assert [[one.takes(other) for other in kinds] for one in kinds] == [[True, False], [False, True]]
