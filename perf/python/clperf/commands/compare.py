"""Judges B against A. Each is a build folder, a git revision, a folder of .cl files for the
current build, a manifest or a program; these run in lockstep. Two result files, which may also be
Google Benchmark's or nvbench's, are compared offline."""

import argparse
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clperf.commands import options, values
from clperf.gate import compare_files, compare_live, reproduce, verdict_report
from clperf.gate.compare_live import Operand
from clperf.gate.criteria import Criteria
from clperf.gate.diagnosis import Dossier
from clperf.model.errors import ClperfError, Exit, NoDeviceError, UsageError
from clperf.model.verdicts import Verdict, VerdictFile
from clperf.programs import kinds
from clperf.project import compare_operands, icd_files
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


def verdicts(
    args: argparse.Namespace,
    criteria: Criteria,
    notes: list[str],
    dossiers: list[Dossier] | None = None,
) -> Iterator[Verdict]:
    request, paths = options.request(args), [Path(args.a), Path(args.b)]
    is_file = [result_files.is_named_by(str(p)) and not kinds.is_program(p) for p in paths]
    if any(is_file) and dossiers is not None:
        raise UsageError("a result file holds no profile; give the programs, builds or revisions")
    if all(is_file):
        return compare_files.compare(paths, request, criteria, args.process_spread, notes)
    if any(is_file):
        raise UsageError("a result file can only be compared with another; `run --json` makes one")
    drivers = {f"--icd-{side}": icd for side in "ab" if (icd := vars(args)[f"icd_{side}"])}
    settings = {flag: icd_files.environment_for(icd) for flag, icd in drivers.items()}
    a = Operand(args.a, args.device_a, settings.get("--icd-a", []) + args.env_a)
    b = Operand(args.b, args.device_b, settings.get("--icd-b", []) + args.env_b)
    request = replace(request, paths=compare_operands.settled(request.paths, [args.a, args.b]))
    return _naming_drivers(
        compare_live.compare(a, b, request, criteria, notes, dossiers), drivers, settings
    )


def _naming_drivers(
    verdicts: Iterator[Verdict], drivers: dict[str, Path], settings: dict[str, list[str]]
) -> Iterator[Verdict]:
    """Reproduce lines give a driver as the user did, and one that does not load is no skip."""
    try:
        for verdict in verdicts:
            line = verdict.reproduce
            for flag, icd in drivers.items():
                as_settings = reproduce.as_words({f"env-{flag[-1]}": settings[flag]})
                line = line.replace(
                    shlex.join(as_settings), shlex.join([flag, str(icd.absolute())])
                )
            yield replace(verdict, reproduce=line)
    except NoDeviceError:
        if not drivers:
            raise
        raise ClperfError(
            f"one side has no OpenCL device, with {' and '.join(map(str, drivers.values()))}; if "
            "its driver needs libraries of its own, add --env-a or --env-b LD_LIBRARY_PATH=FOLDER"
        ) from None


def main(args: argparse.Namespace) -> Exit:
    report, criteria = VerdictFile([]), options.criteria(args)
    with criteria.needing_a_device():
        try:
            verdict_report.gather(verdicts(args, criteria, report.notes), report)
        finally:
            verdict_files.publish(report, options.report_files(args), criteria)
    return verdict_report.exit_code_of_comparison(report, criteria)
