import asyncio
import threading
from datetime import date
from decimal import Decimal

import pytest

from pageset import Call, Handler, Link
from tests.support.site import Reply, call, in_turn, page


def handler(name, **members):
    return type(name.title(), (Handler,), {"name": name, **members})


def calling(name, url, **members):
    return handler(name, discover=lambda self, _: [Call(url)], **members)


def codes(page_set):
    return [(error["interface"], error["code"]) for error in page_set.errors]


def test_calls_chain_page_and_link_with_the_three_ids(site, crawl):
    class SellerItems(Handler):
        name, after, many = "seller_items", "stock", True

        def discover(self, stock):
            yield Call("/api/seller/items?v=2", params={"id": stock.json()["sellerId"]})

        def follow(self, reply):
            if more := reply.json()["next"]:
                yield Call(more)
            for row in reply.json()["items"]:
                yield Link(f"{row['sku']}.html", context={"seller": reply.parent.job.interface})

        async def handle(self, reply):
            return reply.json()["items"]

    site["/item/1.html"] = page(call("/api/stock"))
    site["/item/2.html"] = site["/item/3.html"] = page()
    site["/api/stock"] = {"sellerId": 7}
    site["/api/seller/items?v=2&id=7"] = {"items": [{"sku": 2}], "next": "?after=2"}
    site["/api/seller/items?after=2"] = {"items": [{"sku": 3}], "next": None}
    sets = crawl("/item/1.html", depth=2, handlers=[SellerItems])
    seed = sets["/item/1.html"]
    assert seed.data["seller_items"] == [{"sku": 2}, {"sku": 3}]
    assert [job.interface for job in seed.jobs] == ["page", "stock", "seller_items", "seller_items"]
    assert [job.parent_job_id for job in seed.jobs] == [None, *(job.job_id for job in seed.jobs[:-1])]
    assert {job.root_job_id for each in sets.values() for job in each.jobs} == {seed.job_id}
    last = sets["/item/3.html"]
    assert (last.parent_job_id, last.parent_set_id) == (seed.jobs[3].job_id, seed.job_id)
    assert (sets["/item/2.html"].context, last.context) == ({"seller": "stock"}, {"seller": "seller_items"})


@pytest.mark.parametrize("kinds", [("def", "def"), ("async", "async"), ("def", "async")])
def test_two_handlers_overlap_in_time(site, crawl, kinds):
    # Neither can return until the other has begun.
    meeting = threading.Barrier(2, timeout=4)

    async def on_loop(self, reply):
        return await asyncio.to_thread(meeting.wait)

    handles = {"def": lambda self, reply: meeting.wait(), "async": on_loop}
    site["/"], site["/a"], site["/b"] = page(), {}, {}
    handlers = [
        calling(name, f"/{name}", handle=handles[kind]) for name, kind in zip("ab", kinds, strict=True)
    ]
    data = crawl("/", handlers=handlers)["/"].data
    assert {data["a"], data["b"]} == {0, 1}


def test_a_reply_goes_to_the_first_handler_by_priority_that_accepts_it(site, crawl):
    site["/"] = page(call("/api/price"), call("/api/other"), call("/api/rest"))
    site["/api/price"], site["/api/other"], site["/api/rest"] = {"p": 1}, {"sellerId": 2}, {"r": 3}
    handlers = [
        handler("low", match="/api/price"),
        handler("high", match="/api/price", priority=1),
        handler("by_body", accepts=lambda self, reply: "sellerId" in reply.json()),
    ]
    data = crawl("/", handlers=handlers)["/"].data
    assert data == {
        "page": {"title": "A page"},
        "high": {"p": 1},
        "by_body": {"sellerId": 2},
        "rest": [{"r": 3}],
    }


def test_a_handler_may_claim_the_page(site, crawl):
    site["/item/1"] = page("<b>9</b>")
    claim = handler("product", match="/item/", handle=lambda self, reply: reply.css("b::text").get())
    assert crawl("/item/1", handlers=[claim])["/item/1"].data["product"] == "9"


@pytest.mark.parametrize("after", ["page", "slow"])
def test_a_call_that_detection_and_a_handler_both_make_is_made_once(site, crawl, after):
    site["/"] = page(call("/api/price?a=1&b=2&_=5"), call("/slow"))
    site["/api/price"], site["/slow"] = {"p": 1}, Reply({}, delay=0.1)
    own = handler(
        "mine", after=after, discover=lambda self, _: [Call("/api/price?b=2&a=1", headers={"X-A": "1"})]
    )
    found = crawl("/", handlers=[own])["/"]
    assert len(site.hits("/api/price")) == 1
    assert (found.data["mine"], "price" in found.data) == ({"p": 1}, False)


def test_two_handlers_share_one_exchange_and_two_bodies_are_two_jobs(site, crawl):
    site["/"], site["/api"] = page(), lambda request: {"sent": request.body.decode()}
    posts = handler("posts", many=True, handle=lambda self, reply: [reply.json()["sent"]])
    posts.discover = lambda self, _: (
        [Call("/api", form={"p": n}) for n in (1, 2, 1)] + [Call("/api", json=[1])]
    )
    data = crawl("/", handlers=[posts, calling("a", "/api"), calling("b", "/api")])["/"].data
    assert (data["posts"], data["a"], data["b"]) == (["p=1", "p=2", "[1]"], {"sent": ""}, {"sent": ""})
    assert sorted(request.method for request in site.hits("/api")) == ["GET", "POST", "POST", "POST"]


@pytest.mark.parametrize("method", ["accepts", "discover", "check", "follow", "handle"])
def test_a_handler_that_raises_costs_only_its_own_interface(site, crawl, method):
    site["/"], site["/bad"], site["/good"] = page(), {}, {"ok": 1}
    bad = calling("bad", "/bad")
    setattr(bad, method, lambda self, _: {}["nope"])
    found = crawl("/", handlers=[bad, calling("good", "/good")])["/"]
    assert (found.status, found.data["bad"], found.data["good"]) == ("partial", None, {"ok": 1})
    assert set(codes(found)) == {("bad", "handler_error")}
    assert "KeyError: 'nope' (at test_chain.py:" in found.errors[0]["message"]


@pytest.mark.parametrize(
    "members",
    [
        {"handle": lambda self, _: object()},
        {"handle": lambda self, _: {"a": 1}, "many": True},
        {"handle": lambda self, _: exit(1)},
        {"follow": lambda self, _: ["/a/string"]},
        {"follow": lambda self, _: [Call("/x", json=object())]},
        {"check": lambda self, _: True},
    ],
)
def test_a_handler_that_misuses_the_api_is_told_so(site, crawl, members):
    site["/"], site["/bad"] = page(), {}
    found = crawl("/", handlers=[calling("bad", "/bad", **members)])["/"]
    assert (found.status, codes(found)) == ("partial", [("bad", "handler_error")])


def test_a_hanging_async_handler_is_tried_twice(site, crawl):
    tries = []

    async def hang(self, reply):
        tries.append(1)
        await asyncio.Event().wait()

    site["/"], site["/a"] = page(), {}
    found = crawl("/", handlers=[calling("a", "/a", handle=hang)], handler_timeout=0.05)["/"]
    assert (codes(found), len(tries)) == ([("a", "handler_timeout")], 2)


def test_python_values_are_stored_as_json(site, crawl):
    site["/"], site["/a"] = page(), {}
    value = {"d": Decimal("1.5"), "day": date(2026, 1, 31), "t": (1, 2), 3: float("inf")}
    data = crawl("/", handlers=[calling("a", "/a", handle=lambda self, _: value)])["/"].data
    assert data["a"] == {"d": 1.5, "day": "2026-01-31", "t": [1, 2], "3": None}


def test_a_failed_interface_is_null_and_so_is_one_that_waited_for_it(site, crawl):
    site["/"], site["/rows"] = page(), Reply("", 403)
    waiting = calling("waiting", "/x", after="rows", many=True)
    none = handler("none", many=True, discover=lambda self, _: [])
    found = crawl("/", handlers=[calling("rows", "/rows", many=True), waiting, none])["/"]
    assert (found.status, found.data["rows"], found.data["waiting"], found.data["none"]) == (
        "partial",
        None,
        None,
        [],
    )


@pytest.mark.parametrize(
    ("status", "required", "expected"),
    [
        (404, None, "complete"),
        (405, None, "complete"),
        (403, None, "partial"),
        (404, True, "partial"),
        (403, False, "complete"),
    ],
)
def test_which_failures_leave_a_set_partial(site, crawl, status, required, expected):
    site["/"], site["/api/x"] = page(call("/api/x")), Reply("", status)
    found = crawl("/", handlers=[] if required is None else [calling("x", "/api/x", required=required)])["/"]
    assert (found.status, found.data["x"], codes(found)) == (expected, None, [("x", f"http_{status}")])


@pytest.mark.parametrize(("status", "expected"), [(404, "gone"), (410, "gone"), (403, "failed")])
def test_the_status_of_a_page_that_is_not_there(site, crawl, status, expected):
    site["/"] = Reply("no", status)
    found = crawl("/")["/"]
    assert (found.status, found.data, codes(found)) == (expected, {}, [("page", f"http_{status}")])


def test_an_error_inside_a_200_is_retried_and_never_taken_for_no_rows(site, crawl):
    busy = {"success": False, "code": 429}
    site["/"], site["/once"], site["/ever"] = page(), in_turn(busy, [1]), busy
    members = {"many": True, "check": lambda self, reply: "retry" if reply.json() == busy else None}
    found = crawl(
        "/", handlers=[calling(name, f"/{name}", **members) for name in ("once", "ever")], retries=1
    )["/"]
    assert (found.data["once"], found.data["ever"], codes(found)) == ([1], None, [("ever", "reply_retry")])


@pytest.mark.parametrize("pages", [{"": "A", "A": "B", "B": "A"}, None])
def test_paging_that_repeats_stops_and_records_why(site, crawl, pages):
    def follow(self, reply):
        cursor = reply.url.partition("=")[2]
        yield Call(f"?c={pages[cursor] if pages else cursor + 'x'}")

    site["/"], site["/list"] = page(), lambda request: [request.query.get("c", "") if pages else "last"]
    found = crawl("/", handlers=[calling("rows", "/list", many=True, follow=follow)])["/"]
    assert (found.status, found.data["rows"]) == ("complete", ["", "A", "B"] if pages else ["last"])
    assert found.jobs[-1].code == "paging_repeat"


def test_rows_keep_their_order_however_the_replies_arrive(site, crawl):
    site["/"], site["/list"] = (
        page(),
        lambda r: Reply([int(r.query["n"])], delay=(40 - int(r.query["n"])) % 5 / 100),
    )
    rows = handler("rows", many=True, discover=lambda self, _: [Call(f"/list?n={n}") for n in range(40)])
    assert crawl("/", handlers=[rows])["/"].data["rows"] == list(range(40))


def test_calls_made_for_a_paged_list_keep_the_order_of_its_pages(site, crawl):
    def next_page(self, reply):
        return [Call(f"/list?n={reply.json()[0] + 1}")] if reply.json()[0] < 3 else []

    site["/"], site["/list"] = page(), lambda request: [int(request.query["n"])]
    site["/detail"] = lambda request: [request.query["n"]]
    details = handler(
        "details", after="rows", many=True, discover=lambda _, r: [Call(f"/detail?n={r.json()[0]}")]
    )
    found = crawl("/", handlers=[calling("rows", "/list?n=1", many=True, follow=next_page), details])["/"]
    assert found.data["details"] == ["1", "2", "3"]


def test_further_replies_to_a_single_valued_handler_are_not_dropped_in_silence(site, crawl):
    site["/"], site["/api/a"] = page(call("/api/a?n=1"), call("/api/a?n=2")), lambda request: request.query
    found = crawl("/", handlers=[handler("one", match="/api/a")])["/"]
    assert (found.data["one"], codes(found)) == ({"n": "1"}, [("one", "several_replies")])


def test_endless_calls_end_at_the_limit(site, crawl):
    def discover(self, _):
        yield from (Call(f"/list?n={n}") for n in range(10**12))

    site["/"], site["/list"] = page(), lambda request: [request.query["n"]]
    found = crawl("/", handlers=[handler("rows", many=True, discover=discover)], max_calls=3)["/"]
    assert (found.status, found.data["rows"]) == ("partial", ["0", "1", "2"])
    assert "--max-calls" in found.errors[0]["message"]


def test_fragments_that_nest_for_ever_end_at_the_limit(site, crawl):
    site["/"], site["/part"] = page(call("/part?x=a")), lambda request: call(f"/part?x={request.query['x']}a")
    found = crawl("/", max_nesting=4)["/"]
    assert (found.status, len(site.hits("/part")), found.errors[0]["code"]) == ("partial", 4, "too_deep")


@pytest.mark.parametrize(
    ("after", "shared", "headers", "fetches"),
    [
        ("stock", None, {}, 1),
        ("stock", False, {}, 3),
        ("page", None, {}, 3),
        ("page", True, {}, 1),
        ("page", None, {"Cache-Control": "public, max-age=60"}, 1),
        ("page", None, {"Cache-Control": "max-age=60", "Vary": "Cookie"}, 3),
        ("page", None, {"Cache-Control": "private, max-age=60"}, 3),
    ],
)
def test_sets_share_a_response_but_never_a_job(site, crawl, after, shared, headers, fetches):
    site["/p"], site["/stock"], site["/seller"] = page(), {}, Reply({"id": 1}, headers=headers, delay=0.02)
    handlers = [calling("stock", "/stock"), calling("seller", "/seller", after=after, shared=shared)]
    sets = crawl("/p?n={1-3}", handlers=handlers).values()
    assert [each.data["seller"] for each in sets] == [{"id": 1}] * 3
    assert len({job.job_id for each in sets for job in each.jobs}) == 9
    assert len(site.hits("/seller")) == fetches


def test_two_interfaces_never_share_a_name(site, crawl):
    site["/"] = page(call("/shop/price"), call("/promo/price"))
    site["/shop/price"], site["/promo/price"] = [1], [2]
    data = crawl("/")["/"].data
    assert [value for name, value in data.items() if "price" in name] == [[[1]], [[2]]]
