"""Searches work-group size, vector width and items per thread. Every candidate is verified, and
the winner must beat the values in force in lockstep. Values go to tuning/ in --kernel-dir, by
default a manifest's folder or the project's kernels/, which the next build embeds."""

import argparse

from clperf.commands import options
from clperf.measure import tuning_run
from clperf.measure.tuning_run import DEFAULT_GAIN, Scope, TuningReport
from clperf.model.errors import Exit
from clperf.system import documents, locks
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_cases(parser, threads=0)
    options.add_threshold(parser, "the smallest gain worth a change; default: 2%%")
    parser.add_argument(
        "--scope",
        choices=list(map(str, Scope)),
        default="device",
        help="store for this device, or for all of its vendor or type; default: %(default)s",
    )


def main(args: argparse.Namespace) -> Exit:
    request, gain = options.request(args), args.threshold or DEFAULT_GAIN
    build, scope = request.paths.open_build(), Scope(args.scope)
    report, codes = TuningReport(), []
    for device in build.devices(args.device):
        with locks.using_devices([device]):
            codes += tuning_run.tune_device(request, build, device, gain, scope, report)
    for path in dict.fromkeys(tuned.file for tuned in report.tuned):
        say(
            f"stored in {path}; a manifest reads it there, and an executable embeds it when rebuilt"
        )
    if args.json:
        documents.save(report, args.json)
    return Exit.worst(codes)
