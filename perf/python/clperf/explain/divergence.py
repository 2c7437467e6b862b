"""Finds the first launch that leaves other memory than its counterpart did."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from clperf.model.digests import Digest, DigestedLaunch

# Rounding moves a sum of floats by less than this share.
ROUNDING = 1e-5

Differs = Callable[[Digest, Digest], bool]


@dataclass(frozen=True)
class Divergence:
    launch: DigestedLaunch
    left: list[str]
    """The arguments whose memory differs after it."""
    given: list[str]
    """Those that differed before it."""
    may_be_rounding: bool = False


def _in_any_bit(old: Digest, new: Digest) -> bool:
    return old.bits != new.bits


def _beyond_rounding(old: Digest, new: Digest) -> bool:
    if old.weighted_sum is None or new.weighted_sum is None or old.bits == new.bits:
        return _in_any_bit(old, new)
    if math.isnan(old.weighted_sum) and math.isnan(new.weighted_sum):
        return False
    return not math.isclose(old.weighted_sum, new.weighted_sum, rel_tol=ROUNDING)


def _changed(sides: Sequence[dict[str, Digest]], differs: Differs) -> list[str]:
    """What differs between two runs of the old code tells nothing."""
    old, again, new = sides
    shared = (name for name in new if name in old and name in again)
    return [n for n in shared if differs(old[n], new[n]) and not differs(old[n], again[n])]


def _counterparts(runs: Sequence[list[DigestedLaunch]]) -> Iterator[tuple[DigestedLaunch, ...]]:
    """In the new code's order. A kernel that is launched more or less often has none."""
    old, again, new = ({(each.kernel, each.number): each for each in run} for run in runs)
    uneven = {kernel for kernel, _ in (old.keys() ^ new.keys()) | (old.keys() ^ again.keys())}
    return ((old[key], again[key], launch) for key, launch in new.items() if key[0] not in uneven)


def first(runs: Sequence[list[DigestedLaunch]], *, allows_rounding: bool) -> Divergence | None:
    """`runs` are two of the old code, and one of the new."""
    for differs in [_beyond_rounding, _in_any_bit] if allows_rounding else [_in_any_bit]:
        for launches in _counterparts(runs):
            if left := _changed([each.left for each in launches], differs):
                given = _changed([each.given for each in launches], differs)
                is_slight = allows_rounding and differs is _in_any_bit
                return Divergence(launches[-1], left, given, is_slight)
    return None
