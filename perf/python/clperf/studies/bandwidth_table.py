"""Measures the bandwidth of reads, writes and copies in each memory layout."""

from dataclasses import replace

from clperf.measure.selection import Selection, require_some, select
from clperf.measure.sweep import Sweep
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.workloads import Workload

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


def measure(sweep: Sweep, devices: list[Device], buffer_bytes: list[int] | None) -> None:
    workload, wanted = sweep.build.workload("bandwidth"), sweep.request.wanted
    wanted.validate([workload])
    for device in devices:
        sizes = buffer_bytes or [GPU_BYTES if device.type == "gpu" else CPU_BYTES]
        sweep.measure(device, devices, _cases(workload, device, wanted, sizes))
