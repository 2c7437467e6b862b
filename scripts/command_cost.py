#!/usr/bin/env python3
"""Times what perf.py adds to the executables, and how that grows with the number of cases."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PERF = str(ROOT / "perf.py")
ROUNDS = 21


def cost(*command: str) -> tuple[float, float]:
    """Seconds, and the peak of memory in MiB."""
    began = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return time.monotonic() - began, usage.ru_maxrss / 1024


if __name__ == "__main__":
    run = [sys.executable, PERF, "run", "saxpy", "--trials", "5", "--sizes"]
    alone = [str(ROOT / "build/perf/perf_saxpy"), "4096", "5"]
    commands = [[sys.executable, PERF, "--help"], [*run, "4096"], alone]
    rounds = [[cost(*command)[0] for command in commands] for _ in range(ROUNDS)]
    print(f"--help: {statistics.median(each[0] for each in rounds):.2f} s")
    print(f"added to one case: {statistics.median(each[1] - each[2] for each in rounds):.2f} s")
    for cases in (50, 500):
        seconds, memory = cost(*run, *map(str, range(4096, 4096 + cases)))
        print(f"{cases} cases: {seconds:.1f} s, {memory:.0f} MiB in the largest process")
