"""Judges new code against old code that is at hand. `check`, `compare` and `bisect` share it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clperf.gate import oracle, skipped_work
from clperf.gate.diagnosis import Diagnosis
from clperf.measure.comparison import Comparison, Pair, compare_in_lockstep
from clperf.measure.probing import Probe, in_like_conditions
from clperf.measure.sampler import FRESH, Sampler
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.verdicts import Finding, Method, Verdict
from clperf.stats.judge import Policy
from clperf.system import machine

# Threads that share the cores with the rest of the machine are too noisy for a finer threshold.
ALL_CORES_THRESHOLD = 0.3
# Waking a sleeping thread takes up to this long, whatever the code.
ALL_CORES_SLACK_NS = 20_000
CORES_WERE_BUSY = "other programs kept the cores busy, so a loss of parallelism may not have shown"


def failure_of(probe: Probe, method: Method, side: str = "") -> Verdict:
    result = probe.result
    finding = Finding(result.outcome)
    return Verdict(probe.job.case.name, finding, method=method, message=side + result.message)


@dataclass
class PairCheck:
    policy: Policy
    all_cores: bool = True
    """Whether to follow a comparison on pinned threads with one on every core."""
    sample: Sampler = FRESH
    busy_cores: float = 0.0
    """What other programs were using when the run began."""
    diagnosis: Diagnosis | None = None
    comparisons: list[Comparison] = field(default_factory=list)
    """Everything that `judge` has run, the main comparison first."""

    def _compare(
        self, old: Job, new: Job, pace: Pace, policy: Policy, made: Sequence[Pair] = ()
    ) -> Verdict:
        self.comparisons.append(compare_in_lockstep(old, new, pace, policy, self.sample, made))
        return self.comparisons[-1].verdict(new.case.name, policy)

    def judge(self, old: Probe, new: Probe, pace: Pace) -> Verdict:
        """Both have run without a fault."""
        verdict = self._judge(old, new, pace)
        if self.diagnosis is None or not self.comparisons:
            return verdict
        deciding = self.comparisons[-1 if verdict.ratio == verdict.all_cores_ratio else 0]
        return self.diagnosis.of_pair(verdict, old, new, deciding)

    def _judge(self, old: Probe, new: Probe, pace: Pace) -> Verdict:
        compared = oracle.against_old(old, new, self.sample)
        if isinstance(compared, Verdict):
            return compared
        old, new = oracle.against_itself(old), compared
        if lost := skipped_work.lost_output(old.result.written, new.result):
            return Verdict(new.job.case.name, Finding.WRONG, method=Method.LOCKSTEP, message=lost)
        jobs = in_like_conditions(old, new)
        made = list(zip(old.in_turns, new.in_turns, strict=False))
        verdict = self._compare(*jobs, pace, self.policy, made)
        verdict = skipped_work.doubting_speed_up(verdict, jobs[0], new, self.sample)
        verdict = verdict.with_notes_of(new.result)
        pinned = 0 < new.result.threads < len(os.sched_getaffinity(0))
        undecided = verdict.verdict is Finding.INCONCLUSIVE and self.comparisons[0].out_of_time
        harmless = verdict.verdict in (Finding.PASS, Finding.FASTER, Finding.INCONCLUSIVE)
        if not (self.all_cores and pinned and harmless) or undecided or self.sample.has_failed():
            return verdict
        return self._on_all_cores(verdict, *jobs, new)

    def _on_all_cores(self, pinned: Verdict, old: Job, new: Job, probe: Probe) -> Verdict:
        """One thread cannot see a loss of parallelism."""
        least = max(ALL_CORES_THRESHOLD, ALL_CORES_SLACK_NS / (pinned.time_ns or 1))
        pace = Pace.suiting(replace(probe.result, threads=0))
        jobs = replace(old, threads=0), replace(new, threads=0)
        free = self._compare(*jobs, pace, self.policy.second_test(least))
        if self.comparisons[-1].baseline_failed:
            return pinned.with_note(f"on all cores, {free.message}")
        if free.verdict in (Finding.PASS, Finding.FASTER) or free.verdict is pinned.verdict:
            gained = (pinned.baseline_ns or 0) > (1 + ALL_CORES_THRESHOLD) * (free.baseline_ns or 0)
            blind = not gained and self.busy_cores >= machine.BUSY_CORES
            return replace(pinned, all_cores_ratio=free.ratio).with_note(CORES_WERE_BUSY * blind)
        if free.verdict is not Finding.SLOWER:
            return replace(free, message=f"on all cores: {free.message}")
        cores = len(os.sched_getaffinity(0))
        message = (
            f"it lost parallelism: it takes {free.ratio:.2f}x as long on all {cores} cores, and "
            f"{pinned.ratio:.2f}x on {probe.result.threads}"
        )
        return replace(free, all_cores_ratio=free.ratio, message=message)
