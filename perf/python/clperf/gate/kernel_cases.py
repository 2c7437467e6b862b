"""Judges an application together with its kernels, from the same runs."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from clperf.gate.criteria import Criteria
from clperf.gate.judge_case import CaseJudge
from clperf.measure.sampler import Sampler
from clperf.measure.shared_runs import SharedRuns
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.stats import judge
from clperf.stats.judge import Policy
from clperf.store.baselines import Baseline

Times = Mapping[str, float]

# Of the time of all kernels, before or after the change. A smaller one cannot fail the gate.
GATED_SHARE = 0.02
# A case can be too noisy for any number of pairs, each of which costs two whole runs.
PATIENCE_NS = 12e9

MINOR = f"it has under {GATED_SHARE:.0%} of the kernels' time, so it is shown but not judged"
GONE = "the program no longer launches it; if it was renamed or fused, the whole program decides"
APPEARED = "the old code did not launch it, so the whole program decides"
FUSED = "it may have taken over from a kernel that is gone, so the whole program decides"
CUT_SHORT = "the application is slower already, so no more runs were spent on this"


def _times(result: Result) -> dict[str, float]:
    return {name: min(times) for name, times in parts.parts_in(result).items()}


def _shifts(pairs: list[list[Result]], name: str) -> list[float]:
    both = [(_times(old).get(name), _times(new).get(name)) for old, new in pairs]
    return [math.log(after / before) for before, after in both if before and after]


def gated(before: Times, now: Times) -> list[str]:
    """The kernels that can fail the gate."""

    def is_large(name: str, times: Times) -> bool:
        return times[name] >= GATED_SHARE * sum(times.values())

    return [n for n in now if n in before and (is_large(n, before) or is_large(n, now))]


@dataclass
class Family:
    """A whole program's case, and those of its kernels."""

    whole: Case
    judge_for: Callable[[Case, Policy, Sampler], CaseJudge]
    policy_for: Callable[[Case], Policy]
    recorded: Times
    """The kernels' stored times. Without those, the old side's first run gives them."""
    runs: SharedRuns = field(default_factory=SharedRuns)

    def __post_init__(self) -> None:
        self._judge = self.judge_for(self.whole, self._policy(self.whole), self.runs)

    def _now(self) -> Times:
        return _times(self._judge.new_probe.result) if self._judge.new_probe else {}

    def _before(self) -> Times:
        old = self._judge.old_probe
        return self.recorded or (_times(old.result) if old else {})

    def _policy(self, case: Case) -> Policy:
        """The family shares the false alarms of one case of the suite. How many kernels will be
        judged is not known before the first run, so the whole program has half."""
        policy = self.policy_for(case)
        kernels = len(gated(self._before(), self._now())) if parts.part_of(case) else 1
        return replace(policy, suite_size=policy.suite_size * 2 * kernels)

    def _may_be_fused(self, growth_ns: float) -> bool:
        before, now = self._before(), self._now()
        gone = sum(time for name, time in before.items() if name not in now)
        appeared = sum(time for name, time in now.items() if name not in before)
        return 2 * (gone - appeared) >= growth_ns > 0

    def _has_slower_kernel(self) -> bool:
        before, now, pairs = self._before(), self._now(), self.runs.pairs()
        if not before.keys() <= now.keys():
            return False
        for name in gated(before, now):
            shifts = _shifts(pairs, name)
            policy = self._policy(parts.case_for(self.whole, name)).main_test()
            looks = (
                judge.judge_lockstep(shifts[:n], policy) for n in judge.LOOKS if n <= len(shifts)
            )
            if next((j.finding for j in looks if j.final), None) is Finding.SLOWER:
                return True
        return False

    def _judged(self, case: Case) -> Verdict:
        is_whole = case == self.whole
        verdict = (
            self._judge if is_whole else self.judge_for(case, self._policy(case), self.runs)
        ).verdict()
        if verdict.missing is Missing.TIME and self.runs.has_failed():
            return replace(verdict, message=CUT_SHORT, reason=Reason.CUT_SHORT)
        grown_ns = (verdict.time_ns or 0) - (verdict.baseline_ns or 0)
        if not is_whole and verdict.verdict is Finding.SLOWER and self._may_be_fused(grown_ns):
            return replace(verdict.overruled(Finding.SKIPPED), message=FUSED, causes=[])
        return verdict

    def _shown(self, name: str, whole: Verdict) -> Verdict:
        case, before, now = parts.case_for(self.whole, name), self._before(), self._now()
        if name not in now:
            return Verdict(case.name, Finding.SKIPPED, message=GONE, baseline_ns=before[name])
        timed = Verdict(case.name, Finding.NEW, clock=Clock.DEVICE, time_ns=now[name], processes=1)
        if whole.verdict is Finding.NEW:
            return replace(timed, message=whole.message, reason=whole.reason)
        if name not in before:
            return replace(timed, message=APPEARED)
        shifts = _shifts(self.runs.pairs(), name)
        ratio = math.exp(statistics.median(shifts)) if shifts else now[name] / before[name]
        return replace(
            timed,
            verdict=Finding.SKIPPED,
            message=MINOR,
            reason=Reason.MINOR_KERNEL,
            ratio=ratio,
            baseline_ns=now[name] / ratio,
            method=Method.LOCKSTEP if shifts else Method.STORED,
            unchanged=whole.unchanged,
        )

    def verdicts(self) -> list[Verdict]:
        """The whole program's comes first. One that did not run well has no others."""
        self.runs.has_failed = self._has_slower_kernel
        whole = self._judged(self.whole)
        if whole.time_ns is None:
            return [whole]
        if whole.verdict is Finding.SLOWER:
            self.runs.has_failed = lambda: True
        judged = [] if whole.verdict is Finding.NEW else gated(self._before(), self._now())
        kernels = [
            self._judged(parts.case_for(self.whole, n)) if n in judged else self._shown(n, whole)
            for n in {**self._now(), **self._before()}
        ]
        return [whole, *(v.checked_by(whole.checked) if v.time_ns else v for v in kernels)]


def runs_for(criteria: Criteria) -> SharedRuns:
    """Whoever fails on any `inconclusive`, or gives a budget, gets all the pairs that it takes."""
    runs = SharedRuns()
    if not (criteria.strict or criteria.case_budget or criteria.budget):
        runs.patience_ns = PATIENCE_NS
    return runs


def recorded_times(baselines: Mapping[Case, Baseline], whole: Case) -> Times:
    return {
        part: statistics.median(baseline.entry.minima_ns)
        for case, baseline in baselines.items()
        if (part := parts.part_of(case)) and parts.whole_of(case) == whole
    }
