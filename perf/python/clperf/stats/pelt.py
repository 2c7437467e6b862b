"""PELT (Killick, Fearnhead and Eckley, 2012) for changes of mean.

It finds the levels with the least squared error plus a penalty for each. A test holds it to the
answers of the ruptures library.
"""

import numpy as np
from numpy.typing import NDArray

# Ends of a level that are costed in one step. Python's overhead is paid once for them all.
BLOCK = 64


def edges(values: NDArray[np.float64], penalty: float, shortest: int) -> list[int]:
    """0, the first index of each later level, and the length."""
    count = len(values)
    sums = np.concatenate([[0.0], np.cumsum(values)])
    # The least cost of the values before each index, less their squares, which every split has.
    best = np.full(count + 1, np.inf)
    best[0] = 0
    previous = np.zeros(count + 1, dtype=np.intp)
    starts = np.zeros(1, dtype=np.intp)
    for first in range(shortest, count + 1, BLOCK):
        ends = np.arange(first, min(first + BLOCK, count + 1))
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
