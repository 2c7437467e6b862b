"""Sets the built-in kernels against their peers, taking turns in the same run. Speed is by device
time where there is one. On a GPU it also sweeps the sizes from 2^10 to 2^28, and prints each
sweep's worst. Exits with 1 if a row falls short of its target."""

import argparse

from clperf.commands import options, values
from clperf.model.devices import Device
from clperf.model.errors import Exit
from clperf.project.project_paths import file_for_device
from clperf.reporters import peer_table
from clperf.studies.peer_benchmark import Benchmark
from clperf.system import documents, extras
from clperf.system.console import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    options.add_build(parser)
    options.add_plot(parser, "plot the headline rows and the sweeps")
    parser.add_argument(
        "--rounds",
        type=values.whole_number(1),
        default=3,
        metavar="N",
        help="sets of fresh processes, of which the median counts; default: %(default)s",
    )


def _report(args: argparse.Namespace, benchmark: Benchmark, devices: list[Device]) -> None:
    report = benchmark.report()
    if not (report.complete or report.standings):
        return
    peer_table.show(report)
    for result in benchmark.failures():
        say(f"{result.outcome}: {result.case}: {result.message}")
    if args.json:
        documents.save(report, file_for_device(args.json, report.device, devices))
    if args.plot and report.standings:
        from clperf.reporters import peer_plot

        peer_plot.write(report, file_for_device(args.plot, report.device, devices))


def main(args: argparse.Namespace) -> Exit:
    extras.require("scipy", "studies")
    build = options.paths(args).open_build()
    devices, codes = build.devices(args.device), []
    for device in devices:
        benchmark = Benchmark(build, device, args.workloads)
        try:
            benchmark.measure(args.rounds)
        finally:
            _report(args, benchmark, devices)
        codes.append(benchmark.exit_code())
    return Exit.worst(codes)
