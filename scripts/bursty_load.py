#!/usr/bin/env python3
"""A noisy neighbour for `perf.py audit`, until it is interrupted.

It copies 64 MiB over and over for 0.1 to 1 s, rests for 0.1 to 2 s, and moves to another core.
"""

import contextlib
import os
import random
import time

if __name__ == "__main__":
    cores = sorted(os.sched_getaffinity(0))
    source, target = bytearray(os.urandom(64 << 20)), bytearray(64 << 20)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            os.sched_setaffinity(0, [random.choice(cores)])
            end = time.monotonic() + random.uniform(0.1, 1)
            while time.monotonic() < end:
                target[:] = source
            time.sleep(random.uniform(0.1, 2))
