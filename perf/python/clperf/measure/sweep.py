"""Measures lists of cases, for `run` and the studies."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from clperf.measure import copy_bandwidth, grouping, runner
from clperf.measure.request import Request
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device, label_of
from clperf.model.errors import ClperfError, Exit, UsageError
from clperf.model.results import Result, ResultFile, describe_setup, marked
from clperf.project.build import Build
from clperf.store.known_failures import KnownFailures
from clperf.system import locks, machine
from clperf.system.console import Progress


@dataclass
class Sweep:
    request: Request
    build: Build
    trials: int | None = None
    """None runs them until the minimum has settled."""
    runs: list[ResultFile] = field(default_factory=list)
    """Filled case by case, so an interruption keeps what is done."""

    @property
    def finished_runs(self) -> list[ResultFile]:
        return [run for run in self.runs if run.results]

    @property
    def exit_codes(self) -> list[Exit]:
        return [result.exit_code for run in self.runs for result in run.results]

    def devices(self) -> list[Device]:
        return self.build.devices(self.request.device)

    def _results(self, device: Device, cases: list[Case]) -> Iterator[Result]:
        with Progress(len(cases)) as progress:
            for group in grouping.side_by_side(cases):
                jobs = [self.request.settings.job(self.build, device, case) for case in group]
                for together in grouping.in_groups(jobs, self.build, device):
                    progress.working_on(together[0].case.name)
                    for result in runner.until_settled(together, self.trials):
                        yield from parts.with_parts(result)
                        progress.finished(f"{result.case}{marked(result.verified)}: {result.brief}")

    def measure(
        self, device: Device, devices: list[Device], cases: list[Case], *, with_copy: bool = False
    ) -> None:
        """Adds one run. `with_copy` also finds the device's copy bandwidth."""
        build, settings = self.build, self.request.settings
        names = {case.workload for case in cases}
        folder_of = {name: self.request.paths.rules_folder(build, name) for name in names}
        known = {folder: KnownFailures.load(folder) for folder in set(folder_of.values())}
        with locks.using_devices([device], host=build.uses_host(*cases)):
            run = ResultFile(
                device,
                [],
                notes=machine.observe(device).warnings(),
                commit=settings.commit(build),
                label=label_of(device, devices),
                setup=describe_setup(settings.threads, settings.cold, settings.kernel_path),
                time=round(time.time(), 3),
                complete=False,
            )
            self.runs.append(run)
            run.results.extend(
                known[folder_of[result.workload]].applied(result, device, run.setup)
                for result in self._results(device, cases)
            )
            has_rates = with_copy and any(result.ok and result.bytes for result in run.results)
            copy = copy_bandwidth.of_device(build, device) if has_rates else None
            self.runs[-1] = replace(run, copy_bytes_per_second=copy, complete=True)

    def measure_request(self, *, with_copy: bool = False) -> dict[str, ClperfError]:
        """A run for each device. Returns why workloads did not start, by their names."""
        damaged: dict[str, ClperfError] = {}
        workloads = self.request.workloads(self.build, damaged)
        for error in damaged.values():
            if isinstance(error, UsageError):
                raise error
        devices = self.devices()
        for device in devices if workloads else []:
            cases = self.request.cases(workloads, device)
            self.measure(device, devices, cases, with_copy=with_copy)
        return damaged
