"""What the browser costs: where it is not needed, on every page, and where its calls are learned."""

import argparse
import json
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

import pageset
from benchmarks.measuring import PAGESET, Cost, measure, median, print_table
from examples.running import running
from tests.sites import serve
from tests.sites.shop import Shop

WRITTEN_RECIPE = Path(__file__).with_name("next_shop.yaml")
PARTS = ("not_needed", "every_page", "memory", "learned")
ON_LIGHTPANDA = ("--render", "always", "--browser", "lightpanda")


def crawl(*arguments: object) -> tuple[Cost, list[pageset.PageSet]]:
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(*PAGESET, "crawl", *arguments, "--concurrency", 64, "--db", f"{folder}/crawl.db")
        return cost, list(pageset.open_crawl(db=f"{folder}/crawl.db").page_sets())


def in_turns(rounds: int, runs: dict[str, Callable[[], Cost]]) -> dict[str, Cost]:
    """Round by round, so that a slow minute of the machine hits all alike."""
    costs = [{name: run() for name, run in runs.items()} for _ in range(rounds)]
    return {name: median(turn[name] for turn in costs) for name in runs}


def print_costs(title: str, costs: dict[str, Cost]) -> None:
    base = next(iter(costs.values()))
    rows = [
        [
            name,
            f"{cost.seconds:.1f} s",
            f"{cost.seconds / base.seconds:.2f}",
            f"{cost.cpu_seconds:.1f} s",
            f"{cost.cpu_seconds / base.cpu_seconds:.2f}",
        ]
        for name, cost in costs.items()
    ]
    print_table([title, "time", "÷ first", "CPU", "÷ first"], rows)


def not_needed(rounds: int) -> None:
    with running() as shop:
        seed = (f"{shop}/item/1.html", "--depth", 4)
        runs = {
            "`--render never`": lambda: crawl(*seed, "--render", "never")[0],
            "default": lambda: crawl(*seed)[0],
        }
        print_costs("demo shop", in_turns(rounds, runs))


def every_page(rounds: int) -> None:
    with running() as shop, tempfile.NamedTemporaryFile() as output:
        runs = {
            "bare script": lambda: measure(
                sys.executable, "-m", "benchmarks.rivals.with_lightpanda", shop, 4, output.name
            ),
            "`--render always`": lambda: crawl(f"{shop}/item/1.html", "--depth", 4, *ON_LIGHTPANDA)[0],
        }
        print_costs("demo shop on Lightpanda", in_turns(rounds, runs))


@contextmanager
def peak_megabytes(apart: set[psutil.Process]) -> Iterator[list[float]]:
    """Of all that this process starts, summed five times a second: an engine is a process of its own."""
    peak, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                started = set(psutil.Process().children(recursive=True)) - apart
                peak[0] = max(peak[0], sum(process.memory_info().rss for process in started) / 2**20)

    threading.Thread(target=watch).start()
    try:
        yield peak
    finally:
        done.set()


def memory() -> None:
    peaks = {}
    with running() as shop:
        for pages in (300, 3000):
            with peak_megabytes(apart=set(psutil.Process().children())) as peak:
                crawl(f"{shop}/item/{{1-{pages}}}.html", "--depth", 1, *ON_LIGHTPANDA)
            peaks[pages] = peak[0]
    rows = [[f"{pages:,}", f"{peak:.0f} MB", f"{peak / peaks[300]:.2f}"] for pages, peak in peaks.items()]
    print_table(["rendered pages", "memory, all processes", "÷ first"], rows)


def stock_action(shop: Shop) -> str:
    manifest = shop.folder / ".next-first/server/server-reference-manifest.json"
    actions: dict[str, Any] = json.loads(manifest.read_text())["node"]
    return next(key for key, action in actions.items() if action["exportedName"] == "getStock")


def learned(rounds: int, *, with_chromium: bool) -> None:
    with serve("next", 600) as shop:

        def checked(*flags: object) -> Cost:
            cost, sets = crawl(shop.url, "--depth", 4, *flags)
            if (
                problems := shop.problems({"url": each.url, "data": each.data} for each in sets)
                or shop.writes
            ):
                sys.exit(f"{flags} went wrong: {problems[:5]}")
            return cost

        written = ("--recipe", WRITTEN_RECIPE, "--var", f"stock_action={stock_action(shop)}")
        # The first crawl warms the shop's server.
        checked(*written)
        costs = in_turns(rounds, {"a written recipe": lambda: checked(*written), "default": checked})
        costs["Lightpanda on every page"] = checked(*ON_LIGHTPANDA)
        if with_chromium:
            costs["Chromium on every page"] = checked("--render", "always", "--browser", "chromium")
        print_costs("Next.js shop, 600 products", costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--no-chromium", action="store_true", help="it takes most of the time")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if "not_needed" in args.only:
        not_needed(args.rounds)
    if "every_page" in args.only:
        every_page(args.rounds)
    if "memory" in args.only:
        memory()
    if "learned" in args.only:
        learned(args.rounds, with_chromium=not args.no_chromium)


if __name__ == "__main__":
    main()
