"""Kernels that take longer to build."""

from pathlib import Path

import pytest

from clperf.measure import cold_starts
from clperf.measure.request import Request, Settings
from clperf.model.cases import Case
from clperf.project.project_paths import ProjectPaths
from support import scale


@pytest.mark.parametrize(
    ("news", "threshold", "due", "pairs"),
    [
        ([4, 5, 3, 4, 9], 0.05, (1e9, 4e9), 5),
        ([4, 5, 1.2], 0.05, None, 3),
        ([1.4], 0.05, None, 1),
        ([2.5], 2.0, None, 1),
    ],
)
def test_every_pair_must_be_beyond_the_margin(news, threshold, due, pairs):
    made = [(1e9, new * 1e9) for new in news]
    assert cold_starts.judged(lambda: made.pop(0), threshold) == due
    assert len(news) - len(made) == pairs


def test_a_start_that_stays_short_is_no_regression():
    assert cold_starts.judged(lambda: (0.1e9, 0.5e9), 0.05) is None


@pytest.mark.parametrize(
    ("edit", "runs"),
    [(("kernel void", "// Said.\n\nkernel  void"), 0), (("2 * x[i]", "x[i] * 2"), 2)],
)
def test_only_other_text_is_built_again(on_cpu, monkeypatch, edit, runs):
    jobs, started, timed = [], [], cold_starts._time
    for folder, change in (("a", ("", "")), ("b", edit)):
        Path(folder).mkdir()
        request = Request(ProjectPaths([str(scale(change, folder=folder))]))
        build = request.paths.open_build()
        device = build.devices(None)[0]
        jobs.append(Settings().job(build, device, Case("scale", "tuned", "float", 4096)))
    monkeypatch.setattr(cold_starts, "_time", lambda job: started.append(timed(job)) or 1e9)
    assert cold_starts.if_longer(*jobs, 0.05) is None and len(started) == runs
