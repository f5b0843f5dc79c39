# ruff: noqa: E501 (each sample script or page stays on one line)
"""What scripts request, seen through the Detector."""

import random
import re
from urllib.parse import quote_plus

import pytest

from pageset.discover.detector import Detector
from tests.discover import pages
from tests.discover.pages import ORIGIN, PAGE_URL, made, response, site, skipped

DOM = '<div id="p" data-sku="7" data-api="/api/v2"></div><button id="b">Go</button><b class="n"> 12 </b>'


def calls_of(script, files=None):
    return pages.calls_of(f"<h1>A page</h1>{DOM}<script>{script}</script>", site(files or {}))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("(function(a){fetch('/a/'+a)})(5)", ["/a/5"]),
        ("!function(w,$){$(function(){$.get(w.U)})}(window,jQuery);var U='/late'", ["/late"]),
        ("var C={u:'/a',go:function(){var s=this;setTimeout(function(){fetch(s.u)},50)}};C.go()", ["/a"]),
        ("window.onload=function(){fetch('/a?n='+parseInt($('.n').text()))}", ["/a?n=12"]),
        ("var e=document.querySelector('#p');e&&fetch(e.dataset.api+'/'+e.getAttribute('data-sku'))", ["/api/v2/7"]),
        ("var e=document.querySelector('#none');if(e)fetch('/a')", []),
        ("(function w(){if(!window.R)return setTimeout(w,20);fetch('/a/'+R)})();setTimeout(()=>{window.R=3},50)", ["/a/3"]),
        ("var n=1;setTimeout(function poll(){fetch('/a/'+n++);setTimeout(poll,50)},50)", ["/a/1"]),
        ("new Proxy({},{get:(_,name)=>id=>fetch(`/a/${name}/${id}`)}).price(7)", ["/a/price/7"]),
        ("document.addEventListener('app-up',()=>fetch('/a'));document.dispatchEvent(new Event('app-up'))", ["/a"]),
        ("$.ajaxPrefilter(function(o){o.url='/v2'+o.url});$.get('/a')", ["/v2/a"]),
        ("fetch(new Request('rel?x=1'))", ["/item/rel?x=1"]),
        ("fetch('/a/'+location.pathname.split('/').pop().replace('.html',''))", ["/a/7"]),
        ("fetch('/a?c='+(localStorage.getItem('c')||'EUR'))", ["/a?c=EUR"]),
        ("require(['jquery'],function($){$.getJSON('/a')})", ["/a"]),
        ("new Vue({data(){return{id:3}},methods:{l(){axios.get('/a/'+this.id)},m(){fetch('/b')}},mounted(){this.l()}})", ["/a/3"]),
        ("Vue.createApp({setup(){const id=Vue.ref(4);Vue.onMounted(()=>fetch('/a/'+id.value))}}).mount('#p')", ["/a/4"]),
        ("function A({id}){React.useEffect(()=>{fetch('/a/'+id)},[])}render(React.createElement(A,{id:2}))", ["/a/2"]),
        ("function poll(){fetch('/a');setTimeout(poll,1000)}poll()", ["/a"]),
        ("$('#p').DataTable({ajax:{url:'/rows'}})", ["/rows"]),
        ("var x=window.XMLHttpRequest?new XMLHttpRequest:new ActiveXObject('M');x.open('get','/a',!0),x.send()", ["/a"]),
        ("var m={1:function(e,t,n){n(2).go('/a')},2:function(e,t){t.go=u=>fetch(u)}},c={};"
         "(function n(i){if(c[i])return c[i].exports;var e=c[i]={exports:{}};return m[i].call(e.exports,e,e.exports,n),e.exports})(1)", ["/a"]),
        ("/* fetch('/a') */ function dead(){fetch('/b')} if(!1)fetch('/c'); s.split('/'); t='image/'", []),
        ("document.write('<script src=/a?callback=f><\\/script>');$.getScript('/b?cb=g')", ["/a?callback=f", "/b?cb=g"]),
        ("</script><script src='/a?id=1&callback=f'>", ["/a?id=1&callback=f"]),
        ("</script><script data-id=5>fetch('/a/'+document.currentScript.dataset.id)", ["/a/5"]),
        ("</script><form><input name=s value='7 8'><input name=c type=radio></form><script>$.get('/a?'+$('form').serialize())", ["/a?s=7%208"]),
        ("document.onreadystatechange=()=>{if(document.readyState==='complete')fetch('/a')}", ["/a"]),
        ("$(document).on('shop:load',(e,id)=>$.get('/a/'+id));$(document).trigger('shop:load',[4])", ["/a/4"]),
        ("define('m',['jquery'],$=>({go(i){$.get('/m/'+i)}}));require(['m'],m=>m.go(2))", ["/m/2"]),
        ("fetch('/a/'+location.href.match(/(?<n>[0-9]+).html/).groups.n)", ["/a/7"]),
        ("function fetch2(u){}; (function(fetch){fetch('/a')})(fetch2)", []),
        ("var s=document.createElement('script');s.src='/widget.js';fetch('/icons.svg')", []),
    ],
)  # fmt: skip
def test_load_time_requests_are_made(script, expected):
    calls = calls_of(script, {"/widget.js": "var ready = true"})
    assert (made(calls), skipped(calls)) == (expected, {})


@pytest.mark.parametrize(
    ("script", "url", "reason"),
    [
        ("fetch('/a/'+token)", "/a/{token}", "unresolved"),
        ("fetch('/a?u='+encodeURIComponent(App.user.id))", "/a?u={id}", "unresolved"),
        ("$.get('/a',{sku:cfg.sku})", "/a?sku={sku}", "unresolved"),
        ("var u='/a';if(innerWidth>9)u='/b';fetch(u)", "{u}", "unresolved"),
        ("fetch('/a',{headers:{Authorization:'Bearer '+getToken()}})", "/a", "unresolved"),
        ("fetch('/a',getOptions())", "/a", "unresolved"),
        ("fetch('/a',{method:'post'})", "/a", "not_get"),
        ("fetch('/a?_method=DELETE')", "/a?_method=DELETE", "not_get"),
        ("$('#p').load('/a',{x:1})", "/a", "not_get"),
        ("$('#b').click(function(){setTimeout(()=>fetch('/a'))})", "/a", "user_action"),
        (
            "new Promise(ok=>document.getElementById('b').onclick=ok).then(()=>fetch('/a'))",
            "/a",
            "user_action",
        ),
        ("Widget.open(function(){fetch('/a')})", "/a", "unknown_trigger"),
        ("$('#b').on('click',()=>fetch('/a')).trigger('click')", "/a", "user_action"),
        ("$.getJSON('/vender/follow?id=1')", "/vender/follow?id=1", "action"),
        ("fetch('/x.php?do=addToCart')", "/x.php?do=addToCart", "action"),
    ],
)
def test_other_requests_are_reported_and_not_made(script, url, reason):
    calls = calls_of(script)
    assert (made(calls), skipped(calls)) == ([], {url: reason})


def test_a_handler_in_an_attribute_is_reported_with_its_script_and_line():
    calls = pages.calls_of("<a onclick='more(2)'>x</a><script>\n\nfunction more(n){fetch('/a/'+n)}</script>")
    assert [(c.url, c.skipped, c.source) for c in calls] == [
        (f"{ORIGIN}/a/2", "user_action", "inline script 1, line 3")
    ]


def test_a_request_in_a_wrapper_names_the_line_that_called_it():
    (call,) = calls_of("function get(u){return new Promise(ok=>fetch(u))}\nget('/a')")
    assert call.source == "inline script 1, line 1, called from line 2"


def test_a_reply_decides_which_calls_follow():
    script = (
        "fetch('/a').then(r=>r.json()).then(d=>d.ok?d.ids.forEach(i=>fetch('/b/'+i)):fetch('/c/'+d.lost))"
    )
    assert made(calls_of(script, {"/a": {"ok": True, "ids": [1, 2]}})) == ["/a", "/b/1", "/b/2"]
    assert skipped(calls_of(script, {"/a": {"ok": False}})) == {"/c/{lost}": "unresolved"}


def test_a_named_jsonp_callback_gets_its_reply():
    script = "function got(d){fetch('/b/'+d.id)};document.createElement('script').src='/a?callback=got'"
    assert made(calls_of(script, {"/a": 'got({"id": 4})'})) == ["/a?callback=got", "/b/4"]


def test_a_long_run_of_awaits_is_followed_to_its_end():
    script = (
        "(async()=>{let d={n:0};for(const s of 'abcdefgh')d=await(await fetch(`/${s}/${d.n}`)).json()})()"
    )
    files = {f"/{name}/{n}": {"n": n + 1} for n, name in enumerate("abcdefgh")}
    assert made(calls_of(script, files)) == list(files)


def test_a_call_that_needs_two_separate_replies_is_reported():
    script = "Promise.all([$.get('/a'),$.get('/b')]).then(([a,b])=>fetch(`/c/${a.x}/${b.y}`))"
    calls = calls_of(script, {"/a": {"x": 1}, "/b": {"y": 2}})
    assert (made(calls), skipped(calls)) == (["/a", "/b"], {"/c/{x}/{y}": "unresolved"})


def test_a_chain_without_end_stops_and_says_so():
    html = "<script>(function go(i){$.get('/n/'+i,d=>go(d.i))})(0)</script>"
    calls = pages.calls_of(html, lambda url: {"i": int(url.rpartition("/")[2]) + 1})
    assert (len(made(calls)), skipped(calls)) == (12, {"/n/12": "chain_limit"})


def test_clock_and_random_values_are_fresh_and_marked():
    detector = Detector(5)
    html = "<script>fetch(`/a?id=7&t=${+new Date}&r=${Math.random()}`)</script>"
    first, second = (detector.calls(response(PAGE_URL, html), {})[0] for _ in "12")
    assert first.url != second.url
    assert second.generated == re.search(r"t=(\d{13})&r=(0\.\d+)$", second.url).groups()


def test_modules_and_scripts_on_a_cdn_are_read_but_not_trackers_or_libraries():
    html = """<script src="https://www.googletagmanager.com/gtm.js"></script><script src="/js/jquery-3.7.1.min.js">
    </script><script type="module">import go, {id as n} from "/js/a.js"; go(n)</script>
    <script src="https://cdn.assets.example/config.js"></script>"""
    files = {
        "/js/a.js": "import * as b from './b.js'; export {id} from './b.js'; export default n => b.get(root + n)",
        "/js/b.js": "export const id = 5; export function get(u) { return fetch(u) }",
        "https://cdn.assets.example/config.js": "var root = '/api/'",
    }
    asked = []
    calls = pages.calls_of(html, lambda url: asked.append(url.removeprefix(ORIGIN)) or site(files)(url))
    assert made(calls) == ["/api/5"]
    assert set(asked) == {*files, "/api/5"}


def test_a_replay_gives_each_page_its_own_calls_and_is_the_rule(evaluations):
    script = """var el = document.getElementById('p');
    if (cfg.sale) fetch('/sale/' + cfg.id); else if (el) fetch('/box/' + el.dataset.k.toUpperCase());
    cfg.tags.forEach(t => fetch('/tag?' + new URLSearchParams({t, id: id + 1})));
    $.getJSON('/stock/' + id, d => d.seller && $.get('/seller', {id: d.seller}))"""
    dice, files, htmls, expected = random.Random(3), {"/a.js": script}, {}, {}
    for number in range(150):
        tags, sale = dice.sample(["a b", "c", "é"], dice.randint(0, 1)), dice.choice(["true", "false"])
        box = dice.choice(["", f'<p id="p" data-k="k{number}">x</p>'])
        html = (
            f"{box}<script>var id = {number}, cfg = {{id: 'x{number}', sale: {sale}, tags: {tags}}}</script>"
        )
        url, seller = f"{ORIGIN}/item/{number}", dice.choice([None, number + 9])
        htmls[url], files[f"/stock/{number}"] = f"{html}<script src=/a.js></script>", {"seller": seller}
        expected[url] = [
            *([f"/sale/x{number}"] if sale == "true" else [f"/box/K{number}"] * bool(box)),
            *(f"/tag?t={quote_plus(tag)}&id={number + 1}" for tag in tags),
            f"/stock/{number}",
            *[f"/seller?id={seller}"] * bool(seller),
        ]
    assert {url: made(calls) for url, calls in pages.calls_by_page(htmls, site(files)).items()} == expected
    assert len(evaluations) < 30


@pytest.mark.parametrize(
    "script",
    [
        "while(true){}",
        "function f(){f();f();f();f();f();f();f();f();f()}f()",
        "x=" + "[" * 5000 + "]" * 5000,
        "x=" + "(" * 5000 + "1" + ")" * 5000,
        "var s='x';for(var i=0;i<900;i++)for(var j=0;j<900;j++)s+=s",
        "var a=[1];for(;;)a=a.concat(a)",
        "//" + "x" * 2_100_000,
    ],
    ids=["loop", "recursion", "brackets", "parentheses", "text", "array", "size"],
)
def test_a_script_past_a_limit_is_reported_and_the_next_is_still_read(script):
    calls = pages.calls_of(
        "<script src=/a.js></script><script>fetch('/ok')</script>", site({"/a.js": script})
    )
    assert (made(calls), skipped(calls)) == (["/ok"], {"/a.js": "script_limit"})
