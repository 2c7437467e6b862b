"""Finds kernels that run as before, but keep every first user waiting for the compiler.

Some drivers put off compiling until the first launch. So the time of building is what a run with no
cache takes beyond a usual one.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.programs import kernel_caches, profiling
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
# By this share, a run can differ from the next, which would be taken for building.
RUN_NOISE = 0.25


@dataclass(frozen=True)
class Start:
    building_ns: float
    running_ns: float


@dataclass(frozen=True)
class BuildTimes:
    old_ns: float
    new_ns: float
    pairs: int
    has_grown: bool


def judged(next_pair: Callable[[], tuple[Start, Start]], threshold: float) -> BuildTimes:
    """The first pair that is within the margin ends it."""
    pairs: list[tuple[float, float]] = []
    has_grown = True
    while has_grown and len(pairs) < PAIRS:
        old, new = next_pair()
        pairs.append((old.building_ns, new.building_ns))
        margin = max(threshold, LEAST_MARGIN) * old.building_ns
        growth = new.building_ns - old.building_ns
        has_grown = growth >= max(margin, LEAST_GROWTH_NS, RUN_NOISE * new.running_ns)
    olds, news = zip(*pairs, strict=True)
    return BuildTimes(statistics.median(olds), statistics.median(news), len(pairs), has_grown)


def _start(job: Job) -> Start:
    program, began = program_at(job.executable), time.monotonic_ns()
    program.start_afresh(job, NO_CACHES)
    between = time.monotonic_ns()
    profiling.one_trial(program.start, job)
    running = time.monotonic_ns() - between
    return Start(max(between - began - running, 0), running)


def _until_ready(jobs: list[Job]) -> list[int]:
    """They start together. The first one's time is its own, and the second's at least its own."""
    with ExitStack() as resources:
        began, times = time.monotonic_ns(), []
        for side in [program_at(job.executable).start(job, resources) for job in jobs]:
            side.listen()
            if side.result:
                raise ClperfError(side.result.message)
            times.append(time.monotonic_ns() - began)
        return times


def _with_empty_cache(job: Job, resources: ExitStack) -> Job:
    """With no cache at all, NVIDIA's driver takes 1.7 s to start."""
    folder = resources.enter_context(
        tempfile.TemporaryDirectory(prefix=kernel_caches.FOLDER_PREFIX)
    )
    settings = (each for each in NO_CACHES if not each.startswith("CUDA_"))
    return replace(job, environment=(*job.environment, *settings, f"CUDA_CACHE_PATH={folder}"))


def _side_by_side(old: Job, new: Job) -> BuildTimes | None:
    """In half the time, if that shows too little growth to count. It can only overrate growth."""
    with ExitStack() as caches:
        old_cold, new_cold = _until_ready([_with_empty_cache(job, caches) for job in (old, new)])
    new_warm, old_warm = _until_ready([new, old])
    before, now = old_cold - old_warm, new_cold - new_warm
    return BuildTimes(0, 0, 1, has_grown=False) if now - before < LEAST_GROWTH_NS else None


_found: dict[object, BuildTimes] = {}


def timed(old: Job, new: Job, texts: object, threshold: float) -> BuildTimes:
    """Once for all cases whose compilers get the same `texts`. Raises ClperfError."""
    key = texts, old.device, new.device, threshold
    if key not in _found:
        # Such a program has built its kernels when it is ready.
        is_served = program_at(new.executable).is_served
        cleared = _side_by_side(old, new) if is_served else None
        _found[key] = cleared or judged(lambda: (_start(old), _start(new)), threshold)
    return _found[key]
