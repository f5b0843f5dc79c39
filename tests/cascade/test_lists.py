"""A list is whole when the site's own evidence says so."""

import json
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

import pageset
from tests.support.site import Reply, call, link, page


def rows(start, stop):
    return [{"id": n} for n in range(start, stop)]


def ids(replies):
    return [row["id"] for reply in replies for row in reply.get("items", [reply])]


def outcome(found):
    return found.status, [error["code"] for error in found.errors]


@pytest.fixture(params=["detection", "recipe"])
def get(request, site, crawl):
    """Crawls a page that loads `url`, by detection or under a recipe with this `paging`."""

    def run(url, paging):
        site["/"] = page(call(url))
        if request.param == "detection":
            return crawl("/", retries=0)["/"]
        interfaces = {"list": {"url": url, "rows": {"json": "items"}, "paging": paging}}
        Path("recipe.json").write_text(json.dumps({"pages": {"page": {"interfaces": interfaces}}}))
        return crawl("/", recipe="recipe.json", retries=0)["/"]

    return run


def test_the_page_size_is_what_the_server_gives(site, get):
    def capped(asked):
        start = int(asked.query["offset"])
        return {"items": rows(start, min(start + 5, 25)), "total": 25, "limit": 10}

    site["/list"] = capped
    found = get("/list?offset=0&limit=10", {"param": "offset", "step": 10, "total": {"json": "total"}})
    assert (found.status, ids(found.data["list"])) == ("complete", list(range(25)))


def test_a_total_in_content_range(site, get):
    def ranged(asked):
        start = int(asked.query["offset"])
        stop = min(start + 5, 12)
        return Reply({"items": rows(start, stop)}, headers={"Content-Range": f"{start}-{stop - 1}/12"})

    site["/list"] = ranged
    found = get("/list?offset=0&limit=5", {"param": "offset", "step": 5})
    assert (found.status, ids(found.data["list"])) == ("complete", list(range(12)))


def test_a_list_goes_on_past_its_total_while_it_says_that_there_is_more(site, get):
    def understated(asked):
        n = int(asked.query["page"])
        more = {"hasMore": n < 4, "next": f"/list?page={n + 1}" if n < 4 else None}
        return {"items": rows(n * 3 - 3, n * 3), "total": 6} | more

    site["/list"] = understated
    found = get("/list?page=1", {"param": "page", "total": {"json": "total"}})
    assert (found.errors, ids(found.data["list"])) == ([], list(range(12)))


@pytest.mark.parametrize(("path", "count"), [("/api/list", 9), ("/list", 9), ("/elsewhere", 3)])
def test_a_next_url_that_names_the_host_behind_the_proxy(site, get, make_site, path, count):
    backend = make_site()

    def proxied(asked):
        n = int(asked.query.get("page", 1))
        following = backend.url(f"{path}?page={n + 1}") if n < 3 else None
        return {"items": rows(n * 3 - 3, n * 3), "count": 9, "next": following}

    site["/api/list"] = proxied
    found = get("/api/list", {"next": {"json": "next"}})
    assert not backend.requests
    assert found.status == ("complete" if count == 9 else "partial")
    assert count < 9 or ids(found.data["list"]) == list(range(9))


@pytest.mark.parametrize(
    ("header", "count"),
    [
        ('</m>; title="a, b"; rel="next"', 2),
        ('</a>; rel=prev, </m>; REL="last NEXT"', 2),
        ('</m>; rel="next-archive"', 1),
        ('</m>; title="rel=next"; rel="prev"', 1),
    ],
)
def test_link_headers(site, get, header, count):
    site["/list"], site["/m"] = Reply({"items": rows(0, 1)}, headers={"Link": header}), {"items": rows(1, 2)}
    found = get("/list", {"next": {"header": "link"}})
    assert (found.status, ids(found.data["list"])) == ("complete", list(range(count)))


@pytest.mark.parametrize("odd", ["<h3>Please wait</h3>", page(), {"error": "busy"}, Reply("", 404)])
def test_a_notice_in_place_of_the_next_page(site, get, odd):
    site["/list?page=1"], site["/list?page=2"] = {"items": rows(0, 3), "hasMore": True}, odd
    assert get("/list?page=1", {"param": "page"}).status == "partial"


def test_a_short_list_keeps_its_rows_and_is_fetched_again_by_retry(site, crawl):
    site["/"], site["/list?page=1"] = page(call("/list?page=1")), {"items": rows(0, 2), "total": 4}
    site["/list?page=2"] = {"items": [], "total": 4}
    found = crawl("/")["/"]
    assert (outcome(found), ids(found.data["list"])) == (("partial", ["list_short"]), [0, 1])
    site["/list?page=2"] = {"items": rows(2, 4), "total": 4}
    assert outcome(crawl.again("retry")["/"]) == ("complete", [])


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"items": rows(0, 5), "total": 7}, "partial"),
        ({"data": rows(0, 5), "meta": {"total": 7}}, "partial"),
        ({"items": rows(0, 5), "hasMore": True}, "partial"),
        (Reply(rows(0, 5), 206, {"Content-Range": "0-4/7"}), "partial"),
        (Reply(rows(0, 5), 200, {"Content-Range": "reviews 0-4/5"}), "complete"),
        (Reply(rows(0, 5), 200, {"Content-Range": "bytes 0-54/55"}), "complete"),
        ({"items": rows(0, 5), "total": 5}, "complete"),
        ({"items": [{"price": 30}, {"price": 12}], "total": 42}, "complete"),
        ({"items": rows(0, 2), "total": 42, "currency": "EUR"}, "complete"),
        ({"average": 4.5, "count": 120, "stars": [1, 9, 10, 40, 60]}, "complete"),
        ({"total": 30, "byStars": [{"stars": 5, "count": 20}, {"stars": 4, "count": 10}]}, "complete"),
    ],
)
def test_a_list_with_no_way_on(site, crawl, reply, status):
    site["/"], site["/list"] = page(call("/list")), reply
    assert crawl("/")["/"].status == status


def test_an_inline_list_that_declares_more_rows_than_it_holds(site, crawl):
    def state(items):
        return f'<script id="data" type="application/json">{json.dumps({"r": {"items": items, "total": 7}})}</script>'

    teasers = [{"slug": f"pot-{n}"} for n in range(5)]
    site["/short"], site["/whole"] = page(state(rows(0, 5))), page(state(rows(0, 7)))
    site["/continued"] = page(state(rows(0, 5)), call("/list?offset=5"))
    site["/list"] = {"items": rows(5, 7), "total": 7}
    site["/paged"] = page(state(rows(0, 5)), link("/paged?page=2"))
    site["/teasers"] = page(state(teasers), *(link(f"/p/{row['slug']}") for row in teasers))
    sets = crawl("/short", "/whole", "/continued", "/paged", "/teasers", depth=1)
    assert {path: outcome(one) for path, one in sets.items() if one.errors} == {
        "/short": ("partial", ["list_short"])
    }


def test_a_post_is_paged_by_what_its_body_holds(site, crawl):
    def graphql(asked):
        start = int(json.loads(asked.body)["variables"].get("after", 0))
        info = {"hasNextPage": start < 4, "endCursor": str(start + 2)}
        return {"data": {"reviews": {"items": rows(start, start + 2), "pageInfo": info}}}

    def form(asked):
        fields = parse_qsl(asked.body.decode())
        assert [text for name, text in fields if name == "tag"] == ["a", "b"]
        n = int(dict(fields)["paged"])
        return {"data": {"reviews": {"items": rows(n * 2 - 2, n * 2), "total": 6}}}

    def handler(name, **request):
        members = {
            "discover": lambda self, response: [pageset.Call(f"/{name}", **request)],
            "handle": lambda self, reply: reply.jmespath("data.reviews.items"),
        }
        return type(name, (pageset.Handler,), {"name": name, "many": True, **members})

    site.routes |= {"/": page(), "/graphql": graphql, "/form": form}
    site["/comment"] = {"data": {"reviews": {"items": rows(0, 2), "nextCursor": "x"}}}
    query = "query R($after: String) { reviews(after: $after) { items { id } } }"
    handlers = [
        handler("graphql", json={"query": query, "variables": {}}),
        handler("form", form=[("tag", "a"), ("paged", 1), ("tag", "b")]),
        handler("comment", json={"text": "Fine"}),
    ]
    found = crawl("/", handlers=handlers)["/"]
    assert found.data["graphql"] == found.data["form"] == rows(0, 6)
    assert len(site.hits("/comment")) == 1


COPY = '<link rel="alternate" type="application/json" href="/api/texts/9">'


@pytest.mark.parametrize(
    ("named_by", "status", "expected"),
    [
        (COPY, 200, "complete"),
        (COPY, 404, "complete"),
        (COPY, 500, "partial"),
        (call("/api/texts/9"), 404, "partial"),
    ],
)
def test_a_pager_in_the_json_copy_of_a_page_is_tried_and_promises_nothing(
    site, crawl, named_by, status, expected
):
    site["/"] = page(named_by)
    site["/api/texts/9"] = {"id": 9, "html": '<p>One</p><a class="next" href="/api/texts/9/page/2/">Next</a>'}
    site["/api/texts/9/page/2/"] = Reply({"html": "<p>Two</p>"}, status)
    found = crawl("/", retries=0)["/"]
    assert (found.status, len(site.hits("/api/texts/9/page/2/"))) == (expected, 1)
    assert (found.errors == [], "Two" in str(found.data)) == (expected == "complete", status == 200)
