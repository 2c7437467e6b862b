"""Finds steps and slow creep in a series of times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from clperf.stats import pelt, wandering

Array = NDArray[np.float64]

# A level must last three runs. Anything shorter is a spike, and a median of five removes it.
SHORTEST_LEVEL, SPIKE_DEVIATIONS = 3, 4
# What a change must explain, in variances for each logarithm of the length. The Bayesian
# information criterion has 2; the rest pays for the variance being an estimate.
PENALTY, SHORTEST_LENGTH = 3, 100
# In a series of this many runs that estimate is so rough that the penalty doubles.
DOUBT_RUNS = 8
# A ramp has a start and an end where a step has one place, so it must explain a little more.
RAMP_PENALTIES, SHORTEST_RAMP = 1.4, 6
# Ends of a ramp are tried on a grid of this many places, then on finer ones around the best.
RAMP_GRID, RAMP_ZOOM = 24, 6
# No ramp is tried through a step that makes this share of its rise at once, or over more stairs.
SHARP_SHARE, MOST_STAIRS = 0.7, 40
# Real, perhaps, but not worth anyone's morning.
SMALLEST_CHANGE = 0.01
LEAST_NOISE = 0.001
# A long series shows its wandering well enough to rule most candidates out before they are fitted.
# Only a very long one is trusted with a share above the usual.
LONG_SERIES, VERY_LONG_SERIES, MOST_SCREENED_SHARE = 200, 1000, 0.9


@dataclass(frozen=True)
class Change:
    first: int
    """The first run that differs."""
    last: int
    """The first run at the new level: for a step, `first`."""
    ratio: float

    @property
    def is_creep(self) -> bool:
        return self.last > self.first


def _median(values: Array) -> float:
    """NumPy's own takes several times as long on a short array."""
    middle = len(values) // 2
    ordered = np.partition(values, middle)
    return float(
        ordered[middle] if len(values) % 2 else (ordered[middle] + ordered[:middle].max()) / 2
    )


def _noise(logs: Array) -> float:
    """From neighbours' differences, which a change hardly touches, with the wild ones left out."""
    # A ratio of exactly 1 stands for unchanged code, and was not measured.
    measured = logs[logs != 0]
    gaps = np.abs(np.diff(measured if len(measured) >= SHORTEST_LEVEL else logs))
    rough = 1.4826 * _median(gaps)
    tame = gaps[gaps <= 3.5 * max(rough, LEAST_NOISE)]
    return max(math.sqrt(float(tame @ tame) / len(tame) / 2), LEAST_NOISE)


def _excess(logs: Array, noise: float) -> float:
    """By what factor, at least, a long mean varies more than neighbours' differences suggest."""
    if len(logs) < LONG_SERIES:
        return 1
    # If a share r of the noise carries over, runs two apart differ by 1 + r times the variance.
    two_apart = (_noise(logs[::2]) ** 2 + _noise(logs[1::2]) ** 2) / 2
    most = MOST_SCREENED_SHARE if len(logs) >= VERY_LONG_SERIES else wandering.USUAL_SHARE
    share = min(max(two_apart / noise**2 - 1 - 3 / math.sqrt(len(logs)), 0), most)
    return (1 + share) / (1 - share) ** 2


def _without_spikes(logs: Array, noise: float) -> Array:
    a, b, c, d, e = (logs[i : len(logs) - 4 + i] for i in range(5))
    # The median of five, without sorting.
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    inner = np.maximum(np.minimum(low, high), np.minimum(np.maximum(low, high), e))
    medians = np.concatenate([inner[:1], inner[:1], inner, inner[-1:], inner[-1:]])
    limits = np.full(len(logs), SPIKE_DEVIATIONS * noise)
    # At the end the median lags behind a slope, which may be creep that is still going on.
    limits[-2:] += 2 * abs(_median(logs[-5:] - logs[-6:-1]))
    return np.where(np.abs(logs - medians) > limits, medians, logs)


def _squares(values: Array) -> float:
    centred = values - values.sum() / len(values)
    return float(centred @ centred)


def _best_ramp(values: Array) -> tuple[float, int, int, float]:
    """The least squared error of level, slope, level; where the slope starts and ends; its rise."""
    count, centred = len(values), values - values.mean()
    whole = float(centred @ centred)
    places = np.arange(count, dtype=np.float64)
    sums = np.concatenate([[0], np.cumsum(centred)])
    moments = np.concatenate([[0], np.cumsum(places * centred)])

    def best(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> tuple[float, int, int, float]:
        a, b = (
            starts[(starts >= 0) & (starts < count - 1), None],
            ends[None, (ends > 0) & (ends < count)],
        )
        width, after = np.maximum(b - a, 1), count - 1 - b
        # The shape is 0 up to a, rises evenly to 1 at b, and stays there.
        inside = (moments[b + 1] - moments[a] - a * (sums[b + 1] - sums[a])) / width
        product = inside - sums[b + 1]
        total = (width + 1) / 2 + after
        squares = (width + 1) * (2 * width + 1) / (6 * width) + after - total**2 / count
        usable = (b - a >= SHORTEST_RAMP) & (squares > 0)
        gain = np.where(usable, product**2 / np.where(usable, squares, 1), -np.inf)
        i, j = np.unravel_index(int(np.argmax(gain)), gain.shape)
        rise = float(product[i, j] / squares[i, j]) if usable[i, j] else 0.0
        return whole - float(gain[i, j]), int(a[i, 0]), int(b[0, j]), rise

    stride = max(count // RAMP_GRID, 1)
    coarse = np.append(np.arange(0, count, stride), count - 1)
    found = best(coarse, coarse)
    while stride > 1:
        stride = -(-stride // RAMP_ZOOM)
        near = stride * np.arange(-2 * RAMP_ZOOM, 2 * RAMP_ZOOM + 1)
        found = best(found[1] + near, found[2] + near)
    return found


def _is_sharp(scores: Array, edges: list[int], rise: float, penalty: float) -> bool:
    """Whether the middle one of three edges makes its rise at once, and so is no stair."""
    start, edge, end = edges
    if min(edge - start, end - edge) < 4 * SHORTEST_RAMP:
        return False
    before, after = scores[edge - SHORTEST_LEVEL : edge], scores[edge : edge + SHORTEST_LEVEL]
    leap = float(after.sum() - before.sum()) / SHORTEST_LEVEL
    return leap * rise > SHARP_SHARE * rise**2 and leap**2 * SHORTEST_LEVEL / 2 > penalty


def _merge_into_creep(
    scores: Array, edges: list[int], penalty: float, sharp: float
) -> list[Change]:
    """PELT sees a slope as stairs. Steps in one direction become a ramp where that fits better."""
    levels = [float(scores[a:b].mean()) for a, b in pairwise(edges)]
    errors = [_squares(scores[a:b]) for a, b in pairwise(edges)]
    rises = [after - before for before, after in pairwise(levels)]
    is_stair = [not _is_sharp(scores, edges[i : i + 3], r, sharp) for i, r in enumerate(rises)]
    found, step = [], 0
    while step < len(rises):
        best, taken, saving = Change(edges[step + 1], edges[step + 1], rises[step]), 1, 0.0
        for end in range(step, min(step + MOST_STAIRS, len(rises))):
            if rises[end] * rises[step] < 0 or not is_stair[end]:
                break
            error, start, stop, rise = _best_ramp(scores[edges[step] : edges[end + 2]])
            stairs = sum(errors[step : end + 2]) + penalty * (end - step + 1)
            if stairs - error - RAMP_PENALTIES * penalty > saving:
                saving, taken = stairs - error - RAMP_PENALTIES * penalty, end - step + 1
                best = Change(edges[step] + start + 1, edges[step] + stop, rise)
        found.append(best)
        step += taken
    return found


def _with_leaps(edges: list[int], scores: Array, penalty: float) -> list[int]:
    """However the noise wanders, it does not leap. Two runs differ by twice the variance."""
    for leap in (np.flatnonzero(np.diff(scores) ** 2 > 2 * penalty) + 1).tolist():
        if SHORTEST_LEVEL <= leap <= len(scores) - SHORTEST_LEVEL:
            edges = sorted([leap, *(e for e in edges if abs(e - leap) >= SHORTEST_LEVEL)])
    return edges


def _joined(changes: list[Change]) -> list[Change]:
    """A curve is fitted as several ramps, but it is one creep."""
    joined = changes[:1]
    for change in changes[1:]:
        last = joined[-1]
        alike = last.is_creep and change.is_creep and (last.ratio > 1) == (change.ratio > 1)
        if alike and change.first - last.last < SHORTEST_RAMP:
            joined[-1] = Change(last.first, change.last, last.ratio * change.ratio)
        else:
            joined.append(change)
    return joined


def find(times: Sequence[float] | Array) -> list[Change]:
    """Candidates are found as if the noise were white, and kept unless wandering explains them."""
    if len(times) < 2 * SHORTEST_LEVEL:
        return []
    logs = np.log(np.asarray(times, dtype=np.float64))
    if logs.max() - logs.min() < SMALLEST_CHANGE:
        return []
    noise = _noise(logs)
    scores = _without_spikes(logs - logs.mean(), noise) / noise
    penalty = PENALTY * math.log(max(len(times), SHORTEST_LENGTH)) * (1 + DOUBT_RUNS / len(times))
    screen = penalty * _excess(logs, noise)
    edges = pelt.quick_edges(scores, screen, SHORTEST_LEVEL)
    edges = _with_leaps(edges, scores, penalty) if screen > penalty else edges
    if len(edges) == 2:
        return []
    candidates = [(c.first, c.last) for c in _merge_into_creep(scores, edges, screen, penalty)]
    real = wandering.real_changes(scores, candidates)
    changes = _joined([Change(first, last, math.exp(rise * noise)) for first, last, rise in real])
    return [change for change in changes if abs(math.log(change.ratio)) >= SMALLEST_CHANGE]
