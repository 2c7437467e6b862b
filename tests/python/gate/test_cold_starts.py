"""Kernels that take longer to build."""

from pathlib import Path

import pytest

from clperf.measure import cold_starts
from clperf.measure.cold_starts import Start
from clperf.model.job import Job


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


@pytest.mark.parametrize(
    ("cold", "warm", "pairs"),
    [
        ([1e9, 1.4e9], [1e8, 1e8], 1),
        ([1e9, 1.6e9], [1e8, 1e8], 5),
        # A quicker set-up would hide the slower build.
        ([2e9, 2e9], [1e8, 1e9], 5),
    ],
)
def test_a_start_side_by_side_clears_only_small_growth(monkeypatch, cold, warm, pairs):
    times = iter([cold, warm])
    monkeypatch.setattr(cold_starts, "_found", {})
    monkeypatch.setattr(cold_starts, "_until_ready", lambda jobs: next(times))
    monkeypatch.setattr(cold_starts, "_start", lambda job: Start(job.seed * 1e9, 1e8))
    old, new = (Job(Path(), None, None, 60, seed=seconds) for seconds in (1, 2))
    found = cold_starts.timed(old, new, "texts", 0.05)
    assert (found.has_grown, found.pairs) == (pairs > 1, pairs)
