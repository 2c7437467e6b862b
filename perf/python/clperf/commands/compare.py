"""Judges B against A. Each is a build folder, a git revision, a folder of .cl files for the
current build, a manifest or a program; these run in lockstep. Two result files, which may also be
Google Benchmark's or nvbench's, are compared offline."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clperf.commands import options, values
from clperf.diagnosis.diagnosis import Dossier
from clperf.gate import file_comparison, run, targets, versions
from clperf.gate.criteria import Criteria
from clperf.gate.versions import Operand
from clperf.model.errors import ClperfError, Exit, NoDeviceError, UsageError
from clperf.model.verdicts import Verdict, VerdictFile
from clperf.programs import kinds
from clperf.project import compare_operands
from clperf.reporters import verdict_files
from clperf.store import result_files
from clperf.store.thresholds import parse_threshold


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the baseline")
    parser.add_argument("b", metavar="B", help="the candidate")
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_target(parser)
    options.add_effort(parser)
    options.add_verdict_reports(parser)
    options.add_trust(parser)
    options.add_patches(parser)
    add = parser.add_argument_group("one build on two devices or drivers").add_argument
    for side in "ab":
        add(f"--device-{side}", metavar="DEVICE", help="default: --device")
        add(
            f"--icd-{side}",
            type=Path,
            metavar="PATH",
            help="use only this driver: an .icd file, or a folder of them",
        )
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


def _verdicts(
    args: argparse.Namespace,
    criteria: Criteria,
    report: VerdictFile,
    dossiers: list[Dossier] | None,
) -> Iterator[Verdict]:
    request, paths = options.request(args), [Path(args.a), Path(args.b)]
    is_file = [result_files.is_named_by(str(p)) and not kinds.is_program(p) for p in paths]
    if any(is_file) and dossiers is not None:
        raise UsageError("a result file holds no profile; give the programs, builds or revisions")
    if all(is_file):
        notes = report.notes
        return file_comparison.verdicts(paths, request, criteria, args.process_spread, notes)
    if any(is_file):
        raise UsageError("a result file can only be compared with another; `run --json` makes one")
    a = Operand(args.a, args.device_a, args.env_a, args.icd_a)
    b = Operand(args.b, args.device_b, args.env_b, args.icd_b)
    request = replace(
        request, paths=compare_operands.with_project_and_manifests(request.paths, [args.a, args.b])
    )
    try:
        plans = versions.plans(a, b, request, criteria)
    except NoDeviceError:
        # A driver that was named and does not load is no skip.
        if not (drivers := [str(operand.icd) for operand in (a, b) if operand.icd]):
            raise
        raise ClperfError(
            f"one side has no OpenCL device, with {' and '.join(drivers)}; if "
            "its driver needs libraries of its own, add --env-a or --env-b LD_LIBRARY_PATH=FOLDER"
        ) from None
    for plan in plans:
        plan.dossiers = dossiers
    return run.verdicts(targets.aimed(plans), report)


def judged(args: argparse.Namespace, dossiers: list[Dossier] | None = None) -> list[Verdict]:
    """Publishes them too. `dossiers`, if given, gets the evidence of each case that both ran."""
    report, criteria = VerdictFile([]), options.criteria(args)
    with criteria.needing_a_device():
        try:
            run.gather(_verdicts(args, criteria, report, dossiers), report)
        finally:
            verdict_files.publish(report, options.report_files(args))
    return report.verdicts


def main(args: argparse.Namespace) -> Exit:
    return run.exit_code(judged(args))
