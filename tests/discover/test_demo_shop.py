import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from examples.shop import catalog
from examples.shop.site import Site
from pageset.discover import Detector, name_candidates, url_shape
from tests.browser import node_file
from tests.discover.driver import ORIGIN, PAGE_URL, cascade

SCRIPT = Path(catalog.__file__).with_name("product.js")
MINIFIERS = {
    "as written": None,
    "terser": ["terser/bin/terser", "--compress", "passes=3", "--mangle"],
    "esbuild": [".bin/esbuild", "--minify"],
}


@pytest.mark.parametrize("minifier", MINIFIERS)
def test_every_interface_and_product_link_is_found_and_the_script_is_hardly_evaluated_again(minifier):
    script = SCRIPT.read_bytes()
    if command := MINIFIERS[minifier]:
        script = subprocess.run(
            [node_file(command[0]), *command[1:]], input=script, capture_output=True, check=True
        ).stdout
    shop, detector, kinds = Site(catalog.DEFAULT_PRODUCTS, script), Detector(20), []

    def answer(url):
        kind, reply = shop.answer(urlsplit(url).path, dict(parse_qsl(urlsplit(url).query)))
        kinds.append(kind)
        return reply.body

    for sku in range(1, 31):
        url = f"{ORIGIN}/item/{sku}.html"
        calls, responses = cascade(answer(url), answer, url, detector)
        names = sorted(name_candidates(call.url)[0] for call in calls if call.skipped is None)
        assert names == [
            "description",
            "price",
            "related",
            "reviews",
            "reviews",
            "seller",
            "stock",
            "variants",
        ]
        assert f"{ORIGIN}/api/seller/{catalog.seller_id(sku)}" in [reply.url for reply in responses]
        links = [link for reply in responses for link in detector.links(reply, {url_shape(PAGE_URL)})]
        named = {*catalog.variants(sku), *catalog.related(sku)}
        assert {link.url for link in links if link.similar} == {f"{ORIGIN}/item/{n}.html" for n in named}
        for link in links:
            shop_kind, _ = shop.answer(urlsplit(link.url).path, {}) if not link.similar else ("page", None)
            assert shop_kind != "trap"
    assert "trap" not in kinds
    assert detector.evaluations <= 6
