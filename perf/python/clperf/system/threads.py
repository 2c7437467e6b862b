"""Whether the threads of a session's processes stand still, by what Linux shows in /proc."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import suppress

# nanosleep and clock_nanosleep; and select, which sleeps if its first argument is 0.
_SLEEPS, _SELECTS = {
    "x86_64": ((b"35", b"230"), (b"23", b"270")),
    "aarch64": ((b"101", b"115"), (b"72",)),
}.get(platform.machine(), ((), ()))

# A thread that has just finished a command needs this much of a processor to go to sleep, and on a
# busy machine it may be this long in getting it.
WINDING_DOWN_NS, PATIENCE_NS = 500_000, 100_000_000
GLANCE_SECONDS = 0.0001


def _read(path: str) -> bytes:
    """Empty for a thread that has ended."""
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.read(512)
    return b""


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

    def comes_to_rest(self) -> bool:
        """False if a thread goes on working, or sleeps on a timer, which runs on in any pause."""
        members = self._members()
        worked, began = self._worked_ns(members), time.monotonic_ns()
        threads = list(self._threads(members))
        while any(_read(f"{t}/stat").rpartition(b") ")[2][:1] in (b"R", b"D") for t in threads):
            busy = self._worked_ns(members) - worked > WINDING_DOWN_NS
            if busy or time.monotonic_ns() - began > PATIENCE_NS:
                return False
            time.sleep(GLANCE_SECONDS)
        calls = ([*_read(f"{thread}/syscall").split(), b"", b""] for thread in threads)
        return not any(c[0] in _SLEEPS or (c[0] in _SELECTS and c[1] == b"0x0") for c in calls)
