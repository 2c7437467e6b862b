"""Finds that code which is known to be the recorded one has slowed down."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from clperf.measure.comparison import FOREIGN_HOST_SLACK_NS, Comparison, host_policy
from clperf.measure.sampler import Sampler
from clperf.model.job import Job
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding, Method
from clperf.stats import judge
from clperf.stats.judge import Policy
from clperf.store.baselines import Entry

# However wild a recording was, a machine at half its speed must still be found. So its swings
# count only up to the first factor, and beyond the second its spread excuses nothing.
WIDEST_SWING, PLAIN_DRIFT = 1.6, 1.8
# A neighbour on a shared core can halve its speed, but seldom for this long without a break.
SECONDS_TO_LAST = 8


def usual_swing(entries: Iterable[Entry]) -> float:
    """The most by which the machine has been seen to slow one process against another."""
    swings = (max(times) / min(times) for e in entries for times in [e.minima(e.best_clock)])
    return min(max(swings, default=1), WIDEST_SWING)


@dataclass
class Patience:
    """Waits for a slow spell to end. A suite's cases share it: once a slowdown has outlasted it,
    the machine is known to be slow, and the other cases do not wait."""

    sleep: Callable[[float], None] = time.sleep
    is_spent: bool = False

    def wait(self, waited: int) -> bool:
        """Returns whether to look again, after so many waits."""
        self.is_spent |= waited >= SECONDS_TO_LAST
        if not self.is_spent:
            self.sleep(1)
        return not self.is_spent


@dataclass(frozen=True)
class DriftSearch:
    entry: Entry
    policy: Policy
    swing: float
    """What counts as usual. It is 1 where there is a named cause, which needs no such margin."""
    sample: Sampler
    patience: Patience | None = None
    between_runs: Callable[[Job], None] = lambda job: None
    """Called after each run that was slow."""

    def _clocks(self, runs: Sequence[Result]) -> list[Clock]:
        """The one that the case was recorded by comes first."""
        clocks = dict.fromkeys([self.entry.best_clock, Clock.HOST])
        return [clock for clock in clocks if all(run.samples(clock) for run in runs)]

    def drifting_clock(self, runs: Sequence[Result]) -> Clock | None:
        """The clock, if any, by which even the fastest of these runs is unusually slow."""
        for clock in self._clocks(runs):
            stored, fresh = self.entry.minima(clock), [run.minimum(clock) for run in runs]
            usual, policy = statistics.median(stored), self.policy
            if clock is not self.entry.best_clock:
                policy = host_policy(policy, usual, FOREIGN_HOST_SLACK_NS)
            ratio = min(fresh) / usual
            plain = ratio > max(PLAIN_DRIFT, 1 + policy.threshold)
            if plain or (ratio > self.swing and judge.all_slower(stored, fresh, policy)):
                return clock
        return None

    def _looks_again(self, looks: int, job: Job) -> bool:
        if looks >= judge.STORED_RUNS_TO_FAIL and time.monotonic() > job.deadline:
            return False
        waited = looks - judge.STORED_RUNS
        return waited < 0 or (self.patience is not None and self.patience.wait(waited))

    def run(self, job: Job, first: Result | None = None) -> Comparison:
        """Runs the old code alone, as it was recorded. The finding is DRIFT, PASS or a failure."""
        done = Comparison(Method.STORED)
        runs = done.candidate_runs
        while True:
            runs += [first] if first and not runs else self.sample([job], self.entry.pace)
            if not runs[-1].ok:
                return done
            drifted = self.drifting_clock(runs)
            if drifted and len(runs) > 1:
                self.between_runs(job)
            if not drifted or not self._looks_again(len(runs), job):
                break
        done.clock = drifted or self._clocks(runs)[0]
        fresh = [run.minimum(done.clock) for run in runs]
        # Runs that a faster one has shown to be disturbed say nothing of the machine.
        telling = fresh if drifted else [min(fresh)]
        found = judge.judge_stored(self.entry.minima(done.clock), telling, self.policy)
        finding = Finding.DRIFT if drifted else Finding.PASS
        done.tests[done.clock] = self.policy
        done.judgements[done.clock] = replace(found, finding=finding, detectable=None)
        return done
