import json
import re
from pathlib import Path

import httpx
import pytest

from examples.running import running
from examples.shop import catalog
from examples.sites import books, offers, prices
from pageset.recipes.compiler import compile_recipe
from tests.support.commands import exported, run

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "examples" / "recipes"


@pytest.fixture(scope="module")
def demo_shop():
    with running() as url:
        yield url


@pytest.fixture(scope="module")
def bookshop():
    with running("examples.sites.books") as url:
        yield url


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def number_in(url):
    return int(re.findall(r"\d+", url)[-1])


@pytest.mark.parametrize(
    "how",
    [
        ["--recipe", RECIPES / "shop.yaml"],
        ["--handlers", ROOT / "examples/plugin/shop_handlers.py", "--no-detect"],
    ],
    ids=["recipe", "plugin"],
)
def test_the_shop_recipe_and_plugin_give_the_same_values(demo_shop, how):
    run("crawl", f"{demo_shop}/item/1.html", "--depth", 2, *how)
    data = {number_in(found["url"]): found["data"] for found in exported()}
    for sku, values in data.items():
        assert values.pop("page")["title"].startswith(catalog.title(sku))
    assert data == {sku: catalog.expected(sku) for sku in catalog.depths(1, 2)}
    assert len((RECIPES / "shop.yaml").read_text().splitlines()) < 50


def test_lists_to_details_in_gbk(bookshop):
    run("crawl", "--recipe", RECIPES / "books.yaml", "--var", f"site={bookshop}")
    found = {number_in(one["url"]): one for one in exported("--kind", "book")}
    assert len(found) == 24
    for shelf, name in books.SHELVES.items():
        for book in books.books_on(shelf):
            page = {"title": books.title(book), "isbn": str(book), "published": f"2020-03-{book % 28 + 1:02}"}
            assert found[book]["data"] == {"page": page, "notes": books.notes(book)}
            assert found[book]["context"] == {"shelf": name, "price": books.price(book)}


def test_a_batched_price_watch_and_its_diff():
    with running("examples.sites.prices") as site:
        for night in (1, 2):
            run("crawl", "--recipe", RECIPES / "price-watch.yaml", "--var", f"site={site}")
            assert httpx.post(f"{site}/next-night").json()["requests"] == 5 * night
    changes = json.loads(run("diff", "--json").stdout)
    assert sorted((int(one["key"]), one["field"], one["old"], one["new"]) for one in changes) == [
        (sku, "price.amount", prices.price(sku, 0), prices.price(sku, 1)) for sku in range(10, 101, 10)
    ]


def test_graphql_cursors_behind_a_login():
    with running("examples.sites.offers") as site:
        secrets = {"APP_USER": offers.USER, "APP_PASSWORD": offers.PASSWORD}
        run("crawl", "--recipe", RECIPES / "offers.yaml", "--var", f"site={site}", env=secrets)
    data = {found["data"]["page"]["id"]: found["data"]["offers"] for found in exported()}
    assert data == {product: offers.offers(product) for product in range(1, 21)}


def test_yispider_tasks_of_each_type(bookshop, tmp_path):
    def run_task(name):
        (tmp_path / name).write_text((RECIPES / name).read_text().replace("http://127.0.0.1:8001", bookshop))
        return run("crawl", "--recipe", name).stdout

    novels = books.books_on("novels")
    assert lines(run_task("yispider-json.json")) == [
        {"isbn": book, "title": books.title(book)} for book in novels
    ]
    run_task("yispider-template.json")
    written = {path.name: lines(path.read_text(encoding="utf-8")) for path in tmp_path.glob("*.txt")}
    every = [*novels, *books.books_on("poems")]
    assert sorted(row["isbn"] for row in written["shelves-shelf.txt"]) == [str(book) for book in every]
    assert sorted(row["title"] for row in written["shelves-book.txt"]) == [
        books.title(book) for book in every
    ]
    assert len(written["shelves-notes.txt"]) == sum(len(books.notes(book)) for book in every)


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL
    )


def test_the_manuals_first_recipe_compiles():
    plan = compile_recipe(blocks("recipes.md", "yaml")[0], origin="docs", variables={}, env={})
    assert [kind.name for kind in plan.kinds] == ["listing", "product"]
