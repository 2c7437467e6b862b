"""Turns a launch's counts into a time. It runs and reads nothing.

Each part of a card could do its share of the work in some time, and the warps that fit on a unit
could wait out their latencies in some time. These overlap, but not perfectly, so the launch takes
somewhat longer than the longest of them.
"""

import math
from collections import Counter

from clperf.model.cards import Card, Shape, Wait, Work
from clperf.model.estimates import (
    Bound,
    BufferUse,
    Counts,
    KernelEstimate,
    Launches,
    LineCounts,
    NotModelledError,
    Seen,
    summed,
)

# The bounds are joined as a norm of this order: two equal ones take a third longer than either.
OVERLAP = 2.5
# Without ptxas, and for what it reports a little above the step at which a unit is full: the
# driver's own compiler aims at that step.
USUAL_REGISTERS, REGISTER_SLACK = 32, 8
REGISTER_GRAIN = 8
# Each half of the chip keeps its own copy of what it reads, so the L2 begins to miss at this share.
L2_FULL = 0.5
# The sectors of the micro-benchmark behind `Work.CROWDED_ATOMIC`.
CROWD_SECTORS = 32

PLAIN = (Work.INSTRUCTION, Work.LOGIC, Work.DOUBLE, Work.SPECIAL)
# Functions that are sequences of plain instructions, and those that mostly wait for a slow unit.
LONG = (Work.EXPONENTIAL, Work.TRIGONOMETRIC, Work.POWER, Work.INTEGER_DIVISION)
SLOW_UNITS = [
    (Work.LOGIC,),
    (Work.SPECIAL, Work.DIVISION, Work.ROOT),
    (Work.DOUBLE, Work.DOUBLE_DIVISION, Work.DOUBLE_FUNCTION),
    (Work.BARRIER,),
]


def _ns(card: Card, counts: Counter[str], *kinds: Work) -> float:
    return sum(counts[kind] * card.work_ns[kind] for kind in kinds)


def issue_ns(card: Card, counts: Counter[str]) -> float:
    plain = sum(counts[kind] for kind in (*PLAIN, Work.BARRIER)) * card.work_ns[Work.INSTRUCTION]
    halves = (Work.DIVISION, Work.ROOT, Work.DOUBLE_DIVISION, Work.DOUBLE_FUNCTION)
    return plain + _ns(card, counts, *LONG) + _ns(card, counts, *halves) / 2


def l1_ns(card: Card, counts: Counter[str]) -> float:
    return _ns(card, counts, Work.L1_LINE, Work.LOCAL_PASS, Work.LOCAL_ATOMIC)


def l2_ns(card: Card, counts: Counter[str]) -> float:
    reads = max(_ns(card, counts, Work.READ_SECTOR), _ns(card, counts, Work.READ_LINE))
    return reads + max(_ns(card, counts, Work.WRITE_SECTOR), _ns(card, counts, Work.WRITE_LINE))


def _atomic_ns(card: Card, counts: Counts) -> float:
    """The fewer a buffer's sectors, the fewer of the L2's slices share the work on it."""
    times = [_ns(card, summed(counts.lines), Work.ATOMIC)]
    for name, buffer in counts.buffers.items():
        turns = summed(line for line in counts.lines if line.buffer == name)[Work.ATOMIC]
        crowded = card.work_ns[Work.CROWDED_ATOMIC] * CROWD_SECTORS / max(buffer.atomic_sectors, 1)
        times.append(turns * min(crowded, card.work_ns[Work.SERIAL_ATOMIC]))
    return max(times)


def _resident_groups(launches: Launches, shape: Shape, warps: int) -> int:
    if launches.group > shape.largest_group:
        raise NotModelledError(f"the card takes no group of {launches.group} work-items")
    if (local := launches.counts.local_bytes) > shape.group_local_bytes:
        raise NotModelledError(f"the card does not give a group {local} bytes of local memory")
    registers = max((launches.registers or 0) - REGISTER_SLACK, USUAL_REGISTERS)
    registers = math.ceil(registers / REGISTER_GRAIN) * REGISTER_GRAIN
    fitting = [
        shape.unit_groups,
        shape.unit_warps // warps,
        shape.unit_registers // (registers * shape.warp * warps),
        shape.unit_local_bytes // (local + 1),
        math.ceil(launches.groups / shape.units),
    ]
    return max(min(fitting), 1)


def _bytes_moved(
    lines: list[LineCounts], buffer: BufferUse, grid: list[int], shape: Shape
) -> tuple[float, float]:
    """Those that must come once, and those that come again since the L2 has lost them."""
    touched = fresh = 0.0
    for counts in (Counter(line.counts) for line in lines):
        paired = counts[Seen.PAIRED_BURST]
        touched += (own := counts[Work.BURST] * shape.burst_bytes)
        fresh += own * counts[Seen.UNSHARED_BURST] / paired if paired else own
    # What all the groups of a row share is fresh to the first of them.
    once = min(max(fresh, touched / max(grid)), buffer.bytes)
    again = max(fresh - once, 0)
    if buffer.span < L2_FULL * shape.l2_bytes / 2:
        # Groups that move along a buffer come back to a place only when they start over.
        again = min(again, max(buffer.advance * math.prod(grid) - once, 0))
    return once, again * max(1 - L2_FULL * shape.l2_bytes / buffer.bytes, 0)


def _memory_bytes(launches: Launches, shape: Shape) -> dict[str, float]:
    """A trial finds in the L2 what the last one left, if that all fits."""
    moved: dict[str, float] = {}
    footprint = 0.0
    for name, buffer in launches.counts.buffers.items():
        own = [line for line in launches.counts.lines if line.buffer == name]
        reads, writes = (
            _bytes_moved([line for line in own if line.writes == way], buffer, launches.grid, shape)
            for way in (False, True)
        )
        moved[name] = sum(reads) + sum(writes)
        footprint += max(reads[0], writes[0])
    missed = min(max(footprint / shape.l2_bytes - L2_FULL, 0) / (1 - L2_FULL), 1)
    return {name: missed * amount for name, amount in moved.items()}


def _with_spills(launches: Launches) -> Counter[str]:
    counts = summed(launches.counts.lines)
    spills = round(launches.spilt_share * counts[Seen.EXECUTION])
    counts.update(dict.fromkeys((Work.INSTRUCTION, Work.L1_LINE), spills))
    counts.update({Work.WRITE_LINE: spills // 2})
    return counts


def estimate(launches: Launches, card: Card) -> KernelEstimate:
    """Raises NotModelledError if the card would refuse the launch."""
    shape, counts, groups = card.shape, _with_spills(launches), launches.groups
    warps = math.ceil(launches.group / shape.warp)
    resident = _resident_groups(launches, shape, warps)
    # The unit with the most groups ends last.
    uneven = math.ceil(groups / shape.units) * shape.units / groups
    waves = max(groups / (shape.units * resident), 1)
    group_ns = counts[Seen.WAIT_NS] / (groups * warps) + card.wait_ns[Wait.GROUP]
    moved = _memory_bytes(launches, shape)
    bounds = {
        Bound.MEMORY: sum(moved.values()) / shape.burst_bytes * card.work_ns[Work.BURST],
        Bound.L2: l2_ns(card, counts),
        Bound.L1: uneven * l1_ns(card, counts),
        Bound.CONSTANTS: uneven * _ns(card, counts, Work.CONSTANT_PASS),
        Bound.ATOMICS: _atomic_ns(card, launches.counts),
        Bound.ISSUE: uneven * issue_ns(card, counts),
        Bound.ARITHMETIC: uneven * max(_ns(card, counts, *unit) for unit in SLOW_UNITS),
        Bound.GROUPS: groups * card.work_ns[Work.GROUP],
        Bound.LATENCY: max(waves * group_ns, launches.counts.longest_group_wait_ns / warps),
    }
    joined = sum(ns**OVERLAP for ns in bounds.values()) ** (1 / OVERLAP)
    each_ns = card.wait_ns[Wait.LAUNCH] + joined
    parts = {bound: joined * (ns / joined) ** OVERLAP for bound, ns in bounds.items()}
    return KernelEstimate(launches, each_ns, bounds, parts, resident * warps, groups * warps, moved)
