"""Judges an application together with its kernels, totals and figures, from the same runs."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clperf.gate import proofs
from clperf.gate.criteria import Criteria
from clperf.gate.judge_case import CaseJudge
from clperf.measure import part_choice
from clperf.measure.part_choice import GATED_SHARE, Times, gated, kernels_in
from clperf.measure.sampler import Sampler
from clperf.measure.shared_runs import SharedRuns
from clperf.model import parts
from clperf.model.cases import Case
from clperf.model.device_use import DeviceUse
from clperf.model.results import Clock
from clperf.model.verdicts import Finding, Method, Missing, Reason, Verdict
from clperf.stats import judge
from clperf.stats.judge import Policy

# A case can be too noisy for any number of pairs, each of which costs two whole runs.
PATIENCE_NS = 12e9
LEAST_MEMORY_CHANGE = 1 << 20

MINOR = (
    f"it is under {GATED_SHARE:.0%} of the kernels' time, or too small in all, to judge by itself"
)
FUSED = "it has taken over from a kernel that is gone, and together they are no slower"
CUT_SHORT = "the application is slower already, so no more runs were spent on this"


@dataclass
class Family:
    """A whole program's case, and those of its parts."""

    whole: Case
    judge_for: Callable[[Case, Policy, Sampler], CaseJudge]
    policy_for: Callable[[Case], Policy]
    recorded: Times
    """The parts' stored times, which serve if the old code does not run."""
    runs: SharedRuns = field(default_factory=SharedRuns)

    def __post_init__(self) -> None:
        self._judge = self.judge_for(self.whole, self._policy(self.whole), self.runs)

    def _now(self) -> Times:
        new = self._judge.new_probe
        return part_choice.times_in(new.result) if new else {}

    def _before(self) -> Times:
        old = self._judge.old_probe
        return part_choice.times_in(old.result) if old else self.recorded

    def _policy(self, case: Case) -> Policy:
        """The family shares the false alarms of one case of the suite. How many parts will be
        judged is not known before the first run, so the whole program has half."""
        policy = self.policy_for(case)
        count = len(gated(self._before(), self._now())) if parts.part_of(case) else 1
        return replace(policy, suite_size=policy.suite_size * 2 * count)

    def _may_be_fused(self, part: str) -> bool:
        return part_choice.may_have_taken_over(part, self._before(), self._now())

    def _has_slower_part(self) -> bool:
        for part in gated(self._before(), self._now()):
            shifts = part_choice.shifts(self.runs.pairs(), part)
            policy = self._policy(parts.case_for(self.whole, part)).main_test()
            looks = (
                judge.judge_lockstep(shifts[:n], policy) for n in judge.LOOKS if n <= len(shifts)
            )
            is_slower = next((j.finding for j in looks if j.final), None) is Finding.SLOWER
            if is_slower and not self._may_be_fused(part):
                return True
        return False

    def _judged(self, case: Case) -> Verdict:
        part = parts.part_of(case)
        own = self.judge_for(case, self._policy(case), self.runs) if part else self._judge
        verdict = own.verdict()
        if verdict.missing is not Missing.TIME:
            return verdict
        if self.runs.has_failed():
            return replace(verdict, message=CUT_SHORT, reason=Reason.CUT_SHORT)
        # Copying is at the mercy of the memory's other users, so only what it shows counts.
        is_unclear = part == parts.ALL_TRANSFERS and (verdict.interval or [1])[0] <= 1
        return verdict.overruled(Finding.SKIPPED, Reason.MINOR_PART) if is_unclear else verdict

    def _shown(self, part: str, whole: Verdict) -> Verdict:
        case, before, now = parts.case_for(self.whole, part), self._before(), self._now()
        if part not in now:
            gone = "the program no longer has it, so the totals decide"
            return Verdict(case.name, Finding.SKIPPED, message=gone, baseline_ns=before[part])
        timed = Verdict(case.name, Finding.NEW, clock=Clock.DEVICE, time_ns=now[part], processes=1)
        if whole.verdict is Finding.NEW:
            return replace(timed, message=whole.message, reason=whole.reason)
        if part not in before:
            return replace(timed, message="the old code did not have it, so the totals decide")
        shifts = part_choice.shifts(self.runs.pairs(), part)
        ratio = math.exp(statistics.median(shifts)) if shifts else now[part] / before[part]
        return replace(
            timed.overruled(Finding.SKIPPED, Reason.MINOR_PART),
            message=MINOR,
            ratio=ratio,
            baseline_ns=now[part] / ratio,
            method=Method.LOCKSTEP if shifts else Method.STORED,
            unchanged=whole.unchanged,
        )

    def _parts(self, whole: Verdict) -> dict[str, Verdict]:
        before, now = self._before(), self._now()
        judged = [] if whole.verdict is Finding.NEW else gated(before, now)
        found = {part: self._judged(parts.case_for(self.whole, part)) for part in judged}
        total = found.get(parts.ALL_KERNELS)
        for part in filter(self._may_be_fused, found) if total and not total.fails else []:
            if found[part].verdict is Finding.SLOWER:
                found[part] = replace(
                    found[part].overruled(Finding.SKIPPED), message=FUSED, causes=[]
                )
        # A baseline of an earlier version has no totals, which only the old code can then give.
        others = [
            p
            for p in {**now, **before}
            if p in before or not p.startswith(parts.TOTAL) or not whole.ratio
        ]
        return found | {part: self._shown(part, whole) for part in others if part not in found}

    def _memory(self, old: DeviceUse, new: DeviceUse) -> Verdict:
        """It needs no statistics. Where the peak varies, the closest of the two sides' count."""
        case = parts.case_for(self.whole, parts.MEMORY)
        peaks = [[parts.whole_in(run).use.peak_bytes for run in pair] for pair in self.runs.pairs()]
        olds, news = zip([old.peak_bytes, new.peak_bytes], *peaks, strict=True)
        before, now, threshold = max(olds), min(news), self.policy_for(case).threshold
        has_grown = now - before > max(threshold * before, LEAST_MEMORY_CHANGE)
        figures = Verdict(
            case.name,
            Finding.SLOWER if has_grown else Finding.INCONCLUSIVE,
            ratio=now / before if before and now else None,
            method=Method.LOCKSTEP,
            message="; ".join(
                filter(
                    None, ["it needs more device memory" if has_grown else "", new.leak_since(old)]
                )
            ),
            threshold=threshold,
            unit="B",
            values=[before, now],
        )
        # The whole program's case answers for the other proofs.
        return proofs.earned(figures, Finding.PASS, proofs.Proofs(None, None, None, None, None))

    def verdicts(self) -> list[Verdict]:
        """The whole program's comes first. One that did not run well has no others."""
        self.runs.has_failed = self._has_slower_part
        whole = self._judged(self.whole)
        if whole.time_ns is None or self._judge.new_probe is None:
            return [whole]
        new, old = parts.whole_in(self._judge.new_probe.result), self._judge.old_probe
        was = (
            parts.whole_in(old.result).use
            if old
            else replace(new.use, launches=len(kernels_in(self.recorded)))
        )
        if (how := new.use.given_up_since(was)) and not self._judge.trusts_rules:
            return [Verdict(whole.case, Finding.BROKEN, message=how, reason=Reason.GAVE_UP)]
        if whole.verdict is Finding.SLOWER:
            self.runs.has_failed = lambda: True
        found = [
            v.as_rate(new.rates[p], parts.RATE_TIMES_NS) if p in new.rates else v
            for p, v in self._parts(whole).items()
        ]
        if old and whole.missing in (None, Missing.TIME) and (was.peak_bytes or new.use.peak_bytes):
            found.append(self._memory(was, new.use))
        return [whole, *(v.checked_by(whole.checked) if v.time_ns or v.ratio else v for v in found)]


def runs_for(criteria: Criteria) -> SharedRuns:
    """Whoever fails on any `inconclusive`, or gives a budget, gets all the pairs that it takes."""
    runs = SharedRuns()
    if not (criteria.strict or criteria.case_budget or criteria.budget):
        runs.patience_ns = PATIENCE_NS
    return runs
