"""Judges workloads against their baselines: by stored numbers where those can decide, and in
lockstep with the reference executable where they cannot. Threads, seed and --cold are those of
the baseline."""

import argparse
import os
import shlex
import time
from collections.abc import Iterator

from clperf.commands import options
from clperf.gate import verdict_report
from clperf.gate.suite import Suite
from clperf.model.errors import Exit, UsageError
from clperf.model.results import Finding, Verdict, VerdictFile
from clperf.project import project_paths
from clperf.project.build import Build
from clperf.reporters import ctest
from clperf.reporters.terminal import say
from clperf.system import documents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    options.add_verdict_reports(parser)
    options.add_history(parser, optional=True)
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


def _verdicts(args: argparse.Namespace, build: Build, report: VerdictFile) -> Iterator[Verdict]:
    suites = Suite.for_each_device(args, build)
    suite_size = sum(s.size_of_whole() if args.ctest else len(s.cases) for s in suites)
    for suite in suites:
        with suite.measuring():
            report.devices[suite.label] = suite.device
            report.notes.extend(suite.conditions.warnings())
            for name, why in suite.damaged.items():
                yield Verdict(name, Finding.BROKEN, message=why, device=suite.label)
            for verdict in suite.verdicts(suite_size):
                yield ctest.defused(verdict) if args.ctest else verdict


def _tell_ctest(args: argparse.Namespace, build: Build, report: VerdictFile) -> None:
    test = ".".join([*args.workloads, *args.variant]).replace("/", "-") or "all"
    folder = Build.verdicts_folder(build.folder)
    documents.save(report, folder / f"{test}.json")
    say("\n".join(ctest.tags(report.verdicts, options.selection(args).variants)))
    if any(verdict.reproduce for verdict in report.verdicts):
        from clperf.reporters import baseline_plot

        # Only once the file is there: a tag that names a missing one spoils the whole Test.xml.
        baseline_plot.write(report.verdicts, folder / f"{test}.png")
        say(ctest.image_tag(folder / f"{test}.png"))


def main(args: argparse.Namespace) -> Exit:
    if args.ctest:
        _add_options_from_environment(args)
    build = project_paths.open_build(args)
    report = VerdictFile([], commit=project_paths.commit_measured(args, build))
    with project_paths.history_if_asked(args) as store, verdict_report.missing_device_fails(args):
        try:
            verdict_report.gather(args, _verdicts(args, build, report), report)
        finally:
            if store and report.verdicts:
                store.add_verdicts(report, time.time())
    if args.ctest:
        _tell_ctest(args, build, report)

    code = verdict_report.exit_code(report.verdicts, verdict_report.failing_findings(args))
    if verdict_report.compared_nothing(report.verdicts) and code is not Exit.SKIPPED:
        message = "nothing was compared: there is no baseline, so the cases were only run"
        if not args.ctest:
            raise verdict_report.NothingComparedError(message)
        # A fresh checkout's tests pass, unless they are strict.
        say(message)
    return code
