"""PELT (Killick, Fearnhead and Eckley, 2012) for changes of mean.

It finds the levels with the least squared error plus a penalty for each. A test holds it to the
answers of the ruptures library.
"""

import functools

import numpy as np
from numpy.typing import NDArray

# Ends of a level that are costed in one step. Python's overhead is paid once for them all.
BLOCK = 64
# Two equal windows see about a third of what a change explains, or more. This allows for noise.
SCREENING, PLACES_PER_WIDTH = 0.25, 3

Indices = NDArray[np.intp]


def edges(
    values: NDArray[np.float64], penalty: float, shortest: int, places: Indices | None = None
) -> list[int]:
    """0, the first index of each later level, and the length.

    Levels start only at `places`, if given. The time grows with the square of their number.
    """
    count = len(values)
    sums = np.concatenate([[0.0], np.cumsum(values)])
    allowed = np.arange(shortest, count + 1) if places is None else np.append(places, count)
    # The least cost of the values before each index, less their squares, which every split has.
    best = np.full(count + 1, np.inf)
    best[0] = 0
    previous = np.zeros(count + 1, dtype=np.intp)
    starts = np.zeros(1, dtype=np.intp)
    for first in range(0, len(allowed), BLOCK):
        ends = allowed[first : first + BLOCK]
        starts = np.concatenate([starts, ends])
        lengths = ends[:, None] - starts
        costs = penalty - (sums[ends, None] - sums[starts]) ** 2 / np.maximum(lengths, 1)
        costs[lengths < shortest] = np.inf
        # A level may start inside the block, so go round until no end gains by another's gain.
        while True:
            totals = costs + best[starts]
            chosen = totals.argmin(axis=1)
            least = totals[np.arange(len(ends)), chosen]
            if np.array_equal(least, best[ends]):
                break
            best[ends] = least
        previous[ends] = starts[chosen]
        # A start that has fallen a whole penalty behind an end can never catch up with that end.
        row = max(len(ends) - shortest, 0)
        starts = starts[np.isinf(costs[row]) | (totals[row] - penalty <= least[row])]
    found = [count]
    while found[-1] > 0:
        found.append(int(previous[found[-1]]))
    return found[::-1]


@functools.lru_cache(maxsize=4)
def _windows(count: int, shortest: int) -> tuple[Indices, Indices]:
    """The middles and half-widths of windows of every scale. Wide ones need fewer places."""
    widths = [shortest << k for k in range((count // (2 * shortest)).bit_length())]
    middles = [np.arange(w, count - w + 1, max(w // PLACES_PER_WIDTH, 1)) for w in widths]
    return np.concatenate(middles), np.repeat(widths, list(map(len, middles)))


def _likely_places(sums: NDArray[np.float64], penalty: float, shortest: int) -> Indices:
    """Where the means of a window's halves differ much, and more than in its neighbours."""
    middles, widths = _windows(len(sums) - 1, shortest)
    gaps = sums[middles + widths] + sums[middles - widths] - 2 * sums[middles]
    explained = np.concatenate([[0], gaps * gaps / (2 * widths), [0]])
    high = np.flatnonzero(explained > SCREENING * penalty)
    peaks = high[(explained[high] >= explained[high - 1]) & (explained[high] > explained[high + 1])]
    return np.unique(np.append(middles[peaks - 1], _best_split(sums, 0, len(sums) - 1, shortest)))


def _best_split(sums: NDArray[np.float64], start: int, end: int, shortest: int) -> int:
    before = np.arange(shortest, end - start - shortest + 1)
    length, inside = end - start, sums[start + shortest : end - shortest + 1] - sums[start]
    gaps = inside - before * ((sums[end] - sums[start]) / length)
    return start + shortest + int(np.argmax(gaps * gaps / (before * (length - before))))


def quick_edges(values: NDArray[np.float64], penalty: float, shortest: int) -> list[int]:
    """As `edges`, in time that is close to linear.

    PELT can drop a start only after a change, so a long steady series is its worst case. Here it
    chooses among the few places that a scan finds likely, and each edge is then moved to the best
    place between its neighbours.
    """
    sums = np.concatenate([[0.0], np.cumsum(values)])
    found = edges(values, penalty, shortest, _likely_places(sums, penalty, shortest))
    for i in range(1, len(found) - 1):
        found[i] = _best_split(sums, found[i - 1], found[i + 1], shortest)
    return found
