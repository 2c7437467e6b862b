"""`table bandwidth`."""

import argparse
from dataclasses import replace
from pathlib import Path

from clperf.commands import options
from clperf.measure import sweep
from clperf.measure.selection import Selection, require_some, select
from clperf.model.errors import UsageError
from clperf.model.results import Case, Device, ResultFile
from clperf.model.sizes import parse_sizes
from clperf.model.workloads import Workload
from clperf.project.build import Build
from clperf.reporters import layouts

# Beyond the caches, and quick enough for over a hundred kernels.
CPU_BYTES, GPU_BYTES = 32 << 20, 256 << 20

# Crossing every axis gives 360 kernels. Unless they are set, the last two vary on copies alone.
EVERY = {"access": ["all"], "element": ["all"], "layout": ["all"]}
ASIDES = {
    "restrict": {"restrict": ["false"], "element": ["scalar", "vec4", "complex3"]},
    "align": {"align": ["8", "16", "32"], "element": ["complex3", "complex9"]},
}


def _is_meaningful(case: Case) -> bool:
    params = dict(case.params)
    if params["element"].startswith("complex"):
        return not ("align" in params and params.get("layout") == "soa")
    return not {"layout", "align"} & params.keys()


def _cases(workload: Workload, device: Device, wanted: Selection, sizes: list[int]) -> list[Case]:
    parts = [EVERY]
    parts += [ASIDES[axis] for axis in ASIDES if not wanted.settings.keys() & {*EVERY, *ASIDES}]
    cases = []
    for type_name in [t for t in workload.types if {t, "all"} & {*(wanted.types or ["all"])}]:
        counts = wanted.sizes or [max(size // workload.types[type_name], 1) for size in sizes]
        own = Selection(["layout"], [type_name], sizes=counts, sweep=wanted.sweep)
        found = [
            case
            for part in parts
            for case in select(workload, device, replace(own, settings=part | wanted.settings))
        ]
        cases += select(workload, device, replace(own, variants=["driver"]))
        cases += list(filter(_is_meaningful, found)) or found
    return require_some(cases)


def measure(
    args: argparse.Namespace, build: Build, devices: list[Device], runs: list[ResultFile]
) -> None:
    if args.mem_size and args.sizes is not None:
        raise UsageError("give --mem-size in bytes or --sizes in elements, not both")
    threads = {"global": args.global_threads, "local": args.local_threads}
    args.set += [f"{name}={values}" for name, values in threads.items() if values]
    workload = build.workload("bandwidth")
    wanted = options.selection(args, [workload])
    for device in devices:
        default = GPU_BYTES if device.type == "gpu" else CPU_BYTES
        sizes = parse_sizes([args.mem_size]) if args.mem_size else [default]
        cases = _cases(workload, device, wanted, sizes)
        sweep.run_cases(args, build, device, devices, cases, runs)


def show(runs: list[ResultFile]) -> None:
    for run in runs:
        layouts.show(run)


def plot(args: argparse.Namespace, run: ResultFile, path: Path) -> None:
    from clperf.reporters import layout_plot

    layout_plot.write(run, path, args.plot_marker, with_errors=args.plot_errorbars)
