"""Searches work-group size, vector width and items per thread. Every candidate is verified, and
the winner must beat the values in force in lockstep. Values go to tuning/ in --kernel-dir, by
default a manifest's folder or the project's kernels/, which the next build embeds."""

import argparse
from dataclasses import dataclass, field, replace
from pathlib import Path

from clperf.commands import options
from clperf.measure import grouping
from clperf.measure.comparison import find_pace
from clperf.measure.selection import Selection, gate_cases, select
from clperf.measure.tuner import Search
from clperf.model.errors import Exit, UsageError
from clperf.model.job import Job
from clperf.model.results import Case, Device, Finding, Outcome, Result
from clperf.model.workloads import Workload
from clperf.programs import kinds
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import terminal
from clperf.reporters.terminal import say
from clperf.stats.judge import Policy
from clperf.store import tuning_files
from clperf.store.tuning_files import Values
from clperf.system import documents, locks

SCOPES = ["device", "vendor", "type"]
DEFAULT_GAIN = 0.02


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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)
    options.add_threshold(parser, "the smallest gain worth a change; default: 2%%")
    parser.add_argument(
        "--scope",
        choices=SCOPES,
        default="device",
        help="store for this device, or for all of its vendor or type; default: %(default)s",
    )


def _folder(args: argparse.Namespace, build: Build, workload: str) -> Path:
    program = build.executables[workload]
    home = program.resolve().parent if kinds.is_manifest(program) else build.source / "kernels"
    folder: Path = args.kernel_dir or home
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


def _tune(args: argparse.Namespace, job: Job, start: Result, together: int, path: Path) -> Tuned:
    with terminal.Progress(1) as progress:
        search = Search(job, start, Policy(args.threshold or DEFAULT_GAIN), together)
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


def _tune_device(
    args: argparse.Namespace, build: Build, device: Device, report: TuningReport
) -> list[Exit]:
    workloads = build.workloads(args.workloads)
    wanted = options.selection(args, workloads)
    codes, entries = [], set()
    for workload, case in ((w, case) for w in workloads for case in _cases(w, device, wanted)):
        kernels = _folder(args, build, workload.name)
        job = replace(options.job(args, build, device, case), kernel_dir=kernels)
        start, _ = find_pace(job)
        if not start.ok:
            say(f"{start.outcome}: {case.name}: {start.message}")
            codes.append(start.outcome.exit_code)
        elif start.tuning_candidates and start.tuning_entry not in entries:
            entries.add(start.tuning_entry)
            name = start.tuning_files[min(SCOPES.index(args.scope), len(start.tuning_files) - 1)]
            path = tuning_files.path_in(kernels, name)
            together = grouping.fitting_together(workload, case, device)
            report.tuned.append(_tune(args, job, start, together, path))
            codes.append(Outcome.OK.exit_code)
    if not codes:
        raise UsageError("none of these cases has anything to tune")
    return codes


def main(args: argparse.Namespace) -> Exit:
    build = project_paths.open_build(args)
    report, codes = TuningReport(), []
    for device in build.devices(args.device):
        with locks.using_devices([device]):
            codes += _tune_device(args, build, device, report)
    for path in dict.fromkeys(tuned.file for tuned in report.tuned):
        say(
            f"stored in {path}; a manifest reads it there, and an executable embeds it when rebuilt"
        )
    if args.json:
        documents.save(report, args.json)
    return Exit.worst(codes)
