"""Runs workloads at small sizes under Oclgrind, a simulated device, and reports data races,
accesses out of bounds and uninitialised values with their source lines. Exits with 3 if it finds
any. The default cases are those that `check` takes of the default variant."""

import argparse
import contextlib
import math
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.commands import options
from clperf.measure import oclgrind
from clperf.measure.oclgrind import DEVICE, Fault, Place
from clperf.measure.selection import gate_cases, require_some
from clperf.model.errors import ClperfError, Exit, UsageError
from clperf.model.job import Job
from clperf.model.results import Outcome
from clperf.model.workloads import Workload
from clperf.programs import kinds
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import terminal
from clperf.reporters.terminal import say
from clperf.system import documents, files

# Odd, so that the last work-group is a partial one, and large enough for several.
ELEMENTS = 4111
MOST_WORK_ITEMS = 1024


@dataclass(frozen=True)
class Sanitized:
    case: str
    outcome: Outcome
    message: str
    faults: list[Fault]


@dataclass(frozen=True)
class SanitizeFile:
    cases: list[Sanitized] = field(default_factory=list)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)


def _at_size(job: Job, size: int) -> Job:
    return replace(job, case=replace(job.case, size=size))


def _shrunk(job: Job, workload: Workload) -> Job:
    if not kinds.is_manifest(job.executable):
        times = int(workload.values_of(job.case).get(workload.buffers_times, 1))
        return _at_size(job, min(job.case.size, ELEMENTS // times | 1))
    from clperf.manifests.plans import Instance

    def work_items(job: Job) -> int:
        instance = Instance.of(job)
        return max(math.prod(instance.ranges(step)[0]) for step in instance.manifest.steps)

    # Halving keeps what a kernel may assume of the listed sizes, such as being a power of two.
    job = _at_size(job, min(workload.cpu_sizes.gate))
    if not Instance.of(job).manifest.reads_files:
        with contextlib.suppress(ClperfError):
            while work_items(job) > MOST_WORK_ITEMS and job.case.size % 2 == 0:
                smaller = _at_size(job, job.case.size // 2)
                work_items(smaller)
                job = smaller
    return job


def _jobs(args: argparse.Namespace, build: Build) -> list[Job]:
    workloads = build.workloads(args.workloads)
    wanted, jobs = options.selection(args, workloads), {}
    for workload in workloads:
        if kinds.kind_of(build.executables[workload.name]) is kinds.Kind.PLAIN:
            say(f"note: {workload.name} is not on the harness; run it under `oclgrind` yourself")
            continue
        default = [] if wanted.names_cases else [workload.variants[0].name.lower()]
        for case in gate_cases(
            workload, DEVICE, replace(wanted, variants=wanted.variants or default)
        ):
            if not workload.runs_on_host(case):
                job = options.job(args, build, DEVICE, case)
                job = job if wanted.sizes else _shrunk(job, workload)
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
    is_manifest = kinds.is_manifest(job.executable)
    homes = (
        [job.executable.resolve().parent]
        if is_manifest
        else [build.source / "kernels", build.source]
    )
    folders = [job.kernel_dir, *homes] if job.kernel_dir else homes
    located = [replace(f, places=[_with_text(p, folders) for p in f.places]) for f in faults]
    return Sanitized(job.case.name, result.outcome, result.message, located)


def _show(done: Sanitized) -> None:
    for fault in done.faults:
        say(f"{done.case}: {fault.kind} in kernel {fault.kernel}, reported {fault.count} times")
        say(f"  first: {fault.first}")
        for place in fault.places:
            say(f"  {place.file}:{place.line or '?'}: {place.text}".rstrip(": "))
    if done.outcome is not Outcome.OK:
        say(f"{done.case}: {done.outcome}: {done.message}")
    elif not done.faults:
        say(f"{done.case}: clean")


def main(args: argparse.Namespace) -> Exit:
    if shutil.which("oclgrind") is None:
        raise ClperfError("sanitize needs Oclgrind; on Debian and Ubuntu, install oclgrind")
    if args.kernel_path not in (None, "gpu", "cpu"):
        raise UsageError("Oclgrind runs the gpu and cpu kernel paths only")
    build, report = project_paths.open_build(args), SanitizeFile()
    jobs = _jobs(args, build)
    try:
        with terminal.Progress(len(jobs)) as progress:
            for job in jobs:
                progress.working_on(job.case.name)
                report.cases.append(_sanitize(job, build))
                progress.finished(job.case.name)
    finally:
        for done in report.cases:
            _show(done)
        if args.json:
            documents.save(report, args.json)
    return Exit.worst(Exit.WRONG if c.faults else c.outcome.exit_code for c in report.cases)
