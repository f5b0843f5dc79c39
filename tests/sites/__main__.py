"""Crawl the shops and judge each export, or serve one.

python -m tests.sites [NAME...] [--products N] [--way WAY]... [-- FLAGS FOR CRAWL]
python -m tests.sites serve NAME [--products N]
"""

import argparse
import shlex
import signal
import sys
import tempfile
from contextlib import suppress

from tests.sites import NAMES, changes_of, missing_tools, serve
from tests.sites.ways import DRIFTING, STEADY, Trial

WAYS = STEADY | DRIFTING


def try_way(name: str, way: str, products: int, flags: list[str]) -> bool:
    if missing := missing_tools(name):
        print(f"{name}: not run, it needs {', '.join(missing)}")
        return False
    is_right = True
    for change in [[kind] for kind in changes_of(name)] if way in DRIFTING else [[]]:
        with serve(name, products) as shop, tempfile.TemporaryDirectory() as folder:
            for facts, faults in WAYS[way](Trial(shop, folder, flags), *change):
                print(f"{' '.join([name, way, *change])}: {facts}", *faults, sep="\n    ")
                is_right = is_right and not faults
    return is_right


def main(arguments: list[str]) -> int:
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--products", type=int, default=36, metavar="N")
    parser.add_argument("--way", action="append", choices=WAYS, help="by default every way but auto")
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
    # `always` begins with a crawl by default.
    ways = options.way or [way for way in WAYS if way != "auto"]
    results = [try_way(name, way, options.products, arguments[cut + 1 :]) for way in ways for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
