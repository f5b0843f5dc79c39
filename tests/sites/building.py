"""Builds live outside the repository, under a digest of their sources, so all checkouts share them."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

QUIET = {"NEXT_TELEMETRY_DISABLED": "1", "NUXT_TELEMETRY_DISABLED": "1", "DO_NOT_TRACK": "1", "CI": "1"}


def cache() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pageset-sites"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def run(command: list[str], folder: Path, **env: str) -> None:
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | QUIET | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed in {folder}:\n{done.stdout[-4000:]}")


def built(source: Path, make: Callable[[Path], None]) -> Path:
    """The folder in which `make` has run on a copy of `source`."""
    files = sorted(
        path for path in source.rglob("*") if path.is_file() and path.suffix not in (".py", ".pyc")
    )
    manifest = [path for path in files if path == source / "package.json"]
    # Packages sit one level above the build, so that an edit to a page does not install them again.
    packages = cache() / f"{source.name}-{_digest(source, manifest)}"
    folder = packages / _digest(source, files)
    if (folder / ".done").exists():
        return folder
    # One lock for all shops: two builds at once starve a small machine.
    with FileLock(cache() / "build.lock"):
        if manifest:
            _once(packages, source, manifest, _install)
        _once(folder, source, files, make)
    return folder


def _install(folder: Path) -> None:
    run(["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"], folder)


def _once(folder: Path, source: Path, files: list[Path], make: Callable[[Path], None]) -> None:
    if (folder / ".done").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    for path in files:
        copy = folder / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    make(folder)
    (folder / ".done").touch()


def _digest(source: Path, files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        digest.update(f"{path.relative_to(source)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:10]
