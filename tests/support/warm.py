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
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

LOADED = (
    "pydantic.type_adapter",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "pageset.api.stored",
    "pageset.cli.live",
    "pageset.cli.output",
    "pageset.cli.running",
    "pageset.runners.supervisor.local_run",
)
STREAMS = ("stdin", "stdout", "stderr")


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | {"PYTHONPATH": ""}
    process = subprocess.Popen([sys.executable, "-P", __file__], env=env, text=True, **pipes)
    atexit.register(process.communicate)
    return process


def run_warm(arguments, input, timeout):
    """As `subprocess.run`, in this folder and environment. One command runs at a time."""
    with tempfile.TemporaryDirectory() as folder:
        stdin, *outputs = (Path(folder, name) for name in STREAMS)
        stdin.write_text(input or "", encoding="utf-8")
        order = [arguments, os.getcwd(), dict(os.environ), folder, timeout]
        print(json.dumps(order), file=_parent().stdin, flush=True)
        status = int(_parent().stdout.readline())
        assert status != -signal.SIGALRM, f"pageset {' '.join(arguments)} took over {timeout} s"
        return subprocess.CompletedProcess(arguments, status, *(each.read_text("utf-8") for each in outputs))


def _become_command(arguments, cwd, env, folder, timeout):
    for number, name in enumerate(STREAMS):
        with open(Path(folder, name), "wb" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv[1:] = arguments
    signal.alarm(timeout)
    runpy.run_module("pageset", run_name="__main__", alter_sys=True)


def _serve():
    for module in LOADED:
        import_module(module)
    # The commands inherit it, so their workers start at once too.
    import_module("pageset.runners.worker.forking").helper.start()
    gc.freeze()
    while order := sys.stdin.readline():
        if not (child := os.fork()):
            return _become_command(*json.loads(order))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


if __name__ == "__main__":
    _serve()
