import json

import pytest

from pageset.model.errors import RecipeError
from pageset.recipes.compiler import compile_recipe


def task(request, *processes, **keys):
    return json.dumps({"Name": "t", "request": [request], "process": processes, **keys})


def template(name, rule, **keys):
    return {"name": name, "type": "template", "template_rule": {"Rule": rule}, "json_rule": None, **keys}


def json_process(name, rule, **keys):
    return {"NAME": name, "Type": "json", "json_rule": {"rule": rule}, "reg_url": None, **keys}


def test_template_operations_and_reg_url(site, run_recipe):
    site.routes["/p/1"] = '<p id="a">x<b>y</b></p><p>z</p><a href="2">next</a><a href="/other">no</a>'
    site.routes["/p/2"] = '<a href="3">too deep</a>'
    rule = {
        name: f"{name}|p" for name in ("text", "texts", "html", "htmls", "attr.id", "attrs.id", "attr.no")
    }
    text = task({"url": "SITE/p/1", "process_name": "p"}, template("p", rule, reg_url=[r"/p/\d"]), depth=2)
    sets = run_recipe(text)
    assert set(sets) == {"/p/1", "/p/2"}
    assert sets["/p/1"].data["p"] == [
        {
            "text": "xyz",
            "texts": ["xy", "z"],
            "html": "x<b>y</b>",
            "htmls": ["x<b>y</b>", "z"],
            "attr.id": "a",
            "attrs.id": ["a", ""],
            "attr.no": "",
        }
    ]


def test_posts_cookies_and_queued_patterns(site, run_recipe):
    site.routes["/start"] = {"a": {"count": 40, "tags": ["x", "{1-2}"], "deep": {"n": 1}}}
    site.routes["/part"] = lambda asked: {"rows": [asked.query]}
    start = {
        "url": "SITE/start",
        "method": "post",
        "data": {"q": 1},
        "header": {"X-App": "1"},
        "cookies": {"url": "SITE", "data": "sid=9"},
        "process_name": "first",
    }
    urls = ["SITE/part?v={0-$count,20}", "SITE/part?v={tags}", "SITE/part?v={$absent}"]
    queue = [{"url": url, "process_name": "part"} for url in urls]
    rule = {"node": "map|a", "count": "count", "tags": "tags", "n": "deep.n", "absent": "no"}
    text = task(
        start,
        json_process("first", rule, add_queue=queue),
        json_process("part", {"node": "array|rows", "v": "v"}),
    )
    (found,) = run_recipe(text).values()
    (asked,) = site.hits("/start")
    assert (asked.method, json.loads(asked.body), asked.headers["X-App"], asked.headers["Cookie"]) == (
        "POST",
        {"q": 1},
        "1",
        "sid=9",
    )
    assert found.data["first"] == [{"count": 40, "tags": ["x", "{1-2}"], "n": 1, "absent": None}]
    assert [row["v"] for row in found.data["part"]] == ["0", "20", "40", "x", "{1-2}"]


def test_calls_queued_along_a_cursor_stay_in_order(site, run_recipe):
    site.routes["/feed"] = lambda asked: {
        "id": (n := int(asked.query["n"])),
        "next": n + 1 if n < 4 else None,
    }
    site.routes["/one"] = lambda asked: asked.query
    queue = [
        {"url": "SITE/feed?n={$next}", "process_name": "feed"},
        {"url": "SITE/one?id={$id}", "process_name": "one"},
    ]
    feed = json_process("feed", {"id": "id", "next": "next"}, add_queue=queue)
    start = {"url": "SITE/feed?n=1", "process_name": "feed"}
    (found,) = run_recipe(task(start, feed, json_process("one", {"id": "id"}))).values()
    assert [row["id"] for row in found.data["feed"]] == [1, 2, 3, 4]
    assert [row["id"] for row in found.data["one"]] == ["1", "2", "3", "4"]


@pytest.mark.parametrize("spelling", ["pipline", "pipeline"])
def test_a_file_stays_in_the_output_folder(site, run_recipe, tmp_path, spelling):
    site.routes["/"] = {"a": 1}
    run_recipe(
        task(
            {"url": "SITE/", "process_name": "/p"},
            json_process("/p", {"a": "a"}),
            Name="../up",
            **{spelling: "file"},
        )
    )
    assert (tmp_path / "_._up-_p.txt").read_text() == '{"a":1}\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            task({"url": "https://a.example/", "process_name": "bok"}, template("book", {})),
            'did you mean "book"',
        ),
        (
            task({"url": "https://a.example/", "process_name": "p"}, template("p", {"a": "txt|b"})),
            'did you mean "text"',
        ),
        (
            task({"url": "https://a.example/", "process_name": "p"}, template("p", {"a": "text|b["})),
            "bad CSS",
        ),
        (task({"url": "https://a.example/{3-1}", "process_name": "p"}, template("p", {})), "counts up"),
        (task({"url": 5, "process_name": "p"}, template("p", {})), "must be text"),
    ],
)
def test_a_bad_task_is_refused(text, words):
    with pytest.raises(RecipeError, match=f"^t.json:1: .*{words}"):
        compile_recipe(text, origin="t.json", variables={}, env={})
