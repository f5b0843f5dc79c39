"""Sustained intake, from a Redis list to a Redis stream: python -m benchmarks.intake

It needs redis-server, and Linux for the memory figures.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import redis

from benchmarks.measuring import PAGESET, SHOP_RECIPE, cpu_seconds_of, megabytes_of, print_table
from examples.running import running
from examples.shop.catalog import DEFAULT_PRODUCTS
from tests.support.programs import free_port

PARTS = 6
KEPT_WAITING = 2000


@contextmanager
def process(*command: object, folder: str) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL) as started:
        try:
            yield started
        finally:
            started.terminate()


def measure(client: redis.Redis, server: subprocess.Popen, shop: str, given: argparse.Namespace) -> None:
    skus = itertools.cycle(range(1, DEFAULT_PRODUCTS + 1))
    began, pushed, complete, others, rows = time.monotonic(), 0, 0, 0, []
    part_began, complete_before, cpu_before = began, 0, cpu_seconds_of(server.pid)
    for part in range(1, PARTS + 1):
        while (now := time.monotonic()) < began + given.seconds * part / PARTS:
            if server.poll() is not None:
                sys.exit("the server ended")
            due = (
                int((now - began) * given.rate) - pushed
                if given.rate
                else KEPT_WAITING - client.llen("pageset:seeds")
            )
            if due > 0:
                urls = (f"{shop}/item/{sku}.html" for sku in itertools.islice(skus, due))
                client.rpush(
                    "pageset:seeds", *(json.dumps({"url": url, "depth": given.depth}) for url in urls)
                )
                pushed += due
            if entries := client.xrange("pageset:sets"):
                client.xdel("pageset:sets", *(entry_id for entry_id, _ in entries))
                good = sum(json.loads(fields[b"set"])["status"] == "complete" for _, fields in entries)
                complete, others = complete + good, others + len(entries) - good
            time.sleep(0.02)
        new, megabytes, cpu = complete - complete_before, megabytes_of(server.pid), cpu_seconds_of(server.pid)
        rate, cost = new / (now - part_began), 1000 * (cpu - cpu_before) / max(new, 1)
        rows.append(
            [f"{now - began:.0f} s", f"{complete:,}", f"{rate:.0f}", f"{cost:.1f} ms", f"{megabytes:.0f} MB"]
        )
        part_began, complete_before, cpu_before = now, complete, cpu
    print_table(["after", "complete sets", "sets/s", "CPU a set", "memory, with workers"], rows)
    print(f"\n{complete / (now - began):.0f} complete sets a second; {others} sets were not complete")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.intake", description=__doc__)
    parser.add_argument("--seconds", type=float, default=420)
    parser.add_argument("--depth", type=int, default=1, help="of each message")
    parser.add_argument("--rate", type=float, help="messages a second; by default the list is kept full")
    parser.add_argument("--recipe", action="store_true", help="use the shop's recipe in place of detection")
    given = parser.parse_args()
    port = free_port()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        shop = stack.enter_context(running())
        stack.enter_context(
            process("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", folder=folder)
        )
        flags = [
            "--port",
            0,
            "--redis",
            f"redis://127.0.0.1:{port}",
            *["--recipe", SHOP_RECIPE] * given.recipe,
        ]
        server = stack.enter_context(process(*PAGESET, "serve", *flags, folder=folder))
        client = stack.enter_context(redis.Redis("127.0.0.1", port))
        while not client.exists("pageset:status") and server.poll() is None:
            time.sleep(0.1)
        measure(client, server, shop, given)


if __name__ == "__main__":
    main()
