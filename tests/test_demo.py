"""The main job, on the demo shop."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from shutil import copytree

from examples.running import running
from tests.support.commands import comparable, exported, run

PLUGIN = Path(__file__).parent.parent / "examples" / "plugin"


def fetched(url):
    with urllib.request.urlopen(url) as response:
        return json.load(response)


def test_every_value_lands_in_its_own_set_and_both_databases_agree(postgres):
    with running() as shop:
        exports = []
        for db, workers in (("shop.db", 1), (postgres.new_database(), 2)):
            run("crawl", f"{shop}/item/1.html", "--depth", 3, "--db", db, "--workers", workers)
            exports.append(exported("--db", db, "--links"))
        assert comparable(exports[0]) == comparable(exports[1])
        assert len(exports[0]) == 111
        for page_set in exports[0]:
            sku, data = Path(page_set["url"]).stem, page_set["data"]
            assert page_set["status"] == "complete"
            assert data["price"][0][0]["id"] == f"J_{sku}"
            assert data["stock"] == [fetched(f"{shop}/api/stock?sku={sku}")]
            assert data["seller"] == [fetched(f"{shop}/api/seller/{data['stock'][0]['stock']['sellerId']}")]
            assert data["reviews"] == [
                fetched(f"{shop}/api/reviews?productId={sku}&page={n}") for n in (1, 2)
            ]
            assert data["variants"] == [fetched(f"{shop}/api/variants/{sku}")]
            assert data["related"] == [fetched(f"{shop}/api/related?sku={sku}")]
            assert f"No. {sku} " in data["description"][0]
        assert not fetched(f"{shop}/__stats")["traps"]


def test_a_plugin_package_installed_by_pip_joins_the_chain(tmp_path):
    source, target = copytree(PLUGIN, tmp_path / "source"), tmp_path / "installed"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*install, "--target", target, source], check=True, capture_output=True)
    env = {"PYTHONPATH": os.fspath(target)}
    chain = json.loads(run("handlers", "list", "--json", env=env).stdout)
    assert {"name": "price", "origin": "package pageset-demo-shop"}.items() <= chain[0].items()
    with running() as shop:
        run("crawl", f"{shop}/item/1.html", "--depth", 2, "--no-detect", env=env)
    page_sets = exported()
    assert len(page_sets) == 11
    assert all(isinstance(each["data"]["price"]["amount"], float) for each in page_sets)
    assert "install them again" in run("resume", status=2).stderr
    Path("own.yaml").write_text(
        "pages: {item: {interfaces: {price: {url: '/api/variants/1', fields: {n: {value: 1}}}}}}"
    )
    with running() as shop:
        run("crawl", f"{shop}/item/1.html", "--recipe", "own.yaml", "--depth", 1, env=env)
    assert exported()[0]["data"]["price"] == {"n": 1}
