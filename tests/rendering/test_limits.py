"""A page that misbehaves ends within its limits, says what may be missing, and costs no other page anything."""

from pathlib import Path

from tests.support.site import Reply, page, script

PRICE = 'fetch("/api/price");'


def endings(sets):
    return {path: (each.status, *{error["code"] for error in each.errors}) for path, each in sets.items()}


def test_a_page_that_never_rests_costs_only_its_own_set(site, render):
    site["/api/price"], site["/fine"] = {"p": 1}, page(script(PRICE))
    site["/loop"] = page(script("for (;;);"))
    site["/timers"] = page(script("(function again() { Promise.resolve().then(again) })()"))
    assert endings(render("/loop", "/timers", "/fine", render_timeout=4, tabs=1)) == {
        "/loop": ("partial", "render_timeout"),
        "/timers": ("partial", "render_timeout"),
        "/fine": ("complete",),
    }


def test_a_page_that_eats_memory_is_ended(site, render):
    site["/api/price"], site["/fine"] = {"p": 1}, page(script(PRICE))
    site["/bomb"] = page(script("for (const kept = []; ; ) kept.push(new Uint8Array(1e7).fill(1))"))
    assert endings(render("/bomb", "/fine", render_memory=500, tabs=1)) == {
        "/bomb": ("partial", "render_memory"),
        "/fine": ("complete",),
    }


def test_scrolling_and_clicking_stop_at_their_limits(site, render):
    site["/api/feed"] = lambda request: {"said": request.query["k"]}
    more = """async function more() { await fetch("/api/feed?k=x" + "y".repeat(window.n = (window.n || 0) + 1));
        document.querySelector("#end").insertAdjacentHTML("beforebegin", '<p style="height:2000px">row</p>') }"""
    site["/scroll"] = page(
        '<p style="height:3000px"></p><div id="end">…</div>', script(more + ";onscroll = more")
    )
    site["/click"] = page(
        '<button id="end">Load more</button>', script(more + ';document.querySelector("#end").onclick = more')
    )
    sets = render("/scroll", "/click", max_paging=4, max_clicks=3)
    assert endings(sets)["/click"] == ("partial", "click_cap")
    assert len(sets["/click"].data["feed"]) == 3
    assert "paging_cap" in {job.code for job in sets["/scroll"].jobs}


def test_dialogs_downloads_and_new_windows_hold_nothing_up(site, render):
    site["/api/price"] = {"p": 1}
    site["/file.zip"] = Reply(b"PK", headers={"Content-Disposition": "attachment; filename=got.zip"})
    site["/dialog"] = page(script('alert(1); confirm(2); prompt(3); onbeforeunload = () => "stay";' + PRICE))
    site["/window"] = page(script('open("/file.zip");' + PRICE))
    site["/download"] = page(
        '<a id="a" download href="/file.zip">it</a>', script('document.querySelector("#a").click();' + PRICE)
    )
    sets = render("/dialog", "/window", "/download")
    assert [(each.status, each.data["price"]) for each in sets.values()] == [("complete", [{"p": 1}])] * 3
    assert not site.hits("/file.zip")
    assert not list(Path().rglob("*.zip"))


def test_a_stream_is_not_read_and_the_set_says_so(site, render):
    site["/socket"] = page(script('new WebSocket("ws://" + location.host + "/live")'))
    site["/events"] = page(script('new EventSource("/live")'))
    assert set(endings(render("/socket", "/events")).values()) == {("partial", "stream_unread")}
    assert not site.hits("/live")
