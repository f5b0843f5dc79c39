"""Starts worker processes. On Linux they are forks of one helper that has done their imports.

The helper is a fresh interpreter with no thread, so it is safe to fork, and it never imports the user's main module.
It lives as long as the program does, so a further worker or a further crawl starts at once.
"""

import asyncio
import atexit
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from pageset.runners.messages import HEADER

_COMMAND = (sys.executable, "-P", "-m", "pageset.runners.worker.process")
_READ_BUFFER = 4 * 1024 * 1024
# Or glibc would hand each parsed page's megabytes back to the system, and fault them in again for the next.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**24), "MALLOC_MMAP_THRESHOLD_": str(2**22)}
Pipes = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Setup(NamedTuple):
    """What a worker takes over from the program, as that is when the worker starts."""

    careful: bool
    folder: str
    environment: dict[str, str]
    path: list[str]


def _environment() -> dict[str, str]:
    return _KEEP_FREED_MEMORY | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


class Helper:
    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            # In a process group of its own it is out of reach of the terminal's Ctrl-C.
            actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), (os.POSIX_SPAWN_DUP2, 2, 1)]
            pid = os.posix_spawn(
                sys.executable, [*_COMMAND, "helper"], _environment(), file_actions=actions, setpgroup=0
            )
        atexit.register(self._end, self._socket, pid, os.getpid())

    @staticmethod
    def _end(ours: socket.socket, pid: int, owner: int) -> None:
        ours.close()
        if os.getpid() == owner:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGTERM)
                os.waitpid(pid, 0)

    def fork(self, channel: socket.socket, preload: Sequence[str]) -> None:
        order = ([" ".join(["import", *preload]).encode()], [channel.fileno(), 2])
        with self._lock:
            if self._socket:
                # It may have been killed.
                with suppress(ConnectionError):
                    socket.send_fds(self._socket, *order)
                    return
            self.start()
            assert self._socket
            socket.send_fds(self._socket, *order)


helper = Helper()


@asynccontextmanager
async def _forked(preload: Sequence[str]) -> AsyncIterator[Pipes]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            helper.fork(theirs, preload)
        reader, writer = await asyncio.open_connection(sock=ours.dup(), limit=_READ_BUFFER)
        pid = None
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                (pid,) = HEADER.unpack(await reader.readexactly(HEADER.size))
            yield reader, writer
        finally:
            # Once it has ended, its number may be another process's.
            if pid and not (reader.at_eof() or reader.exception()):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            writer.transport.abort()


@asynccontextmanager
async def _spawned() -> AsyncIterator[Pipes]:
    pipe = asyncio.subprocess.PIPE
    starting = asyncio.create_subprocess_exec(
        *_COMMAND, stdin=pipe, stdout=pipe, env=_environment(), start_new_session=True, limit=_READ_BUFFER
    )
    started = asyncio.ensure_future(starting)
    try:
        # Not cancelled half-way, which would leave a process that nobody waits for.
        process = await asyncio.shield(started)
        assert process.stdout and process.stdin
        yield process.stdout, process.stdin
    finally:
        process = await started
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


@asynccontextmanager
async def worker_process(preload: Sequence[str], *, careful: bool) -> AsyncIterator[Pipes]:
    """The pipes of a new worker, which ends with the block. `preload` names modules that it is likely to need."""
    async with _forked(preload) if sys.platform == "linux" else _spawned() as (reader, writer):
        setup = pickle.dumps(Setup(careful, os.getcwd(), dict(os.environ), [*filter(None, sys.path)]))
        if not writer.is_closing():
            writer.write(HEADER.pack(len(setup)) + setup)
        yield reader, writer
