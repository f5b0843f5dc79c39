"""A worker process. It is a fresh interpreter on every platform, and never imports the user's main module."""

import asyncio
import gc
import os
import pickle
import signal
import sys
import threading
from importlib import import_module
from typing import BinaryIO

from pageset.fetch import leave_out_httpx_command
from pageset.runners import loop
from pageset.runners.messages import HEADER, Message, Remote, deliver, frame


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keep the supervisor's pipes to ourselves: a plugin's print() goes to stderr, and its input() gets nothing."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return incoming, outgoing


async def _serve(incoming: BinaryIO, outgoing: BinaryIO, *, careful: bool) -> None:
    from pageset.runners.loading import compile_crawl
    from pageset.runners.worker.watchdog import ProcessWatchdog
    from pageset.runners.worker.worker import Worker

    def send(messages: list[Message]) -> None:
        try:
            outgoing.write(frame(messages))
            outgoing.flush()
        except OSError:
            os._exit(0)

    def listen() -> None:
        while len(header := incoming.read(HEADER.size)) == HEADER.size:
            (size,) = HEADER.unpack(header)
            if len(payload := incoming.read(size)) < size:
                break
            running.call_soon_threadsafe(deliver, worker, pickle.loads(payload))
        # The supervisor is done or dead.
        os._exit(0)

    running = asyncio.get_running_loop()
    worker = Worker(
        Remote(send),
        lambda crawl, access: compile_crawl(crawl.options, access.env, only=crawl.state.handler_names),
    )
    worker.watchdog = ProcessWatchdog(careful=careful, announce=worker.announce)
    gc.freeze()
    gc.enable()
    threading.Thread(target=listen, daemon=True).start()
    await worker.report_load()


def main() -> None:
    # Ctrl-C is the supervisor's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    # A finished set frees itself, so the collector seldom finds anything.
    gc.set_threshold(50_000, 5, 10)
    pipes = _take_pipes()
    leave_out_httpx_command()
    manner, *modules = sys.argv[1:]
    for module in ("pageset.fetch.transports.native", *modules):
        import_module(module)
    loop.run(_serve(*pipes, careful=manner == "careful"))


if __name__ == "__main__":
    main()
