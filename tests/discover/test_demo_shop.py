import subprocess
from pathlib import Path

import pytest

from examples.running import running
from examples.shop import catalog, pages
from pageset.discover.detector import Detector
from tests.browser import node_file
from tests.discover.pages import ORIGIN, response

SCRIPT = Path(catalog.__file__).with_name("product.js")
MINIFIERS = {
    "as written": None,
    "terser": ["terser/bin/terser", "--compress", "passes=3", "--mangle"],
    "esbuild": [".bin/esbuild", "--minify"],
}


@pytest.mark.parametrize("minifier", MINIFIERS)
def test_every_interface_and_product_link_is_found(minifier, crawl, tmp_path):
    script = SCRIPT.read_bytes()
    if command := MINIFIERS[minifier]:
        script = subprocess.run(
            [node_file(command[0]), *command[1:]], input=script, capture_output=True, check=True
        ).stdout
    (tmp_path / "product.js").write_bytes(script)
    with running(script=tmp_path / "product.js") as shop:
        sets = crawl(f"{shop}/item/1.html", depth=2)
    assert set(sets) == {f"{shop}/item/{sku}.html" for sku in catalog.depths(1, 2)}
    for page_set in sets.values():
        made = sorted(job.interface for job in page_set.jobs if job.status != "skipped")
        assert " ".join(made) == "description page price related reviews reviews seller stock variants"
        assert page_set.data["seller"] == [catalog.seller(catalog.seller_id(int(Path(page_set.url).stem)))]


def test_the_script_is_hardly_evaluated_again_for_further_pages():
    detector, scripts = Detector(20), {f"{ORIGIN}/static/product.js": SCRIPT.read_text()}
    for sku in range(1, 31):
        calls = detector.calls(response(f"{ORIGIN}/item/{sku}.html", pages.product(sku)), scripts)
        assert f"{ORIGIN}/api/stock?sku={sku}" in [call.url for call in calls]
    assert detector.evaluations <= 3
