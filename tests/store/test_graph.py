"""Where pages stand in the tree."""

import random

import pytest

from pageset import Handler, Link
from tests.support.site import Reply, call, link, page, redirect


def breadth_first(seeds, edges, depth):
    """For each page its depth, parent and seed."""
    places = {seed: (1, None, seed) for seed in seeds}
    for level in range(1, depth):
        parents = sorted((seeds.index(root), url) for url, (at, _, root) in places.items() if at == level)
        for _, parent in parents:
            for child in edges[parent]:
                places.setdefault(child, (level + 1, parent, places[parent][2]))
    return places


def random_site(site, rng, size):
    pages = [f"/item/{n}.html" for n in range(size)]
    edges = {url: rng.sample(pages, rng.randint(1, 4)) for url in pages}

    def slow(body):
        # A few long delays let deep paths arrive well before short ones.
        return Reply(body, delay=rng.choice([0, 0, 0, 0.01, 0.02, 0.25]))

    for n, url in enumerate(pages):
        cut = rng.randint(0, len(edges[url]))
        site[url] = slow(page(call(f"/api/related?id={n}"), *map(link, edges[url][:cut])))
        site[f"/api/related?id={n}"] = slow({"items": [{"url": target} for target in edges[url][cut:]]})
    return pages, edges


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_replies_gives_the_tree_of_a_breadth_first_search(site, crawl, db, seed):
    rng = random.Random(seed)
    pages, edges = random_site(site, rng, 45)
    seeds, depth = rng.sample(pages, rng.randint(1, 3)), rng.randint(4, 6)
    sets = crawl(*seeds, depth=depth, db=db, concurrency=32)
    paths = {each.job_id: path for path, each in sets.items()}
    places = {
        path: (each.depth, paths.get(each.parent_set_id), paths[each.root_job_id])
        for path, each in sets.items()
    }
    assert places == breadth_first(seeds, edges, depth)
    for path, each in sets.items():
        assert len(site.hits(path)) == 1
        assert [source["url"] for source in each.linked_from] == sorted(
            site.url(p) for p in sets if path in edges[p]
        )
        assert each.depth == 1 or each.parent_job_id in {
            job.job_id for job in sets[paths[each.parent_set_id]].jobs
        }


def test_a_page_limit_takes_the_same_nearest_pages_every_time(site, crawl):
    taken = []
    for order in range(2):
        _, edges = random_site(site, random.Random(7), 45)
        for reply in site.routes.values():
            reply.delay = random.Random(order + len(str(reply.body))).random() / 30
        taken.append(
            {path: each.depth for path, each in crawl("/item/0.html", depth=9, max_pages=12).items()}
        )
    nearest = sorted(depth for depth, _, _ in breadth_first(["/item/0.html"], edges, 9).values())[:12]
    assert taken[0] == taken[1]
    assert sorted(taken[0].values()) == nearest


@pytest.mark.parametrize("slow", ["/p/old", "/p/older", "/p/new"])
def test_redirects_that_meet_give_one_set(site, crawl, db, slow):
    site["/p/a"] = page(link("/p/old"), link("/p/b"))
    site["/p/b"] = page(link("/p/older"), link("/p/new"))
    site["/p/old"], site["/p/older"] = redirect("/p/new"), redirect("/p/old")
    site["/p/new"], site["/p/end"] = Reply(page(link("/p/end"))), page()
    site.routes[slow].delay = 0.3
    sets = crawl("/p/a", depth=3, follow="all", db=db)
    assert {path: each.depth for path, each in sets.items()} == {
        "/p/a": 1,
        "/p/b": 2,
        "/p/old": 2,
        "/p/end": 3,
    }
    moved = sets["/p/old"]
    assert moved.final_url == site.url("/p/new")
    assert {source["url"] for source in moved.linked_from} == {site.url("/p/a"), site.url("/p/b")}
    assert sets["/p/end"].parent_set_id == moved.job_id == moved.jobs[0].job_id


def test_every_seed_keeps_its_set_and_links_meet_a_seed_that_moved(site, crawl):
    site["/a"], site["/b"] = redirect("/item/1"), redirect("/item/1")
    site["/item/1"] = page(link("/item/2"), link("/about"))
    site["/item/2"] = page(link("/item/1"), link("/item/3"))
    site["/item/3"] = page()
    sets = crawl("/a", "/b", "/a", depth=4)
    assert list(sets) == ["/a", "/b", "/item/2", "/item/3"]
    assert sets["/item/2"].root_job_id == sets["/a"].job_id


def test_a_route_is_part_of_a_page_and_an_anchor_is_not(site, crawl):
    site["/"] = page(*map(link, ["/#/a", "/#!b", "/#top", "/?y=2&x=1", "/?x=1&y=2&_=3"]))
    assert set(crawl("/", depth=2, follow="all")) == {"/", "/#/a", "/#!b", "/?y=2&x=1"}


def test_context_is_inherited_and_every_link_keeps_its_own(site, crawl):
    class Links(Handler):
        name = "links"

        def discover(self, page):
            if page.url.endswith("/top"):
                yield from (Link("/mid", context={"shelf": shelf}) for shelf in "AB")
            elif page.url.endswith("/mid"):
                yield Link("/low", context={"seen": page.context["shelf"]})
                yield Link("https://elsewhere.invalid/")

    site["/top"] = site["/mid"] = site["/low"] = page()
    sets = crawl("/top", depth=3, handlers=[Links], follow="nothing")
    assert sets["/low"].context == {"shelf": "A", "seen": "A"}
    assert [source["context"] for source in sets["/mid"].linked_from] == [{"shelf": "A"}, {"shelf": "B"}]
    assert (sets["/mid"].jobs[-1].status, sets["/mid"].jobs[-1].code) == ("skipped", "out_of_scope")


@pytest.mark.parametrize(
    ("seed", "follow", "expected"),
    [
        ("/item/1.html", "similar", {"/item/1.html", "/item/2.html"}),
        ("/", "similar", {"/", "/item/1.html", "/item/2.html", "/about"}),
        ("/item/1.html", "all", {"/", "/item/1.html", "/item/2.html", "/about"}),
        ("/item/1.html", "about", {"/item/1.html", "/about"}),
    ],
)
def test_follow(site, crawl, seed, follow, expected):
    everywhere = page(
        *map(link, ["/", "/item/1.html", "/item/2.html", "/about", "/logout", "/cart/add?id=1"])
    )
    site["/item/1.html"] = site["/item/2.html"] = site["/about"] = everywhere
    site["/"] = page(link("/"), link("/item/1.html"))
    assert set(crawl(seed, depth=3, follow=follow)) == expected
    assert sorted(site.targets()) == sorted(expected)


def test_a_huge_pattern_is_expanded_only_as_far_as_needed(site, crawl):
    site["/p"] = page()
    assert list(crawl("/p?n={1-900000000}", max_pages=3)) == ["/p?n=1", "/p?n=2", "/p?n=3"]
    assert len(crawl.again("resume", max_pages=5)) == 5
