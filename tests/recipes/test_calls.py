import json
from urllib.parse import parse_qs

import pytest

import pageset
from pageset.model.errors import PagesetError
from pageset.recipes.compiler import compile_recipe
from tests.support.site import Reply

AWKWARD = 'a/b?c&d=é#"\r\nX-Evil: 1'


def test_a_value_is_escaped_for_where_it_lands(site, run_recipe):
    escaped = "a%2Fb%3Fc%26d%3D%C3%A9%23%22%0D%0AX-Evil%3A%201"
    site.routes |= {
        "/": {"text": AWKWARD, "n": 7, "ids": [1, 2], "folder": "x/y z", "up": ".."},
        **{path: {} for path in (f"/path/{escaped}/1,2", "/json", "/form", "/x/y%20z")},
    }
    (found,) = run_recipe(
        """
pages:
  page:
    interfaces:
      in_url:
        url: /path/${page.text}/${page.ids}?q=${page.text}
        params: {id: "${page.ids}", zip: 007, on: true}
        headers: {X-Text: "${page.text}"}
      in_json: {url: /json, method: put, json: {n: "${page.n}", s: "n${page.n}", t: ["${page.text}"]}}
      in_form: {url: /form, form: {t: "${page.text}"}}
      slashes: {url: "/${page.folder|path}"}
      upward: {url: "/a/${page.up}/b", required: false}
""",
        "/",
    ).values()
    assert found.status == "complete"
    (in_url,), (in_json,), (in_form,) = (
        site.hits(path) for path in (f"/path/{escaped}/1,2", "/json", "/form")
    )
    assert in_url.target == f"/path/{escaped}/1,2?q={escaped}&id=1&id=2&zip=007&on=true"
    assert in_url.headers["X-Text"] == 'a/b?c&d=%C3%A9#"%0D%0AX-Evil: 1'
    assert (in_json.method, json.loads(in_json.body)) == ("PUT", {"n": 7, "s": "n7", "t": [AWKWARD]})
    assert (in_form.method, parse_qs(in_form.body.decode())) == ("POST", {"t": [AWKWARD]})
    assert not site.hits("/b")


def test_calls_wait_for_what_they_name(site, run_recipe):
    site.routes |= {
        "/": "<p>page</p>",
        "/stock": {"seller": 5},
        "/seller/5": {"name": "S"},
        "/reviews": lambda asked: {"rows": [{"id": f"{asked.query['p']}{n}", "more": n} for n in (0, 1)]},
        "/replies": lambda asked: {"text": f"re {asked.query['to']}"},
        "/all": lambda asked: asked.query,
    }
    (found,) = run_recipe(
        """
pages:
  page:
    interfaces:
      summary: {url: "/all?ids=${reviews.id}&seller=${seller.name}"}
      seller: {url: "/seller/${stock.seller}"}
      stock: {url: /stock}
      reviews: {url: /reviews, rows: {json: rows}, fields: {id: {json: id}}, paging: {param: p, pages: 2}}
      replies:
        each: reviews
        when: ${row.more}
        url: /replies?to=${row.id}
        fields: {review: "${reviews.id}", text: {json: text}}
""",
        "/",
    ).values()
    assert found.status == "complete"
    assert found.data["summary"] == {"ids": "10,11,20,21", "seller": "S"}
    assert found.data["replies"] == [{"review": "11", "text": "re 11"}, {"review": "21", "text": "re 21"}]
    jobs = {job.interface: job for job in found.jobs}
    assert jobs["seller"].parent_job_id == jobs["stock"].job_id


def test_a_missing_value_is_never_sent(site, run_recipe):
    site.routes |= {"/absent": {}, "/off": {"off": 1}, "/stock": {"seller": None}}
    sets = run_recipe(
        """
pages:
  page:
    interfaces:
      stock: {url: /stock, when: {not: {json: "off"}}}
      seller: {url: "/seller/${stock.seller}"}
      items: {url: "/seller/items?of=${seller.id}"}
""",
        "/absent",
        "/off",
    )
    assert not any("/seller" in target for target in site.targets())
    assert (sets["/absent"].status, sets["/off"].status) == ("partial", "complete")
    seller, items = sorted(sets["/absent"].errors, key=lambda error: error["interface"], reverse=True)
    assert "${stock.seller} has no value" in seller["message"]
    assert "needs seller" in items["message"]


def test_replies_that_lie(site, run_recipe):
    answers = [{"code": 0, "n": 1}, {"code": "429"}]
    site.routes |= {
        **dict.fromkeys(["/busy", "/bad", "/empty"], "<h1>Kettle</h1>"),
        "/sold": "<h1>No longer sold</h1>",
        "/api/busy": lambda _: answers.pop(),
        "/api/bad": {"code": 9, "n": 1},
        "/api/empty": {"code": 0, "n": 0},
    }
    sets = run_recipe(
        r"""
pages:
  page:
    fields: {name: {url: '(\w+)$'}}
    gone_if: {css: "h1::text", matches: "(?i)no longer"}
    interfaces:
      api:
        url: /api/${page.name}
        retry_if: {json: code, equals: [429, 503]}
        fail_if: {all_of: [{json: code, not_equals: 0}, {json: n, greater_than: 0}]}
        ignore_if: {any_of: [{json: nothing}, {json: n, less_than: 1}]}
""",
        *["/busy", "/bad", "/empty", "/sold"],
    )
    assert {path: (found.status, found.data.get("api")) for path, found in sets.items()} == {
        "/busy": ("complete", {"code": 0, "n": 1}),
        "/bad": ("partial", None),
        "/empty": ("complete", None),
        "/sold": ("gone", None),
    }


def test_batches_in_a_body_and_by_repeating(site, run_recipe):
    site.routes["/body"] = lambda asked: {
        "by": {str(n): n * 2 for n in json.loads(asked.body)["q"]["ids"] if n != 3}
    }
    site.routes["/many"] = lambda asked: [{"id": n} for n in parse_qs(asked.target.partition("?")[2])["id"]]
    sets = run_recipe(
        r"""
pages:
  page:
    fetch: false
    fields: {id: {url: 'item/(\d+)', type: integer}}
    interfaces:
      double: {url: /body, json: {q: {ids: ["${page.id}"]}}, batch: {param: q.ids, size: 3, rows: {json: by}}}
      same: {url: "/many?id=${page.id}", batch: {param: id, size: 6, join: false, key: {json: id}}}
""",
        "/item/{1-6}",
    )
    assert [sets[f"/item/{n}"].data["double"] for n in range(1, 7)] == [2, 4, None, 8, 10, 12]
    assert [sets[f"/item/{n}"].data["same"] for n in range(1, 7)] == [{"id": str(n)} for n in range(1, 7)]
    assert [error["code"] for error in sets["/item/3"].errors] == ["missing_row"]
    assert max(len(json.loads(asked.body)["q"]["ids"]) for asked in site.hits("/body")) == 3
    assert not site.hits("/item/1")


def test_a_batch_is_retried_whole_and_judged_by_row(site, run_recipe):
    answers = [{"data": [{"id": 1, "p": 5}, {"id": 2, "p": -1}]}, {"busy": True}]
    site.routes["/prices"] = lambda _: answers.pop()
    sets = run_recipe(
        r"""
pages:
  page:
    fetch: false
    fields: {id: {url: 'item/(\d+)'}}
    interfaces:
      price:
        url: /prices?ids=${page.id}
        batch: {param: ids, size: 2, join: ";", rows: {json: data}, key: {json: id}}
        retry_if: {not: {json: data}}
        gone_if: {json: p, less_than: 0}
""",
        "/item/{1-2}",
    )
    assert {path: found.status for path, found in sets.items()} == {"/item/1": "complete", "/item/2": "gone"}
    assert [sorted(asked.query["ids"].split(";")) for asked in site.hits("/prices")] == [["1", "2"]] * 2


LOGIN = """
seeds: [SITE/data]
setup:
  form: {url: /login, fields: {csrf: {css: "input::attr(value)"}, action: {css: "form::attr(action)"}}}
  login:
    url: ${setup.form.action}
    form: {csrf: "${setup.form.csrf}", password: "${env.SHOP_PASSWORD}"}
    fail_if: {json: denied}
    fields: {token: {json: token}}
hosts:
  SITE: {headers: {X-Token: "${setup.login.token}"}, concurrency: 2}
pages:
  page:
    interfaces:
      other: {url: OTHER/open}
"""


@pytest.fixture
def login(site, make_site):
    def session(asked):
        if parse_qs(asked.body.decode()) != {"csrf": ["c1"], "password": ["hunter2&x"]}:
            return {"denied": True}
        return Reply({"token": "secret-token"}, headers={"Set-Cookie": "sid=s1"})

    other = make_site()
    other.routes["/open"] = {"open": True}
    site.routes |= {
        "/login": '<form action="session"><input value="c1"></form>',
        "/session": session,
        "/data": lambda asked: {
            "in": asked.headers["X-Token"] == "secret-token" and asked.headers["Cookie"] == "sid=s1"
        },
    }
    return LOGIN.replace("OTHER", other.origin), other


def test_a_form_login_reaches_its_host_alone(login, run_recipe, monkeypatch, tmp_path):
    recipe, other = login
    monkeypatch.setenv("SHOP_PASSWORD", "hunter2&x")
    (found,) = run_recipe(recipe).values()
    assert found.data == {"page": {"in": True}, "other": {"open": True}}
    assert "X-Token" not in other.hits("/open")[0].headers
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("pageset.db*") if path.is_file())
    assert b"SHOP_PASSWORD" in stored
    assert b"hunter2" not in stored
    assert b"secret-token" not in stored


def test_a_refused_login_stops_the_crawl(site, login, run_recipe, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "wrong")
    with pytest.raises(PagesetError, match='setup step "login"'):
        run_recipe(login[0])
    assert not site.hits("/data")


def test_detection_and_a_plugin_run_beside_a_recipe(site, run_recipe):
    class Seller(pageset.Handler):
        name, after = "seller", "stock"

        def discover(self, stock):
            yield pageset.Call(f"/seller/{stock.json()['seller']}")

    site.routes |= {
        "/": '<div data-url="/api/tips"></div>',
        "/api/tips": [1],
        "/stock": {"seller": 5},
        "/seller/5": [5],
    }
    recipe = "pages: {page: {interfaces: {stock: {url: /stock}}}}\n"
    assert run_recipe(recipe, "/", handlers=[Seller])["/"].data == {
        "page": {},
        "stock": {"seller": 5},
        "seller": [5],
    }
    assert run_recipe(recipe + "detect: true", "/")["/"].data["tips"] == [[1]]


def test_shared_rate_and_priority_reach_the_plan():
    text = """
hosts: {API.example: {rate: 5, concurrency: 2}}
pages:
  page:
    rate: 0.5
    priority: 3
    interfaces:
      a: {url: "https://p.example/${context.id}", rate: 2, priority: 1, shared: true}
      b: {url: "https://${context.h}.example/"}
"""
    plan = compile_recipe(text, origin="r", variables={}, env={})
    (kind,) = plan.kinds
    call = kind.handlers[1]
    assert (kind.rate, kind.priority, call.rate, call.priority, call.shared) == (0.5, 3, 2, 1, True)
    rules = {host: (rule.rate, rule.concurrency) for host, rule in plan.hosts().items()}
    assert rules == {"api.example": (5, 2), "p.example": (None, None)}


def test_an_rsc_reply_is_decoded_as_in_a_crawl_with_no_recipe(site, run_recipe):
    site["/"] = "<h1>Kettle</h1>"
    site["/stock"] = Reply('0:{"a":"$@1"}\n1:{"left":7}\n', headers={"Content-Type": "text/x-component"})
    found = run_recipe("pages: {item: {interfaces: {stock: {url: /stock}}}}", "/")["/"]
    assert found.data["stock"] == {"0": {"a": {"left": 7}}}
