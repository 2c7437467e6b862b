"""The expressions of a manifest."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clperf.manifests.expressions import FUNCTIONS, evaluate, whole
from clperf.model.errors import UsageError

VALUES = {"n": 12, "x": np.arange(4.0), "m": np.eye(4)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3 * 2^n + 1", 12_289),
        (" round_up(n, 5) /\r\n 5", 3),
        ("-2^2", -4),
        ("2^64 + 1 - 2^64", 1),
        ("xor(n, 5) << 1", 18),
        ("sum(where(x > 1, x, 0))", 5),
        ("(m @ x)[1:][-1] + x[x > 2][0]", 6),
        ("max(x, 2)[0] + floor(pi)", 5),
    ],
)
def test_values(text, value):
    assert evaluate(text, VALUES) == value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("__import__('os')", "no function __import__"),
        ("x.T", "only numbers, names"),
        ("[i for i in x]", "only numbers, names"),
        ("sqr(n)", 'did you mean "sqrt"'),
        ("sqrt(x, x)", "takes 1 arguments"),
        ("n +", "not an expression"),
        ("2,5 * n", "only numbers, names"),
        ("k * 2", "k has no value"),
        ("1 // 0", "by zero"),
        ("9^9^9^9", "too large"),
        ("1 << 10^15", "too large"),
        ("-" * 500 + "1", "nests more than"),
        ("1+" * 2000 + "1", "limit of 2000"),
        ("reshape(big, 10^5, 1) * big", "an array of 10000000000"),
        ("reshape(big, 10^5, 1) @ reshape(big, 1, 10^5)", "an array of 10000000000"),
        ("reshape(big, 1, 10^5)[big]", "an array of 10000000000"),
        ("n / 5", "ceil_div"),
    ],
)
def test_refusals(text, said):
    with pytest.raises(UsageError, match=said):
        whole(text, VALUES | {"big": np.zeros(10**5, int)})


def joined(parts, operators):
    return st.tuples(parts, st.sampled_from(operators), parts).map(lambda t: "({}{}{})".format(*t))


@given(st.recursive(st.integers(0, 99).map(str), lambda p: joined(p, "+-*&|"), max_leaves=20))
def test_whole_arithmetic_is_pythons(text):
    assert evaluate(text, {}) == eval(text)


def compounds(parts):
    operators = ["+", "-", "*", "/", "//", "%", "^", "@", "<<", ">>", "&", "<", "=="]
    calls = st.tuples(st.sampled_from(list(FUNCTIONS)), st.lists(parts, min_size=1, max_size=3))
    return (
        joined(parts, operators)
        | calls.map(lambda call: f"{call[0]}({', '.join(call[1])})")
        | st.tuples(parts, parts).map(lambda pair: "{}[{}]".format(*pair))
    )


ATOMS = st.sampled_from(["n", "x", "m", "0", "-1", "2", "0.5", "1e308", "10^30"])


@given(st.recursive(ATOMS, compounds, max_leaves=8) | st.text(max_size=30))
def test_anything_gives_a_value_or_a_usage_error(text):
    with contextlib.suppress(UsageError):
        assert isinstance(evaluate(text, VALUES), int | float | np.ndarray)
    assert np.array_equal(VALUES["x"], np.arange(4))
