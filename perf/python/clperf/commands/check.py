"""Judges workloads against their baselines. Code that has changed runs in lockstep with the
reference; code that has not is verified, and timed to see whether the machine has drifted. Threads,
seed and --cold are those of the baseline."""

import argparse
import os
import shlex
import time

from clperf.commands import options
from clperf.gate import portable, verdict_report
from clperf.gate.suite import Suite, check
from clperf.model.errors import Exit, NothingComparedError, UsageError
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.project.build import Build
from clperf.reporters import ctest, verdict_files
from clperf.system import documents
from clperf.system.console import say

STOPPED = "the test was stopped before it had judged every case"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_effort(parser)
    options.add_verdict_reports(parser)
    options.add_history(parser, optional=True)
    parser.add_argument(
        "--fail-on-drift", action="store_true", help="fail if the machine or driver got slower"
    )
    parser.add_argument(
        "--no-rebuild", action="store_true", help="do not build a missing reference from its commit"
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


def _check(args: argparse.Namespace, reached: list[VerdictFile]) -> VerdictFile:
    request, criteria = options.request(args).with_recorded_programs(), options.criteria(args)
    build = request.paths.open_build()
    report = VerdictFile([], commit=request.settings.commit(build))
    reached.append(report)
    with request.paths.history_if(args.save) as store, criteria.needing_a_device():
        suites = Suite.for_each_device(request, criteria, build, as_test=args.ctest)
        verdicts = check(suites, report, as_test=args.ctest)
        try:
            verdict_report.gather(map(ctest.defused, verdicts) if args.ctest else verdicts, report)
        finally:
            try:
                if store and report.verdicts:
                    store.add_verdicts(portable.for_others(report, build.source), time.time())
            finally:
                project = build.source if args.ctest else None
                verdict_files.publish(report, options.report_files(args), criteria, project)
    return report


def _check_as_test(args: argparse.Namespace) -> VerdictFile:
    folder = Build.verdicts_folder(options.paths(args).build_folder())
    test = ".".join([*args.workloads, *args.variant]).replace("/", "-") or "all"
    reached: list[VerdictFile] = []
    with ctest.broken_until_told(folder, test):
        _add_options_from_environment(args)
        try:
            report = _check(args, reached)
        except KeyboardInterrupt:
            for part in reached:
                part.verdicts.append(Verdict(f"perf.{test}", Finding.BROKEN, message=STOPPED))
                documents.save(part, folder / f"{test}.json")
            raise
    ctest.tell_verdicts(report, folder, test, options.selection(args).variants)
    return report


def main(args: argparse.Namespace) -> Exit:
    verdicts = (_check_as_test(args) if args.ctest else _check(args, [])).verdicts
    criteria = options.criteria(args)
    if criteria.compared_nothing(verdicts):
        if any(verdict.verdict is Finding.INCONCLUSIVE for verdict in verdicts):
            raise NothingComparedError("nothing was compared: the time budget ran out first")
        message = "nothing was compared: there is no baseline, so the cases were only run"
        if not args.ctest:
            raise NothingComparedError(message)
        # A fresh checkout's tests pass, unless they are strict.
        say(message)
    return criteria.exit_code(verdicts)
