"""Prints the verdicts that the tests of the last `ctest -L perf` left, worst first."""

import argparse
import re
from pathlib import Path

from clperf import documents
from clperf.commands import conclusion, options
from clperf.errors import Exit, UsageError
from clperf.model import VerdictFile


def verdicts_folder(build: Path) -> Path:
    return build / "perf" / "verdicts"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_build(parser)
    options.add_verdict_reports(parser)
    parser.add_argument(
        "--if-any", action="store_true", help="exit with 0 whatever they are, or if there are none"
    )


def main(args: argparse.Namespace) -> Exit:
    folder = verdicts_folder(options.build_folder(args))
    reports = [documents.load(VerdictFile, path) for path in sorted(folder.glob("*.json"))]
    verdicts = [verdict for report in reports for verdict in report.verdicts]
    # Each test looked at the load anew; one note of a kind is enough.
    notes = {re.sub(r"[\d.]", "", note): note for report in reports for note in report.notes}
    conclusion.gather(args, verdicts, list(notes.values()))
    if args.if_any:
        return Exit.FINE
    if not verdicts:
        raise UsageError(f"there are no verdicts in {folder}; run `ctest -L perf` first")
    return conclusion.exit_code(verdicts, conclusion.failing_findings(args))
