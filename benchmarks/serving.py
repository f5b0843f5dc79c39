"""How quickly the server gives the rows of a large table: python -m benchmarks.serving"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from benchmarks.measuring import PAGESET, measure, print_table
from examples.running import running

QUERIES = {
    "first rows": {},
    "a search": {"q": "99 item"},
    "a sort": {"sort": "-name"},
}


@contextmanager
def serving(folder: str) -> Iterator[httpx.Client]:
    command = [*map(str, PAGESET), "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        address = next(filter(None, (re.search(r"Serving on (\S+)", line) for line in server.stderr)))
        try:
            with httpx.Client(base_url=address[1], timeout=None, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def timed(client: httpx.Client, query: dict[str, str]) -> str:
    crawl = client.get("/api/crawls").json()["items"][0]["crawlId"]
    began = time.monotonic()
    found = client.get(f"/api/crawls/{crawl}/rows", params=query).json()
    return f"{time.monotonic() - began:.2f} s, {found['total']:,} rows"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100_000)
    sets = parser.parse_args().sets
    with tempfile.TemporaryDirectory() as folder:
        with running(products=sets) as shop:
            seeds = f"{shop}/item/{{1-{sets}}}.html"
            measure(
                *PAGESET, "crawl", seeds, "--no-detect", "--concurrency", 64, "--db", f"{folder}/pageset.db"
            )
        with serving(folder) as client:
            derived = timed(client, {})
            first = [timed(client, query) for query in QUERIES.values()]
        with serving(folder) as client:
            again = [timed(client, query) for query in QUERIES.values()]
    rows = [list(each) for each in zip(QUERIES, first, again, strict=True)]
    print_table(["", "once derived", "after a restart"], [["deriving the table", derived, ""], *rows])


if __name__ == "__main__":
    main()
