import gzip
from pathlib import Path

import pytest

import pageset
from pageset.runners import seeding
from tests.support.commands import exported, run
from tests.support.site import Reply, page

NS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image"'


def urlset(*urls):
    picture = "<image:image><image:loc>/a.jpg</image:loc></image:image>"
    entries = "".join(f"<url><loc>\n{url.replace('&', '&amp;')} </loc>{picture}</url>" for url in urls)
    return f'\n<?xml version="1.0" encoding="UTF-8"?><urlset {NS}>{entries}</urlset>'


def index(*urls):
    return (
        f"<sitemapindex {NS}>{''.join(f'<sitemap><loc>{url}</loc></sitemap>' for url in urls)}</sitemapindex>"
    )


FORMS = {
    "/sitemap.xml": urlset,
    "/sitemap.xml.gz": lambda *urls: gzip.compress(urlset(*urls).encode()),
    "/sitemap.txt": lambda *urls: "\ufeff" + "\r\n".join(urls),
    "/feed/": lambda *urls: (
        "<rss><channel><link>/</link>"
        + "".join(f"<item><link><![CDATA[{u}]]></link></item>" for u in urls)
        + "</channel></rss>"
    ),
    "/all.atom": lambda *urls: (
        "<feed>"
        + "".join(
            f'<entry><link rel="edit" href="/e"/><link href="{u.replace("&", "&amp;")}"/></entry>'
            for u in urls
        )
        + "</feed>"
    ),
}


@pytest.fixture(autouse=True)
def _pages(site):
    site.otherwise = lambda request: (
        page() if request.path.startswith(("/item", "/about")) else Reply("", 404)
    )


@pytest.mark.parametrize("path", FORMS)
def test_a_sitemap_gives_its_urls_as_seeds(site, path):
    urls = [site.url("/item/1?a=1&b={1-3}"), site.url("/item/2")]
    site[path] = FORMS[path](*urls)
    found = pageset.crawl(site.url(path), detect=False).page_sets()
    assert [(each.url, each.depth, each.status) for each in found] == [(url, 1, "complete") for url in urls]


def test_they_are_found_through_robots_and_keep_to_scope_and_follow(site, make_site, crawl):
    other = make_site()
    site["/robots.txt"] = f"User-agent: *\nDisallow: /closed\nSitemap: {site.url('/maps/all')}\n"
    site["/maps/all"] = index(
        *map(site.url, ["/maps/all", "/maps/1", "/maps/gone", "/closed"]), other.url("/map")
    )
    site["/maps/1"] = urlset(site.url("/item/1"), site.url("/about/us"), other.url("/item/2"))
    assert list(crawl("/about", sitemap=True, follow="/item/", headers={"X-Key": "secret-1"})) == [
        "/about",
        "/item/1",
    ]
    assert not other.requests and not site.hits("/closed")
    assert {(each["code"], each["subject"]) for each in crawl.last.warnings} == {
        ("sitemap_unread", url) for url in (site.url("/maps/gone"), site.url("/closed"), other.url("/map"))
    }


def test_under_a_recipe_misfits_are_counted_and_the_usual_places_are_tried(site):
    site["/sitemap_index.xml"] = urlset(*map(site.url, ["/item/1", "/about/1", "/about/2"]))
    Path("shop.yaml").write_text(f"seeds: {site.url()}\nsitemap: true\npages: {{product: {{match: /item/}}}}")
    assert "passed over 2 that fit no page kind" in run("crawl", "--recipe", "shop.yaml").stderr
    assert [each["url"] for each in exported()] == [site.url("/item/1")]


def test_a_file_may_be_an_index(site):
    site["/map"] = urlset(site.url("/item/1"))
    run("crawl", "--seeds", "-", input=index(site.url("/map")))
    assert [each["url"] for each in exported()] == [site.url("/item/1")]


def test_other_xml_stays_a_page(site):
    site["/prices.xml"] = "<prices/>"
    assert [each.url for each in pageset.crawl(site.url("/prices.xml")).page_sets()] == [
        site.url("/prices.xml")
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (Reply("", 404), "404"),
        (page(), "no sitemap"),
        ('<!DOCTYPE urlset [<!ENTITY a "b">]><urlset><url><loc>&a;</loc></url></urlset>', "entities"),
        (gzip.compress(urlset("/item/1").encode())[:-12], "gzip is broken"),
        (lambda request: index(f"/sitemap.xml?{request.target.partition('?')[2]}1"), "nested deeper"),
    ],
)
def test_a_lone_sitemap_that_cannot_be_read_is_an_error(site, body, cause):
    site["/sitemap.xml"] = body
    with pytest.raises(pageset.PagesetError, match=f"cannot read the sitemap .*{cause}"):
        pageset.crawl(site.url("/sitemap.xml"))
    assert not Path("pageset.db").exists()


def test_a_large_one_waits_in_the_store_for_resume(site, crawl, db, monkeypatch):
    monkeypatch.setattr(seeding, "_LISTED_AT_ONCE", 1)
    paths = [f"/item/{number}" for number in range(9)]
    site["/sitemap.xml"] = index("/0", "/3", "/6")
    for start in (0, 3, 6):
        site[f"/{start}"] = urlset(*map(site.url, paths[start : start + 3]))
    assert list(crawl("/sitemap.xml", max_pages=2, db=db)) == paths[:2]
    assert list(crawl.again("resume", max_pages=100)) == paths
    assert len(site.hits("/6")) == 1
