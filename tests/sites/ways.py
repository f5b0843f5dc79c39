"""The ways in which a shop is crawled. Each yields a line of facts and what went wrong."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from tests.sites.catalogue import table_problems
from tests.support.commands import exported, run
from tests.support.engines import PROGRAMS

NO_BROWSER = {"PYTHONPATH": str(Path(__file__).parents[1] / "support" / "no_browser")}
OF_A_RUN = ("fetchedAt", "jobId", "source", "sources")


class Trial:
    """One running shop, and a folder for its crawls."""

    def __init__(self, shop, folder, flags):
        self.shop, self.flags = shop, [*shop.flags, *flags]
        self.db, self.recipe = ["--db", f"{folder}/crawl.db"], f"{folder}/shop.yaml"

    def start(self, *arguments, env=None):
        command = [sys.executable, "-m", "pageset", *map(str, arguments), *self.flags]
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, **streams, text=True, env=os.environ | (env or {}))

    def crawl(self, *flags, engine="lightpanda", env=None):
        browser = ["--browser", PROGRAMS[engine]()] if engine else []
        return self.start("crawl", self.shop.url, "--depth", 4, *self.db, *browser, *flags, env=env)

    def learn(self):
        return self.start("learn", self.shop.url, "-o", self.recipe, "--force")

    def under_recipe(self):
        return self.start("crawl", "--recipe", self.recipe, *self.db)

    def judge(self, process, *, may_report=False):
        """With `may_report`, missing data is no fault as long as the crawl says so."""
        began, said = time.monotonic(), process.communicate()[1]
        seconds, shop, status = time.monotonic() - began, self.shop, process.returncode
        self.records = exported(*self.db)
        lacking = shop.problems(self.records)
        # A table finds a value by its name, which a change may have made a meaningless one.
        if status == 0 and not shop.has_drifted:
            tables = [exported(*self.db, "--table", table) for table in ("products", "reviews")]
            lacking += table_problems(shop.products, *tables)
        urls = {product.url for product in shop.products}
        rendered = sum(record["rendered"] for record in self.records if record["url"] in urls)
        sets = ", ".join(f"{n} {name}" for name, n in Counter(r["status"] for r in self.records).items())
        facts = f"exit {status}; {sets or 'no sets'}; {rendered} of {len(urls)} products rendered"
        faults = [f"write: {' '.join(write)}" for write in shop.writes]
        if not (may_report and status == 3):
            faults += lacking[:5] + (said.splitlines()[-25:] if status else [])
        return f"{facts}; {len(lacking)} problems; {seconds:.1f} s", faults

    def change_half_way(self, process, kind):
        paths = {urlsplit(product.url).path for product in self.shop.products}
        while process.poll() is None:
            if 2 * len(paths.intersection(request.path for request in self.shop.requests[:])) >= len(paths):
                self.shop.drift(kind)
                return []
            time.sleep(0.01)
        return ["the crawl ended before the shop could change"]


def _by_url(records):
    return {record["url"]: {key: record[key] for key in ("status", "depth", "data")} for record in records}


def _difference(ours, theirs, path=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        pairs = [(key, ours.get(key), theirs.get(key)) for key in ours | theirs]
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        pairs = list(zip(range(len(ours)), ours, theirs, strict=True))
    else:
        return [] if ours == theirs else [f"{path}: {json.dumps(ours):.150} and {json.dumps(theirs):.150}"]
    return [found for key, one, other in pairs for found in _difference(one, other, f"{path} {key}")]


def auto(trial):
    yield trial.judge(trial.crawl())


def always(trial):
    """Every page rendered gives the default's export."""
    yield from auto(trial)
    usual = _by_url(trial.records)
    facts, faults = trial.judge(trial.crawl("--render", "always"))
    differences = _difference(usual, _by_url(trial.records))
    yield f"{facts}; {len(differences)} differences", faults + differences[:5]


def chromium(trial):
    yield trial.judge(trial.crawl(engine="chromium"))


def no_browser(trial):
    yield trial.judge(trial.crawl("--strict", engine=None, env=NO_BROWSER), may_report=True)


def recipe(trial):
    learning = trial.learn()
    said = learning.communicate()[1]
    facts, faults = trial.judge(trial.under_recipe())
    yield facts, faults + (said.splitlines() if learning.returncode else [])


def written(trial):
    """The recipe that a crawl writes gives that crawl's tables."""

    def tables():
        rows = (row for table in ("products", "reviews") for row in exported(*trial.db, "--table", table))
        return sorted(json.dumps({key: row[key] for key in row if key not in OF_A_RUN}) for row in rows)

    yield from auto(trial)
    first = tables()
    run("recipe", *trial.db, "-o", trial.recipe)
    facts, faults = trial.judge(trial.under_recipe())
    differences = sorted(set(first) ^ set(tables()))
    yield f"{facts}; {len(differences)} differences", faults + differences[:4]


def drift(trial, kind):
    missed = trial.change_half_way(process := trial.crawl(), kind)
    facts, faults = trial.judge(process)
    yield facts, faults + missed


def drift_before_resume(trial, kind):
    trial.crawl("--max-pages", len(trial.shop.products) * 2 // 3).communicate()
    trial.shop.drift(kind)
    yield trial.judge(trial.start("resume", *trial.db, "--max-pages", 10**6))


def drift_under_recipe(trial, kind):
    trial.learn().communicate()
    trial.shop.drift(kind)
    yield trial.judge(trial.under_recipe(), may_report=True)


STEADY = {way.__name__: way for way in (auto, always, chromium, no_browser, recipe, written)}
#: Each runs once for every change that the shop can make.
DRIFTING = {way.__name__: way for way in (drift, drift_before_resume, drift_under_recipe)}
