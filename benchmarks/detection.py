"""What detection costs on pages like real ones: python -m benchmarks.detection [--saved FOLDER] [--commit REF]

FOLDER is a checkout of github.com/scrapinghub/product-extraction-benchmark.
"""

import argparse
import gzip
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import parsel

import pageset
from benchmarks.measuring import PAGESET, Cost, installed, measure, print_table
from tests import sites
from tests.support.site import Reply, Site, page

STATE_PAGES = 300


def crawl(command: list[str], *arguments: object, sets: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "bench.db")
        # A commit from before the browser has no such flag.
        never = ["--render", "never"] * (command is PAGESET)
        cost = measure(*command, "crawl", *arguments, *never, "--db", db, statuses=(0, 3))
        found = sum("page" in each.data for each in pageset.open_crawl(db=db).page_sets())
    if found != sets:
        sys.exit(f"{command} got {found} pages, not {sets}")
    return cost


def saved_pages(command: list[str], folder: Path) -> Iterator[list[str]]:
    pages = [gzip.decompress(path.read_bytes()) for path in sorted(folder.glob("dataset/html/*.gz"))]
    with closing(Site()) as proxy:
        # Every request goes to it, so that the scripts and calls which the pages name reach no real host.
        for number, body in enumerate(pages):
            proxy[f"http://shop{number}.test/item"] = Reply(
                body, headers={"Content-Type": "text/html; charset=utf-8"}
            )
        flags = ["--proxy", proxy.origin, "--no-robots", "--retries", 0, "--workers", 1]
        cost = crawl(command, *proxy.routes, *flags, sets=len(pages))
    began = time.process_time()
    for body in pages:
        parsel.Selector(body.decode(errors="replace"))
    parsing = time.process_time() - began
    yield row(
        f"{len(pages)} saved pages", cost, f"{cost.cpu_seconds / parsing:.1f} times parsel's {parsing:.2f} s"
    )


def nuxt_shop(command: list[str]) -> Iterator[list[str]]:
    if missing := sites.missing_tools("nuxt"):
        print(f"The Nuxt shop needs {', '.join(missing)}", file=sys.stderr)
        return
    with sites.serve("nuxt") as shop:
        urls = [product.url for product in shop.products]
        yield row(f"{len(urls)} pages of a Nuxt shop", crawl(command, *urls, *shop.flags, sets=len(urls)))


def state_page(number: int) -> str:
    rows = [
        {"id": number * 10**5 + n, "name": f"Kettle {n}", "tags": ["a", "b"], "text": "word " * 20}
        for n in range(9000)
    ]
    state = json.dumps({"sku": number, "rows": rows})
    return page(f"<script>window.state = {state}; fetch('/api/stock?sku=' + state.sku)</script>")


def inline_state(command: list[str]) -> Iterator[list[str]]:
    with closing(Site()) as site:
        site["/item"], site["/api/stock"] = lambda request: state_page(int(request.query["id"])), {"left": 1}
        cost = crawl(command, site.url(f"/item?id={{1-{STATE_PAGES}}}"), "--workers", 1, sets=STATE_PAGES)
        if len(site.hits("/api/stock")) != STATE_PAGES:
            sys.exit(f"{command} did not make every page's call")
    yield row(f"{STATE_PAGES} pages with {len(state_page(1)) / 1e6:.1f} MB of inline state", cost)


def row(label: str, cost: Cost, note: str = "") -> list[str]:
    return [label, f"{cost.cpu_seconds:.1f} s", f"{cost.megabytes:.0f} MB", note]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--saved", type=Path, metavar="FOLDER")
    parser.add_argument("--commit", metavar="REF", help="Also run pageset as of this commit")
    parser.add_argument("--skip", nargs="+", default=[], choices=["nuxt", "state"])
    args = parser.parse_args()
    cases = {"saved": partial(saved_pages, folder=args.saved)} if args.saved else {}
    cases |= {"nuxt": nuxt_shop, "state": inline_state}
    for label, command in [
        ("pageset", PAGESET),
        *([(args.commit, installed(args.commit))] if args.commit else []),
    ]:
        rows = (found for name, case in cases.items() if name not in args.skip for found in case(command))
        print_table([label, "CPU", "largest process", "against"], rows)


if __name__ == "__main__":
    main()
