"""Tunes each entry that the chosen cases use, and stores the winners."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from clperf.measure import grouping
from clperf.measure.probing import BRIEF, OutputFolder
from clperf.measure.request import Request
from clperf.measure.runner import in_lockstep
from clperf.measure.selection import Selection, gate_cases, select
from clperf.measure.tuner import Search
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import Exit, UsageError
from clperf.model.job import Job
from clperf.model.results import Outcome, Result
from clperf.model.tuning import Values, tuning_path
from clperf.model.verdicts import Finding
from clperf.model.workloads import Workload
from clperf.project.build import Build
from clperf.stats.judge import Policy
from clperf.store import tuning_files
from clperf.system.console import Progress, say

DEFAULT_GAIN = 0.02


class Scope(StrEnum):
    """Whom stored values are for, in the order of a device's tuning files."""

    DEVICE = "device"
    VENDOR = "vendor"
    TYPE = "type"


@dataclass(frozen=True)
class Tuned:
    case: str
    entry: str
    file: str
    before: Values
    values: Values
    ratio: float | None
    candidates: int
    rejected: list[str]


@dataclass(frozen=True)
class TuningReport:
    tuned: list[Tuned] = field(default_factory=list)


def _folder(kernel_dir: Path | None, build: Build, workload: str) -> Path:
    folder = kernel_dir or build.program(workload).kernel_folder(build.source)
    if not folder.is_dir():
        raise UsageError(f"there is no {folder}; name a folder for the tuning with --kernel-dir")
    return folder


def _cases(workload: Workload, device: Device, wanted: Selection) -> list[Case]:
    """Largest first, since of the cases that share an entry, the first is the one tuned."""
    if wanted.names_cases:
        cases = select(workload, device, wanted)
    else:
        cases = gate_cases(workload, device, Selection([workload.variants[0].name.lower()]))
    return sorted(cases, key=lambda case: -case.size)


def _show(values: Values) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def _tune(gain: float, job: Job, start: Result, together: int, path: Path) -> Tuned:
    with Progress(1) as progress:
        search = Search(job, start, Policy(gain), together)
        search.trying = lambda what: progress.working_on(f"{start.case}: {what}")
        values, confirmation = search.run()
    ratio = None
    if confirmation and confirmation.judgement and confirmation.finding is Finding.FASTER:
        ratio = confirmation.judgement.ratio
    tuning_files.store(path, start.tuning_entry, values)
    outcome = f"{1 / ratio:.3f}x as fast as {_show(start.tuning)}" if ratio else "none was faster"
    say(f"{start.tuning_entry}: {_show(values)} ({len(search.tried)} tried; {outcome})")
    rejected = [f"{_show(values)}: {run.outcome}: {run.message}" for values, run in search.rejected]
    for line in rejected:
        say(f"  rejected {line.splitlines()[0]}")
    identity = start.case, start.tuning_entry, str(path)
    return Tuned(*identity, start.tuning, values, ratio, len(search.tried), rejected)


def tune_device(
    request: Request, build: Build, device: Device, gain: float, scope: Scope, report: TuningReport
) -> list[Exit]:
    """Stores the winners, says them, and adds them to `report`."""
    workloads, wanted = request.workloads(build), request.wanted
    codes, entries = [], set()
    for workload, case in ((w, case) for w in workloads for case in _cases(w, device, wanted)):
        kernels = _folder(request.settings.kernel_dir, build, workload.name)
        job = replace(request.settings.job(build, device, case), kernel_dir=kernels)
        # For outputs with no formula, the values in force are the oracle.
        folder = OutputFolder()
        (start,) = in_lockstep([replace(job, leaves_outputs_in=folder.path)], BRIEF)
        job = replace(job, expected_outputs=folder.path)
        if not start.ok:
            say(f"{start.outcome}: {case.name}: {start.message}")
            codes.append(start.outcome.exit_code)
        elif start.tuning_candidates and start.tuning_entry not in entries:
            entries.add(start.tuning_entry)
            name = start.tuning_files[min(list(Scope).index(scope), len(start.tuning_files) - 1)]
            path = tuning_path(kernels, name)
            together = grouping.Room.for_case(workload, case, device).together
            report.tuned.append(_tune(gain, job, start, together, path))
            codes.append(Outcome.OK.exit_code)
    if not codes:
        raise UsageError("none of these cases has anything to tune")
    return codes
