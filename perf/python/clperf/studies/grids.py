"""Mean seconds of perf_qmc by points and dimensions."""

import statistics
from dataclasses import dataclass, replace
from typing import Self

from clperf.measure.selection import Selection, require_some, select
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import UsageError
from clperf.model.results import Result
from clperf.model.workloads import Workload

Cells = dict[tuple[int, int], float]
"""By n and d."""


@dataclass(frozen=True)
class Grids:
    points: list[int]
    dimensions: list[int]
    seconds: dict[str, Cells]

    @classmethod
    def of(cls, results: list[Result], m: int, k: int, skip: int) -> Self:
        seconds: dict[str, Cells] = {
            name: {} for name in ("c_perf", "c_process", "cl_perf", "cl_process")
        }
        for result in (result for result in results if result.ok):
            side = "c" if result.variant == "host" else "cl"
            scope = "perf" if result.params.get("scope") == "call" else "process"
            samples = (result.device_samples_ns or result.samples_ns or [])[skip:]
            cell = result.size, int(result.params["d"])
            seconds[f"{side}_{scope}"][cell] = statistics.fmean(samples) / 1e9
        return cls([2**p for p in range(m + 1)], [2**p for p in range(k + 1)], seconds)

    def csv(self, name: str) -> str:
        cells = self.seconds[name]
        rows = [["", *map(str, self.dimensions)]] + [
            [str(n), *(f"{cells[n, d]:.6e}" if (n, d) in cells else "" for d in self.dimensions)]
            for n in self.points
        ]
        return "".join(",".join(row) + "\n" for row in rows)

    def speed_ups(self, scope: str) -> Cells:
        host, device = self.seconds[f"c_{scope}"], self.seconds[f"cl_{scope}"]
        return {cell: host[cell] / device[cell] for cell in host.keys() & device.keys()}


@dataclass(frozen=True)
class GridPlan:
    problem: str
    scheme: str
    m: int
    """The points go up to 2^m."""
    k: int
    """The dimensions go up to 2^k."""

    def cases(self, workload: Workload, device: Device, wanted: Selection) -> list[Case]:
        """Each cell, on the host and with OpenCL."""
        wanted.validate([workload])
        for name, chosen in wanted.settings.items():
            if name not in ("order", "shift", "vector") or len(chosen) > 1 or chosen == ["all"]:
                raise UsageError("a grid takes one value for each of order, shift and vector")
        axes = {"problem": [self.problem], "d": [f"1..2^{self.k}"], "scope": ["all"]}
        axes |= wanted.settings
        on_host = Selection(["host"], wanted.types, axes, [2**power for power in range(self.m + 1)])
        opencl = replace(on_host, variants=["tuned"], settings=axes | {"scheme": [self.scheme]})
        return require_some(select(workload, device, on_host) + select(workload, device, opencl))
