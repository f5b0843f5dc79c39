"""What either engine gets wrong by itself, and a set must not. Each page of a crawl is one case."""

import json

from tests.support.site import Reply, page, redirect, script


def whole(sets):
    """The data of each set, all of which must be complete."""
    assert {path: each.errors for path, each in sets.items() if each.status != "complete"} == {}
    assert all(each.rendered for each in sets.values())
    return {path: each.data for path, each in sets.items()}


def echo(request):
    return {"said": request.query.get("v")}


def test_every_way_to_ask_becomes_a_job_of_the_set(site, render):
    site["/api/price"] = echo
    site["/api/price.js"] = lambda request: Reply(
        f'{request.query["callback"]}({{"said": "jsonp"}})', headers={"Content-Type": "text/javascript"}
    )
    site["/work.js"] = Reply('fetch("/api/price?v=worker")', headers={"Content-Type": "text/javascript"})
    site["/inner"] = page(script('fetch("/api/price?v=frame")'))
    cases = {
        "fetch": 'fetch("/api/price?v=fetch")',
        "xhr": 'x = new XMLHttpRequest; x.open("GET", "/api/price?v=xhr"); x.send()',
        "late": 'setTimeout(() => fetch("/api/price?v=late"), 9000)',
        "worker": 'new Worker("/work.js")',
        "stream": """new ReadableStream().getReader().read();
            const start = (to) => setTimeout(() => to.enqueue("stream"), 900);
            new ReadableStream({start}).getReader().read().then((part) => fetch("/api/price?v=" + part.value))""",
        "frame": 'f = document.createElement("iframe"); f.src = "/inner"; document.body.append(f)',
        "jsonp": """window.cb1 = () => {}; s = document.createElement("script");
            s.src = "/api/price.js?callback=cb1"; document.body.append(s)""",
    }
    for name, code in cases.items():
        site[f"/{name}"] = page(script(code))
    found = whole(render(*(f"/{name}" for name in cases)))
    assert {path: data["price"] for path, data in found.items()} == {
        f"/{name}": [{"said": name}] for name in cases
    }


def test_a_call_that_a_reply_led_to_is_its_child(site, render):
    site["/"] = page(
        script('fetch("/api/offer").then(r => r.json()).then(o => fetch("/api/seller/" + o.seller))')
    )
    site["/api/offer"], site["/api/seller/4711"] = {"seller": 4711}, {"name": "Acme"}
    root, offer, seller = render("/")["/"].jobs
    assert (offer.parent_job_id, seller.parent_job_id) == (root.job_id, offer.job_id)
    assert {job.root_job_id for job in (root, offer, seller)} == {root.job_id}


def test_redirects_are_followed_for_the_page_and_for_its_calls(site, render):
    site["/old"], site["/api/old"], site["/api/new"] = redirect("/new/"), redirect("/api/new"), {"n": 7}
    site["/new/"] = page(
        script('fetch("/api/old").then(r => r.json()).then(d => fetch("stock?v=" + d.n + location.pathname))')
    )
    site["/new/stock"] = echo
    [data] = whole(render("/old")).values()
    assert data["stock"] == [{"said": "7/new/"}]


def test_cookies_pass_whole_both_ways_and_sets_share_none(site, render):
    code = """document.cookie = "mine=" + location.pathname.slice(1) + "xyz";
        localStorage.n = +(localStorage.n || 0) + 1;
        fetch("/api/offer").then(() => fetch("/api/price?v=" + localStorage.n + /late=\\w+/.exec(document.cookie)))"""
    site["/a"] = site["/b"] = lambda request: Reply(
        page(script(code)), headers={"Set-Cookie": f"page={request.path[1:]}; HttpOnly"}
    )
    site["/api/offer"] = Reply({"n": 1}, headers={"Set-Cookie": "late=yes; Path=/"})
    site["/api/price"] = lambda request: (
        echo(request) | {"had": sorted(request.headers["Cookie"].split("; "))}
    )
    for path, data in whole(render("/a", "/b", tabs=1)).items():
        assert data["price"] == [
            {"said": "1late=yes", "had": ["late=yes", f"mine={path[1]}xyz", f"page={path[1]}"]}
        ]


def test_bodies_go_out_whole(site, render):
    site["/long"] = page(script('fetch("/api/search", {method: "POST", body: "x".repeat(300000)})'))
    site["/binary"] = page(
        script('fetch("/api/search", {method: "POST", body: new Uint8Array([0, 200, 255])})')
    )
    site["/api/search"] = lambda request: {"size": len(request.body), "start": list(request.body[:3])}
    found = whole(render("/long", "/binary"))
    assert found["/long"]["search"] == [{"size": 300_000, "start": [120] * 3}]
    assert found["/binary"]["search"] == [{"size": 3, "start": [0, 200, 255]}]


def test_replies_reach_the_page_whatever_their_encoding_size_or_status(site, render):
    def asking(url, said):
        return page(
            script(f"""x = new XMLHttpRequest; x.open("GET", "{url}"); x.send();
            x.onload = () => fetch("/api/price?v=" + encodeURIComponent({said}))""")
        )

    site["/api/price"] = echo
    site["/api/name"] = Reply("花瓶".encode("gbk"), headers={"Content-Type": "text/plain; charset=gbk"})
    site["/api/list"], site["/api/odd"] = {"text": "y" * 3_000_000}, Reply({"n": 1}, 299)
    site["/gbk"] = asking("/api/name", "x.responseText")
    site["/large"] = asking("/api/list", "JSON.parse(x.responseText).text.length")
    site["/odd"] = asking("/api/odd", "x.status")
    late = f'<!doctype html><!--{" " * 300}--><meta charset="gbk"><p id="n">花瓶</p>'
    site["/meta"] = (
        late + script('fetch("/api/price?v=" + document.querySelector("#n").textContent)')
    ).encode("gbk")
    found = whole(render("/gbk", "/large", "/odd", "/meta"))
    said = {path: data["price"][0]["said"] for path, data in found.items()}
    assert said == {"/gbk": "花瓶", "/large": "3000000", "/odd": "299", "/meta": "花瓶"}


def test_a_call_to_another_origin_needs_no_cors(site, make_site, render):
    api = make_site()
    api["/api/price"] = lambda request: {"key": request.headers["X-Shop"]}
    site["/"] = page(script(f'fetch("{api.origin}/api/price", {{headers: {{"X-Shop": "7"}}}})'))
    assert whole(render("/", allow_hosts=[api.host]))["/"]["price"] == [{"key": "7"}]


FEED = """let n = 0, busy, end = document.querySelector("#end");
async function more() {
  if (busy || n >= 5) return;
  busy = true;
  const reply = await (await fetch("/api/feed?k=" + "abcde"[n++])).json();
  end.insertAdjacentHTML("beforebegin", `<p style="height:1500px">${reply.said}</p>`);
  busy = false;
}
"""


def test_endless_scroll_is_read_to_its_end_however_the_page_listens(site, render):
    site["/api/feed"] = lambda request: {"said": request.query["k"]}
    tall = '<p style="height:3000px"></p><div id="end">…</div>'
    site["/observer"] = page(
        tall, script(FEED + "new IntersectionObserver(e => e[0].isIntersecting && more()).observe(end)")
    )
    site["/event"] = page(
        tall,
        script(FEED + "onscroll = () => scrollY + innerHeight >= document.body.scrollHeight - 100 && more()"),
    )
    site["/box"] = page(
        f'<div id="box" style="height:200px;overflow:auto">{tall}</div>',
        script(
            FEED
            + """b = document.querySelector("#box");
            b.addEventListener("scroll", () => b.scrollTop + b.clientHeight >= b.scrollHeight - 50 && more())"""
        ),
    )
    # This one also listens on each of its elements, and goes through them all each time.
    busy = """all = () => document.querySelectorAll("*");
    for (const each of all()) each.addEventListener("scroll", () => {"""
    busy += "for (let n = 0; n < 20; n++) for (const other of all()) other.classList.remove('open') })"
    site["/busy"] = site.routes["/box"].replace("</body>", "<i>x</i>" * 2000 + script(busy) + "</body>")
    for path, data in whole(render("/observer", "/event", "/box", "/busy")).items():
        assert sorted(reply["said"] for reply in data["feed"]) == list("abcde"), path


def test_graphql_operations_are_interfaces_and_a_poll_counts_once(site, render):
    site["/"] = page(
        script("""for (const name of ["Price", "Stock"]) fetch("/graphql", {method: "POST",
            headers: {"Content-Type": "application/json"}, body: JSON.stringify({query: `query ${name} { v }`})});
            setInterval(() => fetch("/api/viewers?_=" + Date.now()), 500)""")
    )
    site["/graphql"] = lambda request: {"data": {"v": json.loads(request.body)["query"]}}
    site["/api/viewers"] = {"n": 3}
    data = whole(render("/"))["/"]
    assert data["price"] == [{"data": {"v": "query Price { v }"}}]
    assert data["stock"] == [{"data": {"v": "query Stock { v }"}}]
    assert (data["viewers"], len(site.hits("/api/viewers"))) == ([{"n": 3}], 1)


def test_links_come_from_the_rendered_page_and_scripts_are_fetched_once(site, render):
    site["/app.js"] = Reply(
        """n = +location.pathname.slice(3); document.body.insertAdjacentHTML("beforeend",
        `<a href="/p/${eval("n + 1")}">next</a>`)""",
        headers={"Content-Type": "text/javascript"},
    )
    site["/p/1"] = site["/p/2"] = site["/p/3"] = page('<script src="/app.js"></script>')
    assert list(whole(render("/p/1", depth=3))) == ["/p/1", "/p/2", "/p/3"]
    assert len(site.hits("/app.js")) == 1


def test_rows_that_only_the_pager_got_are_linked_like_those_that_the_page_showed(site, render):
    mails = [{"ID": f"x{number}Qz{number * 7}", "box": "ab"[number % 2], "Read": 1} for number in range(12)]

    def listed(request):
        start = int(request.query.get("start", 0))
        return {"total": len(mails), "start": start, "messages": mails[start : start + 5]}

    site["/api/messages"] = listed
    code = """fetch("/api/messages?start=0&limit=5").then(r => r.json()).then(list => document.body.innerHTML =
        list.messages.map(mail => `<a href="/view/${mail.box}/${mail.ID}">Mail</a>`).join(""))"""
    site["/"] = page(script(code))
    paths = {f"/view/{mail['box']}/{mail['ID']}" for mail in mails}
    for path in paths:
        site[path] = page("<h1>Mail</h1>")
    assert whole(render("/", depth=2)).keys() == {"/", *paths}


def test_rows_whose_ids_only_happen_to_be_in_links_give_none(site, render):
    reviews = [{"id": number, "text": f"Review {number}"} for number in range(1, 9)]
    site["/api/reviews"] = lambda request: {
        "total": len(reviews),
        "reviews": reviews[int(request.query["offset"]) :][:4],
    }
    shelves = "".join(f'<a href="/shelf/{number}">Shelf</a>' for number in range(1, 5))
    site["/"] = page(shelves + script('fetch("/api/reviews?offset=0&limit=4")'))
    for number in range(1, 5):
        site[f"/shelf/{number}"] = page("<h1>Shelf</h1>")
    sets = whole(render("/", depth=2))
    assert (len(sets), len(sets["/"]["reviews"])) == (5, 2)


def test_a_page_may_replace_any_global(site, render):
    site["/api/reviews"] = echo
    replace = """const get = fetch.bind(window);
    document.querySelector("button").onclick = () => get("/api/reviews?v=clicked");
    addEventListener("scroll", () => {});
    for (const name of Object.getOwnPropertyNames(window))
      if (/^[A-Z]|^(getComputedStyle|eval|performance)$/.test(name)) try { window[name] = function () {} } catch {}"""
    site["/all"] = page('<button role="tab">Reviews</button>', script(replace))
    declared = "<script>function MouseEvent() {}; class Map {}; let Promise</script>"
    site["/declared"] = page('<button role="tab">Reviews</button>', declared, script(replace.split("for")[0]))
    for data in whole(render("/all", "/declared")).values():
        assert data["reviews"] == [{"said": "clicked"}]


def test_scripts_that_wait_for_the_visitor_to_stir_are_run(site, render):
    site["/api/price"] = echo
    kinds = ("mousemove", "mouseover", "touchstart", "keydown", "wheel")
    for kind in kinds:
        wait = f'addEventListener("{kind}", () => setTimeout(() => fetch("/api/price?v={kind}"), 500))'
        site[f"/{kind}"] = page(script(wait))
    found = whole(render(*(f"/{kind}" for kind in kinds)))
    assert {path: data["price"] for path, data in found.items()} == {f"/{k}": [{"said": k}] for k in kinds}


VIRTUAL = """const box = document.querySelector("#box"), rows = box.firstChild;
const draw = () => { const first = Math.floor(POSITION / 40);
  rows.innerHTML = [0, 1, 2, 3, 4].map((n) => n + first).filter((n) => n < 30)
    .map((n) => `<a href="/NAME/${n}">${n}</a>`).join("") };
TARGET.addEventListener("scroll", () => requestAnimationFrame(draw)); draw()"""
GROWING = """const list = document.querySelector("ul"); let shown = 0;
const grow = () => {
  for (let n = 0; n < 5 && shown < 30; n++) list.innerHTML += `<li><a href="/NAME/${shown++}">x</a>` };
addEventListener("scroll", () => { const end = END; if (end > 0 && end < innerHeight) grow() }); grow()"""


def test_lists_that_depend_on_the_scroll_position_are_read_whole(site, render):
    box = '<div id="box" style="height: 200px; overflow: auto"><div style="height: 1200px"></div></div>'
    above_a_footer = '<ul></ul><footer style="height: 9000px"></footer>'
    cases = {
        "boxed": (box, VIRTUAL.replace("POSITION", "box.scrollTop").replace("TARGET", "box")),
        "window": (box, VIRTUAL.replace("POSITION", "scrollY").replace("TARGET", "window")),
        "rect": (above_a_footer, GROWING.replace("END", "list.getBoundingClientRect().bottom")),
        "offset": (above_a_footer, GROWING.replace("END", "list.offsetTop + list.offsetHeight - scrollY")),
    }
    for name, (markup, code) in cases.items():
        site[f"/{name}"] = page(markup, script(code.replace("NAME", name)))
    render(*(f"/{name}" for name in cases), follow="all", depth=2)
    assert {name: " ".join(site.targets()).count(f"/{name}/") for name in cases} == dict.fromkeys(cases, 30)


def test_a_page_sees_what_a_visitors_browser_would_give_it(site, render):
    scripts = {"Content-Type": "text/javascript"}
    site["/api/price"] = lambda request: {"said": request.query.get("v"), "sent": request.headers["Cookie"]}
    site["/lib/latest.js"] = redirect("/lib/v2/main.js")
    site["/lib/v2/main.js"] = Reply('import "./dep.js"', headers=scripts)
    site["/lib/v2/dep.js"] = Reply('fetch("/api/price?v=module")', headers=scripts)
    site["/module"] = page('<script type="module" src="/lib/latest.js"></script>')
    site["/language"] = page(script('fetch("/api/price?v=" + navigator.language + navigator.languages)'))
    delete = script('document.cookie = "old=; max-age=0; path=/"; fetch("/api/price?v=deleted")')
    site["/cookie"] = Reply(page(delete), headers={"Set-Cookie": "old=1; Path=/"})
    found = whole(render("/module", "/language", "/cookie", headers={"Accept-Language": "de-DE,en;q=0.5"}))
    assert [data.get("price") for data in found.values()] == [
        [{"said": said, "sent": None}] for said in ("module", "de-DEde-DE,en", "deleted")
    ]


def test_a_long_temporary_folder_does_not_keep_an_engine_from_starting(site, render, tmp_path, monkeypatch):
    (folder := tmp_path / ("x" * 110)).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    site["/"], site["/api/price"] = page(script('fetch("/api/price?v=1")')), echo
    assert whole(render("/", workers=2))["/"]["price"] == [{"said": "1"}]
