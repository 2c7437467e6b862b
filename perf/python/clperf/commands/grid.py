"""Sweeps a quasi-Monte Carlo problem over n = 2^0..2^m by d = 2^0..2^k, on the host (c) and with
OpenCL (cl). It writes mean seconds to nd_PROBLEM.TAG/, for the whole call with its allocation and
copies (perf) and for the computation alone (process), and a heat map of the speed-up."""

import argparse
import os
import re
from dataclasses import replace
from pathlib import Path

from clperf.commands import options, values
from clperf.measure.sweep import Sweep
from clperf.model.devices import Device
from clperf.model.errors import Exit, UsageError
from clperf.model.results import Outcome, ResultFile
from clperf.project.build import Build
from clperf.reporters.results import show_remarks
from clperf.studies.grids import GridPlan, Grids
from clperf.system import documents, extras, files
from clperf.system.console import say

PROBLEMS = ["lattice", "dnb2", "halton", "fwht", "fft"]
MOST_POWERS = {"m": 31, "k": 10}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, whole = parser.add_argument, values.whole_number
    default = "; default: %(default)s"
    add("-q", "--qrproblem", choices=PROBLEMS, default="lattice", help=default[2:])
    add("-t", "--tag", default="debug", help="ends the folder's name" + default)
    add(
        "-g",
        "--gsscheme",
        choices=["nd", "capped", "tuned"],
        default="tuned",
        help="a work-item for each entry, a few for each compute unit, or our kernel" + default,
    )
    add("-m", "--np2", dest="m", type=whole(0), default=12, help="n goes up to 2^M" + default)
    add("-k", "--dp2", dest="k", type=whole(0), default=6, help="d goes up to 2^K" + default)
    add("-s", "--skip", type=whole(0), default=1, help="first runs that do not count" + default)
    add("-r", "--runs", type=whole(1), default=5, help="runs that are averaged" + default)
    add("-p", "--platform", type=whole(0), help="an index; --device is then one within it")
    add("-f", "--force", action="store_true", help="overwrite the tag's files")
    add("--type", nargs=1, default=["double"], choices=["double", "float"], help="default: double")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="order, shift or vector")
    options.add_build(parser, "-d")
    options.add_measuring(parser, threads=0)
    parser.set_defaults(workloads=["qmc"], variant=[], sizes=None)


def _device(args: argparse.Namespace, build: Build) -> Device:
    selector = (args.device or "").strip()
    if selector.isdecimal():
        selector = f"{args.platform or 0}:{selector}"
    elif args.platform is not None:
        if selector not in ("", os.environ.get("CLPERF_DEVICE")):
            raise UsageError(f'with --platform, --device is an index, and not "{selector}"')
        selector = f"{args.platform}:0"
    device, *others = build.devices(selector)
    if others:
        raise UsageError("a grid is for one device; name it with --device")
    return device


def _write(args: argparse.Namespace, run: ResultFile, folder: Path) -> None:
    from clperf.reporters import grid_plot

    grids, stem = Grids.of(run.results, args.m, args.k, args.skip), f"nd_{args.qrproblem}"
    for name in grids.seconds:
        files.write_atomically(folder / f"{stem}.{name}.csv", grids.csv(name))
    title = f"{args.qrproblem}, scheme {args.gsscheme}, on {run.device.name}"
    grid_plot.write(grids, title, folder / f"{stem}.png")
    if args.json:
        documents.save(run, args.json)
    show_remarks(replace(run, results=[r for r in run.results if r.outcome is not Outcome.SKIPPED]))
    if skipped := [result for result in run.results if result.outcome is Outcome.SKIPPED]:
        say(f"{len(skipped)} cells are empty, such as {skipped[0].case}: {skipped[0].message}")
    say(f"wrote four tables and {stem}.png to {folder}")


def main(args: argparse.Namespace) -> Exit:
    extras.require("matplotlib", "studies")
    for name, most in MOST_POWERS.items():
        if getattr(args, name) > most:
            raise UsageError(f"-{name} is {getattr(args, name)}; the limit is {most}")
    if not re.fullmatch(r"[\w.+ -]+", args.tag):
        raise UsageError(f'the tag is "{args.tag}"; use letters, digits, and any of "._+- "')
    folder = Path(f"nd_{args.qrproblem}.{args.tag}")
    if folder.exists() and not args.force:
        raise UsageError(f"{folder} exists; choose another --tag, or overwrite it with --force")
    files.require_writable(folder / "table.csv")
    request, plan = options.request(args), GridPlan(args.qrproblem, args.gsscheme, args.m, args.k)
    build = request.paths.open_build()
    device, sweep = _device(args, build), Sweep(request, build, args.skip + args.runs)
    try:
        sweep.measure(device, [device], plan.cases(build.workload("qmc"), device, request.wanted))
    finally:
        for run in sweep.finished_runs:
            _write(args, run, folder)
    return Exit.worst(sweep.exit_codes)
