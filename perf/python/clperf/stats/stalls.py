"""Finds work that is slow only now and then, which the centre of the trials does not show.

A mean feels every interruption, on either side. So it counts only when it is far above the old
code's in pair after pair, which noise does not do. Where a trial is a whole process, a pair has no
mean, so the pairs in which one side stalled are counted, for each side.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from clperf.model.verdicts import Finding

LEAST_MARGIN = 0.3
# Even if noise took a pair beyond the margin one time in four, so many before so few others would
# come once in 2,500 cases.
PAIRS_BEYOND, PAIRS_WITHIN = 8, 3

# So many runs meet a stall that comes in one of six, 39 times in 40.
RUNS = 20
# A process has stalled if it took so many times as long as usual, and longer than a scheduler holds
# one up for.
STALL_FACTOR, LEAST_STALL_NS = 2, 10e6
# Stalls that are the machine's, or that both codes have, fall on either side alike. That is tested
# against so large a share on the new side, as Wald does, until the odds pass one of these.
OWN_SHARE, ODDS_TO_FAIL, ODDS_TO_PASS = 0.95, 1000, 0.03


@dataclass(frozen=True)
class Stalls:
    finding: Finding
    """SLOWER, PASS, or INCONCLUSIVE while more pairs are needed."""
    ratio: float
    """Of the means."""


def judge_means(ratios: Sequence[float], threshold: float) -> Stalls:
    beyond = sum(ratio > 1 + max(threshold, LEAST_MARGIN) for ratio in ratios)
    within, ratio = len(ratios) - beyond, statistics.median(ratios or [1])
    if beyond >= PAIRS_BEYOND and beyond > 3 * within:
        return Stalls(Finding.SLOWER, ratio)
    cleared = within > beyond or within >= PAIRS_WITHIN
    return Stalls(Finding.PASS if cleared else Finding.INCONCLUSIVE, ratio)


def _least_stall(usual: float, threshold: float) -> float:
    return max(STALL_FACTOR, 1 + threshold, 1 + LEAST_STALL_NS / usual)


def has_stall(times: Sequence[float], threshold: float) -> bool:
    usual = statistics.median(times)
    return max(times) > usual * _least_stall(usual, threshold)


def judge_processes(olds: Sequence[float], news: Sequence[float], threshold: float) -> Stalls:
    """For the pairs of a code that has been seen to stall."""
    ratios = [new / old for old, new in zip(olds, news, strict=True)]
    # Noise must not drown stalls that are far larger.
    least = max(_least_stall(statistics.median(olds), threshold), math.sqrt(max(ratios)))
    own, other = sum(r > least for r in ratios), sum(r < 1 / least for r in ratios)
    odds = (2 * OWN_SHARE) ** own * (2 * (1 - OWN_SHARE)) ** other
    ratio = math.fsum(news) / math.fsum(olds)
    if odds >= ODDS_TO_FAIL:
        return Stalls(Finding.SLOWER if ratio > 1 + threshold / 2 else Finding.PASS, ratio)
    is_cleared = odds <= ODDS_TO_PASS or len(ratios) >= RUNS * (own + 1)
    return Stalls(Finding.PASS if is_cleared else Finding.INCONCLUSIVE, ratio)
