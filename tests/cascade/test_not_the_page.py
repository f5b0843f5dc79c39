"""Responses that look like a success and are none."""

import pytest

from tests.support.commands import run
from tests.support.site import Reply, call, link, page

TEXT = "<p>" + "A kettle that boils water. " * 100 + "</p>"


@pytest.mark.parametrize(
    "wall",
    [
        Reply("", 202, {"x-amzn-waf-action": "challenge"}),
        Reply("", 202),
        Reply("<title>Just a moment...</title><script>window._cf_chl_opt={}</script>", 503),
        Reply(page("Blocked"), 403, {"cf-mitigated": "challenge"}),
        Reply('<form action="/errors/validateCaptcha">Type the characters</form>'),
        Reply('<iframe src="/_Incapsula_Resource?SWUDNSAI=9">Incapsula incident ID: 1</iframe>'),
        Reply("""<meta http-equiv="refresh" content="5; URL='/p/1?bm-verify=AAQ'">"""),
    ],
)
def test_a_bot_wall_fails_at_once(site, crawl, wall):
    site["/p/1"] = wall
    for sets in (crawl("/p/1"), crawl.again("reparse")):
        assert (sets["/p/1"].status, sets["/p/1"].errors[0]["code"]) == ("failed", "bot_wall")
    assert site.targets() == ["/p/1"]


def test_a_page_that_only_mentions_a_wall_is_a_page(site, crawl):
    site["/p/1"] = page(TEXT, "<code>px-captcha</code>", title="Just a moment")
    assert crawl("/p/1")["/p/1"].status == "complete"


def test_the_breaker_counts_walls(site, crawl):
    site.otherwise = Reply("", 202, {"x-amzn-waf-action": "challenge"})
    crawl("/p/{1-400}", robots=False)
    assert crawl.last.status == "blocked"
    assert [(each["code"], each["subject"]) for each in crawl.last.warnings] == [("host_blocked", site.host)]


@pytest.mark.parametrize(
    ("first", "is_followed"),
    [
        ('<meta http-equiv=refresh content="0; URL=/p/2">', True),
        ("""<META HTTP-EQUIV="Refresh" CONTENT="3;url='2'"><a href=2>Moved here</a>""", True),
        (Reply("", 200, {"Refresh": "0; url=/p/2"}), True),
        ("<script>window.location.href = '/p/2';</script>Redirecting", True),
        (r'<script type="text/javascript">location.replace("\/p\/2")</script>', True),
        ("<h1>Kettle</h1><script>if (window.old) location = '/p/2'</script>", False),
        (f"<script>location = '/p/2'</script>{TEXT}", False),
        ('<noscript><meta http-equiv=refresh content="0; URL=/p/2"></noscript><h1>Kettle</h1>', False),
        ('<meta http-equiv=refresh content="900; URL=/p/2"><h1>Kettle</h1>', False),
        ('<meta http-equiv=refresh content="5"><h1>Kettle</h1>', False),
        (f'<meta http-equiv=refresh content="5; URL=/p/2">{TEXT}', False),
    ],
)
def test_a_page_that_only_leads_on_is_a_redirect(site, crawl, first, is_followed):
    site["/p/1"], site["/p/2"] = first, page(title="Second")
    assert crawl("/p/1")["/p/1"].final_url == site.url("/p/2" if is_followed else "/p/1")


@pytest.mark.parametrize(
    "reply",
    [
        {"errors": [{"message": "no such sku"}], "data": None},
        {"errors": [{"message": "no such sku"}], "data": {"product": None}},
        [{"errors": [{"message": "no such sku"}]}],
        {"jsonrpc": "2.0", "id": 1, "error": {"code": -32602, "message": "no such sku"}},
    ],
)
def test_an_error_inside_a_200_fails_its_call(site, crawl, reply):
    site["/p/1"], site["/api/price"] = page(call("/api/price?id=1")), reply
    found = crawl("/p/1")["/p/1"]
    assert (found.status, found.data["price"]) == ("partial", None)
    assert found.errors[0]["code"] == "reply_error" and "no such sku" in found.errors[0]["message"]


def test_errors_beside_data_keep_it_and_draw_a_warning(site, crawl):
    reply = {"errors": [{"message": "stock is down"}], "data": {"price": 3, "stock": None}}
    site["/p/1"], site["/api/price"] = page(call("/api/price?id=1")), reply
    assert crawl("/p/1")["/p/1"].data["price"] == [reply]
    assert "stock is down" in crawl.last.warnings[0]["message"]


def test_an_outage_does_not_turn_the_crawl_to_the_whole_site(site, crawl):
    site.otherwise = page(link("/about"), link("/blog"))
    site["/item/1"] = page(call("/api/related?id=1"), link("/about"))
    site["/api/related"] = Reply("down", 503)
    sets = crawl("/item/1", depth=3, retries=0, robots=False)
    assert {path: each.status for path, each in sets.items()} == {"/item/1": "partial"}
    assert "links_held" in [each["code"] for each in crawl.last.warnings]
    site["/api/related"] = {"items": [{"url": "/item/2"}]}
    assert list(crawl.again("retry")) == ["/item/1", "/item/2"]


def test_a_call_that_was_made_under_another_spelling_is_not_listed_as_skipped(site):
    following = {"Link": '</api/comments?page=2&post%5B0%5D=4>; rel="next"'}
    site["/api/comments"] = [{"id": 2}]
    site["/api/comments?post=4"] = Reply([{"id": 1}], headers=following)
    more = '<button hx-get="/api/comments?post=4&page=2">More</button>'
    site["/p/4"] = page(call("/api/comments?post=4"), more)
    assert "Skipped" not in run("crawl", site.url("/p/4")).stderr
    assert len(site.hits("/api/comments")) == 2
