"""With no browser, a set is whole or says that it is not."""

from tests.rendering.shop import Shop
from tests.support.commands import exported, run
from tests.support.site import call, page


def test_sets_that_need_a_browser_say_so_and_retry_completes_them(site, lightpanda):
    shop = Shop(site, 8)
    said = run("crawl", site.url(), "--depth", 2, status=3).stderr
    assert "needs_browser" in said
    assert "[browser]" in said
    items = exported("--layout", "item")
    assert {(each["status"], each["errors"][0]["code"]) for each in items} == {("partial", "needs_browser")}
    run("retry", "--browser", lightpanda)
    assert shop.lacking(exported()) == []


def test_whoever_turns_the_browser_off_gets_a_warning_only(site, crawl, lightpanda):
    Shop(site, 1)
    found = crawl("/item/1", render="never", browser=lightpanda)["/item/1"]
    assert (found.status, found.rendered) == ("complete", False)
    assert [each["code"] for each in crawl.last.warnings] == ["needs_browser"]


def test_a_chromium_on_the_path_changes_no_job(site):
    site["/"], site["/api/price"] = page(call("/api/price")), {"p": 1}
    assert "Warning" not in run("crawl", site.url()).stderr
    assert [each["rendered"] for each in exported()] == [False]


def test_a_browser_that_is_not_there_is_named(site):
    assert "no such program" in run("crawl", site.url(), "--browser", "/no/chrome", status=2).stderr
