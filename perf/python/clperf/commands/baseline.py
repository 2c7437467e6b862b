"""record: measures cases, stores their times and keeps the executables as references.
show: prints what is stored. accept: checks, then records again only the cases that did not pass.
rebuild: builds lost references from their recorded commits. retire: removes the baselines of the
cases, workloads or shell patterns given."""

import argparse

from clperf.commands import options, values
from clperf.gate import run
from clperf.gate.baseline_plan import BaselinePlan
from clperf.model.errors import Exit
from clperf.recording import recorder, retiring, updates
from clperf.reporters import baseline_listing
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["record", "show", "accept", "rebuild", "retire"])
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    parser.add_argument(
        "--processes",
        type=values.whole_number(2),
        metavar="N",
        help=f"separate runs of each case; default: {recorder.DEFAULT_PROCESSES}, "
        f"or as few as {recorder.FEWEST_PROCESSES} for an application that runs for long",
    )
    parser.add_argument("--missing", action="store_true", help="record only cases that have none")
    parser.add_argument(
        "--outputs", action="store_true", help="accept outputs that differ from the reference's too"
    )
    parser.add_argument(
        "--everywhere", action="store_true", help="retire on every device that has a baseline"
    )


def _act(args: argparse.Namespace, plan: BaselinePlan) -> list[Exit]:
    match args.action:
        case "record":
            return updates.record(plan, args.processes, only_missing=args.missing)
        case "accept":
            return updates.accept(plan, args.processes, outputs=args.outputs)
        case "rebuild":
            return updates.rebuild(plan)
    baseline_listing.show(plan)
    return [Exit.FINE]


def main(args: argparse.Namespace) -> Exit:
    request = options.request(args)
    if args.action == "retire":
        retiring.retire(request, everywhere=args.everywhere)
        return Exit.FINE
    request = request.with_recorded_programs()
    plans = BaselinePlan.for_all(request, options.criteria(args))
    run.require_a_case(plans)
    if args.action in ("record", "accept"):
        request.paths.prepare_to_record(folder.path for plan in plans for folder in plan.folders)
    codes = [code for plan in plans for code in _act(args, plan)]
    unrun = [f"{name}: {why}" for plan in plans for name, why in plan.damaged.items()]
    for why in dict.fromkeys([*unrun, *(each.loss for each in request.paths.gone)]):
        say(f"broken: {why}")
        codes.append(Exit.BROKEN)
    if args.json:
        baseline_listing.save(plans, args.json)
    return Exit.worst(codes)
