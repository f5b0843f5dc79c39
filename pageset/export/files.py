"""Where an export goes. A file appears whole or not at all."""

import gzip
import io
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TextIO, cast

import zstandard

from pageset.model.errors import PagesetError, UsageError
from pageset.store import remote

FORMATS = ("jsonl", "json", "csv", "parquet", "xlsx")
_COMPRESSIONS = (".gz", ".zst")
_NEEDING_EXTRAS = {"parquet": "pageset.export.parquet", "xlsx": "pageset.export.excel"}

#: A file, or as text the URL of one in object storage.
Target = Path | str


def target_of(given: str | os.PathLike[str]) -> Target:
    return given if isinstance(given, str) and remote.is_remote(given) else Path(given)


def _suffix(path: Target) -> str:
    return PurePosixPath(path).suffix.lower()


def format_for(path: Target | None, given: str | None, formats: Sequence[str] = FORMATS) -> str:
    """The format asked for, else that of the file's extension. It checks the place and the extras, before any work."""
    if isinstance(path, Path) and (path.is_dir() or not path.parent.is_dir()):
        raise UsageError(
            f"cannot write {path}: {'it is a folder' if path.is_dir() else 'there is no such folder'}"
        )
    named = path and _suffix(PurePosixPath(path).stem if _suffix(path) in _COMPRESSIONS else path)
    chosen = given or (str(named).removeprefix(".").replace("ndjson", "jsonl") if path else formats[0])
    if chosen not in formats:
        asked = f"there is no format {given!r}" if given else f"the name {path} does not tell the format"
        raise UsageError(f"{asked}; use one of {', '.join(formats)}")
    if chosen in _NEEDING_EXTRAS:
        import_module(_NEEDING_EXTRAS[chosen])
    if isinstance(path, str):
        remote.check(path)
    return chosen


@cache
def missing_formats() -> dict[str, str]:
    """Why each format that cannot be written here cannot."""
    missing = {}
    for format, module in _NEEDING_EXTRAS.items():
        try:
            import_module(module)
        except PagesetError as error:
            missing[format] = str(error)
    return missing


@contextmanager
def _leaving_on_sigterm() -> Iterator[None]:
    """By default it would end the process at once, with a half-written file left behind."""
    is_ours = threading.current_thread() is threading.main_thread()
    if not is_ours or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(130))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def binary_output(path: Target | BinaryIO | None) -> Iterator[BinaryIO]:
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif isinstance(path, Path | str):
        with (
            _file(path) if isinstance(path, Path) else _uploaded(path) as out,
            _compressed(out, path) as inner,
        ):
            yield inner
    else:
        yield path


@contextmanager
def _compressed(out: BinaryIO, path: Target) -> Iterator[BinaryIO]:
    if _suffix(path) == ".gz":
        with gzip.GzipFile("", "wb", 6, out) as packing:
            yield cast(BinaryIO, packing)
    elif _suffix(path) == ".zst":
        with zstandard.open(out, "wb", closefd=False) as packing:
            yield cast(BinaryIO, packing)
    else:
        yield out


@contextmanager
def _uploaded(url: str) -> Iterator[BinaryIO]:
    with tempfile.TemporaryDirectory() as folder:
        with _file(draft := Path(folder, "export")) as out:
            yield out
        remote.upload(str(draft), url)


@contextmanager
def _file(path: Path) -> Iterator[BinaryIO]:
    # A pipe or a device cannot be replaced.
    direct = path.exists() and not path.is_file()
    target = path if direct else path.resolve()
    draft = target if direct else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with _leaving_on_sigterm(), draft.open("wb") as out:
            yield out
        if not direct:
            draft.replace(target)
    except OSError as error:
        raise PagesetError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


@contextmanager
def text_output(path: Target | BinaryIO | None) -> Iterator[TextIO]:
    with binary_output(path) as binary:
        out = io.TextIOWrapper(binary, encoding="utf-8", errors="replace", newline="")
        try:
            yield out
        finally:
            out.detach()
