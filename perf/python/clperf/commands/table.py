"""bandwidth: copy, read-only and write-only kernels over memory layouts. array: the operations of
an array library on every device, beside NumPy. --type and --set narrow or widen either table."""

import argparse

from clperf.commands import options, values
from clperf.measure import sweep
from clperf.model.errors import Exit, UsageError
from clperf.model.results import ResultFile
from clperf.project import project_paths
from clperf.system import documents

TABLES = {"bandwidth": table_bandwidth, "array": table_array}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", choices=TABLES)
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


def main(args: argparse.Namespace) -> Exit:
    table, args.workloads = TABLES[args.table], [args.table]
    own = ["global_threads", "local_threads", "mem_size", "plot_errorbars", "plot_marker"]
    for name in (name for name in own if getattr(args, name) and args.table != "bandwidth"):
        raise UsageError(f"--{name.replace('_', '-')} is for `table bandwidth`")
    if args.variant:
        raise UsageError("a table has its own variants; `run` compares others")
    if args.plot or args.plot_errorbars or args.plot_marker:
        args.plot_file = args.plot_file or values.plot_file(f"{args.table}.png")
    build = project_paths.open_build(args)
    devices = build.devices(args.device or ("all" if args.table == "array" else None))
    runs: list[ResultFile] = []
    try:
        table.measure(args, build, devices, runs)
    finally:
        finished = [run for run in runs if run.results]
        table.show(finished)
        for run in finished:
            if args.json:
                documents.save(run, project_paths.file_for_device(args.json, run.device, devices))
            if args.plot_file:
                table.plot(
                    args, run, project_paths.file_for_device(args.plot_file, run.device, devices)
                )
    return sweep.exit_code(runs)
