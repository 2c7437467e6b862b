"""Judges an application together with its kernels, from the same runs."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from clperf.gate import verdict_report
from clperf.gate.criteria import Criteria
from clperf.measure.sampler import FRESH, Sampler
from clperf.measure.shared_runs import SharedRuns
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding, Method, Verdict
from clperf.project.build import Build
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
    judge_case: Callable[[Case, Policy, Sampler], Verdict]
    policy_for: Callable[[Case], Policy]
    recorded: Times | None = None
    """The kernels' stored times. None takes them from the second side that is probed."""
    runs: SharedRuns = field(default_factory=SharedRuns)

    def _now(self) -> Times:
        return _times(self.runs.probes()[0]) if self.runs.probes() else {}

    def _before(self) -> Times:
        if self.recorded is not None:
            return self.recorded
        return _times(self.runs.probes()[-1]) if self.runs.probes() else {}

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
        verdict = self.judge_case(case, self._policy(case), self.runs)
        if verdict.verdict is Finding.INCONCLUSIVE and self.runs.has_failed():
            return replace(verdict, message=CUT_SHORT)
        if not parts.part_of(case) or verdict.verdict is not Finding.SLOWER:
            return verdict
        if self._may_be_fused((verdict.time_ns or 0) - (verdict.baseline_ns or 0)):
            return replace(verdict, verdict=Finding.SKIPPED, message=FUSED, causes=[])
        return verdict

    def _shown(self, name: str, whole: Verdict) -> Verdict:
        case, before, now = parts.case_for(self.whole, name), self._before(), self._now()
        if name not in now:
            return Verdict(case.name, Finding.SKIPPED, message=GONE, baseline_ns=before[name])
        timed = Verdict(case.name, Finding.NEW, clock=Clock.DEVICE, time_ns=now[name], processes=1)
        if whole.verdict is Finding.NEW:
            return replace(timed, message=whole.message)
        if name not in before:
            return replace(timed, message=APPEARED)
        shifts = _shifts(self.runs.pairs(), name)
        ratio = math.exp(statistics.median(shifts)) if shifts else now[name] / before[name]
        return replace(
            timed,
            verdict=Finding.SKIPPED,
            message=MINOR,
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
    """Whoever fails on `inconclusive`, or gives a budget, gets all the pairs that it takes."""
    runs = SharedRuns()
    if not (criteria.strict or criteria.case_budget or criteria.budget):
        runs.patience_ns = PATIENCE_NS
    return runs


def judge_case(
    build: Build,
    criteria: Criteria,
    case: Case,
    judge_one: Callable[[Case, Policy, Sampler], Verdict],
    policy_for: Callable[[Case], Policy],
    recorded: Times | None = None,
) -> list[Verdict]:
    """Its verdict, and if it is a whole application, those of its kernels."""
    has_kernels = build.has(case) and build.workload(case.workload).has_kernel_cases
    if has_kernels and not parts.part_of(case):
        return Family(case, judge_one, policy_for, recorded, runs_for(criteria)).verdicts()
    return [judge_one(case, policy_for(case), FRESH)]


def recorded_times(baselines: Mapping[Case, Baseline], whole: Case) -> Times:
    return {
        part: statistics.median(baseline.entry.minima_ns)
        for case, baseline in baselines.items()
        if (part := parts.part_of(case)) and parts.whole_of(case) == whole
    }


def judge_each(
    criteria: Criteria,
    cases: list[Case],
    device: str,
    judge_family: Callable[[Case], list[Verdict]],
    reproduce: Callable[[Case], str],
) -> Iterator[list[Verdict]]:
    """`verdict_report.judge_each`, where a case may bring the verdicts of its kernels along."""
    kernels: list[Verdict] = []

    def judged(case: Case) -> Verdict:
        whole, *kernels[:] = judge_family(case)
        return whole

    for whole in verdict_report.judge_each(criteria, cases, device, judged, reproduce):
        commands = (reproduce(Case.parse(v.case)) if criteria.fails(v) else "" for v in kernels)
        yield [whole, *(replace(v, device=device, reproduce=next(commands)) for v in kernels)]
        kernels.clear()


def standing_for_all(family: list[Verdict]) -> Verdict:
    """Kernels are recorded with their program, so a change in any of them is one of the whole."""
    whole, *kernels = family
    changed = [v for v in kernels if v.verdict is not Finding.PASS and v.message != MINOR]
    if whole.verdict is not Finding.PASS or not changed:
        return whole
    worst = min(changed, key=lambda verdict: verdict.severity)
    finding = Finding.NEW if worst.verdict is Finding.SKIPPED else worst.verdict
    return replace(whole, verdict=finding, ratio=worst.ratio, message=worst.message)
