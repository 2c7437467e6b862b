"""bandwidth: copy, read-only and write-only kernels over memory layouts. array: the operations of
an array library on every device, beside NumPy. --type and --set narrow or widen either table."""

import argparse
from pathlib import Path

from clperf.commands import options, values
from clperf.measure.request import Request
from clperf.measure.sweep import Sweep
from clperf.model.devices import Device
from clperf.model.errors import Exit, UsageError
from clperf.model.results import ResultFile
from clperf.model.sizes import parse_sizes
from clperf.project.project_paths import file_for_device
from clperf.reporters import array_times, layouts
from clperf.studies import array_table, bandwidth_table
from clperf.system import documents


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", choices=["bandwidth", "array"])
    options.add_build(parser, "-d")
    options.add_selection(parser)
    options.add_measuring(parser, threads=0)
    options.add_trials(parser)
    add = parser.add_argument_group("plot").add_argument
    add("-p", "--plot", action="store_true", help="plot to TABLE.png")
    add("-o", "--plot-file", type=values.plot_file, metavar="FILE", help="plot to this file")
    add = parser.add_argument_group("bandwidth").add_argument
    add("-g", "--global-threads", metavar="LIST", help="default: what suits the device")
    add("-l", "--local-threads", metavar="LIST", help="default: what suits the device")
    add("-s", "--mem-size", metavar="BYTES", help="of a buffer; default: 32M, on a GPU 256M")
    add("-e", "--plot-errorbars", action="store_true", help="show the trials' standard deviation")
    add(
        "-m",
        "--plot-marker",
        action="append",
        default=[],
        type=values.amount_of("GB/s"),
        metavar="GBPS",
        help="mark this rate; may be repeated",
    )


def _request(args: argparse.Namespace) -> Request:
    own = ["global_threads", "local_threads", "mem_size", "plot_errorbars", "plot_marker"]
    for name in (name for name in own if getattr(args, name) and args.table != "bandwidth"):
        raise UsageError(f"--{name.replace('_', '-')} is for `table bandwidth`")
    if args.variant:
        raise UsageError("a table has its own variants; `run` compares others")
    if args.mem_size and args.sizes is not None:
        raise UsageError("give --mem-size in bytes or --sizes in elements, not both")
    threads = {"global": args.global_threads, "local": args.local_threads}
    args.set += [f"{name}={given}" for name, given in threads.items() if given]
    return options.request(args)


def _plot(args: argparse.Namespace, run: ResultFile, path: Path) -> None:
    from clperf.reporters import layout_plot, sweep_plot

    if args.table == "array":
        sweep_plot.write(run, path)
    else:
        layout_plot.write(run, path, args.plot_marker, with_errors=args.plot_errorbars)


def _report(args: argparse.Namespace, runs: list[ResultFile], devices: list[Device]) -> None:
    if args.table == "array":
        array_times.show(runs)
    for run in runs:
        if args.table == "bandwidth":
            layouts.show(run)
        if args.json:
            documents.save(run, file_for_device(args.json, run.device, devices))
        if args.plot_file:
            _plot(args, run, file_for_device(args.plot_file, run.device, devices))


def main(args: argparse.Namespace) -> Exit:
    request = _request(args)
    if args.plot or args.plot_errorbars or args.plot_marker:
        args.plot_file = args.plot_file or values.plot_file(f"{args.table}.png")
    sweep = Sweep(request, request.paths.open_build(), args.trials)
    devices = sweep.build.devices(args.device or ("all" if args.table == "array" else None))
    try:
        if args.table == "array":
            array_table.measure(sweep, devices)
        else:
            sizes = parse_sizes([args.mem_size]) if args.mem_size else None
            bandwidth_table.measure(sweep, devices, sizes)
    finally:
        _report(args, sweep.finished_runs, devices)
    return Exit.worst(sweep.exit_codes)
