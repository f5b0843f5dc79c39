import json
from pathlib import Path

from pageset import Handler
from tests.support.commands import run
from tests.support.site import Reply, call, link, page


class Price(Handler):
    name, match = "price", "/api/price"


def test_added_gone_changed_and_unknown(site, crawl, db):
    def night(listed):
        site["/p/0"] = page(*(link(f"/p/{n}") for n in listed))
        crawl("/p/0", depth=3, name="nightly", handlers=[Price], retries=0, db=db)

    for n in range(1, 9):
        site[f"/p/{n}"] = page(call(f"/api/price?id={n}"), link("/p/8") * (n == 6))
    site["/api/price"] = {"amount": 1, "unit": "kg"}
    night([1, 2, 3, 4, 5, 6])
    crawl("/p/1", db=db)
    site["/api/price?id=2"], site["/api/price?id=3"] = {"amount": 2, "unit": "kg"}, Reply("", 500)
    site["/p/4"], site["/p/6"] = Reply("", 404), Reply("", 500)
    night([1, 2, 3, 4, 6, 7])
    changes = json.loads(run("diff", "--json", "--db", db).stdout)
    assert sorted(
        (each["url"][-1], each["change"], each["field"], each["old"], each["new"]) for each in changes
    ) == [
        ("2", "changed", "price.amount", 1, 2),
        ("3", "unknown", "price", None, None),
        ("4", "gone", None, None, None),
        ("5", "gone", None, None, None),
        ("6", "unknown", None, None, None),
        ("7", "added", None, None, None),
        ("8", "unknown", None, None, None),
    ]
    shown = run("diff", "nightly", "--db", db)
    assert "price.amount" in shown.stdout
    assert "1 page added, 2 gone, 1 changed, 3 unknown" in shown.stderr
    run("diff", "-o", "changes.csv", "--db", db)
    assert len(Path("changes.csv").read_text().splitlines()) == 8


def test_one_crawl_has_nothing_to_compare_with(site, crawl):
    crawl("/")
    assert "no crawl before" in run("diff", status=1).stderr
