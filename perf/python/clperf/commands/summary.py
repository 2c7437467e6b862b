"""Prints the verdicts that the tests of the last `ctest -L perf` left, worst first."""

import argparse

from clperf.build import Build
from clperf.commands import conclusion, options, places
from clperf.errors import Exit, UsageError
from clperf.model import VerdictFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_build(parser)
    options.add_verdict_reports(parser)
    parser.add_argument(
        "--if-any", action="store_true", help="exit with 0 whatever they are, or if there are none"
    )


def main(args: argparse.Namespace) -> Exit:
    folder = places.build_folder(args)
    whole = VerdictFile.merged(Build.load_verdicts(folder))
    verdicts = whole.verdicts
    conclusion.gather(args, [], whole)
    if args.if_any:
        return Exit.FINE
    if not verdicts:
        raise UsageError(f"there are no verdicts in {folder}; run `ctest -L perf` first")
    return conclusion.exit_code(verdicts, conclusion.failing_findings(args))
