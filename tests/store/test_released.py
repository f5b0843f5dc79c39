"""A database that a release wrote opens whole."""

import json
from base64 import b64decode
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tests.store.released import FOLDER, serve_shop
from tests.support.commands import comparable, exported, run

MIGRATIONS = Path(__file__).parents[2] / "migrations"


def restore(db, revision, tables):
    url = db.replace("postgresql:", "postgresql+psycopg:") if "://" in db else f"sqlite:///{db}"
    engine, config, schema = sa.create_engine(url), Config(), sa.MetaData()
    config.set_main_option("script_location", str(MIGRATIONS))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        schema.reflect(connection)
        for table in schema.sorted_tables:
            binary = [column.name for column in table.columns if column.type.python_type is bytes]
            for row in tables.get(table.name, ()):
                decoded = {name: b64decode(row[name]) for name in binary if row[name] is not None}
                connection.execute(table.insert().values(row | decoded))
    engine.dispose()


def holds(new, old):
    """Whether an export has all that an older one had."""
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return all(holds(new[key], value) for key, value in old.items()) if isinstance(old, dict) else new == old


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.json")), ids=lambda file: file.stem)
def test_it_exports_reparses_and_resumes(site, db, file, lightpanda):
    released = json.loads(file.read_text())
    restore(db, file.stem, released["tables"])
    for name, old in released["exports"].items():
        assert holds(exported("--crawl", name, "--jobs", "--db", db), old)
    run("reparse", "finished", "--db", db)
    finished = exported("--crawl", "finished", "--jobs", "--db", db)
    assert holds(finished, released["exports"]["finished"])
    assert len(exported("--crawl", "finished", "--table", "pages", "--db", db)) == 4

    serve_shop(site)
    flags = ["--max-pages", 9, "--proxy", site.origin, "--browser", lightpanda]
    run("resume", "unfinished", "--db", db, *flags)
    resumed = exported("--crawl", "unfinished", "--jobs", "--db", db)
    assert not any(each["rendered"] for each in resumed)
    assert [each["data"] for each in comparable(resumed)] == [each["data"] for each in finished]
    assert not any("id=1" in target for target in site.targets())
    assert json.loads(run("coverage", "finished", "--json", "--db", db).stdout)["verdict"] == "unknown"

    if "learned" in released["exports"]:
        run("reparse", "learned", "--db", db)
        run("resume", "half learned", "--db", db, *flags, "--max-pages", 20)
        old = {each["url"]: each["data"] for each in released["exports"]["learned"]}
        for name in ("learned", "half learned"):
            assert {each["url"]: each["data"] for each in exported("--crawl", name, "--db", db)} == old
