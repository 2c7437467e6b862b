"""NumPy, SciPy and QMCToolsCL as peers. They run in this process, and are verified too."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from clperf.model.cases import Case
from clperf.model.results import Outcome, Result

VARIANTS = ("numpy", "scipy", "qmctoolscl")
BUDGET_NS, FEWEST_TRIALS, MOST_TRIALS = 200_000_000, 5, 500

Prepared = tuple[Callable[[], Any], Callable[[Any], bool], int]
"""The work, a check of what it returns, and the bytes that it moves."""


def _numpy(case: Case) -> Prepared:
    """Into an array that exists already, as on the device."""
    draw = np.random.Generator(np.random.Philox(1))
    x, other, out = draw.random((3, case.size), np.float32)
    scalar = np.float32(2.5)
    op = dict(case.params)["op"]
    if op == "random":

        def is_uniform(values: Any) -> bool:
            centred = abs(values.mean(dtype=np.float64) - 0.5) < 2 / np.sqrt(case.size)
            return bool(centred and values.min() >= 0 and values.max() < 1)

        return lambda: draw.random(dtype=np.float32, out=out), is_uniform, x.nbytes
    if op == "sin":
        x = 8 * x - 4
    table: dict[str, tuple[Callable[..., Any], list[Any]]] = {
        "add": (np.add, [x, other]),
        "add-scalar": (np.add, [x, scalar]),
        "multiply": (np.multiply, [x, other]),
        "multiply-scalar": (np.multiply, [x, scalar]),
        "sin": (np.sin, [x]),
        "sum": (np.sum, [x]),
        "dot": (np.dot, [x, other]),
    }
    function, operands = table[op]
    into = {} if op in ("sum", "dot") else {"out": out}
    roundings = 8 if into else case.size

    def is_right(found: Any) -> bool:
        expected = function(*(operand.astype(np.float64) for operand in operands))
        return bool(np.allclose(found, expected, rtol=roundings * 2.0**-24, atol=0))

    moved = x.nbytes * (sum(operand.ndim for operand in operands) + len(into))
    return lambda: function(*operands, **into), is_right, moved


def _scipy_points(problem: str, n: int, d: int) -> Any:
    from scipy.stats import qmc

    engine = qmc.Sobol if problem == "dnb2" else qmc.Halton
    return engine(d, scramble=False).random(n)


def _primes(count: int) -> list[int]:
    return [p for p in range(2, 10 * count) if all(p % q for q in range(2, int(p**0.5) + 1))][
        :count
    ]


def _are_stratified(points: Any, problem: str) -> bool:
    """In each dimension, the first b^k points have one in each of b^k equal intervals."""
    n, d = points.shape
    for column, base in zip(points.T, _primes(d) if problem == "halton" else [2] * d, strict=True):
        cells = max(base**k for k in range(33) if base**k <= n)
        if not np.array_equal(np.sort(np.floor(column[:cells] * cells + 1e-6)), np.arange(cells)):
            return False
    return True


def _qmctoolscl_points(problem: str, n: int, d: int) -> Callable[[], Any]:
    import qmctoolscl as tools

    u = np.uint64
    one, count, dimensions, zero = u(1), u(n), u(d), u(0)
    digits = max(n - 1, 1).bit_length()
    # Only the speed is of interest, and that does not depend on the generators.
    odd = np.arange(1, 2 * d, 2, dtype=u)
    columns = np.tile(u(1) << np.arange(31, 31 - digits, -1, dtype=u), (d, 1))
    bases, matrices = (
        np.array([_primes(d)], u),
        tools.gdn_get_halton_generating_matrix(1, d, digits),
    )

    def points() -> Any:
        x = np.empty((n, d))
        if problem == "lattice":
            tools.lat_gen_gray(one, count, dimensions, zero, odd, x)
        elif problem == "dnb2":
            shifts = [np.uint8(0), np.zeros(1, u), np.zeros(d, u), np.array([32], u)]
            tools.dnb2_gen_gray_float(
                one, count, dimensions, zero, u(digits), one, *shifts, columns, x
            )
        else:
            places, sizes = np.empty((n, d, digits), u), [one, count, dimensions, one, u(digits)]
            tools.gdn_gen_natural(*sizes, u(digits), zero, bases, matrices, places)
            tools.gdn_integer_to_float(*sizes, bases, places, x)
        return x

    return points


def _points(case: Case) -> Prepared:
    params = dict(case.params)
    shape = params["problem"], case.size, int(params["d"])
    work = _qmctoolscl_points(*shape) if case.variant != "scipy" else lambda: _scipy_points(*shape)
    return work, lambda points: _are_stratified(points, shape[0]), 8 * case.size * shape[2]


def measure(case: Case) -> Result:
    try:
        work, is_right, moved = (_numpy if case.variant == "numpy" else _points)(case)
    except ModuleNotFoundError as error:
        return Result.failed(case, Outcome.SKIPPED, f"the Python package {error.name} is missing")
    except MemoryError:
        return Result.failed(case, Outcome.SKIPPED, "the case does not fit in host memory")
    found = work()
    samples: list[float] = []
    while len(samples) < FEWEST_TRIALS or (len(samples) < MOST_TRIALS and sum(samples) < BUDGET_NS):
        began = time.perf_counter_ns()
        found = work()
        samples.append(max(time.perf_counter_ns() - began, 1))
    if not is_right(found):
        return Result.failed(
            case, Outcome.WRONG, f"{case.variant}'s answer is not the expected one"
        )
    return replace(Result.timed(case, samples), bytes=moved)
