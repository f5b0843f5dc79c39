"""pageset beside five other crawlers on the demo shop, in one run: python -m benchmarks.compare [--commit REF]"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pageset
from benchmarks.measuring import PAGESET, SHOP_RECIPE, Cost, installed, measure, median, print_table
from examples.running import running
from examples.shop import catalog
from tests.support.programs import Postgres

RIVALS = {
    "bare": "bare",
    "crawlee": "with_crawlee",
    "scrapy": "with_scrapy",
    "lightpanda": "with_lightpanda",
    "chromium": "with_chromium",
}
RECIPE = ["--recipe", SHOP_RECIPE]
#: pageset's ways, with their flags.
OWN = {"recipe": RECIPE, "detection": ["--render", "never"], "default": [], "postgres": RECIPE}


def detected_values(data: dict[str, Any], sku: int) -> dict[str, Any]:
    """Detection keeps whole replies; this picks from them what the recipe does."""
    stock, text = data["stock"][0]["stock"], catalog.description(sku)
    rows = [row for page in data["reviews"] for row in page["comments"]]
    return {
        "price": {"amount": float(data["price"][0][0]["p"])},
        "stock": {"state": stock["state"], "quantity": stock["quantity"], "seller": stock["sellerId"]},
        "seller": {key: data["seller"][0][key] for key in ("name", "rating")},
        "description": {"text": text if text in data["description"][0] else None},
        "reviews": [{"author": row["author"], "score": row["score"], "text": row["content"]} for row in rows],
        "variants": data["variants"][0]["items"],
        "related": data["related"][0]["data"],
    }


def sku_of(url: str) -> int:
    return int(Path(url).stem)


def run_once(name: str, shop: str, depth: int, postgres: Postgres) -> tuple[Cost, dict[int, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        if name in RIVALS:
            output = Path(folder, "products.jsonl")
            cost = measure(sys.executable, "-m", f"benchmarks.rivals.{RIVALS[name]}", shop, depth, output)
            return cost, {sku_of(row["url"]): row for row in map(json.loads, output.read_text().splitlines())}
        db = postgres.new_database() if name == "postgres" else f"{folder}/bench.db"
        # Any other name is a commit's.
        command, flags = (PAGESET, OWN[name]) if name in OWN else (installed(name), RECIPE)
        job = [f"{shop}/item/1.html", "--depth", depth, "--concurrency", 64, "--db", db]
        cost = measure(*command, "crawl", *job, *flags)
        found = {sku_of(each.url): each.data for each in pageset.open_crawl(db=db).page_sets()}
        return cost, found if flags is RECIPE else {
            sku: detected_values(data, sku) for sku, data in found.items()
        }


def check(name: str, found: dict[int, Any], depth: int) -> None:
    if found.keys() != catalog.depths(1, depth).keys():
        sys.exit(
            f"{name} got {len(found)} pages, not the {len(catalog.depths(1, depth))} within depth {depth}"
        )
    for sku, values in found.items():
        if any(values[interface] != value for interface, value in catalog.expected(sku).items()):
            sys.exit(f"{name} got a wrong value for product {sku}")


def rows(costs: dict[str, list[Cost]]) -> Iterator[list[str]]:
    base = median(costs["recipe"]).seconds
    for name, runs in costs.items():
        cost, spread = (
            median(runs),
            f"{min(runs).seconds:.1f}–{max(runs).seconds:.1f}" if len(runs) > 1 else "one run",
        )
        label = name if name in RIVALS else f"pageset, {name}"
        times = f"{cost.seconds:.1f} s ({spread})"
        yield [
            label,
            times,
            f"{cost.seconds / base:.2f}",
            f"{cost.cpu_seconds:.1f} s",
            f"{cost.megabytes:.0f} MB",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3, help="Chromium runs in the first alone")
    parser.add_argument("--latency", type=int, nargs="+", default=[0, 50], metavar="MS")
    parser.add_argument("--skip", nargs="+", default=[], choices=[*list(OWN)[1:], *RIVALS])
    parser.add_argument(
        "--commit", nargs="+", default=[], metavar="REF", help="Also run the recipe as of these"
    )
    args = parser.parse_args()
    postgres = Postgres()
    try:
        for latency in args.latency:
            costs: dict[str, list[Cost]] = defaultdict(list)
            with running(latency=latency) as shop:
                # Round by round, so that a slow minute of the machine hits all alike.
                for turn in range(args.rounds):
                    for name in (*OWN, *args.commit, *RIVALS):
                        if name not in args.skip and not (turn and name == "chromium"):
                            cost, found = run_once(name, shop, args.depth, postgres)
                            check(name, found, args.depth)
                            costs[name].append(cost)
            print_table(
                [f"{latency} ms latency", "time (range)", "÷ recipe", "CPU", "largest process"], rows(costs)
            )
    finally:
        postgres.close()


if __name__ == "__main__":
    main()
