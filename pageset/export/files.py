"""Where an export goes. A file appears whole or not at all."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from pageset.model.errors import PagesetError, UsageError

FORMATS = ("jsonl", "json", "csv", "parquet")


def format_for(path: Path | None, given: str | None, formats: Sequence[str] = FORMATS) -> str:
    """The format asked for, else that of the file's extension. It checks the folder too, before any work."""
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise UsageError(
            f"cannot write {path}: {'it is a folder' if path.is_dir() else 'there is no such folder'}"
        )
    chosen = given or (
        path.suffix.lower().removeprefix(".").replace("ndjson", "jsonl") if path else formats[0]
    )
    if chosen not in formats:
        asked = f"there is no format {given!r}" if given else f"the name {path} does not tell the format"
        raise UsageError(f"{asked}; use one of {', '.join(formats)}")
    return chosen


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
def binary_output(path: Path | BinaryIO | None) -> Iterator[BinaryIO]:
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if not isinstance(path, Path):
        yield path
        return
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
def text_output(path: Path | BinaryIO | None) -> Iterator[TextIO]:
    with binary_output(path) as binary:
        out = io.TextIOWrapper(binary, encoding="utf-8", errors="replace", newline="")
        try:
            yield out
        finally:
            out.detach()
