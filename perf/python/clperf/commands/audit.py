"""Measures what this machine can resolve. It records a baseline of its own, then sends unchanged
work, and work that is really slower, through the same code as `check`. A workload is audited in its
default variant and size. In an application, each of the kernels that can fail the gate is slowed in
turn, or the one that --set kernel=NAME names."""

import argparse

from clperf.audit.run import Audit
from clperf.commands import options, values
from clperf.model.errors import Exit
from clperf.project.project_paths import file_for_device
from clperf.reporters import audit_table
from clperf.store.thresholds import parse_threshold
from clperf.system import documents, extras


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=1)
    options.add_threshold(parser)
    add = parser.add_argument_group("audit").add_argument
    add(
        "--verdicts",
        type=values.whole_number(1),
        default=24,
        metavar="N",
        help="for each row; default: %(default)s",
    )
    add(
        "--slowdowns",
        type=lambda text: [parse_threshold(word) for word in text.split(",") if text != "none"],
        metavar="LIST",
        help="such as 2%%,5%%, or none; default: the threshold and twice that",
    )
    add("--stored-only", action="store_true", help="judge as if the reference were lost")


def main(args: argparse.Namespace) -> Exit:
    extras.require("scipy")
    request = options.request(args)
    build = request.paths.open_build()
    devices = build.devices(args.device)
    for device in devices:
        audit = Audit(request, options.criteria(args), build, device, args.stored_only)
        try:
            audit.run(args.verdicts, args.slowdowns)
        finally:
            if audit.trials:
                report = audit.report()
                audit_table.show(report)
                if args.json:
                    documents.save(report, file_for_device(args.json, device, devices))
    return Exit.FINE
