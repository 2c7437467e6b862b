"""`table array`."""

import argparse
import math
from dataclasses import replace
from pathlib import Path

from clperf.commands import options
from clperf.measure import sweep
from clperf.measure.selection import select
from clperf.model.results import Case, Device, Result, ResultFile
from clperf.model.sizes import show_size
from clperf.project.build import Build
from clperf.reporters import terminal
from clperf.reporters.results import brief, show_remarks
from clperf.reporters.terminal import say
from clperf.system import locks

SIZES = [10**power for power in range(3, 7)]


def measure(
    args: argparse.Namespace, build: Build, devices: list[Device], runs: list[ResultFile]
) -> None:
    from clperf.studies import python_peers

    workload = build.workload("array")
    asked = options.selection(args, [workload])
    sizes = sorted(workload.sweep(workload.cpu_sizes) if asked.sweep else asked.sizes or SIZES)
    wanted = replace(asked, settings={"op": ["all"]} | asked.settings, sizes=sizes, sweep=False)
    cases = select(workload, devices[0], wanted)
    with locks.using_devices([], host=True):
        numpy = [python_peers.measure(replace(case, variant="numpy")) for case in cases]
    for device in devices:
        try:
            sweep.run_cases(args, build, device, devices, cases, runs)
        finally:
            # Completion counts, so the device's own clock does not.
            for run in (run for run in runs if run.device is device):
                run.results[:] = [replace(r, device_samples_ns=None) for r in run.results] + numpy


def wins_from(speed_ups: dict[int, float]) -> str:
    """Where the speed-up passes 1 for good, by interpolating the logarithms."""
    sizes = sorted(speed_ups)
    losses = [size for size in sizes if speed_ups[size] <= 1]
    if not losses:
        return f"{show_size(sizes[0])} or less" if sizes else ""
    if losses[-1] == sizes[-1]:
        return f"not by {show_size(sizes[-1])}"
    low, high = losses[-1], sizes[sizes.index(losses[-1]) + 1]
    part = -math.log(speed_ups[low]) / math.log(speed_ups[high] / speed_ups[low])
    return f"about {float(f'{low * (high / low) ** part:.2g}'):.0f}"


def _row(own: dict[int, Result], numpy: dict[int, Result], sizes: list[int]) -> list[str]:
    speed_ups = {n: numpy[n].best_ns / r.best_ns for n, r in own.items() if r.ok and numpy[n].ok}
    cells = [
        (brief(own[n]) if n in own else "") + (f" ({speed_ups[n]:.2f}x)" if n in speed_ups else "")
        for n in sizes
    ]
    return [*cells, wins_from(speed_ups)]


def show(runs: list[ResultFile]) -> None:
    def times(run: ResultFile, op: str, variant: str) -> dict[int, Result]:
        return {r.size: r for r in run.results if (r.params["op"], r.variant) == (op, variant)}

    if not runs:
        return
    cases = [Case.parse(result.case) for result in runs[0].results]
    sizes, rows = sorted({case.size for case in cases}), []
    for op in dict.fromkeys(dict(case.params)["op"] for case in cases):
        numpy = times(runs[0], op, "numpy")
        rows.append([op, "NumPy", *(brief(numpy[size]) for size in sizes), ""])
        rows += [["", r.device.index, *_row(times(r, op, "tuned"), numpy, sizes)] for r in runs]
    for run in runs:
        say(f"{run.device.index}: {run.device.name}")
    say("float32; host clock, completion included; in brackets, the speed-up over NumPy")
    terminal.table(["operation", "on", *(f">n = {show_size(n)}" for n in sizes), "wins from"], rows)
    for run in runs:
        show_remarks(run)


def plot(_args: argparse.Namespace, run: ResultFile, path: Path) -> None:
    from clperf.reporters import sweep_plot

    sweep_plot.write(run, path)
