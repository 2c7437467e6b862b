"""Whether the threads of a session's processes stand still, by what Linux shows in /proc."""

import glob
import os
import platform
import signal
import time
from collections.abc import Iterator
from contextlib import suppress

# The calls in which a thread may wait without end, each with the argument that would set a limit,
# counted from 1. To wait in any other call is to wait on a timer, for all that is known.
_NUMBERS = {
    "x86_64": (202, 23, 270, 271, 7, 232, 281, 0, 19, 45, 47, 43, 288, 61, 247, 257),
    "aarch64": (98, -2, 72, 73, -2, -2, 22, 63, 65, 207, 212, 202, 242, 260, 95, 56),
}.get(platform.machine(), ())
# futex, select, pselect6 and ppoll take a pointer. poll, epoll_wait and epoll_pwait take
# milliseconds. Reading, receiving, accepting, waiting for a child and opening take no limit.
_POINTERS = dict(zip(_NUMBERS, (4, 5, 5, 3), strict=False))
_MILLISECONDS = dict(zip(_NUMBERS[4:], (3, 4, 4), strict=False))
_POLL, _ENDLESS = _NUMBERS[4:5], _NUMBERS[7:]
# NVIDIA's driver polls with a limit in threads of its own, which nothing tells from the program's.
_POLLING_DRIVER = "/dev/nvidia"

# A thread that has just finished a command needs this much of a processor to go to sleep, and on a
# busy machine it may be this long in getting it.
WINDING_DOWN_NS, PATIENCE_NS = 500_000, 100_000_000
GLANCE_SECONDS = 0.0001


def _read(path: str) -> bytes:
    """Empty for a thread that has ended."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read(512)
    return b""


def _state(thread: str) -> bytes:
    return _read(f"{thread}/stat").rpartition(b") ")[2][:1]


def _has_polling_driver(thread: str) -> bool:
    files = (os.path.realpath(path) for path in glob.iglob(f"{thread}/fd/*"))
    return any(file.startswith(_POLLING_DRIVER) for file in files)


def _waits_on_timer(thread: str) -> bool:
    """So does one that has just woken by itself. One that the tracer holds has begun no call."""
    call = _read(f"{thread}/syscall").split()
    if call == [b"running"]:
        return True
    if len(call) < 7 or _state(thread) == b"t":
        return False
    number = int(call[0])
    if number in _POINTERS:
        return int(call[_POINTERS[number]], 16) != 0
    if number in _MILLISECONDS:
        is_limited = int(call[_MILLISECONDS[number]], 16) & 1 << 31 == 0
        return is_limited and not (number in _POLL and _has_polling_driver(thread))
    return number not in _ENDLESS


def _has_timer_file(member: int) -> bool:
    """One that is set. Any wait for a file may be a wait for it."""
    with suppress(OSError):
        files = (_read(entry.path) for entry in os.scandir(f"/proc/{member}/fdinfo"))
        return any(b"it_value:" in file and b"it_value: (0, 0)" not in file for file in files)
    return False


class Session:
    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._is_member: dict[str, bool] = {}

    def _members(self) -> list[int]:
        names = [name for name in os.listdir("/proc") if name.isdecimal()]
        for name in (name for name in names if name not in self._is_member):
            with suppress(OSError):
                self._is_member[name] = os.getsid(int(name)) == self._leader
        return [int(name) for name in names if self._is_member.get(name)]

    @staticmethod
    def _threads(members: list[int]) -> Iterator[str]:
        for member in members:
            with suppress(OSError):
                yield from [f"/proc/{member}/task/{t}" for t in os.listdir(f"/proc/{member}/task")]

    @staticmethod
    def _worked_ns(members: list[int]) -> int:
        total = 0
        for member in members:
            # What clock_getcpuclockid would give, which Python lacks.
            with suppress(OSError):
                total += time.clock_gettime_ns(~member << 3 | 2)
        return total

    def end_followers(self) -> None:
        """Kills all but the leader."""
        for member in set(self._members()) - {self._leader}:
            with suppress(OSError):
                os.kill(member, signal.SIGKILL)

    def comes_to_rest(self) -> bool:
        """False if a thread goes on working, or sleeps on a timer, which runs on in any pause."""
        members = self._members()
        worked, began = self._worked_ns(members), time.monotonic_ns()
        threads = list(self._threads(members))
        while any(_state(thread) in (b"R", b"D") for thread in threads):
            busy = self._worked_ns(members) - worked > WINDING_DOWN_NS
            if busy or time.monotonic_ns() - began > PATIENCE_NS:
                return False
            time.sleep(GLANCE_SECONDS)
        return not any(map(_waits_on_timer, threads)) and not any(map(_has_timer_file, members))
