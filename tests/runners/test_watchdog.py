import os
from pathlib import Path

import pytest

from tests.support.commands import exported, run
from tests.support.programs import wait_until
from tests.support.site import call, page

PLUGIN = """
import os, re, time
from pageset import Call, Handler

def misbehave(response):
    if response.page.url.endswith("n=3"):
        with open("culprits", "a") as notes:
            print(os.getpid(), file=notes)
        {action}

class Bad(Handler):
    name = "bad"

    def discover(self, page):
        {discover}
        yield Call("/api/bad")

    def follow(self, reply):
        {follow}
        return []

    {prefix}def handle(self, reply):
        print("a plugin may print")
        {handle}
        return "fine"
"""
REGEX = 're.match("(a+)+$", "a" * 60 + "b")'


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize(
    ("method", "prefix", "action", "code"),
    [
        ("handle", "", REGEX, "handler_timeout"),
        ("handle", "", "while True: pass", "handler_timeout"),
        ("handle", "async ", "time.sleep(600)", "handler_timeout"),
        ("discover", "", REGEX, "handler_timeout"),
        ("follow", "", "while True: pass", "handler_timeout"),
        ("handle", "", "os._exit(9)", "handler_crash"),
    ],
)
def test_a_runaway_handler_is_stopped_tried_once_more_and_blamed(site, method, prefix, action, code):
    steps = dict.fromkeys(["discover", "follow", "handle"], "pass")
    steps[method] = f"misbehave({'page' if method == 'discover' else 'reply'})"
    Path("bad.py").write_text(PLUGIN.format(action=action, prefix=prefix, **steps))
    site["/p"], site["/api/bad"], site["/api/good"] = page(call("/api/good")), {}, {"ok": 1}
    done = run("crawl", site.url("/p?n={1-6}"), "--handlers", "bad.py", "--handler-timeout", 1, status=3)
    page_sets = exported()
    assert done.stdout == ""
    assert [each["data"]["good"] for each in page_sets] == [[{"ok": 1}]] * 6
    assert [each["data"]["bad"] for each in page_sets] == ["fine", "fine", None, "fine", "fine", "fine"]
    assert [(error["interface"], error["code"]) for each in page_sets for error in each["errors"]] == [
        ("bad", code)
    ]
    culprits = [int(line) for line in Path("culprits").read_text().split()]
    assert len(culprits) == 2
    wait_until(lambda: not any(map(is_alive, culprits)))


def test_a_regex_in_a_recipe_cannot_hang_the_crawl(site):
    site["/p"] = page()
    site["/api/a"], site["/api/b"] = "a" * 5000 + "b", {"ok": 1}
    Path("recipe.yaml").write_text(
        "pages: {p: {match: /p, interfaces: {a: {url: /api/a, fields: {x: {regex: '^(a|aa)+$'}}}, b: {url: /api/b}}}}"
    )
    run("crawl", site.url("/p"), "--recipe", "recipe.yaml", "--handler-timeout", 1, status=3)
    (found,) = exported()
    assert (found["data"]["a"], found["data"]["b"]) == (None, {"ok": 1})
    assert [error["interface"] for error in found["errors"]] == ["a"]
