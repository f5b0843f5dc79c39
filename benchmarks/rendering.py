"""What plans and the browser cost: python -m benchmarks.rendering [--only PART...] [--commit REF] [--shop URL]

`one_page` is set against --commit, and `real_page` needs a running shop. Flags after -- go to that shop's crawls.
"""

import argparse
import cProfile
import json
import pstats
import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import parsel
import psutil

import pageset
from benchmarks.measuring import PAGESET, SHOP_RECIPE, Cost, installed, measure, median, print_table
from examples.running import running
from pageset.model.requests import Seed
from pageset.runners import loop
from pageset.runners.launch import Launch
from pageset.runners.starting import new_run
from pageset.runners.supervisor.pool import Pool
from pageset.runners.worker.worker import Worker
from pageset.store.database import Database
from tests.sites import serve
from tests.sites.shop import Shop

WRITTEN_RECIPE = Path(__file__).with_name("next_shop.yaml")
PARTS = ("calls", "demo", "learned", "every_page", "one_page", "real_page", "worker_memory", "engine_memory")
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


async def _crawl_here(seed: str, launch: Launch, db: str) -> None:
    async with Pool(1, expected=1, in_process=lambda port: Worker(port, lambda *_: run.compiled)) as pool:
        with Database(db, create=True) as database:
            run = new_run(pool, lambda: database, launch, [Seed(seed)])
            await run.run()


def calls() -> None:
    """Python calls for a further page, with the worker in this process. The store's thread is not counted."""

    def counted(shop: str, pages: int, recipe: Path | None) -> int:
        launch = Launch({"depth": 4, "max_pages": pages, "concurrency": 64}, recipe)
        with tempfile.TemporaryDirectory() as folder, cProfile.Profile() as profile:
            loop.run(_crawl_here(f"{shop}/item/1.html", launch, f"{folder}/crawl.db"))
        return pstats.Stats(profile).total_calls

    with running() as shop:
        # The first crawl of each does the imports.
        totals = [
            [counted(shop, pages, recipe) for pages in (20, 200, 700)] for recipe in (SHOP_RECIPE, None)
        ]
    recipe, plan = ((more - fewer) / 500 for _, fewer, more in totals)
    rows = [["a recipe", f"{recipe:,.0f}", "1.00"], ["a plan", f"{plan:,.0f}", f"{plan / recipe:.2f}"]]
    print_table(["a page under", "Python calls", "÷ first"], rows)


def demo(rounds: int) -> None:
    with running() as shop, tempfile.NamedTemporaryFile() as output:
        seed = (f"{shop}/item/1.html", "--depth", 4)
        runs = {
            "a recipe": lambda: crawl(*seed, "--recipe", SHOP_RECIPE)[0],
            "default": lambda: crawl(*seed)[0],
            "`--render never`": lambda: crawl(*seed, "--render", "never")[0],
            "bare aiohttp script": lambda: measure(
                sys.executable, "-m", "benchmarks.rivals.bare", shop, 4, output.name
            ),
        }
        print_costs("demo shop", in_turns(rounds, runs))


def one_page(rounds: int, commit: str) -> None:
    def cost(command: list[str], shop: str) -> Cost:
        with tempfile.TemporaryDirectory() as folder:
            return measure(
                *command, "crawl", f"{shop}/item/1.html", "--depth", 1, "--db", f"{folder}/crawl.db"
            )

    with running() as shop:
        commands = {commit: installed(commit, "browser"), "the checkout": PAGESET}
        print_costs(
            "one page",
            in_turns(3 * rounds, {name: partial(cost, each, shop) for name, each in commands.items()}),
        )


def real_page(shop: str, flags: list[str]) -> None:
    """A crawl of all the shop's products less a crawl of 30, so that start-up and samples do not count."""
    with tempfile.TemporaryDirectory() as folder:
        sets = crawl(shop, "--table", "products", "-o", f"{folder}/products.csv", *flags)[1]
    urls = [each.url for each in sets if each.role == "item"]
    fewer, more = (crawl(*some, "--depth", 1, *flags)[0].cpu_seconds for some in (urls[:30], urls))
    pages = [httpx.get(url, trust_env=False).text for url in urls[:30]]
    parse = (
        min(timeit.repeat(lambda: list(map(parsel.Selector, pages)), timer=time.process_time, number=1)) / 30
    )
    page = (more - fewer) / (len(urls) - 30)
    figures = (f"{page * 1000:.1f} ms", f"{parse * 1000:.2f} ms", f"{page / parse:.1f}")
    print_table(["shop", "CPU of a further page", "of parsel's parse", "ratio"], [[shop, *figures]])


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
def peak_megabytes(of: Callable[[list[psutil.Process]], float]) -> Iterator[list[float]]:
    """`of` gives the bytes that count of the processes which this one starts from now on, five times a second."""
    peak, done, before = [0.0], threading.Event(), set(psutil.Process().children())

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], of([*set(psutil.Process().children(recursive=True)) - before]) / 2**20)

    threading.Thread(target=watch).start()
    try:
        yield peak
    finally:
        done.set()


def _of_all(processes: list[psutil.Process]) -> float:
    return sum(process.memory_info().rss for process in processes)


def _of_worker(processes: list[psutil.Process]) -> float:
    workers = (each for each in processes if "pageset.runners.worker.process" in each.cmdline())
    return max((each.memory_info().rss for each in workers), default=0)


def memory(title: str, of: Callable[[list[psutil.Process]], float], fewer: int, *flags: object) -> None:
    peaks = {}
    with running(products=10 * fewer) as shop:
        for pages in (fewer, 10 * fewer):
            with peak_megabytes(of) as peak:
                crawl(f"{shop}/item/{{1-{pages}}}.html", "--depth", 1, *flags)
            peaks[pages] = peak[0]
    rows = [[f"{pages:,}", f"{peak:.0f} MB", f"{peak / peaks[fewer]:.2f}"] for pages, peak in peaks.items()]
    print_table(["pages", title, "÷ first"], rows)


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
    parser.add_argument("--commit", default="1a7fb2f", metavar="REF")
    parser.add_argument("--shop", metavar="URL")
    parser.add_argument("flags", nargs="*")
    args = parser.parse_args()
    parts = {
        "calls": calls,
        "demo": lambda: demo(args.rounds),
        "learned": lambda: learned(args.rounds, with_chromium=not args.no_chromium),
        "every_page": lambda: every_page(args.rounds),
        "one_page": lambda: one_page(args.rounds, args.commit),
        "real_page": lambda: (
            real_page(args.shop, args.flags) if args.shop else print("real_page needs --shop")
        ),
        "worker_memory": lambda: memory("a worker under a plan", _of_worker, 1500, "--workers", 1),
        "engine_memory": lambda: memory("all processes, every page rendered", _of_all, 300, *ON_LIGHTPANDA),
    }
    for name in args.only:
        parts[name]()


if __name__ == "__main__":
    main()
