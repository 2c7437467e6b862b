"""The options that send `run` or `nightly` to a Slurm cluster."""

import argparse

from clperf.commands import values
from clperf.model.errors import UsageError
from clperf.nightly import slurm
from clperf.system import extras


def add(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("Slurm").add_argument
    add("--slurm", action="store_true", help="run as one job on each node, or in each partition")
    add("--nodes", metavar="LIST", help="such as gpu[01-08]; default: every node")
    add("--partitions", metavar="LIST", help="one job in each, unless there are --nodes")
    add(
        "--slurm-minutes",
        type=values.whole_number(1),
        default=240,
        metavar="N",
        help="for queueing and running, after which a job is lost; default: %(default)s",
    )
    add(
        "--slurm-option",
        action="append",
        default=[],
        type=values.assignment,
        metavar="NAME=VALUE",
        help="for sbatch, such as gres=gpu:1",
    )


def placement(args: argparse.Namespace) -> slurm.Placement | None:
    if not args.slurm:
        if args.nodes or args.partitions or args.slurm_option:
            raise UsageError("--nodes, --partitions and --slurm-option need --slurm")
        return None
    extras.require("submitit")
    return slurm.Placement(
        [args.nodes] if args.nodes else [],
        (args.partitions or "").replace(",", " ").split(),
        args.slurm_minutes,
        dict(option.lstrip("-").split("=", 1) for option in args.slurm_option),
    )
