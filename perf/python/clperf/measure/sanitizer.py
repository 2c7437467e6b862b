"""Takes cases through Oclgrind at small sizes, and finds the source lines of their faults."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.measure import oclgrind
from clperf.measure.oclgrind import DEVICE, Fault, Place
from clperf.measure.request import Request
from clperf.measure.selection import gate_cases, require_some
from clperf.model.errors import ClperfError, UsageError
from clperf.model.job import Job
from clperf.model.results import Outcome
from clperf.project.build import Build
from clperf.system import files
from clperf.system.console import Progress, say


@dataclass(frozen=True)
class Sanitized:
    case: str
    outcome: Outcome
    message: str
    faults: list[Fault]


@dataclass(frozen=True)
class SanitizeFile:
    cases: list[Sanitized] = field(default_factory=list)


def _jobs(request: Request, build: Build) -> list[Job]:
    wanted, jobs = request.wanted, {}
    for workload in request.workloads(build):
        default = [] if wanted.names_cases else [workload.variants[0].name.lower()]
        cases = gate_cases(workload, DEVICE, replace(wanted, variants=wanted.variants or default))
        for case in (case for case in cases if not workload.runs_on_host(case)):
            job = request.settings.job(build, DEVICE, case)
            small = build.program(workload.name).shrunk(job, workload)
            if small is None:
                say(
                    f"note: {workload.name} is not on the harness; run it under `oclgrind` yourself"
                )
                break
            job = job if wanted.sizes else small
            jobs[job.case] = job
    require_some(list(jobs))
    return list(jobs.values())


def _with_text(place: Place, folders: list[Path]) -> Place:
    """Oclgrind quotes the wrong line of a source that has includes."""
    for path in (folder / place.file for folder in folders):
        with contextlib.suppress(ClperfError, IndexError):
            text = files.read_text(path).splitlines()[place.line - 1] if place.line else ""
            return Place(str(path), place.line, text.strip())
    return place


def _sanitize(job: Job, build: Build) -> Sanitized:
    result, faults = oclgrind.run(job)
    home = build.program(job.case.workload).kernel_folder(build.source)
    folders = list(filter(None, [job.kernel_dir, home, build.source]))
    located = [replace(f, places=[_with_text(p, folders) for p in f.places]) for f in faults]
    return Sanitized(job.case.name, result.outcome, result.message, located)


def sanitize(request: Request) -> Iterator[Sanitized]:
    if shutil.which("oclgrind") is None:
        raise ClperfError("sanitize needs Oclgrind; on Debian and Ubuntu, install oclgrind")
    if request.settings.kernel_path not in (None, "gpu", "cpu"):
        raise UsageError("Oclgrind runs the gpu and cpu kernel paths only")
    build = request.paths.open_build()
    jobs = _jobs(request, build)
    with Progress(len(jobs)) as progress:
        for job in jobs:
            progress.working_on(job.case.name)
            yield _sanitize(job, build)
            progress.finished(job.case.name)
