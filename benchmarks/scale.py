"""How time and memory grow with a crawl's size: python -m benchmarks.scale"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pageset
from benchmarks.measuring import PAGESET, SHOP_RECIPE, Cost, measure, median, print_table
from examples.running import running

# Pages that are never fetched, each linking to ten more, fill a store quickly.
FILLER = """
pages:
  node:
    match: /node/
    fetch: false
    fields: {id: {url: 'node/(\\d+)'}, padding: {value: "%s"}}
    links: [%s]
""" % ("x" * 1500, ", ".join(f'"/node/${{page.id}}{digit}"' for digit in range(10)))  # noqa: UP031


def row(label: str, cost: Cost, base: Cost | None = None) -> list[str]:
    ratios = (
        f"{cost.seconds / base.seconds:.1f}× time, {cost.megabytes / base.megabytes:.2f}× memory"
        if base
        else ""
    )
    return [label, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB", ratios]


def crawls(folder: Path, pages: int, seeds: int) -> Iterator[list[str]]:
    with running(products=max(seeds, pages * 10)) as shop:

        def crawl(name: str, *arguments: object) -> Cost:
            common = [
                "--recipe",
                SHOP_RECIPE,
                "--depth",
                1,
                "--concurrency",
                64,
                "--db",
                folder / f"{name}.db",
            ]
            return measure(*PAGESET, "crawl", *arguments, *common)

        small = crawl("small", f"{shop}/item/{{1-{pages}}}.html")
        yield row(f"crawl {pages:,} pages", small)
        yield row(
            f"crawl {pages * 10:,} pages", crawl("large", f"{shop}/item/{{1-{pages * 10}}}.html"), small
        )
        listed = folder / "seeds.txt"
        with listed.open("w") as lines:
            lines.writelines(f"{shop}/item/{n}.html\n" for n in range(1, seeds + 1))
        queued = crawl("seeds", "--seeds", listed, "--max-pages", pages)
        yield row(f"queue {seeds:,} seeds from a file, crawl {pages:,}", queued, small)


def inspections(folder: Path, depth: int) -> Iterator[list[str]]:
    recipe, exports = folder / "filler.yaml", {}
    recipe.write_text(FILLER)
    for levels in (depth - 1, depth):
        db = folder / f"tree{levels}.db"
        measure(
            *PAGESET, "crawl", "http://127.0.0.1/node/1", "--recipe", recipe, "--depth", levels, "--db", db
        )
        sets = sum(pageset.open_crawl(db=db).counts().values())
        for format in ("jsonl", "csv"):
            cost = measure(*PAGESET, "export", "--format", format, "--db", db)
            yield row(f"export {sets:,} sets as {format}", cost, exports.get(format))
            exports[format] = cost
    last = "http://127.0.0.1/node/1" + "9" * (depth - 1)
    for command in (["tree"], ["tree", "--status", "complete"], ["show", last]):
        cost = median(measure(*PAGESET, *command, "--db", db) for _ in range(5))
        yield row(f"{' '.join(command).replace(last, 'URL')} on {sets:,} sets", cost)
    yield row("--help", median(measure(*PAGESET, "--help") for _ in range(5)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1100)
    parser.add_argument("--seeds", type=int, default=1_000_000)
    parser.add_argument("--tree-depth", type=int, default=6, help="6 gives 111,111 sets")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = [*crawls(Path(folder), args.pages, args.seeds), *inspections(Path(folder), args.tree_depth)]
    print_table(["command", "time", "largest process", "against the smaller"], rows)


if __name__ == "__main__":
    main()
