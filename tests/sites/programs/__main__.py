"""Crawls each program from its home page, with no other flag, and compares the tables with its database.

python -m tests.sites.programs [NAME...]
"""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from tests.sites import programs
from tests.sites.bigshop import BigShop
from tests.sites.programs.judging import faults

PAGESET = [sys.executable, "-m", "pageset"]


@contextmanager
def _bigshop():
    with BigShop(500) as shop:
        truth = shop.truth()
        for item in truth:
            item["path"] = item.pop("url").removeprefix(shop.origin)
        yield programs.Running(shop.url, [], truth, [])


def is_right(name):
    names = ("items", "comments") if name == "hyperkitty" else ("products", "variants", "reviews")
    with (
        _bigshop() if name == "bigshop" else programs.serve(name) as site,
        tempfile.TemporaryDirectory() as folder,
    ):
        # A crawl for the second table opens all the pages that the others need.
        table = names[0] if name == "bigshop" else names[1]
        command = [*PAGESET, "crawl", site.url, "--table", table, "-o", "rows.csv", *site.flags]
        crawl = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        exports = {n: subprocess.check_output([*PAGESET, "export", "--table", n], cwd=folder) for n in names}
        tables = {n: [json.loads(line) for line in lines.splitlines()] for n, lines in exports.items()}
        found = faults(site.truth, tables) + [f"write: {write}" for write in site.writes]
    found += crawl.stderr.splitlines()[-25:] if crawl.returncode else []
    print(
        f"{name}: exit {crawl.returncode}; {len(tables[names[0]])} of {len(site.truth)}", *found, sep="\n    "
    )
    return not found


if __name__ == "__main__":
    results = [is_right(name) for name in sys.argv[1:] or (*programs.NAMES, "bigshop")]
    sys.exit(not all(results))
