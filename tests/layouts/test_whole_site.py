"""One URL in, the site's table out, with a count."""

import csv
import itertools
import json
import random
import re
import signal
from pathlib import Path

import pytest

import pageset
from tests.layouts.shop import Shop, cards, document, product, sitemap
from tests.sites.bigshop import BigShop
from tests.support.commands import comparable, exported, run, start
from tests.support.goods import linked_data
from tests.support.site import Reply, redirect


def table(site, *flags, seed="/", status=0):
    """The README's command. Gives the summary and the names in the file."""
    done = run(
        "crawl", site.url(seed), "--table", "products", "-o", "out.csv", "--retries", 0, *flags, status=status
    )
    rows = csv.DictReader(Path("out.csv").read_text().splitlines()) if Path("out.csv").exists() else ()
    return done.stderr, sorted(row["name"] for row in rows)


def things(*numbers):
    return sorted(f"Thing {number}" for each in numbers for number in each)


def coverage(site, **settings):
    return pageset.crawl(site.url("/"), table="products", retries=0, **settings).coverage


def test_a_shop_behind_a_redirect_is_whole_and_says_so(site):
    shop = Shop(site, menu='<a href="/account/orders">Orders</a><a href="/cart/add?id=1">Buy</a>')
    site["/"], site["/account/orders"] = redirect("/c/tools"), redirect("/login")
    site["/login"] = document("Sign in", '<form><input type="password"></form>')
    summary, names = table(site)
    assert names == things(*shop.ids.values())
    assert "products   24 of 24   listings declare 24, cards show 24" in summary
    assert "retry" not in summary and "--depth" not in summary
    counted = json.loads(run("coverage", "--json").stdout)
    assert (
        counted == json.loads(run("crawls", "--json").stdout)[0]["coverage"] == pageset.open_crawl().coverage
    )
    assert (counted["verdict"], counted["notOpened"]) == ("whole", {"actions": 1, "behind a login": 1})
    assert run("coverage", "--list", "login").stdout.split() == [site.url("/account/orders")]
    assert "this crawl has: missing" in run("coverage", "--list", "nonsense", status=2).stderr
    assert {(each["layout"], each["role"]) for each in exported()} == {
        ("category", "listing"),
        ("item", "item"),
    }


def test_a_total_within_the_pager_counts(site):
    shop = Shop(site)
    listing = shop.listing
    shop.listing = lambda *asked: re.sub("<p>Showing.*?</p>", r"<nav>\g<0></nav>", listing(*asked))
    assert coverage(site)["witnesses"] == {"listings": 24, "cards": 24}


def test_a_shop_that_declares_nothing_is_unknown(site):
    Shop(site, declares=False)
    found = coverage(site)
    assert (found["verdict"], found["items"], found["witnesses"]) == ("unknown", 24, {"cards": 24})


@pytest.mark.parametrize("status", [404, 500])
def test_a_hidden_page_of_a_listing_is_counted(site, status):
    Shop(site)
    site["/c/toys?page=3"] = Reply("", status)
    summary, names = table(site, status=3)
    assert len(names) == 22 and "22 of 24" in summary
    assert site.url("/c/toys") in run("coverage", "--list", "missing").stdout


def test_what_a_listing_hides_is_not_missing_if_the_sitemap_gives_it(site):
    shop = Shop(site)
    site["/c/toys?page=3"] = site["/item/thing-99"] = Reply("", 404)
    site["/sitemap.xml"] = sitemap(site.url(shop.path(n)) for n in (*range(1, 25), 99))
    found = coverage(site)
    assert (found["verdict"], found["witnesses"]) == ("whole", {"listings": 24, "cards": 22, "sitemap": 24})


def test_a_broken_category_spoils_the_verdict_and_a_retry_mends_it(site):
    Shop(site)
    site["/c/toys"] = Reply("", 500)
    assert "pageset retry" in table(site, status=3)[0]
    assert pageset.open_crawl().coverage["verdict"] == "unknown"
    del site.routes["/c/toys"]
    assert "24 of 24" in run("retry", "--table", "products", "-o", "out.csv").stderr


def test_a_dead_category_whose_label_has_a_count_is_that_many_short(site):
    Shop(
        site,
        menu='<a href="/c/games">Games</a><a href="/c/games">Games (7)</a><a href="/c/maps">Maps (0)</a>',
    )
    found = coverage(site)
    assert (found["verdict"], found["missing"]) == ("short", 7)
    assert not site.hits("/c/maps")


def test_a_sitemap_on_another_host_gets_no_credentials_and_a_broken_part_leaves_doubt(site, make_site):
    shop, files = Shop(site), make_site()
    site["/robots.txt"] = f"Sitemap: {files.url('/all.xml')}"
    parts = "".join(f"<sitemap><loc>{files.url(name)}</loc></sitemap>" for name in ("/1.xml", "/2.xml"))
    files["/all.xml"], files["/2.xml"] = f"<sitemapindex>{parts}</sitemapindex>", Reply("", 500)
    files["/1.xml"] = sitemap([site.url(shop.path(30)), site.url("/logout")])
    found = coverage(site, headers={"X-Key": "secret-key-1"})
    assert (found["verdict"], found["items"]) == ("unknown", 25)
    assert not site.hits("/logout") and not any("X-Key" in each.headers for each in files.requests)


@pytest.mark.parametrize("platform", ["shopify", "woocommerce"])
def test_a_published_catalogue_names_items(site, platform):
    shop = Shop(
        site, head="<script>window.Shopify = {}; Shopify.theme = {}</script>" * (platform == "shopify")
    )
    shop.path = lambda number, category=None: f"/products/thing-{number}"
    shop.featured = cards(map(shop.path, (1, 2))) + f'<div class="{platform}"></div>'
    site["/products.json"] = {"products": [{"handle": f"thing-{n}"} for n in range(1, 28)]}
    site["/wp-json/wc/store/v1/products"] = [{"permalink": site.url(shop.path(n))} for n in range(1, 28)]
    found = coverage(site)
    assert (found["verdict"], found["items"], found["witnesses"]["catalogue"]) == ("whole", 27, 27)


def test_a_capped_list_is_filled_through_its_filters(site):
    shop = Shop(site, 20)
    shop.total = lambda category, ids: 20 if len(ids) == 15 else len(ids)
    shop.shown = lambda category, query: [
        n for n in shop.ids[category] if query.get("size", str(n % 4)) == str(n % 4)
    ][:15]
    shop.extras = lambda category: "".join(f'<a href="/c/{category}?size={n}">{n}</a>' for n in range(4))
    found = coverage(site)
    assert (found["verdict"], found["items"]) == ("whole", 40)


def test_a_pager_that_posts_leaves_the_table_short(site):
    shop = Shop(site)
    pager = "<a href=\"javascript:__doPostBack('next','')\">Next</a>"
    site["/c/toys"] = document("toys", "<p>12 results</p>" + cards(map(shop.path, range(13, 17))) + pager)
    assert (found := coverage(site))["verdict"] == "short" and found["missing"] == 8


def test_products_far_down_and_under_several_forms_of_url_are_found(site):
    shop = Shop(site, 3)
    forms = ("/item/thing-{}", "/thing-{}.html", "/x/y/thing-{}/")
    shop.menu = '<a href="/d/1">Depot</a>'
    for level in range(1, 5):
        site[f"/d/{level}"] = document(f"Level {level}", f'<a href="/d/{level + 1}">down</a>')
    site["/d/5"] = document("Level 5", cards(forms[n % 3].format(n) for n in range(101, 110)))
    assert table(site)[1] == things(range(1, 7), range(101, 110))


def test_no_product_is_lost_to_a_word_in_its_name(site):
    Shop(site)
    names = ("pixel-9", "switch-2", "canvas-shopping-bag", "temperature-data-logger", "basket")
    options = '<a class="add_to_cart_button" href="/gifts/pixel-9">Select options</a>'
    site["/c/toys"] = document("toys", cards(f"/gifts/{name}" for name in names) + options)
    for name in names:
        site[f"/gifts/{name}"] = product(name)
    assert set(names) <= set(table(site)[1])


def test_products_that_share_a_slug_are_told_from_other_urls_of_one(site):
    shop = Shop(site, 8)
    shop.path = lambda number, category=None: f"/{category or 'tools'}/thing-{number % 8}"
    shop.featured = cards(map(shop.path, (1, 2)))
    site.otherwise = lambda request: (
        product(f"Thing {request.path}") if "thing" in request.path else shop.answer(request)
    )
    assert coverage(site)["items"] == 16


def test_a_session_id_in_links_is_no_part_of_a_url(site):
    shop, visits = Shop(site), itertools.count(10**25)

    def answer(request):
        session = f"s{next(visits)}"
        if not isinstance(html := shop.answer(request), str):
            return html
        marked = re.sub(r'href="(/[^"?]+)"', rf'href="\1?visit={session}"', html)
        return Reply(marked, headers={"Set-Cookie": f"visit={session}; Path=/"})

    site.otherwise = answer
    assert coverage(site)["items"] == 24
    assert not [target for target in site.targets() if "visit=" in target]


def test_pages_that_cannot_give_a_product_are_left(site):
    switch = '<form action="/currency/save" method="post"><a href="EUR">Euro</a></form>'
    shop = Shop(site, 60, menu=switch + "".join(f'<a href="/me?route=my/{n}">{n}</a>' for n in "abc"))
    more = "".join(f'<a href="/me?route=my/{name}">{name}</a>' for name in "defghi")
    site["/me"] = document("Mine", f"<p>Your account has these further pages: {more}</p>")
    shop.path = lambda number, category=None: f"/item/thing-{number}" + "?page=2" * (number == 7)
    shop.featured = cards(map(shop.path, range(1, 5)))
    assert coverage(site)["items"] == 120
    assert (len(site.hits("/me")), site.hits("/EUR")) == (3, [])
    assert "/item/thing-7" in site.targets() and "/item/thing-7?page=2" not in site.targets()


def test_a_page_of_reviews_with_a_products_id_is_no_further_item(site):
    shop = Shop(site, menu='<a href="/reviews.php?product_id=3">Latest review</a>')
    shop.path = lambda number, category=None: f"/product.php?product_id={number}"
    shop.featured = cards(map(shop.path, (1, 2)))
    site["/product.php"] = lambda request: shop.item(int(request.query["product_id"]))
    site["/reviews.php"] = product("Thing 3 [T-3]")
    assert coverage(site)["items"] == 24


def test_routes_by_any_name_are_told_apart_and_a_second_home_page_is_no_product(site):
    home = product(
        "Welcome",
        menu='<a href="/index.php?rt=index/home">Home</a>',
        more=cards(f"/index.php?rt=product/category&path={n}" for n in range(1, 9)),
    )

    def answer(request):
        if "product_id" in request.query:
            return product(f"Thing {request.query['product_id']}")
        ids = (f"{request.query['path']}{n}" for n in (1, 2)) if "path" in request.query else None
        return document("Range", cards(f"?rt=product/product&product_id={n}" for n in ids)) if ids else home

    site.otherwise = answer
    assert table(site)[1] == things(range(11, 91, 10), range(12, 92, 10))


def test_the_reviews_of_every_product_are_opened_although_their_urls_end_alike(site):
    shop = Shop(site)
    links = '<a href="/item/thing-{0}/reviews/">All reviews</a> or <a href="/item/thing-{0}/reviews/add/">yours</a>'
    shop.item = lambda number: product(f"Thing {number}", more=f"<p>You can read {links.format(number)}</p>")
    for number in range(1, 25):
        text = " ".join(f"Reader{chr(96 + number)}{letter} likes it" for letter in "abcdefghijklmnopqrst" * 2)
        site[f"/item/thing-{number}/reviews/"] = document("Reviews", f"<p>{text}</p>")
    assert pageset.crawl(site.url("/"), table="reviews").coverage["items"] == 24
    assert [sum(each.endswith(end) for each in site.targets()) for end in ("/reviews/", "/add/")] == [24, 0]


def test_pages_of_comments_that_a_sidebar_links_to_belong_to_their_product(site, db):
    latest = (
        '<div class="latest-comments"><ol><li class="comment"><span class="author">Ann</span> on '
        '<a href="/item/thing-3/comment-page-1/#comment-1">Thing 3</a></li></ol></div>'
    )
    newest = linked_data(name="Thing 3", review={"reviewBody": "The newest of them.", "author": "Bo"})
    oldest = '<div class="review"><b class="author">Ann</b><i class="stars-4"></i><p>The oldest.</p></div>'
    shop = Shop(site, menu='<a href="/item/thing-3/comment-page-1/">Latest</a>')
    site["/item/thing-3"] = product("Thing 3", more=newest + latest)
    home = '<link rel="canonical" href="/item/thing-3/comment-page-1/">'
    site["/item/thing-3/comment-page-1/"] = product("Thing 3", 3, newest + oldest + latest, head=home)
    summary, names = table(site, "--db", db)
    assert names == things(*shop.ids.values()) and "products   24 of 24" in summary
    found = sorted((row["url"], row["text"]) for row in exported("--table", "reviews", "--db", db))
    assert found == [(site.url("/item/thing-3"), text) for text in ("The newest of them.", "The oldest.")]


def test_reviews_by_a_products_id_are_opened_whoever_links_to_them_first(site):
    link = '<p>See <a href="/product_reviews.php?products_id={}">what people say</a></p>'.format
    shop = Shop(site, 60, menu='<a href="/latest">Latest</a>')
    shop.item = lambda number: product(f"Thing {number}", more=link(number))
    site["/latest"] = document("Latest", "".join(map(link, range(1, 121))))
    site["/product_reviews.php"] = lambda request: document(
        "Reviews", " ".join(f"Reader{chr(97 + n % 26) * (1 + n // 26)} {request.query}" for n in range(50))
    )
    assert pageset.crawl(site.url("/"), table="reviews").coverage["items"] == 120
    assert len(site.hits("/product_reviews.php")) == 120


def test_a_further_page_of_a_thread_is_opened_and_is_no_further_item(site):
    def thread(request):
        said = f"<p>What was said in {request.path} on page {request.query.get('page', 1)}. </p>"
        return document(request.path, said * 20)

    rows = (
        f'<li><h3><a href="/t/topic-{n}">Topic {n}</a></h3><p>Its pages: <a href="/t/topic-{n}?page=2">2</a></p></li>'
        for n in range(6)
    )
    site["/c/tools"] = site["/c/toys"] = Reply("", 404)
    site["/"] = document("Forum", '<a href="/all">All topics</a>')
    site["/all"], site.otherwise = document("Topics", f"<ul>{''.join(rows)}</ul>"), thread
    assert pageset.crawl(site.url("/"), table="comments").coverage["items"] == 6
    assert sum(target.endswith("?page=2") for target in site.targets()) == 6


def test_a_long_menu_is_left_once_one_list_has_shown_every_product(site):
    shop = Shop(site, menu="".join(f'<a href="/d/shelf-{n}">Shelf {n}</a>' for n in range(300)))
    shop.ids = {"tools": range(1, 13), "toys": range(1, 4)}
    site.otherwise = lambda request: (
        document("Empty", "") if "shelf" in request.path else shop.answer(request)
    )
    assert (found := coverage(site))["verdict"] == "whole" and found["items"] == 12
    assert len(site.requests) < 150


def test_a_home_page_is_no_product_although_all_its_links_are_dead(site):
    site["/"] = product("Welcome", more=cards(f"/item/thing-{n}" for n in range(4)))
    assert table(site, status=3)[1] == []


def test_a_filter_that_leaves_one_card_is_no_product(site):
    shop = Shop(site, menu='<a href="/c/new">New</a><a href="/c/best">Best</a>')
    card = (
        '<p><a href="/item/thing-3">Thing 3</a><b class="price">£3.50</b><button name="buy">Buy</button></p>'
    )
    site["/c/new"], site["/c/best"] = (document(title, card, menu=shop.menu) for title in ("New", "Best"))
    summary, names = table(site)
    assert names == things(*shop.ids.values()) and "products   24 of 24" in summary


def test_a_page_of_a_variant_is_no_further_item(site):
    shop = Shop(site)
    sizes = "".join(f'<a href="/item/size-{size}-of-{{0}}">{size}</a><br>' for size in "abc")
    shop.item = lambda number: product(f"Thing {number}", more=sizes.format(number))
    for number in range(1, 25):
        for size in "abc":
            site[f"/item/size-{size}-of-{number}"] = product(f"Thing {number} ({size})")
    assert (found := coverage(site))["verdict"] == "whole" and found["items"] == 24


@pytest.mark.parametrize(("twins", "new", "count"), [((3, 9, 20), (), 24), ((3,), (9, 20), 25)])
def test_a_card_of_a_variant_and_its_product_in_the_sitemap_are_one(site, db, twins, new, count):
    shop = Shop(site)
    shop.path = lambda number, category=None: f"/item/thing-{number}" + "-small" * (number in twins)
    site["/sitemap.xml"] = sitemap(site.url(f"/item/thing-{n}") for n in range(1, 25) if n not in new)
    summary, names = table(site, "--db", db)
    assert len(names) == count and f"products   {count} of" in summary


def test_limits_of_the_users_are_no_failure(site):
    shop = Shop(site, 60)
    site["/sitemap.xml"] = sitemap(site.url(shop.path(n)) for n in range(1, 121))
    summary, names = table(site, "--max-pages", 30)
    assert len(names) >= 20 and "by a limit that you set" in summary
    assert "120 of 120" in run("resume", "--max-pages", 500, "--table", "products", "-o", "out.csv").stderr
    summary, names = table(site, "--depth", 2)
    assert names == things((1, 2)) and "the sitemap names 120" in summary
    assert "120 of 120" in run("resume", "--depth", 3, "--table", "products", "-o", "out.csv").stderr
    site.requests.clear()
    assert len(table(site, "--exclude", r"thing-\d\d$", "--exclude", "thing-1")[1]) == 8
    assert not site.hits("/item/thing-10")


def test_a_seed_that_is_an_item_stays_alone(site):
    Shop(site)
    assert table(site, seed="/item/thing-3")[1] == things([3])
    assert site.targets() == ["/item/thing-3"]


def test_an_empty_table_keeps_the_file_and_an_empty_page_fails(site):
    Shop(site)
    table(site, seed="/item/thing-3")
    site["/item/thing-3"] = Reply("", 404)
    assert table(site, seed="/item/thing-3", status=3)[1] == things([3])
    site["/item/thing-3"] = ""
    assert "empty_page" in table(site, seed="/item/thing-3", status=1)[0]


@pytest.mark.parametrize("redirects", [True, False])
def test_one_wall_in_place_of_every_product_is_not_complete(site, redirects):
    shop = Shop(site, 6)
    site["/check"] = wall = document("One moment", "<form><p>Are you over 18?</p><button>Yes</button></form>")
    shop.item = lambda number: redirect("/check") if redirects else wall
    summary, names = table(site, status=3)
    assert not names and "--cookies" in summary
    assert not exported("--status", "complete", "--layout", "check") if redirects else "12 failed" in summary


@pytest.mark.parametrize(("title", "status"), [("toys", 0), ("Sign up to see more", 3)])
def test_empty_pages_past_a_lists_end_are_no_wall(site, title, status):
    shop = Shop(site, declares=False)
    shop.extras = lambda category: (
        "".join(f'<a href="?page={n}">{n}</a> ' for n in range(2, 8)) * (category == "toys")
    )
    for number in range(4, 8):
        site[f"/c/toys?page={number}"] = document(title, "<p>Nothing here</p><button>Close</button>")
    assert table(site, status=status)[1] == things(*shop.ids.values())


def test_a_large_shop_costs_little_more_than_its_products_in_any_language():
    with BigShop(300, sitemap=False) as shop:
        crawl = pageset.crawl(shop.url, table="products", language="DE")
        assert (crawl.coverage["verdict"], crawl.coverage["items"]) == ("whole", 300)
        assert {"other languages", "other orders and filters", "other URLs of an item"} < {
            *crawl.coverage["notOpened"]
        }
        assert shop.counts["calendar"] < 20 and shop.counts["filtered or sorted listing"] < 20
        assert shop.counts["price"] < 310
    items = [each for each in crawl.page_sets() if each.layout == "product"]
    assert len(items) >= 300 and all("/de/" in each.url for each in items)


def test_without_a_table_the_site_is_taken_without_its_repeats():
    with BigShop(40) as shop:
        crawl = pageset.crawl(shop.url, depth=9)
        assert shop.counts["blog"] == 61 and shop.counts["price"] < 55 and shop.counts["calendar"] < 40
    assert crawl.coverage["items"] == 40


def test_the_tree_is_the_same_in_any_order_and_after_a_kill(site, db):
    shop, chance = Shop(site, 30), random.Random(7)
    shop.path = lambda number, category=None: (
        f"/c/{category}/item/thing-{number}" if category else f"/item/thing-{number}"
    )
    shop.item = lambda n: product(f"Thing {n}", more=cards(shop.path((n * k) % 60 + 1) for k in (7, 11)))
    shop.extras = lambda category: f'<a href="/c/{category}?sort=a">a</a><a href="/c/{category}?sort=b">b</a>'
    site.otherwise = lambda request: (
        Reply(found, delay=chance.random() / 20) if isinstance(found := shop.answer(request), str) else found
    )
    flags = ("--table", "products", "-o", "out.csv", "--db", db)
    run("crawl", site.url("/"), *flags)
    whole = comparable(exported("--links", "--db", db))
    site.requests.clear()
    with start("crawl", site.url("/"), *flags) as killed:
        while len(site.requests) < 30 and killed.poll() is None:
            site.closing.wait(0.01)
        killed.send_signal(signal.SIGKILL)
    assert "60 of 60" in run("resume", *flags).stderr
    assert comparable(exported("--links", "--db", db)) == whole
