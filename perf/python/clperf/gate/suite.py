"""One device's cases and baselines, as `check` and `baseline` see them."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from clperf.gate import case_check, reproduce, verdict_report
from clperf.gate.criteria import Criteria
from clperf.measure.request import Request
from clperf.measure.selection import Selection, for_ctest, gate_cases, require_some, with_recorded
from clperf.model.cases import Case
from clperf.model.devices import Device, label_of
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.results import describe_setup
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.model.workloads import Workload
from clperf.project.build import Build
from clperf.stats.judge import Policy
from clperf.store import references
from clperf.store.baselines import Baseline, Store
from clperf.store.known_failures import KnownFailures
from clperf.store.thresholds import load_thresholds
from clperf.system import locks, machine


class Suite:
    """Every stored file is read at the start, so a bad one is refused before any measuring."""

    def __init__(
        self,
        request: Request,
        criteria: Criteria,
        build: Build,
        device: Device,
        label: str,
        as_test: bool = False,
    ) -> None:
        """`as_test` makes it one of CTest's tests."""
        self._request, self._criteria = request, criteria
        self.build, self.device, self.label = build, device, label
        self._folder = request.paths.baselines_folder(build)
        self._thresholds = load_thresholds(self._folder, criteria.threshold)
        self.store = Store.for_device(self._folder, device)
        self._host_store = Store.for_host_of(self._folder, device)
        self.conditions = machine.Conditions()
        self.baselines: dict[Case, Baseline] = {}
        self.cases: list[Case] = []
        self.known = KnownFailures.load(self._folder)
        self.damaged: dict[str, str] = {}
        """Why a workload does not start, by its name."""
        wanted = request.wanted
        for workload in request.workloads(build, self.damaged):
            stored = self._load(workload)
            self.baselines |= stored
            gated = gate_cases(workload, device, wanted)
            own = for_ctest(workload, stored, wanted) if as_test else wanted
            self.cases += with_recorded(workload, gated, stored, own)
        if not self.damaged:
            require_some(self.cases)

    @classmethod
    def for_each_device(
        cls, request: Request, criteria: Criteria, build: Build, *, as_test: bool = False
    ) -> list[Self]:
        devices = build.devices(request.device)
        return [cls(request, criteria, build, d, label_of(d, devices), as_test) for d in devices]

    def job(self, case: Case) -> Job:
        return self._request.settings.job(self.build, self.device, case)

    def recorded(self) -> list[tuple[Case, Baseline]]:
        return [(case, self.baselines[case]) for case in self.cases if case in self.baselines]

    def store_for(self, case: Case) -> Store:
        return self._host_store if self.build.uses_host(case) else self.store

    def _load(self, workload: Workload) -> dict[Case, Baseline]:
        stored = self.store.load(workload.name) | self._host_store.load(workload.name)
        return {workload.respelt(case): baseline for case, baseline in stored.items()}

    def setup(self, case: Case) -> str:
        baseline = self.baselines.get(case)
        asked = self._request.settings
        settings = baseline.entry if baseline else asked
        on_cpu = self.device.type == "cpu" or self.build.uses_host(case)
        return describe_setup(settings.threads * on_cpu, settings.cold, asked.kernel_path)

    @contextlib.contextmanager
    def measuring(self) -> Iterator[None]:
        with locks.using_devices([self.device], host=self.build.uses_host(*self.cases)):
            self.conditions = machine.observe(self.device)
            yield

    def size_of_whole(self) -> int:
        """The cases of all tests that CTest runs, which share one allowance of false alarms."""
        count = 0
        for name in self.build.executables:
            # A damaged workload fails its own test, and need not fail this one.
            with contextlib.suppress(ClperfError):
                workload = self.build.workload(name)
                cases = gate_cases(workload, self.device, Selection())
                count += len(with_recorded(workload, cases, self._load(workload), Selection()))
        return max(count, len(self.cases))

    def _judge(self, case: Case, suite_size: int) -> Verdict:
        if not self.build.has(case):
            message = "it has a baseline, but this build no longer has the case"
            return Verdict(case.name, Finding.SKIPPED, message=message)
        baseline = self.baselines.get(case)
        if baseline is None:
            why = "there is no baseline; `baseline record --missing` makes one"
            return case_check.unjudged(self.job(case), why)
        policy = Policy(self._thresholds.lookup(case.name, self.device), suite_size)
        reference = references.find(baseline.recording.reference, case.workload)
        return case_check.Gate(baseline, reference, policy, self.conditions).check(self.job(case))

    def _reproduce(self, case: Case) -> str:
        flags = reproduce.repeated_flags(self._request, self._criteria) | {
            "device": self.device.index,
            "build-dir": self.build.folder,
            "baselines": self._folder,
        }
        return reproduce.command_for(case, ["check", self.build.word_for(case.workload)], flags)

    def verdicts(self, suite_size: int) -> Iterator[Verdict]:
        def judged(case: Case) -> Verdict:
            baseline = self.baselines.get(case)
            verdict = replace(
                self._judge(case, suite_size),
                baseline=baseline.entry.recording if baseline else "",
                setup=self.setup(case),
            )
            return self.known.applied(verdict, self.device, verdict.setup)

        return verdict_report.judge_each(
            self._criteria, self.cases, self.label, judged, self._reproduce
        )


def check(suites: list[Suite], report: VerdictFile, *, as_test: bool) -> Iterator[Verdict]:
    """Judges every case. The devices and the machine's state go into `report`."""
    suite_size = sum(s.size_of_whole() if as_test else len(s.cases) for s in suites)
    for suite in suites:
        with suite.measuring():
            report.devices[suite.label] = suite.device
            report.notes.extend(suite.conditions.warnings())
            for name, why in suite.damaged.items():
                yield Verdict(name, Finding.BROKEN, message=why, device=suite.label)
            yield from suite.verdicts(suite_size)
