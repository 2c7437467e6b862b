"""record: measures cases, stores their times and keeps the executables as references.
show: prints what is stored. accept: checks, then records again only the cases that did not pass.
rebuild: builds lost references from their recorded commits. retire: removes the baselines of the
cases, workloads or shell patterns given."""

import argparse

from clperf.commands import options, values
from clperf.gate import baseline_updates, recorder
from clperf.gate.suite import Suite
from clperf.model.errors import Exit
from clperf.reporters import baseline_listing
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["record", "show", "accept", "rebuild", "retire"])
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    parser.add_argument(
        "--processes",
        type=values.whole_number(2),
        default=recorder.DEFAULT_PROCESSES,
        metavar="N",
        help="separate runs of each case; default: %(default)s",
    )
    parser.add_argument("--missing", action="store_true", help="record only cases that have none")
    parser.add_argument(
        "--outputs", action="store_true", help="accept outputs that differ from the reference's too"
    )
    parser.add_argument(
        "--everywhere", action="store_true", help="retire on every device that has a baseline"
    )


def _act(args: argparse.Namespace, suite: Suite) -> list[Exit]:
    match args.action:
        case "record":
            return baseline_updates.record(suite, args.processes, only_missing=args.missing)
        case "accept":
            return baseline_updates.accept(suite, args.processes, outputs=args.outputs)
        case "rebuild":
            return baseline_updates.rebuild(suite)
    baseline_listing.show(suite)
    return [Exit.FINE]


def main(args: argparse.Namespace) -> Exit:
    request = options.request(args)
    if args.action == "retire":
        baseline_updates.retire(request, everywhere=args.everywhere)
        return Exit.FINE
    request = request.with_recorded_programs()
    build = request.paths.open_build()
    suites = Suite.for_each_device(request, options.criteria(args), build)
    if args.action in ("record", "accept"):
        request.paths.prepare_to_record(shelf.folder for shelf in suites[0].shelves)
    codes = [code for suite in suites for code in _act(args, suite)]
    for name, why in suites[0].damaged.items():
        say(f"broken: {name}: {why}")
        codes.append(Exit.BROKEN)
    if args.json:
        baseline_listing.save(suites, args.json)
    return Exit.worst(codes)
