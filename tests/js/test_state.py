import json

# ruff: noqa: E501 (each sample script or page stays on one line)
import random
import subprocess

import pytest

from pageset.js import Globals
from tests.support.programs import need


@pytest.mark.parametrize(
    ("scripts", "path", "expected"),
    [
        (["var c = {product: {skuid: 7, 'a-b': [1, -2, !0]}}"], "c.product.skuid", 7),
        (["let c = {'a-b': [1, -2, !0]}"], 'c["a-b"][1]', -2),
        (["window.S = {a: 1}; S.b = S.a + 1; window['S'].c = `n${S.b}`"], "window.S.c", "n2"),
        (["const base = '/x'", "var c = {u: base + '/y'}"], "c.u", "/x/y"),
        (["""window.S = JSON.parse('{"a":"\\\\u00e9\\'s"}')"""], "S.a", "é's"),
        (["var s = '\\ud83d\\ude00\\x41\\u{42}'"], "s", "😀AB"),
        (["var id = 9007199254740993"], "id", 9007199254740993),
        (["window.App = window.App || {}; App.id = 5", "App.id = 6"], "App.id", 6),
        (["window.N = (function(a, b) { return {x: a, y: [b]} })(1, 'two')"], "N", {"x": 1, "y": ["two"]}),
        (["var c = {a: 1, f() {}, t: Date.now(), u: other()}"], "c", {"a": 1}),
        (["var c = {a: 1}; // c.a = 2\nfunction never() { c.a = 3 }"], "c.a", 1),
        (["var c = 1; if (navigator.onLine) c = 2"], "c", None),
        (["(function() { var hidden = 1 })()"], "hidden", None),
        (["var c = {a: 1}"], "c.a.b", None),
        (["var = ;;; }{", "var c = 2"], "c", 2),
        (["var c = {}; c.self = c; c.n = 1"], "c", {"n": 1}),
    ],
)
def test_a_path_gives_the_value_that_the_scripts_leave(scripts, path, expected):
    assert Globals(scripts).at(path) == expected


def test_changing_a_result_does_not_change_the_next():
    scripts = ["var c = " + json.dumps({"rows": list(range(200))})]
    Globals(scripts).at("c.rows").clear()
    Globals(scripts).all()["c"].clear()
    assert len(Globals(scripts).at("c.rows")) == 200


def test_scripts_that_differ_only_in_literals_each_give_their_own_values():
    dice = random.Random(1)
    values = [0, 7, -1.5, "", "a; var b = 1", "x, y", None, True, [], [1, [2]], {"k": "v"}, {"k": {"j": 0}}]
    for _ in range(400):
        a, b = dice.choice(values), dice.choice(values)
        script = f"var a = {json.dumps(a)}; var b = {json.dumps(b)}; var c = a ? 'yes' : 'no';"
        truthy = isinstance(a, list) or bool(a)
        assert Globals([script]).all() == {"a": a, "b": b, "c": "yes" if truthy else "no"}


EXPRESSIONS = r"""
'a' + 1 + 2 + (1 + 2) + 0.5 + 1e3 + 0x10 + true
[7 / 2, -7 % 3, 2 ** 10, 5 >> 1, -1 >>> 28, ~5, '3' * '4', 1 < '2', 'b' > 'a', '1' == 1, '1' === 1]
[null ?? 'd', 0 || 'e', 1 && 'f', typeof nope, typeof [], null == undefined, null === undefined]
encodeURIComponent("a b&c/é!'()*~") + encodeURI('/a b?x=é&y') + decodeURIComponent('%C3%A9')
new URLSearchParams({a: 'x y', b: 'é&*~'}).toString() + new URLSearchParams('?q=1+2').get('q')
(u => { u.searchParams.set('p', 2); u.searchParams.append('q', 'a b'); return u.href })(new URL('../x?p=1', 'http://h/a/b/'))
['a/b/c'.split('/').pop(), 'abc'.slice(-2), 'abc'.substring(2, 0), 'abc'.substr(1, 1), '7'.padStart(3, '0')]
['/i/12.html'.match(/(\d+)\.html/)[1], 'a-b-c'.replace('-', '+'), 'a-b-c'.replace(/-(\w)/g, '[$1]')]
'/{a}/{b}'.replace(/\{(\w+)\}/g, (all, name) => ({a: 1, b: 2})[name])
[parseInt('12px'), parseFloat('1.50'), Number('007'), (1.005).toFixed(2), (255).toString(16), Math.round(-2.5)]
[1, 2, 3].filter(n => n > 1).map((n, i) => n * i).concat([9], 8).reduce((s, n) => s + '.' + n, '')
Object.entries({...{a: 1}, b: 2}).map(([k, v]) => `${k}=${v}`).join('&')
(({a, b: {c = 3} = {}, ...rest}, [x, , y], ...more) => [a, c, rest, x, y, more])({a: 1, z: 2}, [4, 5, 6], 7)
(() => { class A { n = 2; static of(v) { return new this(v) } constructor(v) { this.v = v } get w() { return this.v * this.n } f() { return 1 } } class B extends A { f() { return super.f() + this.w } } return B.of(5).f() })()
(() => { const out = []; for (let i = 0; i < 5; i++) { if (i == 1) continue; if (i == 4) break; out.push(() => i) } return out.map(f => f()) })()
(n => { switch (n) { case 1: return 'a'; case 2: n = 'b'; case 3: n += 'c'; break; default: n = 'd' } return n })(2)
JSON.stringify({a: [1, 'é', null], b: {c: true}}) + btoa('id:7') + atob('Nw==')
[...new Set([1, 2, 1])].concat(new Map([['a', 5]]).get('a'), Array.from({length: 2}, (_, i) => i))
(function () { function P(a) { this.a = a } P.prototype.f = function (b) { return this.a + b }; var p = new P(1); return [p.f.call({a: 5}, 1), p.f.bind(p, 2)(), p instanceof P, arguments.length] })(0)
""".strip().splitlines()


def test_expressions_evaluate_as_in_node():
    need("node")
    program = f"console.log(JSON.stringify([{','.join(EXPRESSIONS)}]))"
    expected = json.loads(subprocess.run(["node", "-e", program], capture_output=True, check=True).stdout)
    assert [Globals([f"var result = {text}"]).at("result") for text in EXPRESSIONS] == expected


def test_state_larger_than_a_script_may_be_is_read():
    rows = [{"id": n, "name": f'It\'s "{n}"', "new": True} for n in range(50_000)]
    literal = ",".join(f"{{id:{n},name:'It\\'s \"{n}\"',new:!0,}}" for n in range(60_000))
    parsed = f"window.a = JSON.parse({json.dumps(json.dumps({'rows': rows}))})"
    assert min(len(parsed), len(literal)) > 2_000_000
    found = Globals([parsed, f"window.b = {{rows: [{literal}]}}"]).all()
    assert found["a"]["rows"] == rows == found["b"]["rows"][:50_000]
