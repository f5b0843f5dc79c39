"""Runs an example site for the length of a `with` block."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def running(module: str = "examples.shop", **options: object) -> Iterator[str]:
    """Start a site on a free port and give its base URL: `with running(products=50) as url`."""
    flags = [f"--{name}={value}" for name, value in ({"port": 0} | options).items()]
    command = [sys.executable, "-m", module, *flags]
    with subprocess.Popen(
        command, cwd=Path(__file__).parent.parent, stdout=subprocess.PIPE, text=True
    ) as site:
        try:
            if not (url := site.stdout and site.stdout.readline().strip()):
                raise RuntimeError(f"{module} did not start")
            yield url
        finally:
            site.terminate()
