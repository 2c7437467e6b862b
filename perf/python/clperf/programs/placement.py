"""Gives each timed process a heap and a stack at positions of its own.

A program's speed can depend on where they lie. If that were the same in every process, the judge
would take it for a change of the code; when it varies, it is noise, and more pairs average it out.
"""

import functools
import os
import random
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from clperf.model.job import Job
from clperf.model.pace import PAGE_BYTES
from clperf.system import process, workers


@functools.cache
def preloadable(library: Path) -> str:
    """LD_PRELOAD has no way to hold a path with a space or a colon."""
    return f"/proc/{os.getpid()}/fd/{os.open(library, os.O_RDONLY)}"


_holders = Counter(dict.fromkeys(range(len(os.sched_getaffinity(0))), 0))


def own_place(resources: ExitStack) -> list[str]:
    """Settings that keep a process's untimed runs off the cores of those started before it. Left
    to the scheduler, two that start together often pin themselves to one core."""
    place = min(_holders, key=_holders.__getitem__)
    _holders[place] += 1
    resources.callback(_holders.subtract, [place])
    return [f"CLPERF_PLACE={place}", f"CLPERF_TRIAL_PLACE={place if workers.is_worker() else 0}"]


def threads_of(job: Job) -> int:
    """Those that a whole process is pinned to; 0 stands for all."""
    return job.threads if job.device.type == "cpu" else 0


def on_device(job: Job) -> list[str]:
    """What leads a program that takes none of the harness's flags to the job's device."""
    device, threads = job.device, threads_of(job)
    choice = [
        f"CLPERF_DEVICE={device.index}",
        f"BOOST_COMPUTE_DEFAULT_DEVICE={device.name}",
        f"BOOST_COMPUTE_DEFAULT_PLATFORM={device.platform}",
    ]
    limits = [f"{name}={threads}" for name in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT")]
    return (choice if device.name else []) + (limits if threads else [])


def shuffled_environment(job: Job) -> list[str]:
    """The job's settings, and those that place this one process."""
    # The environment lies above the stack, so its length moves that. Caches repeat with the page.
    settings = [*job.environment, f"CLPERF_PADDING={'.' * random.randrange(PAGE_BYTES)}"]
    library = job.tools.scatter_library
    if library is None:
        return settings
    inherited = process.variables_with(job.environment)
    return [
        *settings,
        f"LD_PRELOAD={inherited.get('LD_PRELOAD', '')} {preloadable(library)}",
        # AddressSanitizer would refuse to start behind a preloaded library.
        f"ASAN_OPTIONS=verify_asan_link_order=0:{inherited.get('ASAN_OPTIONS', '')}",
    ]
