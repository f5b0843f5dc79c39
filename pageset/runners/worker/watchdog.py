"""Ends a worker process that has stalled.

A regular expression that spins holds the GIL, so no Python thread could do it. faulthandler's timer runs in
C, needs no GIL, and exits the process unless it is put off in time.
"""

import asyncio
import faulthandler
import os
import time
from collections.abc import Callable

# Putting the timer off waits for a thread, so it is not done more often than this.
_BEAT_SECONDS = 1
# Lets a handler's own timer fire first.
_SLACK = 0.25
_BETWEEN_STEPS = 120


class ProcessWatchdog:
    def __init__(self, *, careful: bool, announce: Callable[[str | None], None]) -> None:
        """`announce` must reach the supervisor before it returns, along with all that waits to be sent."""
        self.careful = careful
        self._announce = announce
        self._discard = os.open(os.devnull, os.O_WRONLY)
        self._timeout: float | None = None
        self._armed_at = 0.0
        self._in_step = False
        self._beat()

    def watch(self, handler_timeout: float | None) -> None:
        """None rests the watchdog, for as long as plugins are being imported."""
        self._timeout = handler_timeout
        faulthandler.cancel_dump_traceback_later()
        self._put_off()

    def _arm(self, seconds: float) -> None:
        self._armed_at = time.monotonic()
        faulthandler.dump_traceback_later(seconds, file=self._discard, exit=True)

    def _put_off(self) -> None:
        if self._timeout is not None and not self._in_step:
            self._arm(_BETWEEN_STEPS if self.careful else self._timeout + _BEAT_SECONDS + _SLACK)

    def _beat(self) -> None:
        self._put_off()
        asyncio.get_running_loop().call_later(_BEAT_SECONDS, self._beat)

    def enter(self, step: str, seconds: float) -> None:
        if self.careful:
            self._in_step = True
            self._announce(step)
            self._arm(seconds + _SLACK)
        elif time.monotonic() - self._armed_at > _BEAT_SECONDS:
            self._put_off()

    def leave(self) -> None:
        if self.careful:
            self._in_step = False
            self._put_off()
            self._announce(None)

    def give_up(self) -> None:
        if not self.careful:
            self._announce(None)
        os._exit(1)
