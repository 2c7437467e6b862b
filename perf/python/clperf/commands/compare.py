"""Judges B against A. Each is a build folder, a git revision, a folder of .cl files for the
current build, a manifest or a program; these run in lockstep. Two result files, which may also be
Google Benchmark's or nvbench's, are compared offline."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from clperf.commands import options, values
from clperf.gate import compare_files, reproduce, verdict_report
from clperf.gate.case_check import unjudged
from clperf.measure.comparison import compare_in_lockstep, find_pace
from clperf.measure.selection import gate_cases
from clperf.model.errors import Exit, UsageError
from clperf.model.job import Job
from clperf.model.results import (
    Case,
    Device,
    Finding,
    Method,
    Result,
    Verdict,
    VerdictFile,
    describe_setup,
    label_of,
)
from clperf.project import compare_operands, project_paths
from clperf.project.build import Build
from clperf.stats.judge import Policy
from clperf.store import result_files
from clperf.store.known_failures import KnownFailures
from clperf.store.thresholds import load_thresholds, parse_threshold
from clperf.system import locks, machine

ONLY_IN_A, ONLY_IN_B = "only A has this case", "only B has this case"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the baseline")
    parser.add_argument("b", metavar="B", help="the candidate")
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_verdict_reports(parser)
    add = parser.add_argument_group("one build on two devices or drivers").add_argument
    for side in "ab":
        add(f"--device-{side}", metavar="DEVICE", help="default: --device")
        add(
            f"--env-{side}",
            action="append",
            default=[],
            type=values.assignment,
            metavar="NAME=VALUE",
        )
    parser.add_argument(
        "--process-spread",
        type=parse_threshold,
        metavar="PERCENT",
        help="for result files, how much minima differ between processes; default: a guess",
    )


def _compare_files(args: argparse.Namespace, notes: list[str]) -> Iterator[Verdict]:
    a, b = (result_files.load(Path(name)) for name in (args.a, args.b))
    wanted = options.selection(args)
    workloads = [name.lower() for name in args.workloads]

    def chosen(results: list[Result]) -> dict[str, Result]:
        named = (r for r in results if not workloads or r.workload.lower() in workloads)
        return {result_files.key_of(result): result for result in named if wanted.includes(result)}

    old, new = chosen(a.results), chosen(b.results)
    thresholds = load_thresholds(project_paths.baselines_folder(args, None), args.threshold)
    notes += a.notes + b.notes
    if (a.device.key, a.device.driver) != (b.device.key, b.device.driver):
        notes.append(_two_devices(a.device, b.device))
    for key, result in (old | new).items():
        if key not in new:
            yield Verdict(result.case, Finding.SKIPPED, message=ONLY_IN_A)
        elif key not in old and result.ok:
            time, verified = result.best_ns, result.verified
            yield Verdict(
                result.case, Finding.NEW, message=ONLY_IN_B, time_ns=time, verified=verified
            )
        elif key not in old:
            yield Verdict(result.case, Finding(result.outcome), message=result.message)
        else:
            yield compare_files.judge_results(
                old[key],
                result,
                Policy(thresholds.lookup(result.case, b.device), len(new)),
                on_gpu=a.device.type == b.device.type == "gpu",
                process_spread=args.process_spread,
            )


def _two_devices(a: Device, b: Device) -> str:
    return f"A ran on {a.name} (driver {a.driver}), B on {b.name} (driver {b.driver})"


@dataclass(frozen=True)
class _Side:
    build: Build
    kernel_dir: Path | None
    device: Device
    label: str

    def job(self, args: argparse.Namespace, case: Case) -> Job:
        job = options.job(args, self.build, self.device, case)
        return replace(job, kernel_dir=self.kernel_dir or job.kernel_dir)


def _cases(args: argparse.Namespace, a: _Side, b: _Side) -> list[Case]:
    builds = [b.build, a.build]
    for name in args.workloads:
        if not any(build.find(name) for build in builds):
            b.build.workload(name)
    workloads = [
        build.workload(name)
        for build in builds
        for name in args.workloads or build.executables
        if build.find(name)
    ]
    wanted = options.selection(args, workloads)
    smaller = a.device if a.device.type != "gpu" else b.device
    return list(dict.fromkeys(c for w in workloads for c in gate_cases(w, smaller, wanted)))


def _judge(args: argparse.Namespace, a: _Side, b: _Side, case: Case, policy: Policy) -> Verdict:
    if not b.build.has(case):
        return Verdict(case.name, Finding.SKIPPED, message=ONLY_IN_A)
    new = b.job(args, case)
    if not a.build.has(case):
        return unjudged(new, ONLY_IN_B)
    probe, pace = find_pace(new)
    if not probe.ok:
        outcome = Finding(probe.outcome)
        return Verdict(case.name, outcome, method=Method.LOCKSTEP, message=probe.message)
    if a.device.type != b.device.type:
        pace = replace(pace, exchanges_memory=False)
    return compare_in_lockstep(a.job(args, case), new, pace, policy).verdict(case.name, policy)


def _reproduce(args: argparse.Namespace, a: _Side, b: _Side, case: Case) -> str:
    words = [str(Path(n).absolute()) if Path(n).exists() else n for n in (args.a, args.b)]
    if not compare_operands.is_program(args.b):
        words += [w for w in args.workloads if b.build.find(w) == case.workload] or [case.workload]
    flags = reproduce.repeated_flags(args) | {
        "device-a": a.device.index,
        "device-b": b.device.index,
        "env-a": args.env_a,
        "env-b": args.env_b,
    }
    return reproduce.command_for(case, ["compare", *words], flags)


def _compare_sides(
    args: argparse.Namespace, a: _Side, b: _Side, baselines: Path, notes: list[str]
) -> Iterator[Verdict]:
    cases = _cases(args, a, b)
    thresholds, known = load_thresholds(baselines, args.threshold), KnownFailures.load(baselines)

    def judged(case: Case) -> Verdict:
        policy = Policy(thresholds.lookup(case.name, b.device), len(cases))
        setup = describe_setup(args.threads * (b.device.type == "cpu"), args.cold, args.kernel_path)
        return known.applied(_judge(args, a, b, case, policy), b.device, setup)

    if a.device != b.device:
        notes.append(_two_devices(a.device, b.device))
    with locks.using_devices([a.device, b.device], host=b.build.uses_host(*cases)):
        notes += machine.observe(b.device).warnings()
        yield from verdict_report.judge_each(
            args, cases, b.label, judged, lambda case: _reproduce(args, a, b, case)
        )


def _compare_live(args: argparse.Namespace, notes: list[str]) -> Iterator[Verdict]:
    if any(map(compare_operands.is_program, (args.a, args.b))):
        if args.workloads or not all(map(compare_operands.is_program, (args.a, args.b))):
            raise UsageError(
                "a manifest or program is compared with another, or with itself at a revision, "
                "as in `compare HEAD . scale.toml`"
            )
        args.workloads = [str(Path(args.b).absolute())]
    own, project = project_paths.build_if_any(args), project_paths.project(args)
    old, new = (
        compare_operands.find(name, project, project_paths.build_folder(args), args.workloads)
        for name in (args.a, args.b)
    )
    # A revision is built like the folder that it is compared with.
    folders = (s.build for s in (new, old) if not s.commit and Build.executables_in(s.build))
    like = next(map(Build, folders), own)
    a = old.open(project, like, args.workloads, args.env_a)
    b = new.open(project, like, args.workloads, args.env_b)
    devices_a, devices_b = (
        a.devices(args.device_a or args.device),
        b.devices(args.device_b or args.device),
    )
    if len(devices_a) != len(devices_b):
        raise UsageError(
            f"A has {len(devices_a)} devices and B has {len(devices_b)}; name one each"
        )
    for device_a, device_b in zip(devices_a, devices_b, strict=True):
        pair = (
            _Side(a, old.kernel_dir, device_a, label_of(device_a, devices_a)),
            _Side(b, new.kernel_dir, device_b, label_of(device_b, devices_b)),
        )
        yield from _compare_sides(args, *pair, project_paths.baselines_folder(args, own), notes)


def main(args: argparse.Namespace) -> Exit:
    is_file = [
        result_files.is_named_by(name) and not compare_operands.is_program(name)
        for name in (args.a, args.b)
    ]
    if any(is_file) and not all(is_file):
        raise UsageError("a result file can only be compared with another; `run --json` makes one")
    report = VerdictFile([])
    compare = _compare_files if all(is_file) else _compare_live
    with verdict_report.missing_device_fails(args):
        verdict_report.gather(args, compare(args, report.notes), report)
    verdicts = report.verdicts
    one_sided = all(verdict.message in (ONLY_IN_A, ONLY_IN_B) for verdict in verdicts)
    code = verdict_report.exit_code(verdicts, verdict_report.failing_findings(args))
    if one_sided or (verdict_report.compared_nothing(verdicts) and code is not Exit.SKIPPED):
        raise verdict_report.NothingComparedError(
            "nothing was compared: A and B share no case that ran"
        )
    return code
