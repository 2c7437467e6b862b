"""Why a card would take another time, in a GPU programmer's words. Two estimates go in.

The bound that grew most says which part of the card is to blame, and the counts behind that bound
say what the code does to it.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

from clperf.model.cards import Work
from clperf.model.causes import Cause, Kind
from clperf.model.estimates import Bound, Estimate, KernelEstimate, LineCounts, Seen, summed
from clperf.model.units import amount_of_bytes, significant

# A count has changed, or changed a lot, if it is this many times what it was.
NOTABLE, MARKED = 1.15, 1.5
# A bound that accounts for less of the change is not named.
LEAST_SHARE = 0.2

Measure = Callable[[Counter[str]], float]
_NAMES = {Work.DOUBLE: "double-precision", Work.SPECIAL: "converting or native"}
_ARITHMETIC = [*Work][1 : [*Work].index(Work.BARRIER) + 1]


def _sum_of(*kinds: str) -> Measure:
    return lambda counts: sum(counts[kind] for kind in kinds)


def _growth(before: float, after: float) -> float:
    return after / before if before else math.inf if after else 1


def _each(counts: Counter[str], kind: str, per: str = Seen.REQUEST) -> float:
    return counts[kind] / counts[per] if counts[per] else 0


def _number(value: float) -> str:
    if value >= 1e6:
        return f"{significant(value / 1e6)} million"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _memory_bytes(side: Estimate) -> dict[str, float]:
    moved: dict[str, float] = defaultdict(float)
    for each in side.kernels:
        for name, amount in each.memory_bytes.items():
            moved[name] += amount * each.launches.times
    return moved


def _all_lines(side: Estimate) -> list[LineCounts]:
    return [
        replace(line, counts={kind: n * each.launches.times for kind, n in line.counts.items()})
        for each in side.kernels
        for line in each.launches.counts.lines
    ]


@dataclass(frozen=True)
class _Spot:
    """Where something grew: the line with most of it, and the counts of all that are like it."""

    line: LineCounts
    before: Counter[str]
    after: Counter[str]

    def growth(self, kind: str, per: str = Seen.REQUEST) -> float:
        return _growth(_each(self.before, kind, per), _each(self.after, kind, per))

    @property
    def does(self) -> str:
        return f"{self.line.place} {'writes' if self.line.writes else 'reads'}"


class _Change:
    """From the quicker side to the slower. `was` and `now` word it the way that it happened."""

    def __init__(self, old: Estimate, new: Estimate) -> None:
        self._is_slower = new.ns >= old.ns
        self.quick, self.slow = (old, new) if self._is_slower else (new, old)
        self._lines = _all_lines(self.quick), _all_lines(self.slow)
        self._totals = summed(self._lines[0]), summed(self._lines[1])
        self._main = [max(side.kernels, key=lambda k: k.ns) for side in (self.quick, self.slow)]

    def _cause(
        self, kind: Kind, words: str, quick: float, slow: float, *, as_bytes: bool = False
    ) -> Cause:
        """`words` have a place for the new figure."""
        was, now = (quick, slow) if self._is_slower else (slow, quick)
        before, after = (amount_of_bytes(round(n)) if as_bytes else _number(n) for n in (was, now))
        subject = self._main[self._is_slower].launches.kernel
        message = f"{words.replace('{}', after)}, was {before}"
        return Cause(kind, subject, message, round(was, 2), round(now, 2))

    def _spot(self, measure: Measure, key: Callable[[LineCounts], Hashable]) -> _Spot:
        alike: dict[Hashable, tuple[list[LineCounts], list[LineCounts]]] = defaultdict(
            lambda: ([], [])
        )
        for side, lines in enumerate(self._lines):
            for line in lines:
                alike[key(line)][side].append(line)
        quick, slow = max(
            (pair for pair in alike.values() if pair[1]),
            # Of those that have not changed, the largest.
            key=lambda pair: 1.01 * measure(summed(pair[1])) - measure(summed(pair[0])),
        )
        shown = slow if self._is_slower or not quick else quick
        line = max(shown, key=lambda each: measure(Counter(each.counts)))
        return _Spot(line, summed(quick), summed(slow))

    def _of_memory(self, measure: Measure) -> _Spot:
        return self._spot(measure, lambda line: (line.space, line.buffer, line.writes))

    def _of_text(self, measure: Measure) -> _Spot:
        return self._spot(measure, lambda line: line.text or line.place)

    def _idle_lanes(self) -> Cause | None:
        before, after = (_each(each, Seen.LANE, Seen.EXECUTION) for each in self._totals)
        more = _growth(*(each[Seen.EXECUTION] for each in self._totals))
        if _growth(after, before) < max(NOTABLE, math.sqrt(more)):
            return None
        if self._main[1].launches.group < min(self._main[0].launches.group, before):
            return self.groups()
        spot = self._of_text(lambda counts: counts[Seen.EXECUTION] - counts[Seen.LANE] / before)
        words = f"{spot.line.place} diverges most, and {{}} of a warp's lanes work on average"
        return self._cause(Kind.DIVERGENCE, words, before, after)

    def _requests(self, spot: _Spot) -> Cause:
        what = spot.line.buffer or f"{spot.line.space} memory"
        words = f"{spot.does} {what} in {{}} requests"
        amounts = spot.before[Seen.REQUEST], spot.after[Seen.REQUEST]
        return self._idle_lanes() or self._cause(Kind.MEMORY_TRAFFIC, words, *amounts)

    def _scatter(self, spot: _Spot) -> Cause | None:
        amounts = _each(spot.before, Seen.SECTOR), _each(spot.after, Seen.SECTOR)
        waste = spot.growth(Seen.SECTOR, Seen.LEAST_SECTOR)
        more = _growth(spot.before[Seen.LEAST_SECTOR], spot.after[Seen.LEAST_SECTOR])
        if waste < max(NOTABLE, more) or not all(amounts) or _growth(*amounts) <= 1:
            return None
        return self._cause(Kind.COALESCING, f"{spot.does} {{}} sectors a warp", *amounts)

    def global_accesses(self, measure: Measure) -> Cause:
        spot = self._of_memory(measure)
        if spot.after[Work.ATOMIC]:
            return self.atomics()
        if found := self._scatter(spot):
            return found
        amounts = spot.before[Work.READ_SECTOR], spot.after[Work.READ_SECTOR]
        if _growth(*amounts) > NOTABLE * _growth(
            spot.before[Seen.REQUEST], spot.after[Seen.REQUEST]
        ):
            words = f"{spot.does} {{}} sectors of {spot.line.buffer} that the L1 does not hold"
            return self._cause(Kind.MEMORY_TRAFFIC, words, *amounts)
        return self._requests(spot)

    def memory(self) -> Cause:
        before, after = _memory_bytes(self.quick), _memory_bytes(self.slow)
        name = max(after, key=lambda name: after[name] - before[name])
        spot = self._spot(_sum_of(Work.BURST), lambda line: line.buffer == name and line.writes + 1)
        words = f"{spot.does} {name}, and {{}} move to and from the card's memory in all"
        moved = self._cause(
            Kind.MEMORY_TRAFFIC, words, sum(before.values()), sum(after.values()), as_bytes=True
        )
        return self._scatter(spot) or moved

    def l1(self) -> Cause:
        kinds = (Work.L1_LINE, Work.LOCAL_PASS, Work.LOCAL_ATOMIC)
        kind = max(kinds, key=lambda kind: self._totals[1][kind] - self._totals[0][kind])
        if kind is Work.LOCAL_ATOMIC:
            return self.atomics(kind)
        if kind is Work.L1_LINE:
            return self.global_accesses(_sum_of(kind))
        spot = self._of_memory(_sum_of(kind))
        more = _growth(spot.before[Seen.REQUEST], spot.after[Seen.REQUEST])
        if spot.growth(kind) < max(NOTABLE, more) or not spot.before[kind]:
            return self._requests(spot)
        words = f"{spot.does} local memory in {{}} passes a warp, for conflicts of its banks"
        return self._cause(
            Kind.BANK_CONFLICTS, words, *(_each(n, kind) for n in (spot.before, spot.after))
        )

    def atomics(self, kind: Work = Work.ATOMIC) -> Cause:
        def sectors(side: KernelEstimate, name: str) -> float:
            buffer = side.launches.counts.buffers.get(name)
            return buffer.atomic_sectors if buffer else 0

        def crowding(line: LineCounts) -> float:
            return line.counts.get(kind, 0) / max(sectors(self._main[1], line.buffer), 1)

        line = max(self._lines[1], key=crowding)
        turns = [
            summed(each for each in lines if each.buffer == line.buffer)[kind]
            for lines in self._lines
        ]
        if _growth(*turns) < NOTABLE and kind is Work.ATOMIC:
            words = f"{line.place} has atomics that crowd into {{}} sectors"
            return self._cause(Kind.ATOMICS, words, *(sectors(k, line.buffer) for k in self._main))
        words = (
            f"{line.place} has atomics on {line.buffer or 'local memory'}, which take {{}} turns"
        )
        return self._cause(Kind.ATOMICS, words, *turns)

    def instructions(self) -> Cause:
        if idle := self._idle_lanes():
            return idle
        grown = {kind: self._totals[1][kind] - self._totals[0][kind] for kind in _ARITHMETIC}
        slow = [kind for kind in _ARITHMETIC[2:] if _growth(*(t[kind] for t in self._totals)) > 2]
        kinds = [max(slow, key=grown.__getitem__)] if slow else _ARITHMETIC
        measure, what = _sum_of(*kinds), f"{_NAMES.get(kinds[0], kinds[0])} " if slow else ""
        place = self._of_text(measure).line.place
        words = f"{place} adds most, and warps issue {{}} {what}instructions"
        return self._cause(Kind.INSTRUCTIONS, words, *map(measure, self._totals))

    def groups(self) -> Cause:
        quick, slow = (each.launches for each in self._main)
        name = self._main[self._is_slower].launches.kernel
        if slow.group != quick.group:
            words = f"{name} has groups of {{}} work-items"
            return self._cause(Kind.OCCUPANCY, words, quick.group, slow.group)
        amounts = (each.groups for each in (quick, slow))
        return self._cause(Kind.OCCUPANCY, f"{name} starts {{}} groups", *amounts)

    def _occupancy(self, quick: KernelEstimate, slow: KernelEstimate) -> Cause:
        a, b = quick.launches, slow.launches
        name = self._main[self._is_slower].launches.kernel
        if a.group == b.group and b.counts.local_bytes > NOTABLE * a.counts.local_bytes:
            how_many = "fewer" if self._is_slower else "more"
            words = f"{how_many} groups of {name} fit on a unit, with {{}} of local memory each"
            amounts = a.counts.local_bytes, b.counts.local_bytes
            return self._cause(Kind.OCCUPANCY, words, *amounts, as_bytes=True)
        if a.grid == b.grid and a.registers and b.registers and b.registers > a.registers:
            return self._cause(
                Kind.OCCUPANCY, f"{name} needs {{}} registers", a.registers, b.registers
            )
        return self.groups()

    def latency(self) -> Cause:
        quick, slow = self._main
        waits = _growth(*(each[Seen.WAIT_NS] for each in self._totals))
        # What the warps' own waits do not explain is for want of other warps to run meanwhile.
        crowding = _growth(quick.bounds[Bound.LATENCY], slow.bounds[Bound.LATENCY]) / waits
        is_reshaped = (quick.warps, quick.launches.grid) != (slow.warps, slow.launches.grid)
        if is_reshaped and crowding > max(NOTABLE, waits):
            return self._occupancy(quick, slow)
        if idle := self._idle_lanes():
            return idle
        asks_more = _growth(*(each[Seen.REQUEST] for each in self._totals)) > NOTABLE
        measure = _sum_of(Seen.REQUEST if asks_more else Seen.WAIT_NS)
        space = self._of_memory(measure).line.space
        if space == "local":
            return self.l1()
        return self.global_accesses(measure) if space else self.instructions()

    def _scattered_constants(self) -> Cause | None:
        spot = self._of_memory(_sum_of(Seen.CONSTANT_ADDRESS))
        amounts = [_each(each, Seen.CONSTANT_ADDRESS) for each in (spot.before, spot.after)]
        if _growth(*amounts) < MARKED or amounts[1] < MARKED:
            return None
        words = f"{spot.line.place} reads constant memory at {{}} addresses a warp"
        return self._cause(Kind.CONSTANT_MEMORY, words, *amounts)

    def _within_a_unit(self, bound: Bound) -> Cause | None:
        """What burdens several of a unit's parts at once."""
        quick, slow = self._main
        more = _growth(*(each[Seen.EXECUTION] for each in self._totals))
        is_uneven = _growth(quick.bounds[bound], slow.bounds[bound]) > NOTABLE > more
        if (
            bound in (Bound.ISSUE, Bound.ARITHMETIC)
            and is_uneven
            and quick.launches.grid != slow.launches.grid
        ):
            return self.groups()
        for kind in (Work.ATOMIC, Work.LOCAL_ATOMIC):
            if _growth(*(each[kind] for each in self._totals)) > MARKED:
                return self.atomics(kind)
        return self._scattered_constants()

    def of_bound(self, bound: Bound) -> Cause:
        l2 = _sum_of(Work.READ_SECTOR, Work.WRITE_SECTOR, Work.READ_LINE, Work.WRITE_LINE)
        of_card = {
            Bound.MEMORY: self.memory,
            Bound.L2: lambda: self.global_accesses(l2),
            Bound.ATOMICS: self.atomics,
            Bound.GROUPS: self.groups,
        }
        if bound in of_card:
            return of_card[bound]()
        of_unit = {Bound.L1: self.l1, Bound.LATENCY: self.latency}
        return self._within_a_unit(bound) or of_unit.get(bound, self.instructions)()

    def shares(self) -> Iterator[tuple[float, Callable[[], Cause]]]:
        """Of the time that was added, for each thing that can have added any."""
        sides = self.quick, self.slow
        for bound in Bound:
            quick, slow = (
                sum(k.parts_ns[bound] * k.launches.times for k in s.kernels) for s in sides
            )
            grew = _growth(
                *(sum(k.bounds[bound] * k.launches.times for k in s.kernels) for s in sides)
            )
            if grew > 1.05:
                yield slow - quick, functools.partial(self.of_bound, bound)
        launches = [sum(k.launches.times for k in side.kernels) for side in sides]
        each_ns = self._main[1].each_ns - sum(self._main[1].parts_ns.values())
        added = (launches[1] - launches[0]) * each_ns
        yield added, lambda: self._cause(Kind.LAUNCHES, "it makes {} launches", *launches)
        moved = self.quick.transfer_bytes, self.slow.transfer_bytes
        added = self.slow.transfer_ns - self.quick.transfer_ns
        yield added, lambda: self._cause(Kind.TRANSFERS, "it transfers {}", *moved, as_bytes=True)


def _has_changed(cause: Cause) -> bool:
    return not math.isclose(float(cause.before or 0), float(cause.after or 0), rel_tol=0.05)


def causes(old: Estimate, new: Estimate) -> list[Cause]:
    """The likeliest first. They have no share, since that would be an estimate's."""
    if not (old.kernels and new.kernels):
        return []
    shares = sorted(_Change(old, new).shares(), key=lambda each: -each[0])
    found = (make() for ns, make in shares if ns > 0 and ns >= LEAST_SHARE * shares[0][0])
    kinds: dict[Kind, Cause] = {}
    for cause in (each for each in found if _has_changed(each)):
        kinds.setdefault(cause.kind, cause)
    return list(kinds.values())
