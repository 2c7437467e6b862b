"""Prints the verdicts that the tests of the last `ctest -L perf` left, worst first."""

import argparse

from clperf.commands import options
from clperf.gate import verdict_report
from clperf.model.errors import Exit, UsageError
from clperf.model.results import VerdictFile
from clperf.project import project_paths
from clperf.project.build import Build


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_build(parser)
    options.add_verdict_reports(parser)
    parser.add_argument(
        "--if-any", action="store_true", help="exit with 0 whatever they are, or if there are none"
    )


def main(args: argparse.Namespace) -> Exit:
    folder = project_paths.build_folder(args)
    whole = VerdictFile.merged(Build.load_verdicts(folder))
    verdicts = whole.verdicts
    verdict_report.gather(args, [], whole)
    if args.if_any:
        return Exit.FINE
    if not verdicts:
        raise UsageError(f"there are no verdicts in {folder}; run `ctest -L perf` first")
    return verdict_report.exit_code(verdicts, verdict_report.failing_findings(args))
