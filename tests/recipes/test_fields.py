from tests.support.site import Reply

PAGE = """<html><head><script>var config = {product: {id: 7}};</script></head><body>
<h1>
  Kettle <small>new</small></h1><b class="price">1.299,00 €</b><i id="size">1.250</i><time>01/02/2026</time>
<a href="more?x=1">More</a><div id="app" data-state='{"stock": {"left": "3"}, "html": "<p>Hi</p>"}'></div>
<dl><dt>Colour</dt><dd>red</dd><dt>Sold</dt><dd>yes</dd></dl>
<table><tr><td>a</td><td>1</td></tr><tr><td>b</td><td>2</td></tr></table>
<p>model K-9, batch 12</p></body></html>"""


def test_every_selector_option_and_type(site, run_recipe):
    site.routes["/item/caf%C3%A9"] = Reply(PAGE, headers={"X-Rev": "5", "Set-Cookie": "csrf=abc; Path=/"})
    (found,) = run_recipe(
        r"""
vars: {label: Colour}
pages:
  product:
    pattern: 'model (?P<model>[\w-]+), batch (?P<batch>\d+)'
    fields:
      own: {css: "h1::text"}
      raw: {css: "h1::text", strip: false}
      words: {css: h1, type: text}
      html: {css: small}
      colour: {xpath: "//dt[.='${vars.label}']/following-sibling::dd/text()"}
      id: {js: config.product.id}
      id_text: {js: config.product.id, type: string}
      number: {regex: 'batch (\d+)', type: integer}
      slug: {url: 'item/(.+)'}
      revision: {header: x-rev}
      csrf: {cookie: csrf}
      price: {css: .price, type: number}
      size: {css: "#size::text", type: number, decimal: ","}
      day: {css: "time::text", type: date, format: "%d/%m/%Y"}
      sold: {css: "dd:last-child::text", type: boolean}
      more: {css: "a::attr(href)", type: url}
      terms: {css: "dt::text", all: true}
      left: {css: "#app::attr(data-state)", then: {json: stock.left}, type: integer}
      greeting: {css: "#app::attr(data-state)", then: {json: html, then: {css: "p::text"}}}
      table:
        css: table > tr
        all: true
        fields: {name: {css: "td::text"}, n: {xpath: "./td[2]", type: integer}}
      pairs: {css: dt, all: true, fields: {v: {xpath: "following-sibling::dd[1]/text()"}}}
      group: {fields: {fixed: {value: 0}}}
      absent: {css: "h2::text"}
      fallback: {css: "h2::text", default: none}
      joined: "${page.model}/${page.id} $${x}"
""",
        "/item/caf%C3%A9",
    ).values()
    assert (found.status, found.kind) == ("complete", "product")
    assert found.data["page"] == {
        "model": "K-9",
        "batch": "12",
        "own": "Kettle",
        "raw": "\n  Kettle ",
        "words": "Kettle new",
        "html": "<small>new</small>",
        "colour": "red",
        "id": 7,
        "id_text": "7",
        "number": 12,
        "slug": "café",
        "revision": "5",
        "csrf": "abc",
        "price": 1299,
        "size": 1250,
        "day": "2026-02-01",
        "sold": True,
        "more": f"{site.origin}/item/more?x=1",
        "terms": ["Colour", "Sold"],
        "left": 3,
        "greeting": "Hi",
        "table": [{"name": "a", "n": 1}, {"name": "b", "n": 2}],
        "pairs": [{"v": "red"}, {"v": "yes"}],
        "group": {"fixed": 0},
        "absent": None,
        "fallback": "none",
        "joined": "K-9/7 ${x}",
    }


def test_replies_of_every_format_and_their_faults(site, run_recipe):
    site.routes |= {
        "/": "<p>page</p>",
        "/cells": '<tr class="r"><td>a</td></tr><tr class="r"><td>b</td></tr>',
        "/xml": Reply(
            "<Feed><Item id='1'/><Item id='2'/></Feed>", headers={"Content-Type": "application/xml"}
        ),
        "/jsonp": 'cb({"a": "01/02/2026"})',
        "/notice": "<h3>Wait</h3>",
        "/login": "<!doctype html><form></form>",
    }
    (found,) = run_recipe(
        """
pages:
  page:
    interfaces:
      cells: {url: /cells, rows: {css: tr.r}, fields: {text: {css: "td::text"}}}
      xml: {url: /xml, rows: {css: "Item::attr(id)", type: integer}}
      whole: {url: /jsonp}
      fragment: {url: /notice}
      notice: {url: "/notice?2", fields: {a: {json: a}}}
      login: {url: /login}
      needed: {url: "/jsonp?2", fields: {b: {json: b, required: true}}}
      unclear: {url: "/jsonp?3", fields: {a: {json: a, type: date}}}
""",
        "/",
    ).values()
    codes = {
        "notice": "bad_reply",
        "login": "bad_reply",
        "needed": "missing_field",
        "unclear": "ambiguous_date",
    }
    assert found.status == "partial"
    assert {error["interface"]: error["code"] for error in found.errors} == codes
    assert found.data == {
        "page": {},
        "cells": [{"text": "a"}, {"text": "b"}],
        "xml": [1, 2],
        "whole": {"a": "01/02/2026"},
        "fragment": "<h3>Wait</h3>",
        **dict.fromkeys(codes),
    }
