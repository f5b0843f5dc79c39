"""Crawl the shops and judge each export, or serve one.

python -m tests.sites [NAME...] [--products N] [-- FLAGS FOR CRAWL]
python -m tests.sites serve NAME [--products N]
"""

import argparse
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress

from tests.sites import NAMES, missing_tools, serve
from tests.sites.catalogue import table_problems
from tests.support.commands import exported

PAGESET = [sys.executable, "-m", "pageset"]
SHOWN = 5


def crawl(name: str, products: int, flags: list[str]) -> bool:
    if missing := missing_tools(name):
        print(f"{name}: not run, it needs {', '.join(missing)}")
        return False
    with serve(name, products) as shop, tempfile.TemporaryDirectory() as folder:
        database = ["--db", f"{folder}/crawl.db"]
        started = time.monotonic()
        command = [*PAGESET, "crawl", shop.url, "--depth", "4", *database, *shop.flags, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.monotonic() - started
        records = exported(*database)
        tables = [exported(*database, "--table", table) for table in ("products", "reviews")]
    statuses = Counter(record["status"] for record in records)
    sets = ", ".join(f"{count} {status}" for status, count in statuses.most_common()) or "no sets"
    problems = shop.problems(records) + table_problems(shop.products, *tables)
    print(
        f"{name}: exit {done.returncode}; {sets}; {len(problems)} problems; {len(shop.writes)} writes; "
        f"{seconds:.1f} s"
    )
    details = problems[:SHOWN] + [f"write: {' '.join(write)}" for write in shop.writes[:SHOWN]]
    if done.returncode:
        details += (done.stdout + done.stderr).splitlines()[-20:]
    for line in details:
        print(f"    {line}")
    return not (done.returncode or problems or shop.writes)


def main(arguments: list[str]) -> int:
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--products", type=int, default=36, metavar="N")
    options = parser.parse_intermixed_args(arguments[:cut])
    serving = options.names[:1] == ["serve"]
    names = options.names[1:] if serving else options.names or NAMES
    if set(names) - set(NAMES) or (serving and len(names) != 1):
        parser.error(f"name {'one' if serving else 'any'} of {', '.join(NAMES)}")
    sys.stdout.reconfigure(line_buffering=True)
    # Unwind, so that the shop's own servers end too.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    if serving:
        with suppress(KeyboardInterrupt), serve(names[0], options.products) as shop:
            print(shlex.join([shop.url, *shop.flags]))
            signal.pause()
        return 0
    results = [crawl(name, options.products, arguments[cut + 1 :]) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
