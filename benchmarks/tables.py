"""How right the table `products` is on real pages, and what it costs.

python -m benchmarks.tables FOLDER [FIRST CHARACTERS OF THE IDS]

FOLDER is a checkout of github.com/scrapinghub/product-extraction-benchmark, whose pages Zyte's people labelled.
"""

import gzip
import json
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import parsel

import pageset
from benchmarks.measuring import print_table
from pageset.tables.extraction import goods_of
from pageset.tables.page import Page
from pageset.tables.reader import Reader
from tests.support.site import Reply, Site

FIELDS = ("price", "sku", "availability")


def f1(truth: dict[str, dict], found: dict[str, dict], field: str) -> float:
    """As the benchmark's evaluate.py has it."""
    read = float if field == "price" else str
    counts: Counter[str] = Counter()
    for key, labels in truth.items():
        true, value = [read(each) for each in labels.get(field, ())], found.get(key, {}).get(field)
        if value is not None and read(value) in true:
            counts["right"] += 2
        else:
            counts["wrong"] += (value is not None) + bool(true)
    return counts["right"] / counts.total()


def main(folder: str, ids: str = "0123456789abcdef") -> None:
    dataset = Path(folder, "dataset")
    truth = {k: v for k, v in json.loads((dataset / "ground-truth.json").read_text()).items() if k[0] in ids}
    pages = {key: gzip.decompress((dataset / "html" / f"{key}.html.gz").read_bytes()) for key in truth}
    site = Site()
    # The pages are served under names that say nothing, and none of their calls or links is followed.
    names = {f"/{number}": key for number, key in enumerate(pages)}
    headers = {"Content-Type": "text/html; charset=utf-8"}
    site.otherwise = lambda request: Reply(pages[names[request.path]], headers=headers)
    with tempfile.TemporaryDirectory() as scratch:
        db, out = Path(scratch, "pages.db"), Path(scratch, "products.jsonl")
        settings = {"db": db, "detect": False, "robots": False}
        pageset.crawl([site.url(name) for name in names], **settings).export(out, table="products")
        rows = [json.loads(line) for line in out.read_text().splitlines()]
    site.close()
    ours = {names[row["url"].removeprefix(site.origin)]: row for row in rows}
    for row in rows:
        # The benchmark knows two states, and takes an unknown one for "in stock".
        row["availability"] = (
            "OutOfStock" if row["availability"] in ("OutOfStock", "Discontinued") else "InStock"
        )
    systems = {path.stem: json.loads(path.read_text()) for path in sorted(dataset.glob("output/*.json"))}
    print_table(
        [f"F1 on {len(truth)} pages", *FIELDS],
        (
            [name, *(f"{f1(truth, found, field):.2f}" for field in FIELDS)]
            for name, found in (systems | {"pageset": ours}).items()
        ),
    )
    texts = [body.decode(errors="replace") for body in pages.values()]
    stored = [{"page": Page(site.origin, {}, text).described} for text in texts]

    def seconds(read) -> float:
        began = time.process_time()
        for text, data in zip(texts, stored, strict=True):
            read(Page(site.origin, data, text))
        return time.process_time() - began

    parse = seconds(lambda page: parsel.Selector(page.html))
    costs = [seconds(partial(goods_of, reader=Reader(), whole=whole)) / parse for whole in (False, True)]
    print_table(
        ["CPU over one lxml parse: products", "with variants and reviews"], [[f"{c:.1f}" for c in costs]]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
