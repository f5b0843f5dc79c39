import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
import zstandard
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext

import pageset
from pageset.store.database import Database
from pageset.store.schema import HEAD_REVISION, metadata
from tests.support.commands import exported, run, start
from tests.support.programs import wait_until
from tests.support.site import Reply, call, link, page

ROOT = Path(__file__).parent.parent.parent


def query(db, sql):
    with Database(db) as database, database.reading() as connection:
        return connection.execute(sa.text(sql)).all()


def layout(db):
    """Every column, key and index, with the conditions of partial ones."""
    with Database(db, create=True) as database, database.reading() as connection:
        inspector = sa.inspect(connection)
        parts = (inspector.get_multi_columns, inspector.get_multi_pk_constraint, inspector.get_multi_indexes)
        found = [sorted(part().items()) for part in parts]
        return json.loads(json.dumps(found, default=str)), MigrationContext.configure(
            connection
        ).get_current_revision()


@pytest.mark.parametrize("revision", ["0001", HEAD_REVISION])
def test_a_migrated_database_is_laid_out_like_a_new_one(db, revision):
    new = layout(db)
    config = Config()
    config.set_main_option("script_location", str(ROOT / "migrations"))
    with Database(db) as database, database.writing() as connection:
        for table in sa.inspect(connection).get_table_names():
            connection.exec_driver_sql(f"DROP TABLE {table}")
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
    assert layout(db) == new
    assert new[1] == HEAD_REVISION
    assert "IS NOT NULL" in str(new)


def test_every_column_is_documented():
    manual = (ROOT / "docs" / "database.md").read_text()
    for table in metadata.tables.values():
        section = re.search(rf"### `{table.name}`(.*?)(?=\n#|\Z)", manual, re.DOTALL)[1]
        assert [column.name for column in table.columns if f"`{column.name}`" not in section] == []


def test_crawls_that_start_together_migrate_once(site, db):
    site["/"] = page()
    processes = [start("crawl", site.url(), "--db", db) for _ in range(3)]
    assert [(process.communicate()[1], process.returncode)[1] for process in processes] == [0, 0, 0]
    assert len(json.loads(run("crawls", "--db", db, "--json").stdout)) == 3


def test_a_database_from_a_newer_release_is_refused_untouched(site, db):
    with Database(db, create=True) as database, database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    before = Path(db).read_bytes() if "://" not in db else None
    assert "newer release" in run("crawl", site.url(), "--db", db, status=1).stderr
    assert before is None or Path(db).read_bytes() == before
    assert not site.requests


@pytest.mark.parametrize(
    ("db", "status", "cause"),
    [
        ("absent.db", 1, "there is no database at absent.db"),
        ("notes.txt", 1, "not a database"),
        ("other.db", 1, "holds no pageset crawls"),
        ("mysql://u:hunter2@127.0.0.1/x", 2, "postgresql://"),
    ],
)
def test_what_is_no_store_is_named_and_left_alone(db, status, cause):
    Path("notes.txt").write_text("Remember the milk. " * 20)
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    message = run("crawls", "--db", db, status=status).stderr
    assert cause in message
    assert "hunter2" not in message
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_wrong_postgres_address_does_not_show_the_password(postgres):
    db = postgres.new_database().replace("postgres@", "postgres:hunter2@") + "_absent"
    message = run("crawls", "--db", db, status=1).stderr
    assert "does not exist" in message
    assert "hunter2" not in message


def test_plain_sql_reads_the_tables(site, crawl, db):
    site["/"], site["/api/price"] = page(call("/api/price")), {"amount": 5}
    crawl("/", db=db)
    ((data, body),) = query(
        db,
        "SELECT data, body FROM page_sets JOIN jobs USING (set_id) JOIN responses USING (response_id) "
        "WHERE interface = 'price'",
    )
    assert json.loads(data)["price"] == [json.loads(zstandard.decompress(body))] == [{"amount": 5}]


def test_the_documented_queries_work_whatever_a_site_sent(site, crawl, db):
    amounts = ["5", "6\0", "\ud83d7 \U0001f375", "8\\u0000"]
    for n, amount in enumerate(amounts):
        site[f"/p/{n}"], site[f"/api/price?n={n}"] = page(call(f"/api/price?n={n}")), {"amount": amount}

    class Price(pageset.Handler):
        name, match = "price", "price"

        def merge(self, page_set, results):
            page_set.data["price"] = results[0]

    crawl("/p/{0-3}", db=db, handlers=[Price])
    manual = (ROOT / "docs" / "database.md").read_text()
    queries = dict(re.findall(r"^-- (\w+).*?\n(.*?);", manual, re.DOTALL | re.MULTILINE))
    assert query(db, queries["Either"]) == []
    if "://" in db:
        found = [amount for _, amount in sorted(query(db, queries["Postgres"]))]
        assert found == ["5", "6", "7 \U0001f375", "8\\u0000"]
    else:
        assert query(
            db,
            f"SELECT count(*), min(amount) FROM ({queries['SQLite']})".replace(
                "amount'", "amount' AS amount"
            ),
        ) == [(4, "5")]


def test_reading_works_while_a_crawl_writes_and_a_second_run_is_refused(site, db):
    site["/p/1"], site["/p/2"] = page(link("/p/2")), Reply(page(), delay=120)
    with start("crawl", site.url("/p/1"), "--depth", 2, "--db", db, "--timeout", 200) as process:
        try:
            wait_until(lambda: site.hits("/p/2"))
            assert [each["url"] for each in wait_until(lambda: exported("--db", db))] == [site.url("/p/1")]
            assert "running: 1 complete, 1 queued" in run("tree", "--db", db).stdout
            assert "another process" in run("resume", "--db", db, status=1).stderr
            crawl_id = exported("--db", db)[0]["crawlId"]
            assert "another process" in run("delete", crawl_id, "--db", db, status=1).stderr
        finally:
            process.kill()
    wait_until(lambda: "interrupted" in run("crawls", "--db", db).stdout)


def test_deleting_a_crawl_removes_all_of_it_and_nothing_else(site, crawl, db):
    site["/p/1"], site["/p/2"], site["/api/a"] = page(call("/api/a"), link("/p/2")), page(), {}

    def sizes():
        return [query(db, f"SELECT count(*) FROM {table}")[0][0] for table in metadata.tables]

    crawl("/p/1", depth=2, db=db)
    of_one = sizes()
    crawl("/p/1", depth=2, db=db)
    latest = exported("--db", db, "--jobs")
    run("delete", "--keep", 1, "--db", db)
    assert (sizes(), exported("--db", db, "--jobs")) == (of_one, latest)
    run("delete", crawl.last.id, "--db", db)
    assert not any(sizes())


def test_a_large_crawl_is_deleted_in_steps_and_an_interrupted_delete_is_finished_later(site, db):
    site["/p"] = page()
    Path("seeds.txt").write_text("".join(site.url(f"/p?n={n}\n") for n in range(30_000)))
    run("crawl", "--seeds", "seeds.txt", "--max-pages", 1, "--name", "large", "--db", db)

    def sets_left():
        return query(db, "SELECT count(*) FROM page_sets")[0][0]

    assert sets_left() == 30_000
    with start("delete", "large", "--db", db) as process:
        wait_until(lambda: sets_left() < 30_000)
        process.kill()
    assert sets_left() > 0
    assert json.loads(run("crawls", "--json", "--db", db).stdout) == []
    run("delete", "--keep", 1, "--db", db)
    assert not any(query(db, f"SELECT count(*) FROM {table}")[0][0] for table in metadata.tables)
