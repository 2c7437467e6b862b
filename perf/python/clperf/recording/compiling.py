"""Has the driver compile for several cases at once, since it takes one core for each.

Each program is only started, and ended once it is ready. Whatever goes wrong is left for its first
run to show.
"""

import itertools
import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from clperf.measure import runner
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.programs import placement

PATIENCE_SECONDS, GLANCE_SECONDS = 20, 0.005


def _spread_out(jobs: Sequence[Job]) -> list[Job]:
    """Neighbours often share a kernel, which both would compile if they started together. Other
    threads can mean other kernels, so the probes on all cores come too."""
    own = [list(group) for _, group in itertools.groupby(jobs, lambda job: job.case.workload)]
    mixed = [job for row in itertools.zip_longest(*own) for job in row if job]
    return mixed + [replace(job, threads=0) for job in mixed if placement.threads_of(job)]


class _Start:
    def __init__(self, job: Job, everything: ExitStack) -> None:
        self._resources = everything.enter_context(ExitStack())
        (self._side,) = runner.launch([job], self._resources, random.Random())
        self._deadline = time.monotonic() + min(job.timeout, PATIENCE_SECONDS)

    def goes_on(self) -> bool:
        if self._side.is_busy() and time.monotonic() < self._deadline:
            return True
        self._resources.close()
        return False


def ahead(jobs: Sequence[Job], starting: Callable[[Job], None]) -> None:
    able = [job for job in jobs if job.at_once > 1]
    if len(able) < 2:
        return
    waiting, most = _spread_out(able), min(job.at_once for job in able)
    going: list[_Start] = []
    with ExitStack() as everything:
        while (going := [each for each in going if each.goes_on()]) or waiting:
            if waiting and len(going) < most:
                starting(job := waiting.pop(0))
                with suppress(ClperfError):
                    going.append(_Start(job, everything))
            else:
                time.sleep(GLANCE_SECONDS)
