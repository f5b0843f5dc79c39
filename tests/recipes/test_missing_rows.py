import pytest

JSON = {"rows": [1], "total": 3}
HTML = "<b>3</b><li>1</li>"


@pytest.mark.parametrize(
    ("kind", "good", "page", "odd", "status"),
    [
        ("json", JSON, "2", {"error": "busy"}, "partial"),
        ("json", JSON, "2", {"rows": []}, "complete"),
        ("css", HTML, "2", "<h3>Wait</h3>", "partial"),
        ("css", HTML, "3", "<b>3</b>", "complete"),
    ],
)
def test_a_promised_page_needs_its_rows(site, run_recipe, kind, good, page, odd, status):
    site["/"] = "<p>page</p>"
    site["/list"] = lambda asked: odd if asked.query["p"] == page else good
    rows, total = ("rows", "total") if kind == "json" else ("li", "'b::text'")
    paging = f"{{param: p, total: {{{kind}: {total}}}}}"
    interface = f"{{url: /list, rows: {{{kind}: {rows}}}, paging: {paging}}}"
    recipe = "pages: {page: {interfaces: {list: " + interface + "}}}"
    found = run_recipe(recipe, "/")["/"]
    assert found.status == status
    assert ("missing_rows" in repr(found.jobs)) == (status == "partial")
