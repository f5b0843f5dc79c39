"""An engine's process: shut in, and sure to end with the process that started it."""

import asyncio
import atexit
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import psutil

# The shell waits on a socket whose other end is ours, so it cleans up however we end, `kill -9` included.
# The engine gets the other socket as descriptors 3 and 4, which is where Chromium looks for its pipe.
_KEEPER = (
    'exec 3<&0 4>&1 5<&2 </dev/null >/dev/null 2>"$HOME/log"; "$@" 5<&- & exec 3<&- 4>&-; '
    'read _ <&5; kill -9 $!; wait; rm -rf "$HOME"; kill -9 0'
)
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
    def __init__(self, command: Callable[[str], Sequence[str]], *, windowed: bool = False) -> None:
        """`command` gets the throw-away folder."""
        self.folder = tempfile.mkdtemp(prefix="pageset-")
        names = _KEPT_VARIABLES + _FOR_A_WINDOW * windowed
        env = {name: os.environ[name] for name in names if name in os.environ}
        env |= {"HOME": self.folder, "TMPDIR": self.folder, "LIGHTPANDA_DISABLE_TELEMETRY": "true"}
        self.pipe, theirs = socket.socketpair()
        self._lifeline, watched = socket.socketpair()
        with theirs, watched:
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, "pageset-keeper", *command(self.folder)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=watched.fileno(),
                cwd=self.folder,
                env=env,
                start_new_session=True,
            )

    @property
    def has_ended(self) -> bool:
        with suppress(BlockingIOError):
            return not self.pipe.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        return False

    def last_words(self) -> str:
        with open(f"{self.folder}/log", errors="replace") as log:
            return (log.read(20_000).strip().splitlines() or ["it ended without a word"])[-1][:300]

    def end_larger_than(self, megabytes: int) -> bool:
        """Kill the processes past a size, which in Chromium are single pages'. Whether there were any."""
        found = False
        with suppress(psutil.Error):
            for process in psutil.Process(self._keeper.pid).children(recursive=True):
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
            os.killpg(self._keeper.pid, 9)
        shutil.rmtree(self.folder, ignore_errors=True)
