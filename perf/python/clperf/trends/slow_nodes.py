"""Finds machines that are slower than others with the same device."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from clperf.store.history import Series

# A machine must be behind by this much, and by this many deviations of the others.
LEAST_LAG, DEVIATIONS = 0.05, 3


@dataclass(frozen=True)
class SlowNode:
    site: str
    device: str
    device_name: str
    ratio: float
    peers: int
    cases: int


def find(times: Iterable[tuple[Series, float]]) -> list[SlowNode]:
    """A machine's lag is the median, over its cases, of its time against the others' median."""
    alike: dict[tuple[str, ...], dict[tuple[str, str], float]] = {}
    for series, time in times:
        work = series.device_name, series.case, series.source, series.setup
        alike.setdefault(work, {})[series.site, series.device] = math.log(time)
    lags: dict[str, dict[tuple[str, str], list[float]]] = {}
    for (name, *_), logs in alike.items():
        for node, own in logs.items():
            if others := [log for other, log in logs.items() if other != node]:
                lags.setdefault(name, {}).setdefault(node, []).append(
                    own - statistics.median(others)
                )
    slow = []
    for name, nodes in lags.items():
        typical = {node: statistics.median(values) for node, values in nodes.items()}
        for node, lag in typical.items():
            others = [value for other, value in typical.items() if other != node]
            centre = statistics.median(others)
            deviation = 1.4826 * statistics.median(abs(value - centre) for value in others)
            if lag > max(math.log1p(LEAST_LAG), DEVIATIONS * deviation):
                slow.append(SlowNode(*node, name, math.exp(lag), len(others), len(nodes[node])))
    return sorted(slow, key=lambda node: -node.ratio)
