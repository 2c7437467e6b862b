"""Finds that the recorded code has slowed down, and whether the machine can be blamed for it."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from clperf.measure import control
from clperf.measure.comparison import FOREIGN_HOST_SLACK_NS, Comparison, host_policy
from clperf.measure.control import Control
from clperf.measure.sampler import Sampler
from clperf.model.causes import Cause, Kind
from clperf.model.job import Job
from clperf.model.results import Clock, Result
from clperf.model.units import listed
from clperf.model.verdicts import Finding, Method
from clperf.stats import judge
from clperf.stats.judge import Policy
from clperf.store import environments
from clperf.store.baselines import Baseline, Entry
from clperf.system import machine
from clperf.system.machine import Conditions

# However wild a recording was, a machine at half its speed must still be found. So its swings
# count only up to the first factor, and beyond the second its spread excuses nothing.
WIDEST_SWING, PLAIN_DRIFT = 1.6, 1.8
# A neighbour on a shared core can halve its speed, but seldom for this long without a break.
SECONDS_TO_LAST = 8
# Two machines with one model of device are taken to differ by no more than this.
BETWEEN_MACHINES = 2.0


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
class Surroundings:
    """The machine, as the cases of a run meet it."""

    conditions: Conditions = field(default_factory=Conditions)
    swing: float = 1.0
    """See `usual_swing`."""
    patience: Patience | None = None
    control: Control = control.times_beside


@dataclass
class Witness:
    """What speaks for the machine's being to blame."""

    baseline: Baseline
    named: list[Cause]
    """Changes of the driver, a library or a setting. Any of them can explain any slowdown."""
    around: Surroundings
    _fastest: dict[str, float] = field(default_factory=dict)
    _busy_cores: float = 0.0

    def look(self, job: Job) -> None:
        """Runs the control. Its fastest time counts, as does the case's."""
        self._busy_cores = max(self._busy_cores, machine.busy_cores())
        for part, now in self.around.control(job).items() if self._stored else []:
            self._fastest[part] = min(now, self._fastest.get(part, now))

    @property
    def _stored(self) -> dict[str, float]:
        return self.baseline.recording.control_ns or {}

    def _control(self) -> tuple[float, str]:
        """The ratio of the part that has slowed most, and its name."""
        parts = self._stored.keys() & self._fastest.keys()
        return max(((self._fastest[p] / self._stored[p], p) for p in parts), default=(1.0, ""))

    def explaining(self, ratio: float, job: Job) -> list[Cause]:
        """Empty if nothing that was seen accounts for so large a slowdown.

        No control is just like the case, so one that has slowed by a factor vouches for its square.
        """
        if self.named:
            return self.named
        made, (slowed, part) = self.baseline.recording, self._control()
        load = max(self._busy_cores, self.around.conditions.busy_cores)
        signs = {}
        if slowed > 1:
            signs[f"the control's {part} takes {slowed:.2f}x its stored time"] = slowed**2
        if load - made.conditions.busy_cores >= machine.BUSY_CORES:
            signs[f"other load {made.conditions.busy_cores:.1f} -> {load:.1f} cores"] = 1 + load
        if made.site != job.device.site:
            signs[f"it was recorded on another machine, {made.site}"] = BETWEEN_MACHINES
        is_enough = math.prod(signs.values()) >= ratio
        return [Cause(Kind.MACHINE, "", sign) for sign in signs if is_enough]

    def denial(self) -> str:
        slowed, part = self._control()
        seen = f"a fixed control takes only {slowed:.2f}x" if part else "no control could be timed"
        said = f"{seen}, and no change of driver, library or machine was seen"
        if names := environments.differing(self.baseline):
            said += f"; these variables differ from the recording's: {listed(names, 20)}"
        return said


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
