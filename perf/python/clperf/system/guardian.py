"""Ends process groups. It is also a program that `process` starts, which reads a group's id when
one starts and its negative when it has ended, and ends those that are left when its input closes.

It imports little, since every command waits for it to start.
"""

import os
import signal
import sys
import time

# Enough for git to drop its locks, and for make to delete a half-written file.
GRACE_SECONDS = 3.0


def _send(groups: set[int], number: int) -> set[int]:
    """Returns the groups that still have a member."""
    reached = set()
    for group in groups:
        try:
            os.killpg(group, number)
        except OSError:
            continue
        reached.add(group)
    return reached


def _running(groups: set[int]) -> bool:
    """A signal would also find dead members, which a container may have nobody to collect."""
    for name in filter(str.isdecimal, os.listdir("/proc")):
        try:
            if os.getpgid(int(name)) in groups:
                with open(f"/proc/{name}/stat", "rb") as file:
                    if file.read().rpartition(b")")[2].split()[0] != b"Z":
                        return True
        except (OSError, IndexError):
            continue
    return False


def end(groups: set[int]) -> None:
    """SIGTERM, and SIGKILL for whatever outlasts the grace."""
    groups = _send(groups, signal.SIGTERM)
    try:
        _send(groups, signal.SIGCONT)
        deadline, pause = time.monotonic() + GRACE_SECONDS, 0.0005
        while groups and _running(groups) and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(2 * pause, 0.05)
    finally:
        _send(groups, signal.SIGKILL)


if __name__ == "__main__":
    live: set[int] = set()
    for group in map(int, sys.stdin):
        live.discard(-group)
        if group > 0:
            live.add(group)
    end(live)
