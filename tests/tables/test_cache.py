from pathlib import Path

import sqlalchemy as sa

from pageset.store.database import Database
from tests.support.commands import run
from tests.support.goods import product
from tests.support.site import Reply, call, in_turn


def execute(db, sql):
    with Database(db) as database, database.writing() as connection:
        result = connection.execute(sa.text(sql))
        return result.scalar() if result.returns_rows else None


def test_rows_are_cached_until_their_set_runs_again(site, crawl, rows, db):
    site["/item/1"] = product("Blue kettle", "", call("/price/1"))
    site["/price/1"] = in_turn(Reply("", 500), {"price": 12.5})
    site["/item/2"] = product("Red pan")
    crawl("/item/1", "/item/2", db=db, retries=0)
    assert rows("products")[-1]["name"] == "Red pan"
    execute(db, "UPDATE derived_rows SET made = replace(made, 'Red pan', 'From the cache')")
    assert rows("products")[-1]["name"] == "From the cache"
    crawl.again("retry")
    assert [(row["name"], row["price"]) for row in rows("products")] == [
        ("Blue kettle", 12.5),
        ("Red pan", 24.9),
    ]
    run("delete", crawl.last.id, "--db", db)
    assert execute(db, "SELECT count(*) FROM derived_rows") == 0


def test_a_reparse_with_a_recipe_corrects_cached_rows(site):
    site["/item/1"] = product("Blue kettle", "€24.90", '<i class="member">19.90</i>')
    export = ("export", "--table", "products", "--columns", "price", "--format", "csv")
    run("crawl", site.url("/item/1"))
    assert run(*export).stdout.split() == ["price", "24.9"]
    Path("shop.yaml").write_text("pages:\n  product:\n    fields:\n      price: {css: .member}\n")
    run("reparse", "--recipe", "shop.yaml")
    assert run(*export).stdout.split() == ["price", "19.9"]
