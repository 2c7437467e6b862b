"""Gathers the runs that show whether new code stalls now and then."""

import math
import time
from dataclasses import dataclass

from clperf.measure.comparison import Comparison, Pair, host_times, ratio_of_means
from clperf.measure.sampler import Sampler
from clperf.model.job import Job
from clperf.model.pace import TRIALS_BUDGET_NS, Pace
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding
from clperf.stats import stalls
from clperf.stats.stalls import Stalls

LONE_RUNS = stalls.RUNS


@dataclass
class StallSearch:
    """Goes on from the pairs of a comparison. A run that fails goes into that, and ends it."""

    done: Comparison
    old: Job
    new: Job
    threshold: float
    sample: Sampler

    def _should_stop(self, *jobs: Job, in_doubt: bool) -> bool:
        late = time.monotonic() > self.new.deadline
        return self.sample.should_stop(jobs, late=late, in_doubt=in_doubt)

    def _pair(self, pace: Pace) -> Pair | None:
        old, new = self.sample([self.old, self.new], pace)
        return (old, new) if (old.ok and new.ok) or self.done.takes(old, new) else None

    def within_processes(self, pace: Pace) -> Stalls:
        """By the comparison's pairs that had enough runs, or as many as time allowed, and else by
        longer ones."""
        done, longer = self.done, pace.with_runs(stalls.RUNS)
        counts = [len(run.samples(Clock.HOST)) for run in done.candidate_runs]
        longest_ns = max(sum(run.samples(Clock.HOST)) * run.batch for run in done.candidate_runs)
        has_time_for_more = (
            pace.trials - 1 <= max(counts) <= pace.trials < longer.trials
            and longest_ns * (1 + 1 / max(counts)) < TRIALS_BUDGET_NS
        )
        enough = min(math.ceil(stalls.RUNS / pace.batch), max(counts) - 1)
        pairs = zip(done.baseline_runs, done.candidate_runs, counts, strict=True)
        made = [] if has_time_for_more else [(old, new) for old, new, n in pairs if n >= enough]
        ratios = list(map(ratio_of_means, made))
        while (found := stalls.judge_means(ratios, self.threshold)).finding is Finding.INCONCLUSIVE:
            if ratios and self._should_stop(self.old, self.new, in_doubt=True):
                break
            if not (pair := self._pair(longer)):
                break
            ratios.append(ratio_of_means(pair))
        return found

    def _sees_a_stall(self, probe: Result, pace: Pace) -> bool:
        """The new code runs alone for this, at half the cost of pairs."""
        times = host_times([probe, *self.done.candidate_runs])
        while not stalls.has_stall(times, self.threshold):
            if len(times) >= LONE_RUNS or self._should_stop(self.new, in_doubt=False):
                return False
            (run,) = self.sample([self.new], pace)
            if not run.ok:
                return self.done.takes(self.done.baseline_runs[-1], run)
            times += run.samples(Clock.HOST)
        return True

    def among_processes(self, probe: Result, pace: Pace) -> Stalls:
        """For a program that is started anew for each trial."""
        if not self._sees_a_stall(probe, pace):
            return Stalls(Finding.PASS, 1)
        olds, news = host_times(self.done.baseline_runs), host_times(self.done.candidate_runs)
        while True:
            found = stalls.judge_processes(olds, news, self.threshold)
            is_open = found.finding is Finding.INCONCLUSIVE
            if not is_open or self._should_stop(self.old, self.new, in_doubt=True):
                return found
            if not (pair := self._pair(pace)):
                return found
            olds += pair[0].samples(Clock.HOST)
            news += pair[1].samples(Clock.HOST)
