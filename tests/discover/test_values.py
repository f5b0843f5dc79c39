"""What sites send, and what must come of it."""

import json

import pytest

from pageset import Response
from tests.support.site import Reply, call, page

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(1, 256))


def gbk(text, kind="text/html; charset=gbk"):
    return Reply(text.encode("gbk"), headers={"Content-Type": kind})


def data_of(site, crawl, *parts):
    site["/p/1"] = page(*parts)
    return crawl("/p/1", render="never")["/p/1"].data


@pytest.mark.parametrize(
    "text",
    [
        '// <![CDATA[\n{"@type": "Product", "name": "Pan"}\n// ]]>',
        '/*<![CDATA[*/{"@type": "Product", "name": "Pan"}/*]]>*/',
        "{&quot;@type&quot;: &quot;Product&quot;, &quot;name&quot;: &quot;Pan&quot;}",
        '{"@type": "Product", /* set by the theme */\n "name": "Pan",\n}',
        "{'@type': 'Product', 'name': 'Pan'}",
    ],
)
def test_mangled_json_ld(site, crawl, text):
    data = data_of(site, crawl, f'<script type="application/ld+json">{text}</script>')
    assert data["page"]["jsonLd"] == [{"@type": "Product", "name": "Pan"}]


def test_every_open_graph_image(site, crawl):
    tags = [f'<meta property="og:image" content="/{name}.jpg">' for name in "abb"]
    assert data_of(site, crawl, *tags)["page"]["openGraph"] == {
        "image": "/a.jpg",
        "images": ["/a.jpg", "/b.jpg"],
    }


def test_nuxt_payloads(site, crawl):
    flat = [{"stock": 1, "sale": 3, "note": 5}, ["EmptyRef", 2], "0", ["EmptyShallowRef", 4], "false"]
    script = (
        f'<script type="application/json" data-nuxt-data="app">{json.dumps([*flat, ["EmptyRef", 6], "_"])}'
    )
    (state,) = data_of(site, crawl, script + "</script>")["page"]["state"].values()
    assert state == {"stock": 0, "sale": False, "note": None}


@pytest.mark.parametrize(
    "text", ["show({price:'9.50',stock:3})", "try{ show( {price:'9.50', stock:3,} ); }catch(e){}"]
)
def test_jsonp_need_not_be_json(text):
    assert Response("http://shop.example/", body=text.encode()).json() == {"price": "9.50", "stock": 3}


def test_encodings_on_a_gbk_page(site, crawl):
    site["/p/1"] = gbk(
        page(
            '<script src="/api/price?callback=show"></script><script src="/own.js"></script>',
            "<script>var x = new XMLHttpRequest(); x.open('GET', '/api/offers?q=北京'); x.send()</script>",
            call("/api/seller"),
        )
    )
    site["/own.js"] = gbk("fetch('/api/stock?q=北京')", "text/javascript")
    site["/api/price"] = gbk("show({name: '一'})", "text/javascript")
    site["/api/stock"] = site["/api/offers"] = {}
    seller = {"about": "<meta charset='gb2312'>茶壶"}
    kind = {"Content-Type": "application/json; odata.metadata=minimal"}
    site["/api/seller"] = Reply(json.dumps(seller, ensure_ascii=False), headers=kind)
    data = crawl("/p/1", render="never")["/p/1"].data
    assert (data["price"], data["seller"]) == ([{"name": "一"}], [seller])
    assert {"/api/stock?q=%E5%8C%97%E4%BA%AC", "/api/offers?q=%B1%B1%BE%A9"} <= set(site.targets())


@pytest.mark.parametrize("kind", ["image/png", "text/html", "application/json"])
def test_a_picture_is_never_text(site, crawl, tmp_path, kind):
    site["/api/badge"] = Reply(PNG, headers={"Content-Type": kind})
    expected = {"contentType": kind, "bytes": len(PNG)}
    assert data_of(site, crawl, call("/api/badge"))["badge"] == [expected]
    (tmp_path / "r.yaml").write_text("pages: {item: {match: /p/, interfaces: {badge: {url: /api/badge}}}}")
    assert crawl("/p/1", recipe="r.yaml")["/p/1"].data["badge"] == expected


def test_xpath_reads_the_tree_of_a_browser_and_that_of_the_source(site, crawl, tmp_path):
    site["/p/1"] = page("<div class=spec><table><tr><td>Steel</td></tr></table></div>")
    (tmp_path / "r.yaml").write_text("""
pages:
  item:
    match: /p/
    rows: {xpath: "//div"}
    fields:
      copied: {xpath: "//table/tbody/tr/td/text()"}
      within: {xpath: "table/tbody/tr/td/text()"}
      as_written: {xpath: "//table/tr/td/text()"}
""")
    (row,) = crawl("/p/1", recipe="r.yaml")["/p/1"].data["page"]
    assert set(row.values()) == {"Steel"}
    response = Response(site.url(), body=b"<table><tr><td>Steel</td></tr></table>")
    assert response.xpath("count(//tbody/tr)").get() == "1.0"
    assert response.css("tbody td::text").get() == response.xpath("//table/tr/td/text()").get() == "Steel"
