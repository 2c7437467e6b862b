"""Judges workloads against their baselines: by stored numbers where those can decide, and in
lockstep with the reference executable where they cannot. Threads, seed and --cold are those of
the baseline."""

import argparse
import os
import shlex
from collections.abc import Iterator

from clperf import documents
from clperf.build import Build
from clperf.commands import conclusion, options
from clperf.commands.suite import Suite
from clperf.commands.summary import verdicts_folder
from clperf.errors import Exit, UsageError
from clperf.model import Verdict
from clperf.reporters import ctest
from clperf.reporters.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_verdict_reports(parser)
    parser.add_argument(
        "--fail-on-drift", action="store_true", help="fail if the machine or driver got slower"
    )
    parser.add_argument(
        "--ctest",
        action="store_true",
        help="run as one of CTest's tests, with further options from $CLPERF_CHECK_OPTIONS",
    )
    parser.set_defaults(parser=parser)


def _add_options_from_environment(args: argparse.Namespace) -> None:
    try:
        words = shlex.split(os.environ.get("CLPERF_CHECK_OPTIONS", ""))
    except ValueError as error:
        raise UsageError(f"CLPERF_CHECK_OPTIONS: {error}") from None
    args.parser.parse_args([*args.workloads, *words], args)


def _verdicts(args: argparse.Namespace, build: Build, notes: list[str]) -> Iterator[Verdict]:
    suites = [Suite(args, build, device) for device in build.devices(args.device)]
    suite_size = sum(s.size_of_whole() if args.ctest else len(s.cases) for s in suites)
    for suite in suites:
        with suite.measuring():
            notes += suite.conditions.warnings()
            yield from suite.verdicts(suite_size)


def main(args: argparse.Namespace) -> Exit:
    if args.ctest:
        _add_options_from_environment(args)
    build = options.open_build(args)
    notes: list[str] = []
    with conclusion.missing_device_fails(args):
        report = conclusion.gather(args, _verdicts(args, build, notes), notes)
    if args.ctest:
        say("\n".join(ctest.tags(report.verdicts)))
        test = ".".join([*args.workloads, *args.variant]).replace("/", "-")
        documents.save(report, verdicts_folder(build.folder) / f"{test or 'all'}.json")

    code = conclusion.exit_code(report.verdicts, conclusion.failing_findings(args))
    if conclusion.compared_nothing(report.verdicts) and code is not Exit.SKIPPED:
        message = "nothing was compared: there is no baseline, so results were only verified"
        if not args.ctest:
            raise conclusion.NothingComparedError(message)
        # A fresh checkout's tests pass, unless they are strict.
        say(message)
    return code
