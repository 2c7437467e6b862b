"""One device's cases and baselines, as `check` and `baseline` see them."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

from clperf.gate import case_check, drift, kernel_cases, lost_cases, reproduce
from clperf.gate.criteria import Criteria
from clperf.gate.diagnosis import Diagnosis
from clperf.gate.rebuilding import ReferenceSource
from clperf.gate.shelf import Shelf
from clperf.measure.request import Request
from clperf.measure.sampler import Sampler
from clperf.measure.selection import Selection, for_ctest, gate_cases, require_some, with_recorded
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device, label_of
from clperf.model.errors import ClperfError
from clperf.model.job import Job
from clperf.model.results import describe_setup
from clperf.model.verdicts import Finding, Verdict, VerdictFile
from clperf.model.workloads import Workload
from clperf.project.build import Build
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline, Store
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
        self._shelves: dict[Path, Shelf] = {}
        self._shelf_of: dict[str, Shelf] = {}
        self.conditions = machine.Conditions()
        self.baselines: dict[Case, Baseline] = {}
        self.cases: list[Case] = []
        self.damaged: dict[str, str] = {}
        """Why a workload does not start, by its name."""
        self.notes = request.paths.notes()
        self._references = ReferenceSource(build, criteria.rebuilds, self.notes)
        self._as_test = as_test
        self._patience = drift.Patience()
        wanted = request.wanted
        for workload in request.workloads(build, self.damaged):
            stored = self._load(workload)
            self.baselines |= stored
            gated = gate_cases(workload, device, wanted)
            own = for_ctest(workload, stored, wanted) if as_test else wanted
            self.cases += with_recorded(gated, stored, own)
        for name in self.damaged:
            self.shelf(name)
        if not self.damaged:
            require_some(self.cases)

    @classmethod
    def for_each_device(
        cls, request: Request, criteria: Criteria, build: Build, *, as_test: bool = False
    ) -> list[Self]:
        devices = build.devices(request.device)
        return [cls(request, criteria, build, d, label_of(d, devices), as_test) for d in devices]

    def shelf(self, workload: str) -> Shelf:
        if workload not in self._shelf_of:
            folder = self._request.paths.baselines_of(self.build, workload)
            if folder not in self._shelves:
                self._shelves[folder] = Shelf.load(folder, self.device, self._criteria.threshold)
            self._shelf_of[workload] = self._shelves[folder]
        return self._shelf_of[workload]

    @property
    def shelves(self) -> list[Shelf]:
        """Those of its workloads."""
        return list(self._shelves.values())

    def job(self, case: Case) -> Job:
        job = self._request.settings.job(self.build, self.device, case)
        return replace(job, deadline=self._criteria.deadline())

    def can_run(self, case: Case) -> bool:
        return self._request.wanted.names_cases or not lost_cases.why_unrunnable(self.build, case)

    def program_path(self, workload: str) -> str | None:
        """See `Recording.program`."""
        path = self.build.executables[workload]
        given = self.build.is_given(workload)
        return os.path.relpath(path, self.shelf(workload).folder.resolve()) if given else None

    def recorded(self) -> list[tuple[Case, Baseline]]:
        cases = (each for case in self.cases for each in [case, *self.kernels_of(case)])
        return [(case, self.baselines[case]) for case in cases if case in self.baselines]

    def store_for(self, case: Case) -> Store:
        shelf = self.shelf(case.workload)
        return shelf.host_store if self.build.uses_host(case) else shelf.store

    def _load(self, workload: Workload) -> dict[Case, Baseline]:
        shelf = self.shelf(workload.name)
        stored = shelf.store.load(workload.name) | shelf.host_store.load(workload.name)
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
                count += len(with_recorded(cases, self._load(workload), Selection()))
        return max(count, len(self.cases))

    def _answers_for_lost_workloads(self) -> bool:
        """A narrowed run does not. Under CTest, the first test that has a baseline does."""
        wanted, names = self._request.wanted, self._request.paths.workloads
        if not self._as_test:
            return not (names or wanted.names_cases or wanted.variants not in ([], ["all"]))
        recorded = [n for n in self.build.executables if self.shelf(n).store.path(n).exists()]
        first = (recorded or list(self.build.executables))[0]
        if wanted.names_cases or list(map(self.build.find, names)) != [first] or self.damaged:
            return False
        gated = [v.name.lower() for v in self.build.workload(first).variants if v.gated]
        return wanted.variants == gated[:1]

    def unrun(self) -> Iterator[Verdict]:
        """For workloads that do not start, or that have baselines and are gone."""
        found = [Verdict(name, Finding.BROKEN, message=why) for name, why in self.damaged.items()]
        stores = [store for shelf in self.shelves for store in (shelf.store, shelf.host_store)]
        found += lost_cases.of_renamed(self.build, stores)
        if self._answers_for_lost_workloads():
            found += lost_cases.of_other_workloads(self.build, stores, self.notes)
        return (replace(verdict, device=self.label) for verdict in found)

    def notes_on_thresholds(self) -> list[str]:
        names = [case.name for case in self.cases]
        return [
            note
            for shelf in self.shelves
            for note in shelf.thresholds.notes_on_idle_rules(
                shelf.folder, names, self.build.executables, self.device
            )
        ]

    @functools.cached_property
    def _swing_of_cpu(self) -> float:
        """A CPU's moods reach every case, so all of its recordings bear witness."""
        entries = []
        for store in (shelf.host_store for shelf in self.shelves):
            for workload in store.workloads():
                with contextlib.suppress(ClperfError):
                    entries += [baseline.entry for baseline in store.load(workload).values()]
        return drift.usual_swing(entries)

    def _policy(self, case: Case, suite_size: int) -> Policy:
        thresholds = self.shelf(case.workload).thresholds
        return Policy(thresholds.lookup(case.name, self.device), suite_size)

    def _judge(self, case: Case, policy: Policy, sample: Sampler) -> Verdict:
        if not self.can_run(case):
            return lost_cases.lost(case.name, lost_cases.why_unrunnable(self.build, case))
        baseline = self.baselines.get(case)
        if baseline is None:
            why = lost_cases.why_new(self.store_for(case), case)
            return case_check.unjudged(self.job(case), why, sample)
        on_cpu = self.device.type == "cpu" or self.build.uses_host(case)
        watched = self.shelf(case.workload).thresholds.watched(case.name, self.device)
        gate = case_check.Gate(
            baseline,
            lambda: self._references.get(case.workload, baseline.recording),
            policy,
            self.conditions,
            self._swing_of_cpu if on_cpu else drift.usual_swing([baseline.entry]),
            self._criteria.all_cores,
            sample,
            Diagnosis.on(self.build, self.device, watched),
            self._patience,
        )
        verdict = gate.check(self.job(case))
        if verdict.verdict is Finding.SKIPPED and not self._request.settings.kernel_path:
            return lost_cases.lost(case.name, f"it is skipped now: {verdict.message}")
        return verdict

    def _reproduce(self, case: Case) -> str:
        if not self.can_run(case):
            return ""
        flags = reproduce.repeated_flags(self._request, self._criteria) | {
            "device": self.device.index,
            "build-dir": self.build.folder,
            "baselines": self.shelf(case.workload).folder,
        }
        return reproduce.command_for(case, ["check", self.build.word_for(case.workload)], flags)

    def kernels_of(self, whole: Case) -> list[Case]:
        """The recorded cases of an application's kernels."""
        return [c for c in self.baselines if parts.part_of(c) and parts.whole_of(c) == whole]

    def _judge_family(self, case: Case, suite_size: int) -> list[Verdict]:
        policy = functools.partial(self._policy, suite_size=suite_size)
        recorded = kernel_cases.recorded_times(self.baselines, case)
        return kernel_cases.judge_case(
            self.build, self._criteria, case, self._judge, policy, recorded
        )

    def families(self, suite_size: int) -> Iterator[list[Verdict]]:
        """For each case its verdict, and after an application's those of its kernels."""

        def completed(whole: Case, verdict: Verdict) -> Verdict:
            is_whole = verdict.case == whole.name
            baseline = self.baselines.get(whole if is_whole else Case.parse(verdict.case))
            recording = baseline.entry.recording if baseline else ""
            verdict = replace(verdict, baseline=recording, setup=self.setup(whole))
            return self.shelf(whole.workload).known.applied(verdict, self.device, verdict.setup)

        def judged(case: Case) -> list[Verdict]:
            return [completed(case, verdict) for verdict in self._judge_family(case, suite_size)]

        return kernel_cases.judge_each(
            self._criteria, self.cases, self.label, judged, self._reproduce
        )

    def verdicts(self, suite_size: int) -> Iterator[Verdict]:
        """One for each case, which says whether it is to be recorded anew."""
        return map(kernel_cases.standing_for_all, self.families(suite_size))


def check(suites: list[Suite], report: VerdictFile, *, as_test: bool) -> Iterator[Verdict]:
    """Judges every case. The devices and the machine's state go into `report`."""
    suite_size = sum(s.size_of_whole() if as_test else len(s.cases) for s in suites)
    for suite in suites:
        with suite.measuring():
            report.devices[suite.label] = suite.device
            report.notes.extend(suite.conditions.warnings())
            report.notes.extend(suite.notes_on_thresholds())
            try:
                yield from suite.unrun()
                yield from itertools.chain.from_iterable(suite.families(suite_size))
            finally:
                report.notes.extend(suite.notes)
