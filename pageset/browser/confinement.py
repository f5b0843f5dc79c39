"""Confines an engine on Linux: Landlock keeps it from files, and a seccomp filter from the network.

Both need no privilege, bind only the calling thread and pass to the programs that it starts. So a thread that is thrown
away confines itself and starts the engine, which costs no further process.
"""

import ctypes
import os
import platform
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES, _SET_SECCOMP = 38, 22
# Landlock's rights: to run and read a file and to list a folder; and all that a single file can have.
_READ, _OF_A_FILE = 0b1101, 0b1100_0000_0000_0111
_NO_SIGNALS_OR_ABSTRACT_SOCKETS = 0b11
#: For each machine, its audit number and the numbers of the calls `socket` and `connect`.
_MACHINES = {"x86_64": (0xC000003E, 41, 42), "aarch64": (0xC00000B7, 198, 203)}
_IO_URING_SETUP, _X32, _AF_UNIX, _AF_NETLINK = 425, 0x40000000, 1, 16
_SYSTEM = "/usr /bin /lib /lib64 /lib32 /nix/store /etc/ld.so.cache /etc/localtime /dev/urandom /sys/devices/system/cpu"


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: int | bytes | None) -> int:
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments)]
    if (result := _libc().syscall(*wide)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def _control(option: int, value: int, data: bytes | None = None) -> None:
    zero = ctypes.c_long(0)
    if _libc().prctl(option, ctypes.c_long(value), data, zero, zero):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@cache
def landlock_version() -> int:
    """0 where an engine cannot be confined."""
    with suppress(OSError):
        if sys.platform == "linux" and platform.machine() in _MACHINES:
            return _call(_CREATE_RULESET, None, 0, 1)
    return 0


def _keep_from_files(readable: Iterable[str], writable: Iterable[str]) -> None:
    version = landlock_version()
    rights = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    handled = struct.pack("QQQ", rights, 0, _NO_SIGNALS_OR_ABSTRACT_SOCKETS * (version >= 6))
    ruleset = _call(_CREATE_RULESET, handled, len(handled), 0)
    try:
        for path, granted in [*((each, _READ) for each in readable), *((each, rights) for each in writable)]:
            if os.path.exists(path):
                place = os.open(path, os.O_PATH)
                granted &= rights if os.path.isdir(path) else _OF_A_FILE
                _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", granted, place), 0)
                os.close(place)
        _call(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _keep_from_network() -> None:
    """It may listen on a Unix socket, and connect to nothing."""
    machine, socket, connect = _MACHINES[platform.machine()]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    # Each step is what to do, how many steps to skip if it holds and if not, and its operand.
    steps = [
        (load, 0, 0, 4),
        (if_equal, 0, 8, machine),
        (load, 0, 0, 0),
        (if_at_least, 6, 0, _X32),
        (if_equal, 5, 0, connect),
        (if_equal, 4, 0, _IO_URING_SETUP),
        (if_equal, 0, 4, socket),
        (load, 0, 0, 16),
        (if_equal, 2, 0, _AF_UNIX),
        (if_equal, 1, 0, _AF_NETLINK),
        (answer, 0, 0, 0x0005000D),  # EACCES
        (answer, 0, 0, 0x7FFF0000),  # Allowed.
    ]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _control(_SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(program)))


def _needed_by(program: str) -> list[str]:
    """A program and, if it is a script, the installation of its interpreter."""
    with open(program, "rb") as file:
        line = os.fsdecode(file.readline(500))
    named = line[2:].split()[:1] if line.startswith("#!") else []
    homes = [
        os.path.dirname(os.path.dirname(each)) for path in named for each in (path, os.path.realpath(path))
    ]
    return [program, *(home for home in homes if home not in ("/", os.path.expanduser("~")))]


def confine_thread(program: str, folder: str, also_readable: Iterable[str] = ()) -> None:
    """From now on, this thread and what it starts can run `program` and use `folder`, and no more."""
    libraries = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    _control(_NO_NEW_PRIVILEGES, 1)
    _keep_from_files(
        [*_SYSTEM.split(), *libraries, *_needed_by(program), *also_readable], [folder, "/dev/null"]
    )
    _keep_from_network()
