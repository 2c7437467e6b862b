"""Judges workloads against their baselines. Code that has changed runs in lockstep with the
reference; code that has not is verified, and timed to see whether the machine has drifted. Threads,
seed and --cold are those of the baseline. With no baseline here, the trusted commit is the old
code."""

import argparse
import functools
import os
import shlex
import time
from dataclasses import replace
from pathlib import Path

from clperf.commands import options
from clperf.commands.later_variants import LaterVariants
from clperf.gate import run, targets
from clperf.gate.baseline_plan import BaselinePlan, with_baseline_commits
from clperf.model.errors import Exit, UsageError
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.project.build import Build
from clperf.reporters import ctest, spelling, verdict_files
from clperf.store.history import History
from clperf.system import ctest_run, documents, files

STOPPED = "the test was stopped before it had judged every case"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_target(parser)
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
    own = {name: getattr(args, name) for name in ("json", "junit", "markdown")}
    args.parser.parse_args([*args.workloads, *words], args)
    for name, before in own.items():
        if (file := getattr(args, name)) != before and not files.is_stream(file):
            raise UsageError(
                f"CLPERF_CHECK_OPTIONS: each test would replace {file} with its own verdicts; "
                f"after the tests, `clperf summary --{name} {file}` writes those of all"
            )


def _publish(
    args: argparse.Namespace, report: VerdictFile, project: Path, store: History | None
) -> None:
    try:
        if store and report.verdicts:
            store.add_verdicts(spelling.for_others(report, project), time.time())
    finally:
        to = replace(options.report_files(args), verbose=args.verbose or args.ctest)
        verdict_files.publish(report, to, project if args.ctest else None)


def _check(
    args: argparse.Namespace, report: VerdictFile, later: LaterVariants | None = None
) -> VerdictFile:
    """The verdicts go into `report` as they are reached."""
    request, criteria = options.request(args).with_recorded_programs(), options.criteria(args)
    with request.paths.history_if(args.save) as store, criteria.needing_a_device():
        if later:
            request = later.added_to(request)
        plans = BaselinePlan.for_all(request, criteria, as_test=args.ctest)
        project = plans[0].build.source
        publish = functools.partial(_publish, args, project=project, store=store)
        report = replace(report, commit=request.settings.commit(plans[0].build))
        verdicts = with_baseline_commits(run.verdicts(targets.aimed(plans), report), plans)
        if args.ctest:
            verdicts = map(ctest.defused, verdicts)
        try:
            run.gather(later.own(verdicts) if later else verdicts, report)
        finally:
            publish(report)
        if later:
            later.leave(report, publish)
    return report


def _check_as_test(args: argparse.Namespace) -> VerdictFile:
    folder = Build.verdicts_folder(options.paths(args).build_folder())
    test = ".".join([*args.workloads, *args.variant]).replace("/", "-") or "all"
    report = VerdictFile([])
    with ctest.broken_until_told(folder, test):
        _add_options_from_environment(args)
        # A budget is each test's own.
        shares = ctest_run.has_all_tests() and args.budget is None
        try:
            report = _check(args, report, LaterVariants(folder, test) if shares else None)
        except KeyboardInterrupt:
            report.verdicts.append(Verdict(f"perf.{test}", Finding.BROKEN, message=STOPPED))
            documents.save(report, folder / f"{test}.json")
            raise
    ctest.tell_verdicts(report, folder, test, options.selection(args).variants)
    return report


def main(args: argparse.Namespace) -> Exit:
    if not args.ctest:
        return run.exit_code(_check(args, VerdictFile([])).verdicts)
    return ctest.exit_code(_check_as_test(args).verdicts)
