"""A plan gives what the browser would have, also where its samples agreed only by chance."""

import json
import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from pageset.model.compression import decompress
from tests.support.site import Reply, page

PAGES, ALIKE = 24, 12


@pytest.fixture
def items(site, crawl, lightpanda):
    """Crawls the pages that `page_of(number)` makes. Only the browser can tell what their script asks for."""

    def run(page_of, code, pages=PAGES, **settings):
        app = (
            f"const get = url => window['fet' + 'ch'](url).then(r => r.json()); (async () => {{ {code} }})()"
        )
        site["/app.js"] = Reply(app, headers={"Content-Type": "text/javascript"})
        for n in range(pages):
            site[f"/item/{100 + n}"] = page("<h1>Kettle</h1>", page_of(n), '<script src="/app.js"></script>')
        # Seeds run in their order, so the samples are among the first.
        sets = crawl(
            f"/item/{{100-{99 + pages}}}",
            depth=1,
            render="auto",
            browser=lightpanda,
            **{"concurrency": 1} | settings,
        )
        return [sets[f"/item/{n}"] for n in range(100, 100 + pages)]

    site["/api/price"] = lambda request: {"asked": request.query}
    return run


def state(**values):
    return f"<script>var item = {json.dumps(values)}</script>"


def variants(n, picked, **flag):
    ((name, is_up),) = flag.items()
    return [{"id": 7000 + 10 * n + at, name: (at >= picked) == is_up} for at in range(3)]


#: How a script picks the value that it sends; and for a page and whether it is an odd one, the state and that value.
WAYS = {
    "in stock": lambda n, odd: (
        "item.variants.find(v => v.inStock).id",
        {"variants": variants(n, odd, inStock=True)},
        7000 + 10 * n + odd,
    ),
    "selected": lambda n, odd: (
        "item.choices[item.selected].id",
        {"choices": variants(n, 0, shown=True), "selected": 2 * odd},
        7000 + 10 * n + 2 * odd,
    ),
    "twin": lambda n, odd: (
        "item.offerId",
        {"id": 5000 + n, "offerId": 5000 + n + 900 * odd},
        5000 + n + 900 * odd,
    ),
    "constant": lambda n, odd: ("item.minQty", {"minQty": 1 + 11 * odd}, 1 + 11 * odd),
    "fallback": lambda n, odd: (
        "item.saleId || item.code",
        {"code": 3000 + n, "saleId": 9000 + n if odd else None},
        3000 + n + 6000 * odd,
    ),
    "optional": lambda n, odd: (
        "item.colour",
        {"colour": f"c{n}0" if n % 3 == 0 else None},
        f"c{n}0" * (n % 3 == 0),
    ),
}


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_sources_gives_each_page_its_own_reply(site, items, seed):
    chance = random.Random(seed)
    names = list({list(WAYS)[seed], *chance.sample(list(WAYS), chance.randrange(3))})
    names.sort()
    odd = {(name, n): n >= ALIKE and chance.random() < 0.4 for name in names for n in range(PAGES)}
    has_more = set(chance.sample(range(ALIKE, PAGES), 2))

    def facts(n):
        return [WAYS[name](n, int(odd[name, n])) for name in names]

    def notes(request):
        n, start = int(request.query["of"]) - 100, int(request.query.get("from", 0))
        return {"notes": [{"text": f"{n}.{start}"}], "hidden": int(n in has_more and not start)}

    site["/api/notes"] = notes
    pairs = ", ".join(f"['v{at}', {code}]" for at, (code, _, _) in enumerate(facts(0)))
    found = items(
        lambda n: state(**{key: value for _, held, _ in facts(n) for key, value in held.items()}),
        f"""const of = location.pathname.slice(6);
        get(`/api/price?of=${{of}}&` + new URLSearchParams([{pairs}].filter(pair => pair[1])));
        if ((await get(`/api/notes?of=${{of}}`)).hidden) get(`/api/notes?of=${{of}}&from=1`)""",
    )
    for n, each in enumerate(found):
        asked = {"of": str(100 + n)} | {
            f"v{at}": str(sent) for at, (_, _, sent) in enumerate(facts(n)) if sent
        }
        assert (each.status, each.data["price"]) == ("complete", [{"asked": asked}]), (names, n)
        assert len(each.data["notes"]) == 1 + (n in has_more), (names, n)
    # A plan was trusted: its pages stand, or were fetched again when the layout went back to the browser.
    assert any(not each.rendered or len(site.hits(f"/item/{100 + n}")) > 1 for n, each in enumerate(found))


def test_a_parameter_that_only_some_pages_send_keeps_them_off_the_browser(items):
    found = items(
        lambda n: state(id=5000 + n, **{"var_7": f"v{n}0"} if n % 3 == 0 else {}),
        "get('/api/price?id=' + item.id + (item.var_7 ? '&var_7=' + item.var_7 : ''))",
    )
    assert [each.data["price"][0]["asked"].get("var_7") for each in found] == [
        f"v{n}0" if n % 3 == 0 else None for n in range(PAGES)
    ]
    assert sum(each.rendered for each in found) < PAGES / 2


def test_a_call_that_a_small_number_brings_on_is_made(site, items):
    site["/api/sale"] = {"price": 9}
    found = items(
        lambda n: state(id=5000 + n, stock=2 if n == 13 else 20 + n),
        "get('/api/price?id=' + item.id); if (item.stock < 3) get('/api/sale?id=' + item.id)",
    )
    assert [n for n, each in enumerate(found) if "sale" in each.data] == [13]
    assert sum(each.rendered for each in found) < PAGES / 2


def test_a_chat_widget_and_a_cart_are_no_data_and_spoil_no_set(site, items):
    site["/fragments"] = {"html": "<b>Empty</b>", "cart_hash": ""}
    site["/widget/poll"] = lambda request: {"messages": [], "now": int(time.time())}
    found = items(
        lambda n: state(id=5000 + n) + "<p>" + "A kettle that boils water and then stops. " * 4,
        """get('/api/price?id=' + item.id); try { new WebSocket(`ws://${location.host}/widget`) } catch {}
        get('/fragments'); let n = 0; setInterval(() => get('/widget/poll?n=' + n++), 2000)""",
    )
    assert {(each.status, *each.data) for each in found} == {("complete", "page", "price")}
    assert sum(each.rendered for each in found) < 8


@pytest.mark.parametrize(
    ("test", "usual", "rare"),
    [
        ("item.note > 1e3", 500, 4000),
        ("item.note.toLowerCase().includes('recall')", "Boils well.", "Recalled in May."),
    ],
)
def test_a_call_that_a_large_number_or_free_text_brings_on_is_made(site, items, test, usual, rare):
    site["/api/notice"] = {"text": "Send it back"}
    found = items(
        lambda n: state(id=5000 + n, note=rare if n == 9 else usual),
        f"get('/api/price?id=' + item.id); if ({test}) get('/api/notice?id=' + item.id)",
        pages=12,
    )
    assert [n for n, each in enumerate(found) if "notice" in each.data] == [9]


def test_a_long_poll_holds_up_only_the_first_samples(site, items):
    # A plugin runs in the worker, where it can make half a second count as long.
    Path("patient.py").write_text(
        "from pageset import Handler\nfrom pageset.cascade import furniture\nfurniture._HELD_SECONDS = 0.4\n"
        "class Idle(Handler):\n    name = 'idle'\n"
    )
    site["/widget/wait"] = lambda request: time.sleep(0.5) or {"messages": []}
    found = items(
        lambda n: state(id=5000 + n) + "<p>" + "A kettle that boils water and then stops. " * 4,
        "get('/api/price?id=' + item.id); for (let n = 0; ; n++) await get('/widget/wait?n=' + n)",
        handlers=["patient.py"],
        concurrency=8,
        workers=1,
    )
    assert {(each.status, *each.data) for each in found} == {("complete", "page", "price")}
    assert sum(each.rendered for each in found) < 8
    assert len(site.hits("/widget/wait")) <= 3


@pytest.mark.parametrize("tag", ["", '<div data-url="/api/notes"></div>'])
def test_a_computed_price_is_rendered_and_scripts_are_then_read_only_if_that_adds_a_call(site, items, tag):
    site["/api/notes"] = {"notes": ["Descale it monthly"]}
    found = items(
        lambda n: state(net=100 + n) + f'<p id="price"></p><button>Add to cart</button>{tag}',
        "price.textContent = '$' + (item.net * 1.19).toFixed(2)",
        pages=7,
        db="crawl.db",
    )
    assert {(each.rendered, "notes" in each.data) for each in found} == {(True, bool(tag))}
    with closing(sqlite3.connect("crawl.db")) as stored:
        records = [json.loads(decompress(row[0])) for row in stored.execute("select record from renders")]
    assert all(record["detects"] for record in records) == bool(tag)


def test_a_plan_ends_a_list_whose_last_page_is_served_again_and_again(site, items):
    site["/api/notes"] = lambda request: (
        f"<p>Note {request.query['of']}.{min(int(request.query['page']), 3)}</p>"
    )
    found = items(
        lambda n: state(id=100 + n),
        "for (const n of [1, 2, 3]) await window['fet' + 'ch'](`/api/notes?of=${item.id}&page=${n}`)",
        pages=8,
    )
    assert {(each.status, len(each.data["notes"])) for each in found} == {("complete", 3)}
    assert not all(each.rendered for each in found) and len(site.hits("/api/notes")) <= 4 * 8


def test_a_list_with_other_pages_than_the_samples_had_gives_each_row_once(site, items):
    def notes(request):
        size, start = 3 if int(request.query["of"]) < 108 else 6, int(request.query["offset"])
        return {"items": [{"id": n} for n in range(14)][start : start + size], "total": 14, "limit": 6}

    site["/api/notes"] = notes
    found = items(
        lambda n: state(id=100 + n),
        """for (let seen = 0; seen < 14; )
            seen += (await get(`/api/notes?of=${item.id}&offset=${seen}`)).items.length""",
        pages=12,
    )
    for each in found:
        assert [row["id"] for reply in each.data["notes"] for row in reply["items"]] == [*range(14)], each.url
    assert not all(each.rendered for each in found)


@pytest.mark.parametrize("asks", ["fetch(url)", "$.get(url)"])
def test_a_plan_leaves_out_a_counter_that_answers_nothing(site, items, asks):
    site["/api/view_count"] = Reply("")
    found = items(
        lambda n: state(id=100 + n) + f"<script>var url = '/api/view_count?id={100 + n}'; {asks}</script>",
        "await get('/api/price?id=' + item.id)",
        pages=12,
    )
    assert {(each.status, "price" in each.data) for each in found} == {("complete", True)}
    assert len(site.hits("/api/view_count")) == sum(each.rendered for each in found) < 8


@pytest.mark.parametrize("name", ["price", "band"])
def test_a_filter_in_the_url_that_no_sample_had_is_sent(site, crawl, lightpanda, name):
    asked = f"'/api/list?kind=' + query.get('kind') + '&price=' + (query.get('{name}') || 'all')"
    app = f"const query = new URLSearchParams(location.search); window['fet' + 'ch']({asked})"
    site["/app.js"] = Reply(app, headers={"Content-Type": "text/javascript"})
    site["/list"], site["/api/list"] = (
        page("<h1>List</h1>", '<script src="/app.js"></script>'),
        lambda r: r.query,
    )
    same = ["/list?kind=odd&price=all"] * (name == "price")
    seeds = [*(f"/list?kind=k{n}00" for n in range(8)), *same, f"/list?kind=last&{name}=low"]
    sets = crawl(*seeds, depth=1, render="auto", browser=lightpanda, concurrency=1)
    assert sets[seeds[-1]].data["list"] == [{"kind": "last", "price": "low"}]


def test_the_prices_in_a_listings_reply_make_it_no_product(site, crawl, lightpanda):
    app = """const kind = location.pathname.split('/')[2];
    window['fet' + 'ch'](`/api/goods?kind=${kind}&page=1`).then(r => r.json()).then(found => {
        const rows = found.items.map(e => `<p><a href="/p/${e.id}">${e.id}</a></p>`);
        document.querySelector('#app').innerHTML = rows.join('')})"""
    site["/app.js"] = Reply(app, headers={"Content-Type": "text/javascript"})
    site["/api/goods"] = lambda request: {
        "total": 4,
        "items": [{"id": f"{request.query['kind']}{request.query['page']}{n}", "price": 5} for n in (1, 2)],
    }
    for number in range(100, 112):
        site[f"/list/{number}"] = page('<div id="app"></div><script src="/app.js"></script>')
    sets = crawl("/list/{100-111}", depth=1, render="auto", browser=lightpanda)
    assert len(sets) == 12 and "item" not in {each.role for each in sets.values()}
