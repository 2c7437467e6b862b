"""Prints the verdicts that the tests of the last `ctest -L perf` left, worst first."""

import argparse
from dataclasses import replace
from pathlib import Path

from clperf.commands import options
from clperf.model.errors import Exit, UsageError
from clperf.model.verdicts import VerdictFile
from clperf.project import cmake_cache
from clperf.project.build import Build
from clperf.reporters import ctest, verdict_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_build(parser)
    options.add_verdict_reports(parser)
    parser.add_argument(
        "--if-any", action="store_true", help="exit with 0 whatever they are, or if there are none"
    )


def main(args: argparse.Namespace) -> Exit:
    folder, criteria = options.paths(args).build_folder(), options.criteria(args)
    whole = VerdictFile.merged(Build.load_verdicts(folder))
    if criteria.strict or criteria.allow_inconclusive:
        whole = replace(whole, verdicts=list(map(criteria.marked, whole.verdicts)))
    home = cmake_cache.read(folder).get("CMAKE_HOME_DIRECTORY")
    project = Path(home.value) if home else Path.cwd()
    verdict_files.publish(whole, options.report_files(args), project)
    if args.if_any:
        return Exit.FINE
    if not whole.verdicts:
        raise UsageError(f"there are no verdicts in {folder}; run `ctest -L perf` first")
    return ctest.exit_code(whole.verdicts)
