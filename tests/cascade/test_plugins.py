import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import exported, run
from tests.support.site import call, page

HEAD = "from pageset import Handler\n\n"


def plugin(name, cls="Mine", more=""):
    return f"{HEAD}class {cls}(Handler):\n    name = {name!r}\n{more}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "import no_such_module\n", "bad.py:3: cannot load the plugin bad.py: ModuleNotFoundError"),
        (HEAD + "def broken(:\n", "bad.py:3: cannot load the plugin bad.py: SyntaxError"),
        (HEAD + "import json\njson.loads('')\n", "bad.py:4: cannot load the plugin bad.py: JSONDecodeError"),
        (plugin("a") + "\nclass Other(Handler):\n    name = 'a'\n", 'bad.py:6: the name "a" is taken by'),
        (plugin("json"), 'bad.py:3: the name "json" is taken by a built-in handler'),
        (plugin(""), "bad.py:3: the handler Mine needs a name"),
        (plugin("a", more="    match = '('\n"), "bad.py:3: the handler Mine has a match that is no regular"),
        (plugin("a", more="    async def follow(self, reply): ...\n"), "only handle() may be async"),
        (HEAD, "it defines no Handler"),
    ],
)
def test_a_bad_plugin_stops_the_command_with_its_file_and_line(text, cause):
    Path("bad.py").write_text(text)
    assert cause in run("handlers", "list", "--handlers", "bad.py", status=1).stderr


def test_a_bad_plugin_stops_a_crawl_before_any_request(site):
    Path("bad.py").write_text("1 / 0")
    assert "bad.py:1" in run("crawl", site.url(), "--handlers", "bad.py", status=1).stderr
    assert not site.requests


def test_the_chain_is_listed_in_order_with_origins():
    Path("plugins").mkdir()
    Path("plugins/a.py").write_text(plugin("a"))
    Path("plugins/b.py").write_text("from _common import TOP\n" + plugin("b", more="    priority = TOP\n"))
    Path("plugins/_common.py").write_text("TOP = 5")
    Path("plugins/test_a.py").write_text("1 / 0")
    chain = json.loads(run("handlers", "list", "--handlers", "plugins", "--json").stdout)
    assert [entry["name"] for entry in chain] == [
        "b",
        "a",
        "page",
        "binary",
        "flight",
        "jsonp",
        "json",
        "xml",
        "html",
        "text",
    ]
    assert chain[0]["source"].endswith("b.py:4")
    assert chain[-1]["origin"] == "built in"


def test_a_new_plugin_passes_its_test_and_works_on_stored_responses(site):
    site["/"], site["/api/seller/items"] = page(call("/api/seller/items")), {"n": 1}
    run("crawl", site.url())
    asked, before = len(site.requests), exported()
    run("handlers", "new", "seller_items")
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "test_seller_items.py"], capture_output=True
    )
    assert b"2 passed" in tested.stdout
    (result,) = json.loads(run("handlers", "test", "seller_items", "--json").stdout)
    assert result["data"] == {"seller_items": {"n": 1}}
    source = Path("seller_items.py")
    source.write_text(source.read_text().replace("return reply.json()", "return reply.json()['x']"))
    assert "KeyError: 'x' (at seller_items.py:" in run("handlers", "test", source, status=3).stdout
    assert (len(site.requests), exported()) == (asked, before)
    assert "exists already" in run("handlers", "new", "seller_items", status=1).stderr
