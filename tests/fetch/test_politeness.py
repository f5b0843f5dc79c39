"""robots.txt and pace. These check that pageset waits at least so long, never that it is quick."""

import time
from email.utils import formatdate

import pytest

import pageset
from tests.support.commands import exported, run
from tests.support.site import Reply, call, in_turn, link, page, redirect


def span(requests):
    return requests[-1].at - requests[0].at


def test_robots_rules_hold_for_links_calls_and_redirects(site, crawl):
    site["/robots.txt"] = "\ufeffUser-agent: *\nDisallow: /\n\nUser-agent: pageset\nDisallow: /*?\n"
    site["/p"] = page(link("/p?x=1"), link("/hop"), call("/api/price?id=1"))
    site["/hop"] = redirect("/p?x=2")
    sets = crawl("/p", depth=2, follow="all")
    assert sorted(site.targets()) == ["/hop", "/p"]
    assert (list(sets), sets["/p"].status, sets["/p"].errors[0]["code"]) == (["/p"], "partial", "robots")
    assert crawl.last.counts() == {"partial": 1, "skipped": 2}
    assert len(site.hits("/robots.txt")) == 1
    assert site.requests[0].headers["User-Agent"].startswith("pageset/")
    assert len(crawl.again("retry", robots=False)) == 3


@pytest.mark.parametrize(("status", "code"), [(404, None), (403, None), (503, "robots_unavailable")])
def test_a_robots_file_that_does_not_come(site, crawl, status, code):
    site["/robots.txt"], site["/"] = Reply("", status), page()
    assert crawl("/", retries=0)["/"].jobs[0].code == code
    assert len(site.hits("/")) == (code is None)


def test_crawl_delay_spaces_requests(site, crawl):
    site["/robots.txt"], site["/p"] = "User-agent: *\nCrawl-delay: 0.2", page()
    crawl("/p?n={1-5}")
    assert span(site.hits("/p")) > 0.65


def test_a_long_crawl_delay_is_told(site):
    site["/robots.txt"], site["/"] = "User-agent: *\nCrawl-delay: 1", page()
    assert "asks for 1 s between requests" in " ".join(run("crawl", site.url()).stderr.split())


def test_limits_hold_over_all_workers(site):
    site["/p"], site["/api/a"] = Reply(page(call("/api/a")), delay=0.03), Reply({}, delay=0.03)
    pageset.crawl(site.url("/p?n={1-40}"), workers=3, concurrency=4)
    assert site.most_in_flight == 4
    assert len(site.hits("/robots.txt")) == 1
    site.requests.clear()
    pageset.crawl(site.url("/p?n={1-15}"), workers=3, rate=20)
    assert span(site.requests) > 30 / 20 - 0.2


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_pauses_the_whole_host(site, crawl, form):
    def refuse(_):
        return Reply(
            "", 429, {"Retry-After": "1" if form == "seconds" else formatdate(time.time() + 2, usegmt=True)}
        )

    site["/a"], site["/b"] = in_turn(refuse, page()), page()
    sets = crawl("/a", "/b", concurrency=1)
    assert [each.status for each in sets.values()] == ["complete"] * 2
    assert site.hits("/b")[0].at - site.hits("/a")[0].at > 0.9


def test_it_slows_to_what_a_host_allows(site, crawl):
    served = []

    def throttle(request):
        if len([at for at in served if at > request.at - 0.25]) >= 8:
            return Reply("", 429)
        served.append(request.at)
        return page()

    site["/p"] = throttle
    sets = crawl("/p?n={1-80}")
    assert [each.status for each in sets.values()] == ["complete"] * 80
    assert len(site.hits("/p")) < 80 * 1.6


def test_a_stalled_host_holds_up_no_other(site, make_site, crawl):
    stalled = make_site()

    def wait_for_the_other_host(_):
        deadline = time.monotonic() + 20
        while len(site.hits("/p")) < 40 and time.monotonic() < deadline:
            time.sleep(0.02)
        return page() if len(site.hits("/p")) == 40 else Reply("", 400)

    stalled["/p"], site["/p"] = wait_for_the_other_host, page()
    sets = crawl(stalled.url("/p?n={1-300}"), "/p?n={1-40}")
    assert [each.status for each in sets.values()] == ["complete"] * 340


@pytest.mark.parametrize("refused", ["/p", "/api/a"])
def test_a_crawl_that_is_blocked_stops_with_its_queue_intact(site, refused):
    site["/p"], site["/api/a"] = page(call("/api/a")), {}
    served = site.routes[refused]
    site[refused] = lambda request: served if len(site.hits(refused)) < 12 else Reply("", 403)
    message = run("crawl", site.url("/p?n={1-300}"), status=1).stderr
    assert "refused 20 sets in a row" in message
    assert "pageset resume" in message
    # A good set that ends late starts the streak again, and further sets are in flight when it is complete.
    assert len(site.hits(refused)) < 100
    assert not exported("--status", "failed,partial")
    site[refused] = served
    run("resume")
    assert len(exported("--status", "complete")) == 300
