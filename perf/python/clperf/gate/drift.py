"""Finds that the machine has slowed down, from code that is known to be the recorded one."""

import statistics
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from clperf.measure.comparison import Comparison, Sampler
from clperf.model.job import Job
from clperf.model.results import Clock, Result
from clperf.model.verdicts import Finding, Method
from clperf.stats import judge
from clperf.stats.judge import Policy
from clperf.store.baselines import Entry

# However wild a recording was, a machine at half its speed must still be found.
WIDEST_SWING = 1.6


def usual_swing(entries: Iterable[Entry]) -> float:
    """The most by which the machine has been seen to slow one process against another."""
    swings = (max(times) / min(times) for e in entries for times in [e.minima(e.best_clock)])
    return min(max(swings, default=1), WIDEST_SWING)


@dataclass(frozen=True)
class DriftSearch:
    entry: Entry
    policy: Policy
    swing: float
    """What counts as usual. It is 1 where there is a named cause, which needs no such margin."""
    sample: Sampler

    def clock(self, runs: Sequence[Result]) -> Clock:
        clock = self.entry.best_clock
        return clock if all(run.samples(clock) for run in runs) else Clock.HOST

    def suggests_drift(self, runs: Sequence[Result]) -> bool:
        """Whether even the fastest of these runs of the old code is unusually slow."""
        clock = self.clock(runs)
        stored, fresh = self.entry.minima(clock), [run.minimum(clock) for run in runs]
        unusual = min(fresh) > self.swing * statistics.median(stored)
        return unusual and judge.all_slower(stored, fresh, self.policy)

    def run(self, job: Job, first: Result | None = None) -> Comparison:
        """Runs the old code alone, as it was recorded. The finding is DRIFT, PASS or a failure."""
        done = Comparison(Method.STORED)
        runs, drifted = done.candidate_runs, True
        while drifted and len(runs) < judge.STORED_RUNS:
            if len(runs) >= judge.STORED_RUNS_TO_FAIL and time.monotonic() > job.deadline:
                break
            runs += [first] if first and not runs else self.sample([job], self.entry.pace)
            if not runs[-1].ok:
                return done
            drifted = self.suggests_drift(runs)
        done.clock = self.clock(runs)
        fresh = [run.minimum(done.clock) for run in runs]
        # Runs that a faster one has shown to be disturbed say nothing of the machine.
        telling = fresh if drifted else [min(fresh)]
        found = judge.judge_stored(self.entry.minima(done.clock), telling, self.policy)
        finding = Finding.DRIFT if drifted else Finding.PASS
        done.judgements[done.clock] = replace(found, finding=finding, detectable=None)
        return done
