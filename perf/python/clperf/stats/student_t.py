"""Quantiles of Student's t. SciPy has them, but importing it takes longer than most verdicts."""

import functools
import math

# Beyond this the quantile changes by under 1%, and only downwards, so stopping here is cautious.
MOST_DEGREES = 400


def _central_probability(angle: float, degrees: int) -> float:
    """That |t| lies below sqrt(degrees) tan(angle), by the finite series for whole degrees."""
    cosine, odd = math.cos(angle), degrees % 2
    term, total = cosine if odd else 1.0, 0.0
    for k in range(2 + odd, degrees + 1, 2):
        total += term
        term *= cosine * cosine * (k - 1) / k
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total


@functools.cache
def upper_quantile(tail: float, degrees: int) -> float:
    """The value that t exceeds with probability `tail`, which is below one half."""
    degrees = min(degrees, MOST_DEGREES)
    low, high = 0.0, math.pi / 2
    for _ in range(52):
        middle = (low + high) / 2
        below = _central_probability(middle, degrees) < 1 - 2 * tail
        low, high = (middle, high) if below else (low, middle)
    return math.sqrt(degrees) * math.tan(high)
