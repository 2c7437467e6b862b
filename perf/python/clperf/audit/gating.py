"""Sets the gate's own judge on work that an audit has slowed, or has left as it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from clperf.gate.drift import Surroundings
from clperf.gate.judge_case import CaseJudge
from clperf.gate.old_side import NoOldCodeError, OldSide, Recorded, Unavailable
from clperf.measure.drift_search import Patience, usual_swing
from clperf.measure.probing import Probe
from clperf.measure.sampler import FRESH, Sampler
from clperf.model.cases import Case
from clperf.model.job import Job
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline


@dataclass
class _AsIfEdited(Recorded):
    """The candidate counts as changed, whatever its files are."""

    recorded: Job

    def job(self, new: Job) -> Job:
        return super().job(self.recorded)

    def is_same_code(self, new: Probe) -> bool:
        return False

    def is_plainly_other(self, new: Job) -> bool:
        return True


@dataclass(frozen=True)
class AuditedGate:
    baselines: dict[Case, Baseline]
    policy_for: Callable[[Case], Policy]
    stored_only: bool

    def judge(
        self, recorded: Job, candidate: Job, policy: Policy, sample: Sampler = FRESH
    ) -> CaseJudge:
        baseline = self.baselines[recorded.case]
        if recorded.case != candidate.case:
            baseline = replace(baseline, entry=replace(baseline.entry, outputs=None, terms=None))
        lost = Unavailable(NoOldCodeError("the audit leaves the reference out"), baseline)
        old: OldSide = _AsIfEdited(baseline, recorded.case.workload, lambda: lost, recorded)
        swing = usual_swing(each.entry for each in self.baselines.values())
        around = Surroundings(baseline.recording.conditions, swing, Patience())
        return CaseJudge(candidate, lost if self.stored_only else old, policy, sample, around)
