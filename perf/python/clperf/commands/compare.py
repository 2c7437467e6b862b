"""Judges B against A. Each is a build folder, a git revision, or a folder of .cl files for the
current build; these run in lockstep. Two result files, which may also be Google Benchmark's or
nvbench's, are compared offline."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from clperf import locks, machine, offline, result_files, sides
from clperf.build import Build
from clperf.commands import conclusion, options
from clperf.comparison import compare_in_lockstep, find_pace
from clperf.errors import Exit, UsageError
from clperf.gate import unjudged
from clperf.judge import Policy
from clperf.model import Case, Device, Finding, Method, Result, Verdict, VerdictFile
from clperf.reporters import terminal
from clperf.runner import Job
from clperf.selection import can_run, gate_cases, runs_on_host
from clperf.thresholds import Thresholds, load_thresholds, parse_threshold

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
            type=options.assignment,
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
        return {result.case: result for result in named if wanted.includes(result)}

    old, new = chosen(a.results), chosen(b.results)
    thresholds = load_thresholds(options.baselines_folder(args, None), args.threshold)
    notes += a.notes + b.notes
    if (a.device.key, a.device.driver) != (b.device.key, b.device.driver):
        notes.append(_two_devices(a.device, b.device))
    for case in old | new:
        if case not in new:
            yield Verdict(case, Finding.SKIPPED, message=ONLY_IN_A)
        elif case not in old and new[case].ok:
            yield Verdict(case, Finding.NEW, message=ONLY_IN_B, time_ns=new[case].best_ns)
        elif case not in old:
            yield Verdict(case, Finding(new[case].outcome), message=new[case].message)
        else:
            yield offline.judge_results(
                old[case],
                new[case],
                Policy(thresholds.lookup(case, b.device), len(new)),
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

    def has(self, case: Case) -> bool:
        return case.workload in self.build.executables and can_run(
            self.build.workload(case.workload), case
        )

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
    if not b.has(case):
        return Verdict(case.name, Finding.SKIPPED, message=ONLY_IN_A)
    new = b.job(args, case)
    if not a.has(case):
        return unjudged(new, ONLY_IN_B)
    probe, pace = find_pace(new)
    if not probe.ok:
        outcome = Finding(probe.outcome)
        return Verdict(case.name, outcome, method=Method.LOCKSTEP, message=probe.message)
    if a.device.type != b.device.type:
        pace = replace(pace, exchanges_memory=False)
    return compare_in_lockstep(a.job(args, case), new, pace, policy).verdict(case.name, policy)


def _reproduce(args: argparse.Namespace, a: _Side, b: _Side, case: Case) -> str:
    words = [str(Path(n).absolute()) if Path(n).is_dir() else n for n in (args.a, args.b)]
    flags = options.repeated_flags(args) | {
        "device-a": a.device.index,
        "device-b": b.device.index,
        "env-a": args.env_a,
        "env-b": args.env_b,
    }
    return options.command_for(case, ["compare", *words], flags)


def _compare_sides(
    args: argparse.Namespace, a: _Side, b: _Side, thresholds: Thresholds, notes: list[str]
) -> Iterator[Verdict]:
    cases = _cases(args, a, b)
    failing = conclusion.failing_findings(args)
    host = any(b.has(c) and runs_on_host(b.build.workload(c.workload), c) for c in cases)
    if a.device != b.device:
        notes.append(_two_devices(a.device, b.device))
    with locks.using_devices([a.device, b.device], host=host), terminal.Progress(len(cases)) as bar:
        notes += machine.observe(b.device).warnings()
        for case in cases:
            bar.working_on(case.name)
            began = time.monotonic()
            policy = Policy(thresholds.lookup(case.name, b.device), len(cases))
            verdict = _judge(args, a, b, case, policy)
            bar.finished(f"{case.name}: {verdict.verdict}")
            yield replace(
                verdict,
                device=b.device.key,
                seconds=round(time.monotonic() - began, 3),
                reproduce=_reproduce(args, a, b, case) if verdict.verdict in failing else "",
            )


def _compare_live(args: argparse.Namespace, notes: list[str]) -> Iterator[Verdict]:
    own, project = options.build_if_any(args), options.project(args)
    thresholds = load_thresholds(options.baselines_folder(args, own), args.threshold)
    old, new = (
        sides.find(n, project, lambda: options.build_folder(args)) for n in (args.a, args.b)
    )
    # A revision is built like the folder that it is compared with.
    like = next((Build(source.build) for source in (new, old) if source.build), own)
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
        pair = _Side(a, old.kernel_dir, device_a), _Side(b, new.kernel_dir, device_b)
        yield from _compare_sides(args, *pair, thresholds, notes)


def main(args: argparse.Namespace) -> Exit:
    is_file = [result_files.is_named_by(name) for name in (args.a, args.b)]
    if any(is_file) and not all(is_file):
        raise UsageError("a result file can only be compared with another; `run --json` makes one")
    report = VerdictFile([])
    compare = _compare_files if all(is_file) else _compare_live
    with conclusion.missing_device_fails(args):
        conclusion.gather(args, compare(args, report.notes), report)
    verdicts = report.verdicts
    one_sided = all(verdict.message in (ONLY_IN_A, ONLY_IN_B) for verdict in verdicts)
    code = conclusion.exit_code(verdicts, conclusion.failing_findings(args))
    if one_sided or (conclusion.compared_nothing(verdicts) and code is not Exit.SKIPPED):
        raise conclusion.NothingComparedError(
            "nothing was compared: A and B share no case that ran"
        )
    return code
