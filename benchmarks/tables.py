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
from pathlib import Path

import parsel
from selectolax.lexbor import LexborHTMLParser

import pageset
from benchmarks.measuring import PAGESET, measure, print_table
from pageset.heuristics.page_data import page_data
from tests.support.site import Reply, Site

FIELDS = ("price", "sku", "availability")
COPIES = 10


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
        pageset.crawl([site.url(f"{name}?copy={{1-{COPIES}}}") for name in names], **settings)
        exports = [
            measure(*PAGESET, "export", "--db", db, "--table", table)
            for table in ("products", "reviews", "products")
        ]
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
    parsers = {
        "selectolax": lambda body: LexborHTMLParser(body.decode(errors="replace")),
        "lxml": lambda body: parsel.Selector(body.decode(errors="replace")),
        "the built-in page handler": lambda body: page_data(
            pageset.Response(site.url(), body=body, headers=headers)
        ),
    }
    costs = []
    for name, parse in parsers.items():
        began = time.process_time()
        for body in pages.values():
            parse(body)
        seconds = (time.process_time() - began) * COPIES
        costs.append([name, *(f"{cost.cpu_seconds / seconds:.1f}" for cost in exports)])
    print_table(["CPU of an export over that of parsing with", "products", "reviews", "again"], costs)
    first = exports[0]
    print(
        f"\n{first.cpu_seconds / first.seconds:.1f} cores busy; {first.megabytes:.0f} MB in the largest process"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
