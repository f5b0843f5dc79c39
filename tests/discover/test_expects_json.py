import pytest

from pageset.discover.detector import Detector
from tests.discover.pages import PAGE_URL, response
from tests.support.site import page

XHR = "var x = new XMLHttpRequest(); x.open('GET', '/a'); x.onload = function () { %s }; x.send()"
JSONP = """function f(%s) {}
var s = document.createElement("script"); s.src = "/a?callback=f"; document.head.appendChild(s)"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("fetch('/a').then(r => r.json())", True),
        ("$.getJSON('/a')", True),
        ("$.ajax({url: '/a', dataType: 'jsonp'})", True),
        (XHR % "JSON.parse(x.responseText)", True),
        (JSONP % "data", True),
        (JSONP % "", False),
        (XHR % "JSON.parse(x.responseText.slice(5))", False),
        (XHR % "try { JSON.parse(x.responseText) } catch (e) {}", False),
        ("fetch('/a').then(r => r.headers.get('x') ? r.json() : r.text())", False),
        ("fetch('/a').then(r => { if (r.headers.get('x')) return r.text(); return r.json() })", False),
        ("axios.get('/a')", False),
        ("$.get('/a')", False),
    ],
)
def test_json_is_expected_only_where_it_is_certain(script, expected):
    calls = Detector(20).calls(response(PAGE_URL, f"<script>{script}</script>"), {})
    assert [call.expects_json for call in calls] == [expected]


def test_a_further_page_of_a_json_list_must_be_json(site, crawl):
    site["/"] = page("<script>axios.get('/a?page=1')</script>")
    site["/a?page=1"], site["/a?page=2"] = {"rows": [1], "pages": 2}, page("Down for maintenance")
    assert [job.status for job in crawl("/")["/"].jobs] == ["succeeded", "succeeded", "failed"]
