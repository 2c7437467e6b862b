"""Finds the commit that made a case slower, or wrong. Commits are built in the cache and run in
lockstep against GOOD; one that does not build or cannot be judged is skipped."""

import argparse
import textwrap
from pathlib import Path

from clperf.bisecting import search
from clperf.commands import options
from clperf.measure.request import Request
from clperf.model.cases import Case
from clperf.model.errors import Exit
from clperf.project import git
from clperf.reporters.wording import MOST_CAUSES
from clperf.system import documents
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("good", metavar="GOOD", help="a git revision")
    parser.add_argument("bad", metavar="BAD", help="a later one")
    parser.add_argument("case", metavar="CASE", help="such as saxpy/tuned/float/1048576")
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="MANIFEST",
        help="the case's manifest, in a project whose CMake does not list it",
    )
    options.add_build(parser)
    options.add_measuring(parser, threads=1)
    options.add_threshold(parser)
    options.add_target(parser)
    options.add_patches(parser)
    parser.add_argument("--no-all-cores", action="store_true", help="judge on pinned threads alone")


def main(args: argparse.Namespace) -> Exit:
    request = Request(
        options.paths(args), args.device, settings=options.settings(args), target=args.target
    )
    case, criteria = Case.parse(args.case), options.criteria(args)
    request = search.with_workload(request, case, [args.good, args.bad])
    found = search.bisect(args.good, args.bad, case, request, criteria)
    try:
        if args.json:
            documents.save(found, args.json)
    finally:
        _show(found, request.paths.project())
    return Exit.FINE


def _show(found: search.Bisection, project: Path) -> None:
    alone = len(found.suspects) == 1
    say(
        "the first bad commit is:" if alone else "with commits skipped, the first bad one is among:"
    )
    for commit in found.suspects:
        say(f"  {git.describe(project, commit)}")
    for cause in found.causes[:MOST_CAUSES]:
        say(f"cause: {cause.line}")
        if cause.detail:
            say(textwrap.indent(cause.detail.rstrip(), "    "))
