"""Kernels that take longer to build."""

import pytest

from clperf.measure import cold_starts
from clperf.measure.cold_starts import Start


@pytest.mark.parametrize(
    ("news", "threshold", "has_grown", "pairs"),
    [
        ([4, 5, 3, 4, 9], 0.05, True, 5),
        ([4, 5, 1.2], 0.05, False, 3),
        ([1.4], 0.05, False, 1),
        ([2.5], 2.0, False, 1),
    ],
)
def test_every_pair_must_be_beyond_the_margin(news, threshold, has_grown, pairs):
    made = [(Start(1e9, 1e8), Start(new * 1e9, 1e8)) for new in news]
    found = cold_starts.judged(lambda: made.pop(0), threshold)
    assert (found.has_grown, found.pairs) == (has_grown, pairs)


@pytest.mark.parametrize("new", [Start(0.5e9, 1e8), Start(2e9, 20e9)])
def test_a_build_that_stays_short_beside_its_run_is_no_regression(new):
    assert not cold_starts.judged(lambda: (Start(0.1e9, new.running_ns), new), 0.05).has_grown
