"""Runs the demo shop and prints its base URL."""

import argparse
import contextlib
from pathlib import Path

from examples.shop.catalog import DEFAULT_PRODUCTS
from examples.shop.server import Server, serve
from examples.shop.site import Site

try:
    from uvloop import run
except ImportError:
    from asyncio import run  # type: ignore[assignment]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.shop", description=__doc__)
    option = parser.add_argument
    option("--port", type=int, default=8000, help="0 picks a free port (default %(default)s)")
    option("--products", type=int, default=DEFAULT_PRODUCTS, help="how many (default %(default)s)")
    option("--latency", type=float, default=0, metavar="MS", help="delay before each reply")
    option(
        "--faults", type=float, default=0, metavar="SHARE", help="share of requests that fail, such as 0.1"
    )
    option("--seed", type=int, default=0, help="decides which requests fail")
    option("--script", type=Path, default=Path(__file__).with_name("product.js"), help="the page's script")
    args = parser.parse_args()
    site = Site(args.products, args.script.read_bytes())
    with contextlib.suppress(KeyboardInterrupt):
        run(serve(Server(site, latency=args.latency / 1000, faults=args.faults, seed=args.seed), args.port))


if __name__ == "__main__":
    main()
