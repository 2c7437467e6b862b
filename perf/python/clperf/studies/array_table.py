"""Measures array operations on each device, and with NumPy."""

import math
from dataclasses import replace

from clperf.measure.selection import select
from clperf.measure.sweep import Sweep
from clperf.model.devices import Device
from clperf.model.sizes import show_size
from clperf.system import locks

SIZES = [10**power for power in range(3, 7)]


def measure(sweep: Sweep, devices: list[Device]) -> None:
    from clperf.studies import python_peers

    workload = sweep.build.workload("array")
    asked = sweep.request.wanted
    asked.validate([workload])
    sizes = sorted(workload.sweep(workload.cpu_sizes) if asked.sweep else asked.sizes or SIZES)
    wanted = replace(asked, settings={"op": ["all"]} | asked.settings, sizes=sizes, sweep=False)
    cases = select(workload, devices[0], wanted)
    with locks.using_devices([], host=True):
        numpy = [python_peers.measure(replace(case, variant="numpy")) for case in cases]
    for device in devices:
        try:
            sweep.measure(device, devices, cases)
        finally:
            # Completion counts, so the device's own clock does not.
            for run in (run for run in sweep.runs if run.device is device):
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
