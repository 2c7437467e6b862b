"""Gathers samples until the judge has enough: in lockstep, or against stored numbers."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from clperf.measure.runner import in_lockstep
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Clock, Outcome, Result
from clperf.model.verdicts import Finding, Method, Verdict
from clperf.stats import judge
from clperf.stats.judge import Judgement, Policy


class Sampler(Protocol):
    """`runner.in_lockstep`, or a stand-in that replays samples."""

    def __call__(self, jobs: Sequence[Job], pace: Pace) -> list[Result]: ...


Question = Callable[[Sequence[float], Sequence[float], Policy], bool]
"""Asked of the stored minima and the fresh ones."""


def common_clock(results: Sequence[Result]) -> Clock:
    """The device's clock, unless it misses work in most of these runs of one program."""
    everywhere = all(result.device_samples_ns for result in results)
    blind = sum(result.best_clock is Clock.HOST for result in results)
    return Clock.DEVICE if everywhere and 2 * blind <= len(results) else Clock.HOST


@dataclass
class Comparison:
    """What was run for one case, and what came of it."""

    method: Method
    clock: Clock = Clock.HOST
    judgement: Judgement | None = None
    """None if a side failed."""
    baseline_runs: list[Result] = field(default_factory=list)
    candidate_runs: list[Result] = field(default_factory=list)

    @property
    def finding(self) -> Finding:
        return self.judgement.finding if self.judgement else Finding(self.failure().outcome)

    def failure(self) -> Result:
        """The candidate's failure comes first, unless it was only skipped."""
        failed = [r for r in self.candidate_runs + self.baseline_runs if not r.ok]
        return min(failed, key=lambda result: result.outcome is Outcome.SKIPPED)

    @property
    def baseline_failed(self) -> bool:
        return self.judgement is None and all(self.failure() is not r for r in self.candidate_runs)

    def verdict(self, case: str, policy: Policy) -> Verdict:
        if self.judgement is None:
            side = "the baseline side: " if self.baseline_failed else ""
            message = side + self.failure().message
            return Verdict(case, self.finding, method=self.method, message=message)
        minima = [result.minimum(self.clock) for result in self.candidate_runs]
        time = statistics.median(minima)
        notes = [n for run in self.candidate_runs for n in [run.message, *run.warnings] if n]
        return Verdict(
            case,
            self.finding,
            ratio=self.judgement.ratio,
            interval=list(self.judgement.interval) if self.judgement.interval else None,
            method=self.method,
            message=notes[0] if notes else "",
            clock=self.clock,
            time_ns=time,
            baseline_ns=time / self.judgement.ratio,
            bytes=self.candidate_runs[0].bytes,
            threshold=policy.threshold,
            minima_ns=minima,
            processes=len(self.candidate_runs),
            detectable=self.judgement.detectable,
            verified=all(run.verified for run in self.candidate_runs),
        )


def fresh_pairs(
    baseline: Job, candidate: Job, pace: Pace, sample: Sampler = in_lockstep
) -> Iterator[tuple[Result, Result]]:
    """Without end. Among pairs that ran together, one with a failure comes first."""
    count = 1 if pace.exchanges_memory else min(baseline.pairs_at_once, candidate.pairs_at_once)
    while True:
        runs = sample([baseline, candidate] * count, pace)
        pairs = zip(runs[::2], runs[1::2], strict=True)
        yield from sorted(pairs, key=lambda pair: pair[0].ok and pair[1].ok)


def compare_in_lockstep(
    baseline: Job, candidate: Job, pace: Pace, policy: Policy, sample: Sampler = in_lockstep
) -> Comparison:
    done = Comparison(Method.LOCKSTEP)
    pairs = fresh_pairs(baseline, candidate, pace, sample)
    shifts: dict[Clock, list[float]] = {clock: [] for clock in Clock}
    while done.judgement is None or not done.judgement.final:
        old, new = next(pairs)
        done.baseline_runs.append(old)
        done.candidate_runs.append(new)
        if not (old.ok and new.ok):
            done.judgement = None
            break
        sides = (done.baseline_runs, done.candidate_runs)
        on_device = all(common_clock(runs) is Clock.DEVICE for runs in sides)
        done.clock = Clock.DEVICE if on_device else Clock.HOST
        known = shifts[done.clock]
        known += [
            judge.pair_shift(a.samples(done.clock), b.samples(done.clock), pace.stint(2))
            for a, b in list(zip(*sides, strict=True))[len(known) :]
        ]
        done.judgement = judge.judge_lockstep(known, policy)
    return done


def compare_with_stored(
    minima: Callable[[Clock], list[float]],
    candidate: Job,
    pace: Pace,
    policy: Policy,
    sample: Sampler = in_lockstep,
    worth_another: Question = lambda *_: True,
) -> Comparison:
    done = Comparison(Method.STORED)
    while done.judgement is None or not done.judgement.final:
        done.candidate_runs += sample([candidate], pace)
        if not done.candidate_runs[-1].ok:
            done.judgement = None
            break
        done.clock = common_clock(done.candidate_runs) if minima(Clock.DEVICE) else Clock.HOST
        fresh = [result.minimum(done.clock) for result in done.candidate_runs]
        done.judgement = judge.judge_stored(minima(done.clock), fresh, policy)
        if not worth_another(minima(done.clock), fresh, policy):
            break
    return done


def find_pace(job: Job, sample: Sampler = in_lockstep) -> tuple[Result, Pace]:
    """Runs the job once. That also fills the driver's kernel cache."""
    probe = Pace(trials=3)
    (result,) = sample([job], probe)
    return result, Pace.suiting(result) if result.ok else probe
