"""Times a whole process, start-up included."""

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parent.parent
PAGESET = [sys.executable, "-m", "pageset"]
SHOP_RECIPE = ROOT / "examples" / "recipes" / "shop.yaml"


class Cost(NamedTuple):
    seconds: float
    #: Of the process and all its children.
    cpu_seconds: float
    #: The peak of the largest of them.
    megabytes: float


# A child's peak memory starts at its parent's, so commands are started by a small process of their own.
_STARTER = """
import os, sys, time
began = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_OPEN, 1, os.devnull, 1, 0)])
_, status, usage = os.wait4(pid, 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(*command: object, statuses: Sequence[int] = (0,)) -> Cost:
    words = [sys.executable, "-S", "-c", _STARTER, *map(str, command)]
    # An installed program does not compile itself at each start.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True)
    if done.returncode not in statuses:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stderr[-3000:]}")
    return Cost(*map(float, done.stdout.split()))


def _total(pid: int, figure: Callable[[psutil.Process], float]) -> float:
    """Over a running process and all below it. Workers are its grandchildren, since a helper forks them."""
    total, top = 0.0, psutil.Process(pid)
    for process in (top, *top.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += figure(process)
    return total


def cpu_seconds_of(pid: int) -> float:
    """Processes that have ended count too."""
    return _total(pid, lambda process: sum(process.cpu_times()[:4]))


def megabytes_of(pid: int) -> float:
    """What is resident. A page that several of the processes share counts once."""
    return _total(pid, lambda process: process.memory_full_info().pss) / 2**20


def median(costs: Iterable[Cost]) -> Cost:
    ordered = sorted(costs)
    return ordered[len(ordered) // 2]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def installed(commit: str, extra: str = "") -> list[str]:
    """The command of pageset as of a commit, in an environment of its own, which is kept for the next run."""
    git = ["git", "-C", str(ROOT)]
    full = subprocess.check_output([*git, "rev-parse", "--verify", f"{commit}^{{commit}}"], text=True).strip()
    folder = Path(sys.prefix, "commits", full + extra)
    python = str(folder / "bin" / "python")
    if not (folder / "bin" / "pageset").exists():
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([*git, "archive", "-o", f"{scratch}/source.tar.gz", full], check=True)
            venv.create(folder, with_pip=True, clear=True)
            subprocess.run(
                [
                    python,
                    "-m",
                    "pip",
                    "install",
                    "-qq",
                    f"{scratch}/source.tar.gz" + f"[{extra}]" * bool(extra),
                ],
                check=True,
            )
    # -P, or the checkout in the working folder would be imported.
    return [python, "-P", "-m", "pageset"]
