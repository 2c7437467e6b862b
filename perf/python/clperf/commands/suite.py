"""One device's cases and baselines, as `check` and `baseline` see them."""

import argparse
import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from clperf import gate, locks, machine, references
from clperf.baselines import Baseline, Store
from clperf.build import Build
from clperf.commands import conclusion, options
from clperf.errors import ClperfError, UsageError
from clperf.judge import Policy
from clperf.model import Case, Device, Finding, Verdict, describe_setup, label_of
from clperf.reporters import terminal
from clperf.runner import Job
from clperf.selection import Selection, can_run, gate_cases, runs_on_host, with_recorded
from clperf.thresholds import load_thresholds


class Suite:
    """Every stored file is read at the start, so a bad one is refused before any measuring."""

    def __init__(self, args: argparse.Namespace, build: Build, device: Device, label: str) -> None:
        self._args, self.build, self.device, self.label = args, build, device, label
        self._folder = options.baselines_folder(args, build)
        self._thresholds = load_thresholds(self._folder, args.threshold)
        self.store = Store.for_device(self._folder, device)
        self._host_store = Store.for_host_of(self._folder, device)
        self.conditions = machine.Conditions()
        self.baselines: dict[Case, Baseline] = {}
        self.cases: list[Case] = []
        workloads = build.workloads(args.workloads)
        wanted = options.selection(args, workloads)
        for workload in workloads:
            stored = self._load(workload.name)
            self.baselines |= stored
            self.cases += with_recorded(gate_cases(workload, device, wanted), stored, wanted)
        if not self.cases:
            raise UsageError("no workload has this combination of variant, type and parameters")

    @classmethod
    def for_each_device(cls, args: argparse.Namespace, build: Build) -> list[Self]:
        devices = build.devices(args.device)
        return [cls(args, build, device, label_of(device, devices)) for device in devices]

    def job(self, case: Case) -> Job:
        return options.job(self._args, self.build, self.device, case)

    def can_run(self, case: Case) -> bool:
        known = case.workload in self.build.executables
        return known and can_run(self.build.workload(case.workload), case)

    def _on_host(self, case: Case) -> bool:
        return self.can_run(case) and runs_on_host(self.build.workload(case.workload), case)

    def store_for(self, case: Case) -> Store:
        return self._host_store if self._on_host(case) else self.store

    def _load(self, workload: str) -> dict[Case, Baseline]:
        return self.store.load(workload) | self._host_store.load(workload)

    @contextlib.contextmanager
    def measuring(self) -> Iterator[None]:
        with locks.using_devices([self.device], host=any(map(self._on_host, self.cases))):
            self.conditions = machine.observe(self.device)
            yield

    def size_of_whole(self) -> int:
        """The cases of all tests that CTest runs, which share one allowance of false alarms."""
        count = 0
        for name in self.build.executables:
            # A damaged workload fails its own test, and need not fail this one.
            with contextlib.suppress(ClperfError):
                cases = gate_cases(self.build.workload(name), self.device, Selection())
                count += len(with_recorded(cases, self._load(name), Selection()))
        return max(count, len(self.cases))

    def _judge(self, case: Case, suite_size: int) -> Verdict:
        if not self.can_run(case):
            message = "it has a baseline, but this build no longer has the case"
            return Verdict(case.name, Finding.SKIPPED, message=message)
        baseline = self.baselines.get(case)
        if baseline is None:
            why = "there is no baseline; `perf.py baseline record --missing` makes one"
            return gate.unjudged(self.job(case), why)
        policy = Policy(self._thresholds.lookup(case.name, self.device), suite_size)
        reference = references.find(baseline.recording.reference, case.workload)
        return gate.Gate(baseline, reference, policy, self.conditions).check(self.job(case))

    def _reproduce(self, case: Case) -> str:
        flags = options.repeated_flags(self._args) | {
            "device": self.device.index,
            "build-dir": self.build.folder,
            "baselines": self._folder,
            "fail-on-drift": getattr(self._args, "fail_on_drift", False),
        }
        return options.command_for(case, ["check"], flags)

    def verdicts(self, suite_size: int) -> Iterator[Verdict]:
        failing = conclusion.failing_findings(self._args)
        with terminal.Progress(len(self.cases)) as progress:
            for case in self.cases:
                progress.working_on(case.name)
                began = time.monotonic()
                verdict = self._judge(case, suite_size)
                progress.finished(f"{case.name}: {verdict.verdict}")
                baseline = self.baselines.get(case)
                settings = baseline.entry if baseline else self._args
                threads = (
                    settings.threads if self.device.type == "cpu" or self._on_host(case) else 0
                )
                yield replace(
                    verdict,
                    device=self.label,
                    baseline=baseline.entry.recording if baseline else "",
                    setup=describe_setup(threads, settings.cold, self._args.kernel_path),
                    seconds=round(time.monotonic() - began, 3),
                    reproduce=self._reproduce(case) if verdict.verdict in failing else "",
                )
