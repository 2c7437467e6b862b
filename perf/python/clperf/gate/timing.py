"""Puts new code to each test of its time, in turns with the old: on pinned threads, by the mean
of its runs, and on all cores."""

import os
import statistics
from contextlib import suppress
from dataclasses import dataclass, field, replace

from clperf.gate import proofs
from clperf.gate.proofs import Doubt
from clperf.measure import profiles
from clperf.measure.comparison import (
    Comparison,
    brisk_pairs,
    compare_in_lockstep,
    first_pairs,
    host_times,
)
from clperf.measure.probing import Probe, in_like_conditions
from clperf.measure.sampler import Sampler
from clperf.measure.stall_search import StallSearch
from clperf.model import parts
from clperf.model.errors import ClperfError
from clperf.model.job import Demands, Job
from clperf.model.pace import Pace
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding, Reason, Verdict
from clperf.stats.judge import Policy
from clperf.system import machine

# Threads that share the cores with the rest of the machine are too noisy for a finer threshold.
ALL_CORES_THRESHOLD = 0.3
# Waking a sleeping thread takes up to this long, whatever the code.
ALL_CORES_SLACK_NS = 20_000
# Work of this length gains from idle cores. Those of a virtual machine can be busy unseen.
WORTH_SHARING_NS = 10 * ALL_CORES_SLACK_NS
CORES_WERE_BUSY = "other programs kept the cores busy, so a loss of parallelism may not have shown"


@dataclass(frozen=True)
class Timing:
    """What the times alone say. `proofs.earned` makes a verdict of it."""

    figures: Verdict
    finding: Finding
    doubt: Doubt | None
    comparison: Comparison
    """The one that the figures are from."""

    @classmethod
    def of(cls, case: str, done: Comparison) -> "Timing":
        return cls(proofs.measured(case, done), done.finding, proofs.doubt_of_time(done), done)

    @property
    def has_failed(self) -> bool:
        return self.figures.verdict is not Finding.INCONCLUSIVE


def _doubt_from_groups(seen: Probe, old: Job, new: Job, threshold: float) -> Doubt | None:
    """Where no clock can show a loss of parallelism, the shapes of the launches still may. The old
    code was `seen` to have some, unless it has neither device memory nor kernels."""
    cores = len(os.sched_getaffinity(0))
    with suppress(ClperfError):
        if seen.demands() == Demands(0, frozenset()):
            return None
    with suppress(ClperfError):
        before, now = (each.cores_used(cores) for each in profiles.comparable_profiles(old, new))
        if before > (1 + threshold) * now:
            return Doubt(
                Reason.LOST_PARALLELISM,
                f"its work-groups can now use {now:.1f} of {cores} cores, was {before:.1f}, but "
                "the cores seem too busy to show what that costs; judge it again on idle ones",
            )
    return None


@dataclass
class Lockstep:
    policy: Policy
    sample: Sampler
    all_cores: bool = True
    busy_cores: float = 0.0
    """What other programs were using when the run began."""
    comparisons: list[Comparison] = field(default_factory=list)
    """Everything that `time` has run, the main comparison first."""

    def time(self, old: Probe, new: Probe, pace: Pace) -> Timing:
        jobs = in_like_conditions(old, new)
        made = list(zip(old.in_turns, new.in_turns, strict=False))
        if not (made or new.result.process_per_trial):
            made = first_pairs(jobs, pace, self.sample)
        self.comparisons.append(
            done := compare_in_lockstep(*jobs, pace, self.policy, self.sample, made)
        )
        timing = Timing.of(new.job.case.name, done)
        if not (timing.has_failed or timing.doubt or parts.is_share(new.job.case)):
            timing = self._by_the_mean(timing, *jobs, new.result, pace)
        is_pinned = 0 < new.result.threads < len(os.sched_getaffinity(0))
        is_open = not (timing.has_failed or done.out_of_time or self.sample.has_failed())
        if self.all_cores and is_pinned and is_open:
            timing = self._on_all_cores(timing, old, new)
        if blind := parts.whole_in(new.result).blind:
            return replace(timing, doubt=Doubt(Reason.STUCK_CLOCK, blind))
        return replace(timing, figures=timing.figures.with_notes_of(new.result))

    def _by_the_mean(self, usual: Timing, old: Job, new: Job, probe: Result, pace: Pace) -> Timing:
        done, figures = usual.comparison, usual.figures
        search = StallSearch(done, old, new, self.policy.threshold, self.sample)
        if probe.process_per_trial:
            stalls = search.among_processes(probe, pace)
        else:
            stalls = search.within_processes(pace)
        if done.judgement is None:
            return Timing.of(figures.case, done)
        if stalls.finding is Finding.PASS:
            return usual
        seen = (
            f"it takes {stalls.ratio:.2f}x as long on average, and {done.ratio:.2f}x in most runs"
        )
        if stalls.finding is Finding.INCONCLUSIVE:
            return replace(usual, doubt=Doubt(Reason.OUT_OF_TIME, f"so far {seen}"))
        slower = replace(
            figures.overruled(Finding.SLOWER, Reason.STALLS),
            ratio=stalls.ratio,
            interval=None,
            clock=Clock.HOST,
            time_ns=(figures.baseline_ns or 0) * stalls.ratio,
        )
        return replace(usual, figures=slower.with_note(f"it stalls now and then: {seen}"))

    def _on_all_cores(self, pinned: Timing, before: Probe, probe: Probe) -> Timing:
        """One thread cannot see a loss of parallelism."""
        one, (old, new) = pinned.figures, in_like_conditions(before, probe)
        least = max(ALL_CORES_THRESHOLD, ALL_CORES_SLACK_NS / (one.time_ns or 1))
        pace = Pace.suiting(replace(probe.result, threads=0))
        jobs = replace(old, threads=0), replace(new, threads=0)
        seen = before.result, probe.result
        made = [] if probe.result.process_per_trial else brisk_pairs(jobs, pace, self.sample, seen)
        done = compare_in_lockstep(*jobs, pace, self.policy.second_test(least), self.sample, made)
        self.comparisons.append(done)
        free = Timing.of(one.case, done)
        every = replace(free.figures, all_cores_ratio=free.figures.ratio)
        if done.baseline_failed:
            note = f"on all cores, the old code is {every.verdict}: {every.message}"
            return replace(pinned, figures=one.with_note(note))
        if free.finding is Finding.SLOWER:
            cores = len(os.sched_getaffinity(0))
            message = (
                f"it lost parallelism: it takes {every.ratio:.2f}x as long on all {cores} cores, "
                f"and {one.ratio:.2f}x on {probe.result.threads}"
            )
            lost = replace(every, message=message, reason=Reason.LOST_PARALLELISM)
            return replace(free, figures=lost)
        if free.has_failed or free.doubt:
            return replace(free, figures=every.with_note("that is on all cores"))
        one = replace(one, all_cores_ratio=every.ratio)
        alone, shared = (
            statistics.median(host_times(each.baseline_runs)) for each in (pinned.comparison, done)
        )
        # A loss can show only as far as the old code has gained.
        threshold = max(ALL_CORES_THRESHOLD, self.policy.threshold)
        if alone > (1 + threshold) * shared and free.finding is not Finding.INCONCLUSIVE:
            return replace(pinned, figures=one)
        if alone > WORTH_SHARING_NS and (doubt := _doubt_from_groups(before, *jobs, threshold)):
            return replace(pinned, figures=one, doubt=doubt)
        is_busy = self.busy_cores >= machine.BUSY_CORES
        return replace(pinned, figures=one.with_note(CORES_WERE_BUSY) if is_busy else one)
