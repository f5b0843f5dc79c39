"""Starts the demo shop, crawls it to depth 4 with no configuration, and prints the top of the tree."""

import shlex
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from examples.running import running


def pageset(*arguments: str) -> int:
    print(f"\n$ pageset {shlex.join(arguments)}", file=sys.stderr, flush=True)
    return subprocess.call([sys.executable, "-m", "pageset", *arguments])


def main() -> int:
    with running() as shop:
        status = pageset("crawl", f"{shop}/item/1.html", "--depth", "4", "--db", "demo.db")
    return status or pageset("tree", "--db", "demo.db", "--depth", "2")


if __name__ == "__main__":
    sys.exit(main())
