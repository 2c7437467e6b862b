"""Measures what this machine can resolve. It records a baseline of its own, then sends unchanged
work, and work that is really slower, through the same code as `check`. A workload is audited in its
default variant and size."""

import argparse
import itertools
import random
from dataclasses import dataclass

from clperf.commands import options, values
from clperf.gate import auditor, recorder
from clperf.gate.auditor import Rate, Row, Subject, Trial
from clperf.measure.selection import require_some, select
from clperf.model.errors import ClperfError, Exit
from clperf.model.results import Case, Device
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import terminal
from clperf.reporters.terminal import say
from clperf.stats.judge import Policy
from clperf.store import references
from clperf.store.thresholds import load_thresholds, parse_threshold
from clperf.system import documents, locks, machine

DEFAULT_WORKLOADS = ["bandwidth", "reduce", "saxpy", "scan", "sort", "transform"]


@dataclass(frozen=True)
class AuditFile:
    device: Device
    rows: list[Row]
    trials: list[Trial]
    notes: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    add = parser.add_argument_group("audit").add_argument
    add(
        "--verdicts",
        type=values.whole_number(1),
        default=24,
        metavar="N",
        help="for each row; default: %(default)s",
    )
    add(
        "--slowdowns",
        type=lambda text: [parse_threshold(word) for word in text.split(",")],
        metavar="LIST",
        help="such as 2%%,5%%; default: the threshold and twice that",
    )
    add("--stored-only", action="store_true", help="judge as if the reference were lost")


def _subjects(
    args: argparse.Namespace, build: Build, device: Device, cases: list[Case], notes: list[str]
) -> list[Subject]:
    conditions = machine.observe(device)
    notes += conditions.warnings()
    subjects = []
    with terminal.Progress(len(cases)) as progress:
        jobs = [options.job(args, build, device, case) for case in cases]
        takes = recorder.take(
            jobs, recorder.DEFAULT_PROCESSES, lambda job: progress.working_on(job.case.name)
        )
        for take in takes:
            case, failure = take.job.case, take.failure
            if failure:
                raise ClperfError(f"cannot audit {case.name}: {failure.outcome}: {failure.message}")
            baseline = take.baseline(build.commit, device.site, conditions, recorder.now())
            kept = references.find(baseline.recording.reference, case.workload)
            subjects.append(
                Subject(take.job, baseline, take.runs, None if args.stored_only else kept)
            )
            progress.finished(f"{case.name}: recorded, spread {baseline.entry.spread:.1%}")
    return subjects


def _percent(rate: Rate) -> str:
    return f"{rate.count / rate.total:.1%}"


def _show(audit: AuditFile) -> None:
    def work(row: Row) -> str:
        return f"+{100 * row.slowdown:g}%" if row.slowdown else "unchanged"

    ours = [
        [
            work(row),
            f"{row.median_ratio:.3f}",
            f"{row.slower.count}/{row.slower.total}",
            _percent(row.slower),
            "{:.1%}-{:.1%}".format(*row.slower.interval),
            _percent(row.inconclusive),
            _percent(row.drift),
            f"{row.mean_seconds:.2f} s",
        ]
        for row in audit.rows
    ]
    say(f"{audit.device.name}: `slower` is a false alarm in the first row, a detection below it")
    rates = [">slower", ">rate", ">95% interval", ">inconclusive", ">drift", ">mean time"]
    terminal.table(["work", ">median ratio", *rates], ours)
    say("\nHow often other tools' rules say slower, on the same samples:")
    names = list(dict.fromkeys(name for row in audit.rows for name in row.rivals))
    theirs = [
        [work(row), *(_percent(row.rivals[name]) if name in row.rivals else "" for name in names)]
        for row in audit.rows
    ]
    terminal.table(["work", *(f">{name}" for name in names)], theirs)
    for note in audit.notes:
        say(f"note: {note}")


def _audit(args: argparse.Namespace, build: Build, device: Device, devices: list[Device]) -> None:
    # The other built-in workloads' times do not follow their size closely enough.
    usual = [name for name in DEFAULT_WORKLOADS if name in build.executables]
    workloads = build.workloads(args.workloads or usual)
    wanted = options.selection(args, workloads)
    cases = require_some(
        [case for workload in workloads for case in select(workload, device, wanted)]
    )
    thresholds = load_thresholds(project_paths.baselines_folder(args, build), args.threshold)
    policies = [Policy(thresholds.lookup(case.name, device)) for case in cases]
    largest = max(policy.threshold for policy in policies)
    slowdowns = list(dict.fromkeys([0.0, *(args.slowdowns or [largest, 2 * largest])]))
    trials: list[Trial] = []
    notes: list[str] = []
    try:
        with locks.using_devices([device], host=build.uses_host(*cases)):
            turns = zip(_subjects(args, build, device, cases, notes), policies, strict=True)
            with terminal.Progress(args.verdicts * len(slowdowns)) as progress:
                for subject, policy in itertools.islice(itertools.cycle(turns), args.verdicts):
                    # The rows take turns, so that all meet the same spells of noise.
                    for slowdown in random.sample(slowdowns, len(slowdowns)):
                        progress.working_on("judging")
                        trials.append(trial := subject.trial(slowdown, policy))
                        progress.finished(f"{trial.case} {slowdown:+.1%}: {trial.verdict}")
    finally:
        if trials:
            audit = AuditFile(device, auditor.summarise(trials), trials, notes)
            _show(audit)
            if args.json:
                documents.save(audit, project_paths.file_for_device(args.json, device, devices))


def main(args: argparse.Namespace) -> Exit:
    build = project_paths.open_build(args)
    devices = build.devices(args.device)
    for device in devices:
        _audit(args, build, device, devices)
    return Exit.FINE
