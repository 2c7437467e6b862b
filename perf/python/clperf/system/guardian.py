"""A program that `process` starts. It reads a process group's id when one starts and its negative
when it has ended, and kills those that are left when its input closes."""

import os
import signal
import sys

if __name__ == "__main__":
    live: set[int] = set()
    for group in map(int, sys.stdin):
        live.discard(-group)
        if group > 0:
            live.add(group)
    for group in live:
        try:  # noqa: SIM105 - importing contextlib would double the cost of starting
            os.killpg(group, signal.SIGKILL)
        except OSError:
            pass
