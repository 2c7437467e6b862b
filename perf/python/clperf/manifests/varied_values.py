"""What `random` stands for in a variation. perf/src/case/values.cpp does the same for C++."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clperf.manifests.cl_types import ClType
from clperf.model.variations import Kind

Array = NDArray[Any]

# Signed values reach 16, beyond the knees of the usual activation functions. Large ones reach
# 2^20, whose sixth power is still a float; for halves and for integers, which are often `random`
# times a count, the products of two must fit.
SIGNED_OCTAVES, OCTAVES, NARROW_OCTAVES = 5, 20, 7


def affects(kind: Kind, scalar: ClType, *, is_whole_range: bool) -> bool:
    """`is_whole_range` is for an integer that is `random` by itself, and not a fraction of it."""
    if is_whole_range:
        return kind in (Kind.ZEROS, Kind.TINY)
    if kind is Kind.SIGNS:
        return scalar.dtype.kind != "u"
    return kind not in (Kind.TINY, Kind.TIES) or scalar.is_float


def whole_numbers(kind: Kind, usual: Array, draw: np.random.Generator) -> Array:
    limits = np.iinfo(usual.dtype)
    if kind is Kind.TINY:
        return draw.integers(max(limits.min, -8), 8, usual.shape, usual.dtype)
    special = np.array([0, 0, 0, 1, limits.min, limits.max], usual.dtype)
    return np.where(draw.random(usual.shape) < 0.5, usual, draw.choice(special, usual.shape))


def fractions(kind: Kind, usual: Array, scalar: ClType, draw: np.random.Generator) -> Array:
    kept = draw.random(usual.shape) < 0.5
    if kind is Kind.ZEROS:
        # The middle is where `2 * random - 1` is 0.
        return np.where(kept, usual, draw.choice([0, 0, 0.5], usual.shape))
    if kind is Kind.SIGNS:
        scale = np.where(kept, 1, 2.0 ** draw.integers(0, SIGNED_OCTAVES, usual.shape))
        return np.asarray(draw.choice([-1, 1], usual.shape) * scale * usual)
    is_wide = scalar.scalar in ("float", "double")
    octaves = draw.integers(0, OCTAVES if is_wide else NARROW_OCTAVES, usual.shape)
    # A tiny value vanishes beside 1, so code that adds such a constant shows as ill-suited.
    tiny = -np.finfo(scalar.dtype).nmant - 4 - octaves if is_wide else -8 - octaves
    return np.asarray((1 + usual) * 2.0 ** (octaves if kind is Kind.LARGE else tiny))


def tied(usual: Array, scalars: Sequence[float], draw: np.random.Generator) -> Array:
    """With twice each scalar, a difference of two values can equal it too."""
    marks = [0.5, 1, 2, *scalars, *(2 * each for each in scalars)]
    return np.where(draw.random(usual.shape) < 0.25, usual, draw.choice(marks, usual.shape))


def nudged(values: Array, scalar: ClType, nudge: int, draw: np.random.Generator) -> Array:
    """By up to the default tolerance."""
    step = scalar.default_rtol * np.sign(nudge)
    shares = draw.uniform(0.5, 1, values.shape) * draw.choice([-1, 1], values.shape)
    return np.asarray(values * (1 + step * shares))
