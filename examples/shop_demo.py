"""Starts the demo shop, crawls it to depth 4 with no configuration, and prints a tree and a table."""

import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from examples.running import running


def pageset(*arguments: str) -> int:
    print(f"\n$ pageset {shlex.join(arguments)}", file=sys.stderr, flush=True)
    return subprocess.call([sys.executable, "-m", "pageset", *arguments])


def main() -> int:
    with running() as shop:
        seeds = [f"{shop}/item/1.html"]
        if find_spec("lightpanda"):
            seeds.append(shop + "/deal/{1-30}")
        else:
            print(
                "The browser extra is not installed, so the deals, which need it, are left out.",
                file=sys.stderr,
            )
        status = pageset("crawl", *seeds, "--depth", "4", "--db", "demo.db")
    return (
        status
        or pageset("tree", seeds[0], "--db", "demo.db", "--depth", "2")
        or pageset("export", "--db", "demo.db", "--table", "products", "-o", "demo.csv")
    )


if __name__ == "__main__":
    sys.exit(main())
