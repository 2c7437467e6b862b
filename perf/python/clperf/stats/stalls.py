"""Finds work that is slow only now and then, which the centre of the trials does not show.

A mean feels every interruption, on either side. So it counts only when it is far above the old
code's in pair after pair, which noise does not do.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from clperf.model.verdicts import Finding

LEAST_MARGIN = 0.3
# Even if noise took a pair beyond the margin one time in four, so many before so few others would
# come once in 2,500 cases.
PAIRS_BEYOND, PAIRS_WITHIN = 8, 3


@dataclass(frozen=True)
class Stalls:
    finding: Finding
    """SLOWER, PASS, or INCONCLUSIVE while more pairs are needed."""
    ratios: list[float]
    """Of the means, for each pair."""

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


def judge_means(ratios: Sequence[float], threshold: float) -> Stalls:
    beyond = sum(ratio > 1 + max(threshold, LEAST_MARGIN) for ratio in ratios)
    within = len(ratios) - beyond
    if beyond >= PAIRS_BEYOND and beyond > 3 * within:
        return Stalls(Finding.SLOWER, list(ratios))
    cleared = within > beyond or within >= PAIRS_WITHIN
    return Stalls(Finding.PASS if cleared else Finding.INCONCLUSIVE, list(ratios))
