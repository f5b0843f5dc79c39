# ruff: noqa: E501 (each sample stays on one line)
"""Each parser that is pageset's own, with samples. Whatever it is given, it answers or refuses in its own words."""

import io
import json
import math
import tempfile
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pageset.discover.detector import Detector
from pageset.discover.pagers import further_pages
from pageset.fetch.curl import parse_curl
from pageset.heuristics.gate import judge_link
from pageset.heuristics.lists import first_page_of, list_shape
from pageset.heuristics.money import amounts, price_of
from pageset.heuristics.shapes import item_key
from pageset.layouts.features import markup_features
from pageset.layouts.fingerprint import fingerprint_of
from pageset.layouts.reading import read_page
from pageset.layouts.shown import computed_value
from pageset.model.devalue import unflattened
from pageset.model.errors import BadReply, RecipeError, UsageError
from pageset.model.flight import decoded, pushed
from pageset.model.jsontext import dumps, parse_payload
from pageset.model.urls import resolve
from pageset.recipes.compiler import compile_recipe
from pageset.recipes.source import Place, Source
from pageset.recipes.templates import Missing, Template
from pageset.seeds import patterns
from pageset.seeds.reading import read_seeds
from pageset.seeds.sitemaps import BadSitemap, read_sitemap
from pageset.tables.dates import date_of
from pageset.tables.styles import styles_in
from tests.discover.pages import PAGE_URL, response
from tests.discover.test_against_chromium import AXIOS, BODY, DATA, JQUERY, PLAIN


class Target(NamedTuple):
    read: Callable[[str], object]
    samples: Sequence[str]
    refusals: tuple[type[Exception], ...] = ()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def script(text: str) -> None:
    page, detector = response(PAGE_URL, _bytes(f"{BODY}<script>{text}</script>")), Detector(5)
    calls = detector.calls(page, {})
    for call in [call for call in calls if call.state][:3]:
        calls += detector.calls(response(call.url, DATA, page, call), {})
    for call in calls:
        assert "could not be read" not in call.detail, call.detail
        assert call.skipped or (call.method == "GET" and "\ufdd0" not in call.url), call
    dumps(page.js())


def markup(text: str) -> None:
    page = response(PAGE_URL, _bytes(text))
    reading = read_page(page)
    assert reading.total is None or reading.total >= 0
    fingerprint_of(page, reading)
    markup_features(page.text, reading.html)
    further_pages(page, PAGE_URL)
    computed_value(reading, reading, [page])


def money(text: str) -> None:
    list(amounts(text))
    assert (price := price_of(text)) is None or math.isfinite(price)


def link(text: str) -> None:
    if url := resolve(PAGE_URL, text):
        judge_link(url)
        assert item_key(url) and list_shape(url) and first_page_of(url).startswith("http")


def flight(text: str) -> None:
    dumps(decoded(_bytes(text)))
    dumps(pushed(f"self.__next_f.push([1,{json.dumps(part)}])" for part in (text[:40], text[40:])))


def sitemap(text: str) -> None:
    for entries in read_sitemap(io.BufferedReader(io.BytesIO(_bytes(text)))):
        assert all(url == url.strip() for url in entries.urls if url.isascii() and url.isprintable())


def pattern(text: str) -> None:
    if patterns.is_pattern(text):
        assert len(list(islice(patterns.expand(text), 20))) == min(patterns.count(text), 20)
        assert next(patterns.hosts(text)) == next(patterns.expand(text))


def seed_file(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "seeds")).write_bytes(_bytes(text))
        template = (
            None if "/" in text else "https://shop.example/item/{sku}" if "," in text else "shop.example/{}"
        )
        for seed in islice(read_seeds(str(path), template=template, complain=str), 200):
            assert getattr(seed, "url", "http").startswith("http")


def template(text: str) -> None:
    names = {"page": {"sku": "a/b c", "ids": [1, None, "é\n"], "n": 1.5, "rows": [{"id": 7}]}, "{}": 2}
    compiled = Template(text, Place(Source("{}", "recipe.yaml")), "page")
    dumps(compiled.value(names))
    assert compiled.header(names).count("\n") <= text.count("\n")
    list(islice(compiled.urls(names), 20))
    compiled.url(names)


# fmt: off
_BUILT_INS = r"""var state = {sku: 7, tags: ['a', 'b'], price: -1.5e2, note: `n${1 + 2}`, on: !0}, list = [3, 1, 2];
window.cfg = JSON.parse('{"api": "/api", "ids": [1, 2]}'); label: for (var i = 0; i < list.length; i++) { switch (i % 2) { case 0: continue label; default: state.sku <<= i } }
fetch(cfg.api + '/' + 'a-b_c'.replace(/[-_](\w)/g, (all, one) => one.toUpperCase()).padStart(6, '0').repeat(2).slice(-4).split('').reverse().join(''));
fetch('/n/' + (parseInt('12px', 10) / 5).toFixed(2) + (255).toString(16) + Math.max(...list) ** 2 + String.fromCharCode(65) + btoa('x') + decodeURIComponent('%41'));
fetch('/l/' + list.sort((a, b) => a - b).map(n => n * 2).filter(Boolean).concat(new Array(3).fill(0)).splice(1, 2).reduce((a, b) => a + b, '') + [...new Set(list)].length);
const {sku, tags: [first, ...rest] = []} = state, url = new URL('/s?a=1', location.href); url.searchParams.append('q', JSON.stringify({sku, first, rest})); fetch(url)"""
_FLIGHT = """1:I["chunk",["a.js"],"Box"]
2:T5,hello0:["$","main",null,{"className":"x","children":[["$","$L1",null,{"item":"$3","text":"$2"}],"$undefined","$@4"]}]
3:{"id":"$n12","at":"$D2025-01-01","price":"$$9","same":"$0:props:children:0","rows":[1,"$4:0"]}
4:["$3:rows:0","$Q5"]
5:[["k","v"]]
"""
_CARDS = "".join(f'<li class="card"><a href="/c/tea/p/pot-{n}"><img src="{n}.jpg"><h3>Pot {n}</h3></a><b>1.2{n}4,50 €</b></li>' for n in range(3))
TARGETS = {
    "markup": Target(markup, [
        f'<html lang="de"><link rel="alternate" hreflang="en" href="/en/tea"><nav><a href="/tea">Tea (12)</a></nav><main><h1>Tea</h1><p>Showing 1–3 of 1,204 results</p><ul>{_CARDS}</ul><a href="?page=2" rel="next">2</a> <a href="/page/3/">3</a></main>',
        '<link rel="canonical" href="/p/pot"><script type="application/ld+json">{"@graph": [{"@type": "Product", "name": "Pot"}]}</script><h1>Pot</h1><span class="price" data-stock="2">$9.50</span><button name="cart">Buy</button><script>var n = 3; load(n)</script>',
    ]),
    "money": Target(money, ["From 1.234,50 € to CHF 1’350.–, was $1,299.00", "¥ 12 800", "Rs. 1,23,456.7"]),
    "date": Target(lambda text: date_of(text, "de"), ["3. März 2025, 14:05", "2025-03-03T14:05:00+02:00", "03/04/25", "1741007100000"]),
    "styles": Target(styles_in, ['<style>@media (min-width: 40em) { .a > b, #c:not(.d) { display: none } } del.x { text-decoration: line-through !important }</style>']),
    "link": Target(link, ["/index.php?route=checkout/cart.add&product_id=7&page=2#!/a", "../c/tea/page/3/pot-12.html;jsessionid=1?add-to-cart=5", "//shop.example/2026/12/"]),
    "script": Target(script, [JQUERY, AXIOS, PLAIN, _BUILT_INS, _BUILT_INS]),
    "flight": Target(flight, [_FLIGHT]),
    "devalue": Target(lambda text: dumps(unflattened(parse_payload(text))), [
        '[["ShallowReactive",1],{"data":2,"none":-1,"self":1},["Map",3,4,5,6],"key",[3,7,8],["Set",3],["EmptyRef",9],["BigInt","12"],["Date","2025-01-01"],"0"]',
        '[{"a":1,"b":2},[-7,5,1,3],["null","k",3],1.5]',
    ], (BadReply,)),
    "jsonp": Target(lambda text: dumps(parse_payload(text)), [
        """try{cb({"a": [1, "x\\"]", {"b": null}]});}catch(e){}""", ")]}',\n[1, 2]", "/**/ typeof cb === 'function' && cb({price: '9.50', on: !0, n: -0x1f, t: `a`, u: '\\u{41}'});",
    ], (BadReply,)),
    "curl": Target(lambda text: parse_curl("stdin", text), [
        "curl 'https://shop.example/api?a=1' \\\n  -H $'x-note: caf\\u00e9\\x41\\101' -b 'sid=1' -u me:pw -XPOST \\\n  --data-raw \"{\\\"q\\\":1}\" --compressed",
        'curl ^"https://shop.example/api^" ^\n  -H ^"accept: */*^" ^\n  --data-raw ^"^{^\\^"q^\\^":1^}^"',
    ], (UsageError,)),
    "sitemap": Target(sitemap, [
        '<?xml version="1.0" encoding="UTF-8"?><s:urlset xmlns:s="x"><s:url><s:loc> <![CDATA[https://a.example/1]]> </s:loc><image:loc>x</image:loc></s:url></s:urlset>',
        '<!DOCTYPE rss><rss><channel><item><link>https://a.example/?a=1&amp;b=&#50;</link></item></channel></rss>',
        '<feed><entry><link rel="alternate" href="https://a.example/2"/></entry></feed>', "https://a.example/1\r\n\nhttps://a.example/2\n",
    ], (BadSitemap,)),
    "pattern": Target(pattern, ["https://{www|m}.shop{1-3}.example/item/{001-120}?from={0-1000,20}&q={\"a\":1}"], (UsageError,)),
    "seed_file": Target(seed_file, [
        'sep=;\nurl;name;note\nhttps://shop.example/item/{1-3};Kettle;"a;b\n""c"""\nshop.example/2;Pan;\n', "sku,name\n1001,Kettle\n1002,Pan\n", "sku\r\n0012\r\nA-7\r\n", "# shops\nhttps://a.example/1\n\nlocalhost:8000/2\n",
    ], (UsageError,)),
    "template": Target(template, [
        "https://${page.sku}.example/${page.sku | path}/${page.rows[0].id|string|base64}?ids=${page.ids}&n=${ page.n | number }&p={page}&$${x}", "${page.rows.id}",
    ], (RecipeError, Missing)),
    "recipe": Target(
        lambda text: compile_recipe(text, origin="recipe.yaml", variables={}, env={}),
        [path.read_text() for path in sorted(Path(__file__).parents[2].glob("examples/recipes/*"))],
        (RecipeError,),
    ),
}
# fmt: on
