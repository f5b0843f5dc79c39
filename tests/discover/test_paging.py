from urllib.parse import parse_qsl, urlsplit

import pytest

from pageset.discover.detector import Detector
from pageset.model.requests import PlannedCall
from tests.discover.pages import ORIGIN, PAGE_URL, calls_of, made, response, site, skipped

ROWS = [{"text": "a"}, {"text": "b"}]
STRIPE = {"object": "list", "data": [{"id": "a"}, {"id": "b"}], "has_more": True}


def after(path, body, headers=(), cap=20):
    reply = response(ORIGIN + path, body, response(PAGE_URL, "<p>"), PlannedCall(path), headers)
    return Detector(cap).paging(reply)


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/r?id=7&page=1&z", {"rows": ROWS, "totalPages": 3}, ["/r?id=7&page=2&z", "/r?id=7&page=3&z"]),
        ("/r?page=0", {"rows": ROWS, "maxPage": 2}, ["/r?page=1"]),
        ("/r?pageNo=1", {"data": {"list": ROWS, "total": 5}}, ["/r?pageNo=2", "/r?pageNo=3"]),
        ("/r?offset=0&limit=2", {"rows": ROWS, "total": 5}, ["/r?offset=2&limit=2", "/r?offset=4&limit=2"]),
        ("/r/page/1", {"rows": ROWS, "pages": 2}, ["/r/page/2"]),
        ("/r", {"rows": ROWS, "page": 1, "pages": 3}, ["/r?page=2"]),
        ("/r?page=1", {"rows": ROWS, "hasMore": True}, ["/r?page=2"]),
        ("/r", {"results": ROWS, "count": 9, "next": "?c=x"}, ["/r?c=x"]),
        ("/r", {"rows": ROWS, "_links": {"next": {"href": "/r2"}}}, ["/r2"]),
        ("/r?after=a", {"rows": ROWS, "meta": {"next_cursor": "b="}}, ["/r?after=b%3D"]),
        ("/r", {"edges": ROWS, "pageInfo": {"hasNextPage": True, "endCursor": "c"}}, ["/r?after=c"]),
        ("/r?limit=2", STRIPE, ["/r?limit=2&starting_after=b"]),
        ("/r?starting_after=0", STRIPE | {"object": None}, ["/r?starting_after=b"]),
        ("/r", STRIPE | {"first_id": "a", "last_id": "b"}, ["/r?after=b"]),
        ("/r?page=1", STRIPE, ["/r?page=2"]),
        ("/r", STRIPE | {"has_more": False}, []),
        ("/r", STRIPE | {"object": None}, []),
        ("/r", STRIPE | {"data": ROWS}, []),
        ("/r?ending_before=c", STRIPE, []),
        ("/r?page=1", '<p>a</p><a rel="next" href="/r?page=2">Next</a>', ["/r?page=2"]),
        ("/r?page=2", '<b hx-get="/r?page=1">Back</b><b hx-get="/r?page=3">More</b>', ["/r?page=3"]),
        ("/r", {"edges": ROWS, "pageInfo": {"hasNextPage": False, "endCursor": "c"}}, []),
        ("/r?page=3", {"rows": ROWS, "totalPages": 3}, []),
        ("/r?page=1", {"rows": [], "totalPages": 3}, []),
        ("/r?sku=7", {"rows": ROWS, "total": 90}, []),
        ("/r?sku=7", {"title": "Book", "pages": 320, "next": "/item/8.html"}, []),
        ("/r?page=1", "not JSON", []),
    ],
)
def test_further_pages(path, body, expected):
    calls = after(path, body)
    assert (made(calls), skipped(calls)) == (expected, {})


def test_headers_name_further_pages():
    assert made(after("/r", ROWS, {"Link": '</r?p=0>; rel="prev", </r?p=2>; rel="next"'})) == ["/r?p=2"]
    assert made(after("/r?page=1", ROWS, {"X-WP-TotalPages": "3"})) == ["/r?page=2", "/r?page=3"]


def test_a_huge_total_stops_at_the_cap():
    calls = after("/r?page=1", {"rows": ROWS, "totalPages": 10**9}, cap=3)
    assert (made(calls), skipped(calls)) == (["/r?page=2", "/r?page=3"], {"/r?page=4": "paging_cap"})
    assert skipped(after("/r?page=1", {"rows": ROWS, "totalPages": 3}, cap=3)) == {}


def test_cursors_that_lead_back_stop():
    files = {f"/r?cursor={a}": {"rows": [a], "nextCursor": b} for a, b in ("AB", "BA")}
    calls = calls_of('<div data-url="/r?cursor=A"></div>', site(files))
    assert (made(calls), skipped(calls)) == (list(files), {"/r?cursor=B": "list_short"})


def test_a_site_that_ignores_the_last_id_leaves_its_list_short():
    calls = calls_of('<div data-url="/r"></div>', lambda url: STRIPE)
    assert made(calls) == ["/r", "/r?starting_after=b"]
    assert "list_short" in skipped(calls).values()


def test_a_last_page_that_repeats_for_ever_stops():
    calls = calls_of(
        '<div data-url="/r?page=1"></div>', lambda url: {"rows": ROWS, "hasMore": True, "at": url}
    )
    assert made(calls) == ["/r?page=1", "/r?page=2"]
    assert skipped(calls) == {"/r?page=2": "list_short", "/r?page=3": "paging_repeat"}


def test_the_script_tells_the_cursor_parameter_and_each_page_leads_to_its_own_calls():
    html = """<script>function load(c) { $.getJSON('/r' + (c ? '?marker=' + c : ''), d => {
        d.rows.forEach(row => $.get('/user/' + row));
        if (d.nextCursor) load(d.nextCursor) }) } load()</script>"""

    def answer(url):
        at = int(dict(parse_qsl(urlsplit(url).query)).get("marker", 0))
        return {"rows": [at], "nextCursor": at + 1} if "/r" in url else None

    calls = calls_of(html, answer, max_paging=3)
    assert set(made(calls)) == {"/r", "/user/0", "/r?marker=1", "/user/1", "/r?marker=2", "/user/2"}
    assert skipped(calls)["/r?marker=3"] == "paging_cap"


@pytest.mark.parametrize("query", [{"params": "query=&hitsPerPage=2&page=0"}, {"hitsPerPage": 2, "page": 0}])
def test_a_list_within_the_answer_to_one_of_several_queries(query):
    call = PlannedCall("/1/indexes/*/queries", json={"requests": [{"indexName": "shop"} | query]})
    body = {"results": [{"hits": ROWS, "nbHits": 5, "page": 0, "nbPages": 3, "hitsPerPage": 2}]}
    calls = Detector(20).paging(response(ORIGIN + call.url, body, response(PAGE_URL, "<p>"), call, ()))
    asked = [each.json["requests"][0] for each in calls]
    assert [
        str(each.get("page") or each["params"].removeprefix("query=&hitsPerPage=2&page=")) for each in asked
    ] == ["1", "2"]


def test_the_paging_of_review_services():
    batch = {"q0": {"Results": [{"Id": 1}], "TotalResults": 1}, "q1": {"Results": ROWS, "TotalResults": 4}}
    path = "/batch.json?offset.q0=0&limit.q1=2&offset.q1="
    assert made(after(path + "0", {"BatchedResults": batch})) == [path + "2"]
    paging = {"total_results": 4, "pages_total": 2, "next_page_url": "/reviews?paging.from=2&paging.size=2"}
    found = after("/reviews?apikey=k1", {"paging": paging, "results": [{"page_id": "7", "reviews": ROWS}]})
    assert made(found) == ["/reviews?paging.from=2&paging.size=2&apikey=k1"]
