"""Other tools' rules for calling a slowdown, re-implemented so that an audit can set them beside
ours. Each takes the trials of whole processes, as that tool would have run them."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Trials = Sequence[float]


@dataclass(frozen=True)
class Evidence:
    stored: Trials
    """One process of the old code, from some earlier time."""
    fresh: Trials
    """One process of the new code."""
    alternated: tuple[Trials, Trials] | None
    """Old and new code, each pooled from processes that took turns, if there were such."""


def _u_test(old: Trials, new: Trials) -> float:
    from scipy.stats import mannwhitneyu

    return float(mannwhitneyu(old, new).pvalue)


def minimum_over_threshold(evidence: Evidence) -> bool:
    return min(evidence.fresh) > 1.1 * min(evidence.stored)


def google_benchmark(evidence: Evidence) -> bool:
    old, new = evidence.stored, evidence.fresh
    return statistics.fmean(new) > statistics.fmean(old) and _u_test(old, new) < 0.05


def nvbench(evidence: Evidence) -> bool:
    """A gap of 0.5% between the intervals from minimum to third quartile."""
    third_quartile = statistics.quantiles(evidence.stored, method="inclusive")[2]
    return min(evidence.fresh) >= 1.005 * third_quartile


def asv(evidence: Evidence) -> bool | None:
    """`asv continuous`, with its default factor."""
    if evidence.alternated is None:
        return None
    old, new = evidence.alternated
    return statistics.median(new) > 1.1 * statistics.median(old) and _u_test(old, new) < 0.002


RULES: dict[str, Callable[[Evidence], bool | None]] = {
    "minimum +10%": minimum_over_threshold,
    "Google Benchmark": google_benchmark,
    "nvbench": nvbench,
    "asv": asv,
}
