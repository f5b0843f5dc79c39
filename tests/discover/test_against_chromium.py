# ruff: noqa: E501 (each sample script or page stays on one line)
"""Pages built with the real libraries must give the same read calls in pageset as in Chromium."""

import json
import re
import subprocess
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

import pageset
from tests.browser import NODE_MODULES, chromium, node_file, serving
from tests.discover.pages import calls_of, made, site, skipped

LIBRARIES = {
    "htmx.min.js": "htmx.org/dist/htmx.min.js",
    "turbo.js": "@hotwired/turbo/dist/turbo.es2017-umd.js",
    "jquery.min.js": "jquery/dist/jquery.min.js",
    "axios.min.js": "axios/dist/axios.min.js",
    "alpine.min.js": "alpinejs/dist/cdn.min.js",
}
DATA = {"seller": {"id": 5012}, "rows": [{"id": 1}, {"id": 2}], "inStock": True}
FRAGMENTS = {
    "/part/outer": '<div hx-get="/part/inner" hx-trigger="load">…</div><p hx-get="/part/more">More</p>',
    "/part/frame": '<turbo-frame id="a"><turbo-frame id="b" src="/part/nested"></turbo-frame></turbo-frame>',
    "/part/nested": '<turbo-frame id="b">text</turbo-frame>',
    "/part/lazy": '<turbo-frame id="lazy">text</turbo-frame>',
    "/part/scripted": "<p>text</p><script>$.get('/api/from-fragment', {sku: shop.sku})</script>",
}
BODY = """<meta name="csrf" content="t0k"><script>var shop = {sku: 7, api: '/api', tags: ['a b', 'é']}</script>
<div id="box" class="product" data-sku="7" data-seller-id="9" data-options='{"size":"XL"}'></div>
<input id="zone" name="zone" value="north"><select id="size"><option>S<option selected value="m">M</select>
<button id="more">More</button><ul><li data-id="3"><li data-id="4"></ul>"""

JQUERY = """
$(function () {
  var box = $('#box'), sku = box.data('sku');
  $.ajax({url: shop.api + '/price', data: {sku: sku, tags: shop.tags, o: {a: 1}}, dataType: 'json', cache: false});
  $.getJSON('/api/stock', {zone: $('#zone').val(), size: $('#size').val()}, function (stock) {
    $.get('/api/seller/' + stock.seller.id).done(function (seller) {
      $.each(seller.rows, function (i, row) { $.get('/api/row', {id: row.id}) });
    });
    if (!stock.inStock) $.get('/api/alternatives');
  });
  $.ajax({url: '/api/padded?sku=' + sku + '&callback=?', dataType: 'jsonp'});
  $.ajax('/api/padded2', {dataType: 'jsonp', jsonp: 'cb', success: function (d) { $.get('/api/after/' + d.seller.id) }});
  box.load('/part/scripted');
  $('#absent').load('/part/never');
  $('li').each(function () { $.get('/api/line/' + $(this).attr('data-id')) });
  $.get(['/api', 'size', box.data('options').size].join('/'));
  $.when($.get('/api/a'), $.get('/api/b')).done(function (a) { $.get('/api/c/' + a[0].seller.id) });
  $.fn.rating = function (options) {
    var settings = $.extend({}, {path: '/api/rating', limit: 5}, options);
    return this.each(function () { $.getJSON(settings.path, {limit: settings.limit, id: $(this).data('sellerId')}) });
  };
  box.rating({limit: 3});
  $('#more').on('click', function () { $.get('/api/clicked') });
  $(document).on('change', '#size', function () { $.get('/api/changed') });
  $.post('/api/seen', {sku: sku});
});"""
AXIOS = """
const api = axios.create({baseURL: '/api/', headers: {'X-Shop': 'one'}});
api.interceptors.response.use(reply => reply.data);
async function start() {
  const {sku} = document.querySelector('.product').dataset;
  axios.get('/api/price', {params: {sku, note: 'a b:c,d', none: null}});
  axios({url: '/api/plain', method: 'get'});
  const stock = await api.get(`/stock/${sku}`);
  await api.get('seller', {params: {id: stock.seller.id}});
  for (const row of stock.rows) api.get('row/' + row.id);
}
document.addEventListener('DOMContentLoaded', start);
document.getElementById('more').onclick = () => api.get('clicked');"""
PLAIN = """
class Client {
  #base;
  constructor(base) { this.#base = base }
  async get(path, query = {}) {
    const url = new URL(this.#base + path, location.origin);
    Object.entries(query).forEach(([name, value]) => url.searchParams.set(name, value));
    const reply = await fetch(url, {headers: {'X-CSRF': document.querySelector('meta[name=csrf]').content}});
    if (!reply.ok) throw new Error(reply.status);
    return reply.json();
  }
}
function request(url) {
  return new Promise(function (resolve, reject) {
    var xhr = new XMLHttpRequest();
    xhr.onreadystatechange = function () {
      if (xhr.readyState === 4) xhr.status === 200 ? resolve(JSON.parse(xhr.responseText)) : reject();
    };
    xhr.open('GET', url + (url.indexOf('?') < 0 ? '?' : '&') + 'v=2');
    xhr.send();
  });
}
function ready(run) { document.readyState !== 'loading' ? run() : document.addEventListener('DOMContentLoaded', run) }
function unused() { fetch('/api/dead') }
const client = new Client(window.shop?.api ?? '/v1'), id = location.pathname.match(/(\\d+)\\.html$/)[1];
ready(async () => {
  const [stock] = await Promise.all([client.get('/stock', {id}), client.get('/price', {id, q: shop.tags[0]})]);
  request('/api/seller/' + stock.seller.id).then(d => request('/api/badge?of=' + d.rows[1].id));
});
['specs', 'faq'].forEach(name => setTimeout(() => fetch(`/api/${name}/${id}?` + new URLSearchParams({z: zone()})), 10));
function zone() { return document.getElementById('zone').value }
new IntersectionObserver(seen => seen.forEach(e => e.isIntersecting && fetch('/api/seen-box/' + e.target.dataset.sku)))
  .observe(document.getElementById('box'));
customElements.define('shop-offers', class extends HTMLElement {
  connectedCallback() { fetch('/api/offers?for=' + this.getAttribute('for')) }
});
document.addEventListener('shop:ready', event => fetch('/api/event/' + event.detail.id));
document.dispatchEvent(new CustomEvent('shop:ready', {detail: {id}}));
if (shop.debug) fetch('/api/debug');
fetch('/api/ok').catch(() => fetch('/api/fallback'));
window.addEventListener('scroll', () => fetch('/api/scrolled'));"""
PAGES = {
    "htmx": (
        """<script src="/lib/htmx.min.js"></script>
        <div hx-get="/part/outer" hx-trigger="load" hx-vals='{"sku": 7, "q": "a b"}'></div>
        <div hx-get="/part/seen" hx-trigger="revealed">…</div><div hx-get="near" hx-trigger="intersect once">…</div>
        <div hx-get="/part/zoned" hx-trigger="click, load delay:10ms" hx-include="#zone"></div>
        <div hx-get="/part/clicked">Click</div><div hx-post="/part/posted" hx-trigger="load"></div>""",
        "",
    ),
    "turbo": (
        """<script src="/lib/turbo.js"></script><turbo-frame id="a" src="/part/frame"></turbo-frame>
        <turbo-frame id="lazy" src="/part/lazy" loading="lazy">…</turbo-frame>
        <turbo-frame id="off" src="/part/off" disabled></turbo-frame>""",
        "",
    ),
    "jquery": ('<script src="/lib/jquery.min.js"></script>', JQUERY),
    "axios": ('<script src="/lib/axios.min.js"></script>', AXIOS),
    "alpine": (
        """<script defer src="/lib/alpine.min.js"></script>
        <div x-data="{id: 7, d: null}" x-init="d = await (await fetch(`/api/price/${id}`)).json()">
          <p data-n="2" x-init="fetch('/api/inner/' + id + '/' + $el.dataset.n)"></p>
          <button @click="fetch('/api/clicked')">More</button></div>
        <div x-data="stock(8)"></div><div x-data="reviews" x-init="load()"></div>""",
        """function stock(id) { return {id, async init() {
          const d = await fetch('/api/stock/' + this.id).then(r => r.json()); fetch('/api/seller/' + d.seller.id) }} }
        document.addEventListener('alpine:init', () => Alpine.data('reviews', () => ({
          n: 5, load() { fetch('/api/reviews?n=' + this.n) }, more() { fetch('/api/more') }})));""",
    ),
    "plain": ('<shop-offers for="7"></shop-offers>', PLAIN),
}
BUNDLED = {
    "jquery": "import $ from 'jquery'; window.$ = $;" + JQUERY,
    "axios": "import axios from 'axios';" + AXIOS,
    "plain": PLAIN,
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def essence(target):
    """A request without its callback name and timestamp."""
    url = urlsplit(target)
    return url.path, tuple((n, "" if n in ("callback", "cb", "_") else v) for n, v in parse_qsl(url.query))


def reads(seen):
    telling = ("HX-Request", "Turbo-Frame", "X-Requested-With", "X-Shop", "X-CSRF")
    return {
        essence(target): [headers.get(name) for name in telling]
        for method, target, headers in seen
        if method == "GET" and not re.search(r"\.(js|html|ico|txt)$", target)
    }


def compare(browser, markup, script):
    def answer(target):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        if path == "/item/7.html":
            return (
                "text/html",
                f'<!doctype html><meta charset=utf-8>{BODY}{markup}<script src="/own.js"></script>'.encode(),
            )
        if path.startswith("/lib/"):
            return "text/javascript", libraries[path[5:]]
        if path == "/own.js":
            return "text/javascript", script.encode()
        if callback := query.get("callback") or query.get("cb"):
            return "text/javascript", f"{callback}({json.dumps(DATA)})".encode()
        if path.startswith("/api/"):
            return "application/json", json.dumps(DATA).encode()
        return "text/html", FRAGMENTS.get(path, "<p>text</p>").encode()

    libraries = {name: node_file(path).read_bytes() for name, path in LIBRARIES.items()}
    with serving(answer) as (origin, seen), browser.new_context() as context:
        url = f"{origin}/item/7.html"
        pageset.crawl(url, depth=1, render="never")
        assert {method for method, _, _ in seen} == {"GET"}
        found = reads(seen)
        seen.clear()
        context.new_page().goto(url, wait_until="networkidle")
        # On a busy machine the network is also idle while a script runs.
        deadline = time.monotonic() + 30
        while len(reads(seen)) < len(found) and time.monotonic() < deadline:
            time.sleep(0.05)
    assert len(found) >= 3
    assert found == reads(seen)


@pytest.mark.parametrize("name", PAGES)
def test_pages_as_written(browser, name):
    compare(browser, *PAGES[name])


@pytest.mark.parametrize("name", ["jquery", "axios", "plain"])
def test_scripts_minified_by_terser(browser, name):
    markup, script = PAGES[name]
    command = ["node", node_file("terser/bin/terser"), "--compress", "passes=2", "--mangle", "--toplevel"]
    compare(browser, markup, piped(script, *command))


def piped(script, *command):
    return subprocess.check_output(command, input=script, text=True, cwd=NODE_MODULES.parent)


def bundled(script):
    return piped(script, node_file(".bin/esbuild"), "--bundle", "--minify", "--target=es2015")


@pytest.mark.parametrize("name", BUNDLED)
def test_scripts_bundled_with_their_library_and_transpiled_by_esbuild(browser, name):
    compare(browser, PAGES[name][0] if name == "plain" else "", bundled(BUNDLED[name]))


TO_ES5 = {
    "@babel/core": "transformSync(source, {presets: [['@babel/preset-env', {targets: 'ie 11'}]]}).code",
    "typescript": "transpile(source, {target: 'es5', downlevelIteration: true})",
}


@pytest.mark.parametrize(
    ("compiler", "name"), [("@babel/core", "plain"), ("@babel/core", "axios"), ("typescript", "axios")]
)
def test_scripts_compiled_to_es5_state_machines(browser, compiler, name):
    markup, script = PAGES[name]
    program = (
        f"const source = fs.readFileSync(0, 'utf8'); require({str(node_file(compiler))!r}).{TO_ES5[compiler]}"
    )
    compare(browser, markup, piped(script, "node", "--print", program))


def test_a_script_bundled_with_all_of_core_js(browser):
    compare(browser, PAGES["plain"][0], bundled("import 'core-js/stable';" + PLAIN))


def test_a_bundled_framework_is_reported_though_the_page_has_text_and_other_calls():
    script = bundled(
        """import {createElement, useEffect} from 'react'; import {createRoot} from 'react-dom/client';
        createRoot(document.getElementById('box')).render(createElement(() => useEffect(() => { fetch('/api/stock') })));"""
    )
    calls = calls_of(
        f'{BODY}<script>fetch("/api/price")</script><script src="/own.js"></script>',
        site({"/own.js": script}),
    )
    assert "/api/price" in made(calls)
    assert skipped(calls)["/own.js"] == "script_limit"
    assert any("React" in call.detail for call in calls if call.skipped)
