"""Judges B against A. Each is a build folder, a git revision, a folder of .cl files for the
current build, a manifest or a program; these run in lockstep. Two result files, which may also be
Google Benchmark's or nvbench's, are compared offline."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from clperf.commands import options, values
from clperf.gate import compare_files, compare_live, verdict_report
from clperf.gate.compare_live import Operand
from clperf.gate.criteria import Criteria
from clperf.model.errors import Exit, NothingComparedError, UsageError
from clperf.model.verdicts import ONLY_IN_A, ONLY_IN_B, Finding, Verdict, VerdictFile
from clperf.programs import kinds
from clperf.reporters import verdict_files
from clperf.store import result_files
from clperf.store.thresholds import parse_threshold


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the baseline")
    parser.add_argument("b", metavar="B", help="the candidate")
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_effort(parser)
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


def _verdicts(args: argparse.Namespace, criteria: Criteria, notes: list[str]) -> Iterator[Verdict]:
    request, paths = options.request(args), [Path(args.a), Path(args.b)]
    is_file = [result_files.is_named_by(str(p)) and not kinds.is_program(p) for p in paths]
    if all(is_file):
        return compare_files.compare(paths, request, criteria, args.process_spread, notes)
    if any(is_file):
        raise UsageError("a result file can only be compared with another; `run --json` makes one")
    a, b = Operand(args.a, args.device_a, args.env_a), Operand(args.b, args.device_b, args.env_b)
    return compare_live.compare(a, b, request, criteria, notes)


def main(args: argparse.Namespace) -> Exit:
    report, criteria = VerdictFile([]), options.criteria(args)
    with criteria.needing_a_device():
        try:
            verdict_report.gather(_verdicts(args, criteria, report.notes), report)
        finally:
            verdict_files.publish(report, options.report_files(args), criteria)
    one_sided = all(verdict.message in (ONLY_IN_A, ONLY_IN_B) for verdict in report.verdicts)
    if one_sided or criteria.compared_nothing(report.verdicts):
        undecided = any(verdict.verdict is Finding.INCONCLUSIVE for verdict in report.verdicts)
        why = "no case has enough samples" if undecided else "A and B share no case that ran"
        raise NothingComparedError(f"nothing was compared: {why}")
    return criteria.exit_code(report.verdicts)
