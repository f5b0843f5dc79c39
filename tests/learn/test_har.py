import base64
import json
from pathlib import Path

import pytest

from tests.learn.recording import Recording
from tests.support.commands import run
from tests.support.site import Reply, page, redirect


@pytest.mark.parametrize("dialect", ["chrome", "firefox", "safari"])
def test_each_browsers_export_gives_a_working_recipe(site, dialect):
    for number in (11, 12, 13, 99):
        site[f"/p/{number}"] = page(title=f"Thing {number}")
    site["/old/11"] = redirect("/p/11")
    site["/"] = page()
    site["/api/thing"] = lambda asked: {"name": f"Größe {asked.query['id']}"}
    site["/api/nav"] = {"links": ["home", "about"]}
    site["/api/stock"] = lambda asked: {"left": json.loads(asked.body)["id"] * 2}
    site["/app.js"] = Reply("start()", headers={"Content-Type": "text/javascript"})
    site["/logo.svg"] = Reply("<svg/>", headers={"Content-Type": "image/svg+xml"})
    site["/collect"] = Reply("", 204)
    har = Recording(site, dialect)
    har.open("/")
    har.call("/api/nav")
    har.open("/old/11")
    for number in (11, 12, 13):
        har.open(f"/p/{number}")
        har.call("/app.js", kind="script")
        har.call(f"/logo.svg?p={number}", kind="image")
        har.call("/api/nav")
        if number > 11:
            har.entries[-1]["response"] |= {"status": 304, "content": {"size": 0}}
        har.call(f"/api/thing?id={number}&_=17{number}")
        har.call("/api/stock", "OPTIONS", kind="preflight")
        har.call("/api/stock", json={"id": number})
        if number == 12:
            har.entries[-1]["response"]["content"] = {
                "size": 900,
                "mimeType": "application/json",
                "text": '{"le',
            }
        har.call("/collect", json={"page": number})
        har.entries.append(har.entries[-1] | {"response": {"status": 0, "content": {}}})
    _, interfaces = har.learn()
    assert set(interfaces) == {"thing", "stock"}
    data = har.crawl("/p/99")
    assert (data["page"]["title"], data["thing"], data["stock"]) == (
        "Thing 99",
        {"name": "Größe 99"},
        {"left": 198},
    )


def test_pages_that_an_app_moved_to_by_itself_with_a_token_fetched_once(site):
    site["/"] = '<div id="app"></div>'
    site["/api/boot"] = {"session": {"jwt": "abc123def456ghi789"}}
    site["/api/menu"] = {"items": ["a", "b"]}
    site.otherwise = lambda asked: (
        {"who": asked.path}
        if asked.headers["Authorization"] == "Bearer abc123def456ghi789"
        else Reply("", 404)
    )
    har = Recording(site)
    har.open("/")
    har.call("/api/boot")
    for name in ("ann", "bob", "cy"):
        har.at = site.url(f"/people/{name}")
        har.call(f"/api/profile/{name}", headers={"Authorization": "Bearer abc123def456ghi789"})
        if name == "ann":
            har.call("/api/menu")
    text, interfaces = har.learn()
    assert set(interfaces) == {"profile"} and "abc123" not in text
    assert har.crawl("/people/dee")["profile"] == {"who": "/api/profile/dee"}


def test_a_form_login_becomes_setup_steps_and_no_secret_is_written(site):
    def login(asked):
        if asked.method == "GET":
            return page('<input type="hidden" name="csrf" value="f0rmT0ken99">')
        is_right = asked.body == b"csrf=f0rmT0ken99&email=ann%40a.example&password=hunter2hunter2"
        return (
            redirect("/doc/1", **{"Set-Cookie": "session=s3cr3tc00kie; Path=/"})
            if is_right
            else Reply("", 403)
        )

    def body(asked):
        is_in = (
            "s3cr3tc00kie" in asked.headers.get("Cookie", "")
            and asked.headers["X-Api-Key"] == "k3y-0f-the-app"
        )
        return {"text": asked.query["doc"]} if is_in else Reply("", 401)

    site.routes |= {"/login": login, "/api/body": body} | {f"/doc/{n}": page(title=n) for n in (1, 2, 3)}
    har = Recording(site)
    har.open("/login")
    har.open(
        "/login", "POST", data={"csrf": "f0rmT0ken99", "email": "ann@a.example", "password": "hunter2hunter2"}
    )
    for number in (1, 2):
        har.open(f"/doc/{number}")
        har.call(f"/api/body?doc={number}", headers={"X-Api-Key": "k3y-0f-the-app"})
    text, _ = har.learn()
    env = {"SITE_EMAIL": "ann@a.example", "SITE_PASSWORD": "hunter2hunter2", "SITE_API_KEY": "k3y-0f-the-app"}
    for secret in (*env.values(), "f0rmT0ken99", "s3cr3tc00kie"):
        assert secret not in text + har.done.stdout + har.done.stderr
    assert har.crawl("/doc/3", env)["body"] == {"text": "3"}


@pytest.mark.parametrize("spell", [str, lambda text: base64.encodebytes(text.encode()).decode()])
def test_odd_base64_is_read_and_a_bad_entry_costs_only_itself(site, spell):
    site.otherwise = page()
    site["/api/thing"] = lambda asked: {"maker": int(asked.query["id"]) + 500, "words": "many " * 30}
    site["/api/maker"] = lambda asked: {"name": asked.query["no"]}
    har = Recording(site)
    for number in (11, 12, 13):
        har.open(f"/p/{number}")
        thing = har.call(f"/api/thing?id={number}").json()
        har.entries[-1]["response"]["content"] |= {"encoding": "base64", "text": spell(json.dumps(thing))}
        har.call(f"/api/maker?no={thing['maker']}")
    har.entries.insert(2, {"request": None})
    text, _ = har.learn()
    assert "entry 3" in har.done.stderr
    assert "thing" in text.partition("/api/maker")[2]
    assert har.crawl("/p/99")["maker"] == {"name": "599"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"log": {"entries": [', "not whole JSON"),
        ("[]", "not a HAR"),
        ('{"log": {"entries": [{"response": {}}]}}', "entry 1"),
        ('{"log": {"entries": []}}', "no page that made a call"),
    ],
)
def test_a_bad_har_is_refused_with_its_cause(content, cause):
    Path("bad.har").write_text(content)
    assert cause in run("learn", "--har", "bad.har", "-o", "recipe.yaml", status=2).stderr
    assert not Path("recipe.yaml").exists()


def test_a_recipe_is_not_overwritten_unasked():
    Path("recipe.yaml").write_text("mine")
    assert "--force" in run("learn", "--har", "any.har", "-o", "recipe.yaml", status=2).stderr
    assert Path("recipe.yaml").read_text() == "mine"


def test_the_notes_name_a_refused_call_and_say_each_doubt_once(site):
    site.otherwise = lambda asked: {"of": asked.path}
    har = Recording(site)
    for n, label in ((1, "ab"), (2, "cd")):
        site[f"/p/{n}"], site[f"/api/orders/{n}"] = page(), Reply("", 401)
        site[f"/api/item/{n}"] = {"tags": ["sale7", f"red{n}", f"big{n}"]}
        har.open(f"/p/{n}")
        for name in ("item", "price", "orders"):
            har.call(f"/api/{name}/{n}", headers={"X-Tab": f"qq{label}"})
        for tag in ("sale7", f"red{n}", f"big{n}"):
            har.call(f"/api/tag/{tag}")
    text, interfaces = har.learn()
    assert "GET /api/orders/1 is not learned, because the browser got 401" in har.done.stderr
    assert 'item, price: The browser also sent the header "x-tab"' in har.done.stderr
    assert interfaces["tag"]["each"] == "item.tags"
    assert "sale7" not in text
    assert "No links to further pages" in har.done.stderr


def test_a_har_in_place_of_a_url_is_pointed_to_its_flag():
    assert "--har site.har" in run("learn", "site.har", "-o", "recipe.yaml", status=2).stderr
