"""What was counted of a side's launches, and what a card would take for them. Field names are those
of the JSON; perf/warps/counts.hpp says what each count is."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from clperf.model.device_use import DeviceUse
from clperf.model.errors import ClperfError


class NotModelledError(ClperfError):
    """The model cannot say what the card would take."""


class Seen(StrEnum):
    """The counts that are no `Work` of a card."""

    PAIRED_BURST = "paired-burst"
    UNSHARED_BURST = "unshared-burst"
    EXECUTION = "execution"
    LANE = "lane"
    REQUEST = "request"
    SECTOR = "sector"
    LEAST_SECTOR = "least-sector"
    CONSTANT_ADDRESS = "constant-address"
    WAIT_NS = "wait-ns"


@dataclass(frozen=True)
class LineCounts:
    """Of a line's arithmetic, or of its reads or writes of one buffer or address space."""

    file: str
    line: int
    space: str
    buffer: str
    writes: bool
    counts: dict[str, float]
    text: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def summed(lines: Iterable[LineCounts]) -> Counter[str]:
    total: Counter[str] = Counter()
    for line in lines:
        total.update(line.counts)
    return total


@dataclass(frozen=True)
class BufferUse:
    bytes: int
    span: int
    """How far apart the accesses of one group lie."""
    advance: int
    """How far those of the next group lie from them."""
    atomic_sectors: float
    """Those that the launch's atomics go to."""


@dataclass(frozen=True)
class Counts:
    """Of one whole launch, as clperf_warps gives them."""

    lines: list[LineCounts]
    buffers: dict[str, BufferUse]
    local_bytes: int
    sampled: int
    """The groups that were simulated."""
    error: float
    """Standard, and relative: how far that sample may be from the whole."""
    longest_group_wait_ns: float
    cut: bool
    """Whether long loops were simulated in part."""
    at_least: bool
    """Whether a work-item was still going when the simulation gave up."""


@dataclass(frozen=True)
class Launches:
    """One launch that was simulated, and those that it stands for."""

    kernel: str
    times: int
    grid: list[int]
    """Groups, along each axis."""
    group: int
    """Work-items in each."""
    counts: Counts
    registers: int | None = None
    spilt_share: float = 0.0
    """Spills and reloads, for each instruction of the kernel's text."""
    assembly: list[str] = field(default_factory=list)
    """The stretches of its source that have inline assembly, which a card may run and this not."""

    @property
    def groups(self) -> int:
        return math.prod(self.grid)


class Bound(StrEnum):
    """What can keep a kernel from being faster."""

    MEMORY = "memory"
    L2 = "L2 cache"
    L1 = "L1 cache and local memory"
    CONSTANTS = "constant cache"
    ATOMICS = "atomics"
    ISSUE = "instructions"
    ARITHMETIC = "slow arithmetic"
    GROUPS = "starting groups"
    LATENCY = "waiting"


@dataclass(frozen=True)
class KernelEstimate:
    launches: Launches
    each_ns: float
    bounds: dict[Bound, float]
    """What one launch would take if only this counted."""
    parts_ns: dict[Bound, float]
    """Its time, less that of an empty launch, shared out among those."""
    warps: int
    """That a unit holds at once."""
    all_warps: int
    memory_bytes: dict[str, float]
    """That one launch moves to and from the card's memory, by buffer."""

    @property
    def ns(self) -> float:
        return self.each_ns * self.launches.times

    @property
    def bound(self) -> Bound:
        return max(self.bounds, key=self.bounds.__getitem__)


@dataclass(frozen=True)
class Estimate:
    card: str
    kernels: list[KernelEstimate]
    transfer_bytes: int = 0
    transfer_ns: float = 0.0
    use: DeviceUse = field(default_factory=DeviceUse)

    @property
    def ns(self) -> float:
        return sum(each.ns for each in self.kernels) + self.transfer_ns

    @property
    def error(self) -> float:
        """Of the sampling, relative to the whole."""
        return sum(k.ns * k.launches.counts.error for k in self.kernels) / (self.ns or 1)

    @property
    def at_least(self) -> bool:
        return any(each.launches.counts.at_least for each in self.kernels)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.launches.kernel for each in self.kernels))

    def only(self, names: Iterable[str]) -> "Estimate":
        wanted = set(names)
        kernels = [each for each in self.kernels if each.launches.kernel in wanted]
        return replace(self, kernels=kernels, transfer_bytes=0, transfer_ns=0.0)
