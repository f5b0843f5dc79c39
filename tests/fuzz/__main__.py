"""Feeds damaged samples to pageset's parsers: python -m tests.fuzz [TARGET…] [--cases N] [--seed N] [--keep FOLDER]"""

import argparse
import random
import resource
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.fuzz.mutations import mutated
from tests.fuzz.targets import TARGETS

MOST_BYTES = 2 * 2**30


class TooSlow(BaseException):
    """No Exception, which a reader might take for a script's own fault."""


def _too_slow(*_: object) -> None:
    raise TooSlow


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def fuzz(name: str, args: argparse.Namespace) -> int:
    """Prints the first input for each place at which the parser fails, and gives the number of such places."""
    read, samples, refusals = TARGETS[name]
    for sample in samples:
        read(sample)
    dice, places, refused, began = random.Random(f"{name} {args.seed}"), set(), 0, time.process_time()
    for case in range(args.cases):
        text = mutated(dice, samples)
        try:
            with _within(args.seconds):
                read(text)
        except refusals:
            refused += 1
        except (Exception, TooSlow) as error:
            frame = [each for each in traceback.extract_tb(error.__traceback__) if each.name != "_too_slow"][
                -1
            ]
            place = (
                frame.filename,
                frame.lineno,
                str(error)[:60] if isinstance(error, AssertionError) else "",
            )
            if place not in places:
                places.add(place)
                print(f"{name}, case {case}: {error!r:.200} at {frame.filename}:{frame.lineno}", flush=True)
                if args.keep:
                    (args.keep / f"{name}-{args.seed}-{case}").write_bytes(
                        text.encode(errors="surrogatepass")
                    )
    seconds = time.process_time() - began
    print(
        f"{name}: {args.cases} cases in {seconds:.0f} s, {refused} refused, {len(places)} faults", flush=True
    )
    return len(places)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=20, help="of CPU for one case")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to write the inputs that fail")
    args = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _too_slow)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
    sys.exit(sum(fuzz(name, args) for name in args.targets or TARGETS) > 0)


main()
