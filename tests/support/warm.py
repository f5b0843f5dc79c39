"""Runs `python -m pageset` in forks of an interpreter that has its imports behind it.

They are most of a short command's time, and the tests run many hundreds of commands.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

LIBRARIES = (
    "babel.numbers",
    "filelock",
    "procrastinate.psycopg_connector",
    "pydantic.type_adapter",
    "redis.asyncio",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "uvicorn.protocols.http.auto",
)
# Ends as it is told: with an exit status, or by a signal where that is negative.
STAND_IN = 'status=$(head -n 1 /dev/fd/$0); [ "$status" -lt 0 ] && kill "$status" $$; exit "$status"'
_asking = threading.Lock()
_statuses = []


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    process = subprocess.Popen([sys.executable, "-P", __file__], env=env, text=True, **pipes)
    atexit.register(process.communicate)
    return process


class Warm(subprocess.Popen):
    """A command as a `Popen`. The process that `Popen` knows is a shell, which lends the command its streams."""

    def __init__(self, arguments, *, cwd=None, env=None, stdin=subprocess.DEVNULL, **streams):
        ends = os.pipe()
        super().__init__(["sh", "-c", STAND_IN, str(ends[0])], stdin=stdin, pass_fds=ends, **streams)
        order = [
            list(map(str, arguments)),
            os.path.abspath(cwd or "."),
            dict(env or os.environ),
            self.pid,
            ends[1],
        ]
        with _asking:
            print(json.dumps(order), file=_parent().stdin, flush=True)
            self.command_pid = int(_parent().stdout.readline())
        for end in ends:
            os.close(end)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.command_pid, number)


def _become_command(arguments, cwd, env, stand_in):
    for number in range(3):
        # Without O_NONBLOCK a pipe whose other end is closed would never open.
        flags = (os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY) | os.O_NONBLOCK
        os.set_blocking(opened := os.open(f"/proc/{stand_in}/fd/{number}", flags), True)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:1] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv[1:] = arguments
    try:
        runpy.run_module("pageset", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        _statuses.append(ending.code)
        raise


def _leave():
    """The last thing at exit. Freeing the modules one by one would copy every page that the fork shares."""
    if _statuses and isinstance(_statuses[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_statuses[0])


def _import_everything():
    from tests.support import worker_imports

    # The commands inherit the helper, so their workers start at once too.
    worker_imports.prime_helper()
    packages = (*worker_imports.PACKAGES, "api", "cli", "export", "runners", "server", "tables")
    # Arrow starts threads, which a fork would lose.
    worker_imports.import_packages(packages, but=["pageset.export.parquet"])
    for module in (*LIBRARIES, *worker_imports.LIBRARIES):
        import_module(module)


def _serve():
    """Forks for each order, and tells the command's stand-in how it ended."""
    stand_ins = {}

    def tell(*_):
        for child in list(stand_ins):
            with suppress(OSError):
                if (ended := os.waitpid(child, os.WNOHANG))[0]:
                    stand_ins.pop(child).write_text(f"{os.waitstatus_to_exitcode(ended[1])}\n")

    atexit.register(_leave)
    gc.disable()
    _import_everything()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, tell)
    while line := sys.stdin.readline():
        *command, stand_in, descriptor = json.loads(line)
        if not (child := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return _become_command(*command, stand_in)
        stand_ins[child] = Path(f"/proc/{stand_in}/fd/{descriptor}")
        print(child, flush=True)
        # It may have ended before it was listed.
        tell()
    return None


if __name__ == "__main__":
    _serve()
