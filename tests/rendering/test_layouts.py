"""A crawl renders a few pages of a layout, and runs the rest in the cheapest way that gives the same."""

from pathlib import Path

import pytest

from tests.rendering.shop import Shop
from tests.support.commands import comparable, exported, run, start
from tests.support.site import Reply, call, link, page, script


@pytest.fixture
def command(site, lightpanda):
    def crawl(*flags, status=0):
        return run("crawl", site.url(), "--depth", 2, "--browser", lightpanda, *flags, status=status).stderr

    return crawl


def rendered(records):
    return sum(record["rendered"] for record in records)


def same_whichever_way(records):
    return comparable([record | {"rendered": None} for record in records])


def test_a_plan_gives_the_export_of_the_browser(site, command, db):
    shop = Shop(site, 40, recalled={31})
    summary = command("--db", db)
    learned = exported("--db", db)
    assert shop.lacking(learned) == []
    assert rendered(learned) < 12
    assert "plan" in summary
    command("--render", "always", "--db", "always.db")
    assert rendered(always := exported("--db", "always.db")) == 41
    assert same_whichever_way(learned) == same_whichever_way(always)
    site.requests.clear()
    run("reparse", "--db", db)
    assert not site.requests
    assert exported("--db", db) == learned
    assert len(exported("--db", db, "--layout", "item")) == 40


def test_calls_that_detection_finds_too_are_planned(site, command):
    site["/"] = page(*(link(f"/item/{n}") for n in range(20)))
    site.otherwise = lambda request: page(call(f"/api/price?id={request.path[6:]}"))
    site["/api/price"] = lambda request: request.query
    assert "plan" in command()
    assert rendered(exported()) < 7
    assert sorted(int(each["data"]["price"][0]["id"]) for each in exported("--layout", "item")) == list(
        range(20)
    )


def test_a_link_that_a_script_makes_to_its_own_page_is_no_find_of_the_browser(site, command):
    site["/"] = page(*(link(f"/item/{n}") for n in range(8)))
    to_itself = script("document.body.innerHTML += '<a href=\"' + location.pathname + '\">Again</a>'")
    site.otherwise = lambda request: page(call(f"/api/price?id={request.path[6:]}"), to_itself)
    site["/api/price"] = lambda request: request.query
    assert "its samples' calls" in " ".join(command().split())


def test_scripts_are_read_on_every_page_where_no_plan_holds_and_that_is_enough(site, command):
    site["/"] = page(*(link(f"/item/{n}") for n in range(20)))
    for n in range(20):
        site[f"/item/{n}"] = page(
            f'<script>var id = {n * 13}; fetch("/api/price?id=" + (id * 7 + 1001))</script>'
        )
    site["/api/price"] = lambda request: request.query
    assert "the browser found no more than detection" in " ".join(command().split())
    assert rendered(exported()) < 8
    assert len(site.hits("/api/price")) == 20


def test_a_signed_call_keeps_its_layout_in_the_browser_and_is_named(site, command):
    shop = Shop(site, 8, signed=True)
    assert '"sign"' in command()
    assert (shop.lacking(exported()), rendered(exported())) == ([], 9)
    assert ">12</main>" in run("show", site.url("/item/4"), "--rendered").stdout


@pytest.mark.parametrize("name", ["endpoint", "parameter", "release"])
def test_a_change_in_the_middle_of_a_crawl_is_mended(site, command, name):
    shop = Shop(site, 50)
    shop.before_page = lambda number: number == 30 and shop.names.update({name: "q7c1d0b3e9"})
    command("--concurrency", 2)
    assert shop.lacking(exported()) == []
    assert rendered(exported()) < 25


@pytest.mark.parametrize(
    ("mode", "refusal"), [("auto", Reply("", 404)), ("always", Reply("", 400)), ("auto", {"success": False})]
)
def test_a_release_that_changes_a_script_under_its_url_is_mended(site, command, mode, refusal):
    def is_released():
        return len(site.hits("/api/price")) >= 10

    def app(_):
        code = f'fetch("/api/{"quote" if is_released() else "price"}", {{method: "POST", body: location.pathname}})'
        return Reply(code, headers={"Content-Type": "text/javascript"})

    site["/"] = page(*(link(f"/item/{n}") for n in range(24)))
    site.otherwise, site["/app.js"] = page('<script src="/app.js"></script>'), app
    site["/api/quote"] = lambda request: {"price": request.body.decode()}
    site["/api/price"] = lambda request: refusal if is_released() else {"price": request.body.decode()}
    command("--render", mode)
    for item in exported("--layout", "item"):
        assert item["data"].get("quote", item["data"].get("price")) == [
            {"price": item["url"][len(site.origin) :]}
        ]
    assert len(site.hits("/api/quote")) >= 15


def test_a_call_that_only_some_pages_have_an_answer_to_costs_few_second_tries(site, command):
    site["/"] = page(*(link(f"/item/{n}") for n in range(60)))
    site.otherwise = page(script('fetch("/api/offer?of=" + location.pathname.slice(6))'))
    site["/api/offer"] = lambda request: Reply("", 404) if int(request.query["of"]) % 2 else request.query
    command("--render", "always", "--concurrency", 2)
    assert len(exported("--layout", "item", "--status", "complete")) == 60
    assert len(site.hits("/api/offer")) < 80


def test_a_change_before_resume_is_mended(site, command, lightpanda):
    shop = Shop(site, 40)
    command("--max-pages", 20)
    shop.names["parameter"] = "code"
    run("resume", "--max-pages", 100, "--browser", lightpanda)
    assert shop.lacking(exported()) == []


@pytest.mark.parametrize("how", ["recipe", "learn"])
def test_a_written_recipe_gives_the_site_and_tells_when_it_has_changed(site, command, lightpanda, how):
    shop = Shop(site, 14, recalled={5, 9})
    if how == "recipe":
        command()
        run("recipe", "-o", "shop.yaml")
    else:
        run("learn", site.url(), "-o", "shop.yaml", "--browser", lightpanda)
    assert "strict: true" in Path("shop.yaml").read_text()
    run("crawl", "--recipe", "shop.yaml")
    assert (shop.lacking(exported()), rendered(exported())) == ([], 0)
    assert "follow: auto" in Path("shop.yaml").read_text()
    shop.names["parameter"] = "code"
    assert "offer failed on every page" in run("crawl", "--recipe", "shop.yaml", status=3).stderr


def test_a_recipe_has_the_kind_rendered_that_needs_it(site, command, lightpanda):
    shop = Shop(site, 5, signed=True)
    command()
    assert '"sign"' in run("recipe", "-o", "shop.yaml").stderr
    run("crawl", "--recipe", "shop.yaml", "--browser", lightpanda)
    assert (shop.lacking(exported()), rendered(exported())) == ([], 5)


def test_probe_shows_what_only_the_browser_found(site, lightpanda):
    Shop(site, 1)
    shown = run("probe", site.url("/item/1"), "--browser", lightpanda).stdout
    assert all(word in shown for word in ("offer", "reviews", "browser"))


def test_a_listing_stands_for_its_items_on_all_its_pages(site, crawl):
    for nth in (1, 2, 3):
        items = "".join(f'<li><a href="/item/{nth}{n}">Item {n}</a></li>' for n in range(6))
        further = f'<a rel="next" href="/shelf/tools?page={nth + 1}">Next</a>' * (nth < 3)
        site[f"/shelf/tools?page={nth}"] = page(f"<ul>{items}</ul>", further, link("/shelf/toys"))
    site["/shelf/tools"], site.otherwise = site.routes["/shelf/tools?page=1"], page()
    depths = {path: each.depth for path, each in crawl("/shelf/tools", depth=2).items()}
    assert [depth for path, depth in depths.items() if "item" in path] == [2] * 18
    assert depths["/shelf/tools?page=3"] == 1
    assert list(crawl("/shelf/tools", depth=1)) == ["/shelf/tools"]


def test_an_empty_list_in_the_state_is_learned_from(site, command):
    site["/"] = page(*(link(f"/item/{n}") for n in range(100, 108)))
    code = script('fetch("/api/offer?of=" + location.pathname.slice(6))')
    site.otherwise = page('<script>var shop = {"notices": []}</script>', code)
    site["/api/offer"] = lambda request: request.query
    command()
    assert len(exported("--layout", "item", "--status", "complete")) == 8 > rendered(exported())


BREAKS = """
import {module}
def broken(*arguments, **settings):
    raise IndexError("broken on purpose")
{module}.{name} = broken
from pageset import Handler
class Unused(Handler):
    name, match = "unused", "/unused"
    def handle(self, reply): ...
"""


def test_a_fault_in_learning_has_the_layout_rendered(site, command):
    shop = Shop(site, 6)
    Path("fault.py").write_text(BREAKS.format(module="pageset.learn.study", name="page_lists"))
    assert "broken on purpose" in " ".join(command("--handlers", "fault.py").split())
    assert (shop.lacking(exported()), rendered(exported())) == ([], 7)


def test_samples_that_fail_give_up_their_leases(site, lightpanda):
    site["/"] = page(*(link(f"/item/{n}") for n in range(8)))
    site.otherwise = page(script('fetch("/api/offer")'))
    Path("fault.py").write_text(BREAKS.format(module="pageset.browser.driver", name="Explorer"))
    seeds = [site.url(f"/item/{n}") for n in range(8)]
    with start("crawl", *seeds, "--browser", lightpanda, "--handlers", "fault.py") as process:
        try:
            process.communicate(timeout=100)  # A lease that nobody ends lasts longer.
        finally:
            process.kill()
    assert process.returncode
    assert {each["status"] for each in exported()} == {"failed"}
