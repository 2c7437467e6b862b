"""time = latency + bytes / bandwidth, fitted to trials of different sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clperf.model.errors import UsageError

FEWEST_TRIALS, MOST_TRIALS = 10, 5000
RESAMPLES = 200
# Trials further than this from the line, as disturbed ones are, lose their pull on it.
USUAL_SCATTER = 0.05


@dataclass(frozen=True)
class Fit:
    name: str
    trials: int
    element_bytes: float
    latency_ns: float
    latency_interval: list[float]
    """95%, by the bootstrap."""
    ns_per_byte: float
    ns_per_byte_interval: list[float]
    gb_per_s: float | None
    """None if time does not surely grow with size."""
    gb_per_s_interval: list[float] | None

    def time_ns(self, size: Any) -> Any:
        return self.latency_ns + self.ns_per_byte * self.element_bytes * size


def _line(sizes: Any, times: Any, start: Any) -> Any:
    """Noise multiplies a time, so the residuals are those of the logarithms."""
    from scipy.optimize import least_squares

    def residuals(line: Any) -> Any:
        return np.log((line[0] + line[1] * sizes) / times)

    def slopes(line: Any) -> Any:
        return np.stack([np.ones_like(sizes), sizes], 1) / (line[0] + line[1] * sizes)[:, None]

    return least_squares(
        residuals, start, slopes, bounds=(0, np.inf), loss="cauchy", f_scale=USUAL_SCATTER
    ).x


def fit(name: str, trials: Sequence[tuple[int, float]], element_bytes: float) -> Fit:
    """`trials` holds a size and its nanoseconds for each."""
    if len(trials) < FEWEST_TRIALS or len({size for size, _ in trials}) < 3:
        raise UsageError(f"{name}: a fit needs at least {FEWEST_TRIALS} trials, of three sizes")
    used = trials[:: math.ceil(len(trials) / MOST_TRIALS)]
    sizes, times = np.array(used, dtype=float).T
    size_unit, time_unit = np.median(sizes), np.median(times)
    sizes, times = sizes / size_unit, times / time_unit
    best = _line(sizes, times, [0.5, 0.5])
    picks = np.random.default_rng(0).integers(0, len(used), (RESAMPLES, len(used)))
    others = np.array([_line(sizes[pick], times[pick], best) for pick in picks])
    units = [time_unit, time_unit / (size_unit * element_bytes)]
    latency, slope = (best * units).tolist()
    latencies, slopes = np.percentile(others * units, [2.5, 97.5], axis=0).T.tolist()
    grows = slopes[0] > 1e-3 * units[1]
    rate = (1 / slope, [1 / slopes[1], 1 / slopes[0]]) if grows else (None, None)
    return Fit(name, len(used), element_bytes, latency, latencies, slope, slopes, *rate)
