"""An application's first run, which compiles kernels and fills caches, and so is never timed.

It also shows whether the program takes the job's device by itself. One that does not is shown no
other from then on. One that does is left alone, since it may choose by a number.
"""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.model.errors import ClperfError
from clperf.model.file_use import Tracing
from clperf.model.job import Job
from clperf.model.profiles import Profile
from clperf.model.suites import Ending, Tests, ending_as
from clperf.programs import layer, placement
from clperf.programs.applications import checkouts, outputs
from clperf.programs.applications.description import Application
from clperf.programs.applications.place import Place
from clperf.programs.applications.run import Run
from clperf.programs.ledger import Ledger
from clperf.programs.tracing import read_log
from clperf.system.background import on_processors
from clperf.system.files import MemoryFile

GLANCE_SECONDS, SHARED_GLANCE_SECONDS = 0.5, 0.005
_FIRST_DEVICE = (
    "CLPERF_DEVICE=0:0",
    "PYOPENCL_CTX=0",
    "PYOPENCL_TEST=0",
    "CLBLAST_PLATFORM=0",
    "CLBLAST_DEVICE=0",
)


_ColdRun = tuple[Run, MemoryFile]
"""With the log of its files."""


@dataclass(frozen=True)
class WarmUp:
    application: Application
    place: Place
    """With the caches that the program keeps for itself. Every timed run starts from a copy."""
    log: MemoryFile
    outputs: tempfile.TemporaryDirectory[str]
    """Copies of those that it wrote."""
    profile: Profile
    """It may be the only run that builds from source."""
    tests: Tests
    own_choice: list[str]
    """The devices that it takes when it sees all."""
    steering: Sequence[str]

    def run(
        self, job: Job, place: Place, ledger: Ledger | None = None, settings: Sequence[str] = ()
    ) -> Run:
        """A later one. It leaves out the tests that have failed."""
        job = replace(job, left_out=job.left_out.union(ending_as(Ending.FAILED, self.tests)))
        return Run(self.application, job, place, ledger, [*self.steering, *settings])


def _position(job: Job) -> int:
    return int(job.device.index.rpartition(":")[2] or 0)


def _strays(run: Run, job: Job) -> bool:
    return bool(run.ledger.devices() - {(job.device.name.strip(), _position(job))})


def _keeps_to_device(run: Run, job: Job) -> bool:
    return bool(run.ledger.devices()) and not _strays(run, job)


def _watched(application: Application, job: Job, settings: Sequence[str] = ()) -> _ColdRun:
    log = MemoryFile()
    tracing = replace(job.tracing or Tracing(), log=log.path)
    whole = replace(job, tracing=tracing, left_out=frozenset())
    return Run(application, whole, Place(), Ledger(detailed=True), settings), log


def _cold_run(
    application: Application, job: Job, settings: Sequence[str] = (), *, may_stray: bool = True
) -> _ColdRun:
    run, log = _watched(application, job, settings)
    with closing(run):
        while run.code is None and (may_stray or not _strays(run, job)):
            run.run_on(GLANCE_SECONDS)
    return run, log


def _why_not(steered: Run, job: Job) -> str:
    try:
        steered.require_success(but_for_tests=True)
    except ClperfError as error:
        return str(error)
    return "" if _keeps_to_device(steered, job) else "it launched no kernel there"


def _loads_opencl(log: MemoryFile) -> bool:
    """A library may link the loader and never call it, but a driver is loaded only to be used."""
    return any(path.endswith(".icd") for path in read_log(log.path)["read"])


def _made(application: Application, job: Job, first: _ColdRun | None = None) -> WarmUp:
    checkouts.build(application, job)
    run, log = first or _cold_run(application, job, may_stray=False)
    own_choice, name, steering = run.profile().devices, job.device.name.strip(), []
    if run.ledger.was_opened and not _keeps_to_device(run, job):
        settings = [f"CLPERF_ONLY_DEVICE={_position(job)}:{name}", *_FIRST_DEVICE]
        steered, its_log = _cold_run(application, job, settings)
        if not (refusal := _why_not(steered, job)):
            run, log, steering = steered, its_log, settings
        elif run.code is None:
            run, log = _cold_run(application, job)
        if (used := run.profile().devices) and name not in used:
            raise ClperfError(
                f"it runs on {' and '.join(used)}, which --device can name; "
                f"when it was shown only {name}, {refusal}"
            )
    run.require_success(but_for_tests=True)
    if not run.ledger.was_opened and _loads_opencl(log):
        raise ClperfError(f"it loads OpenCL, but {layer.UNSEEN}")
    kept = tempfile.TemporaryDirectory(prefix="clperf-cold-")
    leaving = replace(job, leaves_outputs_in=Path(kept.name), expected_outputs=None)
    outputs.check(application, run.place, leaving)
    run.place.remove_outputs()
    return WarmUp(
        application, run.place, log, kept, run.profile(), run.marks.tests, own_choice, steering
    )


_done: dict[object, WarmUp] = {}


def key_of(application: Application, job: Job) -> object:
    redirects = job.tracing.redirects if job.tracing else ()
    return repr(application), redirects, job.environment, job.device.index, job.threads


def warmed_up(application: Application, job: Job) -> WarmUp:
    """Raises ClperfError."""
    if (key := key_of(application, job)) not in _done:
        _done[key] = _made(application, job)
    return _done[key]


def warm_up_both(both: Sequence[tuple[Application, Job]]) -> None:
    """Only if each can have processors of its own, since a program may be tuning itself. Raises
    ClperfError, and what is left is then warmed up alone when it is needed."""
    cores, keys = sorted(os.sched_getaffinity(0)), {key_of(*each) for each in both}
    halves = cores[: len(cores) // 2], cores[len(cores) // 2 :]
    fit = all(0 < placement.threads_of(job) <= len(halves[0]) for _, job in both)
    if not fit or len(keys - _done.keys()) < len(both):
        return
    for each in both:
        checkouts.build(*each)
    firsts = [_watched(*each) for each in both]
    runs = [(run, job) for (run, _), (_, job) in zip(firsts, both, strict=True)]
    with ExitStack() as resources:
        for (run, _), half in zip(runs, halves, strict=True):
            with on_processors(half):
                resources.enter_context(closing(run)).run_on(SHARED_GLANCE_SECONDS)
        while going := [run for run, job in runs if run.code is None and not _strays(run, job)]:
            for run in going:
                run.run_on(SHARED_GLANCE_SECONDS)
    for each, first in zip(both, firsts, strict=True):
        _done[key_of(*each)] = _made(*each, first)
