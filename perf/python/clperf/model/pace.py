"""How much one process measures for a verdict. It is fixed, so that minima can be compared."""

import math
from dataclasses import dataclass, replace

from clperf.model.results import Clock, Result

# A CPU's speed depends on which physical pages a process got, and exchanging them halfway cancels
# that. Buffers beyond this size average it out themselves, and one page fits any cache.
MOST_EXCHANGED_BYTES, PAGE_BYTES = 64 << 20, 4096

# Speed differs more between processes than within one, so many short processes beat a few long
# ones. This is about what it costs to start one.
PROCESS_NS = 50_000_000
FEWEST_TRIALS, LARGEST_BATCH = 6, 12
FEWEST_TO_SHOW_NOISE = 4
# The first pairs mostly need no more on a GPU, which is quiet, or for a coarse threshold.
BRISK_TRIALS = 12

# A batch gets past the clocks' resolution, and past a GPU's switch of context. Pinned on a CPU,
# many short turns cancel more noise than fewer long ones.
BATCH_NS, MOST_TRIALS = 500_000, 40
PINNED_BATCH_NS, MOST_PINNED_TRIALS = 100_000, 120

# A trial that builds for this share of its time leaves a GPU nearly idle. A CPU's driver does more
# of the compiling at the first launch.
COMPILING_SHARE, PINNED_COMPILING_SHARE = 0.75, 0.5

# The harness starts no further trial after this long.
TRIALS_BUDGET_NS = 1_000_000_000

# For a program that must be started for every trial: the fewest whose median drops an outlier.
WHOLE_PROCESSES = 3

# Each of these has inputs of its own, which a manifest holds in memory all at once.
FRESH_TRIALS = 4


@dataclass(frozen=True)
class Outlook:
    """What a case's trials will be like."""

    run_ns: float
    threads: int
    buffer_bytes: int
    building_ns: float = 0

    @property
    def compiles(self) -> bool:
        share = PINNED_COMPILING_SHARE if self.threads else COMPILING_SHARE
        return self.building_ns >= share * self.run_ns


@dataclass(frozen=True)
class Pace:
    trials: int
    batch: int = 1
    exchanges_memory: bool = False
    """Whether each process in lockstep takes an equal part of its turns on each one's pages."""

    def __post_init__(self) -> None:
        if min(self.trials, self.batch) < 1:
            raise ValueError("trials and batch must be at least 1")

    @property
    def runs(self) -> int:
        return self.trials * self.batch

    def stint(self, processes: int) -> int:
        """The turns between exchanges."""
        return max(self.trials // processes, 1) if self.exchanges_memory else self.trials

    def with_trials(self, trials: float) -> "Pace":
        """Rounded up to an even number, for two stints."""
        return replace(self, trials=2 * math.ceil(trials / 2))

    def with_runs(self, least: int) -> "Pace":
        return self if self.runs >= least else self.with_trials(least / self.batch)

    def given(self, outlook: Outlook, *, cold: bool) -> "Pace":
        """For a process that has warmed up."""
        return self

    def groups(self, processes: int) -> list[tuple[slice, "Pace"]]:
        """Those that take turns with each other, and how many. One group follows another."""
        return [(slice(processes), self)]

    @staticmethod
    def _for(outlook: Outlook, *, cold: bool) -> "Pace":
        run_ns, pinned = outlook.run_ns, outlook.threads > 0
        batch_ns, most = (
            (PINNED_BATCH_NS, MOST_PINNED_TRIALS) if pinned else (BATCH_NS, MOST_TRIALS)
        )
        batch = 1 if cold else min(max(round(batch_ns / run_ns), 1), LARGEST_BATCH)
        trials = min(max(2 * round(PROCESS_NS / (2 * batch * run_ns)), FEWEST_TRIALS), most)
        has_luck = PAGE_BYTES < outlook.buffer_bytes <= MOST_EXCHANGED_BYTES
        return Pace(trials, batch, exchanges_memory=pinned and has_luck and not cold)

    @classmethod
    def suiting(cls, probe: Result) -> "Pace":
        if probe.process_per_trial:
            return Pace(WHOLE_PROCESSES)
        outlook = Outlook(probe.minimum(Clock.HOST), probe.threads, probe.buffer_bytes)
        return cls._for(outlook, cold=probe.cold)


@dataclass(frozen=True)
class ByPairs(Pace):
    """For pairs that only start and end together."""

    def groups(self, processes: int) -> list[tuple[slice, Pace]]:
        return [(slice(first, first + 2), self) for first in range(0, processes, 2)]


@dataclass(frozen=True)
class LongerFirstPair(Pace):
    """When all have had their turns, the first pair goes on until it has made `least_runs`."""

    least_runs: int = 0

    def groups(self, processes: int) -> list[tuple[slice, Pace]]:
        more = self.with_runs(self.least_runs).trials - self.trials
        return super().groups(processes) + ([(slice(2), Pace(more, self.batch))] if more else [])


@dataclass(frozen=True)
class UnknownPace(Pace):
    """Gives way to one that suits the warm-up, if the program tells of that."""

    least_runs: int = 0
    may_exchange: bool = True

    def given(self, outlook: Outlook, *, cold: bool) -> Pace:
        found = self._for(outlook, cold=cold).with_runs(self.least_runs)
        if outlook.compiles and outlook.run_ns > PROCESS_NS:
            # Later pairs make those runs abreast, in less time each.
            found = found.with_trials(FEWEST_TO_SHOW_NOISE)
        return replace(found, exchanges_memory=found.exchanges_memory and self.may_exchange)
