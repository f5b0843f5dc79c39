"""Which browsers a run has."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from pageset.model.errors import UsageError

LIGHTPANDA = "lightpanda"
CHROMIUM = "chromium"

_CHROMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "msedge")


class Program(NamedTuple):
    engine: str
    path: str


def _bundled_lightpanda() -> Program | None:
    spec = find_spec(LIGHTPANDA)
    path = Path(spec.origin).with_name(LIGHTPANDA) if spec and spec.origin else None
    return Program(LIGHTPANDA, str(path)) if path and path.is_file() else None


def _on_path(engine: str, names: tuple[str, ...]) -> Program | None:
    return next((Program(engine, path) for path in map(shutil.which, names) if path), None)


def _playwrights_chromium() -> Program | None:
    """What `playwright install chromium` fetched. Asked in a process of its own, as Playwright runs a loop."""
    if find_spec("playwright") is None:
        return None
    ask = "from playwright.sync_api import sync_playwright as p; print(p().start().chromium.executable_path)"
    path = subprocess.run([sys.executable, "-c", ask], capture_output=True, text=True).stdout.strip()
    return Program(CHROMIUM, path) if os.path.isfile(path) else None


def _engine_of(path: str) -> str:
    name = Path(path).name.lower()
    if LIGHTPANDA in name or "chrom" in name:
        return LIGHTPANDA if LIGHTPANDA in name else CHROMIUM
    try:
        said = subprocess.run([path, "--version"], capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"--browser {path} cannot be run: {error}") from None
    return CHROMIUM if said.returncode == 0 else LIGHTPANDA


def _named(name: str) -> Program:
    if name == LIGHTPANDA:
        found, hint = _bundled_lightpanda() or _on_path(name, (name,)), "pip install '.[browser]' brings it"
    elif name == CHROMIUM:
        found, hint = (
            _on_path(name, _CHROMES) or _playwrights_chromium(),
            "install Chromium, or give its path",
        )
    else:
        path = shutil.which(os.path.expanduser(name))
        found = Program(_engine_of(path), os.path.abspath(path)) if path else None
        hint = "give lightpanda, chromium, or the path of either"
    if found is None:
        raise UsageError(f"--browser {name}: there is no such program; {hint}")
    return found


def find_programs(named: str | None, *, insist: bool = False) -> list[Program]:
    """The browser to use, and after it the one that takes over where it falls short.

    A Chrome that merely is on the PATH serves alone only where the user `insist`s on a browser.
    """
    if named:
        return [_named(named)]
    lightpanda = _bundled_lightpanda()
    if not (lightpanda or insist):
        return []
    chrome = _on_path(CHROMIUM, _CHROMES) or (None if lightpanda else _playwrights_chromium())
    return [program for program in (lightpanda, chrome) if program]


def unconfined(programs: Sequence[tuple[str, str]]) -> str | None:
    """What to tell the user if nothing on this system confines the engine that they will use."""
    from pageset.browser.confinement import landlock_version

    if not programs or landlock_version() or (programs[0][0] == CHROMIUM and os.geteuid() != 0):
        return None
    return (
        f"{programs[0][0]} runs the site's scripts unconfined, as this system has no Landlock; "
        "a container, or --browser chromium when not root, confines them"
    )
