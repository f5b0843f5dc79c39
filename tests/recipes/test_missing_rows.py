import pytest


@pytest.mark.parametrize(
    ("kind", "page", "odd", "code"),
    [
        ("json", "2", {"error": "busy"}, "missing_rows"),
        ("json", "2", "<h3>Wait</h3>", "bad_reply"),
        ("json", "2", {"rows": []}, "list_short"),
        ("css", "2", "<h3>Wait</h3>", "missing_rows"),
        ("css", "3", "<b>3</b>", "list_short"),
    ],
)
def test_a_promised_page_needs_its_rows(site, run_recipe, kind, page, odd, code):
    def good(n):
        return {"rows": [n], "total": 3} if kind == "json" else f"<b>3</b><li>{n}</li>"

    site["/"] = "<p>page</p>"
    site["/list"] = lambda asked: odd if asked.query["p"] == page else good(asked.query["p"])
    rows, total = ("rows", "total") if kind == "json" else ("li", "'b::text'")
    paging = f"{{param: p, total: {{{kind}: {total}}}}}"
    interface = f"{{url: /list, rows: {{{kind}: {rows}}}, paging: {paging}}}"
    recipe = "pages: {page: {interfaces: {list: " + interface + "}}}"
    found = run_recipe(recipe, "/")["/"]
    assert (found.status, [error["code"] for error in found.errors]) == ("partial", [code])
    assert (found.data["list"] is None) == (code != "list_short")
