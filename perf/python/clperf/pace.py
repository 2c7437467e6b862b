"""How much one process measures for a verdict. It is fixed, so that minima can be compared."""

from dataclasses import dataclass

from clperf.model import Clock, Result

# A CPU's speed depends on which physical pages a process got. Sharing them removes that from a
# comparison, at the price of two copies a turn; buffers beyond this size average it out themselves.
MOST_SHARED_BYTES = 64 << 20

# A batch this long gets past the clocks' resolution and, unless the pages are shared, the cold
# caches that follow a switch of process.
BATCH_NS, SHARED_BATCH_NS, LARGEST_BATCH = 500_000, 100_000, 12

# Speed differs more between processes than within one, so many short processes beat a few long
# ones. This is about what it costs to start one.
PROCESS_NS = 50_000_000
FEWEST_TRIALS, MOST_TRIALS = 5, 40


@dataclass(frozen=True)
class Pace:
    trials: int
    batch: int = 1
    shares_memory: bool = False
    """Whether processes in lockstep take their turns on the same physical pages."""

    def __post_init__(self) -> None:
        if min(self.trials, self.batch) < 1:
            raise ValueError("trials and batch must be at least 1")

    @classmethod
    def suiting(cls, probe: Result) -> "Pace":
        run_ns = probe.minimum(Clock.HOST)
        shares = probe.threads > 0 and not probe.cold and probe.buffer_bytes <= MOST_SHARED_BYTES
        batch_ns = SHARED_BATCH_NS if shares else BATCH_NS
        batch = 1 if probe.cold else min(max(round(batch_ns / run_ns), 1), LARGEST_BATCH)
        trials = min(max(round(PROCESS_NS / (batch * run_ns)), FEWEST_TRIALS), MOST_TRIALS)
        return cls(trials, batch, shares)
