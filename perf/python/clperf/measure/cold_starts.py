"""Finds kernels that run as before, but keep every first user waiting for the compiler."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace

from clperf.model.job import Job
from clperf.programs.kinds import program_at

NO_CACHES = (
    "POCL_KERNEL_CACHE=0",
    "CUDA_CACHE_DISABLE=1",
    "MESA_SHADER_CACHE_DISABLE=true",
    "NEO_CACHE_PERSISTENT=0",
    "AMD_COMGR_CACHE=0",
)
# A cold start cannot be made in turns, so only a wide margin, passed by every pair, counts.
LEAST_MARGIN, LEAST_GROWTH_NS, PAIRS = 0.5, 500e6, 5

Times = tuple[float, float]
_found: dict[object, Times | None] = {}


def judged(next_pair: Callable[[], Times], threshold: float) -> Times | None:
    """The old and the new time, if the new is longer. The first pair that is not ends it."""
    pairs: list[Times] = []
    while len(pairs) < PAIRS:
        pairs.append(next_pair())
        old, new = pairs[-1]
        if new - old < max(LEAST_GROWTH_NS, max(threshold, LEAST_MARGIN) * old):
            return None
    olds, news = zip(*pairs, strict=True)
    return statistics.median(olds), statistics.median(news)


def _time(job: Job) -> float:
    cold, began = replace(job, environment=(*job.environment, *NO_CACHES)), time.monotonic_ns()
    program_at(job.executable).start_afresh(cold)
    return time.monotonic_ns() - began


def if_longer(old: Job, new: Job, threshold: float) -> Times | None:
    """Timed only if the compiler gets other text, and once for all cases that share it. Raises
    ClperfError."""
    before, after = (program_at(job.executable).compiled_texts(job) for job in (old, new))
    if not (before and after) or (before, old.device) == (after, new.device):
        return None
    key = before, after, old.device.index, new.device.index, threshold
    if key not in _found:
        _found[key] = judged(lambda: (_time(old), _time(new)), threshold)
    return _found[key]
