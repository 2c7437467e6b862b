"""Finds the fastest tuning values of one case, one axis at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from clperf.measure.comparison import Comparison, common_clock, compare_in_lockstep
from clperf.measure.sampler import FRESH, Sampler
from clperf.model.job import Job
from clperf.model.pace import Pace
from clperf.model.results import Result
from clperf.model.tuning import Values
from clperf.model.verdicts import Finding
from clperf.stats import judge
from clperf.stats.judge import Policy

# The best value on one axis depends on the others, so the axes are gone through again.
MOST_ROUNDS = 3


@dataclass
class Search:
    job: Job
    start: Result
    """A run of `job` with the values in force."""
    policy: Policy
    together: int
    """How many processes may be alive at once."""
    trying: Callable[[str], None] = lambda _: None
    sample: Sampler = FRESH
    tried: list[Values] = field(default_factory=list)
    rejected: list[tuple[Values, Result]] = field(default_factory=list)

    def _job(self, values: Values) -> Job:
        return replace(self.job, tune=tuple(values.items()))

    def _race(self, leader: Values, challengers: Sequence[Values]) -> Values:
        """Every run is verified, and a challenger that fails is dropped."""
        while challengers:
            entrants = [leader, *challengers]
            pace = Pace.suiting(self.start)
            runs = self.sample([self._job(values) for values in entrants], pace)
            if not runs[0].ok:
                self.rejected.append((leader, runs[0]))
                break
            if all(run.ok for run in runs):
                clock, stint = common_clock(runs), pace.stint(len(runs))
                shifts = [
                    judge.pair_shift(runs[0].samples(clock), r.samples(clock), stint) for r in runs
                ]
                best = min(shifts)
                return entrants[shifts.index(best)] if -best > self.policy.reported else leader
            outcomes = list(zip(challengers, runs[1:], strict=True))
            self.rejected += [(values, run) for values, run in outcomes if not run.ok]
            challengers = [values for values, run in outcomes if run.ok]
        return leader

    def _descend(self) -> Values:
        best = dict(self.start.tuning)
        self.tried.append(best)
        step = max(self.together - 1, 1)
        for _ in range(MOST_ROUNDS):
            for axis, candidates in self.start.tuning_candidates.items():
                fresh = [v for c in candidates if (v := best | {axis: c}) not in self.tried]
                self.tried += fresh
                for first in range(0, len(fresh), step):
                    self.trying(axis)
                    best = self._race(best, fresh[first : first + step])
        return best

    def run(self) -> tuple[Values, Comparison | None]:
        """The values to keep, and the comparison that settled it if there was a challenger.

        The fastest of many noisy runs is partly lucky, so it must win again in fresh processes.
        """
        winner, incumbent = self._descend(), self.start.tuning
        if winner == incumbent:
            return incumbent, None
        self.trying("confirming")
        jobs = self._job(incumbent), self._job(winner)
        done = compare_in_lockstep(*jobs, Pace.suiting(self.start), self.policy, self.sample)
        return (winner if done.finding is Finding.FASTER else incumbent), done
