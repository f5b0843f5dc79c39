"""Detection's harder cases, through a whole crawl."""

import json

import pytest

from tests.support.site import Reply, page

# As devalue 6 writes it.
NUXT = """[{"data":1},["ShallowReactive",2],{"item":3,"again":3,"at":5,"tags":6,"by":8,"big":11,"none":-1,"n":12,
"holes":13,"loop":15},{"id":4},7,["Date","1970-01-01T00:00:00.000Z"],["Set",7],"x",["Map",9,10],"a",1,
["BigInt","12345678901234567890"],["null","k",10],[10,-2,14],3,{"name":9,"self":15}]"""
DECODED = {
    "item": {"id": 7},
    "again": {"id": 7},
    "at": "1970-01-01T00:00:00.000Z",
    "tags": ["x"],
    "by": {"a": 1},
    "big": 12345678901234567890,
    "none": None,
    "n": {"k": 1},
    "holes": [1, None, 3],
    "loop": {"name": "a", "self": None},
}


def nuxt_page(payload, attributes=""):
    return page(f'<script type="application/json" id="__NUXT_DATA__" {attributes}>{payload}</script>')


def test_nuxt_payloads_are_decoded_inline_and_fetched(site, crawl):
    site["/"] = nuxt_page(NUXT, 'data-src="/_payload.json?v=1"')
    site["/_payload.json"] = Reply(NUXT, headers={"Content-Type": "application/json"})
    data = crawl("/")["/"].data
    assert data.pop("page")["state"] == {"__NUXT_DATA__": {"data": DECODED}}
    assert list(data.values()) == [[{"data": DECODED}]]


def test_a_nuxt_payload_that_doubles_at_each_level_stays_flat(site, crawl):
    flat = [*([n + 1, n + 1] for n in range(60)), "end"]
    site["/"] = nuxt_page(json.dumps(flat))
    assert crawl("/")["/"].data["page"]["state"] == {"__NUXT_DATA__": flat}


def test_a_script_that_pages_load_by_code_is_fetched_once(site, crawl):
    for sku in (1, 2):
        site[f"/item/{sku}"] = page(f"<script>var sku = {sku}; $.getScript('/js/price.js')</script>")
        site[f"/api/price/{sku}"] = {"p": sku}
    site["/js/price.js"] = "fetch('/api/price/' + sku)"
    sets = crawl("/item/1", "/item/2")
    assert [sets[f"/item/{sku}"].data["price"] for sku in (1, 2)] == [[{"p": 1}], [{"p": 2}]]
    assert [request.path for request in site.requests].count("/js/price.js") == 1


def test_a_notice_in_place_of_json_leaves_the_set_partial(site, crawl):
    site["/"] = page("<script>fetch('/api/price').then(reply => reply.json())</script>")
    site["/api/price"] = "<h3>Wait</h3>"
    found = crawl("/")["/"]
    assert (found.status, found.data["price"]) == ("partial", None)
    assert [error["code"] for error in found.errors] == ["bad_reply"]


@pytest.mark.parametrize(("cookies", "tokens"), [({}, ["t1", "t2"]), ({"Cookie": "user=me"}, [])])
def test_scripts_read_the_cookies_that_their_page_set_and_never_the_users(site, crawl, cookies, tokens):
    script = """<script>var token = document.cookie.split('; ').find(c => c.startsWith('csrf=')).split('=')[1];
    fetch('/api/price', {headers: {'X-Token': token, 'X-All': document.cookie}})</script>"""
    for n in (1, 2):
        site[f"/item/{n}"] = Reply(
            page(script), headers={"Set-Cookie": f"csrf=t{n}; Path=/", "set-cookie": "id=9; HttpOnly"}
        )
    site["/api/price"] = {"p": 1}
    sets = crawl("/item/1", "/item/2", headers=cookies)
    sent = sorted((hit.headers["X-Token"], hit.headers["X-All"]) for hit in site.hits("/api/price"))
    assert sent == [(token, f"csrf={token}") for token in tokens]
    assert sets["/item/1"].jobs[1].status == ("succeeded" if tokens else "skipped")


def test_a_script_that_was_not_read_whole_is_noted_and_gives_no_data(site, crawl):
    site["/item/1"] = page(
        "<p>A kettle that boils water, and then keeps it warm for an hour.</p><script>require(['reviews'])</script>"
    )
    found = crawl("/item/1")["/item/1"]
    assert (found.status, list(found.data)) == ("partial", ["page"])
    assert [(job.status, job.code) for job in found.jobs[1:]] == [
        ("skipped", "script_limit"),
        ("skipped", "needs_browser"),
    ]


@pytest.mark.parametrize("between", ["</script><script>", ";"])
def test_a_call_after_megabytes_of_inline_state(site, crawl, between):
    state = json.dumps({"sku": 7, "rows": [{"text": "x" * 90, "n": number} for number in range(30_000)]})
    site["/"] = page(f"<script>window.state = {state}{between}fetch('/api/stock?sku=' + state.sku)</script>")
    site["/api/stock?sku=7"] = {"left": 2}
    data = crawl("/")["/"].data
    assert (data["stock"], len(data["page"]["state"]["state"]["rows"])) == ([{"left": 2}], 30_000)


def test_state_that_is_past_a_limit_names_the_limit(site, crawl):
    site["/"] = page(
        f"<script>state = {{sku: 7, note: f({'1+' * 1_500_000}1)}}; fetch('/api/' + state.sku)</script>"
    )
    found = crawl("/")["/"]
    assert found.status == "partial"
    assert "larger than 2 MB" in found.errors[0]["message"]
