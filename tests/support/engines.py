"""The two browsers, found before the tests hide the `browser` extra."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from tests.browser import chromium_program
from tests.support.programs import lacking

_SPEC = find_spec("lightpanda")


def lightpanda_program():
    if _SPEC is None:
        lacking("the browser extra is not installed")
    return str(Path(_SPEC.origin).with_name("lightpanda"))


PROGRAMS = {"lightpanda": lightpanda_program, "chromium": chromium_program}


def engines_under(pid):
    """The processes of the engines that a process has started."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if "lightpanda" in process.name() or "chrom" in process.name():
                found.append(process)
    return found


def are_gone(processes):
    return not any(map(_lives, processes))


def _lives(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
