"""A worker process, and the helper that forks such processes: see forking.py."""

import asyncio
import gc
import os
import pickle
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module, invalidate_caches
from typing import Any, BinaryIO, NoReturn

from pageset.fetch import leave_out_httpx_command
from pageset.runners import loop
from pageset.runners.messages import HEADER, Message, Remote, deliver, frame
from pageset.runners.worker.forking import Setup


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keep the supervisor's pipes to ourselves: a plugin's print() goes to stderr, and its input() gets nothing."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return incoming, outgoing


def _receive(incoming: BinaryIO) -> Any:
    with suppress(ConnectionError):
        if len(header := incoming.read(HEADER.size)) == HEADER.size:
            (size,) = HEADER.unpack(header)
            if len(payload := incoming.read(size)) == size:
                return pickle.loads(payload)
    # The supervisor is done or dead.
    os._exit(0)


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
        while True:
            running.call_soon_threadsafe(deliver, worker, _receive(incoming))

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


def _work() -> None:
    pipes = _take_pipes()
    setup: Setup = _receive(pipes[0])
    os.chdir(setup.folder)
    os.environ.clear()
    os.environ.update(setup.environment)
    sys.path[:] = setup.path
    invalidate_caches()
    getattr(time, "tzset", lambda: None)()
    loop.run(_serve(*pipes, careful=setup.careful))


def _fork_workers() -> None:
    """Returns in each worker, with the supervisor's channel as its input and output."""
    workers: set[int] = set()

    def reap(*_: object) -> None:
        with suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                workers.discard(pid)

    def end(*_: object) -> NoReturn:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for pid in workers:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        os._exit(0)

    signal.signal(signal.SIGCHLD, reap)
    signal.signal(signal.SIGTERM, end)
    with socket.socket(fileno=os.dup(0)) as orders:
        # Whoever reads the program's messages must not wait for the helper to end.
        for number in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
        while True:
            order, descriptors, _, _ = socket.recv_fds(orders, 4096, 2)
            if not order:
                end()
            for module in order.decode().split()[1:]:
                import_module(module)
            gc.freeze()
            if not (pid := os.fork()):
                break
            workers.add(pid)
            for descriptor in descriptors:
                os.close(descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel, messages = descriptors
    for source, number in ((channel, 0), (channel, 1), (messages, 2)):
        os.dup2(source, number)
    os.close(channel)
    os.close(messages)
    with suppress(ConnectionError):
        os.write(1, HEADER.pack(os.getpid()))


def main() -> None:
    # Ctrl-C is the supervisor's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    # A finished set frees itself, so the collector seldom finds anything.
    gc.set_threshold(50_000, 5, 10)
    leave_out_httpx_command()
    for module in (
        "pageset.fetch.transports.native",
        "pageset.runners.worker.worker",
        "pageset.cascade.outlining",
    ):
        import_module(module)
    if sys.argv[1:] == ["helper"]:
        _fork_workers()
    _work()


if __name__ == "__main__":
    main()
