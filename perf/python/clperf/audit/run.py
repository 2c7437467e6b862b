"""Takes the cases of an audit through their trials."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from clperf.audit.application import ApplicationSubject
from clperf.audit.gating import AuditedGate
from clperf.audit.subject import AuditVerdict, Row, Subject, summarise
from clperf.gate.criteria import Criteria
from clperf.gate.rules import RuleBook
from clperf.measure.request import Request
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.devices import Device
from clperf.model.errors import ClperfError
from clperf.project.build import Build
from clperf.recording import recorder
from clperf.stats.judge import Policy
from clperf.system import locks, machine
from clperf.system.console import Progress

DEFAULT_WORKLOADS = ["bandwidth", "reduce", "saxpy", "scan", "sort", "transform"]


@dataclass(frozen=True)
class AuditFile:
    device: Device
    rows: list[Row]
    trials: list[AuditVerdict]
    notes: list[str]


@dataclass
class Audit:
    request: Request
    criteria: Criteria
    build: Build
    device: Device
    stored_only: bool
    trials: list[AuditVerdict] = field(default_factory=list)
    """Filled as they are judged, so an interruption keeps them."""
    notes: list[str] = field(default_factory=list)

    def report(self) -> AuditFile:
        return AuditFile(self.device, summarise(self.trials), self.trials, self.notes)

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
            takes = []
            for job in jobs:
                progress.working_on(job.case.name)
                takes.append(recorder.prepared(job))
            recorder.measure(
                takes, recorder.DEFAULT_PROCESSES, lambda job: progress.working_on(job.case.name)
            )
            for failure in filter(None, (take.failure for take in takes)):
                raise ClperfError(
                    f"cannot audit {failure.case}: {failure.outcome}: {failure.message}"
                )
            origin = recorder.Origin(build.commit, conditions)
            baselines = {t.job.case: t.baseline(origin) for t in recorder.with_parts(takes)}
            gate = AuditedGate(baselines, policy_for, self.stored_only)
            for case, take in zip(cases, takes, strict=True):
                baseline = baselines[take.job.case]
                if build.workload(case.workload).has_kernel_cases:
                    yield ApplicationSubject(take.job, parts.kernel_in(parts.part_of(case)), gate)
                else:
                    yield Subject(take.job, take.runs, gate)
                progress.finished(f"{case.name}: recorded, spread {baseline.entry.spread:.1%}")

    def run(self, verdicts: int, slowdowns: list[float] | None) -> None:
        """`verdicts` for each slowdown, and for none. By default they are the threshold and twice
        that."""
        cases, folder_of = (
            self._cases(),
            functools.partial(self.request.paths.rules_folder, self.build),
        )
        rules = RuleBook(self.device, self.criteria, folder_of)

        def policy_for(case: Case) -> Policy:
            return Policy(rules.threshold(case.name))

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
