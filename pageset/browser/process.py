"""An engine's process: shut in, and sure to end with the process that started it."""

import asyncio
import atexit
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import psutil

from pageset.browser.confinement import confine_thread, landlock_version

# The keeper waits on a socket whose other end is ours, so it cleans up however we end, `kill -9` included.
_KEEPER = 'read engine; read _; kill -9 -"$engine"; rm -rf "$1" || { sleep 1; rm -rf "$1"; }'
# The engine gets its socket as descriptors 3 and 4, which is where Chromium looks for its pipe.
_STARTER = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>"$HOME/log"'
# Both engines make sockets in their folder, and a socket's path has about 100 bytes at most.
_LONGEST_TEMP = 24
_KEPT_VARIABLES = ("PATH", "LANG", "TZ", "LD_LIBRARY_PATH")
_FOR_A_WINDOW = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR")


@cache
def _unheard() -> socket.socket:
    """Bound, so that no program can listen there, and never listening."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    atexit.register(held.close)
    return held


def dead_proxy() -> str:
    """Where whatever escapes interception ends."""
    return f"http://127.0.0.1:{_unheard().getsockname()[1]}"


class EngineProcess:
    def __init__(
        self,
        command: Callable[[str], Sequence[str]],
        *,
        may_read: Sequence[str] | None,
        windowed: bool = False,
    ) -> None:
        """`command` gets the throw-away folder. With None for `may_read`, the engine is not confined."""
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP or not os.access("/tmp", os.W_OK)
        self.folder = tempfile.mkdtemp(prefix="pageset-", dir=None if is_short else "/tmp")
        names = _KEPT_VARIABLES + _FOR_A_WINDOW * windowed
        env = {name: os.environ[name] for name in names if name in os.environ}
        env |= {"HOME": self.folder, "TMPDIR": self.folder, "LIGHTPANDA_DISABLE_TELEMETRY": "true"}
        self.pipe, theirs = socket.socketpair()
        self._lifeline, watched = socket.socketpair()
        words = command(self.folder)

        def run(script: str, words: Sequence[str], stream: socket.socket) -> "subprocess.Popen[bytes]":
            shell = ["/bin/sh", "-c", script, "pageset-keeper", *words]
            ends = stream.fileno()
            return subprocess.Popen(
                shell,
                stdin=ends,
                stdout=ends,
                stderr=subprocess.DEVNULL,
                cwd=self.folder,
                env=env,
                start_new_session=True,
            )

        def start() -> "subprocess.Popen[bytes]":
            if may_read is not None and landlock_version():
                confine_thread(words[0], self.folder, may_read)
            return run(_STARTER, words, theirs)

        with theirs, watched, ThreadPoolExecutor(1) as thread:
            self._keeper = run(_KEEPER, [self.folder], watched)
            self._engine = thread.submit(start).result()
        self._lifeline.sendall(f"{self._engine.pid}\n".encode())

    @property
    def has_ended(self) -> bool:
        with suppress(BlockingIOError):
            return not self.pipe.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        return False

    def last_words(self) -> str:
        with open(f"{self.folder}/log", errors="replace") as log:
            return (log.read(20_000).strip().splitlines() or ["it ended without a word"])[-1][:300]

    def end_larger_than(self, megabytes: int, *, has_children: bool) -> bool:
        """Kill the processes past a size, which in Chromium are single pages'. Whether there were any."""
        found = False
        with suppress(psutil.Error):
            engine = psutil.Process(self._engine.pid)
            # Finding children reads the whole process table.
            for process in (engine, *(engine.children(recursive=True) if has_children else ())):
                with suppress(psutil.Error):
                    if process.memory_info().rss > megabytes * 2**20:
                        found = True
                        process.kill()
        return found

    async def close(self) -> None:
        self.pipe.close()
        self._lifeline.close()
        await asyncio.to_thread(self._clean_up)

    def _clean_up(self) -> None:
        self._keeper.wait()
        # Should the keeper itself have been killed.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._engine.pid, 9)
        self._engine.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
