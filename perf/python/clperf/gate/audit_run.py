"""Takes the cases of an audit through their trials."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from clperf.gate import auditor, recorder
from clperf.gate.application_audit import ApplicationSubject
from clperf.gate.auditor import Row, Subject, Trial
from clperf.gate.criteria import Criteria
from clperf.gate.drift import usual_swing
from clperf.gate.kernel_takes import with_kernels
from clperf.measure.request import Request
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.project.build import Build
from clperf.stats.judge import Policy
from clperf.store import references
from clperf.store.thresholds import load_thresholds
from clperf.system import locks, machine
from clperf.system.console import Progress

DEFAULT_WORKLOADS = ["bandwidth", "reduce", "saxpy", "scan", "sort", "transform"]


@dataclass(frozen=True)
class AuditFile:
    device: Device
    rows: list[Row]
    trials: list[Trial]
    notes: list[str]


@dataclass
class Audit:
    request: Request
    criteria: Criteria
    build: Build
    device: Device
    stored_only: bool
    trials: list[Trial] = field(default_factory=list)
    """Filled as they are judged, so an interruption keeps them."""
    notes: list[str] = field(default_factory=list)

    def report(self) -> AuditFile:
        return AuditFile(self.device, auditor.summarise(self.trials), self.trials, self.notes)

    def _cases(self) -> list[Case]:
        # The other built-in workloads' times do not follow their size closely enough.
        usual = [name for name in DEFAULT_WORKLOADS if name in self.build.executables]
        workloads = self.build.workloads(self.request.paths.workloads or usual)
        self.request.wanted.validate(workloads)
        return self.request.cases(workloads, self.device)

    def _subjects(
        self, cases: list[Case], policy_for: Callable[[Case], Policy]
    ) -> Iterator[Subject | ApplicationSubject]:
        build, device, conditions = self.build, self.device, machine.observe(self.device)
        self.notes += conditions.warnings()
        with Progress(len(cases)) as progress:
            jobs = [self.request.settings.job(build, device, parts.whole_of(c)) for c in cases]
            takes = recorder.take(
                jobs, recorder.DEFAULT_PROCESSES, lambda job: progress.working_on(job.case.name)
            )
            for failure in filter(None, (take.failure for take in takes)):
                raise ClperfError(
                    f"cannot audit {failure.case}: {failure.outcome}: {failure.message}"
                )
            where = build.commit, device.site, conditions, recorder.now()
            baselines = {take.job.case: take.baseline(*where) for take in with_kernels(takes)}
            for case, take in zip(cases, takes, strict=True):
                baseline = baselines[take.job.case]
                kept = references.find(baseline.recording.reference, case.workload)
                reference, swing = None if self.stored_only else kept, usual_swing([baseline.entry])
                if build.workload(case.workload).has_kernel_cases:
                    yield ApplicationSubject(
                        take.job, parts.part_of(case), baselines, reference, swing, policy_for
                    )
                else:
                    yield Subject(take.job, baseline, take.runs, reference, swing, policy_for(case))
                progress.finished(f"{case.name}: recorded, spread {baseline.entry.spread:.1%}")

    def run(self, verdicts: int, slowdowns: list[float] | None) -> None:
        """`verdicts` for each slowdown, and for none. By default they are the threshold and twice
        that."""
        cases, folder = self._cases(), self.request.paths.baselines_folder(self.build)
        thresholds = load_thresholds(folder, self.criteria.threshold)

        def policy_for(case: Case) -> Policy:
            return Policy(thresholds.lookup(case.name, self.device))

        largest = max(policy_for(case).threshold for case in cases)
        rows = list(
            dict.fromkeys([0.0, *([largest, 2 * largest] if slowdowns is None else slowdowns)])
        )
        with locks.using_devices([self.device], host=self.build.uses_host(*cases)):
            subjects = list(self._subjects(cases, policy_for))
            with Progress(verdicts * len(rows)) as progress:
                for subject in itertools.islice(itertools.cycle(subjects), verdicts):
                    # The rows take turns, so that all meet the same spells of noise.
                    for slowdown in random.sample(rows, len(rows)):
                        progress.working_on("judging")
                        self.trials.append(trial := subject.trial(slowdown))
                        progress.finished(f"{trial.case} {slowdown:+.1%}: {trial.verdict}")
