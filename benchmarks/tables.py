"""How right the table `products` is on real pages, and what it costs.

python -m benchmarks.tables FOLDER [FIRST CHARACTERS OF THE IDS]
python -m benchmarks.tables DATABASE...
python -m benchmarks.tables

A DATABASE holds the crawl of a shop. With neither, it measures the memory for few and for many layouts.
FOLDER is a checkout of github.com/scrapinghub/product-extraction-benchmark, whose pages Zyte's people labelled.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from pathlib import Path

import parsel

import pageset
from benchmarks.measuring import print_table
from pageset.export.deriving import Deriving
from pageset.export.readers import is_item
from pageset.model.page_set import PRESENT
from pageset.store import crawls, table_rows
from pageset.store.database import Database
from pageset.tables.extraction import PRODUCT, Stored, rows_of_each
from pageset.tables.products import clues_by_places
from pageset.tables.reader import Reader
from pageset.tables.styles import Styles
from pageset.tables.teaching import LEAST_SAMPLES, learned
from tests.support.goods import product
from tests.support.site import Reply, Site

COSTS = ["pages", "size", "read by places", "CPU in lxml parses", "by the rules alone"]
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
        stored, _ = _items(db)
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
    print_table(COSTS, [["labelled", *_costs(stored, [*map(_own_reader, stored)])]])


def _seconds(work) -> float:
    """The least CPU time of five rounds."""
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5))


def _costs(stored: list[Stored], readers: list[Reader]) -> list[str]:
    """Of the rows of some sets, from their stored bytes to their JSON, over one lxml parse of each page."""
    pages = [each.opened(reader.styles) for each, reader in zip(stored, readers, strict=True)]
    texts, cards = [page.html for page in pages], [each.card for each in stored]
    placed = sum(map(bool, map(clues_by_places, pages, readers, cards)))
    del pages
    parse = _seconds(lambda: [parsel.Selector(text, type="html").root.tag for text in texts])
    costs = [
        _seconds(partial(rows_of_each, list(zip(stored, each, strict=True)), PRODUCT)) / parse
        for each in (readers, [replace(reader, features=frozenset()) for reader in readers])
    ]
    size = sum(map(len, texts)) / len(texts) / 1000
    return [f"{size:.0f} kB", f"{placed} of {len(texts)}", *(f"{each:.1f}" for each in costs)]


def _items(path: str | Path) -> tuple[list[Stored], list[Reader]]:
    with Database(str(path)) as database, database.reading() as connection:
        crawl = crawls.find(connection, None)
        with Deriving(database, connection, crawl, print, print) as deriving:
            deriving.read_cards()
            heads = [
                h for h in table_rows.heads(connection, crawl.crawl_id, PRESENT) if is_item(h) is not False
            ]
            return deriving.readers.stored(heads, ()), [
                deriving.readers.reader(head, PRODUCT) for head in heads
            ]


def _own_reader(stored: Stored) -> Reader:
    """Each labelled page is of another site, so it stands for the samples of its layout."""
    return learned(Reader(), [stored.opened(Styles())] * LEAST_SAMPLES, lambda *_: None, True)


def peak_memory(layouts: int) -> list[str]:
    """Of an export on one core. Each layout has five pages of 30 kB, and a URL shape of its own."""
    site, filler = Site(), "<p><span>Made of steel.</span></p>" * 900
    site.otherwise = lambda request: product(f"Kettle {request.path}", "£9.00", filler)
    folders = ["".join(each) for each in islice(permutations("bcdfghk", 4), layouts)]
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(scratch, "pages.db")
        pageset.crawl(
            [site.url(f"/{e}/{n}.html") for e in folders for n in range(5)], db=db, detect=False, depth=1
        )
        command = [
            sys.executable,
            "-m",
            "pageset",
            "export",
            "--db",
            db,
            "--table",
            "products",
            "-o",
            f"{db}.csv",
        ]
        export = subprocess.Popen(
            command, env=os.environ | {"LOKY_MAX_CPU_COUNT": "1"}, stderr=subprocess.DEVNULL
        )
        usage = os.wait4(export.pid, 0)[2]
        with Database(str(db)) as database, database.reading() as connection:
            readers = table_rows.kept(connection, crawls.find(connection, None).crawl_id, "", 2 * layouts)
    site.close()
    return [str(len(readers)), f"{usage.ru_maxrss / 1024:.0f} MB"]


if __name__ == "__main__":
    if len(sys.argv) == 1:
        print_table(["layouts", "peak memory"], map(peak_memory, (30, 600)))
    elif Path(sys.argv[1]).is_dir():
        main(*sys.argv[1:])
    else:
        print_table(COSTS, ([Path(path).stem, *_costs(*_items(path))] for path in sys.argv[1:]))
