"""Sends unchanged and slowed work through the gate, and counts what it says."""

import math
import random
import statistics
import time
from dataclasses import dataclass, replace

from clperf.audit.gating import AuditedGate
from clperf.measure.comparison import Comparison, common_clock
from clperf.measure.sampler import FRESH
from clperf.model.errors import ClperfError
from clperf.model.job import Job, Proof
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding, Method
from clperf.stats import judge, rival_rules


@dataclass(frozen=True)
class AuditVerdict:
    case: str
    slowdown: float
    size: int
    verdict: Finding
    method: Method
    ratio: float
    processes: int
    seconds: float
    rivals: dict[str, bool]
    fails: bool
    """Whether it would have failed a run."""


def _require_ok(runs: list[Result]) -> None:
    for run in runs:
        if not run.ok:
            raise ClperfError(f"cannot audit {run.case}: it is {run.outcome}: {run.message}")


def _enlarged(job: Job, factor: float) -> Job:
    # Whole tiles are added, since a kernel's last, partial tile can be far slower than the rest.
    size = job.case.size
    step = max(size >> 10, min(4096, size >> 6), 1)
    added = max(round(size * (factor - 1) / step), 1) * step
    return job.at_size(size + added)


class Subject:
    """A case under audit. Its slowed form is the same program on a larger input."""

    CALIBRATION_PAIRS = 10

    def __init__(self, job: Job, runs: list[Result], gate: AuditedGate) -> None:
        self._job, self._gate = job, gate
        self._earlier = {Method.STORED: list(runs), Method.LOCKSTEP: list[Result]()}
        self._elasticity = self._calibrate()

    def _calibrate(self) -> float:
        """Percent of time for a percent of size. Launch costs lower it, and caches raise it."""
        larger = _enlarged(self._job, 1.125)
        pace, shifts = self._gate.baselines[self._job.case].entry.pace, []
        for _ in range(self.CALIBRATION_PAIRS):
            old, new = FRESH([self._job, larger], pace)
            _require_ok([old, new])
            self._earlier[Method.LOCKSTEP].append(old)
            clock = common_clock([old, new])
            shifts.append(judge.pair_shift(old.samples(clock), new.samples(clock), pace.stint(2)))
        elasticity = statistics.median(shifts) / math.log(larger.case.size / self._job.case.size)
        if elasticity < 0.25:
            name = self._job.case.name
            raise ClperfError(f"cannot audit {name}: its time hardly grows with its size")
        return elasticity

    def _evidence(self, done: Comparison) -> rival_rules.Evidence:
        def pooled(runs: list[Result], clock: Clock) -> list[float]:
            return [sample for run in runs for sample in run.samples(clock)]

        stored = random.choice(self._earlier[done.method])
        clock = done.clock if stored.samples(done.clock) else Clock.HOST
        # The two sides come from different pairs, so they did not run at the same time.
        sides = pooled(done.baseline_runs[0:4:2], clock), pooled(done.candidate_runs[1:4:2], clock)
        self._earlier[done.method] += done.baseline_runs[:1]
        fresh = done.candidate_runs[0].samples(clock)
        return rival_rules.Evidence(stored.samples(clock), fresh, sides if all(sides) else None)

    def trial(self, slowdown: float) -> AuditVerdict:
        factor = (1 + slowdown) ** (1 / self._elasticity)
        proving = replace(self._job, proof=Proof.FULL)
        candidate = _enlarged(proving, factor) if slowdown else proving
        gate = self._gate.judge(proving, candidate, self._gate.policy_for(proving.case))
        began = time.monotonic()
        verdict = gate.verdict()
        seconds = time.monotonic() - began
        if verdict.ratio is None:
            raise ClperfError(
                f"cannot audit {verdict.case}: it is {verdict.verdict}: {verdict.message}"
            )
        for done in gate.comparisons:
            _require_ok(done.baseline_runs + done.candidate_runs)
        evidence = self._evidence(next(c for c in gate.comparisons if c.method is verdict.method))
        flags = {name: rule(evidence) for name, rule in rival_rules.RULES.items()}
        return AuditVerdict(
            self._job.case.name,
            slowdown,
            candidate.case.size,
            verdict.verdict,
            verdict.method,
            verdict.ratio_of_code or 1.0,
            verdict.processes,
            seconds,
            {name: flag for name, flag in flags.items() if flag is not None},
            bool(verdict.fails),
        )


@dataclass(frozen=True)
class Rate:
    count: int
    total: int
    interval: list[float]
    """Clopper and Pearson's, at 95%."""

    @classmethod
    def of(cls, flags: list[bool]) -> "Rate":
        from scipy.stats import binomtest

        bounds = binomtest(sum(flags), len(flags)).proportion_ci()
        return cls(sum(flags), len(flags), [float(bounds.low), float(bounds.high)])


@dataclass(frozen=True)
class Row:
    slowdown: float
    median_ratio: float
    slower: Rate
    inconclusive: Rate
    drift: Rate
    failed: Rate
    mean_seconds: float
    rivals: dict[str, Rate]


def summarise(trials: list[AuditVerdict]) -> list[Row]:
    rows = []
    for slowdown in sorted({trial.slowdown for trial in trials}):
        own = [trial for trial in trials if trial.slowdown == slowdown]
        slower, inconclusive, drift = (
            Rate.of([trial.verdict is finding for trial in own])
            for finding in (Finding.SLOWER, Finding.INCONCLUSIVE, Finding.DRIFT)
        )
        flags = {n: [t.rivals[n] for t in own if n in t.rivals] for n in rival_rules.RULES}
        rivals = {name: Rate.of(raised) for name, raised in flags.items() if raised}
        failed = Rate.of([trial.fails for trial in own])
        ratio = statistics.median(trial.ratio for trial in own)
        seconds = statistics.fmean(trial.seconds for trial in own)
        rows.append(Row(slowdown, ratio, slower, inconclusive, drift, failed, seconds, rivals))
    return rows
