"""Ends process groups. It is also a program that `process` starts and tells of each child. When its
input closes, it ends the groups that are left.

It imports little, since every command waits for it to start.
"""

import os
import signal
import sys
import time

# Enough for git to drop its locks, and for make to delete a half-written file.
GRACE_SECONDS = 3.0
# Every child has this variable, with the id of its guardian.
MARK = "CLPERF_GUARDIAN"
EXEC_SECONDS = 0.2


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


def _marked_sessions() -> set[int]:
    """Finds a child whose parent was killed too soon to tell its id."""
    time.sleep(EXEC_SECONDS)
    found = set()
    for process in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        try:
            with open(f"/proc/{process}/environ", "rb") as file:
                settings = file.read().split(b"\0")
            if f"{MARK}={os.getpid()}".encode() in settings and os.getsid(process) == process:
                found.add(process)
        except OSError:
            continue
    return found


if __name__ == "__main__":
    live: set[int] = set()
    starting = 0
    for news, group in map(str.split, sys.stdin):
        starting += {"starting": 1, "started": -1, "failed": -1}.get(news, 0)
        if news == "started":
            live.add(int(group))
        elif news == "ended":
            live.discard(int(group))
    end(live | _marked_sessions() if starting else live)
