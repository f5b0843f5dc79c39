"""What a worker imports only when it needs it. The tests' helper process imports it once for all workers."""

import pkgutil
import socket
from contextlib import suppress
from importlib import import_module

from pageset import PagesetError
from pageset.runners.worker.forking import helper

PACKAGES = ("browser", "cascade", "discover", "fetch", "js", "layouts", "learn", "recipes")
LIBRARIES = (
    "anyio._backends._asyncio",
    "httpcore",
    "importlib.metadata",
    "pageset_handlers",
    "parsel",
    "uvloop",
)


def import_packages(names, but=()):
    for name in names:
        package = import_module(f"pageset.{name}")
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if found.name not in but:
                # A module whose extra is not installed says so again when a command needs it.
                with suppress(PagesetError):
                    import_module(found.name)


def prime_helper():
    """The helper imports what a worker is asked to preload. This worker ends at once."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        helper.fork(theirs, ["tests.support.preloading", *LIBRARIES])
