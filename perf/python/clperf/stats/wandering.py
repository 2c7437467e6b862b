"""Tells changes from noise that wanders.

A machine's noise is not drawn anew each night: a share of it carries over, which makes an
autoregressive process of order 1. Taking that share of each value from the next leaves white noise,
in which least squares is right again. The share and the changes are chosen together, by penalised
likelihood, because each can pass for the other.
"""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Span = tuple[int, int]
"""The first run that differs, and the first at the new level."""

SHARES = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
# In a few runs, any step could be one leap of a noise that never returns. So shares above this
# usual one have to earn their place, by up to this much of twice the log-likelihood.
USUAL_SHARE, DOUBT = 0.5, 20
PRIOR = DOUBT * np.maximum(SHARES - USUAL_SHARE, 0) / (1 - USUAL_SHARE) - np.log(1 - SHARES**2)
# What a change must add to that, for each logarithm of the length.
PENALTY, SHORTEST_LENGTH = 2.5, 100
# A short series cannot show how much it wanders, so a change in it pays for this many runs more.
DOUBT_RUNS, FEWEST_DOUBTED = 9, 20
# Noise comes in spells. A change pays more where the runs this near are rougher than the whole
# series, by more than chance makes them.
NEAR_RUNS, CHANCE_ROUGHNESS = 20, 1.5
# In variances of the white noise. It keeps a series with none from dividing by zero.
LEAST_VARIANCE = 0.01
# Up to this many changes the error is worked out anew after each is dropped; beyond, it is updated.
EXACT_BELOW = 16

# Whitening makes an inner product a polynomial in the share. These are its three terms.
_POWERS = np.array([np.ones(len(SHARES)), -SHARES, SHARES**2])


def _products(columns: Array) -> Array:
    """The inner products of the rows with each other once they are whitened, for each share."""
    whole, lagged = columns @ columns.T, columns[:, 1:] @ columns[:, :-1].T
    inner = columns[:, 1:-1] @ columns[:, 1:-1].T
    return np.asarray(np.stack([whole, lagged + lagged.T, inner], axis=-1) @ _POWERS)


def _shape(span: Span, start: int, end: int) -> Array:
    """0 before the change and 1 after it."""
    first, last = span
    return np.interp(np.arange(start, end), [first - 1, last], [0, 1])


def _fit(values: Array, spans: list[Span], index: int) -> tuple[Array, Array]:
    """For each share: the error that a change explains between its neighbours, and its rise."""
    first, last = span = spans[index]
    start = min(spans[index - 1][1], first - 1) if index else 0
    end = max(spans[index + 1][0], last + 1) if index + 1 < len(spans) else len(values)
    sums = _products(np.array([np.ones(end - start), _shape(span, start, end), values[start:end]]))
    mean = sums[0, 1] / sums[0, 0]
    product = sums[1, 2] - mean * sums[0, 2]
    rise = product / (sums[1, 1] - mean * sums[0, 1])
    return product * rise, rise


def _rest(values: Array, spans: list[Span], rises: Array) -> Array:
    """What is left without these changes."""
    slopes = np.zeros(len(values))
    for (first, last), rise in zip(spans, rises, strict=True):
        slopes[first : last + 1] += rise / (last - first + 1)
    return values - np.cumsum(slopes)


def _roughness(rest: Array, spans: list[Span]) -> Array:
    gaps = np.diff(rest) ** 2
    near = np.array([gaps[max(a - NEAR_RUNS, 0) : b + NEAR_RUNS].mean() for a, b in spans])
    return np.asarray(
        np.maximum(near / (CHANCE_ROUGHNESS * max(float(gaps.mean()), LEAST_VARIANCE)), 1)
    )


def _error(rest: Array) -> Array:
    """For each share."""
    sums = _products(np.array([np.ones(len(rest)), rest - rest.mean()]))
    return np.asarray(sums[1, 1] - sums[0, 1] ** 2 / sums[0, 0])


def real_changes(values: Array, candidates: list[Span]) -> list[tuple[int, int, float]]:
    """Those of the candidates that are, each with its rise.

    The weakest is dropped again and again, and the best of the sets on that way wins.
    """
    count, spans = len(values), list(candidates)
    doubt = 1 + DOUBT_RUNS / max(count, FEWEST_DOUBTED)
    penalty = PENALTY * math.log(max(count, SHORTEST_LENGTH)) * doubt
    fits = [_fit(values, spans, i) for i in range(len(spans))]
    gains, rises = (np.array([fit[part] for fit in fits]) for part in (0, 1))
    rest = _rest(values, spans, rises[:, 0])
    prices, error = penalty * _roughness(rest, spans), _error(rest)
    least, best = math.inf, []
    while True:
        costs = count * np.log(np.maximum(error / count, LEAST_VARIANCE)) + PRIOR
        share = int(costs.argmin())
        if (cost := costs[share] + prices.sum()) <= least:
            least = cost
            best = [(*s, float(r)) for s, r in zip(spans, rises[:, share], strict=True)]
        # Dropping more only adds to the error, so even with no price to pay it cannot win.
        if not spans or costs[share] > least:
            return best
        weakest = int((gains[:, share] / prices).argmin())
        error = error + gains[weakest]
        del spans[weakest]
        gains, rises, prices = (np.delete(each, weakest, axis=0) for each in (gains, rises, prices))
        for i in range(max(weakest - 1, 0), min(weakest + 1, len(spans))):
            gains[i], rises[i] = _fit(values, spans, i)
        if len(spans) <= EXACT_BELOW:
            error = _error(_rest(values, spans, rises[:, share]))
