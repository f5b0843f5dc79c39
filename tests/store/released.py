"""Has a released pageset write a few crawls, and keeps its rows and exports as a file for test_released.py.

python -m tests.store.released PATH_OF_ITS_PAGESET_COMMAND
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import closing
from pathlib import Path

from tests.support.site import Site, call, link, page, script

FOLDER = Path(__file__).with_name("releases")
# Behind a proxy, a site has no port in its URLs.
SHOP = "http://shop.example"
_PLAIN, _LEARNED = [f"{SHOP}/p/1", "--depth", "4", "--render", "never"], [f"{SHOP}/", "--depth", "2"]
CRAWLS = {
    "finished": _PLAIN,
    "unfinished": [*_PLAIN, "--max-pages", "2"],
    "learned": _LEARNED,
    "half learned": [*_LEARNED, "--max-pages", "7"],
}


def serve_shop(proxy):
    for n in range(1, 5):
        proxy[f"{SHOP}/p/{n}"] = page(call(f"/api/reviews?id={n}&page=1"), link(f"/p/{n + 1}") * (n < 4))
    proxy[f"{SHOP}/api/reviews"] = lambda request: {"items": [request.query], "totalPages": 2}
    proxy[f"{SHOP}/"] = page(*(link(f"/item/{n}") for n in range(11, 20)))
    for n in range(11, 20):
        proxy[f"{SHOP}/item/{n}"] = page(script(f"fetch('/api/price?id={n}')"), title=f"Item {n}")
    proxy[f"{SHOP}/api/price"] = lambda request: {"price": int(request.query["id"]) + 0.5}


def write(program):
    with closing(Site()) as proxy, tempfile.TemporaryDirectory() as folder:
        serve_shop(proxy)

        def run(*arguments):
            return subprocess.run([program, *arguments], cwd=folder, capture_output=True, check=True).stdout

        for name, flags in CRAWLS.items():
            run("crawl", "--name", name, "--proxy", proxy.origin, *flags)
        exports = {
            name: json.loads(run("export", "--crawl", name, "--jobs", "--format", "json")) for name in CRAWLS
        }
        with closing(sqlite3.connect(f"{folder}/pageset.db")) as connection:
            connection.row_factory = sqlite3.Row
            names = [
                row[0] for row in connection.execute("select name from sqlite_master where type = 'table'")
            ]
            tables = {name: list(map(dict, connection.execute(f"select * from {name}"))) for name in names}
    [version] = tables.pop("alembic_version")
    text = json.dumps({"tables": tables, "exports": exports}, default=lambda raw: b64encode(raw).decode())
    (FOLDER / f"{version['version_num']}.json").write_text(text + "\n")


if __name__ == "__main__":
    write(sys.argv[1])
